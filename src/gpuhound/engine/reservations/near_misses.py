"""Reservations that a workload was plausibly meant for, and why it passes them by."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from gpuhound.engine.interface import service_of
from gpuhound.engine.reservations.claims import availability, has_slot, is_shared_with, mismatches, reshaping
from gpuhound.engine.reservations.match import all_differences, naming_edits, shape_differences
from gpuhound.model import codes
from gpuhound.model.findings import Finding, Severity, warning
from gpuhound.model.hardware import series_of
from gpuhound.model.places import region_of
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.scope import settings_command
from gpuhound.model.shape import Shape
from gpuhound.model.workload import Setting, Workload


def is_near(workload: Workload, reservation: Reservation) -> bool:
    return any(_near(workload, {reservation.shape: {reservation.zone: [reservation]}}))


def nearest_reservations(workload: Workload, snapshot: Snapshot) -> Iterator[Reservation]:
    """Of those that are equally near, the ones with a free slot come first."""
    near = sorted(_near(workload, snapshot.reservations_by_shape), key=itemgetter(0, 1))
    for _, groups in groupby(near, key=itemgetter(0)):
        alike = [each for _, _, group in groups for each in group]
        yield from (each for each in alike if each.free)
        yield from (each for each in alike if not each.free)


def _near(
    workload: Workload, by_shape: dict[Shape, dict[str, list[Reservation]]]
) -> Iterator[tuple[int, str, list[Reservation]]]:
    """Those of one shape in one zone, after their number of differences and that zone."""
    places = workload.places
    regions = {*places.regions, *map(region_of, places.zones)}
    for shape, by_zone in by_shape.items():
        if not _similar(workload.shape, shape):
            continue
        unlike = len(shape_differences(workload, next(iter(by_zone.values()))[0]))
        # One in another region was meant only by a workload that has its shape, and that wants a reservation at all.
        may_be_far = workload.may_consume and not unlike
        for zone, group in by_zone.items():
            allowed = places.allows(zone)
            if allowed or may_be_far or region_of(zone) in regions:
                yield unlike + (not allowed), zone, group


def _similar(wanted: Shape, held: Shape) -> bool:
    if wanted.machine_type == held.machine_type:
        return True
    if wanted.gpu:
        return wanted.gpu == held.gpu
    return not held.gpu and series_of(wanted.machine_type).name == series_of(held.machine_type).name


def would_take(workload: Workload, reservation: Reservation) -> bool:
    """Whether the workload consumes it unasked, given a slot."""
    automatic = workload.may_consume and not (reservation.specific or workload.reservation)
    return automatic and not all_differences(workload, reservation)


def missed(workload: Workload, reservation: Reservation, snapshot: Snapshot) -> Iterator[Finding]:
    """Why a workload passes this reservation by."""
    name, ref = reservation.name, workload.reservation
    differing = list(mismatches(workload, reservation, snapshot, Severity.WARNING))
    yield from differing
    if not (differing and has_slot(reservation, snapshot)):
        yield from availability(workload, reservation, snapshot, Severity.WARNING)
    if workload.ignored_reservation or (ref and snapshot.refers_to(ref, reservation)):
        return
    facts = {"reservation": name, "setting": Setting.RESERVATION}
    if workload.model.preemptible:
        message = f"A {workload.model.label} VM cannot consume {name}, or any reservation."
        remedy = f"Make it a standard VM; --use-reservation {name} does."
        yield warning(codes.RESERVATION_MODEL, message, remedy, reservation=name, setting=Setting.MODEL)
    elif reservation.specific and service_of(workload).names_reservations:
        fits = workload.any_reservation and not differing and reservation.free >= workload.vms
        yield warning(
            codes.RESERVATION_NOT_NAMED,
            f"{name} is specific: only a workload that names it consumes it. Name it if it is yours to use.",
            "" if fits else reshaping(reservation),
            edits=tuple(naming_edits(workload, reservation, snapshot.project)) if fits else (),
            **facts,
        )
    elif not workload.any_reservation:
        message = f"The workload opts out of reservations, so it will not consume {name}."
        yield warning(codes.RESERVATION_DECLINED, message, "Leave the reservation setting out.", **facts)


def near_miss(workload: Workload, snapshot: Snapshot, *, will_run: bool) -> Iterator[Finding]:
    """The nearest reservation that is idle and passed by, and the first that matches but has too few slots."""
    match_reported = False
    for reservation in nearest_reservations(workload, snapshot):
        closed = service_of(workload).unusable(workload, reservation, snapshot, Severity.ERROR)
        if has_slot(reservation, snapshot) and (closed or not would_take(workload, reservation)):
            yield from missed(workload, reservation, snapshot)
            if will_run:
                yield paying_twice(reservation, snapshot)
            return
        if not (match_reported or all_differences(workload, reservation)):
            match_reported = is_shared_with(reservation, snapshot) is not False
            yield from missed(workload, reservation, snapshot)


def consuming(reservation: Reservation, snapshot: Snapshot) -> str:
    return f"Give it the settings that consume {reservation.name}: `{settings_command(reservation, snapshot)}`."


def paying_twice(reservation: Reservation, snapshot: Snapshot) -> Finding:
    name = reservation.name
    message = f"You pay twice: it runs outside {name}, which bills while it sits idle."
    remedy = consuming(reservation, snapshot)
    return warning(codes.PAYING_TWICE, message, remedy, reservation=name)
