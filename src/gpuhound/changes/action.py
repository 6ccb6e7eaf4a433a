"""A change that has been planned and not yet made."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Self

from gpuhound.cloud.source import Source
from gpuhound.model.answers.plans import Cost, Outcome, Plan
from gpuhound.model.errors import InputError
from gpuhound.model.findings import NO_SUCH_VM, Assessment, Finding, Option, Severity, Verdict, unique, worst_verdict
from gpuhound.model.text.words import dollars

_NOT_FETCHED = "no list price loaded (--prices fetches them)"


@dataclass(frozen=True)
class Action:
    """Read `plan`, then call `apply`. Nothing changes before that."""

    plan: Plan
    _run: Callable[[], Outcome] = field(repr=False)
    basis: Mapping[str, object] = field(default_factory=dict, repr=False, compare=False)
    """What the plan rests on, named for a sentence. See `rechecked`."""

    def apply(self, *, commit: bool = False) -> Outcome:
        """`commit` is needed where the plan has a `commit_name`, because the action cannot be undone."""
        if not self.plan.changes_nothing:
            if self.plan.snapshot_taken_at:
                raise InputError(
                    "A snapshot or the demo cannot be changed.", "To see the plan, use <--dry-run|action.plan>."
                )
            if self.plan.commit_name and not commit:
                raise InputError(
                    "This cannot be undone, so nothing was sent.", "Pass <--commit as well as --yes|commit=True>."
                )
        return self._run()


def no_op(outcome: Outcome) -> Action:
    """An action with nothing to send: it is blocked, or done already."""
    plan = Plan(project=outcome.project, title=outcome.message, findings=outcome.findings, changes_nothing=True)
    return Action(plan, lambda: outcome)


def refused(source: Source, message: str, findings: Iterable[Finding], verdict: Verdict = Verdict.BLOCKED) -> Action:
    done = None if verdict is Verdict.UNKNOWN else False
    return no_op(Outcome(project=source.project, done=done, message=message, findings=unique(findings)))


def over_the_limits(source: Source, consequence: str, findings: Iterable[Finding]) -> Action:
    return refused(source, f"{consequence}: it is outside the team's limits.", findings)


def blockers(answer: Assessment) -> list[Finding]:
    """What blocks the request, and what blocks the best zone for each cause."""
    if worst_verdict(each for each in answer.findings if each.code in NO_SUCH_VM) is Verdict.BLOCKED:
        return list(answer.findings)  # no quota would help, so none is suggested
    offering = [each for each in answer.options if each.offered]
    causes: dict[tuple[str | None, ...], Finding] = {}
    for option in offering or answer.options:
        for finding in option.findings:
            if finding.severity is Severity.ERROR or option is answer.best:
                causes.setdefault((finding.code, finding.metric, finding.field, finding.constraint), finding)
    return [*answer.findings, *causes.values()]


@dataclass(frozen=True)
class Estimate:
    """What a plan costs, in numbers and in words."""

    prices: frozenset[float | None]
    """For one VM and hour, in each place."""
    vms: int
    length: timedelta | None
    lacking: str = _NOT_FETCHED
    """What to say if none is known."""

    @classmethod
    def of(cls, options: Iterable[Option], vms: int, length: timedelta | None) -> Self:
        return cls(frozenset(option.usd_per_hour for option in options), vms, length)

    @property
    def cost(self) -> Cost | None:
        if not (rates := self._span(timedelta(hours=1))):
            return None
        totals, complete = self._span(self.length), None not in self.prices
        return Cost(
            min_usd_per_hour=rates[0],
            max_usd_per_hour=rates[-1] if complete else None,
            min_usd_total=totals[0] if totals else None,
            max_usd_total=totals[-1] if totals and complete else None,
        )

    def __str__(self) -> str:
        def text(length: timedelta | None) -> str:
            return " to ".join(dict.fromkeys(map(dollars, self._span(length))))

        if not (rate := text(timedelta(hours=1))):
            return self.lacking
        total = f", {text(self.length)} in all" if self.length else ""
        return f"{rate} an hour{total} at list prices" + ("; some places have none" if None in self.prices else "")

    def _span(self, length: timedelta | None) -> tuple[float, ...]:
        if length is None or not (known := [price for price in self.prices if price is not None]):
            return ()
        return tuple(round(price * self.vms * (length / timedelta(hours=1)), 5) for price in (min(known), max(known)))
