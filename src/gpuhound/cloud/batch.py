"""Batch jobs. Their JSON passes through, to be read by `inputs`."""

from datetime import datetime
from typing import Any
from urllib.parse import quote

from gpuhound.cloud.client.transport import Transport
from gpuhound.cloud.client.wire import Paged
from gpuhound.model.answers.plans import Call

Job = dict[str, Any]


class _Jobs(Paged):
    jobs: list[Job] = []


class Batch:
    def __init__(self, transport: Transport, project: str, region: str) -> None:
        self._transport = transport
        self._project = project
        self._url = f"{transport.settings.endpoint('batch')}/projects/{project}/locations/{quote(region)}/jobs"

    def job(self, name: str) -> Job | None:
        call = Call("GET", f"{self._url}/{quote(name)}")
        return self._transport.send_or_none(call, Job, project=self._project, permission="batch.jobs.get")

    def queued(self) -> list[Job]:
        call = Call("GET", self._url, {"filter": 'status.state="QUEUED"'})
        pages = self._transport.pages(call, _Jobs, project=self._project, permission="batch.jobs.list")
        return [job for page in pages for job in page.jobs]

    def probe(self) -> None:
        call = Call("GET", self._url, {"pageSize": "1"})
        self._transport.send(call, Job, project=self._project, permission="batch.jobs.list")

    def create_call(self, name: str, body: Job, request_id: str) -> Call:
        return Call("POST", self._url, {"jobId": name, "requestId": request_id}, body)

    def create(self, call: Call, not_after: datetime | None = None) -> Job:
        return self._transport.send(
            call, Job, project=self._project, permission="batch.jobs.create", not_after=not_after
        )
