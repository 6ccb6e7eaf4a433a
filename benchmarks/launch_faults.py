"""Seeded faults at every step of `launch`. The method is in docs/launching.md; the tests run a sample."""

import random
import threading
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import gpuhound
from benchmarks.in_process import frozen_cloud
from fakecloud import FakeCloud
from fakecloud.project import Project
from fakecloud.web.faults import Fault
from fakecloud.web.messages import Request
from gpuhound.model.answers.plans import Event
from gpuhound.model.errors import GpuhoundError

TRIALS = 2000
MOST_RUNS = 6
ZONES = ("us-central1-a", "us-central1-b", "us-central1-c", "us-east4-a", "us-east4-c")
# These leave open whether the server acted, so they strike before or after it does. A refusal strikes before.
AMBIGUOUS = (500, 503, "drop", "cut", "html", "html_200")
REFUSALS = (401, 429, "rate_limit", "permission")
STEPS = {
    "survey": ("regions.list", "projects.get", "reservations.aggregatedList"),
    "name search": ("instances.aggregatedList",),
    "create": ("instances.insert", "instances.bulkInsert"),
    "poll": ("zoneOperations.get",),
    "create, then search for its operation": ("instances.insert", "instances.bulkInsert", "zoneOperations.list"),
    "read back": ("instances.get",),
    "withdraw": ("instances.delete",),
    "any call": ("",),
}
_STATUS = {True: 0, False: 1, None: 3}
KILLED, INTERRUPTED = 137, 130


class Killed(BaseException):
    """Stands for kill -9: nothing in gpuhound handles it."""


@dataclass
class Trial:
    """One command, run again after exit 3 or 4, a kill or Ctrl-C, until it gives an answer."""

    step: str
    asked: int
    statuses: list[int] = field(default_factory=list)
    said: list[str] = field(default_factory=list)
    faults: int = 0
    broken: set[str] = field(default_factory=set)


def trial(cloud: FakeCloud, seed: int) -> Trial:
    chance = random.Random(seed)
    step = list(STEPS)[seed % len(STEPS)]
    project, wanted = _scene(cloud, chance, seed, queued=step == "withdraw")
    result = Trial(step, wanted["vms"])
    for run in range(MOST_RUNS):
        calm = run >= 2
        cloud.on_request = None if calm else _Storm(chance, result)
        stop = None if calm else chance.choice([None, None, Killed, KeyboardInterrupt])
        status, said = _run(cloud, project, wanted, stop, chance.randrange(1, 16))
        result.statuses.append(status)
        result.said.append(said)
        # A rerun may come at once, while the create is still under way, or much later.
        cloud.clock.sleep(chance.choice([0, 0, 30, 300, 4000]) if status > 1 else 600)
        result.broken |= _broken(project, result)
        if status <= 1:
            break
    else:
        result.broken.add("unsettled")
    cloud.clock.sleep(3 * 3600)
    result.broken |= _broken(project, result)
    return result


def _scene(cloud: FakeCloud, chance: random.Random, seed: int, *, queued: bool) -> tuple[Project, dict[str, Any]]:
    cloud.reset()
    cloud.operation_seconds = chance.choice([1, 8, 40])
    cloud.list_pending = chance.random() < 0.5
    project = cloud.add_project("faults")
    project.direct_errors, project.hints = chance.random() < 0.3, chance.random() < 0.5
    wanted: dict[str, Any] = {"name": f"vm{seed}", "gpu": "l4", "zones": ZONES, "duration": "2d"}
    wanted |= {"vms": chance.choice([1, 1, 3]), "wait": chance.choice([None, None, "3m"])}
    if queued or chance.random() < 0.15:
        wanted |= {"flex_start": True, "vms": 1, "zones": ZONES[:1], "wait": "2m"}
    project.set_quota("NVIDIA_L4_GPUS", chance.choice([wanted["vms"], 16]))
    for zone in ZONES:
        project.set_stock(zone, "l4", None if chance.random() < 0.5 and not queued else 0)
    if queued and chance.random() < 0.5:  # stock comes when nobody may be watching
        cloud.clock.after(chance.uniform(30, 400), lambda: project.set_stock(ZONES[0], "l4", None))
    return project, wanted


class _Storm:
    """Spoils a run of calls at one step. A long run outlasts the transport's retries."""

    def __init__(self, chance: random.Random, trial: Trial) -> None:
        self._trial = trial
        self._skip, self._left = chance.choice([0, 0, 1, 2]), chance.choice([1, 2, 4, 5, 13, 100])
        self._chance = random.Random(chance.random())
        self._kinds = chance.sample([*AMBIGUOUS, *REFUSALS], chance.choice([1, 3]))

    def __call__(self, request: Request) -> tuple[Fault, bool] | None:
        if not (self._left and request.name.endswith(STEPS[self._trial.step])):
            return None
        self._skip -= 1
        if self._skip >= 0:
            return None
        self._left -= 1
        self._trial.faults += 1
        fault = self._chance.choice(self._kinds)
        return fault, fault in AMBIGUOUS and self._chance.random() < 0.5


def _run(
    cloud: FakeCloud, project: Project, wanted: dict[str, Any], stop: type[BaseException] | None, after_events: int
) -> tuple[int, str]:
    """The exit status, and all that was said of places. Every call and every step of progress is an event."""
    events = iter(range(after_events - 1, -1000, -1))

    def on_event(_: Event) -> None:
        if stop and threading.current_thread() is threading.main_thread() and next(events, None) == 0:
            raise stop

    try:
        session = gpuhound.Session(project.id, clock=cloud.clock, on_event=on_event)
        outcome = gpuhound.launch(session, **wanted).apply()
    except Killed:
        return KILLED, ""
    except KeyboardInterrupt as interrupt:
        return INTERRUPTED, str(interrupt)
    except GpuhoundError as error:
        return error.exit_status, ""
    if outcome.done is None:
        return 3, repr(outcome.findings) + repr(outcome.instances)
    return _STATUS[outcome.done], " ".join(f"{vm.zone}/{vm.name}" for vm in outcome.instances)


def _broken(project: Project, trial: Trial) -> set[str]:
    """Which promises the project's VMs break, given what has been said."""
    status, vms = trial.statuses[-1], [vm for vm in project.vms if vm.holds or vm.status == "PENDING"]
    broken = {"too many"} if len(vms) > trial.asked else set()
    if status == 0 and len(vms) < trial.asked:
        broken.add("false success")
    if status <= 1:
        told = all(f"{vm.zone}/{vm.name}" in trial.said[-1].split() for vm in vms)
    else:  # a killed run can say nothing
        told = KILLED in trial.statuses or all(vm.zone in " ".join(trial.said) for vm in vms)
    return broken if told else broken | {"untold"}


def main() -> None:
    with frozen_cloud() as cloud:
        trials = [trial(cloud, seed) for seed in range(TRIALS)]
    print("| Faults at | Trials | Runs | Spoilt calls | Exit 3 | Killed | Ctrl-C | Too many VMs | Untold VMs | Other |")
    print("|---" * 10 + "|")
    for step in (*STEPS, "all"):
        group = [each for each in trials if step in (each.step, "all")]
        ends = Counter(status for each in group for status in each.statuses)
        broken = Counter(promise for each in group for promise in each.broken)
        counts = [
            len(group),
            ends.total(),
            sum(each.faults for each in group),
            ends[3],
            ends[KILLED],
            ends[INTERRUPTED],
        ]
        counts += [broken["too many"], broken["untold"], broken["false success"] + broken["unsettled"]]
        print(f"| {step} | {' | '.join(f'{count:,}' for count in counts)} |")
    if seeds := [seed for seed, each in enumerate(trials) if each.broken]:
        raise SystemExit(f"Promises were broken with seeds {seeds}.")


if __name__ == "__main__":
    main()
