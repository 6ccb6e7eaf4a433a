"""Whether a workload keeps to the team's limits."""

from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.engine.interface import RequestCase, ZoneCase, check, service_of
from gpuhound.engine.pricing import hourly_price
from gpuhound.model import codes
from gpuhound.model.findings import Finding, Severity, note
from gpuhound.model.places import region_of
from gpuhound.model.project.prices import CALENDAR
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.shape import Shape
from gpuhound.model.text.times import duration_text
from gpuhound.model.workload import Purpose


def breaches(shape: Shape, model: str, zone: str, snapshot: Snapshot) -> list[Finding]:
    """Of the limits on region and price. `model` may also be CALENDAR."""
    if not (limits := snapshot.team_limits):
        return []
    region, price = region_of(zone), hourly_price(shape, model, zone, snapshot) if limits.max_price else None
    return limits.outside(region) or limits.too_expensive(shape, region, price)


@check(ZoneCase, per_kind=True)
def place_and_price(case: ZoneCase) -> Iterator[Finding]:
    workload, snapshot = case.workload, case.snapshot
    if not (snapshot.team_limits and snapshot.team_limits.file):
        return
    shape, booking = workload.shape, workload.booking
    if workload.purpose is Purpose.CHECK and not (shape.gpu or booking or workload.restart):
        yield from snapshot.team_limits.outside(region_of(case.zone))  # most machines without a GPU have no price
        return
    model = CALENDAR if booking and booking.calendar else workload.model
    # A service that may choose among machine types may choose the most expensive.
    others = (name for name in service_of(workload).machine_types(workload) if name != shape.machine_type)
    for each in (shape, *(snapshot.complete(Shape(machine_type=name)) for name in others)):
        yield from breaches(each, model, case.zone, snapshot)


@check(RequestCase, applies=lambda workload: not (workload.booking or workload.restart), per_kind=True)
def ends_in_time(case: RequestCase) -> Iterator[Finding]:
    """For an answer. A command that spends money knows its own end, and tests that."""
    workload, limits = case.workload, case.snapshot.team_limits
    if not (limits and limits.max_duration) or workload.purpose is Purpose.ACT:
        return
    setting = service_of(workload).time_limit_setting
    if length := workload.length(case.snapshot.taken_at):
        yield from limits.too_long(length, setting)
    elif not workload.time_limited:
        yield from (replace(each, severity=Severity.WARNING) for each in limits.too_long(None, setting))
    else:
        message = f"It has to end within {duration_text(limits.max_duration)} (max_duration in {limits.file})."
        yield note(codes.TEAM_POLICY, message, field="max_duration")
