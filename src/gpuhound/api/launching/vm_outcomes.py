"""What to tell about VMs that were created, or found."""

from collections.abc import Iterable, Sequence

from gpuhound.api.launching.vm_differences import differences
from gpuhound.api.launching.vm_order import VmOrder
from gpuhound.model import codes
from gpuhound.model.answers.plans import Instance, Outcome
from gpuhound.model.codes import Code
from gpuhound.model.findings import Finding, Option, error, warning
from gpuhound.model.project.resources import Vm
from gpuhound.model.shape import Shape
from gpuhound.model.text.commands import gcloud, gpuhound
from gpuhound.model.text.words import some, status_text
from gpuhound.model.vm import VmDetail

_STARTING = ("PROVISIONING", "STAGING")
_STOPPED = ("STOPPING", "STOPPED", "TERMINATED", "SUSPENDING", "SUSPENDED", "PENDING_STOP", "DEPROVISIONING")


def created(project: str, order: VmOrder, option: Option, vms: list[VmDetail]) -> Outcome:
    done, findings = _state([vm for vm in vms if vm.status not in _STARTING], codes.VM_NOT_RUNNING)
    findings += outside_slots(project, vms, option.reserved_vms, option.reservation or "")
    message = f"Created {some([vm.name for vm in vms])} in {vms[0].zone}: {option.shape}."
    return _outcome(project, order, vms, done, message, findings)


def outside_slots(project: str, vms: list[VmDetail], slots: int, reservation: str) -> list[Finding]:
    outside = [vm for vm in vms if not vm.consumes]
    if len(outside) <= max(0, len(vms) - slots):
        return []
    message = f"Google shows {len(outside)} of the VMs outside {reservation}: they may bill on demand."
    return [
        warning(codes.PAYING_TWICE, message, gpuhound("why vm", outside[0].name, zone=vms[0].zone, project=project))
    ]


def found(
    project: str, order: VmOrder, vms: list[VmDetail], *, own: bool, faults: Iterable[str], notes: Iterable[Finding]
) -> Outcome:
    """`own` is for those that an earlier run's request is known to have made. `faults` are further differences."""
    zones, names = sorted({vm.zone for vm in vms}), list(dict.fromkeys(vm.name for vm in vms))
    faults = [*(f"{vm.name} {' and '.join(each)}" for vm in vms if (each := differences(order, vm))), *faults]
    if not set(names) <= set(order.names):
        faults.append(f"this command asks for {some(order.names)}")
    elif len(vms) != len(order.names) or len(zones) > 1:
        faults.append(f"{len(order.names)} should be in one zone, and {some(zones)} has {len(vms)}")
    done, findings = _state(vms, codes.ALREADY_EXISTS)
    if faults:
        message = f"It is not what was asked for: {some(faults)}."
        advice = (
            "Keep it, or delete it and launch again." if own else "Choose another name, or delete it if it is yours."
        )
        done, findings = False, [error(codes.ALREADY_EXISTS, message, advice)]
    there = f"{some(names)} {'is' if len(names) == 1 else 'are'} in {some(zones)} already"
    message = f"{there}{', from an earlier run' * own}; nothing more was created."
    return _outcome(project, order, vms, done, message, [*findings, *notes], not_ours=bool(faults) and not own)


def _state(vms: list[VmDetail], stopped_code: Code) -> tuple[bool | None, list[Finding]]:
    """Done if all run, not done if one has stopped, and otherwise too early to tell."""
    if stopped := [f"{vm.name} is {status_text(vm.status)}" for vm in vms if vm.status in _STOPPED]:
        return False, [
            error(
                stopped_code,
                f"{some(stopped)}; its disk still bills.",
                "Start it, with --move-to if its zone has no stock, or delete it.",
            )
        ]
    if other := [f"{vm.name} is {status_text(vm.status)}" for vm in vms if vm.status != "RUNNING"]:
        message = f"{some(other)}, and may yet run and bill."
        return None, [warning(codes.VM_NOT_RUNNING, message, "Run the command again to see, or delete it.")]
    return True, []


def _outcome(
    project: str,
    order: VmOrder,
    vms: list[VmDetail],
    done: bool | None,
    message: str,
    findings: list[Finding],
    *,
    not_ours: bool = False,
) -> Outcome:
    """One that is `not_ours` may well be someone else's, so no command is offered for it."""
    return Outcome(
        project=project,
        done=done,
        message=message,
        findings=tuple(findings),
        instances=tuple(instance(vm, order.complete(vm.shape)) for vm in vms),
        ends_at=min((vm.ends_at for vm in vms if vm.ends_at), default=None),
        commands={} if not_ours else next_commands(project, vms),
    )


def next_commands(project: str, vms: Sequence[Vm]) -> dict[str, str]:
    """gpuhound's own take one VM, so for several they are gcloud's."""
    first = vms[0]
    names = [vm.name for vm in vms if vm.zone == first.zone]

    def command(verb: str) -> str:
        if len(names) > 1:
            return str(gcloud(f"compute instances {verb}", *names, zone=first.zone, project=project))
        return str(gpuhound(verb, first.name, zone=first.zone, project=project))

    if first.status == "RUNNING":
        connect = str(gpuhound("ssh", first.name, zone=first.zone, project=project))
        return {"connect": connect, "stop": command("stop"), "delete": command("delete")}
    return {verb: command(verb) for verb in ["start"] * (first.status == "TERMINATED") + ["delete"]}


def instance(vm: Vm, shape: Shape) -> Instance:
    return Instance(
        name=vm.name,
        zone=vm.zone,
        status=vm.status,
        machine_type=shape.machine_type,
        gpu=shape.gpu,
        gpu_count=shape.gpu_count,
        provisioning_model=vm.model,
        reservation=vm.consumes.name if vm.consumes else None,
        internal_ip=vm.internal_ip,
        external_ip=vm.external_ip,
    )
