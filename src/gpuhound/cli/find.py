"""`find`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import gpuhound
from gpuhound.cli import options

if TYPE_CHECKING:
    from gpuhound.cli.run import Run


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

    Of the options for disks, networks and labels, only --no-address counts in the verdict without --emit. The others
    go into the `launch` command that ends the answer.

    \b
    Examples:
      gpuhound find --demo
      gpuhound find 48gb --demo
      gpuhound find l4 a100 h100 --demo
      gpuhound find l4:2 --region 'us-*' --emit gcloud
    """
    from msgspec.structs import replace

    from gpuhound.cli.vm_flags import take_settings
    from gpuhound.render.text.search import find_lines

    unwanted = _defaults_left_out(wanted | run.session_options)
    settings, gpus = take_settings(wanted), gpus + gpu
    screen = run.screen._replace(everything=everything)
    if not emit:
        answer = gpuhound.find(run.session, gpus, settings=settings, **wanted)
        if unwanted and (step := answer.next_step) and step.command[1] in ("launch", "find"):
            ignoring = step.of(step.message, (*step.command, "--ignore-default", ",".join(unwanted)))
            answer = replace(answer, next_step=ignoring)
        return run.show(answer, lambda: find_lines(answer, screen), answer.verdict)
    from gpuhound.render.text.emitted import emitted_notes
    from gpuhound.render.text.layout import plain

    written = gpuhound.emit(run.session, gpus, emit, settings=settings, **wanted)
    if run.output == "table":  # standard output holds only what can be pasted or piped
        run.tell(emitted_notes(written, screen) if written.emitted else find_lines(written, screen))
    return run.show(written, lambda: [plain(line) for line in (written.emitted or "").splitlines()], written.verdict)


def _defaults_left_out(given: dict[str, Any]) -> list[str]:
    """Those of gpuhound.toml that this run did without, and that the next command must not bring back."""
    from gpuhound.api.team.locating import team_settings

    given = given | {"subnets": given["subnet"], "regions": True, "zones": True}  # the next command names its place
    return [key for key, value in team_settings().defaults.items() if value and not given.get(key, True)]
