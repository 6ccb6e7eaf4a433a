"""The gpuhound commands that ask about a workload again, with all that the user asked for."""

from datetime import timedelta

from gpuhound.engine.interface import service_of
from gpuhound.model.scope import command_in
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.model.snapshot import Snapshot
from gpuhound.model.text.commands import Command
from gpuhound.model.text.times import duration_text
from gpuhound.model.workload import Workload

WEEK = timedelta(days=7)


def find_command(search: Search, snapshot: Snapshot, emit: str | None = None) -> Command:
    """For the first GPU of the search."""
    like = search.like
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
        no_address=not (like.external_address or like.booking),
        max_price=search.max_price and f"{search.max_price:.15g}",
        sort=search.order == "price" and search.order,
        **service_of(like).flags | ({"emit": emit} if emit else {}),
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
        workspace_region=service_of(workload).flags.get("workspace_region"),
    )
