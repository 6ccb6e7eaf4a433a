"""Failed calls."""

import random

from fakecloud import Request
from fakecloud.web.faults import Fault

# These leave open whether the server acted, so they strike before or after it does. A refusal strikes before.
AMBIGUOUS = (500, 503, "drop", "cut", "html", "html_200")
REFUSALS = (401, 429, "rate_limit", "permission")
CREATES = (".insert", ".bulkInsert", "jobs.create")
_OF_A_VM = (".start", ".setScheduling", ".setName", ".setDiskAutoDelete", ".setDeletionProtection", ".setLabels")
CHANGES = (*CREATES, ".delete", ".resize", ".update", ".cancel", *_OF_A_VM)
STEPS = {
    "survey": ("regions.list", "projects.get", "reservations.aggregatedList"),
    "name search": (".aggregatedList",),
    "change": CHANGES,
    "poll": ("Operations.get",),
    "change, then search for what it did": (*CHANGES, "Operations.list", "jobs.get"),
    "read back": ("instances.get", "disks.get", "snapshots.get", "eservations.get", "jobs.get"),
    "second name search": (".aggregatedList",),
    "withdraw": (".delete",),
    "any call": ("",),
}


class Storm:
    """Fails a run of calls at one step. A long run outlasts the transport's retries."""

    def __init__(self, chance: random.Random, step: str) -> None:
        self.failed = 0
        self._calls = STEPS[step]
        self._begun = step != "second name search"
        self._skip, self._length = chance.choice([0, 0, 1, 2]), chance.choice([1, 2, 4, 5, 13, 100])
        self._chance = random.Random(chance.random())
        self._kinds = chance.sample([*AMBIGUOUS, *REFUSALS], chance.choice([1, 3]))

    def __call__(self, request: Request) -> tuple[Fault, bool] | None:
        self._begun = self._begun or request.name.endswith(CREATES)
        if not self._begun or self.failed == self._length or not request.name.endswith(self._calls):
            return None
        self._skip -= 1
        if self._skip >= 0:
            return None
        self.failed += 1
        fault = self._chance.choice(self._kinds)
        return fault, fault in AMBIGUOUS and self._chance.random() < 0.5
