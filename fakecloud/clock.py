"""A clock that tests can move, and the events that wait on it."""

import heapq
import itertools
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone

PACIFIC = timezone(timedelta(hours=-8))


class Clock:
    def __init__(self, now: datetime | None = None) -> None:
        if now is not None and now.tzinfo is None:
            raise ValueError("now must have a time zone")
        self.frozen = now is not None
        # The one lock of the whole cloud. Waiting on it lets other requests through.
        self.lock = threading.Condition(threading.RLock())
        self._start = now and now.astimezone(UTC)
        self._order = itertools.count()
        self._firing: datetime | None = None
        self.reset()

    def reset(self) -> None:
        self._offset = timedelta()
        self._events: list[tuple[datetime, int, Callable[[], object]]] = []

    def now(self) -> datetime:
        with self.lock:
            return self._firing or (self._start or datetime.now(UTC)) + self._offset

    def sleep(self, seconds: float) -> None:
        """Move the clock on at once."""
        with self.lock:
            self._offset += timedelta(seconds=seconds)
            self.catch_up()
            self.lock.notify_all()

    def at(self, when: datetime, event: Callable[[], object]) -> None:
        heapq.heappush(self._events, (max(when, self.now()), next(self._order), event))

    def after(self, seconds: float, event: Callable[[], object]) -> None:
        self.at(self.now() + timedelta(seconds=seconds), event)

    def catch_up(self) -> None:
        """Run the events that are due. Each sees the time at which it should have run."""
        with self.lock:
            if self._firing:
                return
            now = self.now()
            try:
                while self._events and self._events[0][0] <= now:
                    self._firing, _, event = heapq.heappop(self._events)
                    event()
            finally:
                self._firing = None


class SkewedClock:
    """A client's clock that is `skew` ahead of the cloud's. Sleeping on it moves both."""

    def __init__(self, clock: Clock, skew: timedelta) -> None:
        self._clock = clock
        self.skew = skew

    def now(self) -> datetime:
        return self._clock.now() + self.skew

    def sleep(self, seconds: float) -> None:
        self._clock.sleep(seconds)


def utc(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def pacific(moment: datetime) -> str:
    """Compute Engine stamps its own resources in Pacific time."""
    return moment.astimezone(PACIFIC).isoformat(timespec="milliseconds")
