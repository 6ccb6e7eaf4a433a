"""The life of a reservation."""

from datetime import datetime

from fakecloud.engine import charges, slots, vms
from fakecloud.world import Reservation


def _shelves(reservation: Reservation) -> list[list[Reservation]]:
    usable, members = reservation.project.world.usable, {reservation.project.id, *reservation.shared_with}
    return [usable.setdefault((member, reservation.zone, reservation.machine_type), []) for member in members]


def establish(reservation: Reservation) -> Reservation:
    reservation.project.reservations.add(reservation.zone, reservation)
    for shelf in _shelves(reservation):
        shelf.append(reservation)
    resize(reservation, reservation.count)
    expire_at(reservation, reservation.delete_at)
    return reservation


def resize(reservation: Reservation, count: int) -> None:
    reservation.count = count
    reservation.project.ledger.book(reservation, charges.for_reservation(reservation, count))
    slots.evict(reservation, keep=count)
    slots.absorb(reservation)


def share(reservation: Reservation, projects: tuple[str, ...]) -> None:
    for shelf in _shelves(reservation):
        shelf.remove(reservation)
    reservation.shared_with = projects
    for shelf in _shelves(reservation):
        shelf.append(reservation)
    slots.absorb(reservation)


def expire_at(reservation: Reservation, when: datetime | None) -> None:
    reservation.delete_at = when
    reservation.epoch += 1
    epoch = reservation.epoch
    if when:
        clock = reservation.project.world.clock
        clock.at(when, lambda: delete(reservation) if reservation.epoch == epoch else None)


def delete(reservation: Reservation) -> None:
    if reservation.status == "DELETED":
        return
    reservation.status = "DELETED"
    for shelf in _shelves(reservation):
        shelf.remove(reservation)
    reservation.project.reservations.discard(reservation.zone, reservation)
    reservation.project.ledger.book(reservation, {})
    for vm in slots.evict(reservation, keep=0):
        if vm.model == "RESERVATION_BOUND":
            vms.terminate(vm)
