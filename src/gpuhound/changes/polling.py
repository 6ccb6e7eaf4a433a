"""Reading something again and again, until it is ready or time runs out."""

from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from gpuhound.model.errors import CloudError
from gpuhound.model.text.times import Clock

T = TypeVar("T")


def poll(
    clock: Clock,
    state: T,
    read: Callable[[T], T],
    *,
    pending: Callable[[T], bool],
    until: datetime,
    pause: float | Callable[[], float],
    ignore_errors: bool = False,
) -> T:
    """The first state that is not `pending`, or the latest at `until`. `read` is given the state before.

    `pause` is the seconds before each read. With `ignore_errors`, a failed read keeps the state before.
    """
    while pending(state) and clock.now() < until:
        clock.sleep(pause() if callable(pause) else pause)
        try:
            state = read(state)
        except CloudError:
            if not ignore_errors:
                raise
    return state
