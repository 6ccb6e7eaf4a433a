"""Rules for making a reservation, now or for the future."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from gpuhound.engine.interface import CapacityCase, RequestCase, Unread, check
from gpuhound.engine.quota.needs import vms_with
from gpuhound.engine.reservations.match import differences
from gpuhound.engine.search.commands import slots_command
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error, note, warning
from gpuhound.model.hardware import Series, series_of
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.resources import Vm
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.scope import command_in
from gpuhound.model.shape import Shape
from gpuhound.model.text.commands import Remedy
from gpuhound.model.text.times import duration_text, local_and_utc
from gpuhound.model.text.words import counted, some
from gpuhound.model.workload import Booking, Setting, Workload

MOST_VMS = 1000
MOST_CONSUMERS = 100
MOST_CALENDAR_VMS = 80
SHORTEST = timedelta(hours=24)
LONGEST_CALENDAR = timedelta(days=90)
CALENDAR_LEAD = timedelta(hours=87)
CALENDAR_HORIZON = timedelta(days=60)
REQUEST_HORIZON = timedelta(days=365)
_WAYS = {
    "on-demand": ("on demand", "reservations create"),
    "calendar": ("in calendar mode", "future create --mode calendar"),
    "request": ("by an ordinary request", "future create --mode request"),
}


@check(RequestCase, applies=lambda workload: workload.booking)
def can_be_reserved(case: RequestCase) -> Iterator[Finding]:
    workload, booking, snapshot = case.workload, case.workload.booking or Booking(), case.snapshot
    yield from _series(workload, booking, snapshot)
    yield from terms(booking, workload.vms, snapshot.taken_at)
    if not booking.expires:
        after = "after its end, " if booking.future else ""
        yield warning(
            codes.RESERVATION_NO_EXPIRY, f"The reservation bills {after}used or not, until someone deletes it."
        )
    if booking.future and booking.draft:
        submit = command_in(snapshot, "future submit", "NAME", zone=workload.places.zones)
        yield note(codes.FUTURE_DRAFT, "A draft reserves nothing until it is submitted.", submit)


def future_modes(series: Series) -> list[str]:
    bookings = [each.rstrip("?") for each in series.bookings]
    return [mode for mode in ("calendar", "request") if mode in bookings]


def _series(workload: Workload, booking: Booking, snapshot: Snapshot) -> Iterator[Finding]:
    shape = workload.shape
    bookings = series_of(shape.machine_type).bookings
    way = "on-demand" if not booking.future else "calendar" if booking.calendar else "request"
    if f"{way}?" in bookings:
        message = f"Google's pages do not agree that {shape.machine_type} can be reserved ahead; it may be declined."
        yield warning(codes.MODEL_UNSUPPORTED, message, "An on-demand one works: use `reservations create`.")
    elif way not in bookings:
        message = f"{shape.machine_type} cannot be reserved {_WAYS[way][0]}."
        remedy: Remedy = _other_ways(bookings)
        if not booking.future and "calendar" in bookings:
            message += " It is booked ahead: this lists the windows, each with the command that books it."
            remedy = slots_command(workload, snapshot)
        yield error(codes.MODEL_UNSUPPORTED, message, remedy, setting=Setting.MACHINE_TYPE)


def _other_ways(ways: tuple[str, ...]) -> str:
    if commands := [command for way, (_, command) in _WAYS.items() if way in ways]:
        return f"Use {' or '.join(f'`{each}`' for each in commands)}."
    return "Ask Google's account team for a capacity block." if ways else "Use Spot or flex-start."


def terms(booking: Booking, vms: int, now: datetime) -> Iterator[Finding]:
    """Count, lead time and length, which need nothing read."""
    most = MOST_CALENDAR_VMS if booking.calendar else MOST_VMS
    if vms > most:
        yield error(codes.BOOKING_TERMS, f"Such a reservation holds at most {most} VMs, not {vms}.", "Split it.")
    if booking.calendar and not (booking.specific and booking.expires and not booking.draft):
        message = (
            "A calendar-mode request must be submitted at once, be specific, and delete its reservation at the end."
        )
        yield error(codes.BOOKING_TERMS, message, "gpuhound's `future create` sets these.")
    if not booking.start:
        return
    earliest = now + CALENDAR_LEAD if booking.calendar else now
    if booking.start < earliest:
        lead = "at least 87 hours from now" if booking.calendar else "in the future"
        yield error(codes.BOOKING_TERMS, f"The start must be {lead}.", f"Start after {local_and_utc(earliest)}.")
    elif booking.start > now + REQUEST_HORIZON:
        yield error(codes.BOOKING_TERMS, "The start must be within a year.", "Start earlier.")
    elif booking.calendar and booking.start > now + CALENDAR_HORIZON:
        yield warning(codes.BOOKING_TERMS, "Google shows calendar-mode capacity only 60 days ahead.", "Start earlier.")
    if booking.end:
        length = booking.end - booking.start
        if length < SHORTEST or (booking.calendar and length > LONGEST_CALENDAR):
            allowed = "from 24 hours to 90 days" if booking.calendar else "at least 24 hours"
            actual = duration_text(length) if length > timedelta(0) else "no time"
            yield error(
                codes.BOOKING_TERMS, f"The reservation must last {allowed}, not {actual}.", "Change its length."
            )


def same_projects(asked: set[str], listed: set[str]) -> bool | None:
    """None where it turns on whether a project number stands for a project id."""
    missing, extra = asked - listed, listed - asked
    if len(missing) != len(extra) or "*" in extra:
        return False
    if not missing:
        return True
    return None if sum(map(str.isdecimal, missing)) == sum(not each.isdecimal() for each in extra) else False


def _takes_running_vms(workload: Workload) -> bool:
    return workload.booking is not None and not (workload.booking.specific or workload.booking.future)


def _vms_that_may_match(workload: Workload) -> Needs:
    shape = workload.shape
    return Needs.vms([series_of(shape.machine_type).machines]) if shape.machine_type else vms_with(shape.gpu or "")


@check(CapacityCase, reads=_vms_that_may_match, unread=Unread.PARTIAL, applies=_takes_running_vms)
def slots_stay_free(case: CapacityCase) -> Iterator[Finding]:
    workload, zone, snapshot = case.workload, case.zone, case.snapshot
    if gap := snapshot.gap(Part.VMS, zone):
        message = f"Running VMs that match would take its slots at once. {gap.finding().message}"
        yield warning(codes.RESERVATION_ABSORBS, message, "Make it --specific to keep the slots for new VMs.")
    elif names := [vm.name for vm in snapshot.vms if vm.zone == zone and _absorbed(vm, workload.shape)]:
        message = f"{counted(len(names), 'running VM')} in {zone} would take its slots at once: {some(names)}."
        yield warning(codes.RESERVATION_ABSORBS, message, "Make it --specific to keep the slots for new VMs.")


def _absorbed(vm: Vm, shape: Shape) -> bool:
    unreserved = vm.any_reservation and not (vm.targets or vm.consumes or vm.model.preemptible)
    return vm.holds_hardware and unreserved and not differences(vm.shape, shape)
