"""Showing a plan, asking, and applying it."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from datetime import timedelta

import click
from msgspec.structs import replace

import gpuhound
from gpuhound.cli.run import Run
from gpuhound.model.answers.plans import Outcome, Plan
from gpuhound.model.errors import CloudError, InputError
from gpuhound.model.findings import Verdict
from gpuhound.render.text.plans import outcome_lines, plan_lines

_VERDICTS = {True: None, False: Verdict.BLOCKED, None: Verdict.UNKNOWN}
_UNCHANGED = "Nothing was changed."
LONG_ENOUGH_TO_LOOK_AWAY = timedelta(minutes=2)


def act(run: Run, make_plan: Callable[["gpuhound.Session"], "gpuhound.Action"], *, spends: bool = True) -> int:
    if run.session.offline and not run.dry_run:
        raise InputError("A snapshot or the demo cannot be changed.", "To see the plan, use --dry-run.")
    will_ask = not (run.yes or run.dry_run) and all(each and each.isatty() for each in (sys.stdin, sys.stderr))
    if will_ask and spends:
        run.session.want_prices(needed=False)
    action = make_plan(run.session)
    plan = action.plan
    if plan.changes_nothing:
        return _show(run, action.apply())
    if run.unreported_defaults:
        plan, run.unreported_defaults = replace(plan, facts=plan.facts | {"Defaults": run.unreported_defaults}), ""
    if run.dry_run:
        return run.show(plan, lambda: plan_lines(plan, run.screen, with_requests=True))
    run.tell([*plan_lines(plan, run.screen, with_requests=False), ""])
    if not (run.yes or will_ask):
        flags = "--yes --commit" if plan.commit_name else "--yes"
        raise InputError("Nothing was changed: there is no terminal to ask on.", f"Pass {flags} to go ahead.")
    if will_ask and not _agreed(plan):
        return _show(run, Outcome(project=plan.project, done=False, message=_UNCHANGED))
    with _bell_after_a_wait(run):
        return _show(run, action.apply(commit=will_ask or run.commit))


@contextlib.contextmanager
def _bell_after_a_wait(run: Run) -> Iterator[None]:
    """However it ends, except by Ctrl-C, for which the user is there."""
    clock = run.session.transport.clock
    began = clock.now()
    try:
        yield
    finally:
        waited = click.get_current_context().params.get("wait") or clock.now() - began >= LONG_ENOUGH_TO_LOOK_AWAY
        if waited and sys.stderr and sys.stderr.isatty() and not isinstance(sys.exception(), KeyboardInterrupt):
            run.print(b"\a", err=True)


def _agreed(plan: Plan) -> bool:
    """Input that ends, or that is not text, is a no."""
    try:
        return _ask(plan)
    except (click.Abort, UnicodeError) as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):  # click has one exception for Ctrl-C and Ctrl-D
            raise KeyboardInterrupt(_UNCHANGED) from None
        click.echo(err=True)
        return False


def _ask(plan: Plan) -> bool:
    if plan.commit_name:
        question = f"This cannot be undone. Type {plan.commit_name} to go ahead"
        return bool(click.prompt(question, default="", show_default=False, err=True).strip() == plan.commit_name)
    return click.confirm("Go ahead?", err=True)


def _show(run: Run, outcome: Outcome) -> int:
    try:
        return run.show(outcome, lambda: outcome_lines(outcome, run.screen), _VERDICTS[outcome.done])
    except CloudError:  # the output cannot be written, but what was bought must still be reported
        run.tell(outcome_lines(outcome, run.screen))
        raise
