"""`reservations`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import gpuhound
from gpuhound.cli import options

if TYPE_CHECKING:
    from gpuhound.cli.run import Run

_keep = click.option("--keep", is_flag=True, help="No expiry: it bills until you delete it.")


@click.group(cls=options.DefaultGroup, short_help="List, create and change on-demand reservations.")
def reservations() -> None:
    """List, create and change on-demand reservations.

    \b
    Examples:
      gpuhound reservations --demo
      gpuhound reservations create pool --gpu l4 --vms 2 --region us-central1 --for 8h
    """


@reservations.command("list")
@click.option("--idle", is_flag=True, help="Only those with a free slot.")
@options.only_gpu
@options.only_places
@options.runs(*options.LIST_FORMATS, "prometheus", several_projects=True)
def list_(run: Run, **filters: Any) -> int:
    """List every zone's, idle ones first (the default).

    \b
    Example:
      gpuhound reservations list --demo
    """
    return run.show_list(gpuhound.reservations.list(run.session, **filters), "reservations")


@reservations.command()
@click.argument("name")
@options.which_zone
@options.runs()
def show(run: Run, name: str, zone: tuple[str, ...]) -> int:
    """Show one, its VMs, and the settings that consume it.

    \b
    Example:
      gpuhound reservations show t4-pool --demo
    """
    from gpuhound.render.text.holdings import reservation_lines

    answer = gpuhound.reservations.show(run.session, name, zone=zone)
    return run.show(answer, lambda: reservation_lines(answer, run.screen))


@reservations.command()
@click.argument("name")
@options.gpu
@options.machine_type
@click.option("--like", metavar="FILE|VM", help="Take the shape of a Batch job file or of a VM.")
@click.option("--vms", type=int, metavar="N", help="How many VMs. Default: 1, or as many as the job runs.")
@options.places
@options.duration
@options.until
@_keep
@click.option("--wait", metavar="DURATION", help="Keep trying for this long.")
@options.specific
@click.option("--share-with", metavar="ID", multiple=True, help="Other projects that may consume it.")
@click.option("--local-ssd", "local_ssds", type=click.IntRange(0, 32), default=0, metavar="N", help="Extra NVMe disks.")
@click.option("--min-cpu-platform", metavar="NAME", help="Only VMs that ask for this platform will match.")
@options.workbench
@options.changes
def create(run: Run, name: str, **given: Any) -> int:
    """Reserve capacity now, in the first allowed zone that has it.

    \b
    Example:
      gpuhound reservations create pool --like job.json --for 2d
    """
    return options.act(run, lambda session: gpuhound.reservations.create(session, name, **given))


@reservations.command()
@click.argument("name")
@click.option("--vms", type=int, required=True, metavar="N", help="How many VMs it should hold.")
@options.which_zone
@options.changes
def resize(run: Run, name: str, **given: Any) -> int:
    """Change how many VMs it holds.

    \b
    Example:
      gpuhound reservations resize l4-serving --vms 3 --demo --dry-run
    """
    return options.act(run, lambda session: gpuhound.reservations.resize(session, name, **given))


@reservations.command()
@click.argument("name")
@options.duration
@options.until
@_keep
@options.which_zone
@options.changes
def extend(run: Run, name: str, **given: Any) -> int:
    """Move or remove its expiry. --for counts from now.

    \b
    Example:
      gpuhound reservations extend h100-train --for 30d --demo --dry-run
    """
    return options.act(run, lambda session: gpuhound.reservations.extend(session, name, **given))


@options.without("--prices")
@reservations.command()
@click.argument("name")
@click.option("--add", metavar="PROJECT", multiple=True, help="Projects that may consume it too.")
@click.option("--remove", metavar="PROJECT", multiple=True, help="Projects that may no longer consume it.")
@options.which_zone
@options.changes
def share(run: Run, name: str, **given: Any) -> int:
    """Change which projects it is shared with.

    \b
    Example:
      gpuhound reservations share a100-pool --add team-vision --remove team-speech
    """
    return options.act(run, lambda session: gpuhound.reservations.share(session, name, **given), spends=False)


@options.without("--prices")
@reservations.command()
@click.argument("name")
@options.which_zone
@options.changes
def delete(run: Run, name: str, **given: Any) -> int:
    """Delete it, and stop paying for it.

    \b
    Example:
      gpuhound reservations delete t4-pool --demo --dry-run
    """
    return options.act(run, lambda session: gpuhound.reservations.delete(session, name, **given), spends=False)
