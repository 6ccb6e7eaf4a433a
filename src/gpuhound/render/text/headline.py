"""The first line of an answer: yes, no or unknown, and the main reason."""

from gpuhound.model import codes
from gpuhound.model.answers.checked import CheckedWorkloads
from gpuhound.model.findings import Assessment, Finding, Severity, Verdict
from gpuhound.model.places import GLOBAL
from gpuhound.model.text.quota_names import quota_name
from gpuhound.model.text.words import counted, some
from gpuhound.render.text.findings import provenance
from gpuhound.render.text.layout import Lines, Screen, coloured, wrapped

_LEADS = {
    Verdict.RESERVED: "Yes:",
    Verdict.FITS: "Yes, if there is stock:",
    Verdict.UNKNOWN: "Unknown:",
    Verdict.BLOCKED: "No:",
}
# In the order in which they have to be fixed.
REASONS = {
    codes.INVALID_SHAPE: "Google offers no VM with these settings",
    codes.MODEL_UNSUPPORTED: "the machine cannot be bought that way",
    codes.NOT_OFFERED: "it is not offered there",
    codes.RESERVATION_NOT_FOUND: "the named reservation does not exist",
    codes.RESERVATION_MISMATCH: "it does not match the reservation",
    codes.RESERVATION_NOT_READY: "the reservation is not ready",
    codes.RESERVATION_FULL: "the reservation has too few free slots",
    codes.BATCH_QUOTA_PRECHECK: "Batch would keep the job queued forever",
    codes.OVER_PRICE: "the price is not within --max-price",
    codes.LOCATION_POLICY: "the project may not use the location",
    codes.ORG_POLICY: "an organization policy forbids it",
    codes.TEAM_POLICY: "it is outside the limits of gpuhound.toml",
    codes.SUBNET: "there is no usable subnet",
    codes.ZONE_DOWN: "the zone is down",
}


def headline(answer: Assessment, screen: Screen) -> Lines:
    projects = answer.project.split(",")
    which = f"project {projects[0]}" if len(projects) == 1 else counted(len(projects), "project")
    where = f" ({which})" if answer.project else ""
    lead = f"{coloured(_LEADS[answer.verdict], answer.verdict)} "
    return [*provenance(answer, screen), *wrapped(f"{_reason(answer)}{where}.", screen, lead=lead)]


def _reason(answer: Assessment) -> str:
    if answer.verdict is Verdict.UNKNOWN:
        return "part of it could not be checked"
    workloads = answer.workloads if isinstance(answer, CheckedWorkloads) else ()
    if blocked := sum(each.verdict is Verdict.BLOCKED for each in workloads):
        return f"{blocked} of {counted(len(workloads), 'workload')} would fail or never start"
    if answer.verdict is Verdict.BLOCKED:
        return _why_blocked(answer)
    best = None if isinstance(answer, CheckedWorkloads) or answer.split else answer.best
    if answer.verdict is Verdict.FITS:
        return "nothing known blocks it"
    if not (any(each.vms for each in workloads) if workloads else answer.vms):
        return "a reservation has a free slot for the first VM"
    if best is None or best.reserved_vms < answer.vms:  # its VMs are spread over zones
        return "reservations have a free slot for every VM"
    holder = f"reservations in {best.zone} have" if len(best.free_slots) > 1 else f"a reservation in {best.zone} has"
    return f"{holder} {'a free slot' if answer.vms == 1 else 'enough free slots'}"


def _why_blocked(answer: Assessment) -> str:
    """Only a reason that holds in every zone that offers it."""
    options = [each for each in answer.options if each.offered] or answer.options
    by_zone = [_errors(answer.findings + each.findings) for each in options] or [_errors(answer.findings)]
    everywhere = set.intersection(*({each.code for each in errors} for errors in by_zone))
    if reason := next((text for code, text in REASONS.items() if code in everywhere), None):
        return reason
    if codes.QUOTA_SHORT not in everywhere:
        if any({each.code for each in errors} == {codes.OVER_PRICE} for errors in by_zone):
            return "nothing that fits is within --max-price"
        return "it would fail or never start"
    short = [each for errors in by_zone for each in errors if each.code == codes.QUOTA_SHORT]
    names = {quota_name(each.metric, each.family) for each in short}
    regions = sorted({each.region or GLOBAL for each in short})
    place = f" in {some(regions)}" if len(regions) <= 2 and GLOBAL not in regions else ""
    return f"there is not enough {names.pop() if len(names) == 1 else 'quota'}{place}"


def _errors(findings: tuple[Finding, ...]) -> list[Finding]:
    return [each for each in findings if each.severity is Severity.ERROR]
