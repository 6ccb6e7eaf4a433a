"""A change that has been planned and not yet made."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from gpuhound.cloud.source import Source
from gpuhound.model.answers.plans import Outcome, Plan
from gpuhound.model.errors import InputError
from gpuhound.model.findings import NO_SUCH_VM, Assessment, Finding, Option, Severity, Verdict, unique, worst_verdict
from gpuhound.model.text.words import dollars

_NOT_FETCHED = "no list price loaded (--prices fetches them)"


@dataclass(frozen=True)
class Action:
    """Read `plan`, then call `apply`. Nothing changes before that."""

    plan: Plan
    _run: Callable[[], Outcome]
    basis: Mapping[str, object] = field(default_factory=dict, repr=False, compare=False)
    """What the plan rests on, named for a sentence. See `rechecked`."""

    def apply(self, *, commit: bool = False) -> Outcome:
        """`commit` is needed where the plan has a `commit_name`, because the action cannot be undone."""
        if not self.plan.changes_nothing:
            if self.plan.snapshot_taken_at:
                raise InputError("A snapshot or the demo cannot be changed.", "Add --dry-run to see the plan.")
            if self.plan.commit_name and not commit:
                raise InputError("This cannot be undone, so nothing was sent.", "Pass --commit as well as --yes.")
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


def cost(prices: Iterable[float | None], vms: int, length: timedelta | None, *, lacking: str = _NOT_FETCHED) -> str:
    """The rate, and the total where there is an end. `prices` are per VM and hour."""
    listed = set(prices)
    known = sorted(price * vms for price in listed if price is not None)
    if not known:
        return lacking

    def span(hours: float) -> str:
        return " to ".join(dict.fromkeys([dollars(known[0] * hours), dollars(known[-1] * hours)]))

    total = f", {span(length / timedelta(hours=1))} in all" if length else ""
    return f"{span(1)} an hour{total} at list prices" + ("; some places have none" if None in listed else "")


def cost_of(options: Iterable[Option], vms: int, length: timedelta | None) -> str:
    return cost((option.usd_per_hour for option in options), vms, length)
