"""A job as the Batch API returns it: its state, its events, and the engine that made it."""

from typing import Any

import msgspec

from gpuhound.dialects.batch.job_file import job_workload
from gpuhound.model.errors import CloudError
from gpuhound.model.text.times import Moment
from gpuhound.services.batch.job import SubmittedJob


class _Event(msgspec.Struct):
    description: str = ""


class _Status(msgspec.Struct, rename="camel"):
    state: str = "in an unknown state"
    status_events: list[_Event] = []


class _Labelled(msgspec.Struct):
    labels: dict[str, str] = {}


class _Job(_Labelled, rename="camel"):
    uid: str = ""
    create_time: Moment | None = None
    update_time: Moment | None = None
    allocation_policy: _Labelled = msgspec.field(default_factory=_Labelled)
    status: _Status = msgspec.field(default_factory=_Status)


def read_submitted(reply: dict[str, Any], region: str, name: str) -> SubmittedJob:
    try:
        job = msgspec.convert(reply, _Job)
    except msgspec.ValidationError as error:
        raise CloudError(f"Batch's description of {name} cannot be read: {error}.") from None
    labels = " ".join([*job.labels, *job.allocation_policy.labels]).lower()
    made_by = {
        "Nextflow": name.startswith("nf-") or "nextflow" in labels,
        "dsub": "dsub" in labels,
        "Cromwell": "cromwell" in labels,
    }
    return SubmittedJob(
        name=name,
        uid=job.uid,
        region=region,
        created_at=job.create_time,
        updated_at=job.update_time,
        state=job.status.state,
        events=tuple(event.description for event in job.status.status_events),
        engine=next((engine for engine, did in made_by.items() if did), None),
        workload=job_workload(reply, region),
    )
