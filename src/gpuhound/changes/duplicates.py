"""Leaving one, when two machines have created the same name in different zones."""

from datetime import timedelta

from msgspec.structs import replace

from gpuhound.changes.attempt_log import tell
from gpuhound.changes.interface import Change, R
from gpuhound.changes.polling import poll
from gpuhound.changes.sending import RUN_AGAIN, not_answered
from gpuhound.cloud.compute.project import Listed
from gpuhound.model import codes
from gpuhound.model.answers.plans import Outcome
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.findings import Finding, error, unique, warning
from gpuhound.model.refusals.failures import Cause, Failure
from gpuhound.model.text.words import some

_LIST_LAG_SECONDS = 1
_POLL_SECONDS = 5
_FAILING_LISTS = timedelta(seconds=25)
# The younger one gives way within seconds, unless its maker looked before ours was listed.
_GRACE = timedelta(seconds=30)
# An older one that is still starting may yet fail.
_START = timedelta(minutes=5)
_READY = ("RUNNING", "READY")
_STARTING = ("PROVISIONING", "STAGING", "CREATING")
_LEAVING = ("STOPPING", "DELETING")


def leave_one(change: Change[R], own: list[R], outcome: Outcome) -> Outcome | Failure:
    """The older stays, and the maker of the younger deletes it. Nobody deletes another's."""
    if change.delete_call(own[0]) is None:
        return outcome
    name, zone = some([each.name for each in own]), own[0].zone
    try:
        others = _lasting_duplicates(change, own)
    except CloudError as problem:
        doubt = f"could not make sure that nobody else did at the same time: {problem.message}"
        raise UndecidedError(f"Created {name} in {zone}, but {doubt}", RUN_AGAIN) from None
    if not others:
        return outcome
    also = f"Another request created {some([each.name for each in others])} in {others[0].zone} at the same time."
    if not _any_is(_READY, others):
        advice = "If gpuhound sent it, that run deletes it. Run the command again to see."
        return _with(outcome, warning(codes.ALREADY_EXISTS, f"{also} It is {others[0].status}.", advice))
    if not change.undo(own):
        both = error(codes.ALREADY_EXISTS, f"{also} Both bill.", "Delete the one that you do not need.")
        return replace(_with(outcome, both), done=False)
    message = f"{also} The one that this run created in {zone} was deleted."
    tell(change.source, f"  {message}")
    return Failure(cause=Cause.ALREADY_EXISTS, message=message)


def _lasting_duplicates(change: Change[R], own: list[R]) -> list[R]:
    """The duplicates that are left when waiting longer would not help."""
    clock = change.source.clock

    def older(others: list[R]) -> bool:
        contested = {each.name for each in others}
        return min(map(_age, others)) < min(_age(each) for each in own if each.name in contested)

    def may_yet_fail(others: list[R]) -> bool:
        return _any_is(_STARTING, others) and not _any_is(_READY, others) and older(others)

    def may_yet_give_way(others: list[R]) -> bool:
        return _any_is(_READY, others) and not older(others)

    def read(_: object = None) -> list[R]:
        return _duplicates(change, own)

    clock.sleep(_LIST_LAG_SECONDS)
    others = poll(clock, read(), read, pending=may_yet_fail, until=clock.now() + _START, pause=_POLL_SECONDS)
    return poll(clock, others, read, pending=may_yet_give_way, until=clock.now() + _GRACE, pause=_POLL_SECONDS)


def _duplicates(change: Change[R], own: list[R]) -> list[R]:
    def read(_: object = None) -> Listed[R] | CloudError:
        try:
            return change.same_name(own)
        except CloudError as problem:
            return problem

    def failed(result: object) -> bool:
        return isinstance(result, CloudError)

    clock, ids = change.source.clock, {each.id for each in own}
    listed = poll(clock, read(), read, pending=failed, until=clock.now() + _FAILING_LISTS, pause=_POLL_SECONDS)
    if isinstance(listed, CloudError):
        raise listed
    others = [each for each in listed.items if each.id not in ids and each.status not in _LEAVING]
    if not others and listed.unreachable is not None:
        raise CloudError(not_answered(listed.unreachable))
    return others


def _any_is(statuses: tuple[str, ...], items: list[R]) -> bool:
    return any(each.status in statuses for each in items)


def _age(item: R) -> tuple[float, int]:
    """Both makers work out the same order from it."""
    return item.created_at.timestamp() if item.created_at else 0, int(item.id or 0)


def _with(outcome: Outcome, finding: Finding) -> Outcome:
    return replace(outcome, findings=unique([*outcome.findings, finding]))
