"""Why a Batch job is queued or failed, and what to change in whatever made it."""

from msgspec.structs import replace

from gpuhound.model.failures import Cause, classify
from gpuhound.model.findings import Assessment, Finding, Severity, Verdict, note, unique
from gpuhound.model.listings import Explanation
from gpuhound.model.workload import SKIP_QUOTA_LABEL, SubmittedJob
from gpuhound.rules.explain import failure_finding

TROUBLED = ("QUEUED", "SCHEDULED", "FAILED")
_LABEL = SKIP_QUOTA_LABEL
_AUTOMATIC_ONLY = "has no reservation setting, so only an automatic reservation can serve it."
# These engines write the job themselves, so the remedy is a setting of theirs. Keys are finding codes.
_ENGINE_SETTINGS = {
    "Nextflow": {
        "batch-quota-precheck": f"In nextflow.config: process.resourceLabels = ['{_LABEL}': 'true']",
        "batch-drivers": "Set the accelerator directive, or google.batch.installGpuDrivers = true.",
        "reservation-mismatch": "Set the machineType and accelerator directives to the reservation's.",
        "reservation-not-named": "Name it in an instance template, and set machineType 'template://NAME'.",
        "stockout": "Widen google.batch.allowedLocations, or change google.location.",
    },
    "dsub": {
        "batch-quota-precheck": f"Pass --label {_LABEL}=true to dsub.",
        "batch-drivers": "Pass --install-gpu-drivers true to dsub.",
        "reservation-mismatch": "Pass --machine-type, --accelerator-type, --accelerator-count and --zones to match.",
        "reservation-not-named": f"dsub {_AUTOMATIC_ONLY}",
        "stockout": "Give dsub more --zones, or other --regions.",
    },
    "Cromwell": {
        "batch-quota-precheck": f'In the workflow options: "google_labels": {{"{_LABEL}": "true"}}',
        "reservation-mismatch": "Match the runtime attributes predefinedMachineType, gpuType, gpuCount and zones.",
        "reservation-not-named": f"Cromwell {_AUTOMATIC_ONLY}",
        "stockout": "Give more zones in the runtime attributes.",
    },
}


def explain_job(job: SubmittedJob, answer: Assessment | None, project: str) -> Explanation:
    """`answer` judges the job against the project as it is now."""
    failures = [classify(event) for event in job.events] if job.state in TROUBLED else []
    latest = {failure.cause: failure for failure in failures if failure.cause is not Cause.UNRECOGNISED}
    now = answer.deciding_findings if answer else ()
    told = [
        replace(found := failure_finding(failure, project), message=f"{found.message} Batch says: {failure.message}")
        for failure in reversed(latest.values())
    ]
    if answer and answer.verdict is not Verdict.UNKNOWN:
        told = [_refined(finding, now) for finding in told]
    if job.state in TROUBLED and not told and job.events:
        told = [note("batch-event", f"Batch's last event: {job.events[-1]}")]
    findings = unique(_for_engine(finding, job.engine) for finding in (*now, *told))
    verdict = None
    if job.state in TROUBLED:
        blocked = any(finding.severity is Severity.ERROR for finding in findings)
        verdict = (
            Verdict.BLOCKED if blocked else answer.verdict if answer and job.state != "FAILED" else Verdict.UNKNOWN
        )
    maker = f" {job.engine} made it, so there is no file to edit." if job.engine and findings else ""
    return Explanation(
        project=project, subject=job.name, summary=f"It is {job.state}.{maker}", verdict=verdict, findings=findings
    )


def _refined(finding: Finding, now: tuple[Finding, ...]) -> Finding:
    """Batch words a real shortage and the fault in its pre-check alike; the project shows which it is."""
    if finding.code != Cause.BATCH_QUOTA_DELAY:
        return finding
    event = finding.message[finding.message.index("Batch says") :]
    cause = next((each for code in (finding.code, "quota-short") for each in now if each.code == code), None)
    if cause is None:
        return note("batch-event", f"Quota has room now, so Batch should go on by itself. {event}")
    return replace(cause, severity=Severity.ERROR, message=event)


def _for_engine(finding: Finding, engine: str | None) -> Finding:
    setting = _ENGINE_SETTINGS.get(engine or "", {}).get(finding.code)
    # Without an edit the label is not proven safe, and the finding's own remedy says what comes first.
    unproven = finding.code == Cause.BATCH_QUOTA_DELAY and not finding.edits
    return replace(finding, remedy=setting, edits=()) if setting and not unproven else finding
