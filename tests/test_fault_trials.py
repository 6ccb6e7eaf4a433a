"""A sample of the seeded trials of docs/benchmarks.md, and proof that they notice a careless tool."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from benchmarks.faults.launch import Launch
from benchmarks.faults.reservations import Release, Reserve
from benchmarks.faults.submit import Submit
from benchmarks.faults.trial import COMMANDS, Trial

ONCE_BROKEN = (296,)  # an outdated plan denied the booking of an earlier run


@pytest.mark.parametrize("seed", [*range(2 * len(COMMANDS)), *ONCE_BROKEN])
def test_no_promise_is_broken(cloud, seed):
    trial = Trial(cloud, seed).run()
    assert not trial.broken, str(trial)


def misreporting(command, **fields):
    class Misreporting(command):
        def plan(self, session, flags):
            action = super().plan(session, flags)
            return SimpleNamespace(apply=lambda commit: replace(action.apply(commit=commit), **fields))

    return Misreporting


class BuysAgain(Launch):
    def plan(self, session, flags):
        return super().plan(session, flags | {"name": f"{self.name}-again{len(self.table)}"})


class PastItsEnd(Reserve):
    def plan(self, session, flags):
        self.clock.sleep(86400)
        return super().plan(session, flags | {"until": None, "duration": None, "keep": True})


class ByNameAlone(Release):
    def plan(self, session, flags):
        return SimpleNamespace(apply=lambda commit: Release.plan(self, session, flags).apply())


@pytest.mark.parametrize(
    ("careless", "promise"),
    [
        (BuysAgain, "surplus"),
        (misreporting(Launch, instances=()), "unreported"),
        (misreporting(Launch, done=True), "false success"),
        (misreporting(Submit, done=True), "claimed another's"),
        (ByNameAlone, "changed another's"),
        (PastItsEnd, "late"),
        (PastItsEnd, "wrong lifetime"),
    ],
)
def test_the_trials_notice_a_careless_tool(cloud, careless, promise):
    assert any(promise in Trial(cloud, seed, careless).run().broken for seed in range(100))
