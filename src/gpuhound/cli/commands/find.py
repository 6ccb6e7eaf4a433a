"""`find`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import gpuhound
from gpuhound.cli import options

if TYPE_CHECKING:
    from gpuhound.cli.run import Run
    from gpuhound.render.text.layout import Screen


@click.command(short_help="Say where a GPU VM can be created, and what blocks it.")
@click.argument("gpus", metavar="[GPU]...", nargs=-1, shell_complete=options.complete_gpu)
@click.option("--gpu", metavar="GPU[:COUNT]", multiple=True, shell_complete=options.complete_gpu, help="Same as GPU.")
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
def find(run: Run, gpus: tuple[str, ...], gpu: tuple[str, ...], everything: bool, emit: Any, **wanted: Any) -> int:
    """Say where a VM with GPU can be created, and what blocks it elsewhere. GPU is PATTERN[:COUNT].

    Several GPUs are compared, and so are all that reach --gpu-memory. With neither, it lists each GPU that the
    project can have today.

    The options for disks and networks count in the verdict. They go into the `launch` command that ends the answer.

    \b
    Examples:
      gpuhound find --demo
      gpuhound find 48gb --demo
      gpuhound find l4 a100 h100 --demo
      gpuhound find l4:2 --region 'us-*' --emit gcloud
    """
    session = run.session_for("render.text.search")
    from gpuhound.cli.vm_flags import take_settings

    settings, gpus = take_settings(wanted), gpus + gpu
    screen = run.screen._replace(everything=everything)
    if emit:
        return _show_emitted(run, gpuhound.emit(session, gpus, emit, settings=settings, **wanted), screen)
    answer = gpuhound.find(session, gpus, settings=settings, **wanted)
    from gpuhound.render.text.search import find_lines

    return run.show(answer, lambda: find_lines(answer, screen), answer.verdict)


def _show_emitted(run: Run, written: gpuhound.Emitted, screen: Screen) -> int:
    from gpuhound.render.text.emitted import emitted_notes
    from gpuhound.render.text.layout import plain
    from gpuhound.render.text.search import find_lines

    if run.output == "table":  # standard output holds only what can be pasted or piped
        run.tell(emitted_notes(written, screen) if written.emitted else find_lines(written, screen))
    return run.show(written, lambda: [plain(line) for line in (written.emitted or "").splitlines()], written.verdict)
