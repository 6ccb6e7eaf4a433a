"""`check` and `submit`."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any

import click

import gpuhound
from gpuhound.cli import options

if TYPE_CHECKING:
    from gpuhound.cli.run import Run


@click.command(short_help="Tell whether a job or command will use its reservation.")
@click.argument(
    "words", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False), metavar="FILE | -- COMMAND..."
)
@options.location
@click.option("--fix", is_flag=True, help="Mend the job file in place.")
@click.option("--diff", is_flag=True, help="Show what --fix would change.")
@options.use_reservation
@options.workspace_region
@click.option("--require-reserved", is_flag=True, help="Exit 1 unless reservations cover every VM.")
@options.runs()
def check(
    run: Run,
    words: tuple[str, ...],
    require_reserved: bool,
    use_reservation: str | None,
    workspace_region: str | None,
    **for_jobs: Any,
) -> int:
    """Check a Batch job file, or a gcloud or wb command, which is never run. - reads either from standard input.

    \b
    Examples:
      gpuhound check job.json --location us-central1 --fix
      gpuhound check -- gcloud compute instances create vm --zone us-central1-a \\
        --machine-type g2-standard-8 --reservation l4-pool
    """
    from gpuhound.model.errors import InputError
    from gpuhound.render.checks import checked_lines

    given: str | bytes = run.read_input() if words == ("-",) else words[0]
    text = given.decode("utf-8-sig", "replace") if isinstance(given, bytes) else given
    if len(words) == 1 and not _is_command(text, may_be_path=isinstance(given, str)):
        answer = gpuhound.check_job(run.session, given, use_reservation=use_reservation, **for_jobs)
    elif len(words) > 1 and not any(_PROGRAM.match(f"{word} ") for word in words):
        raise InputError("check takes one job file, or one gcloud or wb command after --.")
    elif for_jobs["fix"] or for_jobs["diff"]:
        raise InputError("--fix and --diff are for job files. A mended command is always printed.")
    else:
        command = text if len(words) == 1 else words
        stdin = None if isinstance(given, bytes) else run.read_input
        answer = gpuhound.check_command(
            run.session,
            command,
            location=for_jobs["location"],
            workspace_region=workspace_region,
            use_reservation=use_reservation,
            stdin=stdin,
        )
    status = run.show(answer, lambda: checked_lines(answer, run.screen), answer.verdict)
    return 1 if require_reserved and answer.verdict == "fits" else status


_PROGRAM = re.compile(r"(?:[$%] +)?(?:\S*[/\\])?(?:gcloud|wb)(?:\.cmd|\.exe)?\s")


def _is_command(text: str, *, may_be_path: bool) -> bool:
    """A job may hold gcloud in its scripts, but not on its first line of substance."""
    lines = (line.strip() for line in text[:10_000].splitlines())
    first = next((line for line in lines if line and not re.match(r"#|(export |set |\w+=)", line)), "")
    return bool(_PROGRAM.match(first)) and not (may_be_path and os.path.isfile(text))  # noqa: PTH113 (never raises)


@click.command(short_help="Check a Batch job, mend what is safe to, and submit it.")
@click.argument("name", metavar="JOB")
@click.option("--config", required=True, type=click.Path(allow_dash=True), help="The job file; - is standard input.")
@options.location
@options.use_reservation
@click.option("--wait", metavar="DURATION", help="Hold it back until its reservation has free slots.")
@click.option("--force", is_flag=True, help="Submit it even if it is blocked.")
@options.changes
def submit(run: Run, name: str, config: str, **given: Any) -> int:
    """Submit a Batch job. The safe fixes go into what is sent; the file stays as it is.

    \b
    Example:
      gpuhound submit train-1 --config job.json --location us-central1 --wait 2h
    """
    job = run.read_input() if config == "-" else config
    return run.act(lambda session: gpuhound.submit(session, name, job, **given))
