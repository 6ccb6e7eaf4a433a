"""Planning to stop a VM, or to delete it."""

from collections.abc import Iterator

from gpuhound.api.lifecycle import outcomes
from gpuhound.api.lifecycle.leftovers import delete_command, monthly, priced
from gpuhound.api.lifecycle.traces import SOURCE, snapshots_of_moves
from gpuhound.api.lifecycle.waiting import settled_vm
from gpuhound.changes import sending
from gpuhound.changes.action import Action, no_op, refused
from gpuhound.cloud.client.wave import Pending
from gpuhound.cloud.compute import vm_details
from gpuhound.cloud.compute.changing import storage, vm_changes, vm_requests
from gpuhound.cloud.compute.changing.storage import Stored
from gpuhound.cloud.source import Source
from gpuhound.model import codes
from gpuhound.model.answers.plans import Leftover, Outcome, Plan
from gpuhound.model.errors import CloudError, InputError, UndecidedError
from gpuhound.model.findings import Finding, error, note, warning
from gpuhound.model.hardware import series_of
from gpuhound.model.places import region_of
from gpuhound.model.project.resources import AttachedDisk
from gpuhound.model.text.commands import gcloud, gpuhound
from gpuhound.model.text.words import status_text
from gpuhound.model.vm import VmDetail, managed_by


def plan_stop(source: Source, vm: VmDetail, discard_local_ssd: bool | None) -> Action:
    project = source.project
    if vm.status == "TERMINATED":
        return no_op(outcomes.about(project, vm, f"{vm.name} in {vm.zone} is stopped already."))
    can_keep = series_of(vm.shape.machine_type).ssd_can_be_saved
    if not vm.has_local_ssd:
        discard_local_ssd = None
    elif discard_local_ssd is None and vm.status != "STOPPING":
        keep = ", or <--keep-local-ssd> to save it" * can_keep
        raise InputError(
            f"{vm.name} has local SSD, so nothing was sent.", f"Pass <--discard-local-ssd> to lose its data{keep}."
        )
    elif discard_local_ssd is False and not can_keep:
        message = f"Google cannot save the local SSD of {vm.shape.machine_type}."
        cause = error(codes.LOCAL_SSD, message, "Copy what you need from it, then pass --discard-local-ssd.")
        return refused(source, f"{vm.name} was not stopped.", [cause])
    saved = "is saved, and bills as storage; a preemption during the copy loses it"
    held = vm.consumes and f"; its slot in {vm.consumes.name} goes on billing, and another VM may take it"
    facts = {
        "Keeps": f"its disks, which go on billing: {_listed(vm.disks)}",
        "Gives up": f"its {vm.shape}, which the zone may not have in stock again{held or ''}",
    }
    if discard_local_ssd is not None:
        facts["Local SSD"] = "is erased" if discard_local_ssd else saved
    call = vm_changes.stop_call(source.compute, vm, discard_local_ssd)

    def run() -> Outcome:
        if vm.status != "STOPPING":
            sending.apply(source, vm.zone, call)
        with sending.reading_back(gpuhound("why vm", vm.name, zone=vm.zone, project=project)):
            now = settled_vm(source, vm.zone, vm.id)
        if now is None:
            return Outcome(project=project, done=False, message=f"{vm.name} has been deleted by someone else.")
        message = f"{vm.name} in {vm.zone} is {status_text(now.status)}."
        return outcomes.about(project, now, message, done=not now.holds_hardware)

    title = f"Stop {vm.name} in {vm.zone} ({project})"
    plan = Plan(project=project, title=title, facts=facts, findings=tuple(_managed(vm)), requests=(call,))
    return Action(plan, run, {"its id": vm.id, "the time of its last start": vm.started_at})


def plan_delete(source: Source, vm: VmDetail, *, keep_disks: bool, all_disks: bool) -> Action:
    project, compute = source.project, source.compute
    if vm.protected:
        lift = gcloud("compute instances update", vm.name, no_deletion_protection=True, zone=vm.zone, project=project)
        cause = error(codes.DELETION_PROTECTED, f"{vm.name} is protected against deletion.", lift)
        return refused(source, f"{vm.name} was not deleted.", [cause])
    going = [disk for disk in vm.disks if disk.auto_delete and not keep_disks]
    spared = [disk for disk in vm.disks if disk.auto_delete and keep_disks]
    staying = [disk for disk in vm.disks if disk not in going]
    listing = Pending(lambda: [] if source.saved and not all_disks else snapshots_of_moves(source, needed=all_disks))
    stored = [] if source.saved or not staying else storage.disks_of(compute, vm)
    # A disk of another project may have the name of one of ours.
    stored = [each for each in stored if vm.name in each.users and each.name in {disk.name for disk in staying}]
    stored += [each for each in listing.result() if each.labels.get(SOURCE) == vm.id]
    extra = [each for each in stored if all_disks and len(each.users) <= 1]
    going += [disk for disk in staying if disk.name in {each.name for each in extra if each.kind == "disk"}]
    kept = [each for each in stored if each not in extra]
    facts = {
        "VM": f"{vm.shape}, {status_text(vm.status)}",
        "Disks deleted": _listed(going),
        "Local SSD": "is erased" * vm.has_local_ssd,
        "Snapshots deleted": ", ".join(each.name for each in extra if each.kind == "snapshot"),
        "Disks kept": _listed([disk for disk in vm.disks if disk not in going]),
        "Snapshots kept": ", ".join(each.name for each in kept if each.kind == "snapshot"),
    }
    sparing = [vm_changes.auto_delete_call(compute, vm, disk.device, False) for disk in spared]
    delete = vm_requests.delete_call(compute, vm)

    def run() -> Outcome:
        for call in sparing:
            sending.apply(source, vm.zone, call)
        if sparing and (now := vm_details.read_vm(compute, vm.zone, vm.id)) and any(d.auto_delete for d in now.disks):
            raise UndecidedError(f"A disk of {vm.name} is still set to be deleted with it, so it was not deleted.")
        sending.delete(source, vm.zone, delete)
        return _deleted(source, vm, extra, kept, [disk for disk in staying if disk.regional])

    plan = Plan(
        project=project,
        title=f"Delete {vm.name} in {vm.zone} ({project})",
        facts={name: text for name, text in facts.items() if text},
        findings=tuple(_managed(vm)),
        requests=(*sparing, delete, *(storage.delete_call(compute, each) for each in extra)),
    )
    basis = {
        "its id": vm.id,
        "the time of its last start": vm.started_at,
        "what is deleted with it": facts["Disks deleted"],
    }
    return Action(plan, run, basis | {"the list of its snapshots": facts["Snapshots deleted"]})


def _deleted(
    source: Source, vm: VmDetail, extra: list[Stored], kept: list[Stored], regional: list[AttachedDisk]
) -> Outcome:
    """Deletes `extra`. With the VM gone, this command cannot be repeated, so whatever stays gets one of its own."""
    findings: list[Finding] = []
    failed: list[Stored] = []
    for index, item in enumerate(extra):
        rest = "; ".join(str(delete_command(source.project, each)) for each in (*failed, *extra[index:]))
        try:
            with sending.on_interrupt(f"{vm.name} is deleted. For the rest, run: {rest}"):
                sending.delete(source, item.zone, storage.delete_call(source.compute, item))
        except (CloudError, UndecidedError) as problem:
            failed.append(item)
            message = f"The {item.kind} {item.name} may be left: {problem.message}"
            findings.append(warning(codes.LEFT_BEHIND, message, delete_command(source.project, item)))
    for item, left in zip(kept, priced(source, kept), strict=True):
        message = f"The {item.kind} {item.name} is kept, and bills: {monthly((left,))}."
        findings.append(note(codes.LEFT_BEHIND, message, delete_command(source.project, item)))
    for disk in regional:
        message = f"The regional disk {disk.name} is kept, and bills: {disk.size_gb} GB, at a price that is not known."
        delete = gcloud("compute disks delete", disk.name, region=region_of(vm.zone), project=source.project)
        findings.append(note(codes.LEFT_BEHIND, message, delete))
    unpriced = (
        Leftover(kind="disk", name=disk.name, zone=None, vm=None, size_gb=disk.size_gb, usd_per_month=None)
        for disk in regional
    )
    return Outcome(
        project=source.project,
        done=None if failed else True,
        message=f"{vm.name} in {vm.zone} is deleted.",
        findings=tuple(findings),
        leftovers=(*priced(source, [*kept, *failed]), *unpriced),
    )


def _listed(disks: list[AttachedDisk] | tuple[AttachedDisk, ...]) -> str:
    return ", ".join(f"{disk.name} ({disk.size_gb} GB)" for disk in disks) or "none"


def _managed(vm: VmDetail) -> Iterator[Finding]:
    if owner := managed_by(vm.labels):
        yield warning(codes.VM_MANAGED, f"It belongs to {owner}, which may fail, or make it again.")
