"""What to tell about one VM."""

from collections.abc import Container

from msgspec.structs import replace

from gpuhound.api.launching.vm_order import Timing
from gpuhound.api.launching.vm_outcomes import instance, next_commands
from gpuhound.api.lifecycle.start_order import StartOrder
from gpuhound.model import codes
from gpuhound.model.answers.plans import Outcome
from gpuhound.model.findings import Finding, error
from gpuhound.model.places import region_of
from gpuhound.model.project.resources import Vm
from gpuhound.model.team import exactly
from gpuhound.model.text.commands import Command, gpuhound
from gpuhound.model.text.times import duration_text, rfc3339
from gpuhound.model.text.words import status_text


def about(project: str, vm: Vm, message: str, *findings: Finding, done: bool | None = True) -> Outcome:
    return Outcome(
        project=project,
        done=done,
        message=message,
        findings=findings,
        instances=(instance(vm, vm.shape),),
        ends_at=vm.ends_at,
        commands=next_commands(project, [vm]),
    )


def not_running(project: str, vm: Vm) -> Finding:
    start = gpuhound("start", vm.name, zone=vm.zone, project=project)
    return error(codes.VM_NOT_RUNNING, f"{vm.name} is {status_text(vm.status)}.", "" if vm.holds_hardware else start)


def started(project: str, vm: Vm, original: Vm, order: StartOrder) -> Outcome:
    moved = f"Moved {vm.name} from {original.zone} to {vm.zone}"
    how = f"Started {vm.name} in {vm.zone}" if vm.id == original.id else moved
    return replace(running_already(project, vm, order), message=f"{how}: {vm.shape}.")


def running_already(project: str, vm: Vm, order: StartOrder) -> Outcome:
    """Done only if it runs, and ends as was asked for."""
    if vm.status != "RUNNING":
        return about(project, vm, f"{vm.name} is in {vm.zone}.", not_running(project, vm), done=False)
    message = f"{vm.name} is running in {vm.zone} already."
    if vm.limit == order.limit_for(vm):
        return about(project, vm, message)
    stop = gpuhound("stop", vm.name, zone=vm.zone, project=project)
    why = "Its time limit is not the one that was asked for, and Google changes that only while a VM is stopped."
    return about(project, vm, message, error(codes.TIME_LIMIT, why, f"Run `{stop}`, then this again."), done=False)


def move_command(
    project: str, vm: Vm, zones: tuple[str, ...], timing: Timing, defaults: Container[str] = ()
) -> Command:
    """To the zones where Google has seen stock, or else within its region. The team's subnets still hold."""
    flags = exactly(
        defaults,
        for_=timing.run_for and duration_text(timing.run_for),
        until=timing.until and rfc3339(timing.until),
        keep=timing.keep,
        wait=timing.wait and duration_text(timing.wait),
    )
    return gpuhound("start", vm.name, zone=vm.zone, move_to=zones or region_of(vm.zone), **flags, project=project)
