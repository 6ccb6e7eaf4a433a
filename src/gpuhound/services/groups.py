"""Managed instance groups: how they spread over zones, and whether they can grow."""

from collections.abc import Iterator
from typing import Any, ClassVar

from msgspec.structs import replace

from gpuhound.engine.checks.spread import beyond_room, lacks, region_zones
from gpuhound.engine.interface import Check, Service, Unread, WholeCase, check
from gpuhound.engine.reservations.claims import claim
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, Verdict, error, warning
from gpuhound.model.places import Places
from gpuhound.model.project.snapshot import CATALOG, Snapshot
from gpuhound.model.text.words import counted
from gpuhound.model.workload import Setting, Workload

DEFAULT_ZONES = 3


class ManagedGroup(Service, frozen=True, kw_only=True):
    """The workload's `vms` is the size of the whole group, and its places are the group's zones or else its region."""

    chooses_zone: ClassVar[bool] = True
    spread: str = "ANY_SINGLE_ZONE"
    """Google's target distribution shape."""
    machine_choices: tuple[str, ...] = ()
    """Those of an instance flexibility policy, the best rank first."""
    most_vms: int | None = None
    """Its autoscaler's maximum."""
    surge: int = 0
    """The extra VMs that it makes while it rolls out a new template."""

    @property
    def checks(self) -> tuple[Check[Any], ...]:
        return every_zone_has_it, has_room_to_grow

    def machine_types(self, workload: Workload) -> tuple[str, ...]:
        return self.machine_choices or super().machine_types(workload)

    def variants(self, workload: Workload, snapshot: Snapshot) -> list[Workload]:
        chosen = (replace(workload, shape=replace(workload.shape, machine_type=name)) for name in self.machine_choices)
        return list(chosen) or super().variants(workload, snapshot)

    def parts(self, workload: Workload, snapshot: Snapshot) -> list[Workload]:
        if self.spread == "ANY_SINGLE_ZONE" or not (zones := _zones(workload, snapshot)):
            return [workload]
        if self.spread == "EVEN":
            zones = zones if workload.places.zones else zones[:DEFAULT_ZONES]
            each, more = divmod(workload.vms, len(zones))
            sizes = {zone: each + (number < more) for number, zone in enumerate(zones)}
            return [_part(workload, vms, Places(zones=(zone,))) for zone, vms in sizes.items()]
        # The other shapes go where there is room, and quota is the region's, so only slots tie VMs to a zone.
        parts, left, vm = [], workload.vms, replace(workload, shape=snapshot.complete(workload.shape), vms=1)
        for zone in zones:
            if 0 < (slots := claim(vm, zone, snapshot).slots) < left:
                parts.append(_part(workload, slots, Places(zones=(zone,))))
                left -= slots
        return [*parts, _part(workload, left, workload.places)]


def _zones(workload: Workload, snapshot: Snapshot) -> list[str]:
    """Those with the hardware first, so that only a sure failure blocks."""
    shape = snapshot.complete(workload.shape)
    zones = workload.places.zones or region_zones(workload.places.regions[0], snapshot)
    return sorted(zones, key=lambda zone: lacks(zone, shape, snapshot))


def _part(workload: Workload, vms: int, places: Places) -> Workload:
    fewest = workload.min_vms and max(1, workload.min_vms * vms // workload.vms)
    return replace(workload, vms=vms, min_vms=fewest, places=places)


def _group(workload: Workload) -> ManagedGroup:
    assert isinstance(workload.service, ManagedGroup)
    return workload.service


@check(WholeCase, reads=CATALOG, unread=Unread.PARTIAL, applies=lambda workload: _group(workload).spread == "EVEN")
def every_zone_has_it(case: WholeCase) -> Iterator[Finding]:
    shape, snapshot = case.parts[0].workload.shape, case.snapshot
    zones = _zones(case.workload, snapshot)
    lacking = [zone for zone in zones if lacks(zone, shape, snapshot)]
    if not (lacking and (having := [zone for zone in zones if zone not in lacking])):
        return
    message = (
        f"{shape} is not offered in {', '.join(lacking)}, and a group that is spread evenly needs it in each zone."
    )
    facts: dict[str, Any] = {"setting": Setting.ZONE, "edits": (Edit(Setting.ZONE, ",".join(having), safe=False),)}
    if case.workload.places.zones or len(having) < len(case.parts):
        yield error(codes.NOT_OFFERED, message, **facts)
    else:
        yield warning(codes.RANDOM_ZONES, f"{message} Google picks {DEFAULT_ZONES} of the region's.", **facts)


@check(WholeCase, applies=lambda workload: _group(workload).most_vms or _group(workload).surge)
def has_room_to_grow(case: WholeCase) -> Iterator[Finding]:
    if any(part.option.verdict is Verdict.BLOCKED for part in case.parts):
        return
    group, size = _group(case.workload), case.workload.vms
    slots = replace(
        case.parts[0].claim, reservations=tuple(each for part in case.parts for each in part.claim.reservations)
    )
    if group.most_vms:
        what = f"the autoscaler's maximum of {counted(group.most_vms, 'VM')}"
        yield from beyond_room(case, slots, group.most_vms, codes.GROUP_MAXIMUM, what)
    if group.surge:
        what = f"the {size + group.surge} VMs that it has during the rollout"
        yield from beyond_room(case, slots, size + group.surge, codes.GROUP_MAXIMUM, what)
