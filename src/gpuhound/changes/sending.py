"""Sending one change and finding out what became of it."""

import contextlib
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from gpuhound.changes.journal import Entry
from gpuhound.changes.polling import poll
from gpuhound.cloud.client.transport import not_found
from gpuhound.cloud.compute import operations
from gpuhound.cloud.compute.operations import Operation
from gpuhound.cloud.source import Source
from gpuhound.model.answers.plans import Call
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.refusals.failures import ApiError, Cause, Failure
from gpuhound.model.refusals.remedies import remedy
from gpuhound.model.text.commands import Remedy
from gpuhound.model.text.words import some

OPERATION_TIMEOUT = timedelta(minutes=30)
RESENDS = 2
GUARDED_TRIES = 6
MOST_FAILED_POLLS = 5
RATE_LIMIT_PAUSE_SECONDS = 20
# A change rests on what was read just before it.
CHANGE_WITHIN = timedelta(minutes=5)
# A request that has no operation after this long never arrived.
ARRIVAL = timedelta(minutes=2)
# Google does not say how long it remembers a request id; Batch promises an hour.
REMEMBERED = timedelta(hours=1)
RUN_AGAIN = "Run the same command again: it checks this request first, and creates nothing twice."
_SAYS_NOTHING = (Cause.UNAUTHENTICATED, Cause.PERMISSION, Cause.ALREADY_EXISTS, Cause.UNRECOGNISED)


def new_entry(source: Source, zone: str, call: Call, intent: str = "") -> Entry:
    return Entry(zone=zone, call=call, request_id=str(uuid.uuid4()), sent_at=source.clock.now(), intent=intent)


def deliver(
    source: Source,
    entry: Entry,
    not_after: datetime,
    *,
    in_doubt: bool = False,
    guard: Callable[[], None] | None = None,
) -> Operation | Failure:
    """The request's operation, or the failure that shows that it has none. No try is sent after `not_after`.

    Once a try is in doubt, a later refusal such as a 401 no longer shows that nothing happened.
    `guard` runs before every try but the first, and raises to prevent it.
    """
    problem = ""
    tries = GUARDED_TRIES if guard else 1 + RESENDS
    for number in range(1, tries + 1):
        if guard and number > 1:
            guard()
        try:
            return operations.start(source.compute, entry.call, entry.request_id, not_after, once=guard is not None)
        except ApiError as error:
            failure, problem = error.failure, error.message
            retry_is_ours = guard and failure.transient and number < tries
            if not ((in_doubt := in_doubt or error.maybe_applied) or retry_is_ours):
                return replace(failure, message=error.message)
        except CloudError as error:  # the token could not be renewed, perhaps after a try
            raise _unknown(entry, error.message) from None
        name_taken = failure.cause is Cause.ALREADY_EXISTS and number == tries
        if name_taken or too_late(failure):  # an earlier try may still be on its way
            now = source.clock.now()
            source.clock.sleep(max(min(not_after, now) + ARRIVAL - now, timedelta(0)).total_seconds())
        try:
            if operation := operations.find_operation(source.compute, entry.zone, entry.request_id):
                return operation
            if name_taken or not (failure.transient or failure.cause in _SAYS_NOTHING):
                return failure
        except CloudError:
            pass
        source.clock.sleep(2)
    raise _unknown(entry, problem)


def too_late(failure: Failure) -> bool:
    """It was held back because its deadline had passed."""
    return failure.cause is Cause.TIMED_OUT


def watch(source: Source, entry: Entry, operation: Operation, until: datetime) -> Operation:
    """The operation when it has ended, or as it is at `until`."""
    pause, failed_polls = 0.25, 0

    def read(latest: Operation) -> Operation:
        nonlocal pause, failed_polls
        pause = min(pause * 1.5, 3)
        try:
            latest = source.compute.get(f"{operations.path_in(entry.zone)}/{latest.name}", Operation)
            failed_polls = 0
        except CloudError as error:
            if isinstance(error, ApiError) and error.failure.cause is Cause.RATE_LIMIT:
                pause = RATE_LIMIT_PAUSE_SECONDS
            elif (failed_polls := failed_polls + 1) >= MOST_FAILED_POLLS:
                raise _unknown(entry, error.message) from None
        return latest

    return poll(source.clock, operation, read, pending=lambda each: not each.done, until=until, pause=lambda: pause)


def finish(source: Source, entry: Entry, operation: Operation, timeout: timedelta = OPERATION_TIMEOUT) -> Operation:
    """The operation when it has ended."""
    operation = watch(source, entry, operation, source.clock.now() + timeout)
    if not operation.done:
        raise _unknown(entry, f"Operation {operation.name} has not ended.")
    return operation


def follow(source: Source, entry: Entry, operation: Operation) -> Failure | None:
    """Waits for the operation to end. None means that it succeeded."""
    return finish(source, entry, operation).failure


def operation_of(source: Source, entry: Entry) -> Operation | None:
    if entry.operation:
        return operations.read_operation(source.compute, entry.zone, entry.operation)
    return operations.find_operation(source.compute, entry.zone, entry.request_id)


def recover(source: Source, entry: Entry, not_after: datetime, *, still_wanted: bool) -> Operation | Failure | None:
    """The operation of an earlier run's entry. None if nothing of it can still be under way."""
    age = source.clock.now() - entry.sent_at
    still_wanted = still_wanted and source.clock.now() <= not_after
    try:
        if (operation := operation_of(source, entry)) or entry.operation:
            return operation
        if age >= ARRIVAL:
            return None
        if not still_wanted:
            source.clock.sleep(min(ARRIVAL - age, ARRIVAL).total_seconds())
            return operation_of(source, entry)
    except CloudError as error:
        if age >= REMEMBERED:
            return None  # whatever it made is listed by now
        if not still_wanted:
            raise _unknown(entry, error.message) from None
    return deliver(source, entry, not_after, in_doubt=True)


def apply(source: Source, zone: str, call: Call, advice: str = "", guard: Callable[[], None] | None = None) -> None:
    """For what is not a create, and so cannot buy twice. `advice` is the remedy if Google calls it invalid."""
    entry = new_entry(source, zone, call)
    request = f"{call.method} {call.url.rpartition(f'/{zone}/')[2]}"
    with on_interrupt(f"A request is in progress in {zone}, and may yet take effect: {request}."):
        sent = deliver(source, entry, entry.sent_at + CHANGE_WITHIN, guard=guard)
        failure = follow(source, entry, sent) if isinstance(sent, Operation) else sent
    if failure and too_late(failure):
        raise refusal(source, failure, "Run the command again.")
    if failure:
        raise refusal(source, failure, advice if failure.cause is Cause.BAD_REQUEST else "")


def delete(source: Source, zone: str, call: Call) -> None:
    """By id, so one that is gone already is what was wanted."""
    try:
        apply(source, zone, call)
    except ApiError as problem:
        if not not_found(problem):
            raise


def apply_together(source: Source, zone: str, calls: Iterable[Call], timeout: timedelta) -> list[Failure]:
    """Those that fail, of slow changes that Google can work on side by side. All have ended when this returns."""
    entries = [new_entry(source, zone, call) for call in calls]
    sent = [(entry, deliver(source, entry, entry.sent_at + CHANGE_WITHIN)) for entry in entries]
    ends = (each if isinstance(each, Failure) else finish(source, entry, each, timeout).failure for entry, each in sent)
    return [failure for failure in ends if failure]


@contextlib.contextmanager
def reading_back(look: Remedy) -> Iterator[None]:
    """After a change has succeeded, a failed read is no reason to try again. `look` is the command that shows it."""
    with on_interrupt(f"Google accepted the change. `{look}` shows it."):
        try:
            yield
        except CloudError as error:
            raise UndecidedError(f"Google accepted it, but it could not be read back. {error.message}", look) from None


@contextlib.contextmanager
def on_interrupt(message: str) -> Iterator[None]:
    """Ctrl-C says where things stand."""
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(message) from None


def refusal(source: Source, failure: Failure, advice: str = "") -> ApiError:
    return ApiError(failure, failure.message, advice or remedy(failure, source.project))


def not_answered(unreachable: Sequence[str]) -> str:
    """For a list that lacks these places, or places that Google does not name."""
    return f"{some(unreachable) or 'some zones'} did not answer."


def _unknown(entry: Entry, problem: str) -> UndecidedError:
    message = f"Could not find out the result of the request in {entry.where}. {problem}"
    return UndecidedError(message, f"{RUN_AGAIN} Or look in {entry.where}.")
