"""The engine: given a project, where does this workload run, and what stops it elsewhere?"""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import asdict, replace

from gpuhound.engine.checks import booking, offering
from gpuhound.engine.checks.quota import most_vms, quota_findings
from gpuhound.engine.checks.shapes import shape_findings
from gpuhound.engine.pricing import hourly_price
from gpuhound.engine.quota.demands import Demand, demands
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.reservations import targeting
from gpuhound.engine.reservations.claims import Claim, claim
from gpuhound.engine.reservations.match import differences
from gpuhound.engine.reservations.near_misses import near_miss
from gpuhound.engine.search.ranking import rank
from gpuhound.model import codes
from gpuhound.model.findings import (
    Assessment,
    Finding,
    Option,
    Severity,
    Verdict,
    error,
    unique,
    worst_verdict,
)
from gpuhound.model.places import Places, region_of
from gpuhound.model.resources import FutureReservation
from gpuhound.model.scope import command_in
from gpuhound.model.shape import Provisioning
from gpuhound.model.snapshot import Part, Snapshot
from gpuhound.model.workload import ReservationRef, Setting, Workload
from gpuhound.services import workbench
from gpuhound.services.batch import checks as batch


def assess(workload: Workload, snapshot: Snapshot, syntax: Iterable[Finding] = ()) -> Assessment:
    """`syntax` is what the workload's dialect found wrong with it."""
    ledger, syntax = Ledger(snapshot), tuple(syntax)
    choices = workload.batch.machine_choices if workload.batch else ()
    variants = [replace(workload, shape=replace(workload.shape, machine_type=name)) for name in choices]
    if workload.falls_back and workload.reservation:
        variants = [workload, replace(workload, reservation=None, ignored_reservation=str(workload.reservation))]
    answers = (_assess(resolved(variant, snapshot), ledger, syntax) for variant in variants or [workload])
    return min(answers, key=lambda answer: answer.verdict.rank)


def resolved(workload: Workload, snapshot: Snapshot) -> Workload:
    """The workload with what its machine type and its job imply filled in."""
    workload = replace(workload, shape=snapshot.complete(workload.shape))
    region = workload.workspace_region
    if job := workload.batch:
        workload = replace(workload, vms=batch.vm_count(job, snapshot.machine(workload.shape.machine_type)))
        region = job.region
    return replace(workload, places=Places((region,))) if region and not workload.places else workload


def _assess(workload: Workload, ledger: Ledger, syntax: tuple[Finding, ...]) -> Assessment:
    snapshot = ledger.snapshot
    general = [*syntax, *general_findings(workload, snapshot)]
    zones = targeting.named_zones(workload, snapshot)
    if not zones:
        zones = offering.candidate_zones(workload.shape, workload.places, snapshot)
        if workload.reservation:
            zones = targeting.where_it_may_hide(workload.reservation, zones, snapshot)
            general += targeting.out_of_reach(workload, workload.reservation, snapshot)
    needs = {region: demands(workload, region, ledger) for region in set(map(region_of, zones))}
    options = sorted((judge(workload, zone, snapshot, general, needs[region_of(zone)]) for zone in zones), key=rank)
    if options:
        general += _in_hindsight(workload, options, snapshot)
    else:
        general.append(nowhere(str(workload.shape), workload.places, snapshot))
    answer = conclude(snapshot, workload, general, options)
    if not any(workload.stated.values()):
        return answer
    located = tuple(replace(option, findings=_with_lines(option.findings, workload)) for option in answer.options)
    return replace(answer, findings=_with_lines(answer.findings, workload), options=located)


def general_findings(workload: Workload, snapshot: Snapshot) -> Iterator[Finding]:
    """Those that are the same in every zone."""
    judged = workload
    if job := workload.batch:
        yield from batch.job_findings(workload, job, snapshot.machine(workload.shape.machine_type))
        if batch.queues_like_flex_start(workload):
            judged = replace(workload, model=Provisioning.FLEX_START)
    yield from targeting.ignored_name(workload, snapshot)
    yield from shape_findings(judged, snapshot)
    if workload.booking:
        yield from booking.booking_findings(workload, workload.booking, snapshot)


def judge(
    workload: Workload,
    zone: str,
    snapshot: Snapshot,
    general: Iterable[Finding],
    needs: list[Demand],
    *,
    name_as_needed: bool = False,
) -> Option:
    """One zone's verdict. `general` counts towards it, but is not repeated in the option.

    `needs` are the workload's demands in the zone's region, which its zones share.
    """
    held = claim(workload, zone, snapshot, name_as_needed=name_as_needed)
    findings = [*offering.zone_findings(zone, snapshot), *workbench.outside_region(workload, zone)]
    if held.slots:  # a slot proves that the zone has the hardware
        findings = [finding for finding in findings if finding.code != codes.UNREADABLE]
    elif zone in snapshot.zones or not any(finding.code == codes.NOT_OFFERED for finding in findings):
        findings += offering.hardware_findings(workload.shape, zone, snapshot)
    offered = not any(finding.code == codes.NOT_OFFERED for finding in findings)
    possible = worst_verdict([*general, *findings]) is not Verdict.BLOCKED
    needs = needs if offered else []
    findings += [*held.findings, *quota_findings(workload, zone, held, needs, snapshot)]
    if job := workload.batch:
        per_vm = batch.tasks_per_vm(job, snapshot.machine(workload.shape.machine_type))
        findings += batch.precheck(workload, job, held, needs, per_vm)
    if workload.booking:
        findings += booking.absorption(workload, workload.booking, zone, snapshot)
    most = most_vms(held, needs)  # Disks or addresses may keep some of a job's VMs out of their slots.
    covered = held.slots >= workload.vms and (most is None or most >= workload.vms)
    verdict = worst_verdict([*general, *findings]) or (Verdict.RESERVED if covered else Verdict.FITS)
    return Option(
        **asdict(workload.shape),
        **_reservation_fields(workload, held, snapshot),
        project=snapshot.project,
        zone=zone,
        verdict=verdict,
        provisioning_model=workload.model,
        max_vms=None if verdict is Verdict.UNKNOWN else most if possible else 0,
        usd_per_hour=hourly_price(workload.shape, workload.model, zone, snapshot) if offered else None,
        findings=unique(findings),
    )


def _reservation_fields(workload: Workload, held: Claim, snapshot: Snapshot) -> dict[str, Any]:
    named, left = {}, workload.vms
    paths = {str(each.ref_from(snapshot.project)): each for each in held.reservations}
    for path, reservation in paths.items():
        if reservation.specific and left > 0:
            named[path] = min(left, reservation.free)
        left -= reservation.free
    first = held.reservations[0] if held.reservations else None
    ref: ReservationRef | None = first.ref_from(snapshot.project) if first else workload.reservation
    return {
        "reservation": ref and ref.name,
        "reservation_project": ref.project if ref and not snapshot.is_self(ref.project) else None,
        "specific": first.specific if first else held.exclusive,
        "reserved_vms": held.slots,
        "free_slots": {path: each.free for path, each in paths.items()},
        "specific_reservations": tuple(path for path, each in paths.items() if each.specific),
        "named_slots": named,
    }


def nowhere(what: str, places: Places, snapshot: Snapshot) -> Finding:
    if gap := snapshot.gap(Part.GPU_TYPES) or snapshot.gap(Part.ZONES):
        return gap.finding()
    return error(
        codes.NOT_OFFERED,
        f"No zone in {places} offers {what}.",
        f"`{command_in(snapshot, 'types')}` lists what is offered, and `zones` where.",
        setting=Setting.ZONE,
    )


def conclude(snapshot: Snapshot, workload: Workload, general: list[Finding], options: list[Option]) -> Assessment:
    if workload.may_consume:
        told = {finding.message for finding in general}
        unread = snapshot.gaps_in(Part.RESERVATIONS, Part.FUTURE_RESERVATIONS)
        notes = (gap.finding(Severity.NOTE) for gap in unread)
        general = [*general, *(note for note in notes if not any(note.message in each for each in told))]
    ruled = worst_verdict(general)
    verdict = options[0].verdict if options and ruled is not Verdict.BLOCKED else ruled or Verdict.BLOCKED
    return Assessment(
        project=snapshot.project,
        verdict=verdict,
        vms=workload.vms,
        findings=unique(general),
        options=tuple(options),
    )


def _in_hindsight(workload: Workload, options: list[Option], snapshot: Snapshot) -> Iterator[Finding]:
    best = options[0]
    if job := workload.batch:
        yield from batch.outcome_findings(workload, job, options, snapshot)
    if workload.booking or workload.reservation:
        return
    will_run = best.verdict is Verdict.FITS
    if name := workload.ignored_reservation:
        yield from targeting.beyond_ignored_name(workload, name, snapshot, will_run=will_run)
    elif best.reserved_vms < workload.vms:
        missed = list(near_miss(workload, snapshot, will_run=will_run))
        yield from missed

        def would_serve(future: FutureReservation) -> bool:
            told = any(future.delivers(each.reservation or "") for each in missed)
            return not told and workload.places.allows(future.zone) and not differences(workload.shape, future.shape)

        yield from targeting.upcoming(snapshot, would_serve)


def _with_lines(findings: tuple[Finding, ...], workload: Workload) -> tuple[Finding, ...]:
    """A setting that the file leaves out is pointed at through the hardware that it belongs with."""
    stated = workload.stated
    fallback = stated.get(Setting.MACHINE_TYPE) or stated.get(Setting.GPU) or None
    return tuple(
        replace(each, line=stated.get(each.setting) or fallback) if each.setting and not each.line else each
        for each in findings
    )
