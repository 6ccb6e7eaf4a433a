"""`future`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import gpuhound
from gpuhound.cli import options

if TYPE_CHECKING:
    from gpuhound.cli.run import Run


@click.group(cls=options.DefaultGroup, short_help="Book capacity ahead with future reservations.")
def future() -> None:
    """Book capacity ahead, in calendar mode or by a request that Google reviews.

    \b
    Examples:
      gpuhound future --demo
      gpuhound future slots b200 --duration 7d
    """


@options.without("--reservation-project")
@future.command("list")
@options.only_gpu
@options.only_places
@options.runs(*options.LIST_FORMATS, "ics", several_projects=True)
def list_(run: Run, **filters: Any) -> int:
    """List requests and their state (the default).

    \b
    Example:
      gpuhound future list --format ics --demo
    """
    return run.show_list(gpuhound.future.list(run.session, **filters), "future_reservations")


@options.without("--reservation-project")
@future.command()
@click.argument("name")
@options.which_zone
@options.runs()
def show(run: Run, name: str, zone: tuple[str, ...]) -> int:
    """Show one request.

    \b
    Example:
      gpuhound future show b200-sprint --demo
    """
    from gpuhound.render.text.holdings import future_lines

    answer = gpuhound.future.show(run.session, name, zone=zone)
    return run.show(answer, lambda: future_lines(answer, run.screen))


@options.without("--reservation-project")
@future.command()
@click.argument("gpu", shell_complete=options.complete_gpu)
@click.option("--duration", "--for", required=True, metavar="DURATION", help="From 1d to 90d.")
@options.vms
@options.places
@options.workbench
@options.runs(*options.LIST_FORMATS)
def slots(run: Run, gpu: str, **given: Any) -> int:
    """List the earliest calendar-mode windows, with the command that books each.

    \b
    Example:
      gpuhound future slots h200 --duration 14d --vms 2
    """
    found = gpuhound.future.slots(run.session, gpu, **given)
    unread = run.show_list(found, "slots")
    return 0 if found.rows else unread or 1


@future.command()
@click.argument("name")
@options.gpu
@options.machine_type
@click.option("--zone", required=True, metavar="Z", help="The one zone to book in.")
@click.option("--start", required=True, metavar="TIME", help="ISO 8601; local if it has no offset.")
@options.duration
@options.until
@options.vms
@click.option("--mode", type=click.Choice(["calendar", "request"]), help="Needed where the series allows both.")
@options.specific
@click.option("--keep", is_flag=True, help="Leave the reservation, still billing, after the end.")
@options.workbench
@options.commit
@options.changes
def create(run: Run, name: str, until: str | None, **given: Any) -> int:
    """Book in calendar mode, or draft an ordinary request.

    \b
    Example:
      gpuhound future create sprint --gpu b200 --zone us-central1-b \\
        --start 2027-03-01T09:00 --duration 7d
    """
    return options.act(run, lambda session: gpuhound.future.create(session, name, end=until, **given))


@future.command()
@click.argument("name")
@options.which_zone
@options.commit
@options.changes
def submit(run: Run, name: str, zone: tuple[str, ...]) -> int:
    """Submit a draft for Google to review. This cannot be undone.

    \b
    Example:
      gpuhound future submit h100-next --demo --dry-run
    """
    return options.act(run, lambda session: gpuhound.future.submit(session, name, zone=zone))


@options.without("--prices", "--reservation-project")
@future.command()
@click.argument("name")
@options.which_zone
@options.changes
def cancel(run: Run, name: str, zone: tuple[str, ...]) -> int:
    """Cancel a request that is not locked yet.

    \b
    Example:
      gpuhound future cancel b200-sprint --demo --dry-run
    """
    return options.act(run, lambda session: gpuhound.future.cancel(session, name, zone=zone), spends=False)


@options.without("--prices", "--reservation-project")
@future.command()
@click.argument("name")
@options.which_zone
@options.changes
def delete(run: Run, name: str, zone: tuple[str, ...]) -> int:
    """Delete a draft, or a request that is cancelled or over.

    \b
    Example:
      gpuhound future delete h100-next --demo --dry-run
    """
    return options.act(run, lambda session: gpuhound.future.delete(session, name, zone=zone), spends=False)
