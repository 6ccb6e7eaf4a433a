"""The one attempt loop behind every create and start: place after place, and round after round."""

import random
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from gpuhound.changes import sending
from gpuhound.changes.attempt_log import AttemptLog, undecided
from gpuhound.changes.attempt_order import AttemptOrder, Candidate
from gpuhound.changes.interface import Change
from gpuhound.changes.open_request import OpenRequest
from gpuhound.model import codes
from gpuhound.model.answers.plans import Outcome
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.findings import Finding, error, note
from gpuhound.model.refusals.failures import ApiError, Cause, Failure

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 30.0, 300.0
# Even with jitter, no shorter than the minute in which Google's rate quotas refill.
PAUSE_AFTER_TROUBLE_SECONDS = 80.0
STALE_PLAN = timedelta(seconds=30)
# The last round begins this long before the wait ends, since nothing is sent after that.
LAST_ROUND = timedelta(seconds=10)
# A run with no wait has no deadline. It tries every place, unless it stands still this long, as in a suspend.
STANDSTILL = timedelta(minutes=15)
# A region that answers with one of these has understood the request.
_ABOUT_STOCK = (Cause.STOCKOUT, Cause.PREEMPTED, Cause.VM_LOST)


@dataclass
class RetryLoop:
    change: Change[Any]
    planned: list[Candidate]
    fresh: Callable[[], list[Candidate]]
    """Surveys again."""
    _: KW_ONLY
    wait: timedelta | None = None
    spread: bool = True
    obstacles: Callable[[], Iterable[Finding]] = tuple
    """Why the latest survey left no place to try."""

    def __post_init__(self) -> None:
        self.planned_at = self.change.source.clock.now()

    def first(self) -> Candidate | None:
        """What the first request would ask."""
        order = AttemptOrder(spread=self.spread)
        order.start_round(self.planned)
        return order.next()

    def run(self) -> Outcome:
        run = _Run(self)  # its time counts from here, not from when it gets the lock
        try:
            with self.change.journal.locked():
                return self.change.around(run.outcome)
        except UndecidedError as doubt:  # another run holds the lock
            return undecided(self.change.source.project, doubt)


class _Run:
    def __init__(self, loop: RetryLoop) -> None:
        self._loop = loop
        self._change = loop.change
        self._clock = loop.change.source.transport.clock
        self._last_step = self._clock.now()
        self._deadline = self._last_step + (loop.wait or timedelta(0))
        self._first_round = True
        self._held_back = False
        """A request was due, but its time had passed."""
        self._understood = False
        """Some place failed for a cause that is known."""
        self._request = OpenRequest(loop.change)
        self._order = AttemptOrder(spread=loop.spread)
        self._log = AttemptLog(loop.change)
        self._candidates = loop.planned
        self._unplanned: list[Candidate] = []
        """What the latest survey found that nobody has agreed to."""
        self._trouble: CloudError | UndecidedError | None = None
        """What cut the latest round short."""

    def outcome(self) -> Outcome:
        try:
            outcome = self._rounds()
        except UndecidedError as doubt:
            if self._request.withdraw():
                doubt = UndecidedError(f"{doubt.message} It was still queued, and was withdrawn.", "Try again.")
            elif self._request.entry:
                self._log.left_open(self._request.entry.zones)
            outcome = undecided(self._change.source.project, doubt)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(self._request.on_interrupt()) from None
        return replace(outcome, attempts=tuple(self._log.attempts))

    def _rounds(self) -> Outcome:
        pause = FIRST_PAUSE_SECONDS
        while not (outcome := self._guarded_round()):
            if self._left <= LAST_ROUND or self._held_back or self._order.ruled_out(self._candidates):
                return self._give_up()
            if self._trouble:
                pause = max(pause, PAUSE_AFTER_TROUBLE_SECONDS)
            delay = min(self._left - LAST_ROUND, timedelta(seconds=pause * random.uniform(0.75, 1.25)))
            self._log.round_ended(delay, self._left, self._trouble)
            self._clock.sleep(delay.total_seconds())
            pause, self._first_round = min(pause * 1.5, LONGEST_PAUSE_SECONDS), False
        return outcome

    def _guarded_round(self) -> Outcome | None:
        """A passing failure must not end a long wait. One that waiting cannot fix, or one in the first round, does."""
        self._trouble = None
        try:
            return self._round()
        except (CloudError, UndecidedError) as trouble:
            under_way = self._request.entry or not self._first_round
            passing = trouble.failure.transient if isinstance(trouble, ApiError) else under_way
            if not (passing and self._loop.wait):
                raise
            self._trouble = trouble
            return None

    def _round(self) -> Outcome | None:
        seen: set[str] = set()  # an entry that could not be removed is read again
        while (entry := self._change.journal.read()) and entry.request_id not in seen:
            seen.add(entry.request_id)
            settled = self._request.settle(entry, self._left, self._send_by)
            self._log.settled(settled, self._request.made_in)
            if isinstance(settled, Outcome):
                return settled
        if seen or not self._first_round or self._clock.now() - self._loop.planned_at >= STALE_PLAN:
            self._survey(keep_to_plan=not (seen or self._loop.wait))
        if there := self._change.look():
            return there
        self._order.start_round(self._candidates)
        while not self._held_back and (candidate := self._order.next()):
            if self._change.too_late() or self._clock.now() > self._send_by:
                self._held_back = True
                break
            result = self._attempt(candidate)
            if outcome := result if isinstance(result, Outcome) else self._heed(candidate, result):
                return outcome
        return None

    def _survey(self, *, keep_to_plan: bool) -> None:
        """Only a plan that waits, or that an open request may have cut short, says that it may go beyond its list."""
        fresh, agreed = self._loop.fresh(), {each.purchase for each in self._loop.planned}
        self._unplanned = [each for each in fresh if keep_to_plan and each.purchase not in agreed]
        self._candidates = [each for each in fresh if not keep_to_plan or each.purchase in agreed]

    def _attempt(self, candidate: Candidate) -> Outcome | Failure:
        # With one place to go, its queue is the best place to wait.
        queue_for = self._left if len(self._candidates) == 1 else timedelta(0)
        began, slept = self._clock.now(), self._clock.slept
        ready = self._change.prepare(candidate, queue_for)
        # Waiting for Google, as for a snapshot, is no standstill. The polls take time of their own.
        waited = min(self._clock.now() - began, 2 * (self._clock.slept - slept))
        self._last_step += waited
        send_by, self._last_step = self._send_by, began + waited
        self._log.trying(candidate)
        result = ready if isinstance(ready, Failure) else self._request.send(ready, queue_for, send_by)
        self._log.ended(result, self._request.made_in)
        return result

    def _heed(self, candidate: Candidate, failure: Failure) -> Outcome | None:
        """None to go on to the next place."""
        if sending.too_late(failure):
            self._held_back = True
            return self._change.look()
        if failure.cause is Cause.ALREADY_EXISTS and not failure.status:  # ours gave way to another's
            there, gave_way = self._change.look(), note(codes.ALREADY_EXISTS, failure.message)
            return there and replace(there, findings=(*there.findings, gave_way))
        if (failure.unexplained or failure.cause is Cause.ALREADY_EXISTS) and (there := self._change.look()):
            return there
        if candidate.others and failure.cause not in _ABOUT_STOCK:
            self._order.fall_back(candidate, failure)
            self._log.falling_back()
            return None
        if failure.everywhere:
            return self._give_up()
        if self._change.another_place_may_work(failure):
            self._understood = True
            self._order.learn(candidate, failure)
            return None
        if failure.cause is Cause.SERVER and self._loop.wait:
            return None
        if failure.unexplained and not self._order.repeats(failure):
            self._order.learn(candidate, failure)
            if self._understood or not self._order.exhausted:
                return None
        raise sending.refusal(self._change.source, failure)

    def _give_up(self) -> Outcome:
        if self._trouble and (self._request.entry or not self._log.attempts):
            raise self._trouble
        if self._held_back and (late := self._change.too_late() or self._cut_off()):
            return self._log.gave_up("its time has passed", [late])
        if self._unplanned:
            option = self._unplanned[0].option
            message = f"{option.shape} in {option.zone} has become possible, but was not in the plan."
            outdated = error(codes.PLAN_OUTDATED, message, "Run the command again for a new plan.")
            return self._log.gave_up("the places in the plan are gone", [outdated])
        obstacles = () if self._candidates else self._loop.obstacles()
        return self._log.gave_up("every place is blocked", obstacles, self._trouble)

    def _cut_off(self) -> Finding | None:
        """A wait that has had its tries and then ends needs no explanation."""
        if self._log.attempts and not self._first_round:
            return None
        if self._loop.wait:
            message = "The wait ended before every place was tried, so nothing more was sent."
            return error(codes.PLAN_OUTDATED, message, "Pass a longer --wait, or none to try each place once.")
        message = "The time limit ran out, perhaps while this machine slept, so nothing more was sent."
        return error(codes.PLAN_OUTDATED, message, "Run the command again if you still want it.")

    @property
    def _send_by(self) -> datetime:
        latest = self._deadline if self._loop.wait else self._last_step + STANDSTILL
        return min(latest, self._change.send_by or latest)

    @property
    def _left(self) -> timedelta:
        return max(self._deadline - self._clock.now(), timedelta(0))
