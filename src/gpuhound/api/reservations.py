"""On-demand reservations."""

import os
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from gpuhound.api.common.inventory import HOLDINGS, reservation_in_context
from gpuhound.api.common.planning import ahead_of, ending, present, with_provenance, workspace_places
from gpuhound.api.common.projects import check_places, with_consumer_ids
from gpuhound.api.session import Names, Session
from gpuhound.changes.action import Action
from gpuhound.changes.recheck import rechecked
from gpuhound.cloud.source import Source
from gpuhound.engine.checks.booking import MOST_CONSUMERS, MOST_VMS
from gpuhound.engine.lookup import consumers
from gpuhound.engine.pricing import idle_cost_per_day
from gpuhound.engine.report.listings import reservation_rows, unread
from gpuhound.model.answers.listings import Listing, ReservationDetail, ReservationRow
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding
from gpuhound.model.places import Places, split_list
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.search import Search
from gpuhound.model.shape import Shape, cpu_platform
from gpuhound.model.text.names import machine_name, project_id, resource_name
from gpuhound.model.text.patterns import require_gpus
from gpuhound.model.text.times import Duration, Time, local_and_utc, parse_duration
from gpuhound.model.workload import Booking, Purpose, Workload
from gpuhound.services.workbench import Workspace


def list(
    session: Session, *, gpu: str | None = None, idle: bool = False, regions: Names = (), zones: Names = ()
) -> Listing[ReservationRow]:
    """`gpu` is a pattern. `idle` keeps those that have a free slot."""
    places = Places.asked(regions, zones)

    def read(source: Source) -> tuple[Iterable[ReservationRow], Iterable[Finding]]:
        snapshot = source.survey(HOLDINGS)
        check_places(source, places, snapshot)
        rows = reservation_rows(places, snapshot, require_gpus(gpu, snapshot.gpu_zones) if gpu else ())
        return (row for row in rows if row.free or not idle), unread(snapshot, Part.RESERVATIONS)

    listing = session.listing(read)
    return replace(listing, rows=with_consumer_ids(session.source(session.projects[0]), *listing.rows))


def show(session: Session, name: str, *, zone: Names = ()) -> ReservationDetail:
    """One reservation, the VMs that consume it, and the settings that would."""
    from gpuhound.api.reserving.consuming import consuming_settings

    source = session.source()
    held, snapshot = reservation_in_context(source, name, zone)
    detail = ReservationDetail(
        project=snapshot.project,
        reservation=with_consumer_ids(source, held)[0],
        consumers=tuple(consumers(held, snapshot)),
        idle_usd_per_day=idle_cost_per_day(held, snapshot),
        settings=consuming_settings(held, snapshot.project),
        findings=unread(snapshot, Part.VMS),
    )
    return session.with_provenance(detail)


def create(
    session: Session,
    name: str,
    *,
    gpu: str | None = None,
    machine_type: str | None = None,
    like: str | os.PathLike[str] | None = None,
    vms: int | None = None,
    regions: Names = (),
    zones: Names = (),
    duration: Duration | None = None,
    until: Time | None = None,
    keep: bool = False,
    wait: Duration | None = None,
    specific: bool = False,
    share_with: Names = (),
    local_ssds: int = 0,
    min_cpu_platform: str | None = None,
    workbench: bool = False,
    workspace_region: str | None = None,
) -> Action:
    """Plans a reservation. `like` is a Batch job file or the name of a VM, whose shape it takes."""
    from gpuhound.api.reserving.create import Order, plan_create

    resource_name(name, "a reservation")
    if duration is None and until is None and not keep:
        raise InputError(
            "A reservation bills until it is deleted.", "Give <--for DURATION>, <--until TIME> or <--keep>."
        )
    if bool(like) == bool(gpu or machine_type) or (like and (local_ssds or min_cpu_platform)):
        raise InputError("Give the shape with <--gpu> or <--machine-type>, or else with <--like> alone.")
    given = Places.asked(regions, zones)
    source, region, workspace = workspace_places(session, given, workbench, workspace_region)
    source = ahead_of(source, until)
    lifetime, end = ending(present(source), duration, until, keep)
    shared_with = tuple(dict.fromkeys(map(project_id, split_list(share_with))))
    if source.project in shared_with or len(shared_with) > MOST_CONSUMERS:
        raise InputError(f"<--share-with> takes up to {MOST_CONSUMERS} projects, and not the owner.")
    shape = Shape(
        machine_type=machine_name(machine_type),
        local_ssds=local_ssds,
        local_ssd_interface="NVME" if local_ssds else None,
        min_cpu_platform=cpu_platform(min_cpu_platform),
    )
    model = Workload(shape=shape)
    cautions: Iterable[Finding] = ()
    if like:
        from gpuhound.api.reserving.like import model_workload, obstacles

        model = model_workload(source, like, given)
        specific = specific or model.reservation is not None
        cautions = obstacles(model, str(like), name, specific=specific)
    workload = Workload(
        shape=replace(model.shape, placement=None),
        vms=_slot_count(model.vms if vms is None else vms),
        places=given or model.places or workspace,
        booking=Booking(specific=specific, end=end, expires=not keep, shared_with=shared_with),
        purpose=Purpose.ACT,
        service=Workspace(region=region) if region else None,
    )
    search = Search(gpus=(gpu,) if gpu else (), like=workload)
    order = Order(name=name, search=search, lifetime=lifetime, shared_with=shared_with)
    return with_provenance(
        session, plan_create(source, order, cautions, None if wait is None else parse_duration(wait))
    )


def resize(session: Session, name: str, *, vms: int, zone: Names = ()) -> Action:
    from gpuhound.api.reserving.modify import plan_resize

    count = _slot_count(vms)
    return _change(session, session.source(), name, zone, partial(plan_resize, vms=count))


def extend(
    session: Session,
    name: str,
    *,
    duration: Duration | None = None,
    until: Time | None = None,
    keep: bool = False,
    zone: Names = (),
) -> Action:
    """Moves the expiry, or with `keep` removes it. `duration` counts from now, so a repeat buys no more time."""
    from gpuhound.api.reserving.modify import plan_extend

    if duration is None and until is None and not keep:
        raise InputError("Give <--for DURATION>, <--until TIME> or <--keep>.")
    source = ahead_of(session.source(), until)
    length, end = ending(present(source), duration, until, keep)

    def plan(source: Source, held: Reservation, snapshot: Snapshot) -> Action:
        nonlocal end
        if length:
            # Fixed once, after a read: only then is the clock Google's.
            end = end or present(source).replace(microsecond=0) + length
            _require_extension(held, end)
        ending(present(source), None, end)
        return plan_extend(source, held, snapshot, end)

    return _change(session, source, name, zone, plan)


def _require_extension(held: Reservation, end: datetime) -> None:
    if not held.delete_at:
        message = (
            f"{held.name} in {held.project} has no expiry, so <--for> would not extend it but schedule its deletion."
        )
        raise InputError(message, "If that is meant, give <--until TIME>.")
    if end < held.delete_at and not held.expires_at(end):
        message = f"<--for> counts from now, and would bring the expiry forward from {local_and_utc(held.delete_at)}."
        raise InputError(message, "Give a longer <--for>, or use <--until> to shorten it.")


def share(session: Session, name: str, *, add: Names = (), remove: Names = (), zone: Names = ()) -> Action:
    """Changes which other projects may consume a shared reservation. Each is an id or a number."""
    from gpuhound.api.reserving.sharing import plan_share

    added, removed = (tuple(map(project_id, split_list(names))) for names in (add, remove))
    if not (added or removed):
        raise InputError("Give <--add PROJECT> or <--remove PROJECT>.")
    if len(added + removed) > 2 * MOST_CONSUMERS:
        raise InputError(f"A reservation is shared with at most {MOST_CONSUMERS} projects.")
    return _change(session, session.source(), name, zone, partial(plan_share, add=added, remove=removed))


def delete(session: Session, name: str, *, zone: Names = ()) -> Action:
    from gpuhound.api.reserving.modify import plan_delete

    return _change(session, session.source(), name, zone, plan_delete)


def _change(
    session: Session, source: Source, name: str, zone: Names, plan: Callable[[Source, Reservation, Snapshot], Action]
) -> Action:
    zones = split_list(zone)  # read twice, and an iterator would be empty the second time
    return with_provenance(
        session, rechecked(source, lambda: plan(source, *reservation_in_context(source, name, zones, to_change=True)))
    )


def _slot_count(vms: int) -> int:
    if not 1 <= vms <= MOST_VMS:
        raise InputError(f"A reservation holds from 1 to {MOST_VMS} VMs, not {vms}.")
    return vms
