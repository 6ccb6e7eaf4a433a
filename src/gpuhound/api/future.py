"""Future reservations."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from gpuhound.api.common.planning import ahead_of, ending, present, with_provenance, workspace_places
from gpuhound.api.common.projects import check_places
from gpuhound.api.session import Names, Session
from gpuhound.changes.action import Action
from gpuhound.changes.recheck import rechecked
from gpuhound.cloud.source import Source
from gpuhound.engine.checks.booking import CALENDAR_LEAD, future_modes, terms
from gpuhound.engine.lookup import future_named, require_certain
from gpuhound.engine.pricing import future_cost
from gpuhound.engine.report.listings import future_row, has_one_of, unread
from gpuhound.model.answers.listings import FutureDetail, FutureRow, Listing, Slot
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding, Severity, unique
from gpuhound.model.hardware import series_of, series_with
from gpuhound.model.places import Places, is_glob
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.resources import FutureReservation
from gpuhound.model.project.snapshot import CATALOG, Part, Snapshot
from gpuhound.model.search import Search
from gpuhound.model.shape import Shape
from gpuhound.model.text.names import machine_name, resource_name, vm_count
from gpuhound.model.text.patterns import require_gpus, require_one_gpu, split_count
from gpuhound.model.text.times import Duration, Time, parse_duration, parse_time
from gpuhound.model.workload import Booking, Purpose, Workload
from gpuhound.services.workbench import Workspace

Mode = Literal["calendar", "request"]
_NEEDS = Needs(parts=CATALOG | {Part.FUTURE_RESERVATIONS})


def list(session: Session, *, gpu: str | None = None, regions: Names = (), zones: Names = ()) -> Listing[FutureRow]:
    """The earliest first. `gpu` is a pattern."""
    places = Places.asked(regions, zones)

    def read(source: Source) -> tuple[Iterable[FutureRow], Iterable[Finding]]:
        snapshot = source.survey(_NEEDS)
        check_places(source, places, snapshot)
        gpus = require_gpus(gpu, snapshot.gpu_zones) if gpu else ()
        found = (each for each in snapshot.future_reservations if has_one_of(each.shape, gpus))
        return [future_row(each, snapshot) for each in found if places.allows(each.zone)], unread(
            snapshot, Part.FUTURE_RESERVATIONS
        )

    listing = session.listing(read)
    return replace(listing, rows=tuple(sorted(listing.rows, key=lambda row: row.start)))


def show(session: Session, name: str, *, zone: Names = ()) -> FutureDetail:
    source = session.source()
    snapshot = source.survey(_NEEDS)
    future = future_named(name, Places.parse(zones=zone), snapshot)
    return session.with_provenance(
        FutureDetail(project=source.project, future_reservation=future, usd_total=future_cost(future, snapshot))
    )


def slots(
    session: Session,
    gpu: str,
    *,
    duration: Duration,
    vms: int = 1,
    regions: Names = (),
    zones: Names = (),
    workbench: bool = False,
    workspace_region: str | None = None,
) -> Listing[Slot]:
    """The earliest calendar-mode window in each region that offers the GPU, or in the workspace's."""
    from gpuhound.api.reserving.future_slots import earliest_start, find_slots

    length = parse_duration(duration)
    source, region, places = workspace_places(session, Places.asked(regions, zones), workbench, workspace_region)
    now = source.clock.now()
    start = earliest_start(now)
    booking = Booking(future=True, calendar=True, specific=True, expires=True, start=start, end=start + length)
    _require_terms(booking, vm_count(vms), now)
    like = Workload(
        vms=vms,
        places=places,
        booking=booking,
        purpose=Purpose.SEARCH,
        service=Workspace(region=region) if region else None,
    )
    rows, findings = find_slots(source, gpu, like, length)
    return session.with_provenance(Listing(project=source.project, rows=tuple(rows), findings=unique(findings)))


def create(
    session: Session,
    name: str,
    *,
    zone: str,
    start: Time,
    gpu: str | None = None,
    machine_type: str | None = None,
    duration: Duration | None = None,
    end: Time | None = None,
    vms: int = 1,
    mode: Mode | None = None,
    specific: bool = False,
    keep: bool = False,
    workbench: bool = False,
    workspace_region: str | None = None,
) -> Action:
    """Plans a calendar-mode booking, or the draft of an ordinary request.

    `keep` leaves the delivered reservation in place after its end.
    """
    from gpuhound.api.reserving.future_create import plan_create

    resource_name(name, "a future reservation")
    begins, places = parse_time(start), Places.parse(zones=zone)
    length, ends = ending(begins, duration, end)
    if not (ends := begins + length if length else ends):
        raise InputError("Give <--duration> or <--end>.")
    if len(places.zones) != 1 or is_glob(places.zones[0]):
        raise InputError(
            "A future reservation is booked in one zone.", "Give one <--zone>. The slots command lists the windows."
        )
    shape = Shape(machine_type=machine_name(machine_type))
    calendar = _mode(gpu, shape, mode) == "calendar"
    if calendar and keep:
        raise InputError("Calendar mode always deletes its reservation at the end.", "Leave out <--keep>.")
    booking = Booking(
        future=True,
        calendar=calendar,
        specific=specific or calendar,
        start=begins,
        end=ends,
        expires=not keep,
        draft=not calendar,
    )
    source, region, _ = workspace_places(session, places, workbench, workspace_region)
    source = ahead_of(source, begins, CALENDAR_LEAD if calendar else timedelta())
    like = Workload(
        shape=shape,
        vms=vms,
        places=places,
        booking=booking,
        purpose=Purpose.ACT,
        service=Workspace(region=region) if region else None,
    )
    if calendar:
        session.want_prices()

    def plan() -> Action:
        _require_terms(booking, vm_count(vms), present(source))
        return plan_create(source, name, Search(gpus=(gpu,) if gpu else (), like=like), begins, ends)

    return with_provenance(session, rechecked(source, plan))


def submit(session: Session, name: str, *, zone: Names = ()) -> Action:
    from gpuhound.api.reserving.future_modify import plan_submit

    session.want_prices()
    return _change(session, name, zone, plan_submit)


def cancel(session: Session, name: str, *, zone: Names = ()) -> Action:
    from gpuhound.api.reserving.future_modify import plan_cancel

    return _change(session, name, zone, plan_cancel)


def delete(session: Session, name: str, *, zone: Names = ()) -> Action:
    from gpuhound.api.reserving.future_modify import plan_delete

    return _change(session, name, zone, plan_delete)


def _change(
    session: Session, name: str, zone: Names, plan: Callable[[Source, FutureReservation, Snapshot], Action]
) -> Action:
    source, places = session.source(), Places.parse(zones=zone)

    def read_and_plan() -> Action:
        snapshot = source.survey(_NEEDS)
        future = future_named(name, places, snapshot)
        require_certain(future, places, snapshot.gap(Part.FUTURE_RESERVATIONS))
        return plan(source, future, snapshot)

    return with_provenance(session, rechecked(source, read_and_plan))


def _mode(gpu: str | None, shape: Shape, chosen: Mode | None) -> str:
    if shape.machine_type:
        candidates = [series_of(shape.machine_type)]
    elif gpu:
        candidates = series_with(require_one_gpu(split_count(gpu)[0]))
    else:
        raise InputError("Give <--gpu> or <--machine-type>.")
    modes = {mode for series in candidates for mode in future_modes(series)}
    if chosen is None and len(modes) > 1:
        raise InputError(
            f"{shape.machine_type or gpu} can be booked in two ways, so <--mode> is required.",
            "<--mode calendar> books up to 90 days at once; <--mode request> drafts a request for Google to review.",
        )
    return chosen or next(iter(modes), "request")


def _require_terms(booking: Booking, vms: int, now: datetime) -> None:
    if broken := [each for each in terms(booking, vms, now) if each.severity is Severity.ERROR]:
        raise InputError(" ".join(each.message for each in broken), broken[0].next_step)
