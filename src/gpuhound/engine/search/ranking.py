"""The order of options, and counting once what several projects share."""

from collections.abc import Iterable
from typing import TypeVar

from gpuhound.model.answers.listings import ReservationRow
from gpuhound.model.findings import Option
from gpuhound.model.search import Order

T = TypeVar("T")

UNKNOWN_ODDS = 0.35
"""A place with no advice stands between what Google calls medium and low."""


def rank(option: Option) -> tuple[int, bool, bool, float, str]:
    """Best first: what is already paid for, then the most room, then by name."""
    room = option.max_vms if option.max_vms is not None else 0 if not option.verdict.usable else float("inf")
    return option.verdict.rank, not option.reserved_vms, not option.offered, -room, option.zone


def order_key(option: Option, order: Order, preference: int = 0) -> tuple[object, ...]:
    """Within a verdict: the preferred GPU, price if asked for, Spot odds where there are any, then `rank`."""
    verdict, *rest = rank(option)
    price = (option.usd_per_hour is None, option.usd_per_hour) if order == "price" else ()
    odds = UNKNOWN_ODDS if option.obtainability is None else option.obtainability
    return verdict, preference, *price, -odds, -(option.expected_uptime_seconds or 0), *rest, option.gpu


def merged(options: list[Option], order: Order) -> list[Option]:
    """Options of several projects, best first. A reservation that they share is offered once."""
    offered: dict[tuple[str, str, str], str] = {}

    def first_claim(option: Option) -> bool:
        key = (option.reservation_project or option.project, option.zone, option.reservation or "")
        return not option.reserved_vms or offered.setdefault(key, option.project) == option.project

    return list(filter(first_claim, sorted(options, key=lambda option: order_key(option, order))))


def each_once(rows: Iterable[T]) -> tuple[T, ...]:
    """Two reads of one shared reservation can differ, so it is known by where it is and what it is called."""
    first: dict[object, T] = {}
    for row in rows:
        first.setdefault((row.project, row.zone, row.name) if isinstance(row, ReservationRow) else row, row)
    return tuple(first.values())
