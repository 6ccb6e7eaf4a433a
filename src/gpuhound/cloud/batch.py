"""Batch jobs. Their JSON passes through, to be read by a dialect."""

from datetime import datetime
from typing import Any
from urllib.parse import quote

from gpuhound.cloud.client.transport import Transport
from gpuhound.cloud.client.wire import Paged
from gpuhound.cloud.compute.project import Listed
from gpuhound.model.answers.plans import Call
from gpuhound.model.shape import last_segment

Job = dict[str, Any]


class _Jobs(Paged):
    jobs: list[Job] = []
    unreachable: list[str] = []


class Batch:
    def __init__(self, transport: Transport, project: str, region: str | None = None) -> None:
        """With no region, it lists the jobs of all."""
        self._transport = transport
        self._project = project
        location = quote(region or "-")
        self._url = f"{transport.settings.endpoint('batch')}/projects/{project}/locations/{location}/jobs"

    def job(self, name: str) -> Job | None:
        call = Call("GET", f"{self._url}/{quote(name)}")
        return self._transport.send_or_none(call, Job, project=self._project, permission="batch.jobs.get")

    def in_states(self, *states: str) -> Listed[Job]:
        return self._list({"filter": " OR ".join(f'status.state="{state}"' for state in states)})

    def identities(self) -> Listed[Job]:
        """Every job, with only its `name` and `uid`."""
        return self._list({"fields": "jobs(name,uid),nextPageToken,unreachable"})

    def _list(self, params: dict[str, str]) -> Listed[Job]:
        call = Call("GET", self._url, params | {"pageSize": "500"})
        pages = list(self._transport.pages(call, _Jobs, project=self._project, permission="batch.jobs.list"))
        unreachable = sorted({last_segment(place) for page in pages for place in page.unreachable})
        return Listed([job for page in pages for job in page.jobs], tuple(unreachable) or None)

    def probe(self) -> None:
        call = Call("GET", self._url, {"pageSize": "1"})
        self._transport.send(call, Job, project=self._project, permission="batch.jobs.list")

    def create_call(self, name: str, body: Job, request_id: str) -> Call:
        return Call("POST", self._url, {"jobId": name, "requestId": request_id}, body)

    def create(self, call: Call, not_after: datetime | None = None) -> Job:
        return self._transport.send(
            call, Job, project=self._project, permission="batch.jobs.create", not_after=not_after
        )


def region_and_name(job: Job) -> tuple[str, str]:
    location, _, name = str(job.get("name", "")).rpartition("/jobs/")
    return last_segment(location), name
