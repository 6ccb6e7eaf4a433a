"""Creating a future reservation, and the terms that a plan for one states."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from gpuhound.api.common import searching
from gpuhound.api.common.pipeline import Pipeline
from gpuhound.api.reserving.common import HoldingChange, booking_options, common_basis
from gpuhound.changes import sending
from gpuhound.changes.action import Action, Estimate, blockers, no_op, over_the_limits, refused
from gpuhound.changes.attempt_log import tell
from gpuhound.changes.attempt_order import Candidate
from gpuhound.changes.journal import intent
from gpuhound.changes.polling import poll
from gpuhound.changes.retry_loop import RetryLoop
from gpuhound.cloud.compute import futures
from gpuhound.cloud.compute.changing import future_requests
from gpuhound.cloud.compute.project import Listed
from gpuhound.cloud.source import Source
from gpuhound.engine.checks.limits import breaches
from gpuhound.engine.pricing import future_price, hourly_price
from gpuhound.engine.reservations.match import is_attached
from gpuhound.engine.search.commands import slots_command
from gpuhound.model import codes
from gpuhound.model.answers.plans import Outcome, Plan
from gpuhound.model.findings import Finding, error, unique, warning
from gpuhound.model.project.prices import CALENDAR
from gpuhound.model.project.resources import FutureReservation, consumed_by, holding
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.refusals.failures import Cause
from gpuhound.model.scope import command_about
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.commands import Command
from gpuhound.model.text.times import duration_text, local_and_utc

DECISION_TIMEOUT = timedelta(minutes=3)
_POLL_SECONDS = 5


def plan_create(source: Source, name: str, search: Search, start: datetime, end: datetime) -> Action:
    """One zone and one attempt: a booking is never sent from a fallback or a later round."""
    snapshot = Pipeline(source).read_for(search)
    answer, like = booking_options(search, snapshot), search.like
    options, refusal = searching.worth_trying(answer), f"{name} cannot be booked in {like.places}."
    # Even if it is blocked now, an earlier run may have booked it.
    option, booking = options[0] if options else answer.best, like.booking
    if not (option and booking):
        return refused(source, refusal, blockers(answer), answer.verdict)
    wanted = FutureReservation(
        project=source.project,
        zone=option.zone,
        name=name,
        shape=option.shape,
        count=like.vms,
        status="DRAFTING",
        start=start,
        end=end,
        calendar=booking.calendar,
        specific=booking.specific,
        auto_delete=booking.expires,
    )
    change = _FutureChange(source, wanted, snapshot)
    if there := change.among(snapshot.future_reservations):
        return no_op(there)
    if over := over_limits(source, wanted, snapshot):
        return over_the_limits(source, f"{name} was not booked", over)
    if not (options or change.unsettled):
        return refused(source, refusal, blockers(answer), answer.verdict)
    if not change.unsettled and (clash := _name_clash(wanted, snapshot)):
        return refused(source, refusal, [clash])
    call = future_requests.create_call(source.compute, wanted, attach_gpu=is_attached(option.shape))
    draft = (
        {}
        if wanted.calendar
        else {"Draft": f"none of this binds you until `{command_about(wanted, snapshot, 'future submit')}`"}
    )
    findings = [each for each in answer.deciding_findings if each.code != codes.FUTURE_DRAFT]
    if change.unsettled and (entry := change.journal.read()):
        findings.append(warning(codes.OUTCOME_UNKNOWN, f"An earlier request in {entry.zone} may have created {name}."))
    plan = Plan(
        project=source.project,
        title=f"{'Book' if wanted.calendar else 'Draft'} {name} in {wanted.zone} ({source.project})",
        facts=draft | commitment(wanted, snapshot),
        cost=estimate(wanted, snapshot).cost,
        starts_at=wanted.start,
        ends_at=wanted.end,
        findings=unique(findings),
        requests=(call,),
        commit_name=name if wanted.calendar else None,
    )
    only = [Candidate(option, call)] if options else []
    loop = RetryLoop(change, only, lambda: only)

    def run() -> Outcome:
        outcome = _decided(source, loop.run(), snapshot)
        windows = slots_command(replace(like, shape=wanted.shape), snapshot, end - start)
        return _with_other_windows(outcome, windows) if wanted.calendar else outcome

    return Action(plan, run, commitment_basis(wanted, snapshot))


def over_limits(source: Source, future: FutureReservation, snapshot: Snapshot) -> list[Finding]:
    """It bills until what it delivers is deleted."""
    end = (future.delete_at or future.end) if future.auto_delete or future.calendar else None
    return [
        *breaches(future.shape, CALENDAR if future.calendar else Provisioning.STANDARD, future.zone, snapshot),
        *source.limits.too_long(end - future.start if end else None, "--duration, without --keep,"),
    ]


def _name_clash(wanted: FutureReservation, snapshot: Snapshot) -> Finding | None:
    here = snapshot.reservations_by_zone.get(wanted.zone, ())
    if wanted.specific and any((each.project, each.name) == (wanted.project, wanted.name) for each in here):
        message = f"It would deliver a reservation called {wanted.name}, and {wanted.zone} has one already."
        return error(codes.ALREADY_EXISTS, message, "Choose another name.")
    return None


def _decided(source: Source, outcome: Outcome, snapshot: Snapshot) -> Outcome:
    """The outcome once Google has answered a calendar-mode request, or has taken too long to."""
    future = outcome.future_reservation
    if not (future and future.awaits_decision) or outcome.done is False:
        return outcome
    tell(source, "Waiting for Google's decision, which takes about a minute")
    until, where = source.clock.now() + DECISION_TIMEOUT, f"{future.name} is in {future.zone}."
    with sending.on_interrupt(
        f"{where} Google may yet approve it: see `{command_about(future, snapshot, 'future show')}`."
    ):
        latest = poll(
            source.clock,
            future,
            lambda last: futures.read_future(source.compute, last.zone, last.name) or last,
            pending=lambda each: each.awaits_decision and each.id == future.id,
            until=until,
            pause=_POLL_SECONDS,
            ignore_errors=True,
        )
    if latest.id != future.id:
        message = f"{future.name} was booked in {future.zone}, but another of that name has replaced it."
        return Outcome(project=source.project, done=False, message=message, attempts=outcome.attempts)
    declined = (error(codes.FUTURE_DECLINED, "Google did not grant it."),) if latest.came_to_nothing else ()
    return replace(
        future_outcome(latest, where, snapshot), attempts=outcome.attempts, findings=outcome.findings + declined
    )


def _with_other_windows(outcome: Outcome, windows: Command) -> Outcome:
    """The usual remedy for a stockout, to wait and try again, does not suit a booking."""
    no_room = (Cause.STOCKOUT, codes.FUTURE_DECLINED)
    findings = (replace(each, remedy=str(windows)) if each.code in no_room else each for each in outcome.findings)
    return replace(outcome, findings=tuple(findings))


def summary(future: FutureReservation) -> dict[str, str]:
    return {
        "Holds": holding(future),
        "From": local_and_utc(future.start),
        "Until": f"{local_and_utc(future.end)}, {duration_text(future.end - future.start)} later",
    }


def commitment(future: FutureReservation, snapshot: Snapshot) -> dict[str, str]:
    """What submitting it now would bind the project to."""
    shape, length = future.shape, future.end - future.start
    hours = length / timedelta(hours=1) * future.count * (shape.gpu_count or 1)
    deadline = future.cancel_deadline(approved_at=snapshot.taken_at)
    lock = f"from {local_and_utc(deadline)}" if deadline else "once Google approves it, which may be at any moment"
    afterwards = {}
    if future.delete_at:
        further = future.delete_at - future.end
        price = hourly_price(shape, Provisioning.STANDARD, future.zone, snapshot)
        afterwards["Further cost after the end"] = str(_cost(future, price, further, snapshot))
    return summary(future) | {
        "Consumed by": consumed_by(future.specific),
        "Commits to": f"{hours:,.0f} {'GPU' if shape.gpu_count else 'VM'}-hours",
        "Cost, used or not": str(estimate(future, snapshot)),
        "Cancellation": f"it cannot be cancelled {lock}",
        "At the end": future.ending,
        **afterwards,
    }


def estimate(future: FutureReservation, snapshot: Snapshot) -> Estimate:
    return _cost(future, future_price(future, snapshot), future.end - future.start, snapshot)


def _cost(future: FutureReservation, price: float | None, length: timedelta, snapshot: Snapshot) -> Estimate:
    lacking = "unknown: the price list is not loaded"
    if snapshot.prices:
        lacking = f"unknown: Google's price list has no such price for {future.shape} in {future.zone}"
    return Estimate(frozenset([price]), future.count, length, lacking)


def future_basis(future: FutureReservation) -> dict[str, object]:
    return common_basis(future) | {
        "its state": future.state,
        "its window": f"{local_and_utc(future.start)} to {local_and_utc(future.end)}",
        "its mode": "calendar" if future.calendar else "request",
        "its end": f'"{future.ending}"',
    }


def commitment_basis(future: FutureReservation, snapshot: Snapshot) -> dict[str, object]:
    cancellable = future.cancel_deadline(approved_at=snapshot.taken_at)
    return future_basis(future) | {"cancelling after approval": "possible" if cancellable else "impossible"}


def future_outcome(future: FutureReservation, message: str, snapshot: Snapshot) -> Outcome:
    verb = "submit" if future.status == "DRAFTING" else "show"
    return Outcome(
        project=future.project,
        done=None if future.awaits_decision else not future.came_to_nothing,
        message=f"{message} State: {future.state}.",
        future_reservation=future,
        commands={verb: str(command_about(future, snapshot, f"future {verb}"))},
    )


class _FutureChange(HoldingChange[FutureReservation]):
    collection = "futureReservations"

    def __init__(self, source: Source, wanted: FutureReservation, snapshot: Snapshot) -> None:
        super().__init__(source, wanted.name, intent(wanted=wanted))
        self.wanted = wanted
        self.snapshot = snapshot

    def list_all(self) -> Listed[FutureReservation]:
        return futures.list_futures(self.source.compute)

    def read_one(self, zone: str) -> FutureReservation | None:
        return futures.read_future(self.source.compute, zone, self.name)

    def outcome(self, held: FutureReservation, message: str) -> Outcome:
        return future_outcome(held, message, self.snapshot)

    def compare(self, held: FutureReservation) -> Iterator[Finding]:
        def terms(each: FutureReservation) -> tuple[object, ...]:
            manner = each.calendar, each.specific, each.auto_delete, each.delete_at, each.commitment
            return each.zone, self.snapshot.complete(each.shape), each.count, each.start, each.end, manner

        if held.came_to_nothing:
            yield error(
                codes.ALREADY_EXISTS, "It books nothing, but keeps the name.", "Delete it, or choose another name."
            )
        elif terms(held) != terms(self.wanted):
            yield error(codes.ALREADY_EXISTS, "It is not what was asked for.", "Choose another name.")

    def verify(self, candidate: Candidate, own: list[FutureReservation]) -> Outcome:
        return future_outcome(own[0], f"{self.name} is in {own[0].zone}.", self.snapshot)
