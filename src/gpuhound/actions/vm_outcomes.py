"""What to tell about VMs that were created, or found."""

from gpuhound.actions.vm_order import VmOrder
from gpuhound.model import codes
from gpuhound.model.findings import Finding, Option, error, warning
from gpuhound.model.plans import Instance, Outcome
from gpuhound.model.resources import Vm
from gpuhound.model.words import some

_STARTING = ("PROVISIONING", "STAGING")
_HALTED = ("STOPPING", "STOPPED", "TERMINATED", "SUSPENDING", "SUSPENDED", "PENDING_STOP", "DEPROVISIONING")


def created(project: str, order: VmOrder, option: Option, vms: list[Vm]) -> Outcome:
    done, findings = _state([vm for vm in vms if vm.status not in _STARTING], codes.VM_NOT_RUNNING)
    if (outside := sum(not vm.consumes for vm in vms)) > max(0, len(vms) - option.reserved_vms):
        message = f"Google shows {outside} of the VMs outside {option.reservation}: they may bill on demand."
        findings.append(warning(codes.PAYING_TWICE, message, f"gpuhound why vm {vms[-1].name}"))
    message = f"Created {some([vm.name for vm in vms])} in {option.zone}: {option.shape}."
    return _outcome(project, order, vms, done, message, findings)


def found(project: str, order: VmOrder, vms: list[Vm]) -> Outcome:
    zones = sorted({vm.zone for vm in vms})
    faults = [f"{vm.name} {fault}" for vm in vms if (fault := order.mismatch(vm))]
    if len(vms) != len(order.names) or len(zones) > 1:
        faults.append(f"{len(order.names)} should be in one zone, and {some(zones)} has {len(vms)}")
    done, findings = _state(vms, codes.ALREADY_EXISTS)
    if faults:
        message = f"It is not what was asked for: {some(faults)}."
        done, findings = False, [error(codes.ALREADY_EXISTS, message, "Choose another name, or delete it.")]
    names = sorted({vm.name for vm in vms})
    message = f"{some(names)} {'is' if len(names) == 1 else 'are'} in {some(zones)} already; nothing more was created."
    return _outcome(project, order, vms, done, message, findings)


def _state(vms: list[Vm], halted_code: str) -> tuple[bool | None, list[Finding]]:
    """Done if all run, not done if one has stopped, and otherwise too early to tell."""
    if halted := [f"{vm.name} is {vm.status}" for vm in vms if vm.status in _HALTED]:
        return False, [error(halted_code, f"{some(halted)}; its disk still bills.", "Start it, or delete it.")]
    if other := [f"{vm.name} is {vm.status}" for vm in vms if vm.status != "RUNNING"]:
        message = f"{some(other)}, and may yet run and bill."
        return None, [warning(codes.VM_NOT_RUNNING, message, "Run the command again to see, or delete it.")]
    return True, []


def _outcome(
    project: str, order: VmOrder, vms: list[Vm], done: bool | None, message: str, findings: list[Finding]
) -> Outcome:
    first = vms[0]
    where = f"--zone {first.zone} --project {project}"
    names = " ".join(vm.name for vm in vms if vm.zone == first.zone)
    tunnel = "" if first.external_address else " --tunnel-through-iap"
    commands = {"connect": f"gcloud compute ssh {first.name} {where}{tunnel}"} if done else {}
    if first.status == "TERMINATED":
        commands["start"] = f"gcloud compute instances start {names} {where}"
    return Outcome(
        project=project,
        done=done,
        message=message,
        findings=tuple(findings),
        instances=tuple(_instance(vm, order) for vm in vms),
        commands=commands | {"delete": f"gcloud compute instances delete {names} {where}"},
    )


def _instance(vm: Vm, order: VmOrder) -> Instance:
    shape = order.complete(vm.shape)
    return Instance(
        name=vm.name,
        zone=vm.zone,
        status=vm.status,
        machine_type=shape.machine_type,
        gpu=shape.gpu,
        gpu_count=shape.gpu_count,
        provisioning_model=vm.model,
        reservation=vm.consumes.name if vm.consumes else None,
    )
