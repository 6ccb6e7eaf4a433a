"""`vms` and `jobs`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import gpuhound
from gpuhound.cli import options

if TYPE_CHECKING:
    from gpuhound.cli.run import Run


@click.command(short_help="List GPU VMs, and what they cost.")
@click.argument("pattern", required=False, shell_complete=options.complete_gpu)
@click.option("--gpu", hidden=True)
@options.only_places
@options.runs(*options.LIST_FORMATS, "prometheus", several_projects=True)
def vms(run: Run, pattern: str | None, gpu: str | None, **places: Any) -> int:
    """List the VMs that have GPUs, the most expensive first. PATTERN is a GPU, or else a VM's name.

    \b
    Examples:
      gpuhound vms --demo
      gpuhound vms h100 --all-projects --prices
    """
    return run.show_list(gpuhound.vms(run.session, options.pattern(pattern, gpu), **places), "instances")


@options.without("--prices")
@click.command(short_help="List queued and failed GPU jobs in Batch.")
@options.only_regions
@click.option("--since", metavar="DURATION", default="7d", help="How far back to list failed jobs. Default: 7d.")
@click.option("--all", "everything", is_flag=True, help="Every job of each cause, not only the newest.")
@options.runs(*options.LIST_FORMATS, several_projects=True)
def jobs(run: Run, everything: bool, **given: Any) -> int:
    """List the GPU jobs in Batch that are queued or have failed, in all regions, grouped by cause.

    \b
    Example:
      gpuhound jobs --since 1d
    """
    run.screen = run.screen._replace(everything=everything)
    return run.show_list(gpuhound.jobs(run.session, **given), "jobs")
