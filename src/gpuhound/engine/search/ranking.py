"""The order of options, and counting once what several projects share."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from gpuhound.engine.sizes import is_oversized
from gpuhound.model.answers.listings import ReservationRow
from gpuhound.model.findings import Option, Verdict
from gpuhound.model.places import region_of
from gpuhound.model.search import Search
from gpuhound.model.text.patterns import matching_gpus, split_count

T = TypeVar("T")

UNKNOWN_ODDS = 0.35
"""A place with no advice stands between what Google calls medium and low."""


def rank(option: Option) -> tuple[int, bool, bool, float, str]:
    """Best first: what is already paid for, then the most room, then by name."""
    room = option.max_vms if option.max_vms is not None else 0 if not option.verdict.usable else float("inf")
    return option.verdict.rank, not option.reserved_vms, not option.offered, -room, option.zone


def order_key(option: Option, search: Search, preference: int) -> tuple[object, ...]:
    """Within a verdict: price if asked for, the preferred GPU, Spot odds where there are any, then `rank`."""
    verdict, *rest, zone = rank(option)
    odds = UNKNOWN_ODDS if option.obtainability is None else option.obtainability
    uptime, away = option.expected_uptime_seconds or 0, region_of(zone) != search.home_region
    cost = price_key(option) if search.order == "price" else ()
    if cost and search.gpu_memory and is_oversized(option, search.gpu_memory):  # its slot is not worth taking first
        verdict = max(verdict, Verdict.FITS.rank)
    return verdict, *cost, preference, -odds, -uptime, *rest, away, zone, option.gpu


def price_key(option: Option) -> tuple[bool, float]:
    """Those with no price come last, the smallest first."""
    return option.usd_per_hour is None, option.usd_per_hour or option.gpu_memory_gb or float("inf")


def order_of(search: Search, options: Iterable[Option]) -> Callable[[Option], tuple[object, ...]]:
    """For options that no longer tell which of the search's GPUs they answer."""
    gpus = {option.gpu for option in options if option.gpu}
    wanted = [(matching_gpus(pattern, gpus), count) for pattern, count in map(split_count, search.gpus)]

    def key(option: Option) -> tuple[object, ...]:
        meant = (option.gpu in names and count in (None, option.gpu_count) for names, count in wanted)
        return order_key(option, search, next((number for number, yes in enumerate(meant) if yes), len(wanted)))

    return key


def merged(options: list[Option], search: Search) -> list[Option]:
    """Options of several projects, best first. A reservation that they share is offered once."""
    offered: dict[tuple[str, str, str], str] = {}

    def first_claim(option: Option) -> bool:
        key = (option.reservation_project or option.project, option.zone, option.reservation or "")
        return not option.reserved_vms or offered.setdefault(key, option.project) == option.project

    return list(filter(first_claim, sorted(options, key=order_of(search, options))))


def each_once(rows: Iterable[T]) -> tuple[T, ...]:
    """Two reads of one shared reservation can differ, so it is known by where it is and what it is called."""
    first: dict[object, T] = {}
    for row in rows:
        first.setdefault((row.project, row.zone, row.name) if isinstance(row, ReservationRow) else row, row)
    return tuple(first.values())
