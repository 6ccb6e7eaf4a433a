"""Slots in automatic reservations. A request cannot name one, so Google sells on demand where it is full."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from gpuhound.cloud.client.wave import each
from gpuhound.cloud.compute import instances, reservations
from gpuhound.cloud.compute.project import Compute
from gpuhound.engine.search.choices import default_shapes, shape_for_zone
from gpuhound.model import codes
from gpuhound.model.findings import Finding, Option, note
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.shape import Shape
from gpuhound.model.text.times import local_and_utc
from gpuhound.model.vm import Slots, VmDetail
from gpuhound.model.workload import ReservationRef, Workload

# How long a slot must last for a VM that has no end.
OPEN_ENDED = timedelta(days=30)


def other_shapes(like: Workload, snapshot: Snapshot) -> list[Reservation]:
    """The unnamed automatic reservations whose shape the launch would take only for the slot."""
    if like.reservation or not like.may_consume:
        return []
    idle = (held for held in snapshot.reservations if held.free and not held.specific)
    return [held for held in idle if not _is_usual(held.shape, held.zone, like, snapshot)]


def ends_first(held: Reservation, run_ends: datetime | None, now: datetime) -> bool:
    return bool(held.delete_at and held.delete_at < (run_ends or now + OPEN_ENDED))


def passed_by(held: Reservation) -> Finding:
    when = local_and_utc(held.delete_at) if held.delete_at else "soon"
    message = f"{held.name} in {held.zone} has room, but ends {when}. Its {held.shape} would then bill on demand."
    advice = f"Pass a shorter --for, or --use-reservation {held.name}."
    return note(codes.RESERVATION_IDLE, message, advice, reservation=held.name)


def without(snapshot: Snapshot, hidden: list[Reservation]) -> Snapshot:
    return replace(snapshot, reservations=tuple(held for held in snapshot.reservations if held not in hidden))


def needed(option: Option, like: Workload, snapshot: Snapshot) -> Slots | None:
    """None if the VM is as welcome outside the slot, or Google itself refuses it there."""
    if option.specific or not (option.reservation and option.reserved_vms):
        return None
    refs = [ReservationRef(option.reservation, option.reservation_project)]
    if not like.reservation:
        if _is_usual(option.shape, option.zone, like, snapshot):
            return None
        here = snapshot.reservations_by_zone[option.zone]
        refs += [held.ref_from(snapshot.project) for held in here if held.shape == option.shape and not held.specific]
    return Slots(min(option.reserved_vms, like.vms), tuple(dict.fromkeys(refs)))


def still_free(compute: Compute, zone: str, slots: Slots) -> bool:
    return sum(held.free for held in _read(compute, zone, slots)) >= slots.count


def lost(compute: Compute, slots: Slots, own: list[VmDetail]) -> bool:
    """Only on proof: a VM that does not say what it consumes may still be inside."""
    if sum(bool(vm.consumes) for vm in own) >= min(slots.count, len(own)):
        return False
    zone = own[0].zone
    peers = instances.vms_of_machines(compute, own[0].shape.machine_type or "", zone).items
    consumed = [vm.consumes.name for vm in peers if vm.consumes]
    return all(consumed.count(held.name) >= held.usable for held in _read(compute, zone, slots))


def _read(compute: Compute, zone: str, slots: Slots) -> list[Reservation]:
    def read(ref: ReservationRef) -> Reservation | None:
        return reservations.read_reservation(compute.of(ref.project or compute.project), zone, ref.name)

    return [held for held in each(read, slots.reservations) if held]


def _is_usual(shape: Shape, zone: str, like: Workload, snapshot: Snapshot) -> bool:
    """One with no GPU is never taken, so it counts as usual."""
    if not shape.gpu:
        return True
    return shape == shape_for_zone(default_shapes(shape.gpu, shape.gpu_count, like, snapshot), zone, snapshot)
