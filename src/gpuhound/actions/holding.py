"""What creating a reservation and creating a future reservation have in common."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from gpuhound.actions.quarry import Quarry
from gpuhound.cloud.compute import Listed
from gpuhound.model.errors import UndecidedError
from gpuhound.model.findings import Assessment, Finding, Verdict, unique, worst_verdict
from gpuhound.model.patterns import require_one_gpu, split_count
from gpuhound.model.plans import Outcome
from gpuhound.model.resources import FutureReservation, Reservation
from gpuhound.model.search import Search
from gpuhound.model.snapshot import Snapshot
from gpuhound.rules.assess import assess
from gpuhound.rules.search import find

H = TypeVar("H", Reservation, FutureReservation)


def booking_options(search: Search, snapshot: Snapshot) -> Assessment:
    """With no GPU pattern, the workload's shape is taken as it is."""
    for text in search.gpus:
        require_one_gpu(split_count(text)[0], snapshot.gpu_zones)
    return find(search, snapshot) if search.gpus else assess(search.like, snapshot)


def address(held: Reservation | FutureReservation) -> str:
    """The words that name it in a command, whatever the defaults are where that is pasted."""
    return f"{held.name} --zone {held.zone} --project {held.project}"


class HoldingQuarry(Quarry[H]):
    @abstractmethod
    def list_all(self) -> Listed[H]: ...

    @abstractmethod
    def read_one(self, zone: str) -> H | None: ...

    @abstractmethod
    def outcome(self, held: H, message: str) -> Outcome: ...

    @abstractmethod
    def compare(self, held: H) -> Iterable[Finding]:
        """How one that is there already departs from what was asked for. An error means that it does not serve."""

    def search(self) -> Listed[H]:
        listed = self.list_all()
        return Listed(self._namesakes(listed.items), listed.unreachable)

    def read(self, zone: str) -> list[H]:
        found = self.read_one(zone)
        return [found] if found else []

    def read_back(self, zone: str) -> H:
        if found := self.read_one(zone):
            return found
        raise UndecidedError(f"Google reports success, but {self.name} is not in {zone}.", f"Look in {zone}.")

    def already_there(self, found: list[H]) -> Outcome:
        held = min(found, key=lambda each: worst_verdict(self.compare(each)) is Verdict.BLOCKED)
        findings = unique(self.compare(held))
        outcome = self.outcome(held, f"{held.name} is already in {held.zone}, so nothing was created.")
        verdict = worst_verdict(findings)
        done = False if verdict is Verdict.BLOCKED else None if verdict is Verdict.UNKNOWN else outcome.done
        return replace(outcome, done=done, findings=findings)

    def among(self, surveyed: Iterable[H]) -> Outcome | None:
        """The answer to a repeated command, where the survey is enough to give it."""
        found = self._namesakes(surveyed)
        return self.already_there(found) if found and not self.unsettled else None

    def _namesakes(self, items: Iterable[H]) -> list[H]:
        return [each for each in items if (each.project, each.name) == (self.source.project, self.name)]
