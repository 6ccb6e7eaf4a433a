"""What creating a reservation and creating a future reservation have in common."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, TypeVar

from msgspec.structs import replace

from gpuhound.changes import sending
from gpuhound.changes.interface import Change
from gpuhound.changes.journal import Entry
from gpuhound.cloud.compute.futures import read_future
from gpuhound.cloud.compute.project import Listed
from gpuhound.cloud.compute.reservations import read_reservation
from gpuhound.cloud.source import Source
from gpuhound.engine.assess import assess
from gpuhound.engine.search.search import find
from gpuhound.model.answers.plans import Call, Outcome
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.findings import Assessment, Finding, Verdict, unique, worst_verdict
from gpuhound.model.project.resources import FutureReservation, Reservation, consumed_by, holding
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.scope import command_about
from gpuhound.model.search import Search
from gpuhound.model.text.commands import Command
from gpuhound.model.text.patterns import require_one_gpu, split_count

H = TypeVar("H", Reservation, FutureReservation)


def booking_options(search: Search, snapshot: Snapshot) -> Assessment:
    """With no GPU pattern, the workload's shape is taken as it is."""
    for text in search.gpus:
        require_one_gpu(split_count(text)[0], snapshot.gpu_zones)
    return find(search, snapshot) if search.gpus else assess(search.like, snapshot)


def common_basis(held: Reservation | FutureReservation) -> dict[str, object]:
    """What any change to one rests on."""
    return {
        "its id": held.id,
        "its zone": held.zone,
        "its size": holding(held),
        "its use": f"for {consumed_by(held.specific)}",
    }


def send_change(source: Source, held: H, call: Call, snapshot: Snapshot, advice: str = "") -> None:
    """Some methods take only a name, so a request is repeated only while that name is nobody else's."""

    def guard() -> None:
        look = _show(held, snapshot)
        try:
            now = _by_name(source, held)
        except CloudError as problem:
            message = f"The request may not have arrived, and {held.name} could not be read. {problem.message}"
            raise UndecidedError(message, look) from None
        if now and now.id != held.id:
            raise UndecidedError(f"Another {held.name} has replaced it, so the request was not sent again.", look)

    sending.apply(source, held.zone, call, advice, guard)


def read_back(source: Source, held: H, snapshot: Snapshot) -> H:
    """The same one, after a change that Google accepted."""
    look = _show(held, snapshot)
    with sending.reading_back(str(look)):
        now = _by_name(source, held)
    if now and now.id == held.id:
        return now
    raise UndecidedError(f"Google accepted it, but that {held.name} has been deleted from {held.zone} since.", look)


def _by_name(source: Source, held: H) -> H | None:
    read: Any = read_reservation if isinstance(held, Reservation) else read_future
    found: H | None = read(source.compute, held.zone, held.name)
    return found


def _show(held: H, snapshot: Snapshot) -> Command:
    return command_about(held, snapshot, "reservations show" if isinstance(held, Reservation) else "future show")


class HoldingChange(Change[H]):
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
        return Listed(self._duplicates(listed.items), listed.unreachable)

    def read(self, zone: str) -> list[H]:
        found = self.read_one(zone)
        return [found] if found else []

    def already_there(self, found: list[H]) -> Outcome:
        held = min(found, key=lambda each: worst_verdict(self.compare(each)) is Verdict.BLOCKED)
        return self._compared(held, f"{held.name} is already in {held.zone}, so nothing was created.")

    def recovered(self, entry: Entry, own: list[H]) -> Outcome:
        return self._compared(own[0], f"An earlier run created {self.name} in {entry.zone}.")

    def _compared(self, held: H, message: str) -> Outcome:
        findings = unique(self.compare(held))
        outcome = self.outcome(held, message)
        verdict = worst_verdict(findings)
        done = False if verdict is Verdict.BLOCKED else None if verdict is Verdict.UNKNOWN else outcome.done
        return replace(outcome, done=done, findings=findings)

    def among(self, surveyed: Iterable[H]) -> Outcome | None:
        """The answer to a repeated command, where the survey is enough to give it."""
        found = self._duplicates(surveyed)
        return self.already_there(found) if found and not self.unsettled else None

    def _duplicates(self, items: Iterable[H]) -> list[H]:
        return [each for each in items if (each.project, each.name) == (self.source.project, self.name)]
