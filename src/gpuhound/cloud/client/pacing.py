"""Waiting out a rate limit."""

import threading
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from gpuhound.model.answers.plans import Event
from gpuhound.model.refusals.failures import ApiError, Cause
from gpuhound.model.text.times import Clock

T = TypeVar("T")
# Google refills its limits each minute. These add up to more than that, however they are jittered.
PAUSES = (0.5, 1, 2, 4, 8, 10, 10, 10, 10, 10, 10, 10)
BRIEF_PAUSES = PAUSES[:2]
ANNOUNCED_PAUSE = 2
REST_AFTER_GIVING_UP = timedelta(minutes=1)


def jittered(seconds: float, least: float, most: float) -> float:
    from random import uniform  # few runs ever pause

    return seconds * uniform(least, most)


class Pacer:
    """The calls to one API. When one meets a rate limit, it alone tries again, and the others wait for it."""

    def __init__(
        self, api: str, clock: Clock, report: Callable[[Event], None], pauses: Sequence[float] = PAUSES
    ) -> None:
        self._api = api
        self._pauses = pauses
        self._clock = clock
        self._report = report
        self._turn = threading.Lock()
        self._waits = 0
        self._gave_up_at: datetime | None = None

    def run(self, attempt: Callable[[], T]) -> T:
        while True:
            with self._turn:
                waits = self._waits
            try:
                return attempt()
            except ApiError as error:
                if error.failure.cause is not Cause.RATE_LIMIT or self._gave_up_lately():
                    raise
            with self._turn:
                if waits == self._waits:  # else another call has waited it out since this one was sent
                    try:
                        return self._outlast(attempt)
                    finally:
                        self._waits += 1

    def _outlast(self, attempt: Callable[[], T]) -> T:
        for pause in self._pauses:
            if pause == ANNOUNCED_PAUSE:
                self._report(
                    Event(f"Waiting for up to a minute or so: Google's rate limit for {self._api} is reached.")
                )
            self._clock.sleep(jittered(pause, 1, 1.25))
            try:
                return attempt()
            except ApiError as error:
                if error.failure.cause is not Cause.RATE_LIMIT:
                    raise
                refusal = error
        self._gave_up_at = self._clock.now()
        raise refusal

    def _gave_up_lately(self) -> bool:
        """A limit that does not lift costs one wait, not one for each call."""
        return self._gave_up_at is not None and self._clock.now() - self._gave_up_at < REST_AFTER_GIVING_UP
