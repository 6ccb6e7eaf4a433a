"""Which reservation a VM consumes."""

import re
from dataclasses import replace

from fakecloud.engine import charges
from fakecloud.errors import ReservationRefusal
from fakecloud.world import Reservation, Vm

READY = ("READY", "DEGRADED", "UPDATING")


def matches(vm: Vm, reservation: Reservation) -> bool:
    held = reservation.shape
    # Placement and location hint count only where the reservation has them.
    return held == replace(
        vm.shape,
        placement=held.placement and vm.shape.placement,
        location_hint=held.location_hint and vm.shape.location_hint,
    )


def choose(vm: Vm) -> Reservation | None:
    if vm.affinity == "SPECIFIC_RESERVATION":
        return _named(vm)
    usable = vm.project.world.usable.get((vm.project.id, vm.zone, vm.machine_type), ())
    open_ones = (reservation for reservation in usable if _takes(reservation, vm))
    return min(open_ones, key=lambda reservation: bool(reservation.shared_with), default=None)


def lookup(vm: Vm) -> Reservation | None:
    parts = re.fullmatch(r"(?:projects/([^/]+)/reservations/)?([^/]+)(/reservationBlocks/.+)?", vm.target or "")
    owner = parts and vm.project.world.find(parts[1] or vm.project.id)
    found = owner.reservations.get(vm.zone, parts[2]) if parts and owner else None
    return found if found and (owner is vm.project or vm.project.id in found.shared_with) else None


def _named(vm: Vm) -> Reservation:
    reservation, target = lookup(vm), vm.target or ""
    label = target if "/" in target else f"projects/{vm.project.id}/reservations/{target}"
    if not reservation:
        raise ReservationRefusal(f"Specified reservations [{label}] do not exist.")
    if not reservation.specific:
        raise ReservationRefusal(
            f"Specified reservations [{label}] can not be targeted as specificReservationRequired is not set."
        )
    if reservation.dense != (vm.model == "RESERVATION_BOUND"):
        why = "must" if reservation.dense else "are the only ones that can"
        raise ReservationRefusal(
            f"Invalid value for field 'resource.scheduling.provisioningModel': '{vm.model}'. "
            f"Instances consuming DENSE reservations {why} use provisioningModel RESERVATION_BOUND."
        )
    if reservation.status not in READY:
        raise ReservationRefusal(f"Cannot use [{label}]: it requires reservation to be in READY state.")
    if not matches(vm, reservation):
        raise ReservationRefusal(f"No available resources in specified reservations [{label}].")
    if reservation.in_use >= reservation.count:
        raise ReservationRefusal(f"Specified reservation '{label}' does not have available resources for the request.")
    if not reservation.free:
        raise charges.stockout(vm.project, vm.zone, vm.shape)  # its other slots are degraded
    return reservation


def _takes(reservation: Reservation, vm: Vm) -> bool:
    return (
        not reservation.specific
        and reservation.free > 0
        and reservation.status in READY
        and (vm.affinity, vm.model) == ("ANY_RESERVATION", "STANDARD")
        and matches(vm, reservation)
    )


def seat(vm: Vm, reservation: Reservation | None) -> None:
    """Give the VM its hardware, inside a reservation or not, with no questions asked."""
    vm.holds, vm.consumed = True, reservation
    if reservation:
        reservation.users.append(vm)
    vm.project.ledger.book(vm, charges.for_vm(vm, True, reservation))


def unseat(vm: Vm) -> None:
    reservation, vm.consumed, vm.holds = vm.consumed, None, False
    vm.project.ledger.book(vm, charges.for_vm(vm, False, None))
    if reservation:
        reservation.users.remove(vm)
        absorb(reservation)


def absorb(reservation: Reservation) -> None:
    """An automatic reservation takes in matching VMs that already run."""
    if reservation.specific:
        return
    for member in (reservation.project.id, *reservation.shared_with):
        project = reservation.project.world.find(member)
        for vm in project.vms.within(reservation.zone) if project else ():
            if vm.holds and not vm.consumed and _takes(reservation, vm):
                seat(vm, reservation)


def evict(reservation: Reservation, keep: int) -> list[Vm]:
    """VMs beyond `keep` run on, in another automatic reservation or in none."""
    evicted, reservation.users = reservation.users[keep:], reservation.users[:keep]
    for vm in evicted:
        seat(vm, choose(vm) if vm.affinity == "ANY_RESERVATION" else None)
    return evicted
