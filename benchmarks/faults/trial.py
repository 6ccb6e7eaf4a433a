"""One trial: a command, run again after exit 3 or 4, a kill or Ctrl-C, until it gives an answer."""

import os
import random
from collections.abc import Callable
from datetime import timedelta
from functools import partial

import msgspec

import gpuhound
from benchmarks.faults import futures, reservations, starts
from benchmarks.faults.commands import HOUR, Command
from benchmarks.faults.history import INTERRUPTED, KILLED, Flags, History, Run
from benchmarks.faults.launch import Launch
from benchmarks.faults.machines import Machine, Turns
from benchmarks.faults.storm import CHANGES, STEPS, Storm
from benchmarks.faults.submit import Submit
from fakecloud import FakeCloud, Request
from fakecloud.web.faults import Fault

COMMANDS = (
    *[Launch] * 9,
    *[Submit, reservations.Reserve] * 2,
    reservations.Resize,
    reservations.Extend,
    reservations.Release,
    futures.Book,
    futures.SubmitDraft,
    futures.Cancel,
    futures.DeleteDraft,
)
STARTS = (starts.Start, starts.Move, starts.Move, starts.Move)
HAZARDS = {"colleague": 0.45, "second machine": 0.3, "suspend": 0.25, "clock skew": 0.25, "changed flags": 0.35}
MOST_RUNS, TROUBLED_RUNS = 6, 2
_STATUS = {True: 0, False: 1, None: 3}


class Killed(BaseException):
    """Stands for kill -9: nothing in gpuhound handles it."""


def _raise(stop: type[BaseException]) -> None:
    raise stop


class Trial:
    def __init__(self, cloud: FakeCloud, seed: int, command: type[Command] | None = None) -> None:
        self.seed = seed
        self.broken: set[str] = set()
        self._cloud = cloud
        self._chance = chance = random.Random(seed)
        self._step = chance.choice(list(STEPS))
        self._turns = Turns(cloud.clock, random.Random(chance.random()))
        self._prompt_seconds = chance.choice([0.001, 0.001, 10, 120])
        self._last_zone: str | None = None
        cloud.reset()
        cloud.list_pending = chance.random() < 0.5
        self._project = project = cloud.add_project("faults")
        project.direct_errors, project.hints = chance.random() < 0.3, chance.random() < 0.5
        self.command = (command or COMMANDS[seed % len(COMMANDS)])(project, f"n{seed}", chance)
        self.hazards = {hazard for hazard, odds in HAZARDS.items() if chance.random() < odds}
        if not self.command.on_two_machines:
            self.hazards.discard("second machine")
        self._flags = self.command.set_up(self._step)
        self.history = History(project, self.command.table)

    def run(self) -> "Trial":
        chance, home = self._chance, os.environ["GPUHOUND_HOME"]
        random.seed(self.seed)  # gpuhound's jitter
        users = [(home, self._flags, 0)]
        if "second machine" in self.hazards:
            users.append((f"{home}/second", self.command.flags_elsewhere(self._flags), chance.choice([0, 0, 0, 3])))
        if "colleague" in self.hazards and chance.random() < 0.15:
            self._colleague()
        work = {}
        for folder, flags, delay in users:
            skew = chance.choice([-6, -0.25, 0.25, 6]) * HOUR if "clock skew" in self.hazards else timedelta()
            machine = Machine(self._turns, folder, skew)
            work[machine] = partial(self._until_answered, machine, flags, delay)
        self._cloud.on_request = self._on_request
        self._turns.run(work)
        self._cloud.clock.sleep(3 * 3600)
        self.broken.update(self.command.broken_in_the_end(self.history))
        return self

    def _until_answered(self, machine: Machine, flags: Flags, delay: float) -> None:
        chance, clock = self._chance, self._cloud.clock
        for number in range(MOST_RUNS):
            machine.pause(delay)
            if number == 1 and "changed flags" in self.hazards:
                flags = self.command.other_flags(flags)
            if flags.get("until") and flags["until"] < clock.now() + HOUR:
                flags = flags | {"until": clock.now().replace(microsecond=0) + 6 * HOUR}
            troubled = number < TROUBLED_RUNS
            run = Run(machine, flags, Storm(chance, self._step) if troubled else None, clock.now())
            self.history.runs.append(run)
            self._run(run, self._mishaps(machine) if troubled else {}, troubled=troubled)
            self.broken.update(self.command.broken_by(run, self.history))
            if run.status in (0, 1, 2):
                return
            if troubled and "colleague" in self.hazards and chance.random() < 0.3:
                self._colleague()
            # A rerun may come at once, while the request is still under way, or much later.
            delay = chance.choice([0, 0, 30, 300, 4000]) if troubled else 300
        self.broken.add("no answer")

    def _mishaps(self, machine: Machine) -> dict[int, Callable[[], None]]:
        """By the moment at which each happens. Every call, pause and step of progress after the plan is a moment."""
        chance, mishaps = self._chance, []
        if "colleague" in self.hazards:
            mishaps += [self._colleague] * chance.choice([1, 2, 3])
        if "suspend" in self.hazards:
            mishaps.append(partial(self._suspend, machine))
        if chance.random() < 0.5:
            mishaps.append(partial(_raise, chance.choice([Killed, KeyboardInterrupt])))
        return {chance.randrange(chance.choice(self.command.moments)): mishap for mishap in mishaps}

    def _suspend(self, machine: Machine) -> None:
        if "colleague" in self.hazards:
            self._colleague()
        machine.pause(self._chance.choice([7, 72]) * 3600)

    def _run(self, run: Run, mishaps: dict[int, Callable[[], None]], *, troubled: bool) -> None:
        machine, clock, chance = run.machine, self._cloud.clock, self._chance
        moments = iter(range(1 << 30))

        def moment(_: object = None) -> None:
            if machine.in_own_thread and run.applied:
                self.history.note()
                machine.pause(0.001)
                mishaps.get(next(moments), lambda: None)()

        machine.on_sleep = moment
        try:
            project = chance.choice([self._project.id] * 3 + [self._project.number])
            action = self.command.plan(gpuhound.Session(project, clock=machine, on_event=moment), run.flags)
            run.planned, run.shown = clock.now(), self.command.table.values()
            machine.pause(self._prompt_seconds)
            if troubled and "colleague" in self.hazards and chance.random() < 0.4:
                self._colleague()
            run.applied = clock.now()
            run.outcome = action.apply(commit=True)
            status, run.said = _STATUS[run.outcome.done], str(msgspec.to_builtins(run.outcome))
        except Killed:
            status = KILLED
        except KeyboardInterrupt as interrupt:
            status, run.said = INTERRUPTED, str(interrupt)
        except gpuhound.GpuhoundError as error:
            status, run.said = error.exit_status, f"{error.message} {error.remedy}"
        self.history.note()
        run.status, run.ended = status, clock.now()

    def _on_request(self, request: Request) -> tuple[Fault, bool] | None:
        with self._cloud.clock.lock:
            if not (runs := self.history.runs_on(self._turns.current)):
                return None  # a read that the trial before did not wait for
            run = runs[-1]
            self.history.sent(run, request)
            self.command.observe()
            if request.name.endswith(CHANGES):
                self._cloud.operation_seconds = self._chance.choice(self.command.operation_seconds)
                self._last_zone = request.path.partition("/zones/")[2].partition("/")[0]
            return run.storm and run.storm(request)

    def _colleague(self) -> None:
        """Someone else creates, changes, deletes or replaces something of the same name, mostly where it hurts."""
        command, chance, history = self.command, self._chance, self.history
        with self._cloud.clock.lock:
            history.note()
            same_name = [each for each in command.table if each.name.startswith(command.name) and each.listed]
            deed = chance.choice(["create", "change", "delete", "replace", "replace"]) if same_name else "create"
            if deed == "create":
                command.add_duplicate(chance.choice([self._last_zone, self._last_zone, None]))
            else:
                record = chance.choice(same_name)
                history.altered.append((record, self._cloud.clock.now()))
                (command.alter if deed == "change" else command.remove)(record)
                if deed == "replace":
                    command.add_duplicate(getattr(record, "zone", None))
            history.note(by_colleague=True)

    def __str__(self) -> str:
        """What happened, for whoever has to find out why a promise was broken."""
        homes = list(dict.fromkeys(run.machine for run in self.history.runs))
        lines = [f"Seed {self.seed}, {self.command.title}: {sorted(self.broken)}"]
        lines.append(f"  faults at {self._step}; {sorted(self.hazards)}")
        for run in self.history.runs:
            said = run.outcome.message if run.outcome else run.said
            lines.append(f"  {run.started:%d %X} machine {homes.index(run.machine)} {run.flags}")
            lines.append(f"    exit {run.status}: {said}")
        for record, by in self.history.makers.items():
            maker = f"run {self.history.runs.index(by[0])}" if by else "the colleague"
            state = f"{getattr(record, 'path', record.name)} {getattr(record, 'status', '')}"
            lines.append(f"  {record.created:%d %X} {maker} made {state}")
        lines += [f"  {when:%d %X} the colleague altered {record.name}" for record, when in self.history.altered]
        return "\n".join(lines)
