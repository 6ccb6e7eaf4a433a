"""Submitting a Batch job that has been checked and mended."""

import contextlib
import random
import uuid
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from gpuhound.actions.action import Action, blockers, cost_of, refused
from gpuhound.actions.review import Review
from gpuhound.cloud.batch import Batch
from gpuhound.cloud.source import Source
from gpuhound.inputs.batch import JobFile
from gpuhound.model.errors import CloudError, InputError, UndecidedError
from gpuhound.model.failures import ApiError, Cause
from gpuhound.model.findings import Assessment, Severity, Verdict, error, note, unique
from gpuhound.model.names import region_name, resource_name
from gpuhound.model.plans import Call, Event, Outcome, Plan
from gpuhound.model.times import duration_text
from gpuhound.model.words import counted

POLL_SECONDS = 30
_SLOTS_LACKING = {"reservation-full", "reservation-not-ready"}


class _Mended(NamedTuple):
    job: JobFile
    fixes: list[str]
    answer: Assessment
    region: str

    @property
    def lacks_slots(self) -> bool:
        """Whether free slots in its reservation are all that it waits for."""
        best, findings = self.answer.best, self.answer.deciding_findings
        errors = {each.code for each in findings if each.severity is Severity.ERROR}
        # Too few slots are worth waiting for only while something else holds some.
        held = any(each.code == "reservation-full" and each.usage for each in findings)
        names_one = best is not None and best.specific
        return (
            names_one
            and errors <= {*_SLOTS_LACKING, "batch-quota-precheck"}
            and (held or bool(errors & _SLOTS_LACKING))
        )


def plan_submit(
    source: Source, name: str, job: JobFile, *, use_reservation: str | None, force: bool, wait: timedelta | None
) -> Action:
    resource_name(name, "a job")

    def mended() -> _Mended:
        review = Review(source, use_reservation=use_reservation)
        fixed, fixes = review.mend(job)
        placed = review.placed(fixed.workload).batch
        return _Mended(fixed, fixes, review.check(fixed), placed.region or "" if placed else "")

    first = mended()
    if not first.job.body().get("taskGroups"):
        raise InputError("The job has no task group, so there is nothing to run.", "Add taskGroups.")
    region = region_name(first.region)
    batch, request_id = Batch(source.transport, source.project, region), str(uuid.uuid4())
    answer, held_back = first.answer, bool(wait and first.lacks_slots)
    if answer.verdict is Verdict.BLOCKED and not (force or held_back):
        hint = (
            "--wait DURATION holds it back until slots are free" if first.lacks_slots else "--force submits it anyway"
        )
        return refused(source, f"{name} was not submitted, because it is blocked; {hint}.", blockers(answer))

    def call_for(state: _Mended) -> Call:
        return batch.create_call(name, state.job.body(), request_id)

    facts = _facts(answer)
    if first.fixes:
        facts["Mended"] = f"{'; '.join(first.fixes)} (in what is sent; the file stays as it is)"
    if wait and held_back:
        facts["Held back"] = f"until its reservation has the slots, for up to {duration_text(wait)}"
    plan = Plan(
        project=source.project,
        title=f"Submit {name} to Batch in {region}",
        facts=facts,
        findings=answer.deciding_findings,
        requests=(call_for(first),),
    )

    def run() -> Outcome:
        state = _await_slots(source, first, mended, wait) if wait and held_back else first
        if held_back and (state.lacks_slots or not state.answer.verdict.usable) and not force:
            message = f"{name} was not submitted: its reservation did not get the slots in time, or it is blocked now."
            return Outcome(project=source.project, done=False, message=message, findings=state.answer.deciding_findings)
        return _create(source, batch, call_for(state), name, region, state.fixes)

    return Action(plan, run)


def _facts(answer: Assessment) -> dict[str, str]:
    facts = {"Verdict": answer.verdict.value}
    if best := answer.best:
        facts["Runs on"] = f"{counted(answer.vms, 'VM')} at once, each {best.shape}"
        facts["Cost"] = cost_of([each for each in answer.options if each.verdict is answer.verdict], answer.vms, None)
        if answer.verdict is Verdict.RESERVED:
            facts["Cost"] = f"its VMs are paid for by {best.reservation} in {best.zone}"
    return facts


def _await_slots(source: Source, state: _Mended, mended: Callable[[], _Mended], wait: timedelta) -> _Mended:
    clock = source.clock
    deadline = clock.now() + wait
    while (state.lacks_slots or state.answer.verdict is Verdict.UNKNOWN) and (
        left := deadline - clock.now()
    ) > timedelta(0):
        source.report(Event(f"Waiting for free slots; {duration_text(left)} left"))
        clock.sleep(min(left.total_seconds(), POLL_SECONDS * random.uniform(0.75, 1.25)))
        with contextlib.suppress(CloudError):  # a bad minute must not end a long wait
            state = mended()
    return state


def _create(source: Source, batch: Batch, call: Call, name: str, region: str, fixes: list[str]) -> Outcome:
    where = f"{name} --location {region} --project {source.project}"
    try:
        batch.create(call)
    except ApiError as failure:
        if failure.failure.cause is Cause.ALREADY_EXISTS and not failure.maybe_applied:
            taken = error("already-exists", f"{region} has a job called {name}.", f"gpuhound why job {where}")
            return Outcome(project=source.project, done=False, message="Nothing was submitted.", findings=(taken,))
        if not failure.maybe_applied:
            raise
        if not _is_there(batch, name):
            message = f"Could not find out whether {name} reached Batch in {region}. {failure.message}"
            raise UndecidedError(message, "Run the same command again: a job's name is taken only once.") from None
    return Outcome(
        project=source.project,
        done=True,
        message=f"{name} is submitted.",
        job=f"projects/{source.project}/locations/{region}/jobs/{name}",
        findings=unique(note("mended", f"In what was sent, gpuhound {fix}.") for fix in fixes),
        commands={"follow": f"gpuhound why job {where}", "delete": f"gcloud batch jobs delete {where}"},
    )


def _is_there(batch: Batch, name: str) -> bool:
    with contextlib.suppress(CloudError):
        return batch.job(name) is not None
    return False
