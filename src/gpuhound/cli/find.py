"""`find`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import gpuhound
from gpuhound.cli import options

if TYPE_CHECKING:
    from gpuhound.cli.run import Run


@click.command(short_help="Say where a GPU VM can be created, and what blocks it.")
@click.argument("gpu", shell_complete=options.complete_gpu)
@options.wanted
@options.vm_settings
@click.option("--all", "everything", is_flag=True, help="List every place, blocked ones too.")
@click.option(
    "--emit",
    type=click.Choice(["gcloud", "batch", "wb", "terraform", "gke", "nextflow", "dsub"]),
    help="Write out the best option.",
)
@options.workspace_region
@options.runs(several_projects=True)
def find(run: Run, gpu: str, everything: bool, emit: Any, **wanted: Any) -> int:
    """Say where a VM with GPU can be created, and what blocks it elsewhere. GPU is PATTERN[:COUNT].

    Of the options for disks, networks and labels, only --no-address counts without --emit.

    \b
    Examples:
      gpuhound find h100 --demo
      gpuhound find l4:2 --region 'us-*' --emit gcloud
    """
    from gpuhound.cli.vm_flags import take_settings
    from gpuhound.render.text.search import find_lines

    settings = take_settings(wanted)
    screen = run.screen._replace(everything=everything)
    if not emit:
        answer = gpuhound.find(run.session, gpu, no_address=not settings.external_address, **wanted)
        return run.show(answer, lambda: find_lines(answer, screen), answer.verdict)
    from gpuhound.render.text.emitted import emitted_notes
    from gpuhound.render.text.layout import plain

    written = gpuhound.emit(run.session, gpu, emit, settings=settings, **wanted)
    if run.output == "table":  # standard output holds only what can be pasted or piped
        run.tell(emitted_notes(written, screen) if written.emitted else find_lines(written, screen))
    return run.show(written, lambda: [plain(line) for line in (written.emitted or "").splitlines()], written.verdict)
