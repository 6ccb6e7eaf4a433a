"""gcloud and wb commands, which are parsed and never run."""

import re
from collections.abc import Iterable, Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.dialects.gcloud.compute import read_booking, read_vms
from gpuhound.dialects.gcloud.edits import edit_gcloud
from gpuhound.dialects.gcloud.lint import lint
from gpuhound.dialects.syntax.common import apply_edits, excerpt, is_text
from gpuhound.dialects.syntax.flags import Flags, filled
from gpuhound.dialects.syntax.shell import Statement, statements
from gpuhound.dialects.wb import edit_app, read_app
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit, Finding
from gpuhound.model.places import Places
from gpuhound.model.shape import Provisioning
from gpuhound.model.workload import Kind, Workload

MAX_CHARACTERS = 1024 * 1024
_COMMANDS = {
    ("gcloud", "compute", "instances", "create"): Kind.VM,
    ("gcloud", "compute", "instances", "bulk", "create"): Kind.VM,
    ("gcloud", "compute", "reservations", "create"): Kind.RESERVATION,
    ("gcloud", "compute", "future-reservations", "create"): Kind.FUTURE,
    ("gcloud", "batch", "jobs", "submit"): Kind.BATCH,
    ("wb", "app", "create", "gcp"): Kind.WORKBENCH,
}
_KNOWN = f"These can: {'; '.join(map(' '.join, _COMMANDS))}."
_PROGRAM = re.compile(r"!?(?:.*[/\\])?(gcloud|wb)(?:\.cmd|\.exe)?")
_ZONAL_NAME = re.compile(r"projects/([^/]+)/zones/([^/]+)/")
_JOB_NAME = re.compile(r"projects/([^/]+)/locations/([^/]+)/jobs/")


class BatchSubmit(Struct, frozen=True, kw_only=True):
    """`gcloud batch jobs submit`, whose workload stands in a job file."""

    words: tuple[str, ...]
    project: str | None = None
    location: str | None = None
    config: str | None = None
    """A path, or - for standard input."""
    machine_type: str | None = None
    model: Provisioning | None = None
    stdin: bytes | None = None
    """The body of a here-document."""


class Command:
    """A command that makes VMs, a reservation or an app."""

    def __init__(self, flags: Flags) -> None:
        kind, names = _identify(flags)
        is_app = kind is Kind.WORKBENCH
        if is_app:
            workload = read_app(flags)
        else:
            workload = read_vms(flags, names) if kind is Kind.VM else read_booking(flags, kind)
        path = None if is_app else next(filter(None, map(_ZONAL_NAME.search, names)), None)
        if path:
            workload = replace(workload, places=Places(zones=(filled("The name", path[2]),)))
        self._flags = flags
        self.words: tuple[str, ...] = flags.words
        self.workload: Workload = workload
        self.findings: tuple[Finding, ...] = () if is_app else tuple(lint(flags, kind, names))
        self.project: str | None = filled("The name", path[1]) if path else flags.text("--project")
        self.workspace: str | None = flags.text("--workspace")

    def edited(self, edits: Iterable[Edit]) -> Self:
        return apply_edits(self, edits, type(self)._with_edit)

    def _with_edit(self, edit: Edit) -> Self:
        write = edit_app if self.workload.kind is Kind.WORKBENCH else edit_gcloud
        return type(self)(write(self._flags, self.workload, edit))


def read_command(words: Sequence[str]) -> Command | BatchSubmit:
    """Read the words of a command, or one word that holds a whole command as it was pasted."""
    if sum(map(len, words)) > MAX_CHARACTERS:
        raise InputError("The command is longer than 1 MB.")
    if not is_text("".join(words)):
        raise InputError("The command is not UTF-8 text.")
    statement = _pasted(words[0]) if len(words) == 1 else Statement(list(words))
    flags = Flags(statement.words)
    kind, names = _identify(flags)
    if flags.last("--flags-file"):
        raise InputError("gpuhound does not read --flags-file.", "Put its flags in the command.")
    if (chosen := flags.text("--configuration")) is not None:
        message = "gpuhound does not follow --configuration, and would judge the command in another project."
        raise InputError(message, f"Leave it out, and set CLOUDSDK_ACTIVE_CONFIG_NAME={chosen}.")
    return _batch_submit(flags, names, statement) if kind is Kind.BATCH else Command(flags)


def _pasted(text: str) -> Statement:
    """The one command to check. Others, such as `export` before it or `tee` after it, are passed over."""
    found = list(statements(text.removeprefix("\ufeff")))
    for statement in found:
        if statement.words[0] in ("$", "%", "!", "sudo", "time"):
            del statement.words[0]
        elif statement.words[0].startswith("--"):
            message = f"The command breaks off before {excerpt(statement.words[0])}."
            raise InputError(message, "End the line above it with a backslash.")
    ours = [statement for statement in found if statement.words and _PROGRAM.fullmatch(statement.words[0])]
    if len(ours) > 1:
        raise InputError(f"There are {len(ours)} commands here.", "Check one at a time.")
    return next(iter(ours or found), Statement())


def _identify(flags: Flags) -> tuple[Kind, list[str]]:
    """Which command it is, and the operands that follow."""
    if not flags.operands:
        raise InputError("There is no command to check.", _KNOWN)
    first, *rest = flags.operands
    if program := _PROGRAM.fullmatch(first):
        operands = [program[1], *(rest[1:] if rest[:1] in (["alpha"], ["beta"]) else rest)]
        for command, kind in _COMMANDS.items():
            if tuple(operands[: len(command)]) == command:
                return kind, operands[len(command) :]
    raise InputError(f"{excerpt(' '.join(flags.operands[:5]))} is not a command that can be checked.", _KNOWN)


def _batch_submit(flags: Flags, names: Sequence[str], statement: Statement) -> BatchSubmit:
    job = _JOB_NAME.match(names[0]) if names else None
    config = flags.text("--config")
    model = flags.choice(Provisioning.__members__, "--provisioning-model")
    return BatchSubmit(
        words=flags.words,
        project=filled("The job's name", job[1]) if job else flags.text("--project"),
        location=filled("The job's name", job[2]) if job else flags.text("--location"),
        config=statement.input_file or config if config == "-" else config,
        machine_type=flags.text("--machine-type"),
        model=Provisioning(model) if model else None,
        stdin=None if statement.heredoc is None else statement.heredoc.encode(errors="replace"),
    )
