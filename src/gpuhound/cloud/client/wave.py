"""Running reads side by side, on a bounded number of threads."""

import _thread
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib import import_module
from typing import Any, Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_OPEN_FILES = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1  # which means no limit
# Each may hold a connection and leave idle ones to other hosts, and macOS lets a process open only 256 files.
MOST_THREADS = min(200, _OPEN_FILES // 3) if _OPEN_FILES > 0 else 200
_HEAD_START_SECONDS = 0.04  # by then a wave's requests have left, and no reply has come
_PREPARATIONS: dict[tuple[Callable[[Any], object], object], None] = {}


class _Task(Generic[R]):
    def __init__(self, read: Callable[[], R]) -> None:
        self._read = read
        self._error: Exception | None = None
        self._taken = threading.Lock()
        self._done = threading.Event()

    def take(self) -> bool:
        """True for the one thread that is to run it."""
        return self._taken.acquire(blocking=False)

    def run(self) -> None:
        try:
            self._value = self._read()
        except Exception as error:
            self._error = error
        finally:
            self._done.set()

    def result(self) -> R:
        """A read that no thread has begun is made here, so that reads which wait for reads cannot block each other."""
        if self.take():
            self.run()
        if _on_main_thread() and not self._done.wait(_HEAD_START_SECONDS):
            while _PREPARATIONS and not self._done.is_set():
                (prepare, subject), _ = _PREPARATIONS.popitem()
                prepare(subject)
        while not self._done.wait(1):  # on Windows, Ctrl-C cannot end a wait that has no limit
            pass
        if self._error:
            raise self._error
        return self._value


class Pending(_Task[R]):
    """A read under way, or next in line. Unlike an executor's, its thread holds up neither Ctrl-C nor an exit."""

    def __init__(self, read: Callable[[], R]) -> None:
        super().__init__(read)
        _THREADS.start(self)


class _Threads:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._count = 0
        self._waiting: deque[_Task[Any]] = deque()

    def start(self, task: _Task[Any]) -> None:
        with self._lock:
            if self._count < MOST_THREADS:
                try:
                    _thread.start_new_thread(self._work, (task,))  # Thread.start would wait for each to run
                except RuntimeError:  # the system allows no more
                    pass
                else:
                    self._count += 1
                    task.take()
                    return
            self._waiting.append(task)

    def _work(self, first: _Task[Any]) -> None:
        task: _Task[Any] | None = first
        while task:
            task.run()
            task = self._next()

    def _next(self) -> _Task[Any] | None:
        with self._lock:
            while self._waiting:
                if (task := self._waiting.popleft()).take():
                    return task
            self._count -= 1
            return None


_THREADS = _Threads()


def meanwhile(prepare: Callable[[Any], object], *subjects: object) -> None:
    """Has the main thread `prepare` each while it waits for Google, if it does. Only speed may depend on that."""
    _PREPARATIONS.update(dict.fromkeys((prepare, subject) for subject in subjects))


def import_meanwhile(*modules: str) -> None:
    """For those of the package that only the answer needs, and that are imported where it is made."""
    meanwhile(import_module, *(f"gpuhound.{name}" for name in modules))


def interruptibly(read: Callable[[], R]) -> R:
    """For a read that is deaf to Ctrl-C, which only the main thread gets."""
    return Pending(read).result() if _on_main_thread() else read()


def _on_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def each(read: Callable[[T], R], items: Iterable[T], *, at_once: int = 64) -> Iterator[R]:
    """The results in the order of the items, with a bounded number of reads under way."""
    tasks = [_Task(partial(read, item)) for item in items]

    def work() -> None:
        for task in tasks:
            if task.take():
                task.run()

    workers = [Pending(work) for _ in tasks[:at_once]]

    def results() -> Iterator[R]:
        for worker in workers:
            worker.result()
        yield from (task.result() for task in tasks)

    return results()
