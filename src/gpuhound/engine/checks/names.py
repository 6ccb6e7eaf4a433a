"""Are the new names free, and is what the workload names where it is needed?"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

from gpuhound.engine.interface import RequestCase, Unread, ZoneCase, check, service_of
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error, warning
from gpuhound.model.places import region_of
from gpuhound.model.project.environment import DISKS, VM_NAMES
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.resources import Vm
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.setup import place_in
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.words import some
from gpuhound.model.workload import Deletion, Purpose, Setting, Stop, Workload

E = TypeVar("E", Deletion, Stop)


def names_are_new(workload: Workload) -> bool:
    """A command that acts looks for what an earlier run made, and says so itself."""
    return workload.purpose is Purpose.CHECK and Setting.NAME not in workload.planned


def _makes_vms(workload: Workload) -> bool:
    return bool(workload.names) and service_of(workload).direct and not workload.booking


@check(
    ZoneCase,
    reads=lambda workload: Needs.of(VM_NAMES, *workload.names),
    unread=Unread.NOTE,
    applies=lambda workload: _makes_vms(workload) and names_are_new(workload),
)
def vm_names_are_free(case: ZoneCase) -> Iterator[Finding]:
    snapshot, zone = case.snapshot, case.zone
    zones = {name: snapshot.entry(VM_NAMES, name) or () for name in case.workload.names}
    if taken := [name for name in zones if zone in zones[name]]:
        yield name_taken(f"{zone} already has a VM named {some(taken)}.")
    elif taken := [name for name in zones if (zone, name) in case.ledger.names]:
        yield name_taken(f"An earlier part of this input creates a VM named {some(taken)} in {zone}.")
    elif len(zones) < len(names := case.workload.names):
        yield name_taken(f"The name {Counter(names).most_common(1)[0][0]} is given twice.")
    elif snapshot.global_dns and (taken := [name for name in zones if zones[name]]):
        message = f"Another zone has a VM named {some(taken)}. Under global DNS, this project's default, that fails."
        yield warning(codes.ALREADY_EXISTS, message, "Choose another name.", setting=Setting.NAME)


@check(
    ZoneCase,
    reads=lambda workload: Needs.of(
        Part.FUTURE_RESERVATIONS if workload.booking and workload.booking.future else Part.RESERVATIONS
    ),
    unread=Unread.NOTE,
    applies=lambda workload: workload.booking and workload.booking.name and names_are_new(workload),
)
def reservation_name_is_free(case: ZoneCase) -> Iterator[Finding]:
    snapshot, booking = case.snapshot, case.workload.booking
    if booking:
        held = snapshot.future_reservations if booking.future else snapshot.reservations_by_zone.get(case.zone, ())
        if any((each.name, each.zone, each.project) == (booking.name, case.zone, snapshot.project) for each in held):
            yield name_taken(f"{case.zone} already has a {'future ' * booking.future}reservation named {booking.name}.")


def by_place(workload: Workload, vms: Iterable[E]) -> dict[tuple[str, str], E]:
    own = workload.places.zones
    return {(zone, vm.name): vm for vm in vms for zone in ([vm.zone] if vm.zone else own)}


def deleted_vms(workload: Workload, snapshot: Snapshot) -> list[Vm]:
    deleted = by_place(workload, workload.deleted_first)
    return [vm for vm in snapshot.vms if (vm.zone, vm.name) in deleted] if deleted else []


def stopped_vms(workload: Workload, snapshot: Snapshot) -> list[Vm]:
    """Google does not stop a VM with local SSD unless it is told what becomes of that."""
    if not (stops := workload.stopped_first):
        return []
    plain = by_place(workload, stops)
    with_ssd = by_place(workload, (each for each in stops if each.decides_local_ssd))
    return [vm for vm in snapshot.vms if (vm.zone, vm.name) in (with_ssd if vm.has_local_ssd else plain)]


def _ended(workload: Workload) -> set[tuple[str, str]]:
    return {*by_place(workload, workload.deleted_first), *by_place(workload, workload.stopped_first)}


@check(
    RequestCase,
    reads=lambda workload: Needs.vms([".*"], sorted({zone for zone, _ in _ended(workload)})),
    unread=Unread.NOTE,
    applies=lambda workload: workload.deleted_first or workload.stopped_first,
)
def vms_can_be_deleted(case: RequestCase) -> Iterator[Finding]:
    for vm in deleted_vms(case.workload, case.snapshot):
        if vm.protected:
            message = f"{vm.name} is protected against deletion, so it keeps its name and its quota."
            allow = gcloud(
                "compute instances update",
                vm.name,
                no_deletion_protection=True,
                zone=vm.zone,
                project=case.snapshot.project,
            )
            yield (error if vm.name in case.workload.names else warning)(codes.ALREADY_EXISTS, message, allow)


def name_taken(message: str) -> Finding:
    return error(codes.ALREADY_EXISTS, message, "Choose another name, or use what is there.", setting=Setting.NAME)


def _new_disk_names(workload: Workload) -> list[str]:
    """A boot disk takes the VM's name, and the others its name and a number."""
    data = [disk for disk in workload.disks if not disk.boot]
    suffixes = [
        *((disk, "") for disk in workload.disks if disk.boot),
        *((disk, f"-{n}") for n, disk in enumerate(data, 1)),
    ]
    return list(dict.fromkeys(disk.name or name + suffix for name in workload.names for disk, suffix in suffixes))


@check(
    ZoneCase,
    reads=lambda workload: Needs.of(DISKS, *_new_disk_names(workload)),
    unread=Unread.NOTE,
    applies=lambda workload: _makes_vms(workload) and workload.disks and Setting.NAME not in workload.planned,
)
def no_disk_is_left_over(case: ZoneCase) -> Iterator[Finding]:
    """Google does not refuse: it attaches the old disk in place of a new one."""
    snapshot, zone = case.snapshot, case.zone
    for name in _new_disk_names(case.workload):
        for disk in snapshot.entry(DISKS, name) or ():
            if disk.place != zone or set(disk.users) & set(case.workload.names):
                continue  # a VM of that name is a cause of its own
            if disk.users:
                yield name_taken(f"The new disk's name, {name}, is that of a disk of {some(disk.users)} in {zone}.")
                continue
            message = (
                f"A disk named {name} is left in {zone}. The VM would get it in place of a new one, and deleting "
                "the VM could delete it."
            )
            delete = gcloud("compute disks delete", name, zone=zone, project=snapshot.project)
            remedy = f"Choose another name, or if nobody needs its data, run `{delete}`."
            yield error(codes.ALREADY_EXISTS, message, remedy, setting=Setting.NAME)


@check(ZoneCase, applies=lambda workload: workload.template or any(disk.kms_key for disk in workload.disks))
def regional_things_are_here(case: ZoneCase) -> Iterator[Finding]:
    workload, region = case.workload, region_of(case.zone)
    if (home := place_in(workload.template or "")) not in (None, region):
        message = f"The instance template is in {home}, and serves no other region."
        yield error(codes.NOT_FOUND, message, f"Use a global template, or a zone of {home}.", setting=Setting.ZONE)
    for location in sorted({place_in(disk.kms_key or "") or region for disk in workload.disks} - {region}):
        if "-" in location and location[-1].isdecimal():  # not global, nor a multi-region
            message = f"The Cloud KMS key is in {location}, and cannot encrypt a disk in {region}."
            yield error(
                codes.DISK, message, f"Use a key of {region}, or a zone of {location}.", setting=Setting.KMS_KEY
            )
