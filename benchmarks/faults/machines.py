"""Users' machines that take turns on one frozen clock, so that a seed decides how their runs interleave."""

import heapq
import os
import random
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from unittest import mock

from fakecloud.clock import Clock


class Machine:
    """Also the clock of its sessions. Sleeping on it lets whichever machine is due next run."""

    def __init__(self, turns: "Turns", home: str, skew: timedelta) -> None:
        self.home = home
        self.skew = skew
        self.on_sleep: Callable[[], None] = lambda: None
        self.thread: threading.Thread | None = None
        self.go = threading.Semaphore(0)
        self._turns = turns

    @property
    def in_own_thread(self) -> bool:
        """False in the threads of a wave of reads."""
        return threading.current_thread() is self.thread

    def now(self) -> datetime:
        return self._turns.clock.now() + self.skew

    def sleep(self, seconds: float) -> None:
        if self.in_own_thread:
            self.pause(seconds)
            self.on_sleep()
        else:
            self._turns.clock.sleep(seconds)

    def pause(self, seconds: float) -> None:
        self._turns.enter(self, seconds)
        self._turns.pass_on()
        self.go.acquire()


class Turns:
    """One machine runs at a time, which is what lets each have its own GPUHOUND_HOME in one process."""

    def __init__(self, clock: Clock, chance: random.Random) -> None:
        self.clock = clock
        self.current: Machine | None = None
        self._chance = chance
        self._due: list[tuple[datetime, float, Machine]] = []

    def enter(self, machine: Machine, seconds: float) -> None:
        heapq.heappush(self._due, (self.clock.now() + timedelta(seconds=seconds), self._chance.random(), machine))

    def pass_on(self) -> None:
        if self._due:
            when, _, self.current = heapq.heappop(self._due)
            self.clock.sleep(max(0, (when - self.clock.now()).total_seconds()))
            os.environ["GPUHOUND_HOME"] = self.current.home
            self.current.go.release()

    def run(self, work: dict[Machine, Callable[[], None]]) -> None:
        def take_turns(machine: Machine) -> None:
            machine.thread = threading.current_thread()
            machine.go.acquire()
            try:
                work[machine]()
            finally:
                self.pass_on()

        for machine in work:
            self.enter(machine, 0)
        with mock.patch.dict(os.environ), ThreadPoolExecutor(len(work)) as pool:
            ended = pool.map(take_turns, work)
            self.pass_on()
            list(ended)
