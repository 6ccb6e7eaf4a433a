"""Why a Batch job is queued or failed, and what to change in whatever made it."""

import re

from msgspec.structs import replace

from gpuhound.model.failures import Cause, Failure, classify
from gpuhound.model.findings import Assessment, Finding, Severity, Verdict, note, unique, worst_verdict
from gpuhound.model.listings import Explanation
from gpuhound.model.workload import SKIP_QUOTA_LABEL, SubmittedJob
from gpuhound.rules.explain import failure_finding

TROUBLED = ("QUEUED", "SCHEDULED", "FAILED")
_LABEL = SKIP_QUOTA_LABEL
_RESUBMIT = "A submitted job cannot be changed: mend its file (`gpuhound check FILE --fix`) and submit it anew."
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
        "batch-drivers": "Set the runtime attributes gpuType and gpuCount, and Cromwell installs the driver.",
        "reservation-mismatch": "Match the runtime attributes predefinedMachineType, gpuType, gpuCount and zones.",
        "reservation-not-named": f"Cromwell {_AUTOMATIC_ONLY}",
        "stockout": "Give more zones in the runtime attributes.",
    },
}


def explain_job(job: SubmittedJob, answer: Assessment | None, project: str) -> Explanation:
    """`answer` judges the job against the project as it is now."""
    blank = Explanation(project=project, subject=job.name, summary=f"It is {job.state}.")
    if job.state not in TROUBLED:
        return blank
    failures = _failures(job)
    if job.state == "SCHEDULED" and not failures:  # Its own VMs hold quota and slots by now, so `answer` misleads.
        return replace(blank, summary="It is SCHEDULED: Batch is starting its VMs, and reports no trouble.")
    now = list(answer.deciding_findings if answer else ())
    if _ran(job):
        now = [each for each in now if each.code == "batch-drivers"]
    judged = answer is not None and answer.verdict is not Verdict.UNKNOWN
    for failure in failures:
        now = _with_event(now, failure, project, judged=judged)
    if not failures and job.events:
        telling = [event for event in job.events if re.search(r"CODE_|exit code", event)] or job.events
        now.append(note("batch-event", f"Batch says: {telling[-1]}"))
    findings = unique(_for_engine(finding, job.engine) for finding in now)
    if worst_verdict(findings) is not Verdict.BLOCKED:
        verdict = answer.verdict if answer and job.state != "FAILED" else Verdict.UNKNOWN
        return replace(blank, verdict=verdict, findings=findings)
    where = f"{job.engine} made it, so there is no file to edit." if job.engine else _RESUBMIT
    return replace(blank, summary=f"{blank.summary} {where}", verdict=Verdict.BLOCKED, findings=findings)


def _ran(job: SubmittedJob) -> bool:
    """It failed on VMs that it had got, so quota and reservations were not the cause."""
    return job.state == "FAILED" and any(re.search(r"exit code|RUNNING to FAILED", event) for event in job.events)


def _failures(job: SubmittedJob) -> list[Failure]:
    """The latest of each cause, newest first, without those that the job has got past."""
    past = {Cause.UNRECOGNISED}
    if job.state == "SCHEDULED" or _ran(job):
        past.add(Cause.BATCH_QUOTA_DELAY)
    if _ran(job):
        past |= {Cause.QUOTA, Cause.STOCKOUT}
    latest: dict[Cause, Failure] = {}
    for failure in map(classify, reversed(job.events)):
        if failure.cause not in past:
            latest.setdefault(failure.cause, failure)
    return list(latest.values())


def _with_event(now: list[Finding], failure: Failure, project: str, *, judged: bool) -> list[Finding]:
    """Batch words a real shortage and the fault in its pre-check alike; the project shows which it is."""
    event = f"Batch says: {failure.message}"
    if not (judged and failure.cause is Cause.BATCH_QUOTA_DELAY):
        told = failure_finding(failure, project)
        return [*now, replace(told, message=f"{told.message} {event}")]
    cause = next((each for code in (failure.cause, Cause.QUOTA) for each in now if each.code == code), None)
    if cause is None:
        return [*now, note("batch-event", f"That quota does not hold it back now. {event}")]
    confirmed = replace(cause, severity=Severity.ERROR, message=f"{cause.message} {event}")
    return [confirmed if each is cause else each for each in now]


def _for_engine(finding: Finding, engine: str | None) -> Finding:
    setting = _ENGINE_SETTINGS.get(engine or "", {}).get(finding.code)
    # Without an edit the label is not proven safe, and the finding's own remedy says what comes first.
    unproven = finding.code == Cause.BATCH_QUOTA_DELAY and not finding.edits
    return replace(finding, remedy=setting, edits=()) if setting and not unproven else finding
