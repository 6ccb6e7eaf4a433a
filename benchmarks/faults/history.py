"""Who made and changed what, and when, by fakecloud's records."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import gpuhound
from benchmarks.faults.machines import Machine
from benchmarks.faults.storm import CHANGES, CREATES, Storm
from fakecloud import Project, Request
from fakecloud.engine.table import Table

KILLED, INTERRUPTED = 137, 130
Flags = dict[str, Any]
Record = Any  # a VM, a reservation, a future reservation or a job


@dataclass(eq=False)
class Run:
    machine: Machine
    flags: Flags
    storm: Storm | None
    started: datetime
    planned: datetime | None = None
    applied: datetime | None = None
    ended: datetime | None = None
    shown: list[Record] = field(default_factory=list)
    """What had the name when the plan was made."""
    creates: list[datetime] = field(default_factory=list)
    changed: list[tuple[Record, datetime]] = field(default_factory=list)
    present: set[Record] = field(default_factory=set)
    """What existed at some moment of the run."""
    status: int | None = None
    outcome: "gpuhound.Outcome | None" = None
    said: str = ""


class History:
    """Call `note` before each call and each turn: whatever is new by then is the work of the last change sent."""

    def __init__(self, project: Project, table: Table[Record]) -> None:
        self.runs: list[Run] = []
        self.table = table
        self.makers: dict[Record, tuple[Run, Request] | None] = dict.fromkeys(table)
        """Oldest first. None stands for the colleague."""
        self.altered: list[tuple[Record, datetime]] = []
        """By the colleague."""
        self._project = project
        self._clock = project.world.clock
        self._last: tuple[Run, Request] | None = None
        self._operations = 0

    def sent(self, run: Run, request: Request) -> None:
        with self._clock.lock:
            self.note()
            if request.name.endswith(CHANGES):
                self._last = run, request
            if request.name.endswith(CREATES):
                run.creates.append(self._clock.now())

    def note(self, *, by_colleague: bool = False) -> None:
        with self._clock.lock:
            for record in self.table:
                self.makers.setdefault(record, None if by_colleague else self._last)
            for run in self.runs:
                if run.status is None:
                    run.present.update(self.table)
            operations = sorted(self._project.operations, key=lambda each: each.id)
            for operation in operations[self._operations :]:
                # Google's own events, such as the stop at a time limit, are operations too, of a dotted kind.
                if self._last and "." not in operation.kind and not f".{operation.kind}".endswith(CREATES):
                    targets = (each for each in self.makers if each.id == operation.target_id)
                    self._last[0].changed += [(target, operation.started) for target in targets]
            self._operations = len(operations)

    def made_on(self, machine: Machine) -> dict[Record, Request]:
        return {record: by[1] for record, by in self.makers.items() if by and by[0].machine is machine}

    def runs_on(self, machine: Machine) -> list[Run]:
        return [run for run in self.runs if run.machine is machine]
