"""`types` and `zones`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import gpuhound
from gpuhound.cli import options

if TYPE_CHECKING:
    from gpuhound.cli.run import Run


@options.without("--reservation-project")
@click.command(short_help="List GPU types.")
@click.argument("pattern", required=False, shell_complete=options.complete_gpu)
@options.runs(*options.LIST_FORMATS)
def types(run: Run, pattern: str | None) -> int:
    """List GPU types with their memory, machine series, counts, purchase models and retirement.

    --prices sets the list prices of the purchase models side by side.

    \b
    Example:
      gpuhound types 80gb --demo
    """
    from gpuhound.render.text.gpu_prices import price_lines

    listing = gpuhound.types(run.session, pattern)
    priced = run.session_options["prices"] and any(row.price_region for row in listing.rows)
    return run.show_list(listing, "types", (lambda: price_lines(listing, run.screen)) if priced else None)


@options.without("--prices", "--reservation-project")
@click.command(short_help="List the zones that offer a GPU.")
@click.argument("pattern", shell_complete=options.complete_gpu)
@options.places
@options.runs(*options.LIST_FORMATS)
def zones(run: Run, pattern: str, **places: Any) -> int:
    """List the zones that offer the GPUs that match PATTERN.

    \b
    Example:
      gpuhound zones b200 --demo
    """
    return run.show_list(gpuhound.zones(run.session, pattern, **places), "zones")
