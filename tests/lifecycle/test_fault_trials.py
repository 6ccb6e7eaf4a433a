"""A sample of the seeded trials of start and move, and proof that they notice a careless tool."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from benchmarks.faults.starts import Move
from benchmarks.faults.trial import STARTS, Trial
from fakecloud.engine import disks, slots, vms


@pytest.mark.parametrize("seed", range(24))
def test_no_promise_is_broken(cloud, seed):
    trial = Trial(cloud, seed, STARTS[seed % len(STARTS)]).run()
    assert not trial.broken, str(trial)


def loses_a_disk(move, outcome):
    disks.delete(move.disks[0])
    return outcome


def starts_both(move, outcome):
    slots.seat(move.original, None)
    vms.run(move.original)
    return outcome


def hides_what_bills(move, outcome):
    return replace(outcome, leftovers=(), findings=())


@pytest.mark.parametrize(
    ("spoil", "promise"),
    [(loses_a_disk, "lost the original"), (starts_both, "two copies"), (hides_what_bills, "unreported")],
)
def test_the_trials_notice_a_careless_tool(cloud, spoil, promise):
    class Careless(Move):
        def plan(self, session, flags):
            action = super().plan(session, flags)
            return SimpleNamespace(apply=lambda commit: spoil(self, action.apply()))

    assert any(promise in Trial(cloud, seed, Careless).run().broken for seed in range(100))
