"""Why a Batch job is queued or failed, and what to change in whatever made it."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.engine.explain import reservation_to_match
from gpuhound.engine.reservations.match import is_attached, model_for
from gpuhound.model import codes
from gpuhound.model.answers.listings import Explanation
from gpuhound.model.findings import Assessment, Finding, Severity, Verdict, note, unique, with_remedy, worst_verdict
from gpuhound.model.places import region_of
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.refusals.failure_finding import failure_finding
from gpuhound.model.refusals.failures import Cause, Failure, classify
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.commands import Command, gcloud, gpuhound
from gpuhound.model.workload import SKIP_QUOTA_LABEL, ReservationRef
from gpuhound.services.batch.job import SubmittedJob

TROUBLED = ("QUEUED", "SCHEDULED", "FAILED")
_LABEL = SKIP_QUOTA_LABEL
_AUTOMATIC_ONLY = "has no reservation setting, so only an automatic reservation can serve it."
# These engines write the job themselves, so the remedy is a setting of theirs. Keys are finding codes.
_ENGINE_SETTINGS: dict[str, dict[str, str]] = {
    "Nextflow": {
        codes.BATCH_QUOTA_PRECHECK: f"In nextflow.config: process.resourceLabels = ['{_LABEL}': 'true']",
        codes.BATCH_DRIVERS: "Set the accelerator directive, or google.batch.installGpuDrivers = true.",
        codes.RESERVATION_MISMATCH: "Set the machineType and accelerator directives to the reservation's.",
        codes.RESERVATION_MODEL: "Set google.batch.spot and google.batch.preemptible to false.",
        codes.BATCH_ZONE_UNPINNED: "Set google.batch.allowedLocations to the reservation's zone.",
        codes.STOCKOUT: "Widen google.batch.allowedLocations, or change google.location.",
    },
    "dsub": {
        codes.BATCH_QUOTA_PRECHECK: f"Pass --label {_LABEL}=true to dsub.",
        codes.BATCH_DRIVERS: "Pass --install-gpu-drivers true to dsub.",
        codes.RESERVATION_MISMATCH: "Pass --machine-type, --accelerator-type, --accelerator-count and --zones alike.",
        codes.RESERVATION_NOT_NAMED: f"dsub {_AUTOMATIC_ONLY}",
        codes.RESERVATION_MODEL: "Do not pass --preemptible to dsub.",
        codes.BATCH_ZONE_UNPINNED: "Pass the reservation's zone to dsub's --zones.",
        codes.STOCKOUT: "Give dsub more --zones, or other --regions.",
    },
    "Cromwell": {
        codes.BATCH_QUOTA_PRECHECK: f'In the workflow options: "google_labels": {{"{_LABEL}": "true"}}',
        codes.BATCH_DRIVERS: "Set the runtime attributes gpuType and gpuCount, and Cromwell installs the driver.",
        codes.RESERVATION_MISMATCH: "Match the runtime attributes predefinedMachineType, gpuType, gpuCount and zones.",
        codes.RESERVATION_NOT_NAMED: f"Cromwell {_AUTOMATIC_ONLY}",
        codes.RESERVATION_MODEL: "Set the runtime attribute preemptible to 0.",
        codes.BATCH_ZONE_UNPINNED: "Set the runtime attribute zones to the reservation's zone.",
        codes.STOCKOUT: "Give more zones in the runtime attributes.",
    },
}


def explain_job(job: SubmittedJob, answer: Assessment | None, project: str, snapshot: Snapshot | None) -> Explanation:
    """`answer` assesses the job against `snapshot`, the project as it is now."""
    blank = Explanation(project=project, subject=f"{job.name} in {job.region}", summary=f"It is {job.state}.")
    if job.state not in TROUBLED:
        return blank
    failures = _failures(job)
    if job.state == "SCHEDULED" and not failures:  # Its own VMs hold quota and slots by now, so `answer` misleads.
        return replace(blank, summary="It is SCHEDULED: Batch is starting its VMs, and reports no trouble.")
    now = list(answer.deciding_findings if answer else ())
    if _ran(job):
        now = [each for each in now if each.code == codes.BATCH_DRIVERS]
    checked = answer is not None and answer.verdict is not Verdict.UNKNOWN
    for failure in failures:
        now = _with_event(now, failure, project, checked=checked)
    if not failures and job.events:
        informative = [event for event in job.events if re.search(r"CODE_|exit code", event)] or job.events
        now.append(note(codes.BATCH_EVENT, f"Batch says: {informative[-1]}"))
    if snapshot:
        now = _with_quota_holder(now, job, snapshot)
    findings = unique(_for_submitted(finding, job, project, snapshot) for finding in now)
    verdict = answer.verdict if answer and job.state != "FAILED" else Verdict.UNKNOWN
    is_blocked = worst_verdict(findings) is Verdict.BLOCKED
    if job.state != "FAILED" and (is_blocked or not verdict.usable):
        delete = gcloud("batch jobs delete", job.name, location=job.region, project=project)
        blank = replace(blank, commands={"delete": str(delete)})
    if not is_blocked:
        return replace(blank, verdict=verdict, findings=findings)
    where = f"A submitted job cannot be changed: fix its file (`{_fix_command(job, project)}`) and resubmit it."
    if job.engine:
        where = f"{job.engine} made it, so there is no file to edit."
    return replace(blank, summary=f"{blank.summary} {where}", verdict=Verdict.BLOCKED, findings=findings)


def waiting_for(
    reservation: Reservation, job: SubmittedJob, answer: Assessment, snapshot: Snapshot
) -> Iterator[Finding]:
    """What keeps a queued job out of the reservation."""
    about_it = [each for each in answer.deciding_findings if each.reservation == reservation.name]
    for finding in about_it:
        reported = _for_submitted(finding, job, snapshot.project, snapshot)
        yield replace(
            reported, message=f"Batch job {job.name} is {job.state}. {reported.message}", edits=(), field=None
        )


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


def _with_event(now: list[Finding], failure: Failure, project: str, *, checked: bool) -> list[Finding]:
    """Batch words a real shortage and the fault in its pre-check alike; the project shows which it is."""
    event = f"Batch says: {failure.message}"
    if not (checked and failure.cause is Cause.BATCH_QUOTA_DELAY):
        reported = failure_finding(failure, project)
        return [*now, replace(reported, message=f"{reported.message} {event}")]
    cause = next((each for code in (failure.cause.code, codes.QUOTA_SHORT) for each in now if each.code == code), None)
    if cause is None:
        return [*now, note(codes.BATCH_EVENT, f"That quota does not hold it back now. {event}")]
    confirmed = replace(cause, severity=Severity.ERROR, message=f"{cause.message} {event}")
    return [confirmed if each is cause else each for each in now]


def _with_quota_holder(now: list[Finding], job: SubmittedJob, snapshot: Snapshot) -> list[Finding]:
    """More quota is not the only way out, where an idle reservation that the job passes by holds some."""
    missed = filter(None, (reservation_to_match(each, job.workload, snapshot) for each in now))
    gpu = None if job.workload.model.preemptible else job.workload.shape.gpu
    own = (each for each in missed if each.project == snapshot.project and region_of(each.zone) == job.region)
    if not (held := next((each for each in own if gpu and each.free and each.shape.gpu == gpu), None)):
        return now
    return [
        replace(each, message=f"Idle reservation {held.name} holds quota, and the job cannot use it. {each.message}")
        if each.code == codes.QUOTA_SHORT and each.region == job.region and "GPU" in (each.metric or "")
        else each
        for each in now
    ]


def _for_submitted(finding: Finding, job: SubmittedJob, project: str, snapshot: Snapshot | None) -> Finding:
    """The rules advise options of `check`. Here the change is to be made in whatever wrote the job."""
    held = reservation_to_match(finding, job.workload, snapshot) if snapshot else None
    # Without an edit the label is not proven safe, and the finding's own remedy says what comes first.
    if finding.code == codes.BATCH_QUOTA_PRECHECK and not finding.edits:
        return finding
    if held and job.engine == "Nextflow" and finding.code == codes.RESERVATION_NOT_NAMED:
        return with_remedy(replace(finding, edits=()), _through_template(held, project))
    if setting := _ENGINE_SETTINGS.get(job.engine or "", {}).get(finding.code):
        return with_remedy(replace(finding, edits=()), setting)
    if held:
        return with_remedy(finding, _fix_command(job, project, held.ref_from(project)))
    if finding.code == codes.BATCH_QUOTA_PRECHECK:
        return with_remedy(finding, f'Add the top-level label {_LABEL}: "true": `{_fix_command(job, project)}` does.')
    return finding


def _fix_command(job: SubmittedJob, project: str, reservation: ReservationRef | None = None) -> Command:
    return gpuhound("check", "FILE", fix=True, use_reservation=reservation, location=job.region, project=project)


def _through_template(reservation: Reservation, project: str) -> str:
    """Nextflow can name a reservation only in a template, and Batch then holds the job unless it has the label."""
    shape, name = reservation.shape, f"{reservation.name[:54]}-nextflow"
    bound = model_for(reservation) is Provisioning.RESERVATION_BOUND
    create = gcloud(
        "compute instance-templates create",
        name,
        *[f"--local-ssd=interface={shape.local_ssd_interface}"] * shape.local_ssds,
        machine_type=shape.machine_type,
        accelerator=is_attached(shape) and f"type={shape.gpu},count={shape.gpu_count}",
        min_cpu_platform=shape.min_cpu_platform,
        maintenance_policy="TERMINATE",
        provisioning_model=bound and Provisioning.RESERVATION_BOUND,
        instance_termination_action=bound and "DELETE",
        reservation_affinity="specific",
        reservation=reservation.ref_from(project),
        image_project="batch-custom-image",
        image_family="batch-cos-stable-official",
        scopes="cloud-platform",
        project=project,
    )
    return (
        f"If it is yours to use, run `{create}`. Then set all of these in nextflow.config: "
        f"process.machineType = 'template://{name}'; process.resourceLabels = ['{_LABEL}': 'true']; "
        f"google.batch.allowedLocations = ['zones/{reservation.zone}']; google.batch.installGpuDrivers = true"
    )
