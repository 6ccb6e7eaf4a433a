"""Google Batch jobs: whatever `gcloud batch jobs submit --config` reads."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.dialects.batch.edits import edited_data, with_value
from gpuhound.dialects.batch.fields import Fields
from gpuhound.dialects.batch.lint import lint, wrong_type
from gpuhound.dialects.batch.normalise import Normalised
from gpuhound.dialects.batch.schema import KeyPath, camel, path_text, written_path
from gpuhound.dialects.batch.workload import NICS, PATHS, read_workload
from gpuhound.dialects.editing import apply_edits
from gpuhound.dialects.syntax.common import is_text, placeholder_in
from gpuhound.dialects.syntax.document.nodes import MAX_BYTES, MalformedError, Node, line_at, line_end
from gpuhound.dialects.syntax.document.parse import parse
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit, Finding, unique
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.names import region_name
from gpuhound.model.workload import Setting, Workload
from gpuhound.services.batch.job import job_of

_FILL_IN = "Fill in the template first, for example with envsubst."
_PARENT = re.compile(r"projects/([\w.:-]+)/locations/([a-z0-9-]+)(?:/|$)")
_SURROGATE = re.compile(r"\\(?:u|U0000)[dD][89a-fA-F][0-9a-fA-F]{2}")
# Slips of which the parser's own words say nothing useful: a sign, the cause and the remedy.
_SLIPS = (
    (r"^```", "a Markdown fence is not part of the job", "Remove the lines of backticks."),
    (r"(?:^|\s)(?://|/\* )", "a comment cannot start with // or /*", "Start it with # instead."),
    (r"^ *\t\s*(?:- |\w+:)", "YAML cannot be indented with tabs", "Indent with spaces."),
    ("\N{NO-BREAK SPACE}", "there is a no-break space here or just above", "Type a plain space instead."),
)


class _Source(Struct, frozen=True, kw_only=True):
    """A parsed file, and what the command line adds to it."""

    name: str
    bom: bytes
    text: str
    root: Node
    region: str | None
    overrides: dict[KeyPath, Any] = {}

    @property
    def is_request(self) -> bool:
        """The job stands under `job`, as in the request that creates it."""
        top = self.root.value
        return isinstance(top, dict) and isinstance(top.get("job"), dict) and not _is_job(top)

    @property
    def job(self) -> Any:
        return self.root.value["job"] if self.is_request else self.root.value

    def top(self, name: str) -> str:
        return next((str(value) for key, value in self.root.value.items() if camel(key) == name), "")

    def line_of(self, path: KeyPath) -> int:
        if path in self.overrides:
            return 0
        node = self.root
        for step in written_path(node.value, ("job", *path) if self.is_request else path)[0]:
            if (child := node.child(step)) is None:
                break  # What an alias brings in has the line of the alias.
            node = child
        return line_at(self.text, node.entry_start)

    def error(self, line: int, message: str, remedy: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {message}", remedy)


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
        return self._source.bom + self._source.text.encode()

    def body(self) -> dict[str, Any]:
        """The body of jobs.create."""
        job = Normalised(self._source.job)
        for flaw in job.wrong_types:
            raise self._source.error(self._source.line_of(flaw.path), *wrong_type(flaw))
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
        from gpuhound.dialects.syntax.document.splice import rewrite

        source = self._source
        try:
            job = edited_data(source.job, edit)
            text, root = rewrite(source.text, source.root, source.root.value | {"job": job} if self.is_request else job)
        except (MalformedError, UnicodeError):
            name = edit.setting.replace("_", " ")
            message = f"{source.name}: the {name} cannot be edited without disturbing the rest of the file."
            raise InputError(message, "Make this change by hand.") from None
        return type(self)(replace(source, text=text, root=root))


def read_job(data: bytes, *, source: str, region: str | None = None) -> JobFile:
    if len(data) > MAX_BYTES:
        raise InputError(f"{source} is larger than {MAX_BYTES >> 20} MB.", "Batch takes jobs of up to 1 MB.")
    try:
        text = data.decode("utf-8-sig")
        root = parse(text)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}, line {line}: this is not UTF-8 text.", "Save it as UTF-8.") from None
    except MalformedError as error:
        raise _unreadable(source, text, error) from None
    bom = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    parsed = _Source(name=source, bom=bom, text=text, root=root, region=region)
    if not _is_job(parsed.job):
        cause = "it is empty" if root.value is None else "it has no taskGroups or allocationPolicy at its top"
        remedy = "Give the file that `gcloud batch jobs submit --config` takes."
        raise parsed.error(parsed.line_of(()), f"this is not a Batch job: {cause}.", remedy)
    if (escape := _SURROGATE.search(text)) and not is_text(json.dumps(root.value, ensure_ascii=False, default=str)):
        message = f"an escape such as {escape[0]} is only half of a character."
        raise parsed.error(line_at(text, escape.start()), message, "Write the character itself.")
    return JobFile(parsed)


def _is_job(value: Any) -> bool:
    return isinstance(value, dict) and any(camel(key) in ("taskGroups", "allocationPolicy") for key in value)


def job_workload(job: dict[str, Any], region: str) -> Workload:
    """The workload of a job as the Batch API returns it."""
    normalised = Normalised(job)
    return read_workload(Fields(normalised.body, lambda _: 0), normalised.skip_labels, region)


def _unreadable(source: str, text: str, error: MalformedError) -> InputError:
    lines = [line[:500] for line in text[: line_end(text, error.offset)].rsplit("\n", 3)]
    nearby = "\n".join(lines[-3:])  # A parser may stumble a line or two late.
    cause, remedy = str(error), "gcloud reads JSON or YAML 1.1; correct the file there."
    if slip := next((advice for sign, *advice in _SLIPS if re.search(sign, nearby, re.M)), None):
        cause, remedy = slip
    elif placeholder := placeholder_in(lines[-1]):
        cause, remedy = f"{cause}, near the unfilled placeholder {placeholder}", _FILL_IN
    return InputError(f"{source}, line {line_at(text, error.offset)}: {cause}.", remedy)


def _unfilled(source: _Source, placeholders: dict[KeyPath, str]) -> InputError:
    first, *others = sorted(list(placeholders)[:20], key=source.line_of)
    message = f"{path_text(first)} holds the unfilled placeholder {placeholders[first]}."
    if others:
        lines = ", ".join(str(source.line_of(path)) for path in others)
        message += f" There {'are more on lines' if others[1:] else 'is another on line'} {lines}."
    return source.error(source.line_of(first), message, _FILL_IN)
