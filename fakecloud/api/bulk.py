"""Bulk insert, in a zone or in whichever zone of a region has room."""

import itertools
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from fakecloud.api import operations, zonal
from fakecloud.api.launches import check_types, preempt, register, with_template
from fakecloud.api.operations import mutation
from fakecloud.catalog import is_ai_zone
from fakecloud.engine import charges, slots, specs, vms
from fakecloud.engine.records import Operation
from fakecloud.errors import ApiError, Refusal, integer, invalid
from fakecloud.web.routes import REGION, ZONE, Call
from fakecloud.world import Vm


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


def _wanted(call: Call) -> tuple[list[Vm], int]:
    """The VMs as they would be in the call's zone, and the least number of them that will do."""
    given = call.body.get("instanceProperties", {})
    check_types(call, given, bare=True)
    properties = with_template(call, call.body.get("sourceInstanceTemplate"), given)
    wanted = [specs.read_vm(call.project, call.zone, name, properties) for name in _names(call)]
    least = integer("resource.minCount", call.body.get("minCount", len(wanted)))
    if not 1 <= least <= len(wanted):
        raise invalid("resource.minCount", least, "Must be from 1 to count.")
    return wanted, least


@mutation("compute.instances.bulkInsert", "POST", ZONE + "/instances/bulkInsert")
def in_zone(call: Call) -> Operation:
    return _insert(call, call, *_wanted(call))


@mutation("compute.regionInstances.bulkInsert", "POST", REGION + "/instances/bulkInsert")
def in_region(call: Call) -> Operation:
    """A zone with a reservation to use comes first, and then the first with enough stock."""
    project, possible, refusals = call.project, [], []
    for zone in _allowed_zones(call):
        there = replace(call, parts=call.parts | {"zone": zone})
        try:
            possible.append((there, *_wanted(there)))
        except ApiError as refusal:
            refusals.append(refusal)
    if not possible:
        raise refusals[0]
    for there, wanted, least in sorted(possible, key=lambda each: not slots.choose(each[1][0])):
        vm = wanted[0]
        stocked = charges.in_stock(project, vm.zone, vm.shape, vm.shape.gpu_count * least)
        if stocked or slots.choose(vm) or vm.zone in project.overstated_zones:
            return _insert(call, there, wanted, least)
    raise _insufficient("Region does not currently")


def _allowed_zones(call: Call) -> list[str]:
    """A zone that the policy does not mention is allowed, but an AI zone has to be listed in `zones`."""
    field, policy = "resource.locationPolicy", call.body.get("locationPolicy", {})
    zones = {f"zones/{zone}": zone for zone in call.project.regions()[call.region]}
    locations, listed = policy.get("locations", {}), [each.get("zone") for each in policy.get("zones", ())]
    if strange := [name for name in (*locations, *listed) if name not in zones]:
        raise invalid(f"{field}.locations", strange[0], f"Must be a zone of {call.region}, as zones/NAME.")
    if policy.get("targetShape", "ANY_SINGLE_ZONE") != "ANY_SINGLE_ZONE":
        raise ApiError(501, "fakecloud does not spread a bulk insert over zones.")
    considered = listed or [name for name, zone in zones.items() if not is_ai_zone(zone)]
    allowed = [zones[name] for name in considered if locations.get(name, {}).get("preference") != "DENY"]
    if not allowed:
        raise invalid(f"{field}.locations", call.region, "At least one zone must be allowed.")
    return allowed


def _insert(asked: Call, call: Call, wanted: list[Vm], least: int) -> Operation:
    """The operation of the whole is where it was `asked`, and those of its VMs are in the zone of `call`."""
    for vm in wanted:
        zonal.require_new(vm, call.project.vms)

    shortfall = _acquire_many(wanted, least)
    held = [vm for vm in wanted if vm.holds]
    refusal = shortfall and operations.attempt(call, partial(_refuse_at_once, wanted[0], held, shortfall))
    preempted = None if shortfall else vms.preemption_at_boot(wanted[0])
    operation = operations.begin(asked, None)
    operation.group = f"{operation.id:x}"

    def part(vm: Vm, effect: Callable[[], object], error: Refusal | None = None) -> Operation:
        """Each VM has an operation of its own, which is where gcloud looks for what was made, and why not."""
        own = operations.begin(call, vm)
        own.kind, own.group, own.request_id = "insert", operation.group, None
        return operations.conclude(call, own, effect, error)

    effect = _roll_back if shortfall else preempt if preempted else vms.run
    for vm in [] if refusal else held:
        register(call, vm, part(vm, partial(effect, vm), preempted))
    if shortfall and not refusal:
        part(wanted[len(held)], lambda: None, shortfall)
    if (shortfall or preempted) and not refusal:
        message = f"Requested minimum count of {least} VMs could not be created."
        refusal = Refusal(400, "VM_MIN_COUNT_NOT_REACHED", message)
    made = 0 if refusal else len(held)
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
    """Only a zone that has some stock, or seemed to, starts on the VMs and then rolls them back."""
    sold_out = shortfall.status == 503
    if sold_out and (held or first.zone in first.project.overstated_zones):
        return
    for vm in held:
        vms.delete(vm)
    if sold_out or "does not have available resources" in shortfall.message:
        raise _insufficient(f"Reservation {first.target} does not" if first.target else "Zone does not currently")
    raise shortfall


def _insufficient(lacks: str) -> ApiError:
    return ApiError(503, f"{lacks} have sufficient capacity for the requested resources.", "insufficientCapacity")


def _roll_back(vm: Vm) -> None:
    vm.status = "STOPPING"
    world = vm.project.world
    world.clock.after(world.operation_seconds, partial(vms.delete, vm))
