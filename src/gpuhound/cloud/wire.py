"""What all of Google's JSON has in common."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct

from gpuhound.model.failures import Cause, Failure, classify

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


class Wire(Struct, rename="camel", gc=False):
    """A piece of a reply. Unknown fields are ignored, and int64 strings become numbers."""


class Paged(Wire, kw_only=True):
    next_page_token: str = ""


def quota_limit(value: float) -> int | None:
    """Google spells unlimited as -1 or as the largest int64."""
    return None if value < 0 or value > 9e18 else int(value)


def http_date(header: str) -> datetime | None:
    """By hand, since the standard parsers cost every command a slow import."""
    try:
        _, day, month, year, time, _ = header.split()
        hour, minute, second = map(int, time.split(":"))
        return datetime(int(year), _MONTHS.index(month) + 1, int(day), hour, minute, second, tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def failure_from_reply(status: int, body: bytes) -> Failure:
    try:
        error = msgspec.json.decode(body, type=dict[str, Any])["error"]
        return failure_from_error(error, status)
    except (ValueError, KeyError, AttributeError, RecursionError):
        # A proxy's 403 or 404 says nothing about permissions or about what exists.
        cause = classify("", status=status).cause if status in (401, 429) else Cause.NETWORK
        message = f"HTTP {status}, with a body that is not from Google's API."
        return Failure(cause=cause, message=message, status=status)


def failure_from_error(error: dict[str, Any], status: int | None) -> Failure:
    """Reads the `error` of a reply or of an operation, which nest the same facts differently."""
    pairs = list(_leaves(error))
    messages = dict.fromkeys(value for key, value in pairs if key == "message")
    details = [f"{key}: {value}" for key, value in pairs if key != "message"]
    return classify(" ".join(messages) or f"HTTP {status}", details=details, status=status)


def _leaves(node: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(node, dict):
        for name, value in node.items():
            yield from _leaves(value, name)
    elif isinstance(node, list):
        for value in node:
            yield from _leaves(value, key)
    else:
        yield key, str(node)
