"""`start`, `stop`, `delete` and `ssh`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import gpuhound
from gpuhound.cli import options

if TYPE_CHECKING:
    from gpuhound.cli.run import Run


@click.command(short_help="Start a stopped VM, or move it to a zone with stock.")
@click.argument("name")
@options.which_zone
@options.duration
@options.until
@click.option("--keep", is_flag=True, help="Remove its time limit.")
@click.option("--wait", metavar="DURATION", help="Keep trying for this long.")
@click.option("--move-to", metavar="PLACES", multiple=True, help="Regions or zones to rebuild it in: names or globs.")
@click.option("--subnet", "subnets", multiple=True, metavar="[REGION=]NAME", help="The copy's, in another region.")
@click.option("--use-reservation", metavar="NAME", help="A reservation for the copy to run in.")
@click.option("--all", "everything", is_flag=True, help="List every place in the plan and in the result.")
@options.changes
def start(run: Run, name: str, everything: bool, **given: Any) -> int:
    """Start the VM NAME. --for, --until and --keep replace its time limit.

    With --move-to, if its zone has no stock, it is rebuilt from snapshots where there is some. The original and its
    disks are never deleted. After a crash, the same command finishes the move.

    \b
    Examples:
      gpuhound start trainer --for 8h --wait 2h
      gpuhound start trainer --move-to 'us-*'
    """
    run.screen = run.screen._replace(everything=everything)
    return options.act(run, lambda session: gpuhound.start(session, name, **given))


@options.without("--prices", "--reservation-project", "--refresh")
@click.command(short_help="Stop a VM, and keep its disks.")
@click.argument("name")
@options.which_zone
@click.option("--discard-local-ssd", is_flag=True, help="Lose what is on its local SSD.")
@click.option("--keep-local-ssd", is_flag=True, help="Have Google save its local SSD, which bills.")
@options.changes
def stop(run: Run, name: str, **given: Any) -> int:
    """Stop the VM NAME. Its disks go on billing.

    \b
    Example:
      gpuhound stop trainer
    """
    return options.act(run, lambda session: gpuhound.stop(session, name, **given), spends=False)


@options.without("--reservation-project")
@click.command(short_help="Delete a VM.")
@click.argument("name")
@options.which_zone
@click.option("--keep-disks", is_flag=True, help="Keep its persistent disks.")
@click.option("--all-disks", is_flag=True, help="Delete its other disks too, and the snapshots of its move.")
@options.changes
def delete(run: Run, name: str, **given: Any) -> int:
    """Delete the VM NAME, and the disks that are set to be deleted with it. The plan names each.

    \b
    Example:
      gpuhound delete trainer --keep-disks
    """
    return options.act(run, lambda session: gpuhound.delete(session, name, **given), spends=False)


@options.without("--prices", "--reservation-project", "--refresh")
@click.command(short_help="Connect to a VM, with gcloud.")
@click.argument("name")
@click.argument("arguments", nargs=-1)
@options.which_zone
@click.option("--dry-run", is_flag=True, help="Print the gcloud command, and do not run it.")
@options.runs()
def ssh(run: Run, name: str, arguments: tuple[str, ...], zone: tuple[str, ...]) -> int:
    """Run `gcloud compute ssh` for the VM NAME, through IAP if it has no external address.

    ARGUMENTS after -- go to ssh. The exit status is ssh's.

    \b
    Example:
      gpuhound ssh trainer -- -L 8888:localhost:8888
    """
    from gpuhound.cli.connecting import connect

    return connect(run, gpuhound.ssh(run.session, name, zone=zone, arguments=arguments))
