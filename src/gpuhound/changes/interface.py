"""What the retry loop is to make: VMs, a reservation, a future reservation, or a stopped VM run."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Generic, TypeVar

from gpuhound.changes import sending
from gpuhound.changes.attempt_order import Candidate, another_place_may_work
from gpuhound.changes.journal import Entry, Journal
from gpuhound.cloud.client.wave import Pending, each
from gpuhound.cloud.compute import operations
from gpuhound.cloud.compute.operations import Operation
from gpuhound.cloud.compute.project import Listed
from gpuhound.cloud.source import Source
from gpuhound.model.answers.plans import Call, Outcome
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.findings import Finding
from gpuhound.model.project.resources import FutureReservation, Reservation
from gpuhound.model.refusals.failures import ApiError, Failure
from gpuhound.model.vm import VmDetail

R = TypeVar("R", bound=VmDetail | Reservation | FutureReservation)
# After this long, someone may have found what a request made, and begun to work with it.
UNNOTICED = timedelta(minutes=15)


class Change(ABC, Generic[R]):
    """How to look for it, and what to make of what is found."""

    collection: str
    verb, done_verb = "create", "created"
    stockout_advice = "Try again later, or allow more places."

    def __init__(self, source: Source, name: str, intent: str) -> None:
        self.source = source
        self.name = name
        self.intent = intent
        self.journal = Journal(source, self.collection, name)

    @abstractmethod
    def search(self) -> Listed[R]:
        """Those of this name, in every zone."""

    @abstractmethod
    def read(self, zone: str) -> list[R]: ...

    @abstractmethod
    def already_there(self, found: list[R]) -> Outcome:
        """Done only if it is what was asked for."""

    @abstractmethod
    def verify(self, candidate: Candidate, own: list[R]) -> Outcome | Failure:
        """Checks what this run's request made. `own` is not empty, and each has an id that its operation names."""

    def recovered(self, entry: Entry, own: list[R]) -> Outcome | Failure:
        """The same for an earlier run's request, which may have asked for something else."""
        return self.already_there(own)

    def requested(self, entry: Entry) -> list[R]:
        """Whatever has the names in the request now, whoever made it."""
        return [item for found in each(self.read, entry.zones) for item in found]

    def size(self, entry: Entry) -> int:
        """How many the request is for."""
        return 1

    def made_by(self, entry: Entry, operation: Operation) -> tuple[list[R], list[R]]:
        """Those of the requested names that the operation made, and those that it did not."""
        entry = entry.narrowed(operation)
        ids = Pending(lambda: operations.targets(self.source.compute, entry.zones, operation))
        found, own = self.requested(entry), ids.result()
        return [item for item in found if item.id in own], [item for item in found if item.id not in own]

    def same_name(self, own: list[R]) -> Listed[R]:
        """Whatever has their names, in every zone."""
        return self.search()

    def delete_call(self, own: R) -> Call | None:
        """By id. None for a kind whose creation is never undone."""
        return None

    def may_be_in_use(self, own: R) -> bool:
        return own.created_at is None or self.source.clock.now() - own.created_at > UNNOTICED

    def undo(self, own: list[R]) -> bool:
        """Deletes what our own request made. False if it stays: it may be in use, or Google refused."""
        calls = [(item.zone, call) for item in own if (call := self.delete_call(item))]
        if not calls or any(map(self.may_be_in_use, own)):
            return False

        def delete(zone: str, call: Call) -> bool:
            try:
                sending.delete(self.source, zone, call)
            except ApiError as refusal:
                if refusal.failure.transient:
                    raise
                return False
            return True

        return False not in list(each(lambda pair: delete(*pair), calls))

    @property
    def send_by(self) -> datetime | None:
        """The last moment at which a create is wanted."""
        return None

    def too_late(self) -> Finding | None:
        """Why it is no longer wanted, if its time has passed."""
        return None

    @property
    def unsettled(self) -> bool:
        """An earlier run left a request open, which only the retry loop can see to its end."""
        return not self.source.saved and self.journal.read() is not None

    def prepare(self, candidate: Candidate, queue_for: timedelta) -> Candidate | Failure:
        """The last word before a request is sent. It may wait for `queue_for` in Google's queue, where there is one."""
        return candidate

    def follow(self, entry: Entry, operation: Operation, queue_for: timedelta) -> Operation | Failure:
        """Waits for the request to end. It returns the operation only if that succeeded."""
        ended = sending.finish(self.source, entry, operation)
        return ended.failure or ended

    def another_place_may_work(self, failure: Failure) -> bool:
        return another_place_may_work(failure)

    def after_stockout(self, failure: Failure) -> str | None:
        """What to advise. None leaves it at Google's word on where there is stock."""
        return None if failure.zones_available else self.stockout_advice

    def around(self, attempts: Callable[[], Outcome]) -> Outcome:
        """Runs the attempts, with the lock held. It is the place to clear up after `prepare`."""
        return attempts()

    def withdraw(self, entry: Entry) -> bool:
        """Takes back a request that is still queued. True if it is gone."""
        return False

    def look(self) -> Outcome | None:
        """None only if the name is certainly free."""
        doubt = f"Could not make sure that {self.name} does not exist yet"
        try:
            listed = self.search()
            if not listed.items and (zone := self.journal.lately_made_in()):  # lists lag behind
                listed = Listed(self.read(zone), listed.unreachable)
        except CloudError as problem:
            raise UndecidedError(f"{doubt}: {problem.message}", problem.next_step) from None
        if listed.items:
            return self.already_there(listed.items)
        if listed.unreachable is not None:
            raise UndecidedError(f"{doubt}: {sending.not_answered(listed.unreachable)}", "Run the command again.")
        return None
