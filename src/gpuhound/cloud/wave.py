"""Running reads side by side."""

import threading
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Pending(Generic[R]):
    """A read under way. Unlike an executor's, its thread holds up neither Ctrl-C nor an exit."""

    def __init__(self, read: Callable[[], R]) -> None:
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, args=[read], daemon=True)
        self._thread.start()

    def _run(self, read: Callable[[], R]) -> None:
        try:
            self._value = read()
        except Exception as error:
            self._error = error

    def result(self) -> R:
        while self._thread.is_alive():
            self._thread.join(1)  # on Windows, Ctrl-C cannot end a wait that has no limit
        if self._error:
            raise self._error
        return self._value


def interruptibly(read: Callable[[], R]) -> R:
    """For a read that is deaf to Ctrl-C, which only the main thread gets."""
    return Pending(read).result() if threading.current_thread() is threading.main_thread() else read()


def each(read: Callable[[T], R], items: Iterable[T], *, at_once: int = 64) -> Iterator[R]:
    """The results in the order of the items, with a bounded number of reads under way."""
    slots: SimpleQueue[None] = SimpleQueue()
    started: list[Pending[R]] = []

    def run(item: T) -> R:
        try:
            return read(item)
        finally:
            slots.put(None)

    for item in items:
        if len(started) >= at_once:
            slots.get()
        started.append(Pending(lambda item=item: run(item)))  # type: ignore[misc]
    return (pending.result() for pending in started)
