"""What the retry loop has tried: told as it happens, and summed up at the end."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from msgspec.structs import replace

from gpuhound.changes import sending
from gpuhound.changes.attempt_order import Candidate, concerned
from gpuhound.changes.interface import Change
from gpuhound.cloud.source import Source
from gpuhound.model import codes
from gpuhound.model.answers.plans import Attempt, Event, Outcome
from gpuhound.model.errors import GpuhoundError, UndecidedError
from gpuhound.model.findings import Finding, unique, warning, with_remedy
from gpuhound.model.refusals.failure_finding import failure_finding
from gpuhound.model.refusals.failures import Cause, Failure
from gpuhound.model.refusals.remedies import meaning
from gpuhound.model.text.times import duration_text
from gpuhound.model.text.words import counted, either, some

UNKNOWN = "unknown"


def tell(source: Source, text: str) -> None:
    """A line of progress, with the time for whoever reads it in the morning."""
    source.report(Event(f"{source.clock.now().astimezone():%H:%M:%S}  {text}"))


def undecided(project: str, doubt: UndecidedError) -> Outcome:
    finding = warning(codes.OUTCOME_UNKNOWN, doubt.message, doubt.next_step)
    return Outcome(project=project, done=None, message="Stopped, to avoid creating it twice.", findings=(finding,))


class AttemptLog:
    def __init__(self, change: Change[Any]) -> None:
        self._change = change
        self._source = change.source
        self._reasons: dict[tuple[Cause, str | None], Finding] = {}
        self._reasons_before = self._reasons
        self._rounds = 0
        self._began = self._source.clock.now()
        self.attempts: list[Attempt] = []

    def trying(self, candidate: Candidate) -> None:
        self._began, option = self._source.clock.now(), candidate.option
        self.attempts += (Attempt(zone, UNKNOWN, option.machine_type) for zone in candidate.zones)
        tell(self._source, f"Trying {either(candidate.zones)}: {option.shape}")

    def ended(self, result: Outcome | Failure, made_in: str | None) -> None:
        """`made_in` is None for an outcome that is about someone else's. A zone that Google passed over is left out."""
        asked, self.attempts = self._open, [each for each in self.attempts if each.outcome != UNKNOWN]
        zones, machine_type = tuple(each.zone for each in asked), asked[0].machine_type
        if isinstance(result, Outcome):
            taken = [zone for zone in zones if any(vm.zone == zone for vm in result.instances)] or zones
            outcome = self._change.done_verb if made_in else Cause.ALREADY_EXISTS.value
            self.attempts += (Attempt(zone, outcome, machine_type) for zone in ([made_in] if made_in else taken))
            return
        if sending.too_late(result):
            return
        outcome = result.cause.value
        self.attempts += (Attempt(zone, outcome, machine_type, result.message) for zone in concerned(zones, result))
        self._reasons_before = self._reasons
        self._reasons = self._reasons | {(result.cause, result.metric): self._finding(result)}
        hint = f"; Google suggests {some(result.zones_available)}" if result.zones_available else ""
        took = duration_text(self._source.clock.now() - self._began)
        tell(self._source, f"  {' '.join(filter(None, [result.cause.value, result.metric]))} after {took}{hint}")

    def falling_back(self) -> None:
        """What each zone answers takes the place of the region's refusal."""
        self._reasons = self._reasons_before
        tell(self._source, "  Asking one zone at a time instead")

    def left_open(self, zones: Iterable[str]) -> None:
        if not self._open:
            self.attempts += (Attempt(zone, UNKNOWN) for zone in zones)

    def settled(self, result: Outcome | Failure, made_in: str | None) -> None:
        """What came of the open request. It counts as an attempt only if this run sent it."""
        if self._open:
            self.ended(result, made_in)

    def round_ended(self, wait: timedelta, left: timedelta, trouble: GpuhoundError | None) -> None:
        self._rounds += 1
        if trouble:
            tell(self._source, f"Round ended early: {trouble.message}")
        so_far = f"{counted(len(self.attempts), 'attempt')} so far" if self.attempts else "no place to try yet"
        tell(self._source, f"Round {self._rounds}: {so_far}. Next in {duration_text(wait)}; {duration_text(left)} left")

    def gave_up(self, why: str, obstacles: Iterable[Finding], trouble: GpuhoundError | None = None) -> Outcome:
        """`why` is the reason if nothing was tried."""
        findings = [*self._reasons.values(), *obstacles]
        if trouble:
            findings.append(
                warning(codes.UNREADABLE, f"The last round ended early: {trouble.message}", trouble.next_step)
            )
        why = f"{counted(len(self.attempts), 'attempt')} failed" if self.attempts else why
        message = f"{self._change.name} was not {self._change.done_verb}: {why}."
        return Outcome(project=self._source.project, done=False, message=message, findings=unique(findings))

    @property
    def _open(self) -> list[Attempt]:
        """One for each zone of the request whose result is not known yet."""
        return [each for each in self.attempts if each.outcome == UNKNOWN]

    def _finding(self, failure: Failure) -> Finding:
        finding = failure_finding(failure, self._source.project)
        if failure.cause in (Cause.STOCKOUT, Cause.PREEMPTED):
            finding = with_remedy(finding, self._change.after_stockout(failure) or finding.next_step)
        elif failure.cause is Cause.VM_LOST:
            finding = with_remedy(finding, "Find out who deleted it, then run the command again.")
        # A failure that gpuhound saw for itself has no status, and is not Google's text.
        message = f"{meaning(failure)} Google says: {failure.message}" if failure.status else failure.message
        if failure.cause is Cause.STOCKOUT:  # Google's words add nothing, and each attempt keeps them
            zones = dict.fromkeys(each.zone for each in self.attempts if each.outcome == failure.cause.value)
            message = f"Out of stock for now: {some(list(zones))}."
        return replace(finding, message=message, region=None)  # it stands for every region that failed alike
