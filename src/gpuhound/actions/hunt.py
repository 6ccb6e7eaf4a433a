"""The one attempt loop behind every create: one request in flight, on record before it is sent."""

import contextlib
import random
from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import timedelta
from typing import Generic, TypeVar

from msgspec.structs import replace

from gpuhound.actions import sending
from gpuhound.actions.journal import Entry, Journal
from gpuhound.actions.route import Candidate, Route, another_place_may_work
from gpuhound.cloud.compute import Listed
from gpuhound.cloud.operations import Operation
from gpuhound.cloud.source import Source
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.failures import Cause, Failure
from gpuhound.model.findings import Finding, error, unique, warning
from gpuhound.model.plans import Attempt, Event, Outcome
from gpuhound.model.remedies import meaning, remedy
from gpuhound.model.times import duration_text
from gpuhound.model.words import counted, some

R = TypeVar("R")
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 30, 300
STALE_PLAN = timedelta(seconds=30)


class Quarry(ABC, Generic[R]):
    """What is being created: how to look for it, and what to make of what is found."""

    collection: str
    patience = sending.PATIENCE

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
    def created(self, candidate: Candidate) -> Outcome | Failure:
        """Reads back what an operation says that it made."""

    def withdraw(self, zone: str) -> bool:
        """Takes back a request that is still queued. True if it is gone."""
        return False

    def look(self) -> Outcome | None:
        """None only if the name is certainly free."""
        try:
            found = self.search()
            problem = found.unreachable is not None and f"{some(found.unreachable) or 'some zones'} did not answer."
            advice = "Run the command again."
        except CloudError as failure:
            found, problem, advice = Listed([]), failure.message, failure.remedy
        if found.items:
            return self.already_there(found.items)
        if problem:
            raise UndecidedError(f"Could not make sure that {self.name} does not exist yet: {problem}", advice)
        return None


class Hunt(Generic[R]):
    def __init__(
        self,
        quarry: Quarry[R],
        planned: list[Candidate],
        fresh: Callable[[], list[Candidate]],
        *,
        wait: timedelta | None = None,
        spread: bool = True,
    ) -> None:
        self._quarry = quarry
        self._source = quarry.source
        self._planned = planned
        self._planned_at = quarry.source.clock.now()
        self._fresh = fresh
        self._wait = wait or timedelta(0)
        self._spread = spread

    def run(self) -> Outcome:
        self._attempts: list[Attempt] = []
        self._reasons: dict[Cause, Finding] = {}
        self._in_flight: Entry | None = None
        try:
            with self._quarry.journal.locked():
                outcome = self._settle() or self._rounds()
        except UndecidedError as doubt:
            if self._in_flight:
                self._attempts.append(Attempt(self._in_flight.zone, "unknown"))
            outcome = self._outcome(None, doubt.message, warning("outcome-unknown", doubt.message, doubt.remedy))
        except KeyboardInterrupt:
            raise KeyboardInterrupt(self._on_interrupt()) from None
        return replace(outcome, attempts=tuple(self._attempts))

    def _settle(self) -> Outcome | None:
        """Sees an earlier run's request to its end."""
        quarry = self._quarry
        if not (entry := quarry.journal.read()):
            return None
        self._source.report(Event(f"Settling an earlier request in {entry.zone}"))
        self._in_flight, self._planned_at = entry, self._planned_at - STALE_PLAN
        sent = sending.recover(self._source, entry, still_wanted=entry.intent == quarry.intent)
        failure = self._await(entry, sent) if sent else None
        try:
            found = [] if failure else quarry.read(entry.zone)  # lists lag behind
        except CloudError as problem:
            raise UndecidedError(f"Could not look for {quarry.name} in {entry.zone}: {problem.message}") from None
        self._close()
        return quarry.already_there(found) if found else None

    def _rounds(self) -> Outcome:
        clock, route = self._source.clock, Route(spread=self._spread)
        if there := self._quarry.look():
            return there
        deadline, pause = clock.now() + self._wait, float(FIRST_PAUSE_SECONDS)
        candidates = self._fresh() if clock.now() - self._planned_at >= STALE_PLAN else self._planned
        while True:
            route.start_round(candidates)
            if outcome := self._round(route):
                return outcome
            left = (deadline - clock.now()).total_seconds()
            if left <= 0 or route.ruled_out(candidates):
                return self._gave_up()
            nap = min(left, pause * random.uniform(0.75, 1.25))
            pause = min(pause * 1.5, LONGEST_PAUSE_SECONDS)
            times = [duration_text(timedelta(seconds=seconds)) for seconds in (nap, left)]
            self._source.report(Event(f"Nothing yet. Next round in {times[0]}; {times[1]} left"))
            clock.sleep(nap)
            try:
                if there := self._quarry.look():
                    return there
                candidates = self._fresh()
            except (CloudError, UndecidedError) as trouble:  # a bad minute must not end a night's wait
                self._source.report(Event(f"Skipping this round: {trouble.message}"))
                candidates = []

    def _round(self, route: Route) -> Outcome | None:
        while candidate := route.next():
            option = candidate.option
            self._source.report(Event(f"Trying {option.zone}: {option.shape}"))
            result = self._attempt(candidate)
            if isinstance(result, Outcome):
                self._attempts.append(Attempt(option.zone, "created", option.machine_type))
                return result
            self._attempts.append(Attempt(option.zone, result.cause.value, option.machine_type, result.message))
            self._source.report(Event(f"  {option.zone}: {result.cause.value}"))
            reason = f"{meaning(result)} Google says: {result.message}"
            self._reasons[result.cause] = error(result.cause.value, reason, remedy(result, self._source.project))
            if result.global_quota:
                return self._gave_up()
            if another_place_may_work(result):
                route.learn(option, result)
            elif result.transient and self._wait and result.cause is not Cause.SERVER:
                return None
            elif there := self._left_behind(result):
                return there
            else:
                raise sending.refusal(self._source, result)
        return None

    def _attempt(self, candidate: Candidate) -> Outcome | Failure:
        entry = sending.new_entry(self._source, candidate.option.zone, candidate.call, self._quarry.intent)
        self._quarry.journal.write(entry)
        self._in_flight = entry
        failure = self._await(entry, sending.deliver(self._source, entry))
        try:
            result = failure or self._quarry.created(candidate)
        except CloudError as problem:
            message = f"Google created {self._quarry.name} in {entry.zone}, but it could not be read back."
            raise UndecidedError(f"{message} {problem.message}", "Run the same command again to see it.") from None
        self._close()
        return result

    def _await(self, entry: Entry, sent: Operation | Failure) -> Failure | None:
        if isinstance(sent, Failure):
            return sent
        with contextlib.suppress(CloudError):  # the request id on record finds it too
            self._quarry.journal.write(replace(entry, operation=sent.name))
        try:
            return sending.follow(self._source, entry, sent, self._quarry.patience)
        except UndecidedError:
            if self._withdrew(entry):
                return Failure(cause=Cause.STOCKOUT, message="The request was still queued, and was withdrawn.")
            raise

    def _left_behind(self, failure: Failure) -> Outcome | None:
        """These failures do not rule out that something of that name is there now."""
        doubtful = failure.cause in (Cause.ALREADY_EXISTS, Cause.SERVER, Cause.UNRECOGNISED)
        return self._quarry.look() if doubtful else None

    def _withdrew(self, entry: Entry) -> bool:
        with contextlib.suppress(CloudError, UndecidedError):
            return self._quarry.withdraw(entry.zone)
        return False

    def _on_interrupt(self) -> str:
        name, entry = self._quarry.name, self._in_flight
        if entry is None:
            return "Nothing is in flight."
        if self._withdrew(entry):
            return f"The queued request for {name} in {entry.zone} was withdrawn."
        return (
            f"A request to create {name} in {entry.zone} is in flight, and may yet succeed and bill. "
            "Run the same command again to settle it."
        )

    def _close(self) -> None:
        self._quarry.journal.clear()
        self._in_flight = None

    def _gave_up(self) -> Outcome:
        tried = f"{counted(len(self._attempts), 'attempt')} failed" if self._attempts else "every place stayed blocked"
        return self._outcome(False, f"{self._quarry.name} was not created: {tried}.", *self._reasons.values())

    def _outcome(self, done: bool | None, message: str, *findings: Finding) -> Outcome:
        return Outcome(project=self._source.project, done=done, message=message, findings=unique(findings))
