"""Google Batch jobs: whatever `gcloud batch jobs submit --config` reads."""

import re
from collections.abc import Iterable
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.dialects.batch.edits import edited_data
from gpuhound.dialects.batch.fields import Fields
from gpuhound.dialects.batch.lint import lint, wrong_type
from gpuhound.dialects.batch.normalise import Normalised
from gpuhound.dialects.batch.schema import camel
from gpuhound.dialects.batch.workload import NICS, PATHS, read_workload
from gpuhound.dialects.editing import apply_edits
from gpuhound.dialects.syntax.common import placeholder_in
from gpuhound.dialects.syntax.document.file import FILL_IN, DataFile, read_data
from gpuhound.dialects.syntax.document.paths import KeyPath, path_text, with_value
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit, Finding, unique
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.names import region_name
from gpuhound.model.workload import Setting, Workload
from gpuhound.services.batch.job import job_of

_PARENT = re.compile(r"projects/([\w.:-]+)/locations/([a-z0-9-]+)(?:/|$)")


class _Source(Struct, frozen=True, kw_only=True):
    """A parsed file, and what the command line adds to it."""

    file: DataFile
    region: str | None
    overrides: dict[KeyPath, Any] = {}

    @property
    def is_request(self) -> bool:
        """The job stands under `job`, as in the request that creates it."""
        top = self.file.root.value
        return isinstance(top, dict) and isinstance(top.get("job"), dict) and not _is_job(top)

    @property
    def job(self) -> Any:
        return self.file.root.value["job"] if self.is_request else self.file.root.value

    def top(self, name: str) -> str:
        return next((str(value) for key, value in self.file.root.value.items() if camel(key) == name), "")

    def in_file(self, path: KeyPath) -> KeyPath:
        return ("job", *path) if self.is_request else path

    def line_of(self, path: KeyPath) -> int:
        return 0 if path in self.overrides else self.file.line_of(self.in_file(path))

    def error(self, path: KeyPath, message: str, remedy: str) -> InputError:
        return self.file.error(self.in_file(path), message, remedy)


class JobFile:
    """A job file, what it asks for, and what is wrong with the way it is written."""

    def __init__(self, source: _Source) -> None:
        data = source.job
        for path, value in source.overrides.items():
            data = with_value(data, path, value)
        job = Normalised(data)
        fields = Fields(job.body, source.line_of)
        parent = _PARENT.match(source.top("parent" if source.is_request else "name"))
        region = source.region or (region_name(parent[2]) if parent else None)
        workload = read_workload(fields, job.skip_labels, region)
        if source.is_request and (job_id := source.top("jobId")) and not placeholder_in(job_id):
            workload = replace(workload, names=(job_id,))
        if fields.placeholders:
            raise _unfilled(source, fields.placeholders)
        self._source = source
        self.workload: Workload = workload
        self.is_request = source.is_request
        self.project = parent[1] if parent and source.is_request else None
        self.findings: tuple[Finding, ...] = unique(
            [*lint(job, job_of(workload).skip_label, source.line_of), *fields.findings]
        )

    @property
    def data(self) -> bytes:
        return self._source.file.data

    def body(self) -> dict[str, Any]:
        """The body of jobs.create."""
        job = Normalised(self._source.job)
        for flaw in job.wrong_types:
            raise self._source.error(flaw.path, *wrong_type(flaw))
        return job.body

    def overridden(
        self, machine_type: str | None, model: Provisioning | str | None, nic: dict[str, Any] | None = None
    ) -> Self:
        """As gcloud's flags leave it. The file itself stays as it is."""
        flags = {Setting.MACHINE_TYPE: machine_type, Setting.MODEL: model}
        overrides: dict[KeyPath, Any] = {PATHS[setting]: str(value) for setting, value in flags.items() if value}
        if nic:
            own = Fields(Normalised(self._source.job).body, lambda _: 0).get(*NICS)
            overrides[NICS] = [nic, *(own or ())]
        return type(self)(replace(self._source, overrides=overrides)) if overrides else self

    def edited(self, edits: Iterable[Edit]) -> Self:
        return apply_edits(self, edits, type(self)._with_edit)

    def _with_edit(self, edit: Edit) -> Self:
        source, job = self._source, edited_data(self._source.job, edit)
        file = source.file.rewritten(source.file.root.value | {"job": job} if self.is_request else job, edit)
        return type(self)(replace(source, file=file))


def read_job(data: bytes, *, source: str, region: str | None = None) -> JobFile:
    parsed = _Source(file=read_data(data, source), region=region)
    if not _is_job(parsed.job):
        cause = "it is empty" if parsed.job is None else "it has no taskGroups or allocationPolicy at its top"
        remedy = "Give the file that `gcloud batch jobs submit --config` takes."
        raise parsed.error((), f"this is not a Batch job: {cause}.", remedy)
    return JobFile(parsed)


def _is_job(value: Any) -> bool:
    return isinstance(value, dict) and any(camel(key) in ("taskGroups", "allocationPolicy") for key in value)


def job_workload(job: dict[str, Any], region: str) -> Workload:
    """The workload of a job as the Batch API returns it."""
    normalised = Normalised(job)
    return read_workload(Fields(normalised.body, lambda _: 0), normalised.skip_labels, region)


def _unfilled(source: _Source, placeholders: dict[KeyPath, str]) -> InputError:
    first, *others = sorted(list(placeholders)[:20], key=source.line_of)
    message = f"{path_text(first)} holds the unfilled placeholder {placeholders[first]}."
    if others:
        lines = ", ".join(str(source.line_of(path)) for path in others)
        message += f" There {'are more on lines' if others[1:] else 'is another on line'} {lines}."
    return source.error(first, message, FILL_IN)
