"""Creating an on-demand reservation."""

import contextlib
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.api.common import searching
from gpuhound.api.common.pipeline import Pipeline
from gpuhound.api.reserving.common import HoldingChange, booking_options, read_back
from gpuhound.changes import sending
from gpuhound.changes.action import Action, Estimate, blockers, no_op, over_the_limits, refused
from gpuhound.changes.attempt_order import Candidate
from gpuhound.changes.journal import intent
from gpuhound.changes.retry_loop import RetryLoop
from gpuhound.cloud.client import wave
from gpuhound.cloud.compute import compute_quota, reservations
from gpuhound.cloud.compute.changing import reservation_requests
from gpuhound.cloud.compute.project import Listed
from gpuhound.cloud.source import Source
from gpuhound.engine.checks.booking import same_projects
from gpuhound.engine.reservations.match import is_attached
from gpuhound.model import codes
from gpuhound.model.answers.plans import Call, Outcome, Plan
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.findings import Assessment, Finding, Option, Severity, error, unique, warning
from gpuhound.model.project.resources import Reservation, consumed_by, holding
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.scope import command_about
from gpuhound.model.search import Search
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.times import duration_text, local_and_utc, rfc3339
from gpuhound.model.text.words import counted
from gpuhound.model.workload import Booking

EXPIRY_WARNING = "even while VMs use it"
NO_EXPIRY = "never: it bills until you delete it"
# A lifetime runs from some moment of the creation, which can take this long.
_CREATION = timedelta(minutes=30)


class Order(Struct, frozen=True, kw_only=True):
    """A reservation to make. The search's workload has its shape, count and booking."""

    name: str
    search: Search
    lifetime: timedelta | None = None
    shared_with: tuple[str, ...] = ()

    @property
    def booking(self) -> Booking:
        return self.search.like.booking or Booking()


def plan_create(source: Source, order: Order, cautions: Iterable[Finding], wait: timedelta | None) -> Action:
    like = replace(order.search.like, places=searching.bounded(source, order.search.like.places))
    search = replace(order.search, like=like)
    snapshot = Pipeline(source).read_for(search)
    answer = booking_options(search, snapshot)
    change = _ReservationChange(source, replace(order, search=search), answer, snapshot)
    if there := change.among(snapshot.reservations):
        return no_op(there)
    end = order.booking.end
    length = end - snapshot.taken_at if end else order.lifetime
    if over := source.limits.too_long(length):
        return over_the_limits(source, f"{order.name} was not reserved", over)
    candidates = change.candidates(answer)
    if wait and end:
        wait = min(wait, end - snapshot.taken_at)
    if not (candidates or change.unsettled or (wait and searching.may_clear_up(answer))):
        return refused(source, f"{order.name} cannot be reserved in {like.places}.", blockers(answer), answer.verdict)
    options = [each.option for each in candidates]
    warnings = [each for option in options for each in option.findings if each.severity is Severity.WARNING]
    estimate = Estimate.of(options, like.vms, length)
    plan = Plan(
        project=source.project,
        title=f"Reserve {order.name} in {source.project}",
        facts=_facts(order, estimate)
        | ({"Keeps trying": f"for {duration_text(wait)}, in {like.places}"} if wait else {}),
        cost=estimate.cost,
        ends_at=snapshot.taken_at + length if length else None,
        options=tuple(options),
        requests=tuple(each.call for each in candidates[:1]),
        findings=unique([*cautions, *answer.findings, *(warnings if options else blockers(answer))]),
    )

    def fresh() -> list[Candidate]:
        nonlocal answer
        answer = booking_options(search, Pipeline(source).read_for(search))
        return change.candidates(answer)

    return Action(plan, RetryLoop(change, candidates, fresh, wait=wait, obstacles=lambda: blockers(answer)).run)


def _facts(order: Order, estimate: Estimate) -> dict[str, str]:
    vms, until, length = order.search.like.vms, order.booking.end, order.lifetime
    if until:
        expiry = f"deleted {local_and_utc(until)}, {EXPIRY_WARNING}"
    elif length:
        expiry = f"deleted {duration_text(length)} after it is made, {EXPIRY_WARNING}"
    else:
        expiry = NO_EXPIRY
    return {
        "Holds": counted(vms, "VM"),
        "Consumed by": consumed_by(order.booking.specific),
        **({"Shared with": ", ".join(order.shared_with)} if order.shared_with else {}),
        "Expiry": expiry,
        "Cost, used or not": str(estimate),
    }


class _ReservationChange(HoldingChange[Reservation]):
    collection = "reservations"
    stockout_advice = "Allow more places, or keep trying with --wait."

    def __init__(self, source: Source, order: Order, answer: Assessment, snapshot: Snapshot) -> None:
        super().__init__(source, order.name, intent(order=order))
        self.order = order
        self.shapes = {option.shape for option in answer.options}
        self.snapshot = snapshot

    def candidates(self, answer: Assessment) -> list[Candidate]:
        return [Candidate(option, self._call(option)) for option in searching.worth_trying(answer)]

    def _call(self, option: Option) -> Call:
        order = self.order
        wanted = Reservation(
            project=option.project,
            zone=option.zone,
            name=self.name,
            shape=option.shape,
            count=order.search.like.vms,
            specific=order.booking.specific,
            shared_with=order.shared_with,
            delete_at=order.booking.end,
        )
        return reservation_requests.create_call(
            self.source.compute, wanted, attach_gpu=is_attached(option.shape), lifetime=order.lifetime
        )

    def delete_call(self, own: Reservation) -> Call:
        return reservation_requests.delete_call(self.source.compute, own)

    @property
    def send_by(self) -> datetime | None:
        return self.order.booking.end

    def too_late(self) -> Finding | None:
        if (until := self.order.booking.end) and until <= self.source.clock.now():
            return error(
                codes.PLAN_OUTDATED, f"Its expiry, {local_and_utc(until)}, has passed.", "Give a later --until."
            )
        return None

    def list_all(self) -> Listed[Reservation]:
        return reservations.list_reservations(self.source.compute, self.name)

    def read_one(self, zone: str) -> Reservation | None:
        return reservations.read_reservation(self.source.compute, zone, self.name)

    def outcome(self, held: Reservation, message: str) -> Outcome:
        outcome = reservation_outcome(held, message, self.snapshot)
        if held.status == "CREATING":
            return replace(outcome, done=None, message=f"{message} Google is still creating it, and may yet fail.")
        return outcome

    def compare(self, held: Reservation) -> Iterator[Finding]:
        order, like, booking = self.order, self.order.search.like, self.order.booking
        expiry = f"expires {local_and_utc(held.delete_at)}" if held.delete_at else "has no expiry"
        sharing, shared_alike = f"is shared with {', '.join(held.shared_with) or 'nobody'}", self._shared_alike(held)
        differs = {
            f"is {held.status}": held.status in ("DELETING", "INVALID"),
            f"is outside {like.places}": not like.places.allows(held.zone),
            f"holds {holding(held)}": held.count != like.vms or self.snapshot.complete(held.shape) not in self.shapes,
            f"is for {consumed_by(held.specific)}": held.specific != booking.specific,
            sharing: shared_alike is False,
            expiry: not held.expires_at(booking.end) if booking.end else bool(held.delete_at) != booking.expires,
        }
        if found := [text for text, applies in differs.items() if applies]:
            message = f"It is not what was asked for: it {' and '.join(found)}."
            yield error(codes.ALREADY_EXISTS, message, "Resize, extend or delete it, or choose another name.")
            return
        if shared_alike is None:
            describe = gcloud("projects describe", min({*order.shared_with} - {*held.shared_with}), project=None)
            message = f"It {sharing}. Whether that is {', '.join(order.shared_with)} could not be determined."
            yield warning(codes.UNREADABLE, message, f"`{describe}` gives that project's number.")
        if order.lifetime and held.created_at and not held.expires_at(held.created_at + order.lifetime, _CREATION):
            until = rfc3339(self.source.clock.now() + order.lifetime)
            remedy = command_about(held, self.snapshot, "reservations extend", until=until)
            yield warning(codes.ALREADY_EXISTS, f"Its expiry was left as it is: it {expiry}.", remedy)

    def _shared_alike(self, held: Reservation) -> bool | None:
        """Google may list project numbers where it was given ids."""
        asked, listed = set(self.order.shared_with), set(held.shared_with)
        if (alike := same_projects(asked, listed)) is not None or self.source.saved:
            return alike
        return same_projects({*(asked & listed), *wave.each(self._number_of, list(asked - listed))}, listed)

    def _number_of(self, project: str) -> str:
        with contextlib.suppress(CloudError):
            return compute_quota.read_project(self.source.compute.of(project)).number or project
        return project

    def verify(self, candidate: Candidate, own: list[Reservation]) -> Outcome:
        held, lifetime, now = own[0], self.order.lifetime, self.source.clock.now()
        made_at = held.created_at or now
        due = made_at + lifetime if lifetime else self.order.booking.end
        # Any other expiry, or the lack of one after a suspend, may be a colleague's doing.
        if due and not held.delete_at and now - made_at < _CREATION:
            with contextlib.suppress(CloudError, UndecidedError):
                sending.apply(self.source, held.zone, reservation_requests.expiry_call(self.source.compute, held, due))
                held = read_back(self.source, held, self.snapshot)
        outcome = reservation_outcome(held, f"{held.name} in {held.zone} holds {holding(held)}.", self.snapshot)
        return outcome if due is None or held.expires_at(due, _CREATION) else expiry_missed(held, due, self.snapshot)


def expiry_missed(held: Reservation, due: datetime | None, snapshot: Snapshot) -> Outcome:
    """For a reservation that was read back without the expiry that Google had accepted."""
    stays = f"until {local_and_utc(held.delete_at)}" if held.delete_at else "until it is deleted"
    outcome = reservation_outcome(held, f"{held.name} in {held.zone} stays, and bills, {stays}.", snapshot)
    fault = f"The expiry was not set, or was changed since: it should be {local_and_utc(due) if due else 'none'}."
    remedy = "Delete it by hand then." if due else command_about(held, snapshot, "reservations extend", keep=True)
    return replace(outcome, done=None, findings=(error(codes.RESERVATION_NO_EXPIRY, fault, remedy),))


def reservation_outcome(held: Reservation, message: str, snapshot: Snapshot) -> Outcome:
    return Outcome(
        project=held.project,
        done=True,
        message=message,
        reservation=held,
        ends_at=held.delete_at,
        commands={
            "use": str(command_about(held, snapshot, "reservations show")),
            "delete": str(command_about(held, snapshot, "reservations delete")),
        },
    )
