"""Will this job or command run, and use its reservation?"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from gpuhound.actions.review import Review
from gpuhound.api.session import Session
from gpuhound.cloud.files import edit_file, read_file
from gpuhound.model.errors import InputError
from gpuhound.model.listings import Checked
from gpuhound.model.mended import Mended
from gpuhound.model.names import region_name
from gpuhound.model.times import Duration, parse_duration
from gpuhound.model.workload import Kind

if TYPE_CHECKING:
    from gpuhound.actions.action import Action
    from gpuhound.dialects.batch.job_file import JobFile

Job = str | os.PathLike[str] | bytes
"""The path of a job file, or its content."""


def load_job(job: Job, location: str | None) -> "JobFile":
    from gpuhound.dialects.batch.job_file import MAX_BYTES, read_job

    data = job if isinstance(job, bytes) else read_file(Path(job), MAX_BYTES)
    return read_job(data, source=_label(job), region=location and region_name(location))


def check_job(
    session: Session,
    job: Job,
    *,
    location: str | None = None,
    fix: bool = False,
    diff: bool = False,
    use_reservation: str | None = None,
) -> Checked:
    """Judges a Batch job. `fix` mends the file and judges the result; `diff` only shows how it would."""
    document = load_job(job, location)
    return _check_file(session, None, job, document, fix=fix, diff=diff, use_reservation=use_reservation)


def check_command(
    session: Session,
    command: str | Sequence[str],
    *,
    location: str | None = None,
    workspace_region: str | None = None,
    fix: bool = False,
    diff: bool = False,
    use_reservation: str | None = None,
    stdin: Callable[[], bytes] | None = None,
) -> Checked:
    """Judges a gcloud or wb command, as one string or as words, without running it.

    `location`, `fix`, `diff` and `stdin` serve `gcloud batch jobs submit`, and concern its job file.
    """
    from gpuhound.dialects.command import BatchSubmit, read_command
    from gpuhound.dialects.syntax.shell import as_typed

    parsed = read_command([command] if isinstance(command, str) else command)
    if isinstance(parsed, BatchSubmit):
        job = parsed.stdin or (stdin and stdin()) if parsed.config == "-" else parsed.config
        if not job:
            raise InputError(
                "The command has no job file to check.", "Give --config FILE, or pipe the job to `check -`."
            )
        job = job if isinstance(job, bytes) else os.path.expanduser(job)  # noqa: PTH111 (never raises)
        document = load_job(job, parsed.location or location).overridden(parsed.machine_type, parsed.model)
        return _check_file(session, parsed.project, job, document, fix=fix, diff=diff, use_reservation=use_reservation)
    if fix or diff:
        raise InputError("--fix and --diff are for job files. A mended command is always printed.")
    if parsed.workload.kind is Kind.WORKBENCH:
        source, region = session.workbench(workspace_region, parsed.workspace)
    else:
        source, region = session.source(parsed.project), workspace_region and region_name(workspace_region)
    review = Review(source, workspace_region=region, use_reservation=use_reservation)
    mended, fixes = review.mend(parsed, name_reservation=True)
    answer = Checked(**asdict(review.check(parsed)), source="the command")
    if mended.words != parsed.words:
        answer = Mended(
            **asdict(replace(answer, fixes=tuple(fixes), fixed_command=tuple(map(str, mended.words)))),
            fixed_verdict=review.check(mended).verdict,
            fixed_shell_words=tuple(map(as_typed, mended.words)),
        )
    return session.stamped(answer)


def _check_file(
    session: Session,
    project: str | None,
    job: Job,
    document: "JobFile",
    *,
    fix: bool,
    diff: bool,
    use_reservation: str | None,
) -> Checked:
    if fix and diff:
        raise InputError("Give --fix or --diff, not both.")
    if fix and (isinstance(job, bytes) or not Path(job).is_file()):
        raise InputError("--fix edits a file in place, and this is no file.", "Use --diff.")
    review = Review(session.source(project), use_reservation=use_reservation)
    mended, fixes = review.mend(document) if fix or diff or use_reservation else (document, [])
    changed = mended.data != document.data
    answer = Checked(**asdict(review.check(mended if fix else document)), source=_label(job), fixes=tuple(fixes))
    if fix and changed and not isinstance(job, bytes):
        edit_file(Path(job), document.data, mended.data)
    elif not fix and (diff or use_reservation):
        answer = replace(answer, diff=_diff(document.data, mended.data, _label(job)))
        if changed:
            answer = Mended(**asdict(answer), fixed_verdict=review.check(mended).verdict)
    return session.stamped(answer)


def submit(
    session: Session,
    name: str,
    job: Job,
    *,
    location: str | None = None,
    use_reservation: str | None = None,
    force: bool = False,
    wait: Duration | None = None,
) -> "Action":
    """Plans a Batch job, with the safe fixes applied to what is sent and not to the file."""
    from gpuhound.actions.submit import plan_submit
    from gpuhound.api.planning import stamped

    document, patience = load_job(job, location), None if wait is None else parse_duration(wait)
    return stamped(
        session,
        plan_submit(session.source(), name, document, use_reservation=use_reservation, force=force, wait=patience),
    )


def _label(job: Job) -> str:
    return "the job" if isinstance(job, bytes) else str(job)


def _diff(before: bytes, after: bytes, name: str) -> str:
    from difflib import diff_bytes, unified_diff

    label = name.encode(errors="replace")
    lines = diff_bytes(unified_diff, before.splitlines(True), after.splitlines(True), label, label)
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
    ).decode()
