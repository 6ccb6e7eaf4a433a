"""Lists as tables."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from gpuhound.model.answers.listings import (
    FutureRow,
    GpuRow,
    Listing,
    Probe,
    QuotaRequestRow,
    QuotaRow,
    ReservationRow,
    Slot,
    ZoneRow,
)
from gpuhound.model.findings import Severity
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.model.text.commands import Command
from gpuhound.model.text.words import counted, dollars, some
from gpuhound.render.text.findings import finding_lines, provenance
from gpuhound.render.text.jobs import job_lines
from gpuhound.render.text.layout import (
    UNWRAPPED,
    Lines,
    Screen,
    coloured,
    command,
    flat_table,
    local_times,
    minute,
    remedy,
    table,
    wrapped,
)
from gpuhound.render.text.vms import price_hint, vm_lines

MOST_QUOTA_ROWS = 40
_MODEL_WORDS = {Provisioning.FLEX_START: "flex", Provisioning.RESERVATION_BOUND: "booked"}


def listing_lines(listing: Listing[Any], key: str, screen: Screen) -> Lines:
    view, nothing = _VIEWS[key]
    if any(finding.severity is not Severity.NOTE for finding in listing.findings):
        nothing = f"{nothing.partition('.')[0]} that could be read."
    body = view(listing, screen) if listing.rows else wrapped(nothing, screen)
    findings = finding_lines(listing.findings, screen)
    return [*provenance(listing, screen), *body, *([""] if findings else []), *findings]


def _types(listing: Listing[GpuRow], screen: Screen) -> Lines:
    cells = [
        (
            row.name,
            row.memory_gb or "?",
            ", ".join(row.series).replace(", A3 ", "/") or "?",
            ",".join(map(str, row.counts)) or "?",
            ",".join(_MODEL_WORDS.get(model, model.lower()) for model in row.models) or "?",
        )
        for row in listing.rows
    ]
    lines, *body = table(["GPU", "GB", "SERIES", "PER VM", "SOLD AS"], cells, screen.width)
    for row, text in zip(listing.rows, body, strict=True):
        lines += text + ([f"  {'retired' if row.retired else 'retires'} on {row.retires}"] if row.retires else [])
    return lines


def _zones(listing: Listing[ZoneRow], screen: Screen) -> Lines:
    cells = [(row.gpu, row.zone, row.max_cards or None, "down" if row.up is False else None) for row in listing.rows]
    return flat_table(["GPU", "ZONE", "MOST PER VM", "STATE"], cells, screen.width)


def _unused_together(rows: list[QuotaRow], screen: Screen) -> list[list[QuotaRow]]:
    """Default limits fill a hundred rows, among which those in use would be lost. A pipe gets every row."""
    several = len({row.gpu for row in rows if row.gpu}) > 2
    if not (several and len(rows) > MOST_QUOTA_ROWS) or screen.everything or screen.width == UNWRAPPED:
        return [[row] for row in rows]
    groups: dict[QuotaRow, list[QuotaRow]] = {}
    for row in rows:
        groups.setdefault(replace(row, region="") if row.usage == 0 else row, []).append(row)
    return list(groups.values())


def _quotas(listing: Listing[QuotaRow], screen: Screen) -> Lines:
    def number(value: int | None, unlimited: bool = False) -> object:
        return value if value is not None else "unlimited" if unlimited else "?"

    many_projects = len({row.project for row in listing.rows}) > 1
    known = [row for row in listing.rows if screen.everything or row.limit is not None or row.unlimited]
    alike = _unused_together(known, screen)
    cells = [
        (
            row.project if many_projects else None,
            short_gpu(row.gpu) if row.gpu else "all GPUs",
            f"{len(others) + 1} regions" if others else row.region,
            row.pool,
            number(row.limit, row.unlimited),
            number(row.usage),
            number(row.idle_reserved) or None,
            number(row.room, row.unlimited),
            row.usd_per_gpu_hour and f"{row.usd_per_gpu_hour:.2f}",
        )
        for row, *others in alike
    ]
    lines = flat_table(
        ["PROJECT", "GPU", "REGION", "POOL", "LIMIT", "USED", "IDLE", "ROOM", "GPU $/H"], cells, screen.width
    )
    if len(alike) < len(known):
        lines += wrapped("Regions with the same unused limit share a row. Name a GPU to list them.", screen)
    if any(row.idle_reserved for row in known):
        lines += wrapped("IDLE is the part of USED that reservations hold with no VM on it.", screen)
    if any(row.usd_per_gpu_hour for row in known):
        lines += wrapped("GPU $/H is one GPU's list price. Most machines bill cores and memory on top.", screen)
    if unknown := sorted({short_gpu(row.gpu or "global cap") for row in set(listing.rows) - set(known)}):
        lines += wrapped(f"Some limits are unknown for {', '.join(unknown)}.", screen)
    elif not any(row.gpu for row in listing.rows):
        lines += wrapped("No region that offers it has any quota. --all shows the zeros.", screen)
    return lines


def _quota_requests(listing: Listing[QuotaRequestRow], screen: Screen) -> Lines:
    cells = [
        (
            row.state,
            row.project if listing.many_projects else None,
            row.family or row.metric,
            row.region or "global",
            row.requested,
            row.granted,
            row.detail,
        )
        for row in listing.rows
    ]
    return flat_table(["STATE", "PROJECT", "QUOTA", "REGION", "ASKED", "GRANTED", "NOTE"], cells, screen.width)


def _use(row: ReservationRow) -> str:
    if row.in_use:
        return "partly used" if row.free else "full"
    return "idle" if row.free else row.status.lower() if row.count else "empty"


def _reservations(listing: Listing[ReservationRow], screen: Screen) -> Lines:
    rows = sorted(listing.rows, key=lambda row: (not row.free, -(row.idle_usd_per_day or 0)))
    many_projects = len({row.project for row in rows}) > 1
    cells = [
        (
            _use(row),
            row.project if many_projects else None,
            row.name,
            row.zone,
            row.machine_type,
            f"{row.in_use}/{row.count}",
            dollars(row.idle_usd_per_day) if row.idle_usd_per_day else None,
        )
        for row in rows
    ]
    lines, *body = table(["STATE", "PROJECT", "NAME", "ZONE", "MACHINE", "USED", "IDLE/DAY"], cells, screen.width)
    for row, text in zip(rows, body, strict=True):
        details = [
            row.gpu and f"{row.gpu_count} x {short_gpu(row.gpu)}",
            "specific" if row.specific else "automatic",
            row.local_ssds and counted(row.local_ssds, "local SSD"),
            row.min_cpu_platform,
            row.degraded and "degraded",
            row.shared_with and f"shared with {some(row.shared_with, 1).replace('*', 'the organization')}",
            f"expires {minute(row.delete_at)}" if row.delete_at else "no expiry",
        ]
        lines += text + wrapped(", ".join(str(each) for each in details if each), screen, 2)
    if total := sum(row.idle_usd_per_day or 0 for row in rows):
        unpriced = any(row.free and row.idle_usd_per_day is None for row in rows)
        lines += ["", *wrapped(f"Idle slots cost {'over ' * unpriced}{dollars(total)} a day at list prices.", screen)]
    elif gpus := sum(row.free * row.gpu_count for row in rows):
        lines += ["", *wrapped(" ".join([f"Idle slots hold {counted(gpus, 'GPU')}.", *price_hint(listing)]), screen)]
    return lines


def _futures(listing: Listing[FutureRow], screen: Screen) -> Lines:
    cells = [
        (
            row.project if listing.many_projects else None,
            row.name,
            row.zone,
            f"{row.count} x {row.machine_type}",
            row.state,
        )
        for row in listing.rows
    ]
    lines, *body = table(["PROJECT", "NAME", "ZONE", "HOLDS", "STATE"], cells, screen.width)
    for row, text in zip(listing.rows, body, strict=True):
        details = [
            f"{minute(row.start)} to {minute(row.end)}",
            row.mode == "calendar" and "calendar mode",
            row.lock_at and f"lock {minute(row.lock_at)}",
            row.delivered and f"delivers {', '.join(row.delivered)}",
            row.usd_total and f"{dollars(row.usd_total)} at list prices",
        ]
        lines += text + wrapped(", ".join(str(each) for each in details if each), screen, 2)
    return lines + local_times(screen)


def _slots(listing: Listing[Slot], screen: Screen) -> Lines:
    def price(amount: float | None) -> str | None:
        return None if amount is None else f"{amount:.2f}"

    cells = [
        (minute(row.start), row.zone, row.machine_type, price(row.usd_per_hour), price(row.on_demand_usd_per_hour))
        for row in listing.rows
    ]
    lines, *body = table(["START", "ZONE", "MACHINE", "LIST $/H", "ON DEMAND"], cells, screen.width)
    for row, text in zip(listing.rows, body, strict=True):
        lines += text + command(row.command, screen, 2)
    return lines + local_times(screen)


def _probes(listing: Listing[Probe], screen: Screen) -> Lines:
    lines: Lines = []
    for row in listing.rows:
        lines += wrapped(
            f"{row.check}: {row.detail}" if row.detail else row.check, screen, lead=coloured(f"{row.state:8}")
        )
        lines += remedy(Command(row.command) if row.command else row.remedy, screen)
    amiss = [row.check for row in listing.rows if row.state not in ("ok", "unseen")]
    answer = f"Needs attention: {some(amiss)}." if amiss else "Nothing is wrong in what could be checked."
    return [*wrapped(answer, screen), "", *lines]


_VIEWS: dict[str, tuple[Callable[[Listing[Any], Screen], Lines], str]] = {
    "types": (_types, "No GPU types."),
    "zones": (_zones, "No zones. None offers that GPU."),
    "quotas": (_quotas, "No quota. --all shows the zeros, and `find GPU` says what to ask for."),
    "quota_requests": (_quota_requests, "No quota requests."),
    "reservations": (_reservations, "No reservations."),
    "future_reservations": (_futures, "No future reservations."),
    "instances": (vm_lines, "No GPU VMs."),
    "jobs": (job_lines, "No queued or failed GPU jobs."),
    "slots": (_slots, "No windows. Try fewer VMs, a shorter time or other regions."),
    "checks": (_probes, "No checks."),
}
