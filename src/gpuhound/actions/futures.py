"""Creating, submitting, cancelling and deleting future reservations."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from gpuhound.actions import searching, sending
from gpuhound.actions.action import Action, blockers, cost, foregone, refused
from gpuhound.actions.hunt import Hunt, Quarry
from gpuhound.actions.reserve import booking_options
from gpuhound.actions.route import Candidate
from gpuhound.cloud import futures, store
from gpuhound.cloud.compute import Listed
from gpuhound.cloud.source import Source
from gpuhound.model.errors import UndecidedError
from gpuhound.model.findings import Finding, error, unique
from gpuhound.model.plans import Call, Outcome, Plan
from gpuhound.model.prices import CALENDAR
from gpuhound.model.resources import FutureReservation
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning
from gpuhound.model.snapshot import Snapshot
from gpuhound.model.times import duration_text, local_and_utc
from gpuhound.rules.booking import cancellable_until
from gpuhound.rules.match import is_attached
from gpuhound.rules.pricing import hourly_price

_CAME_TO_NOTHING = ("DECLINED", "CANCELLED", "FAILED")
_LOCK_RULE = "A request cannot be cancelled once it is locked, nor deleted before its end."


def plan_create(source: Source, name: str, search: Search, start: datetime, end: datetime) -> Action:
    """One zone and one attempt: a booking is never sent from a fallback or a later round."""
    snapshot = searching.survey_for(source, search)
    answer, like = booking_options(search, snapshot), search.like
    options = searching.worth_trying(answer)
    if not options or not like.booking:
        return refused(source, f"{name} cannot be booked in {like.places}.", blockers(answer), answer.verdict)
    option, booking = options[0], like.booking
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
    quarry = _FutureQuarry(source, wanted, snapshot)
    if there := [each for each in snapshot.future_reservations if each.name == name]:
        return foregone(quarry.already_there(there))
    call = futures.create_call(source.compute, wanted, attach_gpu=is_attached(option.shape))
    facts = _terms(wanted, snapshot, source.clock.now())
    if not wanted.calendar:
        facts = {"Draft": f"nothing is booked until `gpuhound future submit {name}`"} | facts
    plan = Plan(
        project=source.project,
        title=f"{'Book' if wanted.calendar else 'Draft'} {name} in {wanted.zone}",
        facts=facts,
        findings=unique(each for each in answer.deciding_findings if each.code != "future-draft"),
        requests=(call,),
        commit_name=name if wanted.calendar else None,
    )
    only = [Candidate(option, call)]
    return Action(plan, Hunt(quarry, only, lambda: only).run)


def plan_submit(source: Source, future: FutureReservation, snapshot: Snapshot) -> Action:
    now = source.clock.now()
    if future.status != "DRAFTING":
        return foregone(_outcome(future, f"{future.name} is no draft: {future.state}."))
    if future.start <= now:
        return _refusal(
            source, future, error("booking-terms", "Its start has passed.", "Delete it and make a new one.")
        )
    plan = Plan(
        project=source.project,
        title=f"Submit {future.name} in {future.zone}. This cannot be undone",
        facts=_terms(future, snapshot, now),
        commit_name=future.name,
    )
    return _changing(source, future, plan, futures.submit_call(source.compute, future))


def plan_cancel(source: Source, future: FutureReservation) -> Action:
    if future.status == "CANCELLED":
        return foregone(replace(_outcome(future, f"{future.name} is cancelled already."), done=True))
    if lock := _lock(future, source.clock.now()):
        return _refusal(source, future, lock)
    plan = Plan(project=source.project, title=f"Cancel {future.name} in {future.zone}", facts=_summary(future))
    return _changing(source, future, plan, futures.cancel_call(source.compute, future))


def plan_delete(source: Source, future: FutureReservation) -> Action:
    now = source.clock.now()
    if lock := _lock(future, now):
        return _refusal(source, future, lock)
    if future.calendar and future.approved and future.end > now:
        message = "A calendar-mode request can be deleted only once it is cancelled or over."
        return _refusal(source, future, error("future-locked", message, f"gpuhound future cancel {future.name}"))
    facts = _summary(future)
    if future.delivered and not future.auto_delete:
        facts["Leaves"] = f"{', '.join(future.delivered)}, which goes on billing until it is deleted"
    plan = Plan(project=source.project, title=f"Delete {future.name} in {future.zone}", facts=facts)
    return _changing(source, future, plan, futures.delete_call(source.compute, future))


def _lock(future: FutureReservation, now: datetime) -> Finding | None:
    if not future.approved or future.end <= now:
        return None
    deadline = cancellable_until(future, future.created_at or now)
    locked_state = not future.calendar and future.status in ("PROCURING", "PROVISIONING", "FULFILLED")
    if deadline and now < deadline and not locked_state:
        return None
    since = f" since {local_and_utc(deadline)}" if deadline and deadline <= now else ""
    message = f"It is locked{since}: it cannot be cancelled, and is paid for until {local_and_utc(future.end)}."
    return error("future-locked", message, "Only Google's account team can make an exception.")


def _refusal(source: Source, future: FutureReservation, reason: Finding) -> Action:
    return refused(source, f"Google would refuse, so {future.name} is unchanged.", [reason])


def _changing(source: Source, future: FutureReservation, plan: Plan, call: Call) -> Action:
    def run() -> Outcome:
        sending.change(source, future.zone, call, _LOCK_RULE)
        after = None if call.method == "DELETE" else futures.read_future(source.compute, future.zone, future.name)
        if after is None:
            return Outcome(project=source.project, done=True, message=f"{future.name} is deleted.")
        outcome = _outcome(after, f"{after.name}: {after.state}.")
        return outcome if plan.commit_name else replace(outcome, done=True)

    return Action(replace(plan, requests=(call,)), run)


def _summary(future: FutureReservation) -> dict[str, str]:
    return {
        "Holds": f"{future.count} x {future.shape}",
        "From": local_and_utc(future.start),
        "Until": f"{local_and_utc(future.end)}, {duration_text(future.end - future.start)} later",
    }


def _terms(future: FutureReservation, snapshot: Snapshot, now: datetime) -> dict[str, str]:
    length = future.end - future.start
    hours = length / timedelta(hours=1) * future.count
    shape, deadline = future.shape, cancellable_until(future, now)
    price = hourly_price(shape, CALENDAR if future.calendar else Provisioning.STANDARD, future.zone, snapshot)
    lock = f"from {local_and_utc(deadline)}" if deadline else "once Google approves it, which may take only minutes"
    return _summary(future) | {
        "Commits to": f"{hours * (shape.gpu_count or 1):,.0f} {'GPU' if shape.gpu else 'VM'}-hours, used or not",
        "Cost": cost([price], future.count, length),
        "No way back": f"it cannot be cancelled {lock}",
        "At the end": "the reservation is deleted"
        if future.auto_delete
        else "the reservation stays, and goes on billing",
    }


def _outcome(future: FutureReservation, message: str) -> Outcome:
    where = f"{future.name} --zone {future.zone} --project {future.project}"
    verb = "submit" if future.status == "DRAFTING" else "show"
    return Outcome(
        project=future.project,
        done=future.status not in _CAME_TO_NOTHING,
        message=message,
        future_reservation=future,
        commands={verb: f"gpuhound future {verb} {where}"},
    )


class _FutureQuarry(Quarry[FutureReservation]):
    collection = "futureReservations"

    def __init__(self, source: Source, wanted: FutureReservation, snapshot: Snapshot) -> None:
        super().__init__(source, wanted.name, store.digest(wanted))
        self.wanted = wanted
        self.complete = snapshot.complete

    def search(self) -> Listed[FutureReservation]:
        listed = futures.list_futures(self.source.compute)
        return Listed([each for each in listed.items if each.name == self.name], listed.unreachable)

    def read(self, zone: str) -> list[FutureReservation]:
        found = futures.read_future(self.source.compute, zone, self.name)
        return [found] if found else []

    def already_there(self, found: list[FutureReservation]) -> Outcome:
        def terms(future: FutureReservation) -> tuple[object, ...]:
            return future.zone, self.complete(future.shape), future.count, future.start, future.end, future.calendar

        held = found[0]
        outcome = _outcome(held, f"{held.name} is already in {held.zone} ({held.state}), so nothing was created.")
        if terms(held) == terms(self.wanted):
            return outcome
        differs = error("already-exists", "It is not what was asked for.", "Choose another name.")
        return replace(outcome, done=False, findings=(differs,))

    def created(self, candidate: Candidate) -> Outcome:
        zone = candidate.option.zone
        if not (found := self.read(zone)):
            raise UndecidedError(f"Google reports success, but {self.name} is not in {zone}.", f"Look in {zone}.")
        return _outcome(found[0], f"{self.name} is in {zone}: {found[0].state}.")
