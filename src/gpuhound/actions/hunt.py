"""The one attempt loop behind every create: place after place, and round after round."""

import random
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Any

from msgspec.structs import replace

from gpuhound.actions import sending
from gpuhound.actions.flight import Flight
from gpuhound.actions.quarry import Quarry
from gpuhound.actions.route import Candidate, Route, another_place_may_work
from gpuhound.actions.tally import Tally, undecided
from gpuhound.model import codes
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.failures import ApiError, Cause, Failure
from gpuhound.model.findings import Finding, error
from gpuhound.model.plans import Outcome

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 30.0, 300.0
# Even with jitter, no shorter than the minute in which Google's rate quotas refill.
PAUSE_AFTER_TROUBLE_SECONDS = 80.0
STALE_PLAN = timedelta(seconds=30)
_MAY_LEAVE_SOMETHING = (Cause.ALREADY_EXISTS, Cause.SERVER, Cause.UNRECOGNISED)


@dataclass
class Hunt:
    quarry: Quarry[Any]
    planned: list[Candidate]
    fresh: Callable[[], list[Candidate]]
    """Surveys again."""
    _: KW_ONLY
    wait: timedelta | None = None
    spread: bool = True
    obstacles: Callable[[], Iterable[Finding]] = tuple
    """Why the latest survey left no place to try."""

    def __post_init__(self) -> None:
        self.planned_at = self.quarry.source.clock.now()

    def run(self) -> Outcome:
        try:
            with self.quarry.journal.locked():
                return _Run(self).outcome()
        except UndecidedError as doubt:  # another run holds the lock
            return undecided(self.quarry.source.project, doubt)


class _Run:
    def __init__(self, hunt: Hunt) -> None:
        self._hunt = hunt
        self._quarry = hunt.quarry
        self._clock = hunt.quarry.source.clock
        self._deadline = self._clock.now() + (hunt.wait or timedelta(0))
        self._flight = Flight(hunt.quarry)
        self._route = Route(spread=hunt.spread)
        self._tally = Tally(hunt.quarry)
        self._candidates = hunt.planned
        self._unplanned: list[Candidate] = []
        """What the latest survey found that nobody has agreed to."""
        self._trouble: CloudError | UndecidedError | None = None
        """What cut the latest round short."""

    def outcome(self) -> Outcome:
        try:
            outcome = self._rounds()
        except UndecidedError as doubt:
            if self._flight.withdraw():
                doubt = UndecidedError(f"{doubt.message} It was still queued, and was withdrawn.", "Try again.")
            elif self._flight.entry:
                self._tally.left_open(self._flight.entry.zone)
            outcome = undecided(self._quarry.source.project, doubt)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(self._flight.on_interrupt()) from None
        return replace(outcome, attempts=tuple(self._tally.attempts))

    def _rounds(self) -> Outcome:
        pause, first = FIRST_PAUSE_SECONDS, True
        while not (outcome := self._guarded_round(first=first)):
            if not self._left or self._route.ruled_out(self._candidates):
                return self._give_up()
            if self._trouble:
                pause = max(pause, PAUSE_AFTER_TROUBLE_SECONDS)
            nap = min(self._left, timedelta(seconds=pause * random.uniform(0.75, 1.25)))
            self._tally.round_ended(nap, self._left, self._trouble)
            self._clock.sleep(nap.total_seconds())
            pause, first = min(pause * 1.5, LONGEST_PAUSE_SECONDS), False
        return outcome

    def _guarded_round(self, *, first: bool) -> Outcome | None:
        """A bad minute must not end a night's wait. What no wait can mend, or what spoils the start, ends it."""
        self._trouble = None
        try:
            return self._round(first=first)
        except (CloudError, UndecidedError) as trouble:
            passing = trouble.failure.transient if isinstance(trouble, ApiError) else self._flight.entry or not first
            if not (passing and self._hunt.wait):
                raise
            self._trouble = trouble
            return None

    def _round(self, *, first: bool) -> Outcome | None:
        if unsettled := self._quarry.journal.read():
            settled = self._flight.settle(unsettled, self._left)
            self._tally.settled(settled)
            if isinstance(settled, Outcome):
                return settled
        if unsettled or not first or self._clock.now() - self._hunt.planned_at >= STALE_PLAN:
            self._survey(keep_to_plan=not (unsettled or self._hunt.wait))
        if there := self._quarry.look():
            return there
        self._route.start_round(self._candidates)
        while candidate := self._route.next():
            if late := self._quarry.too_late():
                return self._tally.gave_up("its time has passed", [late])
            result = self._attempt(candidate)
            if outcome := result if isinstance(result, Outcome) else self._heed(candidate, result):
                return outcome
            if not first and self._clock.now() > self._deadline:  # every place gets one try, however short the wait
                break
        return None

    def _survey(self, *, keep_to_plan: bool) -> None:
        """Only a plan that waits, or that an open request may have cut short, says that it may go beyond its list."""
        fresh, agreed = self._hunt.fresh(), {each.purchase for each in self._hunt.planned}
        self._unplanned = [each for each in fresh if keep_to_plan and each.purchase not in agreed]
        self._candidates = [each for each in fresh if not keep_to_plan or each.purchase in agreed]

    def _attempt(self, candidate: Candidate) -> Outcome | Failure:
        # With one place to go, its queue is the best place to wait.
        linger = self._left if len(self._candidates) == 1 else timedelta(0)
        ready = self._quarry.prepare(candidate, linger)
        self._tally.trying(candidate.option)
        result = ready if isinstance(ready, Failure) else self._flight.send(ready, linger)
        self._tally.ended(result)
        return result

    def _heed(self, candidate: Candidate, failure: Failure) -> Outcome | None:
        """None to go on to the next place."""
        if failure.global_quota:
            return self._give_up()
        if another_place_may_work(failure):
            self._route.learn(candidate.option, failure)
            return None
        if failure.cause in _MAY_LEAVE_SOMETHING and (there := self._quarry.look()):
            return there
        if failure.cause is Cause.SERVER and self._hunt.wait:
            return None
        raise sending.refusal(self._quarry.source, failure)

    def _give_up(self) -> Outcome:
        if self._trouble and (self._flight.entry or not self._tally.attempts):
            raise self._trouble
        if self._unplanned:
            option = self._unplanned[0].option
            message = f"{option.shape} in {option.zone} has become possible, but was not in the plan."
            outdated = error(codes.PLAN_OUTDATED, message, "Run the command again for a new plan.")
            return self._tally.gave_up("the places in the plan are gone", [outdated])
        obstacles = () if self._candidates else self._hunt.obstacles()
        return self._tally.gave_up("every place is blocked", obstacles, self._trouble)

    @property
    def _left(self) -> timedelta:
        return max(self._deadline - self._clock.now(), timedelta(0))
