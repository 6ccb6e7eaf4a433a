"""Fills a snapshot by running the reads that a question needs, in one concurrent wave."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from gpuhound.cloud.client.wave import Pending
from gpuhound.cloud.compute.project import Listed
from gpuhound.cloud.interface import Read, Scope
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Gap, Snapshot
from gpuhound.model.refusals.failures import ApiError, Cause
from gpuhound.model.refusals.remedies import remedy
from gpuhound.model.text.commands import Remedy


def survey(scope: Scope, reads: Sequence[Read]) -> Snapshot:
    """A read that fails becomes a gap. If nothing could be read, its error is raised."""
    scope.transport.credentials.token()  # one clear error, before any thread starts
    clock, needs = scope.transport.clock, scope.needs
    began = clock.local.now()
    blank = Snapshot(project=scope.project, taken_at=began, parts=frozenset(), owners=needs.owners)
    outcomes: dict[tuple[Read, str], ApiError | None] = {}
    snapshot = _wave(scope, reads, blank, outcomes)
    _require_an_answer(outcomes)
    more = Needs.union(follow_up(snapshot) for follow_up in needs.then)
    if not needs.covers(more):
        snapshot = _wave(replace(scope, needs=more), reads, snapshot, outcomes)
    return replace(snapshot, taken_at=began + clock.offset)


def _wave(
    scope: Scope, reads: Sequence[Read], snapshot: Snapshot, outcomes: dict[tuple[Read, str], ApiError | None]
) -> Snapshot:
    """Values are stored in the order of `reads`, so a read's `store` may use the parts before it."""
    needs = scope.needs
    wanted = [read for read in reads if read.part in needs.parts]
    impatient = replace(scope, transport=scope.transport.impatient())
    started = {
        (read, key): Pending(partial(read.fetch, impatient if read.part in needs.optional else scope, key))
        for read in wanted
        for key in dict.fromkeys(read.keys(scope) if read.keys else needs.keys_of(read.part))
        if (read, key) not in outcomes
    }
    gaps = list(snapshot.gaps)
    for (read, key), pending in started.items():
        try:
            value = pending.result()
        except ApiError as error:
            outcomes[read, key] = error
            gap = Gap.explained(read.part, error.message, _remedy(error, read, scope), key or None)
            gaps.append(replace(gap, disabled_api=error.failure.disabled_api))
            continue
        outcomes[read, key] = None
        if isinstance(value, Listed):
            if value.unreachable is not None:
                gaps.append(Gap.left_out(read.part, value.unreachable, key or None))
            value = value.items
        snapshot = read.store(snapshot, key, value) if read.store else snapshot.with_entry(read.part, key, value)
    return replace(snapshot, parts=snapshot.parts | {str(read.part) for read in wanted}, gaps=tuple(gaps))


def _remedy(error: ApiError, read: Read, scope: Scope) -> Remedy:
    """Google does not always name the permission that it missed."""
    if error.failure.cause is Cause.PERMISSION and not error.failure.permission:
        return remedy(replace(error.failure, permission=read.permission), scope.project)
    return error.next_step


def _require_an_answer(outcomes: dict[tuple[Read, str], ApiError | None]) -> None:
    informative = [error for (read, _), error in outcomes.items() if not read.secondary] or list(outcomes.values())
    errors = [error for error in informative if error]
    if errors and len(errors) == len(informative):
        raise errors[0]
