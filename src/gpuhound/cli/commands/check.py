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
    from gpuhound.model.answers.listings import Checked


@click.command(short_help="Tell whether a job, script or Terraform plan will get GPUs.")
@click.argument(
    "words",
    nargs=-1,
    required=True,
    type=click.Path(allow_dash=True, readable=False),
    metavar="FILE... | -- COMMAND...",
)
@options.location
@click.option("--fix", is_flag=True, help="Fix the job file in place.")
@click.option("--diff", is_flag=True, help="Show what --fix would change.")
@options.use_reservation
@options.workspace_region
@click.option("--require-reserved", is_flag=True, help="Exit 1 unless reservations cover every VM.")
@click.option("--fail-on", metavar="CODE", multiple=True, help="Exit 1 on a finding such as paying-twice.")
@options.runs("table", "json", "github")
def check(run: Run, words: tuple[str, ...], require_reserved: bool, fail_on: tuple[str, ...], **how: Any) -> int:
    """Check job files, scripts and Terraform plans, or a gcloud, dsub or wb command. Nothing is run.

    - is standard input. Everything in one run draws on the same quota and reservations.

    \b
    Examples:
      gpuhound check job.json --location us-central1 --fix
      gpuhound check -- gcloud compute instances create vm --zone us-central1-a \\
        --machine-type g2-standard-8 --reservation l4-pool
    """
    fatal, session = _known_codes(fail_on), run.session_for("render.text.checks")
    if all(word == "-" or os.path.isfile(word) for word in words) or not _is_command(words):  # noqa: PTH113
        files = (run.read_input() if word == "-" else word for word in _each_once(words))
        answer = gpuhound.check(session, *files, **how)
    else:
        answer = gpuhound.check_command(session, words, stdin=run.read_input, **how)
    from gpuhound.model.answers.checked import findings_by_address
    from gpuhound.render.text.layout import wrapped

    status = run.show(answer, lambda: _lines(run, answer, fatal), answer.verdict)
    if how["fix"] and not answer.fixes and run.output == "table":
        run.tell(wrapped(f"--fix changed nothing in {answer.source}.", run.screen))
    if fatal and (found := sorted({each.code for _, each in findings_by_address(answer) if each.code in fatal})):
        run.tell(wrapped(f"Failed, because --fail-on names {', '.join(found)}.", run.screen))
        return 1
    return 1 if require_reserved and answer.verdict == "fits" else status


def _known_codes(given: tuple[str, ...]) -> tuple[str, ...]:
    """A misspelt code would let everything pass."""
    from gpuhound.model.codes import DECLARED
    from gpuhound.model.errors import InputError
    from gpuhound.model.places import split_list
    from gpuhound.model.text.patterns import did_you_mean

    for code in (named := split_list(given)):
        if code not in DECLARED:
            raise InputError(
                f"No finding has the code {code!r}.{did_you_mean(code, DECLARED)}",
                "A finding ends with its code, in square brackets.",
            )
    return named


def _each_once(files: tuple[str, ...]) -> list[str]:
    """Globs that overlap must not count a file twice."""
    return list({os.path.realpath(file): file for file in files}.values())


def _lines(run: Run, answer: Checked, fatal: tuple[str, ...]) -> list[str]:
    from gpuhound.render.text.checks import checked_lines
    from gpuhound.render.text.headline import headline

    if run.output != "github":
        return checked_lines(answer, run.screen)
    from gpuhound.render.github import annotations

    return [*annotations(answer, fatal, _in_repository), *headline(answer, run.screen)]


def _in_repository(file: str) -> str | None:
    """GitHub wants paths from the repository's root, wherever the step runs."""
    if not os.path.isfile(file):  # noqa: PTH113 (never raises)
        return None
    return os.path.relpath(file, os.environ.get("GITHUB_WORKSPACE") or None).replace(os.sep, "/")


def _is_command(words: tuple[str, ...]) -> bool:
    return bool(re.search(r"(?<![\w.-])(?:gcloud|dsub|wb)(?:\.cmd|\.exe)?[\"']?[\s\\]", " ".join(words)))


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
