"""The request that creates a Batch job, and telling the job that it made from another of that name."""

import contextlib
import copy
import uuid
from datetime import datetime

from gpuhound.changes import sending
from gpuhound.changes.journal import Entry, Journal
from gpuhound.cloud.batch import Batch, Job
from gpuhound.cloud.client import store
from gpuhound.cloud.client.transport import TooLateError
from gpuhound.cloud.source import Source
from gpuhound.model import codes
from gpuhound.model.answers.plans import Call, Outcome
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.findings import error
from gpuhound.model.refusals.failures import ApiError, Cause
from gpuhound.model.text.commands import gcloud, gpuhound
from gpuhound.model.vm import MOST_LABELS

LABEL = "gpuhound-request"
"""Batch does not say which request made a job, so the job carries that itself."""
_RUN_AGAIN = "Run the same command again: it finds the job if it exists, and never makes a second."


def _bearer(job: Job) -> Job:
    """What carries the label: the job, or its first runnable if the job has no room for one more."""
    match job:
        case {"labels": {**labels}, "taskGroups": [{"taskSpec": {"runnables": [dict() as first, *_]}}, *_]} if (
            len(labels) >= MOST_LABELS and LABEL not in labels
        ):
            return first
    return job


class JobRequest:
    """On record from before it is sent until its end is known, so that a later run knows its job."""

    def __init__(self, source: Source, name: str, region: str, intent: object) -> None:
        self._source, self._name, self._region = source, name, region
        self._batch = Batch(source.transport, source.project, region)
        self._journal = Journal(source, f"jobs-{region}", name)
        self._intent = store.digest(intent)
        self._request_id = str(uuid.uuid4())
        earlier = self._unsettled()
        self._mark = earlier.request_id if earlier and earlier.intent == self._intent else self._request_id

    def may_yet_arrive(self) -> bool:
        """An earlier run sent a request so lately, and did not see what became of it."""
        earlier = self._unsettled()
        return earlier is not None and self._source.clock.now() - earlier.sent_at < sending.ARRIVAL

    def call(self, body: Job) -> Call:
        marked = copy.deepcopy(body)
        bearer = _bearer(marked)
        if isinstance(labels := bearer.get("labels") or {}, dict):
            bearer["labels"] = labels | {LABEL: self._mark}
        return self._batch.create_call(self._name, marked, self._request_id)

    def existing(self) -> Outcome | None:
        """The answer if the name is taken. Where jobs cannot be read, the create itself will tell."""
        if self._source.saved:
            return None
        try:
            job = self._batch.job(self._name)
        except CloudError as problem:
            if self._unsettled():  # however old, it may have made a job that still runs
                raise self._unknown(problem) from None
            return None
        return None if job is None else self._whose(job, "was submitted by an earlier run")

    def send(self, body: Job, deadline: datetime | None = None) -> Outcome:
        call, now = self.call(body), self._source.clock.now()
        not_after = min(filter(None, [deadline, now + sending.CHANGE_WITHIN]))
        interrupted = (
            f"A request to submit {self._name} in {self._region} is in progress, and may yet succeed. {_RUN_AGAIN}"
        )
        with self._journal.locked(), sending.on_interrupt(interrupted):
            may_yet_arrive, unsettled = self.may_yet_arrive(), self._unsettled() is not None
            bare = Call(call.method, call.url)  # a job's body may hold secrets
            self._journal.write(
                Entry(zone=self._region, call=bare, request_id=self._mark, sent_at=now, intent=self._intent)
            )
            try:
                self._batch.create(call, not_after)
            except ApiError as failure:
                may_be_ours = unsettled and failure.failure.cause is Cause.ALREADY_EXISTS
                return self._after(failure, in_doubt=may_yet_arrive or may_be_ours or failure.maybe_applied)
            self._journal.clear()
        return self._outcome(f"{self._name} is submitted.")

    def _after(self, failure: ApiError, *, in_doubt: bool) -> Outcome:
        if in_doubt:
            with contextlib.suppress(CloudError):
                if (job := self._batch.job(self._name)) is not None:
                    return self._whose(job, "is submitted")
            raise self._unknown(failure) from None
        self._journal.clear()
        if failure.failure.cause is Cause.ALREADY_EXISTS:
            return self._taken(f"{self._region} has a job called {self._name}.")
        if isinstance(failure, TooLateError):
            return Outcome(project=self._source.project, done=False, message=failure.message)
        raise failure

    def _whose(self, job: Job, how: str) -> Outcome:
        mark, earlier = _bearer(job).get("labels", {}).get(LABEL), self._unsettled()
        details = f"created {job.get('createTime', 'earlier')}, now {job.get('status', {}).get('state', 'unknown')}"
        self._journal.clear()  # with the name taken, no request can make anything more
        if mark == self._mark:
            return self._outcome(f"{self._name} {how} ({details}).")
        if earlier and mark == earlier.request_id:
            return self._taken(f"An earlier run submitted {self._name}, with other settings ({details}).")
        return self._taken(f"{self._region} has a job called {self._name} already ({details}).")

    def _unsettled(self) -> Entry | None:
        return None if self._source.saved else self._journal.read()

    def _outcome(self, message: str) -> Outcome:
        project = self._source.project
        delete = gcloud("batch jobs delete", self._name, location=self._region, project=project)
        return Outcome(
            project=project,
            done=True,
            message=message,
            job=f"projects/{project}/locations/{self._region}/jobs/{self._name}",
            commands={"follow": self._why(), "delete": str(delete)},
        )

    def _taken(self, message: str) -> Outcome:
        taken = error(codes.ALREADY_EXISTS, f"{message} Choose another name, or look at that job.", self._why())
        return Outcome(project=self._source.project, done=False, message="Nothing was submitted.", findings=(taken,))

    def _why(self) -> str:
        return str(gpuhound("why job", self._name, location=self._region, project=self._source.project))

    def _unknown(self, problem: CloudError) -> UndecidedError:
        message = f"Could not find out whether {self._name} reached Batch in {self._region}. {problem.message}"
        return UndecidedError(message, _RUN_AGAIN)
