"""Durations and times, as people type and read them."""

import contextlib
import re
import time
from datetime import UTC, datetime, timedelta
from typing import Annotated, Protocol

from msgspec import Meta

from gpuhound.model.errors import InputError

_UNITS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_TERM = r"([0-9]{1,9}(?:\.[0-9]+)?)([wdhms])"
_TIME_OF_DAY = r"(?:(?P<day>today|tomorrow) +)?(?P<hour>[0-9]{1,2})(?::(?P<minute>[0-9]{2}))? *(?P<half>am|pm)?"
LONGEST_DURATION = timedelta(days=3660)

Duration = str | timedelta
Time = str | datetime
Moment = Annotated[datetime, Meta(tz=True)]
"""A time that is refused when read without an offset."""


class Clock(Protocol):
    def now(self) -> datetime: ...

    def sleep(self, seconds: float, /) -> None: ...


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float, /) -> None:
        time.sleep(seconds)


def seconds_in(text: str) -> float | None:
    """None if it is not a duration."""
    if not re.fullmatch(f"(?:{_TERM})+", text := text.replace(" ", "").lower()):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_TERM, text))


def run_duration(text: str | None) -> timedelta | None:
    """A time limit in someone's input, which a check judges. A bare number is seconds. None if it is not understood."""
    seconds = seconds_in(f"{text}s" if text.isdecimal() else text) if text else None
    return None if seconds is None else timedelta(seconds=min(seconds, LONGEST_DURATION.total_seconds()))


def termination_time(text: str | None) -> datetime | None:
    """None if it is not understood."""
    with contextlib.suppress(InputError):
        return parse_time(text) if text else None
    return None


def parse_duration(value: Duration) -> timedelta:
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif (spelt := seconds_in(value)) is not None:
        if "M" in value:
            message = f"{value!r} is ambiguous: M could be minutes or months."
            raise InputError(message, "Write m for minutes, and months in days, such as 30d.")
        seconds = spelt
    else:
        raise InputError(f"{value!r} is not a duration. Write it like 90m, 8h, 7d or 1d12h.")
    if not 1 <= seconds <= LONGEST_DURATION.total_seconds():
        raise InputError(f"A duration is from one second to ten years; {value} is not.")
    return timedelta(seconds=round(seconds))


def parse_time(value: Time, after: datetime | None = None) -> datetime:
    """ISO 8601; local when it has no offset. With `after`, also a time of day: its next one."""
    try:
        if after and isinstance(value, str):
            value = _time_of_day(value, after) or value
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value.strip().upper())
        moment = moment.astimezone(UTC).replace(microsecond=0)
    except (ValueError, OverflowError, OSError):
        also = ", or a time of day, such as 18:00" * bool(after)
        raise InputError(f"{value!r} is not an ISO 8601 time, such as 2027-03-01T09:00{also}.") from None
    if not 2000 <= moment.year < 2200:
        raise InputError(f"The year in {value} is out of range.")
    return moment


def _time_of_day(text: str, after: datetime) -> datetime | None:
    """Days are added to the local time, so that 18:00 stays 18:00 when the clocks change."""
    typed = re.fullmatch(_TIME_OF_DAY, text.strip().lower())
    if not typed or not (typed["minute"] or typed["half"]) or (typed["half"] and not 1 <= int(typed["hour"]) <= 12):
        return None
    hour = int(typed["hour"]) % 12 + 12 * (typed["half"] == "pm") if typed["half"] else int(typed["hour"])
    now = after.astimezone().replace(tzinfo=None)
    today = now.replace(hour=hour, minute=int(typed["minute"] or 0), second=0)
    return today + timedelta(days=typed["day"] == "tomorrow" if typed["day"] else today <= now)


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def local_text(moment: datetime) -> str:
    local = moment.astimezone()
    return f"{local:%A %H:%M %Z}, {local.day} {local:%b %Y}"


def local_and_utc(moment: datetime) -> str:
    return f"{local_text(moment)} ({rfc3339(moment)})"


def duration_text(duration: timedelta) -> str:
    """A spelling that parse_duration reads back."""
    rest, terms = round(duration.total_seconds()), []
    for unit in "dhms":
        count, rest = divmod(rest, _UNITS[unit])
        if count:
            terms.append(f"{count}{unit}")
    return "".join(terms) or "0s"


def age_text(seconds: int) -> str:
    """Rounded down to the two largest units, and to no less than a minute."""
    step = _UNITS["h" if seconds >= _UNITS["d"] else "m"]
    return duration_text(timedelta(seconds=seconds - seconds % step)) if seconds >= step else "0m"
