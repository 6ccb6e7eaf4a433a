"""The life of a VM."""

from datetime import timedelta

from fakecloud.engine import admission, charges, disks, hardware, slots
from fakecloud.engine.records import Operation
from fakecloud.errors import Refusal, moment
from fakecloud.world import Vm

# What Google itself does to a VM, by the last word of the operation's type. The first two texts are recorded.
EVENTS = {
    "preempted": "Instance was preempted.",
    "guestTerminate": "Instance terminated by guest OS shutdown.",
    "hostError": "Instance terminated by Compute Engine.",
    "terminateOnHostMaintenance": "Instance terminated during Compute Engine maintenance.",
    "deferredStop": "Instance reached its time limit.",
}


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
    for each in vm.disks:
        each.disk.attached = vm.project.world.clock.now()
    for subnet in vm.subnets:
        subnet.free -= 1


def preemption_at_boot(vm: Vm) -> Refusal | None:
    if vm.model == "SPOT" and vm.zone in vm.project.preempting_zones:
        return Refusal(400, "UNSUPPORTED_OPERATION", "Instance failed to start due to preemption.")
    return None


def run(vm: Vm) -> None:
    world = vm.project.world
    vm.status, vm.listed, vm.started = "RUNNING", True, world.clock.now()
    vm.epoch += 1
    epoch = vm.epoch
    for each in vm.disks:
        each.disk.writes += () if each.read_only else (next(world.ids),)
    if duration := vm.scheduling.get("maxRunDuration"):
        vm.deadline = vm.started + timedelta(seconds=int(duration["seconds"]))
    elif "terminationTime" in vm.scheduling:
        vm.deadline = moment("resource.scheduling.terminationTime", vm.scheduling["terminationTime"])
    else:
        return
    world.clock.at(vm.deadline, lambda: terminate(vm) if vm.epoch == epoch else None)


def terminate(vm: Vm, event: str = "deferredStop") -> None:
    """Google ends the run, and leaves an operation that says why."""
    world = vm.project.world
    record = Operation(
        id=next(world.ids),
        zone=vm.zone,
        kind=f"compute.instances.{event}",
        target=vm.link,
        target_id=vm.id,
        request_id=None,
        started=world.clock.now(),
        ended=world.clock.now(),
        extra={"statusMessage": EVENTS[event]},
        user="system",
    )
    vm.project.operations.add(vm.zone, record)
    if event in ("deferredStop", "preempted") and vm.scheduling.get("instanceTerminationAction") == "DELETE":
        delete(vm)
    else:
        stop(vm)


def stop(vm: Vm, saves_ssd: bool = False) -> None:
    if vm.status != "DELETED":
        vm.status, vm.stopped, vm.deadline = "TERMINATED", vm.project.world.clock.now(), None
        vm.ssd_saved = saves_ssd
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
