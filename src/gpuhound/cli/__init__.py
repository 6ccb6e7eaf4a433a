"""The command line. Only this package prints, prompts or exits."""

import contextlib
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise
from typing import Any

import click

from gpuhound.cli import guesses

_COMMANDS = {
    "find": "find",
    "launch": "launch",
    "vms": "running",
    "start": "lifecycle",
    "stop": "lifecycle",
    "delete": "lifecycle",
    "ssh": "lifecycle",
    "check": "check",
    "submit": "check",
    "jobs": "running",
    "why": "why",
    "reservations": "reservations",
    "future": "future",
    "quota": "quota",
    "types": "catalog",
    "zones": "catalog",
    "report": "overview",
    "snapshot": "overview",
    "doctor": "overview",
}


class _Commands(guesses.Group):
    """Imports a command's module only when it is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def load(self, name: str) -> click.Command:
        command: click.Command = getattr(import_module(f"gpuhound.cli.commands.{_COMMANDS[name]}"), name)
        return command

    def with_command(self, ctx: click.Context, args: list[str]) -> list[str]:
        return ["--version"] if args == ["version"] else args


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gpuhound")
def cli() -> None:
    """Get GPUs on Google Cloud without trial and error.

    \b
    Examples:
      gpuhound find h100 --demo
      gpuhound check job.json --location us-central1 --fix
      gpuhound launch trainer --gpu l4 --region 'us-*' --for 8h

    A team's defaults and limits go into gpuhound.toml, under [defaults] and [limits].

    Exit status: 0 yes, 1 no, 2 bad input, 3 unknown, 4 could not run.
    """


def invoke(arguments: Sequence[str], **context: Any) -> int:
    """Runs a command and returns its exit status. `context` is passed on to the session."""
    try:
        status = cli.main(arguments, "gpuhound", standalone_mode=False, obj=context, windows_expand_args=False)
    except click.ClickException as refusal:
        error = guesses.corrected(refusal, arguments)
        _tell_scripts(arguments, error.format_message(), "See --help.")
        error.show()
        return 2
    except click.Abort:
        return 130
    return int(status or 0)


def _tell_scripts(arguments: Sequence[str], message: str, remedy: str) -> None:
    """For errors outside a command, where its options have not been read."""
    if "--json" in arguments or "--format=json" in arguments or ("--format", "json") in pairwise(arguments):
        import json

        click.echo(json.dumps({"error": {"message": message, "remedy": remedy}}))


def _end_as_on_ctrl_c() -> None:
    """So that `kill`, or a terminal that closes, also withdraws a queued request. nohup still holds."""
    known = (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name))
    handled = [number for number in known if signal.getsignal(number) is not signal.SIG_IGN]

    def interrupt(*_: object) -> None:
        for number in handled:  # a hang-up often comes twice, and the second must not cut the clean-up short
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in handled:
        signal.signal(number, interrupt)


def main() -> None:
    _end_as_on_ctrl_c()
    # With huge pages, the HTTP client's allocator takes 2 MB for each thread, and triples the memory.
    os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")
    # Imports and replies make many objects and few cycles, so the collector's usual pace only costs time.
    gc.set_threshold(100_000)
    # Threads wait for Google or compute, and taking turns every 5 ms makes none of them end sooner.
    sys.setswitchinterval(0.1)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a name that the locale cannot spell is no error
    try:
        status = invoke(sys.argv[1:])
    except Exception as fault:  # Python would exit 1, which scripts take for "blocked"
        if "--verbose" in sys.argv:
            sys.excepthook(type(fault), fault, fault.__traceback__)
        message, remedy = f"gpuhound has a bug: {fault!r}", "Please report it, with the output of --verbose."
        _tell_scripts(sys.argv, message, remedy)
        click.echo(f"error: {message}\n  {remedy}", err=True)
        status = 4
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)  # Python's own exit frees every object first, and every file is closed already
