"""A project's limits and its running totals, for quota and for stock alike."""

from collections import Counter, defaultdict
from functools import cache
from typing import Protocol

from fakecloud import catalog
from fakecloud.engine.hardware import FAMILIES, QUOTA_NAMES
from fakecloud.engine.records import Charges

GLOBAL = "global"
CAPS = ("GPUS_ALL_REGIONS", "CPUS_ALL_REGIONS")
UNLIMITED = -1
# Metrics with a prefix are ours: Google has dimensions for families, and no API at all for stock.
FAMILY, STOCK = "family:", "stock:"
# Metrics that a region's row may carry, though the recorded ones did not.
SHOWN_WHEN_SET = ("PREEMPTIBLE_NVIDIA_H100_GPUS", "COMMITTED_NVIDIA_H100_GPUS", "HDB_TOTAL_GB")


@cache
def defaults(preset: str, scope: str) -> dict[str, int]:
    recorded = catalog.data("limits")
    if scope == GLOBAL:
        return dict(recorded["global"])
    limits: dict[str, int] = dict(recorded["regional"])
    if preset == "recorded":
        for row in recorded["differs"]:
            if scope in row["regions"].split():
                limits |= row["limits"]
    else:
        for metric in limits:
            if metric.endswith("_GPUS"):
                limits[metric] = 0
            elif limits[metric] != UNLIMITED and metric.endswith("_GB"):
                limits[metric] = 10_000_000
            elif limits[metric] != UNLIMITED and metric.endswith(("CPUS", "INSTANCES", "ADDRESSES", "TIONS")):
                limits[metric] = 100_000
    for name in QUOTA_NAMES.values():
        limits.setdefault(FAMILY + name if name in FAMILIES else f"{name}_GPUS", 0)
        limits.setdefault(f"PREEMPTIBLE_{name}_GPUS", 0)
    return limits | {"HDB_TOTAL_GB": 10_000_000}


class Holder(Protocol):
    charges: Charges


class Ledger:
    def __init__(self, preset: str) -> None:
        if preset not in ("none", "recorded"):
            raise ValueError(f"limits must be 'none' or 'recorded', not {preset!r}")
        self.preset = preset
        self.changed: dict[str, dict[str, int | None]] = {}  # by scope, or "*" for every region
        self.usage: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def set(self, scope: str, metric: str, limit: int | None) -> None:
        if scope == "*":
            for limits in self.changed.values():
                limits.pop(metric, None)
        self.changed.setdefault(scope, {})[metric] = limit

    def overrides(self, scope: str) -> dict[str, int | None]:
        shared = {} if scope == GLOBAL else self.changed.get("*", {})
        return shared | self.changed.get(scope, {})

    def limit(self, scope: str, metric: str) -> int | None:
        """None where there is no such row."""
        for key in (scope,) if scope == GLOBAL else (scope, "*"):
            if metric in self.changed.get(key, ()):
                return self.changed[key][metric]
        return None if metric.startswith(STOCK) else defaults(self.preset, scope).get(metric)

    def used(self, scope: str, metric: str) -> int:
        return self.usage[scope][metric] if scope in self.usage else 0

    def short(self, charges: Charges) -> list[tuple[str, str]]:
        """The scopes and metrics that have no room for these charges."""
        return [
            key
            for key, amount in charges.items()
            if amount > 0
            and (limit := self.limit(*key)) is not None
            and limit != UNLIMITED
            and self.used(*key) + amount > limit
        ]

    def book(self, holder: Holder, charges: Charges) -> None:
        """Replace what the holder was charged before."""
        for (scope, metric), amount in holder.charges.items():
            self.usage[scope][metric] -= amount
        for (scope, metric), amount in charges.items():
            self.usage[scope][metric] += amount
        holder.charges = charges
