"""The commands that follow from an answer. Each asks about the same project, and keeps what was asked for."""

from datetime import timedelta

from gpuhound.model.commands import Command, gpuhound
from gpuhound.model.resources import FutureReservation, Reservation
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.model.snapshot import Snapshot
from gpuhound.model.times import duration_text
from gpuhound.model.workload import Kind, Workload

WEEK = timedelta(days=7)


def command_in(snapshot: Snapshot, verb: str, *operands: object, **flags: object) -> Command:
    return _command(snapshot, snapshot.project, verb, operands, flags)


def command_about(subject: Reservation | FutureReservation, snapshot: Snapshot, verb: str, **flags: object) -> Command:
    """In its owner's project and its own zone, since the name alone may stand for another."""
    return _command(snapshot, subject.project, verb, (subject.name,), flags | {"zone": subject.zone})


def settings_command(reservation: Reservation, snapshot: Snapshot) -> Command:
    """Shows how a workload of the snapshot's project consumes the reservation, whoever owns it."""
    return command_in(snapshot, "reservations show", reservation.ref_from(snapshot.project), zone=reservation.zone)


def find_command(search: Search, snapshot: Snapshot, emit: str | None = None) -> Command:
    """For the first GPU of the search."""
    like = search.like
    unplaced_app = like.kind is Kind.WORKBENCH and not like.workspace_region
    return command_in(
        snapshot,
        "find",
        search.gpus[0],
        spot=like.model is Provisioning.SPOT,
        flex_start=like.model is Provisioning.FLEX_START,
        vms=like.vms > 1 and like.vms,
        machine_type=like.shape.machine_type,
        region=like.places.regions,
        zone=like.places.zones,
        use_reservation=like.reservation,
        no_reservation=not (like.any_reservation or like.reservation),
        max_price=search.max_price and f"{search.max_price:.15g}",
        sort=search.order == "price" and search.order,
        workspace_region=like.workspace_region,
        emit=emit or ("batch" if like.kind is Kind.BATCH else unplaced_app and "wb"),
        reservation_project=snapshot.owners,
    )


def slots_command(workload: Workload, snapshot: Snapshot, length: timedelta = WEEK) -> Command:
    """Lists the calendar-mode windows in the places that the workload may run in."""
    return command_in(
        snapshot,
        "future slots",
        short_gpu(workload.shape.gpu or "GPU"),
        duration=duration_text(length),
        vms=workload.vms > 1 and workload.vms,
        region=workload.places.regions,
        zone=workload.places.zones,
        workspace_region=workload.workspace_region,
    )


def _command(
    snapshot: Snapshot, project: str, verb: str, operands: tuple[object, ...], flags: dict[str, object]
) -> Command:
    """The demo's project is invented, so its id must not be sent to Google."""
    return gpuhound(verb, *operands, **flags, demo=snapshot.demo, project=None if snapshot.demo else project)
