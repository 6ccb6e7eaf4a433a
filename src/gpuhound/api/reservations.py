"""On-demand reservations."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from gpuhound.actions.action import Action
from gpuhound.api.inventory import HOLDINGS, reservation_in_context
from gpuhound.api.planning import ending, stamped, workspace_places
from gpuhound.api.session import Names, Session
from gpuhound.cloud.source import Source
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding
from gpuhound.model.listings import Listing, ReservationDetail, ReservationRow
from gpuhound.model.names import machine_name, project_id, resource_name, vm_count
from gpuhound.model.places import Places, split_list
from gpuhound.model.search import Search
from gpuhound.model.shape import Shape, cpu_platform
from gpuhound.model.snapshot import Part
from gpuhound.model.times import Duration, Time, local_and_utc
from gpuhound.model.workload import Booking, Kind, Workload
from gpuhound.rules.listings import reservation_rows, unread
from gpuhound.rules.lookup import consumers
from gpuhound.rules.needs import require_places
from gpuhound.rules.pricing import idle_cost_per_day


def list(session: Session, *, regions: Names = (), zones: Names = ()) -> Listing[ReservationRow]:
    places = Places.parse(regions, zones)

    def read(source: Source) -> tuple[Iterable[ReservationRow], Iterable[Finding]]:
        snapshot = source.survey(HOLDINGS)
        require_places(places, snapshot)
        return reservation_rows(places, snapshot), unread(snapshot, Part.RESERVATIONS)

    return session.listing(read)


def show(session: Session, name: str, *, zone: Names = ()) -> ReservationDetail:
    """One reservation, the VMs that consume it, and the settings that would."""
    from gpuhound.api.emitting import consuming_settings

    held, snapshot = reservation_in_context(session.source(), name, zone)
    detail = ReservationDetail(
        project=snapshot.project,
        reservation=held,
        consumers=tuple(consumers(held, snapshot)),
        idle_usd_per_day=idle_cost_per_day(held, snapshot),
        settings=consuming_settings(held, snapshot.project),
        findings=unread(snapshot, Part.VMS),
    )
    return session.stamped(detail)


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
    specific: bool = False,
    share_with: Names = (),
    local_ssds: int = 0,
    min_cpu_platform: str | None = None,
    workbench: bool = False,
    workspace_region: str | None = None,
) -> Action:
    """Plans a reservation. `like` is a Batch job file or the name of a VM, whose shape it takes."""
    from gpuhound.actions.reserve import plan_create

    resource_name(name, "a reservation")
    lifetime, end = ending(session.transport.clock.now(), duration, until, keep)
    if not (lifetime or end or keep):
        raise InputError("A reservation bills until it is deleted.", "Give --for DURATION, --until TIME or --keep.")
    if bool(like) == bool(gpu or machine_type) or (like and (local_ssds or min_cpu_platform)):
        raise InputError("Give the shape with --gpu or --machine-type, or else with --like alone.")
    source, region, places = workspace_places(session, Places.parse(regions, zones), workbench, workspace_region)
    shared_with = tuple(map(project_id, split_list(share_with)))
    if source.project in shared_with or len(shared_with) > 100:
        raise InputError("--share-with takes up to 100 projects, and not the owner.")
    shape = Shape(
        machine_type=machine_name(machine_type),
        local_ssds=local_ssds,
        local_ssd_interface="NVME" if local_ssds else None,
        min_cpu_platform=cpu_platform(min_cpu_platform),
    )
    model = _model_workload(source, like) if like else Workload(shape=shape)
    workload = Workload(
        kind=Kind.RESERVATION,
        shape=replace(model.shape, placement=None),
        vms=vm_count(model.vms if vms is None else vms),
        places=places or model.places,
        booking=Booking(specific=specific or model.reservation is not None, end=end, expires=not keep),
        workspace_region=region,
    )
    search = Search(gpus=(gpu,) if gpu else (), like=workload)
    return stamped(session, plan_create(source, name, search, lifetime, shared_with))


def resize(session: Session, name: str, *, vms: int, zone: Names = ()) -> Action:
    from gpuhound.actions.reservation_changes import plan_resize

    source, count = session.source(), vm_count(vms)
    return stamped(session, plan_resize(source, *reservation_in_context(source, name, zone), count))


def extend(
    session: Session, name: str, *, duration: Duration | None = None, until: Time | None = None, zone: Names = ()
) -> Action:
    """Moves the expiry. `duration` counts from now, so that repeating the call buys no more time."""
    from gpuhound.actions.reservation_changes import plan_extend

    source = session.source()
    now = source.clock.now().replace(microsecond=0)
    length, end = ending(now, duration, until)
    if not (end := now + length if length else end):
        raise InputError("Give --for DURATION or --until TIME.")
    held, snapshot = reservation_in_context(source, name, zone)
    if length and held.delete_at and end < held.delete_at:
        message = f"--for counts from now, and would bring the expiry forward from {local_and_utc(held.delete_at)}."
        raise InputError(message, "Give a longer --for, or use --until to shorten it.")
    return stamped(session, plan_extend(source, held, snapshot, end))


def delete(session: Session, name: str, *, zone: Names = ()) -> Action:
    from gpuhound.actions.reservation_changes import plan_delete

    source = session.source()
    return stamped(session, plan_delete(source, *reservation_in_context(source, name, zone)))


def _model_workload(source: Source, like: str | os.PathLike[str]) -> Workload:
    from gpuhound.actions.review import Review
    from gpuhound.api.checking import load_job
    from gpuhound.api.why import vm_named

    path = Path(like)
    if not (path.exists() or path.suffix or len(path.parts) > 1):
        vm = vm_named(source, str(like), Places())
        return Workload(shape=vm.shape, places=Places(zones=(vm.zone,)), reservation=vm.targets)
    workload = Review(source).resolved(load_job(path, None).workload)
    if not workload.shape.machine_type or workload.shape.placement:
        raise InputError(f"No reservation can match {like}: it needs a machineType, and no compact placement.")
    return workload
