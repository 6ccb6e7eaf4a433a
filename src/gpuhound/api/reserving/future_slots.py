"""Asking every region at once for its earliest calendar-mode window."""

import fnmatch
from datetime import datetime, timedelta
from functools import partial

from gpuhound.cloud.client.wave import each
from gpuhound.cloud.compute import advice
from gpuhound.cloud.source import Source
from gpuhound.engine.checks.booking import CALENDAR_HORIZON, CALENDAR_LEAD, future_modes
from gpuhound.engine.interface import service_of
from gpuhound.engine.lookup import require_places
from gpuhound.engine.pricing import hourly_price
from gpuhound.engine.report.listings import unread
from gpuhound.engine.search.choices import default_shapes
from gpuhound.model import codes
from gpuhound.model.answers.listings import Slot
from gpuhound.model.errors import CloudError, InputError
from gpuhound.model.findings import Finding, error, warning
from gpuhound.model.hardware import series_of
from gpuhound.model.places import region_of
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.prices import CALENDAR
from gpuhound.model.project.snapshot import TYPES, Part, Snapshot
from gpuhound.model.shape import Provisioning, Shape, short_gpu
from gpuhound.model.text.commands import gpuhound
from gpuhound.model.text.patterns import require_gpus, split_count
from gpuhound.model.text.times import rfc3339
from gpuhound.model.workload import Workload


def earliest_start(now: datetime) -> datetime:
    """A whole hour that leaves at least an hour to read the answer and book."""
    return (now + CALENDAR_LEAD + timedelta(hours=2)).replace(minute=0, second=0, microsecond=0)


def find_slots(source: Source, gpu: str, like: Workload, length: timedelta) -> tuple[list[Slot], list[Finding]]:
    compute = source.live("calendar-mode advice")
    snapshot = source.survey(Needs(parts=TYPES, then=(partial(_zones_if_in_doubt, like),)))
    require_places(like.places, snapshot)
    now = source.clock.now()
    starts = (earliest_start(now), now + CALENDAR_HORIZON)
    if (home := service_of(like).home_region) and not any(_allowed(zone, like) for zone in snapshot.known_zones):
        raise InputError(f"{like.places} is outside the workspace's region, {home}.", f"Choose a zone of {home}.")

    def ask(question: tuple[Shape, str, list[str]]) -> list[Slot] | CloudError:
        shape, region, denied = question
        try:
            windows = advice.calendar_windows(
                compute, region, shape.machine_type or "", like.vms, length, starts, denied
            )
        except CloudError as failure:
            return failure
        return [
            _slot(shape, window.zone, like, window.start_time, window.end_time, snapshot)
            for window in windows
            if window.start_time and window.end_time and _allowed(window.zone, like)
        ]

    questions = _questions(gpu, like, snapshot)
    slots, findings, errors = [], list(unread(snapshot, *TYPES)), []
    for (_, region, _), answer in zip(questions, each(ask, questions), strict=True):
        if isinstance(answer, CloudError):
            errors.append(answer)
            findings.append(warning(codes.UNREADABLE, f"No advice for {region}: {answer.message}", answer.next_step))
        else:
            slots += answer
    if not (questions or findings):
        where = f"the workspace's region, {home}," if home else like.places
        zones = gpuhound("zones", split_count(gpu)[0], project=source.project)
        findings.append(error(codes.NOT_OFFERED, f"No zone in {where} offers {gpu}.", zones))
    if errors and len(errors) == len(questions):
        raise errors[0]
    return sorted(slots, key=lambda slot: (slot.start, slot.zone)), findings


def _zones_if_in_doubt(like: Workload, types: Snapshot) -> Needs:
    """The advice need not wait for the list of zones if the types already show that every place exists."""
    zones = types.known_zones
    kinds = ((zones, like.places.zones), ([region_of(zone) for zone in zones], like.places.regions))
    named = (fnmatch.filter(known, pattern) for known, patterns in kinds for pattern in patterns)
    return Needs() if all(named) and any(_allowed(zone, like) for zone in zones) else Needs.of(Part.ZONES)


def _allowed(zone: str, like: Workload) -> bool:
    return like.places.allows(zone) and service_of(like).home_region in (None, region_of(zone))


def _questions(gpu: str, like: Workload, snapshot: Snapshot) -> list[tuple[Shape, str, list[str]]]:
    """Each shape and region, with the zones there that were not asked for."""
    pattern, count = split_count(gpu)
    shapes = [default_shapes(name, count, like, snapshot)[0] for name in require_gpus(pattern, snapshot.gpu_zones)]
    machines = [(shape, snapshot.machine(shape.machine_type)) for shape in shapes]
    bookable = [
        (shape, machine)
        for shape, machine in machines
        if machine and "calendar" in future_modes(series_of(machine.name))
    ]
    if not bookable and not snapshot.machine_gap(None):
        raise InputError(
            f"{gpu} cannot be booked in calendar mode, which has 8-GPU H100, H200 and B200 machines.",
            "Reserve it on demand, or make an ordinary request for a future reservation.",
        )
    return [
        (
            shape,
            region,
            sorted(zone for zone in machine.zones if region_of(zone) == region and not _allowed(zone, like)),
        )
        for shape, machine in bookable
        for region in sorted({region_of(zone) for zone in machine.zones if _allowed(zone, like)})
    ]


def _slot(shape: Shape, zone: str, like: Workload, start: datetime, end: datetime, snapshot: Snapshot) -> Slot:
    gpu = short_gpu(shape.gpu or "")
    book = gpuhound(
        "future create",
        f"{gpu}-{start:%Y%m%d}",
        gpu=f"{gpu}:{shape.gpu_count}",
        zone=zone,
        start=rfc3339(start),
        end=rfc3339(end),
        vms=like.vms,
        mode="calendar",
        workbench=bool(service_of(like).home_region),
        workspace_region=service_of(like).home_region,
        project=snapshot.project,
    )
    sold_on_demand = series_of(shape.machine_type).sells(Provisioning.STANDARD)
    return Slot(
        zone=zone,
        machine_type=shape.machine_type or "",
        gpu=shape.gpu or "",
        vms=like.vms,
        start=start,
        end=end,
        usd_per_hour=hourly_price(shape, CALENDAR, zone, snapshot),
        on_demand_usd_per_hour=hourly_price(shape, Provisioning.STANDARD, zone, snapshot) if sold_on_demand else None,
        command=str(book),
    )
