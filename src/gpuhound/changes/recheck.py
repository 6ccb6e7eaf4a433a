"""Reading again before acting: a plan may have waited at a prompt for days."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from gpuhound.changes.action import Action
from gpuhound.changes.sending import CHANGE_WITHIN
from gpuhound.cloud.source import Source
from gpuhound.model import codes
from gpuhound.model.answers.plans import Outcome
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding, error, unique


def rechecked(source: Source, make_plan: Callable[[], Action]) -> Action:
    """An action that plans again when it is applied, and goes on only if the new plan rests on nothing new."""
    shown = make_plan()
    if shown.plan.changes_nothing:
        return shown

    def outdated(why: str, findings: Iterable[Finding] = ()) -> Outcome:
        cause = error(codes.PLAN_OUTDATED, why, "Run the command again for a new plan.")
        message = "Nothing was changed: the plan is out of date."
        unsettled = [each for each in shown.plan.findings if each.code == codes.OUTCOME_UNKNOWN]
        done, findings = None if unsettled else False, unique([cause, *unsettled, *findings])
        return Outcome(project=shown.plan.project, done=done, message=message, findings=findings)

    def run() -> Outcome:
        began = source.clock.now()
        try:
            latest = make_plan()
        except InputError as problem:  # it is gone, or its time has passed
            return outdated(problem.with_flags)
        if latest.plan.changes_nothing:
            outcome = latest.apply()
            return outdated(outcome.message, outcome.findings) if outcome.done is False else outcome
        if changes := [
            f"{name} is now {value}" + (f", not {shown.basis[name]}" if name in shown.basis else "")
            for name, value in latest.basis.items()
            if shown.basis.get(name) != value
        ]:
            return outdated(f"Since the plan was made: {'; '.join(changes)}.")
        if source.clock.now() - began > CHANGE_WITHIN:
            return outdated("Reading it again took too long, perhaps because this machine slept.")
        return latest.apply(commit=True)

    return replace(shown, _run=run)
