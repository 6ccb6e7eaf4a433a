"""The engine: given a project, where does this workload run, and what stops it elsewhere?"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from gpuhound.engine.charging import charge
from gpuhound.engine.checks import offering
from gpuhound.engine.checks.images import with_image_sizes
from gpuhound.engine.interface import AnswerCase, Placed, RequestCase, WholeCase, service_of
from gpuhound.engine.option import assess_zone
from gpuhound.engine.quota.demands import Demand
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.reservations import targeting
from gpuhound.engine.reservations.claims import claim
from gpuhound.engine.runner import Runners, not_checked
from gpuhound.engine.search.ranking import rank
from gpuhound.model import codes
from gpuhound.model.findings import (
    Assessment,
    Edit,
    Finding,
    Option,
    Severity,
    Verdict,
    error,
    note,
    unique,
    worst_verdict,
)
from gpuhound.model.places import Places, region_of
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.scope import command_in
from gpuhound.model.shape import Provisioning
from gpuhound.model.workload import Setting, Workload


def assess(workload: Workload, snapshot: Snapshot) -> Assessment:
    return assess_and_charge(workload, Ledger(snapshot), Runners())


def assess_and_charge(
    workload: Workload, ledger: Ledger, runners: Runners, syntax: Iterable[Finding] = ()
) -> Assessment:
    """What it takes is gone from the ledger afterwards. `syntax` is what its dialect found wrong with it."""
    service, syntax = service_of(workload), tuple(syntax)
    parts = service.parts(workload, ledger.snapshot)
    trial, answers, placed = ledger.trial() if len(parts) > 1 else ledger, [], []
    for part in parts:
        variants = (resolved(variant, trial.snapshot) for variant in service.variants(part, trial.snapshot))
        tried = ((variant, *_assess(variant, trial, runners, syntax)) for variant in variants)
        chosen, answer, needs = min(tried, key=lambda each: each[1].verdict.rank)
        answers.append(_with_lines(answer, chosen))
        if best := answer.best:
            placed.append(Placed(chosen, best, claim(chosen, best.zone, trial.snapshot), needs[region_of(best.zone)]))
            if trial is not ledger:
                charge(placed[-1], trial, refused=False)
    answer = answers[0] if len(answers) == 1 else _all_of(answers)
    if placed:
        answer = _with_whole(answer, runners.of(workload, ledger.snapshot).run(WholeCase(workload, ledger, placed)))
    if len(placed) == 1:
        answer = replace(answer, findings=(*answer.findings, *_as_spot(placed[0].workload, answer, ledger, runners)))
    for each in placed:
        charge(each, ledger, refused=answer.verdict is Verdict.BLOCKED)
    ledger.snapshot = service.made_in(workload, ledger.snapshot)
    return _with_lines(answer, workload)


def resolved(workload: Workload, snapshot: Snapshot) -> Workload:
    """The workload with what its machine type and its service imply filled in."""
    workload = replace(workload, shape=snapshot.complete(workload.shape), project=snapshot.project)
    return service_of(workload).resolved(with_image_sizes(workload, snapshot), snapshot)


def _assess(
    workload: Workload, ledger: Ledger, runners: Runners, syntax: tuple[Finding, ...]
) -> tuple[Assessment, dict[str, list[Demand]]]:
    """With its demands in each region."""
    snapshot, service = ledger.snapshot, service_of(workload)
    runner = runners.of(workload, snapshot)
    general = [*syntax, *runner.run(RequestCase(workload, ledger))]
    zones = targeting.named_zones(workload, snapshot)
    if not zones:
        zones = offering.candidate_zones(workload.shape, workload.places, snapshot)
        if workload.reservation:
            zones = targeting.where_it_may_hide(workload.reservation, zones, snapshot)
            general += targeting.out_of_reach(workload, workload.reservation, snapshot)
    needs = {region: service.demands(workload, region, ledger) for region in set(map(region_of, zones))}
    options = sorted(
        (assess_zone(workload, zone, ledger, runner, general, needs[region_of(zone)]) for zone in zones), key=rank
    )
    if options:
        general += runner.run(AnswerCase(workload, ledger, options))
    else:
        general.append(nowhere(str(workload.shape), workload.places, snapshot))
    return conclude(snapshot, workload, [*general, *not_checked([runner], snapshot)], options), needs


def _as_spot(workload: Workload, answer: Assessment, ledger: Ledger, runners: Runners) -> Iterator[Finding]:
    """Spot VMs have quota of their own."""
    errors = {each.code for each in answer.deciding_findings if each.severity is Severity.ERROR}
    could_be = service_of(workload).chooses_model and not (workload.booking or workload.reservation or workload.restart)
    if errors == {codes.QUOTA_SHORT} and could_be and workload.model is Provisioning.STANDARD:
        spot, _ = _assess(replace(workload, model=Provisioning.SPOT), ledger, runners, ())
        if spot.verdict.usable:
            edits = (Edit(Setting.MODEL, Provisioning.SPOT.value, safe=False),)
            yield note(codes.ALTERNATIVE, "As Spot VMs, which can be preempted, it fits now.", edits=edits)


def _all_of(answers: list[Assessment]) -> Assessment:
    """The answer for parts that must all fit. It has the option that each would take, the worst first."""
    answers = sorted(answers, key=lambda answer: -answer.verdict.rank)
    reported: dict[Finding, Finding] = {}
    for each in (finding for answer in answers for finding in answer.deciding_findings):
        # Each line that has an error needs fixing, but one warning serves all the parts.
        reported.setdefault(each if each.severity is Severity.ERROR else replace(each, line=None), each)
    return replace(
        answers[0],
        vms=sum(answer.vms for answer in answers),
        split=True,
        findings=unique(reported.values()),
        options=tuple(answer.best for answer in answers if answer.best),
    )


def _with_whole(answer: Assessment, whole: list[Finding]) -> Assessment:
    def subject(finding: Finding) -> tuple[object, ...]:
        return finding.code, finding.setting, finding.metric, finding.family, finding.region

    if not whole:
        return answer
    said = {subject(finding): finding for finding in whole}
    answer = answer.with_each_finding(lambda finding: said.get(subject(finding), finding))
    verdict = max(answer.verdict, worst_verdict(whole) or answer.verdict, key=lambda each: each.rank)
    return replace(answer, verdict=verdict, findings=unique([*whole, *answer.findings]))


def _with_lines(answer: Assessment, workload: Workload) -> Assessment:
    """A setting that the file leaves out is pointed at through the hardware that it belongs with."""
    stated = workload.stated
    fallback = stated.get(Setting.MACHINE_TYPE) or stated.get(Setting.GPU) or None

    def located(each: Finding) -> Finding:
        return replace(each, line=stated.get(each.setting) or fallback) if each.setting and not each.line else each

    return answer.with_each_finding(located) if any(stated.values()) else answer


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
        unread = snapshot.gaps_in(Part.RESERVATIONS, Part.FUTURE_RESERVATIONS)
        general = [*general, *(gap.finding(Severity.NOTE) for gap in unread if gap.finding() not in general)]
    ruled = worst_verdict(general)
    verdict = options[0].verdict if options and ruled is not Verdict.BLOCKED else ruled or Verdict.BLOCKED
    return Assessment(
        project=snapshot.project,
        verdict=verdict,
        vms=workload.vms,
        findings=unique(general),
        options=tuple(options),
    )
