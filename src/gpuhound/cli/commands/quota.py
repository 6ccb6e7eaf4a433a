"""`quota`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import gpuhound
from gpuhound.cli import options

if TYPE_CHECKING:
    from gpuhound.cli.run import Run


@click.group(
    cls=options.DefaultGroup,
    short_help="Show GPU quota, and ask for more.",
    subcommand_metavar="[PATTERN] | COMMAND ...",
)
def quota() -> None:
    """Show limit, usage and free quota in each region, or ask for more.

    \b
    Examples:
      gpuhound quota h100 --demo
      gpuhound quota request l4 --more 4 --region us-central1
    """


@quota.command("list")
@click.argument("pattern", required=False, shell_complete=options.complete_gpu)
@click.option("--gpu", hidden=True)
@click.option(
    "--all", "everything", is_flag=True, help="Also zero limits, committed quota and regions that lack the GPU."
)
@options.places
@options.runs(*options.LIST_FORMATS, "prometheus", several_projects=True)
def limits(run: Run, pattern: str | None, gpu: str | None, everything: bool, **places: Any) -> int:
    """Show limit, usage and free quota (the default).

    \b
    Example:
      gpuhound quota t4 --all --demo
    """
    run.screen = run.screen._replace(everything=everything)
    return run.show_list(
        gpuhound.quota.limits(run.session, options.pattern(pattern, gpu), everything=everything, **places), "quotas"
    )


@options.without("--prices")
@quota.command()
@click.argument("gpu", shell_complete=options.complete_gpu)
@click.option("--more", type=int, required=True, metavar="N", help="GPUs beyond those in use.")
@click.option("--region", "--location", required=True, metavar="R", help="The one region to ask in.")
@click.option("--email", metavar="ADDRESS", help="The contact address. Default: your gcloud account.")
@click.option("--spot", is_flag=True, help="Ask for Spot and flex-start quota.")
@click.option("--vertex", is_flag=True, help="Ask for Vertex AI's training quota.")
@click.option("--reason", metavar="TEXT", help="What Google's reviewer reads.")
@options.machine_type
@options.changes
def request(run: Run, gpu: str, **given: Any) -> int:
    """Ask for every limit that is short of N more GPUs.

    \b
    Example:
      gpuhound quota request h100-80gb --more 8 --region us-east5 --email me@example.com
    """
    return options.act(run, lambda session: gpuhound.quota.request(session, gpu, **given), spends=False)


@options.without("--prices", "--reservation-project", "--refresh")
@quota.command()
@options.runs(*options.LIST_FORMATS, several_projects=True)
def requests(run: Run) -> int:
    """Show quota requests, and how Google answered each.

    \b
    Example:
      gpuhound quota requests
    """
    return run.show_list(gpuhound.quota.requests(run.session), "quota_requests")
