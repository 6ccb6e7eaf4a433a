"""The queued Batch jobs that a reservation was plausibly meant for."""

from gpuhound.api.common.pipeline import Pipeline
from gpuhound.cloud.batch import Batch, region_and_name
from gpuhound.cloud.source import Source
from gpuhound.dialects.batch.status import read_submitted
from gpuhound.engine.assess import resolved
from gpuhound.engine.reservations.near_misses import is_near
from gpuhound.model import codes
from gpuhound.model.errors import CloudError, InputError
from gpuhound.model.findings import Finding, note
from gpuhound.model.places import region_of
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.refusals.failures import ApiError, Cause
from gpuhound.model.text.words import counted
from gpuhound.services.batch.explain_job import waiting_for

MOST_JOBS = 5
"""An engine may queue thousands, which are much alike."""


def jobs_waiting_for(reservation: Reservation, source: Source, snapshot: Snapshot) -> list[Finding]:
    """A snapshot holds no jobs, and neither does a project that has Batch turned off."""
    if source.saved:
        return []
    region = region_of(reservation.zone)
    try:
        replies = Batch(source.transport, source.project, region).in_states("QUEUED").items
        jobs = [read_submitted(reply, *region_and_name(reply)) for reply in replies]
    except (CloudError, InputError) as error:
        if isinstance(error, ApiError) and error.failure.cause is Cause.API_DISABLED:
            return []
        return [note(codes.UNREADABLE, f"Could not read the queued Batch jobs: {error.message}", error.next_step)]
    near = [
        job
        for job in jobs
        if job.state == "QUEUED" and (job.workload.template or is_near(resolved(job.workload, snapshot), reservation))
    ]
    pipeline = Pipeline(source)
    findings: list[Finding] = []
    for job in near[:MOST_JOBS]:
        findings += waiting_for(reservation, job, pipeline.assess(job.workload), snapshot)
    if left := len(near[MOST_JOBS:]):
        findings.append(
            note(codes.BATCH_EVENT, f"{counted(left, 'more queued Batch job')} in {region} may be meant for it.")
        )
    return findings
