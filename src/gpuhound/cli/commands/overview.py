"""`report`, `snapshot` and `doctor`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

import gpuhound
from gpuhound.cli import options

if TYPE_CHECKING:
    from gpuhound.cli.run import Run


@click.command(short_help="Save the project's state, to answer from it offline.")
@click.argument("file", type=click.Path(dir_okay=False))
@options.runs()
def snapshot(run: Run, file: str) -> int:
    """Save the project's quota, reservations and VM shapes to FILE. It holds no token, metadata or script.

    \b
    Examples:
      gpuhound snapshot acme.json
      gpuhound find h100 --snapshot acme.json
    """
    return run.show_saved(gpuhound.snapshot(run.session, file), file)


@options.without("--prices", "--refresh")
@click.command(short_help="Check the set-up, and what gpuhound assumes.")
@options.runs(*options.LIST_FORMATS)
def doctor(run: Run) -> int:
    """Check identity, project, APIs and each read, and compare live replies with what gpuhound assumes.

    It changes nothing. Attach its output to a bug report.

    \b
    Example:
      gpuhound doctor --project my-project
    """
    answer = gpuhound.doctor(run.session)
    failed = [probe for probe in answer.rows if probe.state == "failed"]
    if not answer.project and run.output == "json":
        from gpuhound.render.data import to_json

        run.print(to_json({"error": {"message": failed[0].detail, "remedy": failed[0].remedy}, "checks": answer.rows}))
    else:
        run.show_list(answer, "checks")
    return 0 if not failed else 1 if answer.project else 4


@click.command(short_help="Write one HTML page about VMs, quota and reservations.")
@click.argument("file", type=click.Path(dir_okay=False))
@options.runs(several_projects=True)
def report(run: Run, file: str) -> int:
    """Write FILE, one self-contained page: where each GPU fits, VMs, quota, idle reservations and what to do.

    \b
    Examples:
      gpuhound report gpus.html --demo
      gpuhound report gpus.html --all-projects --prices
    """
    return run.show_saved(gpuhound.report(run.session, file), file)
