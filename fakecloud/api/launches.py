"""Creating VMs, one or many."""

import itertools
import re
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

from fakecloud.api import operations, zonal
from fakecloud.api.operations import mutation
from fakecloud.catalog import region_of
from fakecloud.engine import specs, templates, vms
from fakecloud.engine.records import Operation
from fakecloud.errors import ApiError, Json, Refusal, integer, invalid
from fakecloud.web.routes import ZONE, Call
from fakecloud.world import Vm

FLEX_POLL_SECONDS = 10


def _without_empty(value: Any) -> Any:
    """Terraform's provider sends "", null and [null] for what is unset, and Google takes them so."""
    if isinstance(value, dict):
        return {key: _without_empty(each) for key, each in value.items() if each not in ("", None, [None])}
    return [*map(_without_empty, value)] if isinstance(value, list) else value


def _with_template(call: Call, reference: str | None, given: Json) -> Json:
    """Objects are merged, and anything else in the request replaces what the template has."""
    if not reference:
        return given
    merged = dict(templates.find(call.project, reference, region_of(call.zone)).properties)
    for key, value in given.items():
        if value or value is False:
            merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
    return merged


def _check_types(call: Call, body: Json, bare: bool) -> None:
    """One VM takes zonal URLs for its types. Many take bare names."""
    types = [("machineType", body.get("machineType"))]
    types += [("acceleratorType", each.get("acceleratorType")) for each in body.get("guestAccelerators", ())]
    types += [("diskType", each.get("initializeParams", {}).get("diskType")) for each in body.get("disks", ())]
    for field, value in types:
        if value and bare and "/" in value:
            raise invalid(f"resource.instanceProperties.{field}", value, "Must be a name, not a URL.")
        if value and not bare and not re.search(rf"(^|/)zones/{call.zone}/{field}s/[^/]+$", value):
            raise invalid(f"resource.{field}", value, "The URL is malformed, or is for another zone.")


def _wait_seconds(vm: Vm) -> int:
    field = "resource.params.requestValidForDuration"
    seconds = integer(field, vm.body.get("params", {}).get("requestValidForDuration", {}).get("seconds", 0))
    if seconds and (vm.model != "FLEX_START" or not 90 <= seconds <= 7200):
        raise invalid(field, seconds, "Must be 0, or from 90 to 7200 seconds for a FLEX_START instance.")
    return seconds


def _register(call: Call, vm: Vm, operation: Operation) -> None:
    vm.creation, vm.listed = operation, call.world.list_pending
    call.project.vms.add(vm.zone, vm)


@mutation("compute.instances.insert", "POST", ZONE + "/instances")
def insert(call: Call) -> Operation:
    _check_types(call, call.body, bare=False)
    body = _with_template(call, call.query.get("sourceInstanceTemplate"), _without_empty(call.body))
    vm = specs.read_vm(call.project, call.zone, body.get("name"), body)
    zonal.require_new(vm, call.project.vms)
    if seconds := _wait_seconds(vm):
        return _queue(call, vm, seconds)
    refusal = operations.attempt(call, lambda: vms.acquire(vm))
    operation = operations.begin(call, vm)
    _register(call, vm, operation)  # even a VM that fails shows up for a moment
    if not refusal and (preempted := vms.preemption_at_boot(vm)):
        return operations.conclude(call, operation, partial(_preempt, vm), preempted)
    return operations.conclude(call, operation, lambda: vms.delete(vm) if refusal else vms.run(vm), refusal)


def _preempt(vm: Vm) -> None:
    """The stopped VM and its disk remain."""
    vms.stop(vm)
    vm.listed = True


def _queue(call: Call, vm: Vm, seconds: int) -> Operation:
    """A flex-start VM waits for stock, and for quota too."""
    clock, operation = call.world.clock, operations.begin(call, vm)
    deadline = clock.now() + timedelta(seconds=seconds)
    _register(call, vm, operation)

    def poll() -> None:
        if operation.ended:
            return
        try:
            vms.acquire(vm)
        except Refusal as refusal:
            if refusal.status in (403, 503) and clock.now() < deadline:
                vm.status, vm.listed = "PENDING", True
                operation.due = min(deadline, clock.now() + timedelta(seconds=FLEX_POLL_SECONDS))
                clock.at(operation.due, poll)
            else:
                operations.conclude(call, operation, lambda: vms.delete(vm), refusal)
        else:
            vm.status = "PROVISIONING"
            operations.conclude(call, operation, lambda: vms.run(vm))

    poll()
    return operation


def _names(call: Call) -> list[str]:
    body = call.body
    names = list(body.get("perInstanceProperties", ()))
    count = integer("resource.count", body.get("count", len(names)))
    if not 1 <= count <= 5000 or (names and count != len(names)):
        raise invalid("resource.count", count, "Must be from 1 to 5000, and agree with perInstanceProperties.")
    if names:
        return names
    pattern = re.fullmatch(r"([^#]+)(#+)([^#]*)", body.get("namePattern", ""))
    if not pattern:
        raise invalid("resource.namePattern", body.get("namePattern", ""), "Must hold one run of #.")
    numbered = (f"{pattern[1]}{n:0{len(pattern[2])}}{pattern[3]}" for n in itertools.count(1))
    return list(itertools.islice((name for name in numbered if not call.project.vms.get(call.zone, name)), count))


@mutation("compute.instances.bulkInsert", "POST", ZONE + "/instances/bulkInsert")
def bulk_insert(call: Call) -> Operation:
    given = call.body.get("instanceProperties", {})
    _check_types(call, given, bare=True)
    properties = _with_template(call, call.body.get("sourceInstanceTemplate"), given)
    wanted = [specs.read_vm(call.project, call.zone, name, properties) for name in _names(call)]
    least = integer("resource.minCount", call.body.get("minCount", len(wanted)))
    if not 1 <= least <= len(wanted):
        raise invalid("resource.minCount", least, "Must be from 1 to count.")
    for vm in wanted:
        zonal.require_new(vm, call.project.vms)

    shortfall = _acquire_many(wanted, least)
    held = [vm for vm in wanted if vm.holds]
    refusal = shortfall and operations.attempt(call, partial(_refuse_at_once, wanted[0], held, shortfall))
    operation = operations.begin(call, None)
    operation.group = f"{operation.id:x}"

    def part(vm: Vm, effect: Callable[[], object], error: Refusal | None = None) -> Operation:
        """Each VM has an operation of its own, which is where gcloud looks for what was made, and why not."""
        own = operations.begin(call, vm)
        own.kind, own.group, own.request_id = "insert", operation.group, None
        return operations.conclude(call, own, effect, error)

    for vm in [] if refusal else held:
        _register(call, vm, part(vm, partial(_roll_back if shortfall else vms.run, vm)))
    if shortfall and not refusal:
        part(wanted[len(held)], lambda: None, shortfall)
        message = f"Requested minimum count of {least} VMs could not be created."
        refusal = Refusal(400, "VM_MIN_COUNT_NOT_REACHED", message)
    made = 0 if shortfall else len(held)
    progress = {"status": "DONE", "targetVmCount": len(wanted), "createdVmCount": made}
    progress |= {"failedToCreateVmCount": len(wanted) - len(held), "deletedVmCount": len(held) - made}
    operation.extra = {"instancesBulkInsertOperationMetadata": {"perLocationStatus": {f"zones/{call.zone}": progress}}}
    return operations.conclude(call, operation, lambda: None, refusal)


def _acquire_many(wanted: list[Vm], least: int) -> Refusal | None:
    """What kept it below the least count, if anything did."""
    for index, vm in enumerate(wanted):
        try:
            vms.acquire(vm, batch=least)
        except Refusal as refusal:
            return refusal if index < least else None
    return None


def _refuse_at_once(first: Vm, held: list[Vm], shortfall: Refusal) -> None:
    """Only a zone that has some stock, but too little, starts on the VMs and then rolls them back."""
    sold_out = shortfall.status == 503
    if held and sold_out:
        return
    for vm in held:
        vms.delete(vm)
    if sold_out or "does not have available resources" in shortfall.message:
        lacks = f"Reservation {first.target} does not" if first.target else "Zone does not currently"
        raise ApiError(503, f"{lacks} have sufficient capacity for the requested resources.", "insufficientCapacity")
    raise shortfall


def _roll_back(vm: Vm) -> None:
    vm.status = "STOPPING"
    world = vm.project.world
    world.clock.after(world.operation_seconds, partial(vms.delete, vm))
