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

_Key = tuple[Read, str]


class Survey:
    """Its reads begin when it is made."""

    def __init__(self, scope: Scope, reads: Sequence[Read]) -> None:
        scope.transport.credentials.token()  # one clear error, before any thread starts
        self._scope, self._reads = scope, reads
        self._began = scope.transport.clock.local.now()
        self._outcomes: dict[_Key, ApiError | None] = {}
        self._first = self._start(scope.needs)

    def result(self) -> Snapshot:
        """A read that fails becomes a gap. If nothing could be read, its error is raised."""
        scope, needs = self._scope, self._scope.needs
        blank = Snapshot(project=scope.project, taken_at=self._began, parts=frozenset(), owners=needs.owners)
        snapshot = self._stored(self._first, needs, blank)
        _require_an_answer(self._outcomes)
        more = Needs.union(follow_up(snapshot) for follow_up in needs.then)
        if not needs.covers(more):
            snapshot = self._stored(self._start(more), more, snapshot)
        return replace(snapshot, taken_at=self._began + scope.transport.clock.offset)

    def _start(self, needs: Needs) -> dict[_Key, Pending[object]]:
        scope = replace(self._scope, needs=needs)
        impatient = replace(scope, transport=scope.transport.impatient())
        return {
            (read, key): Pending(partial(read.fetch, impatient if read.part in needs.optional else scope, key))
            for read in self._reads
            if read.part in needs.parts
            for key in dict.fromkeys(read.keys(scope) if read.keys else needs.keys_of(read.part))
            if (read, key) not in self._outcomes
        }

    def _stored(self, started: dict[_Key, Pending[object]], needs: Needs, snapshot: Snapshot) -> Snapshot:
        """In the order of the reads, so a read's `store` may use the parts before it."""
        gaps = list(snapshot.gaps)
        for (read, key), pending in started.items():
            try:
                value = pending.result()
            except ApiError as error:
                self._outcomes[read, key] = error
                gap = Gap.explained(read.part, error.message, _remedy(error, read, self._scope), key or None)
                gaps.append(replace(gap, disabled_api=error.failure.disabled_api))
                continue
            self._outcomes[read, key] = None
            if isinstance(value, Listed):
                if value.unreachable is not None:
                    gaps.append(Gap.left_out(read.part, value.unreachable, key or None))
                value = value.items
            snapshot = read.store(snapshot, key, value) if read.store else snapshot.with_entry(read.part, key, value)
        tried = {str(read.part) for read in self._reads if read.part in needs.parts}
        return replace(snapshot, parts=snapshot.parts | tried, gaps=tuple(gaps))


def _remedy(error: ApiError, read: Read, scope: Scope) -> Remedy:
    """Google does not always name the permission that it missed."""
    if error.failure.cause is Cause.PERMISSION and not error.failure.permission:
        return remedy(replace(error.failure, permission=read.permission), scope.project)
    return error.next_step


def _require_an_answer(outcomes: dict[_Key, ApiError | None]) -> None:
    informative = [error for (read, _), error in outcomes.items() if not read.secondary] or list(outcomes.values())
    errors = [error for error in informative if error]
    if errors and len(errors) == len(informative):
        raise errors[0]
