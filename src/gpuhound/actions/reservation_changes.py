"""Resizing, extending and deleting a reservation."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from msgspec.structs import replace

from gpuhound.actions import sending
from gpuhound.actions.action import Action, blockers, cost, foregone, refused
from gpuhound.actions.holding import address
from gpuhound.actions.reserve import EXPIRY_WARNING, expiry_missed, reservation_outcome
from gpuhound.cloud import reservations
from gpuhound.cloud.source import Source
from gpuhound.model.errors import UndecidedError
from gpuhound.model.findings import Finding, Verdict, error, unique, warning, worst_verdict
from gpuhound.model.places import Places
from gpuhound.model.plans import Call, Outcome, Plan
from gpuhound.model.resources import Reservation, holding
from gpuhound.model.snapshot import Part, Snapshot
from gpuhound.model.times import local_and_utc
from gpuhound.model.words import counted, some
from gpuhound.model.workload import Booking, Kind, Workload
from gpuhound.rules.assess import assess
from gpuhound.rules.claims import origins
from gpuhound.rules.lookup import consumers
from gpuhound.rules.pricing import slot_price


def plan_resize(source: Source, held: Reservation, snapshot: Snapshot, vms: int) -> Action:
    if vms == held.count:
        return foregone(reservation_outcome(held, f"{held.name} holds {holding(held)} already."))
    findings = list(_fixed(held, snapshot))
    if vms > held.count:
        more = Workload(
            kind=Kind.RESERVATION,
            shape=held.shape,
            vms=vms - held.count,
            places=Places(zones=(held.zone,)),
            booking=Booking(specific=held.specific, expires=True),
        )
        findings += blockers(assess(more, snapshot))
    elif vms < held.in_use:
        message = f"{held.in_use} VMs use it, so {held.in_use - vms} would be left without a slot."
        after = "Google is likely to refuse; stop them first." if held.specific else "They go on running, on demand."
        findings.append(warning("reservation-in-use", message, after))
    left = max(held.delete_at - snapshot.taken_at, timedelta()) if held.delete_at else None
    facts = {
        "Slots": f"{held.count} now, {vms} after",
        "Cost, used or not": cost([slot_price(held, snapshot)], vms, left),
    }
    call = reservations.resize_call(source.compute, held, vms)

    def result() -> Outcome:
        now = _read_back(source, held)
        outcome = reservation_outcome(now, f"{now.name} holds {holding(now)}.")
        return outcome if now.count == vms else replace(outcome, done=None)

    return _planned(source, "Resize", held, snapshot, facts, findings, call, result)


def plan_extend(source: Source, held: Reservation, snapshot: Snapshot, until: datetime) -> Action:
    if held.expires_at(until):
        return foregone(reservation_outcome(held, f"{held.name} expires then already."))
    facts = {
        "Expiry now": local_and_utc(held.delete_at) if held.delete_at else "none",
        "Expiry after": f"deleted {local_and_utc(until)}, {EXPIRY_WARNING}",
        "Cost, used or not": cost([slot_price(held, snapshot)], held.count, until - snapshot.taken_at),
    }
    findings = list(_fixed(held, snapshot))
    if held.in_use and not (held.delete_at and held.delete_at < until):
        change = "brings its deletion forward" if held.delete_at else "schedules its deletion"
        findings.append(warning("reservation-in-use", f"This {change}. In use: {_users(held, snapshot)}."))
    call = reservations.expiry_call(source.compute, held, until)

    def result() -> Outcome:
        now = _read_back(source, held)
        if not now.expires_at(until):
            return expiry_missed(now, until)
        return reservation_outcome(now, f"{now.name} has its new expiry.")

    return _planned(source, "Move the expiry of", held, snapshot, facts, findings, call, result)


def plan_delete(source: Source, held: Reservation, snapshot: Snapshot) -> Action:
    findings = list(_fixed(held, snapshot))
    if held.specific and held.in_use:
        message = "Google does not delete a specific reservation while VMs use it."
        findings.append(
            error("reservation-in-use", f"{message} In use: {_users(held, snapshot)}.", "Stop or delete them first.")
        )
    elif held.in_use:
        findings.append(warning("reservation-in-use", "Its VMs go on running, but lose their hold on the capacity."))
    if stranded := [
        vm.name
        for vm in snapshot.vms
        if vm.zone == held.zone and vm.targets and snapshot.refers_to(vm.targets, held) and not vm.holds_hardware
    ]:
        message = f"Stopped VMs name it, and cannot start until an identical one exists: {some(stranded)}."
        findings.append(warning("reservation-in-use", message))
    facts = {"Gives up": "the capacity, which may not be there to reserve again"}
    deleted = Outcome(project=source.project, done=True, message=f"{held.name} is deleted.")
    call = reservations.delete_call(source.compute, held)
    return _planned(source, "Delete", held, snapshot, facts, findings, call, lambda: deleted)


def _fixed(held: Reservation, snapshot: Snapshot) -> Iterable[Finding]:
    """Why Google lets nobody change it."""
    if held.project != snapshot.project:
        yield error("reservation-fixed", f"It belongs to {held.project}.", f"Pass --project {held.project}.")
    if held.commitment:
        yield error(
            "reservation-fixed", "It is tied to a commitment, so it cannot be resized, deleted or given an expiry."
        )
    for future in origins(held, snapshot):
        if future.end > snapshot.taken_at:
            message = f"It was booked by {future.name}, and stays until {local_and_utc(future.end)}."
            yield error("reservation-fixed", message, f"gpuhound future show {address(future)}")


def _users(held: Reservation, snapshot: Snapshot) -> str:
    names = [vm.name for vm in consumers(held, snapshot)]
    return f"{held.in_use} of {counted(held.count, 'slot')}" + (f", by {some(names, 5)}" if names else "")


def _planned(
    source: Source,
    verb: str,
    held: Reservation,
    snapshot: Snapshot,
    facts: dict[str, str],
    findings: Iterable[Finding],
    call: Call,
    result: Callable[[], Outcome],
) -> Action:
    if gap := snapshot.gap(Part.VMS, held.zone):
        unseen = gap.finding()
        findings = [
            *findings,
            replace(unseen, message=f"VMs that use or name it may be missing here. {unseen.message}"),
        ]
    findings = unique(findings)
    if worst_verdict(findings) is Verdict.BLOCKED:
        return refused(source, f"Google would refuse, so {held.name} is unchanged.", findings)

    def run() -> Outcome:
        sending.change(source, held.zone, call, f"`gpuhound why reservation {held.name}` shows what holds it.")
        return result()

    title = f"{verb} {held.name} in {held.zone} ({held.shape})"
    facts = {"In use": _users(held, snapshot)} | facts
    return Action(Plan(project=source.project, title=title, facts=facts, findings=findings, requests=(call,)), run)


def _read_back(source: Source, held: Reservation) -> Reservation:
    with sending.reading_back(f"gpuhound reservations show {address(held)}"):
        if now := reservations.read_reservation(source.compute, held.zone, held.name):
            return now
    raise UndecidedError(f"{held.name} is no longer in {held.zone}.", "gpuhound reservations")
