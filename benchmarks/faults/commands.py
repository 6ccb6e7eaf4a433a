"""What a trial needs to know of a command. A new command is a subclass of `Create` or `Change`, listed in trial.py."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import combinations

import gpuhound
from benchmarks.faults.history import KILLED, Flags, History, Record, Run
from fakecloud import Project
from fakecloud.engine.table import Table

HOUR = timedelta(hours=1)
# Google's clock is known from the Date header, which counts whole seconds.
CLOCK_ERROR = timedelta(seconds=1)
# No request can say "only if it is unchanged", so a change this recent may be missed.
JUST_NOW = timedelta(minutes=5)
MAY_HOLD_WORK = timedelta(minutes=15)


def length(text: str) -> timedelta:
    return timedelta(**{{"m": "minutes", "h": "hours", "d": "days"}[text[-1]]: int(text[:-1])})


class Command(ABC):
    title: str
    table: Table[Record]
    on_two_machines = False
    operation_seconds: tuple[float, ...] = (1, 8, 40)
    moments = (6, 20, 60)
    """A mishap comes within one of these numbers of moments."""

    def __init__(self, project: Project, name: str, chance: random.Random) -> None:
        self.project, self.name, self.chance = project, name, chance
        self.clock = project.world.clock

    @abstractmethod
    def set_up(self, step: str) -> Flags:
        """Fills the project, and returns the flags of the first run. `step` is where calls will fail."""

    @abstractmethod
    def plan(self, session: gpuhound.Session, flags: Flags) -> gpuhound.Action: ...

    def other_flags(self, flags: Flags) -> Flags:
        return flags

    def flags_elsewhere(self, flags: Flags) -> Flags:
        """Those of the second machine."""
        return flags

    def observe(self) -> None:
        """Called at every call to the cloud, for a promise that must hold throughout."""
        return

    @abstractmethod
    def add_duplicate(self, zone: str | None) -> None:
        """As a colleague would; in the zone, if one is given and the name is free there."""

    @abstractmethod
    def alter(self, record: Record) -> None: ...

    @abstractmethod
    def remove(self, record: Record) -> None: ...

    @abstractmethod
    def broken_by(self, run: Run, history: History) -> Iterator[str]:
        """The promises that a run has broken, checked as it ends."""

    def broken_in_the_end(self, history: History) -> Iterator[str]:
        """Checked hours after the last run."""
        return iter(())


class Create(Command):
    on_two_machines = True

    @abstractmethod
    def reported(self, outcome: "gpuhound.Outcome") -> list[tuple[str, str]]:
        """The places and names of what it says is there."""

    @abstractmethod
    def as_asked(self, record: Record, flags: Flags) -> bool: ...

    def count(self, flags: Flags) -> int:
        return 1

    def place(self, record: Record) -> str:
        return record.zone

    def bills(self, record: Record) -> bool:
        return record in self.table.values()

    def says_it_made(self, run: Run, place: str) -> bool:
        """Rather than that it found it there."""
        return any((each.zone, each.outcome) == (place, "created") for each in run.outcome.attempts[-1:])

    def deadline(self, run: Run) -> datetime | None:
        ends = [run.flags.get("until")]
        if run.applied and run.flags.get("wait"):
            ends.append(run.applied + length(run.flags["wait"]) + CLOCK_ERROR)
        return min(filter(None, ends), default=None)

    def broken_by(self, run: Run, history: History) -> Iterator[str]:
        own = history.made_on(run.machine)
        if any(record not in own for record, _ in run.changed):
            yield "changed another's"
        if (deadline := self.deadline(run)) and any(sent > deadline for sent in run.creates):
            yield "late"
        if run.status == 0:
            yield from self._unfounded(run, history)
        yield from self._left_behind(run, history)

    def broken_in_the_end(self, history: History) -> Iterator[str]:
        for run in {run.machine: run for run in history.runs}.values():
            yield from self._left_behind(run, history)
        if not all(self._kept_on_purpose(pair, history) for pair in self.duplicates(history)):
            yield "surplus"

    def duplicates(self, history: History) -> list[tuple[Record, Record]]:
        """Nobody can be blamed for a duplicate that a colleague made afterwards."""
        pairs = combinations((record for record in history.makers if self.bills(record)), 2)
        return [(older, newer) for older, newer in pairs if older.name == newer.name and history.makers[newer]]

    def _kept_on_purpose(self, pair: tuple[Record, Record], history: History) -> bool:
        """Its maker came back so late that it may hold work, and so named both and exited 1."""
        for record in pair:
            if by := history.makers[record]:
                run = history.runs_on(by[0].machine)[-1]
                said = " ".join(each.message for each in run.outcome.findings) if run.status == 1 else ""
                other = next(each for each in pair if each is not record)
                if run.ended - record.created > MAY_HOLD_WORK and self.place(other) in said:
                    return True
        return False

    def _unfounded(self, run: Run, history: History) -> Iterator[str]:
        reported, own = self.reported(run.outcome), history.made_on(run.machine)
        if len(reported) != self.count(run.flags):
            yield "false success"
        for place, name in reported:
            there = [each for each in run.present if (self.place(each), each.name) == (place, name)]
            if self.says_it_made(run, place) and not any(each in own for each in there):
                yield "claimed another's"
            elif not any(self.as_asked(each, run.flags) for each in there):
                yield "false success"

    def _left_behind(self, run: Run, history: History) -> Iterator[str]:
        live = {record: by for record, by in history.made_on(run.machine).items() if self.bills(record)}
        if len(set(map(id, live.values()))) > 1:
            yield "surplus"
        if not all(self.told(record, history.runs_on(run.machine)) for record in live):
            yield "unreported"

    def told(self, record: Record, runs: list[Run]) -> bool:
        """An answer lists it. Until there is one, some run has named its place, unless one was killed."""
        if runs[-1].status in (0, 1):
            return (self.place(record), record.name) in self.reported(runs[-1].outcome)
        return any(run.status == KILLED or self.place(record) in run.said for run in runs)


class Change(Command):
    """Of something that exists, which the plan shows and the user agrees to."""

    @abstractmethod
    def achieved(self, record: Record, run: Run) -> bool: ...

    def broken_by(self, run: Run, history: History) -> Iterator[str]:
        altered = [(record, when) for record, when in history.altered if run.planned and when > run.planned]
        for target, sent in run.changed:
            known = (when for record, when in altered if record is target)
            if target not in run.shown or any(when <= max(run.applied, sent - JUST_NOW) for when in known):
                yield "changed another's"
        if run.changed and run.status in (1, 2, 4):
            yield "unreported"
        undone = run.changed and altered
        if run.status == 0 and not (undone or any(self.achieved(record, run) for record in run.shown)):
            yield "false success"
