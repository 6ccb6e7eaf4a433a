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
def check(run: Run, words: tuple[str, ...], require_reserved: bool, workspace_region: str | None, **how: Any) -> int:
    """Check a Batch job file, or a gcloud or wb command, which is never run. - reads either from standard input.

    \b
    Examples:
      gpuhound check job.json --location us-central1 --fix
      gpuhound check -- gcloud compute instances create vm --zone us-central1-a \\
        --machine-type g2-standard-8 --reservation l4-pool
    """
    from gpuhound.model.errors import InputError
    from gpuhound.render.checks import checked_lines

    piped = words == ("-",)
    given: str | bytes = run.read_input() if piped else words[0]
    text = given.decode("utf-8-sig", "replace") if isinstance(given, bytes) else given
    if len(words) == 1 and (not _is_command(text) or (not piped and os.path.isfile(text))):  # noqa: PTH113 (never raises)
        answer = gpuhound.check_job(run.session, given, **how)
    elif _is_command(" ".join(words)) or piped:
        command, stdin = text if len(words) == 1 else words, None if piped else run.read_input
        answer = gpuhound.check_command(run.session, command, workspace_region=workspace_region, stdin=stdin, **how)
    else:
        raise InputError("check takes one job file, or one gcloud or wb command after --.")
    status = run.show(answer, lambda: checked_lines(answer, run.screen), answer.verdict)
    return 1 if require_reserved and answer.verdict == "fits" else status


def _is_command(text: str) -> bool:
    """A job may hold gcloud in its scripts, but it opens as JSON or YAML does."""
    lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]
    opens_as_data = lines and re.match(r"""[{\[]|---|%YAML|["']?[\w-]+["']?\s*:(?!\\)""", lines[0])
    program = re.compile(r"(?<![\w.-])(?:gcloud|wb)(?:\.cmd|\.exe)?[\"']?[\s\\]")
    return not opens_as_data and any(map(program.search, lines))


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
