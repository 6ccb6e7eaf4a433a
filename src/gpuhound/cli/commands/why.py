"""`why`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

import gpuhound
from gpuhound.cli import guesses, options

if TYPE_CHECKING:
    from gpuhound.cli.run import Run
    from gpuhound.model.answers.listings import Explanation


class _Why(guesses.Group):
    def with_command(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0].startswith("-") or self.get_command(ctx, args[0]):
            return args
        if " " in args[0].strip():  # no name has one
            return ["error", *args]
        return ["NAME", *args] if len(args) == 1 or args[1].startswith("-") else args


@click.group(
    cls=_Why, subcommand_metavar="NAME | COMMAND ...", short_help="Explain a VM, a job, a reservation or an error."
)
def why() -> None:
    """Explain what happened, and give the next step. NAME alone is whichever VM, reservation or job has it.

    \b
    Example:
      gpuhound why vm notebook --demo
    """


def _show(run: Run, answer: Explanation) -> int:
    from gpuhound.render.text.checks import explanation_lines

    return run.show(answer, lambda: explanation_lines(answer, run.screen), answer.verdict)


@why.command("NAME", hidden=True)
@click.argument("name")
@options.which_zone
@options.runs()
def named(run: Run, name: str, zone: tuple[str, ...]) -> int:
    """Explain the VM, reservation or Batch job that is called NAME.

    \b
    Example:
      gpuhound why notebook --demo
    """
    return _show(run, gpuhound.why.named(run.session, name, zone=zone))


@why.command()
@click.argument("name")
@options.which_zone
@options.runs()
def vm(run: Run, name: str, zone: tuple[str, ...]) -> int:
    """Which reservation a VM consumes, or why none; why one stopped, and whether it can start.

    \b
    Example:
      gpuhound why vm notebook --demo
    """
    return _show(run, gpuhound.why.vm(run.session, name, zone=zone))


@options.without("--prices")
@why.command()
@click.argument("name")
@options.location
@options.runs()
def job(run: Run, name: str, location: str | None) -> int:
    """Why a Batch job is queued, or failed. NAME may be its uid, and its region is found.

    \b
    Example:
      gpuhound why job train-1
    """
    return _show(run, gpuhound.why.job(run.session, name, location=location))


@why.command()
@click.argument("name")
@options.which_zone
@options.runs()
def reservation(run: Run, name: str, zone: tuple[str, ...]) -> int:
    """Who uses a reservation, and which VMs nearly match it.

    \b
    Example:
      gpuhound why reservation a100-lab --demo
    """
    return _show(run, gpuhound.why.reservation(run.session, name, zone=zone))


@options.without("--reservation-project", "--prices", "--refresh", "--ignore-default")
@why.command(context_settings={"ignore_unknown_options": True})
@click.argument("text", nargs=-1)
@options.runs()
def error(run: Run, text: tuple[str, ...]) -> int:
    """The cause of a pasted error, from TEXT or standard input. Needs no credentials.

    \b
    Example:
      gpuhound why error "Quota 'GPUS_ALL_REGIONS' exceeded. Limit: 0.0 globally."
    """
    pasted = " ".join(text) if text and text != ("-",) else run.read_input().decode(errors="replace")
    return _show(run, gpuhound.why.error(pasted, project=run.named_project))
