"""What a question needs read."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_
from typing import TypeVar

from msgspec import Struct

from gpuhound.model.project.snapshot import Part, Snapshot

T = TypeVar("T")


class Needs(Struct, frozen=True, kw_only=True):
    """What a question needs read, so that the survey can do it in one wave."""

    parts: frozenset[str] = frozenset()
    optional: frozenset[str] = frozenset()
    """Those of `parts` that are not worth a long wait."""
    keys: frozenset[tuple[str, str]] = frozenset()
    """A part and one thing to read of it, such as a quota metric or an image's path."""
    machine_types: tuple[str, ...] = ()
    """Beyond the GPU series and n1-standard."""
    owners: tuple[str, ...] = ()
    """Other projects whose reservations may be shared with this one."""
    vm_machines: tuple[str, ...] = ()
    """Patterns of the machine types whose VMs are listed."""
    zone_vms: tuple[tuple[str, str], ...] = ()
    """A zone, and a pattern whose VMs are listed only there."""
    reservation_name: str | None = None
    """If given, only reservations of this name are listed."""
    then: tuple[Callable[[Snapshot], "Needs"], ...] = ()
    """What else is needed, given the first wave. If anything is, it costs a second one."""

    @classmethod
    def of(cls, part: str, *keys: str, optional: bool = False) -> "Needs":
        parts = frozenset({part})
        return cls(
            parts=parts, optional=parts if optional else frozenset(), keys=frozenset((part, key) for key in keys)
        )

    @classmethod
    def vms(cls, patterns: Iterable[str], zones: Iterable[str] | None = None) -> "Needs":
        """The VMs of these machine types, in the whole project or only in these zones."""
        patterns = _distinct(patterns)
        zonal = tuple((zone, pattern) for zone in zones or () for pattern in patterns)
        everywhere = patterns if zones is None else ()
        return cls(parts=frozenset({Part.VMS} if zonal or everywhere else ()), vm_machines=everywhere, zone_vms=zonal)

    @classmethod
    def union(cls, needs: Iterable["Needs"]) -> "Needs":
        return reduce(or_, needs, cls())

    def keys_of(self, part: str) -> list[str]:
        return sorted(key for of, key in self.keys if of == part)

    def __or__(self, other: "Needs") -> "Needs":
        """A part that either requires is required."""
        required = (self.parts - self.optional) | (other.parts - other.optional)
        names = {each.reservation_name for each in (self, other) if Part.RESERVATIONS in each.parts}
        return Needs(
            parts=self.parts | other.parts,
            optional=(self.optional | other.optional) - required,
            keys=self.keys | other.keys,
            machine_types=_distinct(self.machine_types + other.machine_types),
            owners=_distinct(self.owners + other.owners),
            vm_machines=_distinct(self.vm_machines + other.vm_machines),
            zone_vms=_distinct(self.zone_vms + other.zone_vms),
            reservation_name=names.pop() if len(names) == 1 else None,
            then=_distinct(self.then + other.then),
        )

    def covers(self, other: "Needs") -> bool:
        """Whether a survey for these needs reads all that one for the other would."""
        every_vm = ".*" in self.vm_machines
        return (
            other.parts <= self.parts
            and other.keys <= self.keys
            and {*other.machine_types} <= {*self.machine_types}
            and {*other.owners} <= {*self.owners}
            and (every_vm or ({*other.vm_machines} <= {*self.vm_machines} and {*other.zone_vms} <= {*self.zone_vms}))
            and (Part.RESERVATIONS not in other.parts or self.reservation_name in (None, other.reservation_name))
            and {*other.then} <= {*self.then}
        )


def _distinct(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))
