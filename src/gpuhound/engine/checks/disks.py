"""Can the disks that it names be attached?"""

from collections.abc import Iterator

from gpuhound.engine.checks.names import by_place, deleted_vms
from gpuhound.engine.interface import RequestCase, Unread, ZoneCase, check, service_of
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, error, warning
from gpuhound.model.project.environment import DISKS
from gpuhound.model.project.needs import Needs
from gpuhound.model.setup import ExistingDisk, place_in, split_path
from gpuhound.model.shape import last_segment
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.words import some
from gpuhound.model.workload import Setting, Workload

_ONE_WRITER = "Give each VM a disk of its own, or attach one read-only."


def own_disks(workload: Workload) -> list[ExistingDisk]:
    named = workload.vm_setup.existing_disks
    return [disk for disk in named if split_path(disk.source, workload.project)[0] == workload.project]


@check(
    ZoneCase,
    reads=lambda workload: Needs.of(DISKS, *(last_segment(disk.source) for disk in own_disks(workload))),
    unread=Unread.NOTE,
    about=[Setting.EXISTING_DISKS],
    applies=lambda workload: own_disks(workload) and Setting.EXISTING_DISKS not in workload.planned,
    forceable=True,
)
def disks_can_be_attached(case: ZoneCase) -> Iterator[Finding]:
    snapshot, zone = case.snapshot, case.zone
    for wanted in own_disks(case.workload):
        name, place = last_segment(wanted.source), place_in(wanted.source)
        named = [disk for disk in snapshot.entry(DISKS, name) or () if place in (None, disk.place)]
        disk = next((each for each in named if zone in each.zones), None)
        if not named:
            message = f"There is no disk {name} in {place or snapshot.project}."
            yield error(
                codes.DISK,
                message,
                gcloud("compute disks list", project=snapshot.project),
                setting=Setting.EXISTING_DISKS,
            )
        elif not disk:
            edits = (Edit(Setting.ZONE, named[0].zones[0], safe=False),)
            message = f"The disk {name} is in {some([each.place for each in named])}, and a VM has to be in its zone."
            yield error(codes.DISK, message, setting=Setting.EXISTING_DISKS, edits=edits)
        elif _is_taken(wanted, case):
            message = f"An earlier part of this input attaches the disk {name} to another VM."
            yield error(codes.DISK, message, _ONE_WRITER, setting=Setting.EXISTING_DISKS)
        elif not wanted.read_only:
            yield from _still_attached(name, sorted(set(disk.users) - set(case.workload.names)), case)


@check(ZoneCase, applies=lambda workload: Setting.EXISTING_DISKS in workload.planned)
def planned_disks_have_one_writer(case: ZoneCase) -> Iterator[Finding]:
    """A disk also counts as planned once it is detached, so this cannot be sure."""
    for name in (last_segment(each.source) for each in own_disks(case.workload) if _is_taken(each, case)):
        message = f"An earlier part of this input attaches the disk {name} to another VM, which has to detach it."
        yield warning(codes.DISK, message, _ONE_WRITER, setting=Setting.EXISTING_DISKS)


def _is_taken(disk: ExistingDisk, case: ZoneCase) -> bool:
    read_only = case.ledger.disks.get((case.zone, last_segment(disk.source)))
    return read_only is not None and not (read_only and disk.read_only)


def _still_attached(name: str, users: list[str], case: ZoneCase) -> Iterator[Finding]:
    """A VM that the input deletes first leaves the disk free, unless it takes the disk with it."""
    deletions = by_place(case.workload, case.workload.deleted_first)
    deleted = {
        vm.name: any(
            each.name == name and deletions[vm.zone, vm.name].takes(boot=each.boot, auto_delete=each.auto_delete)
            for each in vm.disks
        )
        for vm in deleted_vms(case.workload, case.snapshot)
        if vm.zone == case.zone and not vm.protected
    }
    if staying := [user for user in users if user not in deleted]:
        detach = gcloud(
            "compute instances detach-disk", staying[0], disk=name, zone=case.zone, project=case.snapshot.project
        )
        yield error(
            codes.DISK, f"The disk {name} is attached to {some(staying)}.", detach, setting=Setting.EXISTING_DISKS
        )
    elif user := next(filter(deleted.get, users), None):
        remedy = "Delete that VM with --keep-disks=all, and without --delete-disks."
        yield error(codes.DISK, f"The disk {name} is deleted with {user}.", remedy, setting=Setting.EXISTING_DISKS)


@check(RequestCase, applies=lambda workload: workload.vms > 1 and service_of(workload).direct)
def one_writer_for_each_disk(case: RequestCase) -> Iterator[Finding]:
    workload = case.workload
    written = [last_segment(disk.source) for disk in workload.vm_setup.existing_disks if not disk.read_only]
    for name in (*written, *(disk.name for disk in workload.disks if disk.name)):
        message = f"{workload.vms} VMs cannot all write to the disk {name}."
        yield error(codes.DISK, message, _ONE_WRITER, setting=Setting.DISKS)
