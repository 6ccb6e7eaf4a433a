"""Why a VM and a reservation do or do not meet, and what an error means."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from msgspec.structs import replace

from gpuhound.engine.assess import assess
from gpuhound.engine.lookup import consumers
from gpuhound.engine.report.listings import unread
from gpuhound.engine.reservations.claims import has_slot, why_not_ready
from gpuhound.engine.reservations.match import all_differences
from gpuhound.engine.reservations.near_misses import (
    consuming,
    is_near,
    missed,
    nearest_reservations,
    paying_twice,
    would_take,
)
from gpuhound.engine.stopped import start_findings
from gpuhound.model import codes
from gpuhound.model.answers.listings import Explanation
from gpuhound.model.findings import Finding, Verdict, note, unique, with_remedy, worst_verdict
from gpuhound.model.places import Places
from gpuhound.model.project.resources import Reservation, Vm
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.refusals.failure_finding import failure_finding
from gpuhound.model.refusals.failures import Cause, classify, for_each_quota
from gpuhound.model.refusals.remedies import meaning
from gpuhound.model.text.words import counted, some, status_text
from gpuhound.model.workload import Setting, Workload

NEAREST = 3
_FIXED_BY_MATCHING = (
    codes.RESERVATION_MISMATCH,
    codes.RESERVATION_MODEL,
    codes.RESERVATION_NOT_NAMED,
)
_PROSPECTS = {
    Verdict.RESERVED: "It can start, in reservation {}.",
    Verdict.FITS: "It can start, if the zone has stock.",
    Verdict.UNKNOWN: "Whether it can start could not be determined.",
    Verdict.BLOCKED: "It cannot start.",
}


def like_vm(vm: Vm) -> Workload:
    """Another VM like it, as far as reservations are concerned."""
    return Workload(
        shape=vm.shape,
        places=Places(zones=(vm.zone,)),
        model=vm.model,
        reservation=vm.targets,
        any_reservation=vm.any_reservation,
    )


def vm_workload(vm: Vm) -> Workload:
    """What starting it again asks for."""
    return replace(
        like_vm(vm),
        external_address=vm.external_address,
        termination_action="DELETE" if vm.deleted_on_time else "STOP",
        time_limited=True,
        restart=True,
    )


def explain_vm(vm: Vm, snapshot: Snapshot) -> Explanation:
    workload = vm_workload(replace(vm, shape=snapshot.complete(vm.shape)))
    blank = Explanation(project=snapshot.project, subject=f"{vm.name} in {vm.zone} ({workload.shape})", summary="")
    if not vm.holds_hardware:
        answer = assess(workload, snapshot)
        own = list(start_findings(vm, snapshot, snapshot.taken_at))
        decided = worst_verdict(own) or answer.verdict
        name = answer.best.reservation if answer.best and decided is Verdict.RESERVED else None
        summary = f"It is {status_text(vm.status)}. {_PROSPECTS[decided].format(name)}"
        findings = for_existing_vm([*own, *answer.deciding_findings], workload, snapshot)
        return replace(blank, summary=summary, verdict=decided, reservation=name, findings=findings)
    if vm.consumes:
        summary = f"It consumes reservation {vm.consumes.name}."
        return replace(blank, summary=summary, verdict=Verdict.RESERVED, reservation=vm.consumes.name)
    nearest = list(islice(nearest_reservations(workload, snapshot), NEAREST))
    for reservation in nearest:
        candidates, slots = unreported_users(reservation, snapshot)
        if any((each.name, each.zone) == (vm.name, vm.zone) for each in candidates):
            if len(candidates) > slots:
                summary = f"{len(candidates)} VMs match {reservation.name}, and Google does not say which consume it."
                return replace(blank, summary=summary, verdict=Verdict.UNKNOWN)
            summary = f"It consumes reservation {reservation.name}, going by its shape and the slots in use."
            return replace(blank, summary=summary, verdict=Verdict.RESERVED, reservation=reservation.name)
    reasons = [finding for each in nearest for finding in missed(workload, each, snapshot)]
    reasons += [paying_twice(each, snapshot) for each in nearest if has_slot(each, snapshot)][:1]
    gaps = unread(snapshot, Part.RESERVATIONS)
    summary = "It consumes no reservation" + ("." if nearest or gaps else ", and none comes near its shape.")
    verdict = Verdict.UNKNOWN if gaps else None
    findings = for_existing_vm([*reasons, *gaps], workload, snapshot)
    return replace(blank, summary=summary, verdict=verdict, findings=findings)


def reservation_to_match(finding: Finding, workload: Workload, snapshot: Snapshot) -> Reservation | None:
    """The reservation of a finding that is fixed by giving the workload that reservation's settings."""
    about_its_zone = finding.reservation and finding.setting is Setting.ZONE
    if not (about_its_zone or finding.code in _FIXED_BY_MATCHING) or finding.field == "project":
        return None
    named = [each for each in snapshot.reservations if each.name == finding.reservation]
    targeted = [each for each in named if workload.reservation and snapshot.refers_to(workload.reservation, each)]
    return min(targeted or named, key=lambda each: (len(all_differences(workload, each)), not each.free), default=None)


def for_existing_vm(findings: Iterable[Finding], workload: Workload, snapshot: Snapshot) -> tuple[Finding, ...]:
    """There is no file or command to edit."""

    def reworded(finding: Finding) -> Finding:
        if held := reservation_to_match(finding, workload, snapshot):
            finding = with_remedy(finding, consuming(held, snapshot))
        return replace(finding, edits=())

    return unique(map(reworded, findings))


def unreported_users(reservation: Reservation, snapshot: Snapshot) -> tuple[list[Vm], int]:
    """The VMs that may hold those slots in use which no VM reports, and how many such slots there are."""
    slots = reservation.in_use - len(consumers(reservation, snapshot))
    if slots <= 0 or reservation.shared_with:
        return [], 0
    silent = (vm for vm in snapshot.vms if vm.zone == reservation.zone and vm.holds_hardware and not vm.consumes)
    return [vm for vm in silent if would_take(vm_workload(vm), reservation)], slots


def explain_reservation(
    reservation: Reservation, snapshot: Snapshot, of_services: Sequence[Finding] = ()
) -> Explanation:
    """`of_services` are what services have to say of it, such as the jobs that wait for it."""
    unreported, slots = unreported_users(reservation, snapshot)
    inside = [*consumers(reservation, snapshot), *(unreported if len(unreported) <= slots else ())]
    users = [vm.name for vm in inside]
    summary = f"{reservation.in_use} of {counted(reservation.count, 'slot')} in use" + (
        f", by {some(users, 10)}." if users else "."
    )
    if len(unreported) > slots:
        summary += f" Google does not say which of {some([vm.name for vm in unreported], 10)} are in it."
    if reservation.shared_with and reservation.in_use > len(users):
        summary += " Projects that it is shared with may hold the others."
    if reason := why_not_ready(reservation, snapshot):
        summary += f" It {reason}."
    outside = ((vm, vm_workload(vm)) for vm in snapshot.vms if not vm.consumes)
    near = [(vm, workload) for vm, workload in outside if is_near(workload, reservation) and vm not in unreported]
    near.sort(key=lambda each: (not each[0].holds_hardware, len(all_differences(each[1], reservation))))
    findings = [*of_services]
    for vm, workload in near[: NEAREST * 2]:
        reasons = list(missed(workload, reservation, snapshot))
        if not vm.holds_hardware:
            reasons.append(note(codes.VM_NOT_RUNNING, f"It is {status_text(vm.status)}, so it holds no slot yet."))
        findings += [
            with_remedy(replace(each, message=f"{vm.name}: {each.message}", vm=vm.name, edits=()), "")
            for each in reasons
        ]
    gaps = unread(snapshot, Part.VMS)
    if not (near or gaps or findings):
        summary += " No other VM comes near its shape."
    return Explanation(
        project=snapshot.project,
        subject=f"{reservation.name} in {reservation.zone} ({reservation.shape})",
        summary=summary,
        verdict=Verdict.UNKNOWN if gaps else None,
        reservation=reservation.name,
        findings=(*findings, *gaps),
    )


def explain_error(text: str, project: str | None) -> Explanation:
    failure = classify(text)
    named = re.search(r"\bprojects/([a-z][a-z0-9-]{4,28}[a-z0-9])(?![\w.:-]|/global/images/)", text)
    return Explanation(
        project="",
        subject="The error",
        summary=meaning(failure),
        verdict=Verdict.UNKNOWN if failure.cause is Cause.UNRECOGNISED else None,
        findings=tuple(failure_finding(each, named[1] if named else project) for each in for_each_quota(failure)),
    )
