"""What people type without the manual: it works where the meaning is plain, and is corrected where it is not."""

import re
from collections.abc import Iterator, Sequence
from typing import NoReturn

import click

from gpuhound.cli.help_format import HelpContext

_PROGRAMS = ("gcloud", "dsub", "wb")
# These only read, so a synonym runs them.
_ALIASES = {
    "vms": ("ls", "list", "status", "vm", "instances"),
    "list": ("ls", "status"),
    "show": ("describe", "get"),
    "find": ("search",),
    "jobs": ("job",),
    "quota": ("quotas",),
    "reservations": ("reservation",),
    "future": ("futures", "future-reservations"),
    "types": ("gpus",),
    "why": ("explain",),
}
# A guess never changes a project, so these are only suggested.
_SIMILAR_COMMANDS = {
    "launch": ("create", "new", "run", "up"),
    "create": ("add", "new", "book", "reserve"),
    "delete": ("rm", "remove", "destroy", "terminate"),
    "stop": ("down", "halt", "pause", "shutdown", "kill"),
    "start": ("resume", "restart", "move"),
    "ssh": ("connect", "shell"),
    "check": ("validate", "lint"),
    "request": ("increase", "raise", "ask"),
    "reservations create": ("reserve",),
    "future create": ("book",),
    "zones": ("regions",),
}
_SAME_OPTIONS = {
    "--gpu": ("--gpus", "--gpu-type", "--accelerator"),
    "--gpu-memory": ("--gpu-ram",),
    "--vms": ("--count", "--vm-count", "--nodes", "--num-nodes", "--instances"),
    "--machine-type": ("--machine", "--instance-type"),
    "--for": ("--max-run-duration", "--ttl"),
    "--until": ("--termination-time",),
    "--spot": ("--preemptible",),
    "--flex-start": ("--flex", "--dws"),
    "--move-to": ("--move", "--relocate"),
    "--add": ("--with", "--share-with"),
    "--share-with": ("--share", "--shared-with"),
    "--config": ("--file", "-f"),
    "--use-reservation": ("--reservation",),
    "--boot-disk-size": ("--disk-size",),
    "--no-address": ("--no-external-ip",),
    "--prices": ("--cost", "--costs"),
    "--format": ("--csv", "--output-format"),
    "--dry-run": ("--plan",),
    "--verbose": ("-v", "--debug"),
    "--project": ("-p", "--project-id"),
    "--zone": ("-z",),
    "--region": ("-r",),
}


class Group(click.Group):
    """Takes `help`, synonyms, and options that stand before the command."""

    context_class = HelpContext

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        names = self.list_commands(ctx)
        meant = (name for name in names if cmd_name in _ALIASES.get(name, ()))
        return self.load(name) if (name := cmd_name if cmd_name in names else next(meant, None)) else None

    def load(self, name: str) -> click.Command:
        return self.commands[name]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["help"]:
            args = [*args[1:], "--help"]
        return super().parse_args(ctx, self.with_command(ctx, self._command_first(ctx, args)))

    def with_command(self, ctx: click.Context, args: list[str]) -> list[str]:
        """For a group that has a default command."""
        return args

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not (ctx.resilient_parsing or args[0].startswith("-") or self.get_command(ctx, args[0])):
            self.refuse(ctx, args[0])
        _, command, rest = super().resolve_command(ctx, args)
        if command:
            command.context_class = HelpContext
        return command.name if command else None, command, rest

    def meant_commands(self, ctx: click.Context, word: str) -> list[str]:
        names, word = self.list_commands(ctx), word.lower()
        similar = [name for name, words in _SIMILAR_COMMANDS.items() if word in words and name.split()[0] in names]
        return similar or [name for name in names if _is_slip(word, name) or (len(word) > 2 and name.startswith(word))]

    def refuse(self, ctx: click.Context, word: str) -> NoReturn:
        from difflib import get_close_matches

        names = self.list_commands(ctx)
        meant = self.meant_commands(ctx, word) or get_close_matches(word, names, n=1, cutoff=0.7)
        if not meant and ctx.parent is None:
            meant = [path for path, _ in _leaves(self, ctx) if path.endswith(f" {word}")]
        hint = f"Did you mean {' or '.join(meant)}?" if meant else f"The commands are {', '.join(names)}."
        raise click.UsageError(f"No such command {word!r}. {hint}", ctx)

    def _command_first(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = {name for param in self.get_params(ctx) for name in param.opts}
        if not args or args[0] in own or not args[0].startswith("-"):
            return args
        takes_value = {name for _, leaf in _leaves(self, ctx) for name in _options(leaf, flags=False)}
        at = 0
        while at < len(args) and args[at].startswith("-") and args[at] != "--":
            at += 2 if args[at] in takes_value else 1
        return args if at >= len(args) or args[at] == "--" else [args[at], *args[:at], *args[at + 1 :]]


def corrected(error: click.ClickException, arguments: Sequence[str]) -> click.ClickException:
    """click offers any option that looks alike, and --demo is no answer to --memory."""
    if isinstance(error, click.MissingParameter) and error.ctx and error.param and error.param.name == "config":
        return _with_config(error.ctx, arguments) or error
    if not isinstance(error, click.NoSuchOption) or not (ctx := error.ctx):
        return error
    typed = error.option_name
    hint = _needs_dashes(ctx, typed, arguments) or _meant_option(ctx, typed)
    return click.UsageError(f"No such option {typed!r}. {hint}".strip(), ctx)


def _with_config(ctx: click.Context, arguments: Sequence[str]) -> click.UsageError | None:
    """For a job file that is given as `check` takes it."""
    from gpuhound.model.text.commands import Command

    for at, file in enumerate(arguments):
        if stem := re.search(r"([^/\\]+)\.(?:json|ya?ml)$", file):
            named = ctx.params.get("name") != file
            name = [] if named else [re.sub("[^a-z0-9]+", "-", stem[1].lower()).strip("-")]
            line = Command((ctx.find_root().command_path, *arguments[:at], *name, "--config", *arguments[at:]))
            return click.UsageError(f"Give the job a name, and its file with --config:\n  {line}", ctx)
    return None


def _needs_dashes(ctx: click.Context, typed: str, arguments: Sequence[str]) -> str:
    """For an option that was meant for another program."""
    if ctx.command.name == "ssh" and not typed.startswith("--"):
        return "Put -- before the arguments that are for ssh."
    at = next((at for at, word in enumerate(arguments) if word in _PROGRAMS), None)
    if ctx.command.name != "check" or at is None or "--" in arguments[:at]:
        return ""
    from gpuhound.model.text.commands import Command

    switches, theirs = _options(ctx.command, flags=True), arguments[at:]
    ours = [*arguments[:at], *(word for word in theirs if word in switches)]
    line = Command((ctx.find_root().command_path, *ours, "--", *(word for word in theirs if word not in switches)))
    return f"Put -- before the command to check:\n  {line}"


def _meant_option(ctx: click.Context, typed: str) -> str:
    root, here = ctx.find_root(), _options(ctx.command)
    same = [name for name in here if typed in _SAME_OPTIONS.get(name, ())]
    owners = [path for path, leaf in _leaves(root.command, root) if typed in _options(leaf)]
    if owners and not same:  # spelt correctly, so it is no slip for one of this command's
        if isinstance(ctx.command, click.Group):
            return "It needs a command."
        return f"It is an option of {', '.join(owners)}." if len(owners) <= 4 else "It does not apply to this command."
    meant = same or [name for name in here if _is_slip(typed.lstrip("-"), name.lstrip("-"))]
    return f"Did you mean {' or '.join(meant)}?" if meant else ""


def _is_slip(typed: str, name: str) -> bool:
    """One letter dropped, added, changed or moved, but not the first: --cpu is not --gpu."""
    one, other = (re.sub("[-_]", "", word.lower()) for word in (typed, name))
    return len(other) > 2 and one[:1] == other[:1] and bool(_less_a_letter(one) & _less_a_letter(other))


def _less_a_letter(word: str) -> set[str]:
    return {word, *(word[:at] + word[at + 1 :] for at in range(len(word[:40])))}


def _options(command: click.Command, *, flags: bool | None = None) -> list[str]:
    options = (param for param in command.params if isinstance(param, click.Option))
    return [name for each in options if flags in (None, each.is_flag) for name in each.opts + each.secondary_opts]


def _leaves(command: click.Command, ctx: click.Context, path: str = "") -> Iterator[tuple[str, click.Command]]:
    if not isinstance(command, Group):
        yield path, command
        return
    for name in command.list_commands(ctx):
        yield from _leaves(command.load(name), ctx, f"{path} {name}".strip())
