"""Giving back the quota and the slots of what an input deletes, stops or replaces."""

from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.engine.assess import resolved
from gpuhound.engine.charging import booked
from gpuhound.engine.checks.names import deleted_vms, stopped_vms
from gpuhound.engine.checks.offering import candidate_zones
from gpuhound.engine.interface import service_of
from gpuhound.engine.quota.ledger import Ledger, Pool
from gpuhound.engine.reservations.claims import is_shared_with
from gpuhound.engine.reservations.match import shape_differences
from gpuhound.model.places import region_of
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.workload import Booking, Workload


def placed_parts(workload: Workload, snapshot: Snapshot) -> Iterator[tuple[Workload, str]]:
    """Where only the region is known, any of its zones stands for it."""
    for each in service_of(workload).parts(workload, snapshot):
        part = resolved(each, snapshot)
        for zone in candidate_zones(part.shape, part.places, snapshot)[:1] if part.places else ():
            yield part, zone


def release(part: Workload, zone: str, ledger: Ledger) -> list[Pool]:
    """Gives the pools as they were."""
    outside = _shrink(part, part.booking, zone, ledger) if part.booking else part.vms - _vacate(part, zone, ledger)
    demands = service_of(part).demands(part, region_of(zone), ledger)
    for demand in demands:
        pool, vms = demand.pool, outside if demand.reservable else part.vms
        # What the input believes to exist may not, and then frees nothing.
        ledger.charge(pool, -min(vms * demand.per_vm, max(0, pool.usage + pool.planned)))
    return [demand.pool for demand in demands]


def release_deleted(workload: Workload, ledger: Ledger) -> None:
    """Of the VMs that the input has deleted or stopped by now.

    A VM does not tell its disks' types, so their quota is kept. One that is only stopped still counts as an instance.
    """
    ended = [(vm, False) for vm in deleted_vms(workload, ledger.snapshot) if not vm.protected]
    ended += [(vm, True) for vm in stopped_vms(workload, ledger.snapshot)]
    for vm, stays in ended:
        if vm.holds_hardware and (vm.zone, vm.name) not in ledger.deleted:
            from gpuhound.engine.explain import vm_workload

            ledger.deleted |= {(vm.zone, vm.name)}
            held = replace(vm_workload(vm), restart=stays, reservation=vm.consumes or vm.targets)
            release(resolved(held, ledger.snapshot), vm.zone, ledger)


def _shrink(part: Workload, booking: Booking, zone: str, ledger: Ledger) -> int:
    """How many slots give back their quota. VMs that were in the others go on holding theirs."""
    if booking.future or not (held := booked(booking, zone, ledger.snapshot)):
        return 0
    count = max(0, held.count - part.vms) if booking.resize else 0
    ledger.replace_reservation(held, replace(held, count=count, in_use=min(held.in_use, count)) if count else None)
    return 0 if held.dense else min(held.idle, held.count - count)


def _vacate(part: Workload, zone: str, ledger: Ledger) -> int:
    """How many of the VMs leave a slot that goes on holding their quota."""
    left, prepaid = part.vms, 0
    for held in [each for each in ledger.snapshot.reservations_by_zone.get(zone, ()) if _is_in(part, each, ledger)]:
        freed = min(left, held.in_use)
        # A running VM that waits outside an automatic reservation would take the slot first.
        contested = not held.specific and not held.free and _runs_unreserved(part, zone, ledger)
        ledger.replace_reservation(
            held, replace(held, in_use=held.in_use - freed, planned=held.planned + freed * contested)
        )
        left, prepaid = left - freed, prepaid + freed * (held.dense or not held.shared_with)
    return prepaid


def _is_in(part: Workload, held: Reservation, ledger: Ledger) -> bool:
    if part.reservation:
        return ledger.snapshot.refers_to(part.reservation, held)
    is_open = part.may_consume and not held.specific and is_shared_with(held, ledger.snapshot)
    return bool(is_open and not shape_differences(part, held))


def _runs_unreserved(part: Workload, zone: str, ledger: Ledger) -> bool:
    gpu, region, snapshot = part.shape.gpu, region_of(zone), ledger.snapshot
    if not gpu:
        return True
    own = (each for each in snapshot.reservations if snapshot.is_self(each.project) and not each.dense)
    reserved = sum(
        each.count * each.shape.gpu_count for each in own if (each.shape.gpu, region_of(each.zone)) == (gpu, region)
    )
    pool = ledger.standard(gpu, region)
    return bool(pool.gap) or pool.usage + pool.planned > reserved
