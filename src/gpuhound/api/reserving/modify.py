"""Resizing, extending and deleting a reservation."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from gpuhound.api.common.pipeline import Pipeline
from gpuhound.api.reserving.common import common_basis, read_back, send_change
from gpuhound.api.reserving.create import EXPIRY_WARNING, NO_EXPIRY, expiry_missed, reservation_outcome
from gpuhound.changes.action import Action, Estimate, blockers, no_op, over_the_limits, refused
from gpuhound.cloud.compute.changing import reservation_requests
from gpuhound.cloud.source import Source
from gpuhound.engine.lookup import consumers
from gpuhound.engine.pricing import slot_price
from gpuhound.engine.reservations.claims import origins
from gpuhound.model import codes
from gpuhound.model.answers.plans import Call, Outcome, Plan
from gpuhound.model.errors import CloudError
from gpuhound.model.findings import Finding, Verdict, error, unique, warning, worst_verdict
from gpuhound.model.places import Places, region_of
from gpuhound.model.project.resources import Reservation, holding
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.scope import command_about
from gpuhound.model.text.times import local_and_utc
from gpuhound.model.text.words import counted, some
from gpuhound.model.workload import Booking, Purpose, Workload


def plan_resize(source: Source, held: Reservation, snapshot: Snapshot, vms: int) -> Action:
    if vms == held.count:
        return no_op(reservation_outcome(held, f"{held.name} holds {holding(held)} already.", snapshot))
    findings = list(why_fixed(held, snapshot))
    if vms > held.count:
        if over := _over_limits(source, held, snapshot, held.delete_at, "`reservations extend --until`"):
            return over_the_limits(source, f"{held.name} is unchanged", over)
        more = Workload(
            shape=held.shape,
            vms=vms - held.count,
            places=Places(zones=(held.zone,)),
            booking=Booking(specific=held.specific, expires=True),
            purpose=Purpose.SEARCH,
        )
        findings += blockers(Pipeline(source).assess(more))
    elif vms < held.in_use:
        message = f"{held.in_use} VMs use it, so {held.in_use - vms} would be left without a slot."
        findings.append(left_without_slots(held, message))
    facts = {"Slots": f"{held.count} now, {vms} after"}
    call, after = reservation_requests.resize_call(source.compute, held, vms), replace(held, count=vms)

    def result() -> Outcome:
        now = read_back(source, held, snapshot)
        outcome = reservation_outcome(now, f"{now.name} holds {holding(now)}.", snapshot)
        return outcome if now.count == vms else replace(outcome, done=None)

    return planned_change(source, "Resize", held, snapshot, facts, findings, [call], result, after)


def plan_extend(source: Source, held: Reservation, snapshot: Snapshot, until: datetime | None) -> Action:
    """With no `until`, the expiry is removed."""

    def as_asked(reservation: Reservation) -> bool:
        return reservation.expires_at(until) if until else reservation.delete_at is None

    if as_asked(held):
        return no_op(
            reservation_outcome(held, f"{held.name} {'expires then' if until else 'has no expiry'} already.", snapshot)
        )
    lengthens = held.delete_at and not (until and until < held.delete_at)
    if lengthens and (over := _over_limits(source, held, snapshot, until, "--for")):
        return over_the_limits(source, f"{held.name} is unchanged", over)
    facts = {
        "Expiry now": _expiry(held),
        "Expiry after": f"deleted {local_and_utc(until)}, {EXPIRY_WARNING}" if until else NO_EXPIRY,
    }
    findings = list(why_fixed(held, snapshot))
    if until and held.in_use and not (held.delete_at and held.delete_at < until):
        change = "brings its deletion forward" if held.delete_at else "schedules its deletion"
        findings.append(warning(codes.RESERVATION_IN_USE, f"This {change}. In use: {_users(held, snapshot)}."))
    call, after = reservation_requests.expiry_call(source.compute, held, until), replace(held, delete_at=until)

    def result() -> Outcome:
        now = read_back(source, held, snapshot)
        if not as_asked(now):
            return expiry_missed(now, until, snapshot)
        return reservation_outcome(now, f"{now.name} has {'its new expiry' if until else 'no expiry now'}.", snapshot)

    verb = (
        "Remove the expiry of" if not until else "Move the expiry of" if held.delete_at else "Schedule the deletion of"
    )
    return planned_change(source, verb, held, snapshot, facts, findings, [call], result, after)


def plan_delete(source: Source, held: Reservation, snapshot: Snapshot) -> Action:
    findings = list(why_fixed(held, snapshot))
    if held.specific and held.in_use:
        message = "Google does not delete a specific reservation while VMs use it."
        findings.append(
            error(
                codes.RESERVATION_IN_USE, f"{message} In use: {_users(held, snapshot)}.", "Stop or delete them first."
            )
        )
    elif held.in_use:
        message = f"Its VMs go on running, but lose their hold on the capacity. In use: {_users(held, snapshot)}."
        findings.append(warning(codes.RESERVATION_IN_USE, message))
    if stopped := [
        vm.name
        for vm in snapshot.vms
        if vm.zone == held.zone and vm.targets and snapshot.refers_to(vm.targets, held) and not vm.holds_hardware
    ]:
        message = f"Stopped VMs name it, and cannot start until an identical one exists: {some(stopped)}."
        findings.append(warning(codes.RESERVATION_IN_USE, message))
    facts = {"Gives up": "the capacity, which may not be there to reserve again"}
    deleted = Outcome(project=source.project, done=True, message=f"{held.name} is deleted.")
    call = reservation_requests.delete_call(source.compute, held)
    return planned_change(source, "Delete", held, snapshot, facts, findings, [call], lambda: deleted)


def _over_limits(
    source: Source, held: Reservation, snapshot: Snapshot, end: datetime | None, setting: str
) -> list[Finding]:
    """For a change that adds to its cost. One that lessens it is always allowed."""
    limits, region = source.limits, region_of(held.zone)
    return [
        *limits.outside(region),
        *limits.too_expensive(held.shape, region, slot_price(held, snapshot)),
        *limits.too_long(end - snapshot.taken_at if end else None, setting),
    ]


def why_fixed(held: Reservation, snapshot: Snapshot, *, sharing: bool = False) -> Iterable[Finding]:
    """Why Google lets nobody change it. What calendar mode delivers may still be shared."""
    if held.project != snapshot.project:
        yield error(codes.RESERVATION_FIXED, f"It belongs to {held.project}.", f"Pass --project {held.project}.")
    if held.commitment:
        yield error(codes.RESERVATION_FIXED, "It is tied to a commitment, so it cannot be changed or deleted.")
    for future in origins(held, snapshot):
        if future.end > snapshot.taken_at and not (sharing and future.calendar):
            message = f"It was booked by {future.name}, and stays until {local_and_utc(future.end)}."
            yield error(codes.RESERVATION_FIXED, message, command_about(future, snapshot, "future show"))


def left_without_slots(held: Reservation, message: str) -> Finding:
    after = "Google is likely to refuse; stop them first." if held.specific else "They go on running, on demand."
    return warning(codes.RESERVATION_IN_USE, message, after)


def _users(held: Reservation, snapshot: Snapshot) -> str:
    names = [vm.name for vm in consumers(held, snapshot)]
    return f"{held.in_use} of {counted(held.count, 'slot')}" + (f", by {some(names, 5)}" if names else "")


def planned_change(
    source: Source,
    verb: str,
    held: Reservation,
    snapshot: Snapshot,
    facts: dict[str, str],
    findings: Iterable[Finding],
    calls: Sequence[Call],
    result: Callable[[], Outcome],
    after: Reservation | None = None,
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
        why = command_about(held, snapshot, "why reservation")
        for number, call in enumerate(calls):
            try:
                send_change(source, held, call, snapshot, f"`{why}` shows what holds it.")
            except CloudError as refusal:
                if not number:
                    raise
                raise CloudError(f"Only part of the change was made. {refusal.message}", refusal.next_step) from None
        return result()

    title = f"{verb} {held.name} in {held.zone} ({held.project})"
    facts = {"Shape": str(held.shape), "In use": _users(held, snapshot)} | facts
    basis = common_basis(held) | {
        "its expiry": _expiry(held),
        "its sharing": f"with {', '.join(sorted(held.shared_with)) or 'nobody'}",
    }
    # VMs come and go in a busy reservation, which matters only to a change that would harm them.
    if harm := [each.message for each in findings if each.code == codes.RESERVATION_IN_USE]:
        basis["its effect on VMs"] = f'"{" ".join(harm)}"'
    plan = Plan(project=source.project, title=title, facts=facts, findings=findings, requests=tuple(calls))
    if after:  # it changes what the reservation costs
        left = max(after.delete_at - snapshot.taken_at, timedelta()) if after.delete_at else None
        estimate = Estimate(frozenset([slot_price(held, snapshot)]), after.count, left)
        plan = replace(
            plan, facts=facts | {"Cost, used or not": str(estimate)}, cost=estimate.cost, ends_at=after.delete_at
        )
    return Action(plan, run, basis)


def _expiry(held: Reservation) -> str:
    return local_and_utc(held.delete_at) if held.delete_at else "none"
