"""Submitting a Batch job that has been checked and fixed."""

import random
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from gpuhound.api.checking.checker import Checker
from gpuhound.api.common.pipeline import Pipeline
from gpuhound.changes import sending
from gpuhound.changes.action import Action, Estimate, blockers, no_op, over_the_limits, refused
from gpuhound.changes.job_request import JobRequest
from gpuhound.changes.polling import poll
from gpuhound.changes.recheck import rechecked
from gpuhound.cloud.client.wave import Pending
from gpuhound.cloud.source import Source
from gpuhound.dialects.batch.dialect import JobDocument
from gpuhound.dialects.batch.job_file import JobFile
from gpuhound.dialects.interface import Item
from gpuhound.model import codes
from gpuhound.model.answers.plans import Event, Outcome, Plan
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Assessment, Finding, Severity, Verdict, note, unique
from gpuhound.model.team import over_limits
from gpuhound.model.text.names import region_name, resource_name
from gpuhound.model.text.times import duration_text
from gpuhound.model.text.words import counted
from gpuhound.model.workload import Purpose
from gpuhound.services.batch.job import job_of

POLL_SECONDS = 30
_SHORTEST_PAUSE_SECONDS = 5
_SLOTS_LACKING = {codes.RESERVATION_FULL, codes.RESERVATION_NOT_READY}


class _Fixed(NamedTuple):
    job: JobFile
    fixes: list[str]
    answer: Assessment

    @property
    def lacks_slots(self) -> bool:
        """Whether free slots in its reservation are all that it waits for."""
        best, findings = self.answer.best, self.answer.deciding_findings
        errors = {each.code for each in findings if each.severity is Severity.ERROR}
        # Too few slots are worth waiting for only while something else holds some.
        held = any(each.code == codes.RESERVATION_FULL and each.usage for each in findings)
        names_one = best is not None and best.specific
        return (
            names_one
            and errors <= {*_SLOTS_LACKING, codes.BATCH_QUOTA_PRECHECK}
            and (held or bool(errors & _SLOTS_LACKING))
        )


def plan_submit(
    source: Source,
    name: str,
    document: JobDocument,
    *,
    use_reservation: str | None,
    force: bool,
    wait: timedelta | None,
) -> Action:
    resource_name(name, "a job")
    region = region_name(job_of(Pipeline(source).with_defaults(document.job.workload)).region or "")
    request = JobRequest(source, name, region, (document.job.body(), use_reservation))

    def fixed() -> _Fixed:
        checker = Checker(lambda _: source, locate=_to_act, use_reservation=use_reservation)
        edited, fixes = checker.fix(document)
        return _Fixed(edited.job, fixes, checker.assess(edited.items)[0])

    def send(state: _Fixed, deadline: datetime | None = None) -> Outcome:
        outcome = request.send(state.job.body(), deadline)
        notes = (note(codes.MENDED, f"In what was sent, gpuhound {fix}.") for fix in state.fixes)
        return replace(outcome, findings=unique(notes)) if outcome.done else outcome

    def send_when_free(first: _Fixed, wait: timedelta) -> Outcome:
        deadline = source.clock.now() + wait
        with sending.on_interrupt(f"{name} was not submitted."):
            state = _await_slots(source, first, fixed, deadline)
        if over := _over_limits(source, state, region):
            return over_the_limits(source, f"{name} was not submitted", over).apply()
        if why := _why_not(first, state, late=source.clock.now() >= deadline, force=force):
            message, findings = f"{name} was not submitted: {why}.", state.answer.deciding_findings
            return Outcome(project=source.project, done=False, message=message, findings=findings)
        return send(state, deadline)

    def make_plan() -> Action:
        existing = Pending(request.existing)
        state = fixed()
        if not state.job.body().get("taskGroups"):
            raise InputError("The job has no task group, so there is nothing to run.", "Add taskGroups.")
        if there := existing.result():
            return no_op(there)
        if over := _over_limits(source, state, region):
            return over_the_limits(source, f"{name} was not submitted", over)
        answer, held_back = state.answer, wait if state.lacks_slots else None
        if answer.verdict is Verdict.BLOCKED and not (force or held_back):
            return _blocked(source, name, state, may_yet_arrive=request.may_yet_arrive())
        plan = Plan(
            project=source.project,
            title=f"Submit {name} to Batch in {region} ({source.project})",
            facts=_facts(state, held_back),
            cost=_estimate(answer).cost,
            findings=answer.deciding_findings,
            requests=(request.call(state.job.body()),),
        )
        basis = {"each VM": state.job.workload.shape, "the number of VMs": answer.vms}
        if not (held_back or answer.verdict is Verdict.RESERVED):  # a job that has gained a slot costs nothing more
            basis["the verdict"] = answer.verdict.value
        return Action(plan, lambda: send_when_free(state, held_back) if held_back else send(state), basis)

    return rechecked(source, make_plan)


def _to_act(item: Item) -> Item:
    return replace(item, workload=item.workload and replace(item.workload, purpose=Purpose.ACT))


def _over_limits(source: Source, state: _Fixed, region: str) -> list[Finding]:
    """Batch chooses the zone, so every one counts. A job that could not be assessed has no price."""
    limits, workload, options = source.limits, state.job.workload, state.answer.options
    in_zones = [each for option in options if option.offered for each in option.findings]
    unpriced = [] if any(option.offered for option in options) else limits.too_expensive("The job's VM", region, None)
    too_long = limits.too_long(workload.run_for, job_of(workload).time_limit_setting)
    return [*limits.outside(region), *over_limits(in_zones), *unpriced, *too_long]


def _why_not(planned: _Fixed, state: _Fixed, *, late: bool, force: bool) -> str | None:
    if late:
        return "its reservation did not get the slots in time"
    if state.job.workload.shape != planned.job.workload.shape:
        return "its reservation has another shape than in the plan"
    return None if state.answer.verdict.usable or force else "it is blocked now"


def _blocked(source: Source, name: str, state: _Fixed, *, may_yet_arrive: bool) -> Action:
    findings = blockers(state.answer)
    if may_yet_arrive:
        message = f"{name} is not in Batch, but an earlier request may yet arrive. It is blocked now, so none was sent."
        return refused(source, message, findings, Verdict.UNKNOWN)
    if not state.lacks_slots:
        return refused(source, f"{name} was not submitted, because it is blocked; --force submits it anyway.", findings)
    step = "Add --wait DURATION, to submit the job once the slots are free."
    causes = [replace(each, remedy=step) for each in findings if each.code in _SLOTS_LACKING]
    message = f"{name} was not submitted: its reservation has too few free slots, and --wait was not given."
    return refused(source, message, causes or findings)


def _estimate(answer: Assessment) -> Estimate:
    return Estimate.of((each for each in answer.options if each.verdict is answer.verdict), answer.vms, None)


def _facts(state: _Fixed, held_back: timedelta | None) -> dict[str, str]:
    answer = state.answer
    facts = {"Verdict": answer.verdict.value}
    if best := answer.best:
        facts["Runs on"] = f"{counted(answer.vms, 'VM')} at once, each {best.shape}"
        facts["Cost"] = str(_estimate(answer))
        if answer.verdict is Verdict.RESERVED:
            facts["Cost"] = f"its VMs are paid for by {best.reservation} in {best.zone}"
    if state.fixes:
        facts["Fixed"] = f"{'; '.join(state.fixes)} (in what is sent; the file stays as it is)"
    if held_back:
        facts["Held back"] = f"until its reservation has the slots, for up to {duration_text(held_back)}"
    return facts


def _await_slots(source: Source, state: _Fixed, fixed: Callable[[], _Fixed], deadline: datetime) -> _Fixed:
    clock = source.clock

    def pause() -> float:
        left = max(deadline - clock.now(), timedelta(0))
        source.report(Event(f"Waiting for free slots; {duration_text(left)} left"))
        # Shorter towards the end, so that a short wait also looks again while there is time to send.
        seconds = left.total_seconds()
        return min(POLL_SECONDS * random.uniform(0.75, 1.25), max(seconds / 2, _SHORTEST_PAUSE_SECONDS), seconds)

    return poll(
        clock,
        state,
        lambda last: fixed() if clock.now() < deadline else last,
        pending=lambda each: each.lacks_slots or each.answer.verdict is Verdict.UNKNOWN,
        until=deadline,
        pause=pause,
        ignore_errors=True,
    )
