"""Batch jobs that have been submitted: finding one, and explaining those that are stuck or have failed."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace

from gpuhound.api.common.pipeline import Pipeline
from gpuhound.api.session import Names, Session
from gpuhound.cloud.batch import Batch, region_and_name
from gpuhound.cloud.client.wave import each
from gpuhound.cloud.source import Source
from gpuhound.dialects.batch.status import read_submitted
from gpuhound.engine.needs import workload_needs
from gpuhound.model import codes
from gpuhound.model.answers.listings import Explanation, JobRow, Listing
from gpuhound.model.errors import CloudError, InputError, NotFoundError, UndecidedError
from gpuhound.model.findings import Assessment, Finding, Severity, note, warning
from gpuhound.model.hardware import series_of
from gpuhound.model.places import Places, is_glob
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Gap
from gpuhound.model.team import NO_LIMITS
from gpuhound.model.text.commands import gpuhound
from gpuhound.model.text.names import region_name, resource_name
from gpuhound.model.text.times import Duration, duration_text, parse_duration
from gpuhound.model.text.words import counted
from gpuhound.model.workload import Workload
from gpuhound.services.batch.explain_job import TROUBLED, explain_job
from gpuhound.services.batch.job import SubmittedJob, job_of

_JOBS = "Batch jobs"


def jobs(session: Session, *, regions: Names = (), since: Duration = "7d") -> Listing[JobRow]:
    """GPU jobs that wait, and those that failed within `since`, newest first, each with its cause."""
    places, window = Places.asked(regions), parse_duration(since)
    for region in places.regions:
        if not is_glob(region):
            region_name(region)

    def read(source: Source) -> tuple[Iterable[JobRow], Iterable[Finding]]:
        found, findings = _troubled(source, places)
        cutoff = source.clock.now() - window
        recent = [job for job in found if not _failed_before(job, cutoff)]
        if older := len(found) - len(recent):
            message = f"Left out: {counted(older, 'job')} that failed over {duration_text(window)} ago."
            findings.append(note(codes.BATCH_EVENT, message, "A longer --since lists them."))
        recent.sort(key=lambda job: job.created_at or cutoff, reverse=True)
        explained = (pair for pair in explain_jobs(source, recent) if _may_use_gpus(pair[0].workload))
        return [_row(job, why) for job, why in explained if job.state != "SCHEDULED" or why.findings], findings

    return session.listing(read)


def job_named(source: Source, name: str, location: str | None) -> SubmittedJob:
    """By its name or its uid. A name is looked for in gcloud's Batch location first."""
    source.live(_JOBS)
    resource_name(name, "a job")
    region = region_name(location) if location else None
    likely = region or source.transport.settings.get("batch/location")
    job = _read(source, region_name(likely), name) if likely else None
    if job := job or _read(source, *_look_up(source, name, region)):
        return job
    raise InputError(f"The job {name} has just been deleted.")


def explain_jobs(source: Source, submitted: Sequence[SubmittedJob]) -> Iterator[tuple[SubmittedJob, Explanation]]:
    """Each job with its template applied, and why it is as it is. The project is read once for all of them."""
    pipeline = Pipeline(replace(source, limits=NO_LIMITS))  # Batch knows nothing of them
    kinds = [_kind(job.workload) for job in submitted]
    distinct = {kind: job.workload for kind, job in zip(kinds, submitted, strict=True) if job.state in TROUBLED}

    def resolve(workload: Workload) -> Workload | None:
        with contextlib.suppress(CloudError, InputError):
            return pipeline.resolve(workload)
        return None

    resolved = dict(zip(distinct, each(resolve, distinct.values()), strict=True))
    answers: dict[str, Assessment] = {}
    with contextlib.suppress(CloudError, InputError):  # the events still tell their part
        if needs := {workload_needs(workload) for workload in resolved.values() if workload}:
            pipeline.read(Needs.union(needs))
        for kind, workload in distinct.items():
            with contextlib.suppress(InputError):
                answers[kind] = pipeline.assess(workload)
    for kind, job in zip(kinds, submitted, strict=True):
        why = explain_job(job, answers.get(kind), source.project, pipeline.last_read)
        whole = resolved.get(kind)
        yield replace(job, workload=replace(whole, template=None)) if whole else job, why


def _kind(workload: Workload) -> str:
    """An engine queues thousands of jobs that differ only in their names and labels."""
    return repr(replace(workload, names=(), setup=workload.setup and replace(workload.setup, labels={})))


def _troubled(source: Source, places: Places) -> tuple[list[SubmittedJob], list[Finding]]:
    source.live(_JOBS)
    listed = Batch(source.transport, source.project).in_states(*TROUBLED)
    silent = tuple(filter(places.allows_region, listed.unreachable or ()))
    found, findings = [], [Gap.left_out(_JOBS, silent).finding()] if silent else []
    for reply in listed.items:
        region, name = region_and_name(reply)
        try:
            found += [read_submitted(reply, region, name)] if places.allows_region(region) else []
        except (CloudError, InputError) as error:
            findings.append(warning(codes.UNREADABLE, f"Could not read the job {name} in {region}: {error.message}"))
    return [job for job in found if job.state in TROUBLED and _may_use_gpus(job.workload)], findings


def _failed_before(job: SubmittedJob, cutoff: datetime) -> bool:
    return job.state == "FAILED" and (job.updated_at or cutoff) < cutoff


def _may_use_gpus(workload: Workload) -> bool:
    """A template that has not been read may hold some."""
    machines = (workload.shape.machine_type, *job_of(workload).machine_choices)
    return bool(workload.template or workload.shape.gpu or any(series_of(name).gpu for name in machines))


def _row(job: SubmittedJob, why: Explanation) -> JobRow:
    shape = job.workload.shape
    blocking = (finding for finding in why.findings if finding.severity is Severity.ERROR)
    told = (finding for finding in why.findings if finding.code in (codes.BATCH_EVENT, *codes.UNDECIDED))
    cause = next(blocking, None) or next(told, None)
    return JobRow(
        project=why.project,
        name=job.name,
        uid=job.uid,
        region=job.region,
        state=job.state,
        engine=job.engine,
        machine_type=shape.machine_type,
        gpu=shape.gpu or series_of(shape.machine_type).gpu,
        created_at=job.created_at,
        cause=str(cause.code) if cause else None,
        reason=cause.message if cause else "No cause is known.",
        remedy=cause.remedy if cause else "",
        command=cause.command if cause else None,
    )


def _read(source: Source, region: str, name: str) -> SubmittedJob | None:
    reply = Batch(source.transport, source.project, region).job(name)
    return None if reply is None else read_submitted(reply, region, name)


def _look_up(source: Source, name: str, region: str | None) -> tuple[str, str]:
    """The region and the name of the one job with this name or uid."""
    listed = Batch(source.transport, source.project, region).identities()
    known = {region_and_name(job): job.get("uid") for job in listed.items}
    found = [job for job, uid in known.items() if name in (job[1], uid)]
    if len(found) > 1:
        regions = ", ".join(sorted(region for region, _ in found))
        raise InputError(f"There are {len(found)} jobs called {name}, in {regions}.", "Choose one with <--location>.")
    if found:
        return found[0]
    if listed.unreachable:
        unseen = Gap.left_out(_JOBS, listed.unreachable).finding()
        raise UndecidedError(f"No job called {name} was seen. {unseen.message}", unseen.next_step)
    raise NotFoundError(
        f"There is no job {name} in {region or 'any region'}.", gpuhound("jobs", project=source.project)
    )
