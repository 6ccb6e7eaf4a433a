"""Leaving one, when two machines have created the same name in different zones."""

from datetime import timedelta

from msgspec.structs import replace

from gpuhound.changes.attempt_log import tell
from gpuhound.changes.interface import Change, R
from gpuhound.changes.sending import RUN_AGAIN
from gpuhound.model import codes
from gpuhound.model.answers.plans import Outcome
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.findings import Finding, error, unique, warning
from gpuhound.model.refusals.failures import Cause, Failure
from gpuhound.model.text.words import some

_LIST_LAG_SECONDS = 1
_POLL_SECONDS = 5
_MOST_FAILED_LISTS = 6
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
    if not any(each.status in _READY for each in others):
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
    clock.sleep(_LIST_LAG_SECONDS)
    began, ready_since = clock.now(), None
    while others := _duplicates(change, own):
        contested = {each.name for each in others}
        older = min(map(_age, others)) < min(_age(each) for each in own if each.name in contested)
        if any(each.status in _READY for each in others):
            ready_since = ready_since or clock.now()
            if older or clock.now() - ready_since >= _GRACE:
                break
        elif not (older and any(each.status in _STARTING for each in others)) or clock.now() - began >= _START:
            break
        clock.sleep(_POLL_SECONDS)
    return others


def _duplicates(change: Change[R], own: list[R], tries: int = _MOST_FAILED_LISTS) -> list[R]:
    try:
        listed = change.same_name(own)
    except CloudError:
        if tries == 1:
            raise
        change.source.clock.sleep(_POLL_SECONDS)
        return _duplicates(change, own, tries - 1)
    ids = {each.id for each in own}
    others = [each for each in listed.items if each.id not in ids and each.status not in _LEAVING]
    if not others and listed.unreachable is not None:
        raise CloudError(f"{some(listed.unreachable) or 'some zones'} did not answer.")
    return others


def _age(item: R) -> tuple[float, int]:
    """Both makers work out the same order from it."""
    return item.created_at.timestamp() if item.created_at else 0, int(item.id or 0)


def _with(outcome: Outcome, finding: Finding) -> Outcome:
    return replace(outcome, findings=unique([*outcome.findings, finding]))
