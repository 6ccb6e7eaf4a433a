"""The one create that may be in progress: on record before it is sent, and until its end is known."""

import contextlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from gpuhound.changes import sending
from gpuhound.changes.attempt_log import tell
from gpuhound.changes.attempt_order import Candidate
from gpuhound.changes.duplicates import leave_one
from gpuhound.changes.interface import Change
from gpuhound.changes.journal import Entry
from gpuhound.changes.polling import poll
from gpuhound.cloud.compute.operations import Operation
from gpuhound.model.answers.plans import Outcome
from gpuhound.model.errors import CloudError, GpuhoundError, UndecidedError
from gpuhound.model.refusals.failures import Cause, Failure

_NOTHING_THERE = Failure(cause=Cause.NETWORK, message="The request's reply was lost, and it created nothing.")
_DELETED_SINCE = Failure(cause=Cause.VM_LOST, message="What the request made has been deleted since.")
# How long Google's records may take to catch up with an operation that has ended.
_READS_LAG = timedelta(seconds=30)
_POLL_SECONDS = 2


class OpenRequest:
    """Use it while holding the journal's lock. An UndecidedError leaves `entry` open, here and on disk."""

    def __init__(self, change: Change[Any]) -> None:
        self._change = change
        self._source = change.source
        self._candidate: Candidate | None = None
        self.entry: Entry | None = None
        self.made_in: str | None = None
        """Set only when the outcome is about what our own operation made."""

    def send(self, candidate: Candidate, queue_for: timedelta, not_after: datetime) -> Outcome | Failure:
        entry = sending.new_entry(self._source, candidate.option.zone, candidate.call, self._change.intent)
        entry = entry.in_region(candidate.zones) if candidate.others else replace(entry, slots=candidate.slots)
        self._change.journal.write(entry)
        self.entry, self._candidate = entry, candidate
        with self._in_doubt(f"The result of the request for {self._change.name} in {entry.where} is unknown."):
            ended = self._await(entry, sending.deliver(self._source, entry, not_after), queue_for)
        return self._close(ended if isinstance(ended, Failure) else self._read_back(entry, ended, sure=True))

    def settle(self, entry: Entry, queue_for: timedelta, not_after: datetime) -> Outcome | Failure:
        """Sees the request on record to its end, whether this run sent it or an earlier one."""
        change, self.entry = self._change, entry
        tell(self._source, f"Checking an earlier request in {entry.where}")
        with self._in_doubt(f"Could not look for {change.name} in {entry.where}."):
            sent = sending.recover(self._source, entry, not_after, still_wanted=entry.intent == change.intent)
            if sent is None:  # with no operation, nothing shows whose they are
                if not (found := change.requested(entry)):
                    return self._close(_NOTHING_THERE)
                elsewhere = [each for each in change.same_name(found).items if each.zone not in entry.zones]
                return self._close(change.already_there([*found, *elsewhere]))
            ended = self._await(entry, sent, queue_for)
        return self._close(ended if isinstance(ended, Failure) else self._read_back(entry, ended, sure=False))

    def withdraw(self) -> bool:
        """Takes back the open request if it is only queued, so that it cannot start to bill unwatched."""
        with contextlib.suppress(GpuhoundError, KeyboardInterrupt):
            if self.entry and self._change.withdraw(self.entry):
                self._close(_NOTHING_THERE)
                return True
        return False

    def on_interrupt(self) -> str:
        name, entry = self._change.name, self.entry
        if self.made_in:
            return f"{name} was {self._change.done_verb} in {self.made_in}."
        if entry is None:
            return f"No request is in progress, and nothing was {self._change.done_verb}."
        if self.withdraw():
            return f"The queued request for {name} in {entry.where} was withdrawn."
        return (
            f"A request to {self._change.verb} {name} in {entry.where} is in progress, and may yet succeed and bill. "
            "Run the same command again to see how it ended."
        )

    def _await(self, entry: Entry, sent: Operation | Failure, queue_for: timedelta) -> Operation | Failure:
        if isinstance(sent, Failure):
            return sent
        self.entry = entry = replace(entry, operation=sent.name)
        with contextlib.suppress(CloudError):  # the request id on record finds it too
            self._change.journal.write(entry)
        return self._change.follow(entry, sent, queue_for)

    def _read_back(self, entry: Entry, operation: Operation, *, sure: bool) -> Outcome | Failure:
        """`sure` is for a success just seen, which a read that finds nothing is not enough to overturn."""
        change, clock, size = self._change, self._source.clock, self._change.size(entry)
        narrowed = entry.narrowed(operation)
        where = narrowed.where
        caught_up = min(operation.end_time or clock.now(), clock.now()) + _READS_LAG
        with self._in_doubt(f"Google {change.done_verb} {change.name} in {where}, but it could not be read back."):
            own, others = poll(
                clock,
                change.made_by(entry, operation),
                lambda _: change.made_by(entry, operation),
                pending=lambda found: len(found[0]) < size,
                until=caught_up,
                pause=_POLL_SECONDS,
            )
            if sure and len(own) + len(others) < size:
                message = f"Google reports success in {where}, but {len(own)} of {size} are there."
                raise UndecidedError(message, f"{sending.RUN_AGAIN} Or look in {where}.")
            if not own:
                return change.already_there(others) if others else narrowed.located(_DELETED_SINCE)
            whole = self._candidate if len(own) == size else None
            result = change.verify(whole, own) if whole else change.recovered(entry, own)
            if isinstance(result, Outcome):
                result = leave_one(change, own, result)
        if isinstance(result, Failure):
            return narrowed.located(result)
        self.made_in = own[0].zone
        change.journal.note_made_in(self.made_in)
        return result

    def _close(self, result: Outcome | Failure) -> Outcome | Failure:
        self._change.journal.clear()
        self.entry = self._candidate = None
        return result

    @staticmethod
    @contextlib.contextmanager
    def _in_doubt(what: str) -> Iterator[None]:
        """While a request is open, a failed call is no refusal: something may exist."""
        try:
            yield
        except CloudError as problem:
            raise UndecidedError(f"{what} {problem.message}", sending.RUN_AGAIN) from None
