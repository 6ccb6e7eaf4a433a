"""Rules about a workload's reservations that concern no one zone: the one it names, and those it misses."""

from collections.abc import Callable, Iterator

from gpuhound.model.findings import Edit, Finding, Severity, error, note, warning
from gpuhound.model.hardware import series_of
from gpuhound.model.patterns import did_you_mean
from gpuhound.model.places import region_of
from gpuhound.model.resources import FutureReservation, Reservation
from gpuhound.model.snapshot import Gap, Part, Snapshot
from gpuhound.model.times import local_text
from gpuhound.model.workload import Kind, ReservationRef, Setting, Workload
from gpuhound.rules.claims import availability, is_shared_with, mismatches, named_findings
from gpuhound.rules.match import all_differences, naming_edits


def named_zones(workload: Workload, snapshot: Snapshot) -> list[str]:
    """The allowed zones that hold the reservation that the workload names."""
    ref = workload.reservation
    held = (each.zone for each in snapshot.reservations if ref and snapshot.refers_to(ref, each))
    return [zone for zone in held if workload.places.allows(zone)]


def out_of_reach(workload: Workload, ref: ReservationRef, snapshot: Snapshot) -> Iterator[Finding]:
    """Why the named reservation is in none of the allowed zones."""
    owner = snapshot.owner_of(ref)
    gap = snapshot.gap(Part.RESERVATIONS, key=owner)
    if not snapshot.is_self(owner) and owner not in snapshot.owners:
        gap = Gap(
            Part.RESERVATIONS,
            "they are not in this snapshot.",
            f"Pass --reservation-project {owner}.",
            key=owner,
        )
    elsewhere = [each for each in snapshot.reservations if snapshot.refers_to(ref, each)]
    coming = [each for each in snapshot.future_reservations if each.name == ref.name or each.delivers(ref.name)]
    if gap and (not gap.places or any(map(workload.places.allows, gap.places))):
        yield warning(
            "unreadable",
            f"{ref.name} is unverified. {gap.finding().message}",
            gap.remedy,
            reservation=ref.name,
        )
    elif elsewhere:
        nearest = min(elsewhere, key=lambda each: len(all_differences(workload, each)))
        yield from named_findings(workload, nearest, snapshot)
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
        return error("reservation-not-found", message, f"Name {held[0]}.", edits=edits, **facts)
    if future.end <= snapshot.taken_at:
        state = f"ended on {local_text(future.end)}"
    else:
        state = f"is reserved from {local_text(future.start)}" if future.approved else f"is not booked: {future.state}"
    return error("reservation-not-ready", f"{future.name} {state}.", f"gpuhound future show {future.name}", **facts)


def _not_found(ref: ReservationRef, owner: str, snapshot: Snapshot) -> Finding:
    names = {each.name for each in snapshot.reservations}
    message = f"{owner} has no reservation {ref.name}.{did_you_mean(ref.name, names - {ref.name})}"
    remedy = "`gpuhound reservations` lists them. Name a shared one as projects/OWNER/reservations/NAME."
    edits: tuple[Edit, ...] = ()
    if namesake := next((each for each in snapshot.reservations if each.name == ref.name), None):
        path = str(namesake.ref_from(snapshot.project))
        remedy, edits = (
            f"{namesake.project} has one: name it as {path}.",
            (Edit(Setting.RESERVATION, path, safe=False),),
        )
    return error(
        "reservation-not-found",
        message,
        remedy,
        reservation=ref.name,
        setting=Setting.RESERVATION,
        edits=edits,
    )


def ignored_name(workload: Workload) -> Iterator[Finding]:
    if name := workload.ignored_reservation:
        yield error(
            "reservation-ignored",
            f"gcloud silently drops --reservation={name} unless the affinity is specific.",
            "Add --reservation-affinity=specific.",
            reservation=name,
            setting=Setting.RESERVATION,
            edits=(Edit(Setting.RESERVATION, name),),
        )


def upcoming(snapshot: Snapshot, wanted: Callable[[FutureReservation], bool]) -> Iterator[Finding]:
    for future in snapshot.future_reservations:
        if future.approved and future.start > snapshot.taken_at and wanted(future):
            what = f"{future.count} x {future.shape.machine_type} in {future.zone}"
            message = f"{future.name} ({what}) is reserved from {local_text(future.start)}."
            yield note(
                "reservation-not-ready",
                message,
                f"gpuhound future show {future.name}",
                reservation=future.name,
            )


def is_near(workload: Workload, reservation: Reservation) -> bool:
    """Whether the reservation was plausibly meant for this workload."""
    wanted, held = workload.shape, reservation.shape
    if wanted.gpu:
        akin = wanted.gpu == held.gpu or wanted.machine_type == held.machine_type
    else:
        akin = wanted.machine_type == held.machine_type or (
            not held.gpu and series_of(wanted.machine_type) is series_of(held.machine_type)
        )
    if not akin:
        return False
    places = workload.places
    same_region = region_of(reservation.zone) in (*places.regions, *map(region_of, places.zones))
    return same_region or places.allows(reservation.zone) or len(all_differences(workload, reservation)) == 1


def nearest_reservations(workload: Workload, snapshot: Snapshot) -> list[Reservation]:
    near = [each for each in snapshot.reservations if is_near(workload, each)]
    return sorted(near, key=lambda each: (len(all_differences(workload, each)), not each.free))


def missed(workload: Workload, reservation: Reservation, snapshot: Snapshot) -> Iterator[Finding]:
    """Why a workload that names no reservation passes this one by."""
    name = reservation.name
    differing = list(mismatches(workload, reservation, snapshot, Severity.WARNING))
    yield from differing
    yield from availability(workload, reservation, snapshot, Severity.WARNING)
    facts = {"reservation": name, "setting": Setting.RESERVATION}
    if workload.model.preemptible:
        message = f"A {workload.model.label} VM cannot consume {name}, or any reservation."
        yield warning(
            "reservation-model",
            message,
            f"Check it with --use-reservation {name}.",
            reservation=name,
            setting=Setting.MODEL,
        )
    elif reservation.specific:
        how = {Kind.BATCH: "policy.reservation", Kind.WORKBENCH: "--reservation-uri"}.get(
            workload.kind, "--reservation"
        )
        fits = not differing and reservation.free >= workload.vms
        yield warning(
            "reservation-not-named",
            f"{name} is specific: only a workload that names it consumes it.",
            f"If it is yours to use, name it in {how}, or check with --use-reservation {name}.",
            edits=tuple(naming_edits(workload, reservation, snapshot.project)) if fits else (),
            **facts,
        )
    elif not workload.any_reservation:
        message = f"The workload opts out of reservations, so it will not consume {name}."
        yield warning("reservation-declined", message, "Leave the reservation setting out.", **facts)


def near_miss(workload: Workload, snapshot: Snapshot, *, will_run: bool) -> Iterator[Finding]:
    """The one reservation that the workload comes nearest to consuming."""
    for reservation in nearest_reservations(workload, snapshot):
        exact = not all_differences(workload, reservation)
        if not (exact or reservation.free) or (not exact and is_shared_with(reservation, snapshot) is False):
            continue
        yield from missed(workload, reservation, snapshot)
        takes_it = exact and workload.may_consume and not reservation.specific
        if will_run and reservation.free and not takes_it:
            yield paying_twice(reservation)
        return


def paying_twice(reservation: Reservation) -> Finding:
    name = reservation.name
    message = f"That is paying twice: it runs outside {name}, which bills while it sits idle."
    remedy = f"`gpuhound reservations show {name}` gives the settings that consume it."
    return warning("paying-twice", message, remedy, reservation=name)
