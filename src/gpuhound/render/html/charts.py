"""The shapes of the report's grid, bars and timeline. Lengths are percentages."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from gpuhound.model.answers.listings import QuotaRow
from gpuhound.model.answers.report import Cell, Report
from gpuhound.model.findings import Verdict
from gpuhound.model.hardware import gpu_facts
from gpuhound.model.resources import FutureReservation
from gpuhound.model.shape import Provisioning

MOST_TICKS = 6
DAY = timedelta(days=1)


class GridRow(NamedTuple):
    region: str
    cells: list[Cell | None]
    """None where the region does not offer the GPU."""
    folded: bool


class Grid(NamedTuple):
    name: str
    gpus: list[str]
    rows: list[GridRow]


class Bar(NamedTuple):
    row: QuotaRow
    running: float
    idle: float
    unsplit: float
    """Usage of which it is not known how much is idle."""


class Span(NamedTuple):
    row: FutureReservation
    left: float
    width: float


class Timeline(NamedTuple):
    spans: list[Span]
    ticks: list[tuple[float, str]]
    past: int


class Totals(NamedTuple):
    regions: int
    gpu_types: int
    undecided: int
    reserved_gpus: int
    idle_gpus: int
    idle_usd_per_day: float
    unpriced: bool
    """Some idle slots have no price."""


def grids(cells: Sequence[Cell]) -> list[Grid]:
    gpus = sorted({cell.gpu for cell in cells}, key=lambda gpu: (gpu_facts(gpu).memory_gb or 0, gpu))
    return [_grid(model, gpus, cells) for model in (Provisioning.STANDARD, Provisioning.SPOT)]


def _grid(model: Provisioning, gpus: list[str], cells: Iterable[Cell]) -> Grid:
    """Regions where everything is blocked are folded away, unless that would be all of them."""
    at = {(cell.region, cell.gpu): cell for cell in cells if cell.model is model}
    may_work = {region for (region, _), cell in at.items() if cell.best.verdict is not Verdict.BLOCKED}
    rows = [
        GridRow(region, [at.get((region, gpu)) for gpu in gpus], folded=bool(may_work) and region not in may_work)
        for region in sorted({region for region, _ in at})
    ]
    return Grid(model.lower(), gpus, sorted(rows, key=lambda row: row.folded))


def bars(rows: Iterable[QuotaRow]) -> list[Bar]:
    """The fullest first."""

    def order(bar: Bar) -> tuple[object, ...]:
        row, full = bar.row, bar.running + bar.idle + bar.unsplit
        return -round(full, 3), -(row.usage or 0), -(row.limit or 0), row.gpu or "", row.region, row.project

    return sorted(map(_bar, rows), key=order)


def _bar(row: QuotaRow) -> Bar:
    usage = row.usage or 0
    scale = 0 if row.unlimited else 100 / max(row.limit or 0, usage, 1)
    if row.idle_reserved is None:
        return Bar(row, 0, 0, usage * scale)
    idle = min(row.idle_reserved, usage)
    return Bar(row, (usage - idle) * scale, idle * scale, 0)


def timeline(rows: Sequence[FutureReservation], now: datetime) -> Timeline:
    """From now to the last end."""
    coming = sorted((row for row in rows if row.end > now), key=lambda row: (row.start, row.name, row.project))
    length = max([7 * DAY, *(row.end - now for row in coming)])

    def at(moment: datetime) -> float:
        return max(0, (moment - now) / length * 100)

    step = next((days for days in (2, 7, 14, 28) if length <= days * MOST_TICKS * DAY), length.days // MOST_TICKS + 1)
    days = [(now + day * DAY).astimezone(UTC) for day in range(step, length.days - step // 3, step)]
    ticks = [(at(day), f"{day.day} {day:%b}") for day in days]
    spans = [Span(row, at(row.start), at(row.end) - at(row.start)) for row in coming]
    return Timeline(spans, ticks, len(rows) - len(coming))


def totals(report: Report) -> Totals:
    standard = [cell for cell in report.cells if cell.model is Provisioning.STANDARD]
    usable = [cell for cell in standard if cell.best.verdict.usable]
    held = report.reservations
    return Totals(
        regions=len({cell.region for cell in usable}),
        gpu_types=len({cell.gpu for cell in usable}),
        undecided=sum(cell.best.verdict is Verdict.UNKNOWN for cell in standard),
        reserved_gpus=sum(row.count * row.gpu_count for row in held),
        idle_gpus=sum(row.free * row.gpu_count for row in held),
        idle_usd_per_day=sum(row.idle_usd_per_day or 0 for row in held),
        unpriced=any(row.free and row.idle_usd_per_day is None for row in held),
    )
