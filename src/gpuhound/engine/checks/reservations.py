"""Checks on the reservations that a workload names, or comes near."""

from collections.abc import Iterator

from gpuhound.engine.interface import AnswerCase, RequestCase, Unread, ZoneCase, check
from gpuhound.engine.reservations import targeting
from gpuhound.engine.reservations.match import differences
from gpuhound.engine.reservations.near_misses import near_miss
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, Verdict, warning
from gpuhound.model.project.resources import FutureReservation
from gpuhound.model.project.snapshot import Part
from gpuhound.model.text.words import some
from gpuhound.model.workload import ReservationRef, Setting


@check(
    RequestCase,
    reads=[Part.RESERVATIONS],
    unread=Unread.PARTIAL,
    applies=lambda workload: workload.ignored_reservation and not workload.falls_back,
)
def name_takes_effect(case: RequestCase) -> Iterator[Finding]:
    """The VM is made all the same, so this blocks nothing."""
    name = case.workload.ignored_reservation or ""
    meant = targeting.meant_by(case.workload, ReservationRef.parse(name), case.snapshot)
    automatic = meant is not None and not meant.specific
    yield warning(
        codes.RESERVATION_IGNORED,
        f"The reservation {name} is silently ignored, because the affinity is not specific."
        + automatic * " It is automatic, so it does not have to be named.",
        reservation=name,
        setting=Setting.RESERVATION,
        edits=(Edit(Setting.RESERVATION, None if automatic else name),),
    )


@check(
    ZoneCase,
    reads=[Part.RESERVATIONS],
    unread=Unread.PARTIAL,
    applies=lambda workload: Setting.RESERVATION in workload.unknown,
)
def affinity_does_not_decide(case: ZoneCase) -> Iterator[Finding]:
    """An affinity that is not known matters where there is a reservation to name, or to opt out of."""
    held = case.snapshot.reservations_by_zone.get(case.zone, ())
    if names := [each.name for each in held if each.shape.machine_type == case.workload.shape.machine_type]:
        message = f"Its reservation affinity may not be known yet, and decides whether it uses {some(names)}."
        yield warning(codes.UNKNOWN_UNTIL_APPLY, message, "State the affinity outright.", setting=Setting.RESERVATION)


@check(
    AnswerCase,
    reads=[Part.RESERVATIONS],
    unread=Unread.PARTIAL,
    applies=lambda workload: not (workload.booking or workload.reservation),
)
def misses_no_reservation(case: AnswerCase) -> Iterator[Finding]:
    workload, snapshot, best = case.workload, case.snapshot, case.options[0]
    will_run = best.verdict is Verdict.FITS
    if name := workload.ignored_reservation:
        yield from targeting.beyond_ignored_name(workload, name, snapshot, will_run=will_run)
    elif best.reserved_vms < max(workload.vms, 1):
        missed = list(near_miss(workload, snapshot, will_run=will_run))
        yield from missed

        def would_serve(future: FutureReservation) -> bool:
            reported = any(future.delivers(each.reservation or "") for each in missed)
            return (
                not reported and workload.places.allows(future.zone) and not differences(workload.shape, future.shape)
            )

        yield from targeting.upcoming(snapshot, would_serve)
