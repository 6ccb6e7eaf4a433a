"""Zones, GPU types and machine types. The types change rarely, and so are cached for a day."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Generic, TypeVar

from msgspec import Struct

from gpuhound.cloud.client import store
from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.project import Compute, Listed
from gpuhound.model.project.resources import MachineType
from gpuhound.model.text.times import Moment

T = TypeVar("T")
FRESH_FOR = timedelta(days=1)
# Each fits on one page. More would gain nothing, and each costs 4 of the 75 units a minute for filtered lists.
USUAL_MACHINES = ("[ag]2[a-z0-9]*-.*", "[ag][3-9][a-z0-9]*-.*", "n1-standard-.", "n1-standard-..+")
OTHER_N1_MACHINES = ("n1-highmem-.", "n1-highmem-..+", "n1-highcpu-.", "n1-highcpu-..+")
_NAMES_ON_A_PAGE, _MOST_LISTS_OF_NAMES = 3, 8  # a type has an item for each zone
_GONE = ("OBSOLETE", "DELETED")


class _Deprecation(Wire):
    state: str = ""


class _Entry(Wire):
    name: str
    deprecated: _Deprecation | None = None

    def listed_in(self, zone: str) -> bool:
        return not is_test_place(zone) and not (self.deprecated and self.deprecated.state in _GONE)


class WireZone(_Entry):
    status: str = "UP"


class WireAcceleratorType(_Entry):
    maximum_cards_per_instance: int = 0


class _Accelerator(Wire):
    guest_accelerator_type: str = ""
    guest_accelerator_count: int = 0


class _BundledSsds(Wire):
    partition_count: int = 0


class WireMachineType(_Entry):
    guest_cpus: int = 0
    memory_mb: int = 0
    accelerators: list[_Accelerator] = []
    bundled_local_ssds: _BundledSsds | None = None


class _Cached(Struct, Generic[T]):
    fetched_at: Moment
    items: list[T]


def is_test_place(place: str) -> bool:
    return place.startswith("us-test")


def zones(compute: Compute) -> Listed[tuple[str, bool]]:
    """Each with whether it is up, which is why they are never cached."""
    found = [zone for zone in compute.list("zones", WireZone) if zone.listed_in(zone.name)]
    unclear = tuple(zone.name for zone in found if zone.status not in ("UP", "DOWN"))
    clear = [(zone.name, zone.status == "UP") for zone in found if zone.name not in unclear]
    return Listed(clear, unclear if unclear or not found else None)


def gpu_types(compute: Compute, refreshed: set[str] | None) -> Listed[tuple[str, str, int]]:
    """GPU, zone and the most cards on one VM."""

    def convert(zone: str, wire: WireAcceleratorType) -> tuple[str, str, int] | None:
        wanted = wire.name.startswith("nvidia-") and wire.listed_in(zone)
        return (wire.name, zone, wire.maximum_cards_per_instance) if wanted else None

    def fetch() -> Listed[tuple[str, str, int]]:
        return compute.aggregated("acceleratorTypes", WireAcceleratorType, convert, "name eq nvidia-.*")

    return _cached(compute, "gpus", _Cached[tuple[str, str, int]], fetch, refreshed)


def machine_types(compute: Compute, pattern: str, refreshed: set[str] | None) -> Listed[MachineType]:
    def fetch() -> Listed[MachineType]:
        hosts: dict[str, list[str]] = {}

        def first_of_its_name(zone: str, wire: WireMachineType) -> WireMachineType | None:
            if not wire.listed_in(zone):
                return None
            hosts.setdefault(wire.name, []).append(zone)
            return wire if len(hosts[wire.name]) == 1 and re.fullmatch(pattern, wire.name) else None

        listed = compute.aggregated("machineTypes", WireMachineType, first_of_its_name, f"name eq {pattern}")
        return Listed([_machine_type(wire, hosts[wire.name]) for wire in listed.items], listed.unreachable)

    return _cached(compute, pattern, _Cached[MachineType], fetch, refreshed)


def machine_pattern(name: str) -> str:
    """Matches that name. Hyphens stay bare, since Google's filters read backslashes themselves."""
    return re.sub(r"[^a-z0-9-]", ".", name)


def patterns_of(names: Sequence[str]) -> list[str]:
    """Together they match these machine types. Each fits on one page, as far as the rate limit allows."""
    lists = min(math.ceil(len(names) / _NAMES_ON_A_PAGE), _MOST_LISTS_OF_NAMES)
    return ["|".join(map(machine_pattern, names[first::lists])) for first in range(lists)]


def _cached(
    compute: Compute, key: str, kind: type[_Cached[T]], fetch: Callable[[], Listed[T]], refreshed: set[str] | None
) -> Listed[T]:
    name = f"catalog-{store.digest(compute.url(), key)}"
    now = compute.transport.clock.local.now()
    refresh = refreshed is not None and name not in refreshed
    cached = None if refresh else store.read_cached(name, kind)
    if cached and timedelta(0) <= now - cached.fetched_at < FRESH_FOR:
        return Listed(cached.items)
    listed = fetch()
    if listed.items and listed.unreachable is None:
        store.write_cached(name, _Cached(now, listed.items))
    elif refresh:
        store.drop_cached(name)
    if refreshed is not None:
        refreshed.add(name)
    return listed


def _machine_type(wire: WireMachineType, zones: list[str]) -> MachineType:
    gpu = next((each for each in wire.accelerators if each.guest_accelerator_type.startswith("nvidia-")), None)
    return MachineType(
        name=wire.name,
        vcpus=wire.guest_cpus,
        memory_mb=wire.memory_mb,
        gpu=gpu.guest_accelerator_type if gpu else None,
        gpu_count=gpu.guest_accelerator_count if gpu else 0,
        bundled_ssds=wire.bundled_local_ssds.partition_count if wire.bundled_local_ssds else 0,
        zones=frozenset(zones),
    )
