"""Why a VM and a reservation do or do not meet, and what an error means."""

from msgspec.structs import replace

from gpuhound.model.failures import Cause, Failure, classify
from gpuhound.model.findings import Finding, Verdict, error, note, unique
from gpuhound.model.listings import Explanation
from gpuhound.model.places import Places, region_of
from gpuhound.model.remedies import meaning, remedy
from gpuhound.model.resources import Reservation, Vm
from gpuhound.model.snapshot import Part, Snapshot
from gpuhound.model.words import counted, some
from gpuhound.model.workload import Workload
from gpuhound.rules.assess import assess
from gpuhound.rules.claims import why_not_ready
from gpuhound.rules.listings import unread
from gpuhound.rules.lookup import consumers
from gpuhound.rules.match import all_differences
from gpuhound.rules.targeting import is_near, missed, nearest_reservations, paying_twice

NEAREST = 3


def vm_workload(vm: Vm) -> Workload:
    return Workload(
        shape=vm.shape,
        places=Places(zones=(vm.zone,)),
        model=vm.model,
        reservation=vm.targets,
        any_reservation=vm.any_reservation,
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
        name = answer.best.reservation if answer.best and answer.verdict is Verdict.RESERVED else None
        prospect = {
            Verdict.RESERVED: f"It can start, in reservation {name}.",
            Verdict.FITS: "Quota lets it start, if the zone has stock.",
            Verdict.UNKNOWN: "Whether it can start could not be told.",
            Verdict.BLOCKED: "It cannot start.",
        }[answer.verdict]
        summary = f"It is {vm.status}. {prospect}"
        return replace(
            blank, summary=summary, verdict=answer.verdict, reservation=name, findings=answer.deciding_findings
        )
    if vm.consumes:
        summary = f"It consumes reservation {vm.consumes.name}."
        return replace(blank, summary=summary, verdict=Verdict.RESERVED, reservation=vm.consumes.name)
    nearest = nearest_reservations(workload, snapshot)[:NEAREST]
    findings = [finding for each in nearest for finding in missed(workload, each, snapshot)]
    findings += [paying_twice(each) for each in nearest[:1] if each.free]
    gaps = unread(snapshot, Part.RESERVATIONS)
    summary = "It consumes no reservation" + ("." if nearest or gaps else ", and none comes near its shape.")
    verdict = Verdict.UNKNOWN if gaps else None
    return replace(blank, summary=summary, verdict=verdict, findings=unique([*findings, *gaps]))


def explain_reservation(reservation: Reservation, snapshot: Snapshot) -> Explanation:
    users = [vm.name for vm in consumers(reservation, snapshot)]
    summary = f"{reservation.in_use} of {counted(reservation.count, 'slot')} in use" + (
        f", by {some(users, 10)}." if users else "."
    )
    if reservation.shared_with and reservation.in_use > len(users):
        summary += " Projects that it is shared with may hold the others."
    if reason := why_not_ready(reservation, snapshot):
        summary += f" It {reason}."
    region = region_of(reservation.zone)
    outside = ((vm, vm_workload(vm)) for vm in snapshot.vms if not vm.consumes and region_of(vm.zone) == region)
    near = [(vm, workload) for vm, workload in outside if is_near(workload, reservation)]
    near.sort(key=lambda each: (not each[0].holds_hardware, len(all_differences(each[1], reservation))))
    findings = []
    for vm, workload in near[: NEAREST * 2]:
        reasons = list(missed(workload, reservation, snapshot))
        if not vm.holds_hardware:
            reasons.append(note("vm-not-running", f"It is {vm.status}, and holds no slot until it starts."))
        findings += [
            replace(each, message=f"{vm.name}: {each.message}", vm=vm.name, edits=(), remedy="") for each in reasons
        ]
    gaps = unread(snapshot, Part.VMS)
    if not (near or gaps):
        summary += " No other VM comes near its shape."
    return Explanation(
        project=snapshot.project,
        subject=f"{reservation.name} in {reservation.zone} ({reservation.shape})",
        summary=summary,
        verdict=Verdict.UNKNOWN if gaps else None,
        reservation=reservation.name,
        findings=(*findings, *gaps),
    )


def failure_finding(failure: Failure, project: str | None = None) -> Finding:
    numbers = {"metric": failure.metric, "limit": failure.limit, "usage": failure.usage, "needed": failure.needed}
    place = (
        "across all regions, so no zone can work" if failure.global_quota else f"in {failure.region or 'that region'}"
    )
    which = f" It is {failure.metric} {place}." if failure.metric else ""
    facts = numbers if failure.metric else {}
    return error(
        failure.cause.value, meaning(failure) + which, remedy(failure, project), region=failure.region, **facts
    )


def explain_error(text: str) -> Explanation:
    failure = classify(text)
    known = failure.cause is not Cause.UNRECOGNISED
    return Explanation(
        project="",
        subject="The error",
        summary=f"Its cause is {failure.cause.value}." if known else "Its cause is not known.",
        verdict=None if known else Verdict.UNKNOWN,
        findings=(failure_finding(failure),),
    )
