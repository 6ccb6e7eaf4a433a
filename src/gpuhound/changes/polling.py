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
    """The first state that is not `pending`, or one that was read after `until`. `read` is given the state before.

    A read that began earlier is never the last, since the machine may have been suspended in the middle of it.
    `pause` is the seconds before each read. With `ignore_errors`, a failed read keeps the state before.
    """
    last = False
    while pending(state) and not last:
        clock.sleep(pause() if callable(pause) else pause)
        last = clock.now() >= until
        try:
            state = read(state)
        except CloudError:
            if not ignore_errors:
                raise
    return state
