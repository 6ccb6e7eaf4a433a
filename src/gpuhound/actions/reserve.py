"""Creating an on-demand reservation."""

import contextlib
from datetime import datetime, timedelta

from msgspec.structs import replace

from gpuhound.actions import searching, sending
from gpuhound.actions.action import Action, blockers, cost_of, foregone, refused
from gpuhound.actions.hunt import Hunt, Quarry
from gpuhound.actions.route import Candidate
from gpuhound.cloud import reservations, store
from gpuhound.cloud.compute import Listed
from gpuhound.cloud.source import Source
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.findings import Assessment, Option, Severity, error, unique
from gpuhound.model.patterns import require_one_gpu, split_count
from gpuhound.model.plans import Call, Outcome, Plan
from gpuhound.model.resources import Reservation
from gpuhound.model.search import Search
from gpuhound.model.snapshot import Snapshot
from gpuhound.model.times import duration_text, local_and_utc
from gpuhound.model.words import counted
from gpuhound.model.workload import Booking
from gpuhound.rules.assess import assess
from gpuhound.rules.match import is_attached
from gpuhound.rules.search import find

EXPIRY_WARNING = "even while VMs use it"
_EXPIRY_SLACK = timedelta(minutes=30)


def plan_create(
    source: Source, name: str, search: Search, lifetime: timedelta | None, shared_with: tuple[str, ...]
) -> Action:
    """The search's workload has the booking; with no GPU pattern, its shape is taken as it is."""
    search = replace(search, like=replace(search.like, places=searching.bounded(source, search.like.places)))
    snapshot = searching.survey_for(source, search)
    answer = booking_options(search, snapshot)
    quarry = _ReservationQuarry(source, name, search, answer, snapshot, lifetime, shared_with)
    unsettled = not source.saved and quarry.journal.read()
    if not unsettled and (
        there := [each for each in snapshot.reservations if (each.project, each.name) == (source.project, name)]
    ):
        return foregone(quarry.already_there(there))
    candidates = quarry.candidates(answer)
    if not (candidates or unsettled):
        return refused(source, f"{name} cannot be reserved in {search.like.places}.", blockers(answer), answer.verdict)
    options, like, until = [each.option for each in candidates], search.like, quarry.booking.end
    if lifetime or until:
        when = local_and_utc(until) if until else f"{duration_text(lifetime or timedelta())} after it is made"
        expiry = f"deleted {when}, {EXPIRY_WARNING}"
    else:
        expiry = "never: it bills, used or not, until you delete it"
    facts = {
        "Holds": counted(like.vms, "VM"),
        "Consumed by": "VMs that name it" if quarry.booking.specific else "any VM that matches",
        "Expiry": expiry,
        "Cost": cost_of(options, like.vms, lifetime or (until - source.clock.now() if until else None))
        + ", used or not",
    }
    warnings = [each for option in options for each in option.findings if each.severity is Severity.WARNING]
    plan = Plan(
        project=source.project,
        title=f"Reserve {name} in {source.project}",
        facts=facts | ({"Shared with": ", ".join(shared_with)} if shared_with else {}),
        options=tuple(options),
        requests=tuple(each.call for each in candidates[:1]),
        findings=unique([*answer.findings, *warnings]),
    )

    def fresh() -> list[Candidate]:
        return quarry.candidates(booking_options(search, searching.survey_for(source, search)))

    return Action(plan, Hunt(quarry, candidates, fresh).run)


def booking_options(search: Search, snapshot: Snapshot) -> Assessment:
    for text in search.gpus:
        require_one_gpu(split_count(text)[0], snapshot.gpu_zones)
    return find(search, snapshot) if search.gpus else assess(search.like, snapshot)


class _ReservationQuarry(Quarry[Reservation]):
    collection = "reservations"

    def __init__(
        self,
        source: Source,
        name: str,
        search: Search,
        answer: Assessment,
        snapshot: Snapshot,
        lifetime: timedelta | None,
        shared_with: tuple[str, ...],
    ) -> None:
        super().__init__(source, name, store.digest(search, lifetime, shared_with))
        self.like = search.like
        self.booking = search.like.booking or Booking()
        self.shapes = {option.shape for option in answer.options}
        self.complete = snapshot.complete
        self.lifetime = lifetime
        self.shared_with = shared_with

    def candidates(self, answer: Assessment) -> list[Candidate]:
        return [Candidate(option, self._call(option)) for option in searching.worth_trying(answer)]

    def _call(self, option: Option) -> Call:
        wanted = Reservation(
            project=option.project,
            zone=option.zone,
            name=self.name,
            shape=option.shape,
            count=self.like.vms,
            specific=self.booking.specific,
            shared_with=self.shared_with,
            delete_at=self.booking.end,
        )
        return reservations.create_call(
            self.source.compute, wanted, attach_gpu=is_attached(option.shape), lifetime=self.lifetime
        )

    def search(self) -> Listed[Reservation]:
        listed = reservations.list_reservations(self.source.compute)
        return Listed([each for each in listed.items if each.name == self.name], listed.unreachable)

    def read(self, zone: str) -> list[Reservation]:
        found = reservations.read_reservation(self.source.compute, zone, self.name)
        return [found] if found else []

    def already_there(self, found: list[Reservation]) -> Outcome:
        held = found[0]
        same = (
            len(found) == 1
            and self.complete(held.shape) in self.shapes
            and (held.count, held.specific, bool(held.shared_with))
            == (self.like.vms, self.booking.specific, bool(self.shared_with))
            and self.like.places.allows(held.zone)
            and bool(held.delete_at) == self.booking.expires
        )
        ending = f"expires {local_and_utc(held.delete_at)}" if held.delete_at else "has no expiry"
        differs = error(
            "already-exists",
            f"It is not what was asked for: it holds {held.count} x {held.shape}, and {ending}.",
            "Resize, extend or delete it, or choose another name.",
        )
        outcome = reservation_outcome(held, f"{held.name} is already in {held.zone}, so nothing was created.")
        return outcome if same else replace(outcome, done=False, findings=(differs,))

    def created(self, candidate: Candidate) -> Outcome:
        zone, now = candidate.option.zone, self.source.clock.now()
        if not (found := self.read(zone)):
            raise UndecidedError(f"Google reports success, but {self.name} is not in {zone}.", f"Look in {zone}.")
        held, due = found[0], self.booking.end or (now + self.lifetime if self.lifetime else None)
        if due and not expires_at(held, due):
            with contextlib.suppress(CloudError, UndecidedError):
                sending.change(self.source, zone, reservations.expiry_call(self.source.compute, held, due))
                held = self.read(zone)[0]
        return confirmed(held, due, f"{held.name} holds {held.count} x {candidate.option.shape} in {zone}.")


def expires_at(reservation: Reservation, due: datetime) -> bool:
    return reservation.delete_at is not None and abs(reservation.delete_at - due) < _EXPIRY_SLACK


def confirmed(reservation: Reservation, due: datetime | None, message: str) -> Outcome:
    """Not done unless the reservation, as read back, has the expiry that was asked for."""
    outcome = reservation_outcome(reservation, message)
    if due is None or expires_at(reservation, due):
        return outcome
    fault = f"The expiry did not take: {reservation.name} goes on billing past {local_and_utc(due)}."
    return replace(outcome, done=None, findings=(error("reservation-no-expiry", fault, outcome.commands["delete"]),))


def reservation_outcome(reservation: Reservation, message: str) -> Outcome:
    where = f"{reservation.name} --zone {reservation.zone} --project {reservation.project}"
    return Outcome(
        project=reservation.project,
        done=True,
        message=message,
        reservation=reservation,
        ends_at=reservation.delete_at,
        commands={"use": f"gpuhound reservations show {where}", "delete": f"gpuhound reservations delete {where}"},
    )
