"""Which VMs and disks have certain names."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import TypeVar

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.catalog import machine_pattern
from gpuhound.cloud.compute.project import Compute, Listed
from gpuhound.model.project.environment import PersistentDisk
from gpuhound.model.shape import last_segment

T = TypeVar("T")
MOST_IN_A_FILTER = 20


class _Named(Wire):
    name: str


class _Disk(_Named):
    users: list[str] = []
    replica_zones: list[str] = []


class _Typed(Wire):
    type: str = ""


N = TypeVar("N", bound=_Named)


def vm_zones(compute: Compute, names: Sequence[str]) -> Listed[tuple[str, list[str]]]:
    return _by_name(compute, "instances", _Named, names, lambda zone, _: zone)


def disks(compute: Compute, names: Sequence[str]) -> Listed[tuple[str, list[PersistentDisk]]]:
    def convert(place: str, wire: _Disk) -> PersistentDisk:
        zones = tuple(map(last_segment, wire.replica_zones)) or (place,)
        return PersistentDisk(place, zones, tuple(map(last_segment, wire.users)))

    return _by_name(compute, "disks", _Disk, names, convert)


def disk_type(compute: Compute, zone: str, name: str) -> str | None:
    disk = compute.get_or_none(f"zones/{zone}/disks/{name}", _Typed)
    return last_segment(disk.type) if disk else None


def _same_start(patterns: list[str]) -> str:
    """It is shorter than each of them."""
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*(each[:-1] for each in patterns), strict=False))
    return "".join(letters[0] for letters in alike)


def _by_name(
    compute: Compute, collection: str, kind: type[N], names: Sequence[str], convert: Callable[[str, N], T]
) -> Listed[tuple[str, list[T]]]:
    """One list for all the names, since filtered lists have a small quota of their own."""
    patterns = list(map(machine_pattern, names))
    few = len(names) <= MOST_IN_A_FILTER
    where, prefix = (f"name eq ({'|'.join(patterns)})", "") if few else ("", _same_start(patterns))
    listed = compute.aggregated(collection, kind, lambda place, wire: (place, wire), where, prefix=prefix)
    found: dict[str, list[T]] = {name: [] for name in names}
    for place, wire in listed.items:
        if wire.name in found:
            found[wire.name].append(convert(place, wire))
    return Listed(list(found.items()), listed.unreachable)
