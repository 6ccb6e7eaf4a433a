"""Gauges for the node exporter's textfile collector. A value that is unknown has no sample."""

import math
from collections.abc import Callable
from typing import Any

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from gpuhound.model.answers.listings import Listing
from gpuhound.model.findings import Severity
from gpuhound.render.text.layout import plain

_Gauges = dict[str, tuple[str, Callable[[Any], float | None]]]
_QUOTA: _Gauges = {
    "limit": ("GPUs allowed", lambda row: math.inf if row.unlimited else row.limit),
    "usage": ("GPUs in use or reserved", lambda row: row.usage),
    "room": ("GPUs left", lambda row: math.inf if row.unlimited else row.room),
    "idle_reserved": ("GPUs in reservations with no VM", lambda row: row.idle_reserved),
}
_RESERVATION: _Gauges = {
    "slots": ("VMs reserved", lambda row: row.count),
    "slots_in_use": ("Slots that hold a VM", lambda row: row.in_use),
    "slots_idle": ("Usable slots with no VM", lambda row: row.free),
    "idle_usd_per_day": ("List price of the idle slots", lambda row: row.idle_usd_per_day),
    "expiry_timestamp_seconds": ("When it is deleted", lambda row: row.delete_at and row.delete_at.timestamp()),
}
_FAMILIES = {
    "quotas": ("quota", ("project", "gpu", "region", "pool"), _QUOTA),
    "reservations": ("reservation", ("project", "name", "zone", "machine_type", "gpu"), _RESERVATION),
}


def listing_metrics(listing: Listing[Any], key: str) -> str:
    family, labels, gauges = _FAMILIES[key]
    registry = CollectorRegistry()
    for name, (meaning, read) in gauges.items():
        gauge = Gauge(f"gpuhound_{family}_{name}", meaning, labels, registry=registry)
        for row in listing.rows:
            if (value := read(row)) is not None:
                gauge.labels(*(plain(getattr(row, label) or "") for label in labels)).set(value)
    failed = Gauge(
        f"gpuhound_{family}_failed_reads", "Reads that failed, so that samples may be missing", registry=registry
    )
    failed.set(sum(finding.severity is Severity.WARNING for finding in listing.findings))
    return generate_latest(registry).decode().removesuffix("\n")
