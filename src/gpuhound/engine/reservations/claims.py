"""Which reservations a workload would consume in a zone, and what keeps it out of the others."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from msgspec.structs import replace

from gpuhound.engine.interface import service_of
from gpuhound.engine.reservations.claim import Claim
from gpuhound.engine.reservations.match import (
    Difference,
    all_differences,
    mismatch,
    model_edits,
    model_for,
    shape_differences,
)
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, Severity, error, graded, warning
from gpuhound.model.places import region_of
from gpuhound.model.project.resources import FutureReservation, Reservation
from gpuhound.model.project.snapshot import Gap, Part, Snapshot
from gpuhound.model.scope import command_about, settings_command
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.times import local_text
from gpuhound.model.text.words import counted
from gpuhound.model.workload import Setting, Workload

ENDS_SOON = timedelta(hours=48)
_DELETION_LAG = timedelta(hours=2)


def claim(workload: Workload, zone: str, snapshot: Snapshot, *, name_as_needed: bool = False) -> Claim:
    """With `name_as_needed`, some of the VMs may name specific reservations while the others do not."""
    here = snapshot.reservations_by_zone.get(zone, [])
    if ref := workload.reservation:
        named = next((each for each in here if snapshot.refers_to(ref, each)), None)
        if named is None:
            return Claim(exclusive=True, gap=snapshot.gap(Part.RESERVATIONS, zone, snapshot.owner_of(ref)))
        findings = tuple(named_findings(workload, named, snapshot))
        usable = not any(finding.severity is Severity.ERROR for finding in findings)
        return Claim(reservations=(named,) if usable else (), exclusive=True, findings=findings)
    if not workload.may_consume:
        return Claim()
    matching = [
        each
        for each in here
        if each.shape.machine_type == workload.shape.machine_type
        and (not each.specific or (name_as_needed and model_for(each) is workload.model))
        and not shape_differences(workload, each)
        and not service_of(workload).unusable(workload, each, snapshot, Severity.ERROR)
    ]
    taken = [each for each in matching if has_slot(each, snapshot)]
    doubts = filter(None, (status_gap(each, snapshot) for each in matching))
    gap = snapshot.gap(Part.RESERVATIONS, zone) or next(doubts, None)
    taken.sort(key=lambda each: (each.specific, bool(each.shared_with), -each.free))
    cautions = [finding for each in taken for finding in _ending(workload, each, snapshot)]
    return Claim(reservations=tuple(taken), gap=gap, findings=tuple(cautions))


def has_slot(reservation: Reservation, snapshot: Snapshot) -> bool:
    return bool(reservation.free and is_shared_with(reservation, snapshot) and not why_not_ready(reservation, snapshot))


def status_gap(reservation: Reservation, snapshot: Snapshot) -> Gap | None:
    """Where it has a slot unless its status says otherwise, and that status is not understood."""
    if reservation.status_known or not has_slot(replace(reservation, status="READY"), snapshot):
        return None
    reason = f"{reservation.name} has the status {reservation.status or 'none'}, which gpuhound does not know."
    show = gcloud("compute reservations describe", reservation.name, zone=reservation.zone, project=reservation.project)
    return Gap(Part.RESERVATIONS, reason, f"`{show}` shows what Google says of it.")


def is_shared_with(reservation: Reservation, snapshot: Snapshot) -> bool | None:
    """None when the share list holds project numbers and ours is unknown."""
    allowed = (reservation.project, *reservation.shared_with)
    if "*" in allowed or any(map(snapshot.is_self, allowed)):
        return True
    return None if not snapshot.project_number and any(map(str.isdecimal, allowed)) else False


def origins(reservation: Reservation, snapshot: Snapshot) -> Iterator[FutureReservation]:
    """The approved future reservations that deliver one of its name and place."""
    for future in snapshot.future_reservations:
        here = (future.project, future.zone) == (reservation.project, reservation.zone)
        if here and future.approved and future.delivers(reservation.name):
            yield future


def origin(reservation: Reservation, snapshot: Snapshot) -> FutureReservation | None:
    return next(origins(reservation, snapshot), None)


def why_not_ready(reservation: Reservation, snapshot: Snapshot) -> str | None:
    future, now = origin(reservation, snapshot), snapshot.taken_at
    if future and future.start > now:
        return f"is reserved from {local_text(future.start)}"
    if reservation.delete_at and reservation.delete_at <= now:
        return f"ended on {local_text(reservation.delete_at)}"
    if not reservation.ready:
        return f"is {reservation.status or 'in an unknown state'}, not READY"
    return None if reservation.count else "holds no VMs yet"


def availability(
    workload: Workload, reservation: Reservation, snapshot: Snapshot, severity: Severity
) -> Iterator[Finding]:
    """Why a reservation has no slots, or too few."""
    name, free = reservation.name, reservation.free
    facts: dict[str, Any] = {"reservation": name, "setting": Setting.RESERVATION}
    if gap := status_gap(reservation, snapshot):
        # It decides the verdict only where a reservation that is not ready would.
        yield replace(gap.finding(Severity.WARNING if severity is Severity.ERROR else Severity.NOTE), **facts)
    elif reason := why_not_ready(reservation, snapshot):
        future = origin(reservation, snapshot)
        show = command_about(future, snapshot, "future show") if future else settings_command(reservation, snapshot)
        yield graded(codes.RESERVATION_NOT_READY, severity, f"{name} {reason}.", show, **facts)
    elif free < workload.vms:
        message = f"{name} has {counted(free, 'free slot')} of {reservation.count}"
        message += f", for {workload.vms} VMs." if workload.vms > 1 else "."
        if reservation.usable < reservation.count:
            message += f" It is degraded: only {reservation.usable} can be used."
        remedy = f"`{command_about(reservation, snapshot, 'why reservation')}` shows who uses it."
        remedy += service_of(workload).full_reservation_hint
        level = severity if free < workload.fewest_vms else Severity.WARNING
        yield Finding(codes.RESERVATION_FULL, level, message, remedy, usage=reservation.in_use, **facts)


def reshaping(reservation: Reservation) -> str:
    return f"--use-reservation {reservation.name} changes the workload to match it."


def mismatches(
    workload: Workload, reservation: Reservation, snapshot: Snapshot, severity: Severity
) -> Iterator[Finding]:
    found = all_differences(workload, reservation)
    remedy = reshaping(reservation)
    service = service_of(workload)
    yield from (unusable := service.unusable(workload, reservation, snapshot, severity))
    elsewhere = service.home_region not in (None, region_of(reservation.zone))
    if unusable and (elsewhere or service.cannot_ask_for(reservation.shape) or not service.names_reservations):
        remedy = "The reservation itself has to be changed."
    elif elsewhere:  # no edit of a job changes where it is submitted
        remedy = f"Submit it to {region_of(reservation.zone)}, with --use-reservation {reservation.name}."
    yield from (mismatch(difference, reservation, severity, remedy) for difference in found)
    if is_shared_with(reservation, snapshot) is False:
        difference = Difference("project", snapshot.project, ", ".join((reservation.project, *reservation.shared_with)))
        yield mismatch(
            difference,
            reservation,
            severity,
            f"Ask {reservation.project} to share it with {snapshot.project}.",
        )


def named_findings(workload: Workload, reservation: Reservation, snapshot: Snapshot) -> Iterator[Finding]:
    """Everything that stands between a workload and the reservation that it names."""
    obstacles = [
        *mismatches(workload, reservation, snapshot, Severity.ERROR),
        *availability(workload, reservation, snapshot, Severity.ERROR),
    ]
    yield from obstacles
    name, needed_model = reservation.name, model_for(reservation)
    if not reservation.specific:
        # Dropping the name also lifts the guarantee, so it is safe only where the slots are there.
        edits = (Edit(Setting.RESERVATION, None, safe=not obstacles and not workload.model.preemptible),)
        message = f"{name} is automatic: matching VMs use it by default, and naming it is an error."
        yield error(
            codes.RESERVATION_NOT_TARGETABLE,
            message,
            reservation=name,
            setting=Setting.RESERVATION,
            edits=edits,
        )
    if workload.model is not needed_model and service_of(workload).chooses_model:
        yield error(
            codes.RESERVATION_MODEL,
            f"{name} takes only {needed_model.label} VMs, and this is {workload.model.label}.",
            reservation=name,
            setting=Setting.MODEL,
            edits=tuple(model_edits(workload, needed_model, safe=not workload.model.preemptible)),
        )
    if is_shared_with(reservation, snapshot) is None:
        message = f"{name} is shared by project number, and the number of {snapshot.project} could not be read."
        yield warning(codes.UNREADABLE, message, f"Ask for compute.projects.get on {snapshot.project}.")
    yield from _ending(workload, reservation, snapshot)


def _ending(workload: Workload, reservation: Reservation, snapshot: Snapshot) -> Iterator[Finding]:
    name, future = reservation.name, origin(reservation, snapshot)
    end = reservation.delete_at or (future.delete_at or future.end if future and future.auto_delete else None)
    if not end or not timedelta(0) < (left := end - snapshot.taken_at) <= ENDS_SOON:
        return
    # Whoever has just reserved for a day knows when that ends.
    mostly_over = not reservation.created_at or left <= snapshot.taken_at - reservation.created_at
    if mostly_over or (workload.run_for and workload.run_for > left + _DELETION_LAG):
        bound = future or model_for(reservation) is Provisioning.RESERVATION_BOUND
        extend = command_about(reservation, snapshot, "reservations extend", for_="7d")
        remedy = "Plan for the work to end by then." if bound else extend
        yield warning(codes.RESERVATION_ENDING, f"{name} ends soon: {local_text(end)}.", remedy, reservation=name)
