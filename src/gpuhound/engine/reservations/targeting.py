"""Rules about the reservation that a workload names, which concern no one zone."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from gpuhound.engine.reservations.claims import has_slot, named_findings
from gpuhound.engine.reservations.match import all_differences, model_for
from gpuhound.engine.reservations.near_misses import missed, paying_twice, would_take
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, Severity, error, note, warning
from gpuhound.model.project.resources import FutureReservation, Reservation
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.refusals.remedies import missing_reservation
from gpuhound.model.scope import command_about, command_in
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.patterns import did_you_mean
from gpuhound.model.text.times import local_text
from gpuhound.model.workload import ReservationRef, Setting, Workload


def named_zones(workload: Workload, snapshot: Snapshot) -> list[str]:
    """The allowed zones that hold the reservation that the workload names."""
    ref = workload.reservation
    held = (each.zone for each in snapshot.reservations if ref and snapshot.refers_to(ref, each))
    return [zone for zone in held if workload.places.allows(zone)]


def where_it_may_hide(ref: ReservationRef, zones: list[str], snapshot: Snapshot) -> list[str]:
    """For a reservation that was not seen: the zones that did not answer, if there are any."""
    return [zone for zone in zones if snapshot.gap(Part.RESERVATIONS, zone, snapshot.owner_of(ref))] or zones


def out_of_reach(workload: Workload, ref: ReservationRef, snapshot: Snapshot) -> Iterator[Finding]:
    """Why the named reservation is in none of the allowed zones."""
    owner = snapshot.owner_of(ref)
    gap = snapshot.gap(Part.RESERVATIONS, key=owner)
    coming = [each for each in snapshot.future_reservations if each.name == ref.name or each.delivers(ref.name)]
    if gap and (not gap.places or any(map(workload.places.allows, gap.places))):
        yield warning(codes.UNREADABLE, f"{ref.name} is unverified.", reservation=ref.name)
        yield gap.finding()
    elif elsewhere := meant_by(workload, ref, snapshot):
        yield from named_findings(workload, elsewhere, snapshot)
    elif coming and snapshot.is_self(owner):
        yield _not_delivered(coming[0], snapshot)
    else:
        yield _not_found(ref, owner, snapshot)


def _not_delivered(future: FutureReservation, snapshot: Snapshot) -> Finding:
    facts = {"reservation": future.name, "setting": Setting.RESERVATION}
    held = [each.name for each in snapshot.reservations_by_zone.get(future.zone, ()) if future.delivers(each.name)]
    if held:
        message = f"{future.name} is the request; the reservation that it delivers is called {held[0]}."
        edits = (Edit(Setting.RESERVATION, held[0]),)
        return error(codes.RESERVATION_NOT_FOUND, message, edits=edits, **facts)
    if future.end <= snapshot.taken_at:
        state = f"ended on {local_text(future.end)}"
    else:
        state = f"is reserved from {local_text(future.start)}" if future.approved else f"is not booked: {future.state}"
    show = command_about(future, snapshot, "future show")
    return error(codes.RESERVATION_NOT_READY, f"{future.name} {state}.", show, **facts)


def _not_found(ref: ReservationRef, owner: str, snapshot: Snapshot) -> Finding:
    names = {each.name for each in snapshot.reservations}
    message = f"{owner} has no reservation {ref.name}.{did_you_mean(ref.name, names - {ref.name})}"
    remedy = missing_reservation(command_in(snapshot, "reservations", reservation_project=snapshot.owners))
    edits: tuple[Edit, ...] = ()
    if other := next((each for each in snapshot.reservations if each.name == ref.name), None):
        path = str(other.ref_from(snapshot.project))
        message += f" {other.project} has one."
        remedy, edits = "", (Edit(Setting.RESERVATION, path, safe=False),)
    return error(
        codes.RESERVATION_NOT_FOUND,
        message,
        remedy,
        reservation=ref.name,
        setting=Setting.RESERVATION,
        edits=edits,
    )


def beyond_ignored_name(workload: Workload, name: str, snapshot: Snapshot, *, will_run: bool) -> Iterator[Finding]:
    """What else would keep the VM out of the reservation, if its name did count."""
    ref = ReservationRef.parse(name)
    if meant := meant_by(workload, ref, snapshot):
        yield from missed(workload, meant, snapshot)
        if will_run and has_slot(meant, snapshot) and not would_take(workload, meant):
            yield paying_twice(meant, snapshot)
    elif snapshot.is_self(ref.project) and not snapshot.gap(Part.RESERVATIONS):
        yield from (replace(each, severity=Severity.WARNING) for each in out_of_reach(workload, ref, snapshot))


def upcoming(snapshot: Snapshot, wanted: Callable[[FutureReservation], bool]) -> Iterator[Finding]:
    for future in snapshot.future_reservations:
        if future.approved and future.start > snapshot.taken_at and wanted(future):
            what = f"{future.count} x {future.shape.machine_type} in {future.zone}"
            message = f"{future.name} ({what}) is reserved from {local_text(future.start)}."
            show = command_about(future, snapshot, "future show")
            yield note(codes.RESERVATION_NOT_READY, message, show, reservation=future.name)


def meant_by(workload: Workload, ref: ReservationRef, snapshot: Snapshot) -> Reservation | None:
    """A name can stand in several zones."""
    named = (each for each in snapshot.reservations if snapshot.refers_to(ref, each))
    return min(named, key=lambda each: len(all_differences(workload, each)), default=None)


def bound_if_need_be(workload: Workload, snapshot: Snapshot) -> Workload:
    """For a service that makes its VMs reservation-bound by itself, where the named reservation takes no others."""
    meant = workload.reservation and meant_by(workload, workload.reservation, snapshot)
    return replace(workload, model=model_for(meant)) if meant and workload.model is Provisioning.STANDARD else workload
