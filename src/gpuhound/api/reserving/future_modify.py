"""Submitting, cancelling and deleting future reservations."""

import dataclasses
from collections.abc import Callable
from datetime import datetime

from msgspec.structs import replace

from gpuhound.api.common.pipeline import Pipeline
from gpuhound.api.reserving.common import read_back, send_change
from gpuhound.api.reserving.future_create import (
    commitment,
    commitment_basis,
    estimate,
    future_basis,
    future_outcome,
    over_limits,
    summary,
)
from gpuhound.changes.action import Action, no_op, over_the_limits, refused
from gpuhound.cloud.compute.changing import future_requests
from gpuhound.cloud.source import Source
from gpuhound.model import codes
from gpuhound.model.answers.plans import Call, Outcome, Plan
from gpuhound.model.findings import Finding, Severity, error, unique, warning
from gpuhound.model.places import Places
from gpuhound.model.project.resources import FutureReservation
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.scope import command_about
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.times import local_and_utc
from gpuhound.model.workload import Booking, Purpose, Workload

_LOCK_RULE = "Once a request is locked it cannot be cancelled, nor deleted before its end."


def plan_submit(source: Source, future: FutureReservation, snapshot: Snapshot) -> Action:
    if future.status != "DRAFTING":
        return no_op(future_outcome(future, f"{future.name} was submitted before.", snapshot))
    if future.start <= snapshot.taken_at:
        late = error(codes.BOOKING_TERMS, "Its start has passed.", "Delete it and make a new one.")
        return _refusal(source, future, late)
    if over := over_limits(source, future, snapshot):
        return over_the_limits(source, f"{future.name} was not submitted", over)
    if future.commitment:
        message = "It makes or extends a commitment of a year or more, whose cost gpuhound cannot state."
        verb = "beta compute future-reservations update"
        by_hand = gcloud(verb, future.name, zone=future.zone, planning_status="SUBMITTED", project=future.project)
        reason = error(codes.FUTURE_COMMITMENT, message, f"Read its commitmentInfo, then submit it with `{by_hand}`.")
        return refused(source, f"{future.name} was not submitted.", [reason])
    call = future_requests.submit_call(source.compute, future)

    def run() -> Outcome:
        after = _change(source, future, call, snapshot)
        if after.status == "DRAFTING":
            return replace(
                future_outcome(after, f"Google accepted {after.name}, but does not show the change yet.", snapshot),
                done=None,
            )
        return future_outcome(after, f"{after.name} is submitted.", snapshot)

    facts, doubts = commitment(future, snapshot), _doubts(source, future)
    action = _action("Submit", future, facts, call, run, findings=doubts, commit_name=future.name)
    plan = replace(action.plan, cost=estimate(future, snapshot).cost, starts_at=future.start, ends_at=future.end)
    return dataclasses.replace(action, plan=plan, basis=commitment_basis(future, snapshot))


def _doubts(source: Source, draft: FutureReservation) -> tuple[Finding, ...]:
    """What `future create` would say of it today. None of it blocks, since Google has taken the draft."""
    booking = Booking(
        future=True,
        calendar=draft.calendar,
        specific=draft.specific,
        start=draft.start,
        end=draft.end,
        expires=draft.auto_delete,
    )
    like = Workload(
        shape=draft.shape, vms=draft.count, places=Places(zones=(draft.zone,)), booking=booking, purpose=Purpose.SEARCH
    )
    found = Pipeline(source).assess(like).deciding_findings
    return unique(
        replace(each, severity=Severity.WARNING) if each.severity is Severity.ERROR else each for each in found
    )


def plan_cancel(source: Source, future: FutureReservation, snapshot: Snapshot) -> Action:
    now = snapshot.taken_at
    if future.status == "CANCELLED":
        return no_op(replace(future_outcome(future, f"{future.name} was cancelled before.", snapshot), done=True))
    if lock := _lock(future, now):
        return _refusal(source, future, lock)
    call, delete = (
        future_requests.cancel_call(source.compute, future),
        str(command_about(future, snapshot, "future delete")),
    )
    idle = "is only a draft" if future.status == "DRAFTING" else "is over" if future.end <= now else None
    doubts = (
        (warning(codes.FUTURE_INACTIVE, f"It {idle}, so Google may refuse. Delete it instead.", delete),)
        if idle
        else ()
    )

    def run() -> Outcome:
        after = _change(source, future, call, snapshot, delete if idle else _LOCK_RULE)
        outcome = future_outcome(after, f"Google accepted the cancellation of {after.name}.", snapshot)
        return replace(outcome, done=after.came_to_nothing or None, commands={"delete": delete})

    facts = summary(future) | {"Gives up": "the window, which may not be there to book again"}
    return _action("Cancel", future, facts, call, run, findings=doubts)


def plan_delete(source: Source, future: FutureReservation, snapshot: Snapshot) -> Action:
    now = snapshot.taken_at
    if lock := _lock(future, now):
        return _refusal(source, future, lock)
    if future.calendar and not future.came_to_nothing and future.end > now:
        message = "A calendar-mode request can be deleted only once it is cancelled or over."
        return _refusal(
            source, future, error(codes.FUTURE_LOCKED, message, command_about(future, snapshot, "future cancel"))
        )
    call, facts = future_requests.delete_call(source.compute, future), summary(future)
    if future.delivered and (not future.auto_delete or (future.delete_at and future.delete_at > now)):
        facts["Leaves"] = f"{', '.join(future.delivered)}, which goes on billing until it is deleted"

    def run() -> Outcome:
        send_change(source, future, call, snapshot, _LOCK_RULE)
        return Outcome(project=source.project, done=True, message=f"{future.name} is deleted.")

    return _action("Delete", future, facts, call, run)


def _lock(future: FutureReservation, now: datetime) -> Finding | None:
    if not future.approved or future.end <= now or future.cancellable_until(now):
        return None
    deadline = future.cancel_deadline(approved_at=future.created_at or now)
    since = f" since {local_and_utc(deadline)}" if deadline and deadline <= now else ""
    message = f"It is locked{since}: it cannot be cancelled, and is paid for until {local_and_utc(future.end)}."
    return error(codes.FUTURE_LOCKED, message, "Only Google's account team can make an exception.")


def _refusal(source: Source, future: FutureReservation, reason: Finding) -> Action:
    return refused(source, f"Google would refuse, so {future.name} is unchanged.", [reason])


def _action(
    verb: str,
    future: FutureReservation,
    facts: dict[str, str],
    call: Call,
    run: Callable[[], Outcome],
    *,
    findings: tuple[Finding, ...] = (),
    commit_name: str | None = None,
) -> Action:
    plan = Plan(
        project=future.project,
        title=f"{verb} {future.name} in {future.zone} ({future.project})",
        facts={"State": future.state} | facts,
        findings=findings,
        requests=(call,),
        commit_name=commit_name,
    )
    return Action(plan, run, future_basis(future))


def _change(
    source: Source, future: FutureReservation, call: Call, snapshot: Snapshot, advice: str = ""
) -> FutureReservation:
    send_change(source, future, call, snapshot, advice)
    return read_back(source, future, snapshot)
