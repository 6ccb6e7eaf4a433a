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
@click.option("--fix", is_flag=True, help="Fix the job file in place.")
@click.option("--diff", is_flag=True, help="Show what --fix would change.")
@options.use_reservation
@options.workspace_region
@click.option("--require-reserved", is_flag=True, help="Exit 1 unless reservations cover every VM.")
@options.runs()
def check(run: Run, words: tuple[str, ...], require_reserved: bool, **how: Any) -> int:
    """Check a Batch job file, or a gcloud or wb command, which is never run. - reads either from standard input.

    \b
    Examples:
      gpuhound check job.json --location us-central1 --fix
      gpuhound check -- gcloud compute instances create vm --zone us-central1-a \\
        --machine-type g2-standard-8 --reservation l4-pool
    """
    from gpuhound.render.text.checks import checked_lines

    if words == ("-",):
        answer = gpuhound.check(run.session, run.read_input(), **how)
    elif all(map(os.path.isfile, words)) or not _is_command(words):
        answer = gpuhound.check(run.session, *words, **how)
    else:
        answer = gpuhound.check_command(run.session, words, stdin=run.read_input, **how)
    status = run.show(answer, lambda: checked_lines(answer, run.screen), answer.verdict)
    return 1 if require_reserved and answer.verdict == "fits" else status


def _is_command(words: tuple[str, ...]) -> bool:
    return bool(re.search(r"(?<![\w.-])(?:gcloud|wb)(?:\.cmd|\.exe)?[\"']?[\s\\]", " ".join(words)))


@click.command(short_help="Check a Batch job, fix what is safe to, and submit it.")
@click.argument("name", metavar="JOB")
@click.option("--config", required=True, type=click.Path(allow_dash=True), help="The job file; - is standard input.")
@options.location
@options.use_reservation
@click.option("--wait", metavar="DURATION", help="Wait until its reservation has free slots.")
@click.option("--force", is_flag=True, help="Submit it even if it is blocked.")
@options.changes
def submit(run: Run, name: str, config: str, **given: Any) -> int:
    """Submit a Batch job. The safe fixes go into what is sent; the file stays as it is.

    \b
    Example:
      gpuhound submit train-1 --config job.json --location us-central1 --wait 2h
    """
    job = run.read_input() if config == "-" else config
    return options.act(run, lambda session: gpuhound.submit(session, name, job, **given))
