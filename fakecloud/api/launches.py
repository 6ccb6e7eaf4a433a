"""Creating one VM."""

import re
from datetime import timedelta
from functools import partial
from typing import Any

from fakecloud.api import operations, zonal
from fakecloud.api.operations import mutation
from fakecloud.catalog import region_of
from fakecloud.engine import specs, templates, vms
from fakecloud.engine.records import Operation
from fakecloud.errors import Json, Refusal, integer, invalid
from fakecloud.web.routes import ZONE, Call
from fakecloud.world import Vm

FLEX_POLL_SECONDS = 10


def _without_empty(value: Any) -> Any:
    """Terraform's provider sends "", null and [null] for what is unset, and Google takes them so."""
    if isinstance(value, dict):
        return {key: _without_empty(each) for key, each in value.items() if each not in ("", None, [None])}
    return [*map(_without_empty, value)] if isinstance(value, list) else value


def with_template(call: Call, reference: str | None, given: Json) -> Json:
    """Objects are merged, and anything else in the request replaces what the template has."""
    if not reference:
        return given
    merged = dict(templates.find(call.project, reference, region_of(call.zone)).properties)
    for key, value in given.items():
        if value or value is False:
            merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
    return merged


def check_types(call: Call, body: Json, bare: bool) -> None:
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


def register(call: Call, vm: Vm, operation: Operation) -> None:
    vm.creation, vm.listed = operation, call.world.list_pending
    call.project.vms.add(vm.zone, vm)


@mutation("compute.instances.insert", "POST", ZONE + "/instances")
def insert(call: Call) -> Operation:
    check_types(call, call.body, bare=False)
    body = with_template(call, call.query.get("sourceInstanceTemplate"), _without_empty(call.body))
    vm = specs.read_vm(call.project, call.zone, body.get("name"), body)
    zonal.require_new(vm, call.project.vms)
    if seconds := _wait_seconds(vm):
        return _queue(call, vm, seconds)
    refusal = operations.attempt(call, lambda: vms.acquire(vm))
    operation = operations.begin(call, vm)
    register(call, vm, operation)  # even a VM that fails shows up for a moment
    if not refusal and (preempted := vms.preemption_at_boot(vm)):
        return operations.conclude(call, operation, partial(preempt, vm), preempted)
    return operations.conclude(call, operation, lambda: vms.delete(vm) if refusal else vms.run(vm), refusal)


def preempt(vm: Vm) -> None:
    """The stopped VM and its disk remain."""
    vms.stop(vm)
    vm.listed = True


def _queue(call: Call, vm: Vm, seconds: int) -> Operation:
    """A flex-start VM waits for stock, and for quota too."""
    clock, operation = call.world.clock, operations.begin(call, vm)
    deadline = clock.now() + timedelta(seconds=seconds)
    register(call, vm, operation)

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
