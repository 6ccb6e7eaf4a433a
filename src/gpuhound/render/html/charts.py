"""The shapes of the report's bars and timeline. Lengths are percentages."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from gpuhound.model.answers.listings import QuotaRow
from gpuhound.model.project.resources import FutureReservation

MOST_TICKS = 6
DAY = timedelta(days=1)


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
