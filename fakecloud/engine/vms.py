"""The life of a VM."""

from datetime import timedelta

from fakecloud.engine import admission, charges, disks, hardware, slots
from fakecloud.errors import Refusal, moment
from fakecloud.world import Vm


def acquire(vm: Vm, batch: int = 1) -> None:
    """Decide a create or a start. Either the VM holds its hardware afterwards, or this raises."""
    project, shape = vm.project, vm.shape
    if not vm.admitted:
        admission.admit_vm(vm)
    charges.require_up(project, vm.zone, shape)
    default = "MIGRATE" if vm.model == "STANDARD" else "TERMINATE"
    if vm.gpu and vm.scheduling.get("onHostMaintenance", default) != "TERMINATE":
        raise Refusal(400, "INVALID_USAGE", "Instances with guest accelerators do not support live migration.")
    reservation = slots.choose(vm)
    if not reservation and vm.model not in hardware.series(shape.machine).sold_as:
        if vm.machine_type.startswith("a3-highgpu"):
            raise charges.stockout(project, vm.zone, shape)  # Google does not say that it is the model
        message = f"Machine type {vm.machine_type} does not support provisioning model {vm.model}."
        raise Refusal(400, "UNSUPPORTED_OPERATION", message)
    charges.require_room(vm, charges.for_vm(vm, True, reservation), batch)
    if not vm.admitted:
        furnish(vm)
    slots.seat(vm, reservation)


def furnish(vm: Vm) -> None:
    """Give a new VM what it keeps until it is deleted, running or not."""
    vm.admitted = True
    disks.attach(vm)
    for subnet in vm.subnets:
        subnet.free -= 1


def run(vm: Vm) -> None:
    clock = vm.project.world.clock
    vm.status, vm.listed, vm.started = "RUNNING", True, clock.now()
    vm.epoch += 1
    epoch = vm.epoch
    if duration := vm.scheduling.get("maxRunDuration"):
        end = clock.now() + timedelta(seconds=int(duration["seconds"]))
    elif "terminationTime" in vm.scheduling:
        end = moment("resource.scheduling.terminationTime", vm.scheduling["terminationTime"])
    else:
        return
    clock.at(end, lambda: terminate(vm) if vm.epoch == epoch else None)


def terminate(vm: Vm) -> None:
    if vm.scheduling.get("instanceTerminationAction") == "DELETE":
        delete(vm)
    else:
        stop(vm)


def stop(vm: Vm) -> None:
    if vm.status != "DELETED":
        vm.status, vm.stopped = "TERMINATED", vm.project.world.clock.now()
        vm.epoch += 1
        slots.unseat(vm)


def delete(vm: Vm) -> None:
    stop(vm)
    if vm.admitted:
        disks.release(vm)
        for subnet in vm.subnets:
            subnet.free += 1
    vm.status, vm.admitted = "DELETED", False
    vm.project.ledger.book(vm, {})
    vm.project.vms.discard(vm.zone, vm)
