"""The gpuhound commands that ask about a workload again, with all that the user asked for."""

from datetime import timedelta

from gpuhound.engine.interface import service_of
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.scope import command_in
from gpuhound.model.search import ANY_GPU, Search, default_order
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.model.team import exactly
from gpuhound.model.text.commands import Command, gpuhound
from gpuhound.model.text.names import NEW_NAME
from gpuhound.model.text.times import duration_text
from gpuhound.model.vm import VmSettings
from gpuhound.model.workload import Workload

WEEK = timedelta(days=7)


def find_command(search: Search, snapshot: Snapshot, emit: str | None = None) -> Command:
    flags = _constraints(search) | service_of(search.like).flags | ({"emit": emit} if emit else {})
    gpus = (each for each in search.gpus if each != ANY_GPU)
    flags = exactly(snapshot.team_defaults or (), **flags, reservation_project=snapshot.owners)
    return command_in(snapshot, "find", *gpus, **flags)


def launch_command(search: Search, snapshot: Snapshot, run_for: timedelta | None, subnet: str | None) -> Command:
    """For a search with one GPU. With no `run_for` or `subnet`, the team's default holds."""
    flags = {"gpu": search.gpus[0]} | _constraints(search) | ({"for_": duration_text(run_for)} if run_for else {})
    flags |= {"subnet": subnet} if subnet else {}
    flags = exactly(snapshot.team_defaults or (), **flags, reservation_project=snapshot.owners)
    return command_in(snapshot, "launch", NEW_NAME, **flags)


def _settings(settings: VmSettings) -> dict[str, object]:
    """Those that `find` takes."""
    return {
        "no_address": not settings.external_address,
        "boot_disk_size": settings.boot_disk_gb and f"{settings.boot_disk_gb}GB",
        "boot_disk_type": settings.boot_disk_type,
        "boot_disk_kms_key": settings.kms_key,
        "shielded_secure_boot": settings.secure_boot,
        "tags": settings.tags,
        "network": settings.network,
        "subnet": settings.subnets,
        "labels": tuple(map("=".join, settings.labels.items())),
    }


def _constraints(search: Search) -> dict[str, object]:
    like = search.like
    return {
        "gpu_memory": search.gpu_memory,
        "spot": like.model is Provisioning.SPOT,
        "flex_start": like.model is Provisioning.FLEX_START,
        "vms": like.vms > 1 and like.vms,
        "machine_type": like.shape.machine_type,
        "region": like.places.regions,
        "zone": like.places.zones,
        "use_reservation": like.reservation,
        "no_reservation": not (like.any_reservation or like.reservation),
        "max_price": search.max_price and f"{search.max_price:.15g}",
        **({} if search.order == default_order(search.gpus, search.gpu_memory) else {"sort": search.order}),
        **(_settings(search.settings) if search.settings else {}),
    }


def slots_command(workload: Workload, snapshot: Snapshot, length: timedelta = WEEK) -> Command:
    """Lists the calendar-mode windows in the places that the workload may run in."""
    return gpuhound(
        "future slots",
        short_gpu(workload.shape.gpu or "GPU"),
        duration=duration_text(length),
        vms=workload.vms > 1 and workload.vms,
        **exactly(snapshot.team_defaults or (), region=workload.places.regions, zone=workload.places.zones),
        workspace_region=service_of(workload).flags.get("workspace_region"),
        project="YOUR_REAL_PROJECT" if snapshot.demo else snapshot.project,  # only Google knows of windows
    )
