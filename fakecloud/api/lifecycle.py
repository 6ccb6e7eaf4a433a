"""Stopping, starting, changing and deleting a VM."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from fakecloud.api import operations, zonal
from fakecloud.api.instances import ONE, label_fingerprint
from fakecloud.api.operations import mutation
from fakecloud.engine import iam, specs, vms
from fakecloud.engine.records import Operation
from fakecloud.errors import ApiError, Refusal, exists, invalid, moment
from fakecloud.web.routes import Call
from fakecloud.world import Vm

TITANIUM_SSD = ("g4-", "a4x-")


def _permitted(call: Call) -> Vm:
    iam.require(call.project, call.request.name, call.path)
    return zonal.find(call, call.project.vms)


def _settled(call: Call) -> Vm:
    vm = _permitted(call)
    zonal.require_ready(vm, "RUNNING", "TERMINATED")
    return vm


def _stopped(call: Call) -> Vm:
    vm = _permitted(call)
    zonal.require_ready(vm, "TERMINATED")
    return vm


def _flag(call: Call, name: str, default: str = "") -> bool:
    return call.query.get(name, default).lower() == "true"


def _carry_out(call: Call, vm: Vm, effect: Callable[[], object], error: Refusal | None = None) -> Operation:
    return operations.conclude(call, operations.begin(call, vm), effect, error)


@mutation("compute.instances.delete", "DELETE", ONE)
def delete(call: Call) -> Operation:
    vm = _permitted(call)
    if vm.body.get("deletionProtection"):
        raise ApiError(400, "Invalid resource usage: 'Resource cannot be deleted if it's protected against deletion.'.")
    if vm.creation and not vm.creation.ended:
        vm.creation.ended = call.world.clock.now()
        vm.creation.error = Refusal(400, "OPERATION_CANCELED_BY_USER", "Operation was canceled by user.")
    vm.status = "STOPPING"
    return _carry_out(call, vm, partial(vms.delete, vm))


@mutation("compute.instances.stop", "POST", ONE + "/stop")
def stop(call: Call) -> Operation:
    vm = _settled(call)
    if vm.shape.local_ssds and "discardLocalSsd" not in call.query:
        raise ApiError(400, "VM has a Local SSD attached but an undefined value for `discard-local-ssd`.")
    saves = bool(vm.shape.local_ssds) and not _flag(call, "discardLocalSsd")
    if saves and vm.machine_type.startswith(TITANIUM_SSD):
        raise ApiError(400, f"Local SSD data cannot be preserved for machine type {vm.machine_type}.")
    if not vm.holds:
        return _carry_out(call, vm, lambda: None)
    vm.status = "STOPPING"
    return _carry_out(call, vm, partial(vms.stop, vm, saves))


@mutation("compute.instances.start", "POST", ONE + "/start")
def start(call: Call) -> Operation:
    vm = _settled(call)
    if vm.holds:
        return _carry_out(call, vm, lambda: None)
    _require_startable(vm)
    if refusal := operations.attempt(call, partial(vms.acquire, vm)):
        return _carry_out(call, vm, lambda: None, refusal)
    vm.status = "STAGING"
    if preempted := vms.preemption_at_boot(vm):
        return _carry_out(call, vm, partial(vms.stop, vm), preempted)
    return _carry_out(call, vm, lambda: vms.run(vm) if vm.status == "STAGING" else None)


def _require_startable(vm: Vm) -> None:
    field, end = "resource.scheduling.terminationTime", vm.scheduling.get("terminationTime")
    if end and moment(field, end) <= vm.project.world.clock.now():
        raise invalid(field, end, "The termination time has passed. Update or remove it to start the instance.")
    if vm.body.get("startRestricted"):
        raise ApiError(403, f"The instance '{vm.path}' is restricted from starting.")
    for disk in (each.disk for each in vm.disks if each.disk.supplied_key):
        message = f"'{disk.path}' is protected with a customer supplied encryption key, but none was provided."
        raise ApiError(400, message, "resourceIsEncryptedWithCustomerEncryptionKey")


@mutation("compute.instances.setScheduling", "POST", ONE + "/setScheduling")
def set_scheduling(call: Call) -> Operation:
    vm = _stopped(call)
    merged = (vm.scheduling if call.project.merges_scheduling else {}) | call.body
    scheduling = {key: value for key, value in merged.items() if value is not None}
    model = scheduling.get("provisioningModel", vm.model if call.project.merges_scheduling else "STANDARD")
    changed = replace(vm, body=vm.body | {"scheduling": scheduling}, model=model)
    specs.check_scheduling(changed)

    def change() -> None:
        vm.body, vm.model = changed.body, changed.model

    return _carry_out(call, vm, change)


@mutation("compute.instances.setName", "POST", ONE + "/setName")
def set_name(call: Call) -> Operation:
    vm, name, table = _stopped(call), specs.check_name(call.body.get("name")), call.project.vms
    if call.body.get("currentName") != vm.name:
        raise invalid("resource.currentName", call.body.get("currentName"), "Must be the instance's name.")
    for other in (each for each in table if each.name == name):
        raise exists(other.path)

    def rename() -> None:
        table.discard(vm.zone, vm)
        vm.name = name
        if vm.status != "DELETED":
            table.add(vm.zone, vm)

    return _carry_out(call, vm, rename)


@mutation("compute.instances.setDeletionProtection", "POST", ONE + "/setDeletionProtection")
def set_deletion_protection(call: Call) -> Operation:
    vm = _permitted(call)
    return _carry_out(call, vm, partial(vm.body.update, deletionProtection=_flag(call, "deletionProtection", "true")))


@mutation("compute.instances.setDiskAutoDelete", "POST", ONE + "/setDiskAutoDelete")
def set_disk_auto_delete(call: Call) -> Operation:
    vm, device = _permitted(call), call.query.get("deviceName")
    for attached in (each for each in vm.disks if each.device_name == device):
        return _carry_out(call, vm, partial(setattr, attached, "auto_delete", _flag(call, "autoDelete")))
    raise invalid("deviceName", device, "No attached disk has this device name.")


@mutation("compute.instances.setLabels", "POST", ONE + "/setLabels")
def set_labels(call: Call) -> Operation:
    vm = _permitted(call)
    if call.body.get("labelFingerprint") != label_fingerprint(vm):
        raise ApiError(412, "Labels fingerprint either invalid or resource labels have changed")
    return _carry_out(call, vm, lambda: vm.body.update(labels=call.body.get("labels", {})))
