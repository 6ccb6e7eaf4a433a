"""What all of Google's JSON has in common."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gpuhound.model.refusals.failures import Cause, Failure, classify

USE_PROJECT = "serviceusage.services.use"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


class Wire(Struct, rename="camel", gc=False):
    """A piece of a reply. Unknown fields are ignored, and int64 strings become numbers."""


class Paged(Wire, kw_only=True):
    next_page_token: str = ""


class _Refusal(Wire):
    error: Any = None
    name: Any = None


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


def failure_in_reply(status: int, body: bytes, secret: str) -> Failure | None:
    """None for a reply that holds what was asked for. `secret` is kept out of the message."""
    if status < 300 and b'"error"' not in body:
        return None
    try:
        reply = msgspec.json.decode(body.replace(secret.encode(), b"[token]") if status >= 300 else body, type=_Refusal)
    except (ValueError, RecursionError):
        reply = _Refusal()
    if status < 300:
        if reply.error is None or reply.name:  # an operation has a name, and may have an error of its own
            return None
        said = failure_from_error({"message": reply.error} if isinstance(reply.error, str) else reply.error, status)
        message = f"HTTP {status}, with an error in place of the answer: {said.message}".replace(secret, "[token]")
        return Failure(cause=Cause.SERVER, message=message, status=status)
    if reply.error is not None:
        return failure_from_error(reply.error, status)
    # A proxy's 403 or 404 says nothing about permissions or about what exists.
    cause = classify("", status=status).cause if status in (401, 429) else Cause.NETWORK
    return Failure(cause=cause, message=f"HTTP {status}, with a body that is not from Google's API.", status=status)


def failure_from_error(error: object, status: int | None) -> Failure:
    """Reads the `error` of a reply or of an operation, which nest the same facts differently."""
    pairs = list(_leaves(error))
    messages = dict.fromkeys(value for key, value in pairs if key == "message")
    details = [f"{key}: {value}" for key, value in pairs if key != "message"]
    failure = classify(" ".join(messages) or f"HTTP {status}", details=details, status=status)
    # Google reports a missing quota project as a disabled API, in a project of its own.
    if ("reason", "USER_PROJECT_DENIED") in pairs or "requires a quota project" in failure.message:
        return replace(failure, cause=Cause.PERMISSION, permission=USE_PROJECT)
    return failure


def _leaves(node: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(node, dict):
        for name, value in node.items():
            yield from _leaves(value, name)
    elif isinstance(node, list):
        for value in node:
            yield from _leaves(value, key)
    else:
        yield key, str(node)
