"""The gpuhound commands that ask about a workload again, with all that the user asked for."""

from datetime import timedelta

from gpuhound.engine.interface import service_of
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.scope import command_in
from gpuhound.model.search import ANY_GPU, Search, default_order
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.model.text.commands import Command, gpuhound
from gpuhound.model.text.times import duration_text
from gpuhound.model.vm import VmSettings
from gpuhound.model.workload import Workload

WEEK = timedelta(days=7)
_ONE_CHOICE = (("region", "zone"), ("spot", "flex_start"), ("network", "subnet"))


def find_command(search: Search, snapshot: Snapshot, emit: str | None = None) -> Command:
    flags = _constraints(search) | service_of(search.like).flags | ({"emit": emit} if emit else {})
    gpus = (each for each in search.gpus if each != ANY_GPU)
    return command_in(snapshot, "find", *gpus, **_and_no_more(snapshot, **flags, reservation_project=snapshot.owners))


def launch_command(
    search: Search, snapshot: Snapshot, name: str, settings: VmSettings, run_for: timedelta | None
) -> Command:
    """For a search with one GPU, and with those of the settings that `find` takes."""
    flags = _and_no_more(
        snapshot,
        gpu=search.gpus[0],
        **_constraints(search),
        for_=run_for and duration_text(run_for),
        boot_disk_size=settings.boot_disk_gb and f"{settings.boot_disk_gb}GB",
        boot_disk_type=settings.boot_disk_type,
        boot_disk_kms_key=settings.kms_key,
        shielded_secure_boot=settings.secure_boot,
        tags=settings.tags,
        network=settings.network,
        subnet=settings.subnets,
        labels=tuple(map("=".join, settings.labels.items())),
        reservation_project=snapshot.owners,
    )
    return command_in(snapshot, "launch", name, **flags)


def _and_no_more(snapshot: Snapshot, **flags: object) -> dict[str, object]:
    """Keeps a default of gpuhound.toml from taking the place of a flag that is not wanted."""
    replaced = {flag for group in _ONE_CHOICE if any(map(flags.get, group)) for flag in group}
    unwanted = (flag for flag, value in flags.items() if not (value or flag in replaced or flag in ("for_", "sort")))
    keys = (key for flag in unwanted for key in (flag, f"{flag}s") if key in (snapshot.team_defaults or ()))
    return flags | {"ignore_default": tuple(keys)}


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
        "no_address": not (like.external_address or like.booking),
        "max_price": search.max_price and f"{search.max_price:.15g}",
        "sort": search.order != default_order(search.gpus, search.gpu_memory) and search.order,
    }


def slots_command(workload: Workload, snapshot: Snapshot, length: timedelta = WEEK) -> Command:
    """Lists the calendar-mode windows in the places that the workload may run in."""
    return gpuhound(
        "future slots",
        short_gpu(workload.shape.gpu or "GPU"),
        duration=duration_text(length),
        vms=workload.vms > 1 and workload.vms,
        region=workload.places.regions,
        zone=workload.places.zones,
        workspace_region=service_of(workload).flags.get("workspace_region"),
        project="PROJECT" if snapshot.demo else snapshot.project,  # only Google knows of windows
    )
