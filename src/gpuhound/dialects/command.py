"""gcloud and wb commands, which are parsed and never run."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.dialects.editing import apply_edits
from gpuhound.dialects.gcloud.compute import read_booking, read_vms
from gpuhound.dialects.gcloud.dialect import DIALECT as GCLOUD
from gpuhound.dialects.gcloud.edits import edit_gcloud
from gpuhound.dialects.gcloud.lint import lint
from gpuhound.dialects.interface import Dialect, Document, Input, Item
from gpuhound.dialects.syntax.common import excerpt, is_text
from gpuhound.dialects.syntax.flags import Flags, filled
from gpuhound.dialects.syntax.shell import Statement, statements
from gpuhound.dialects.wb import DIALECT as WB, edit_app, read_app
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit, Finding
from gpuhound.model.places import Places
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.names import region_name
from gpuhound.model.workload import Workload

MAX_CHARACTERS = 1024 * 1024


class _Syntax(NamedTuple):
    """How one command is read and edited."""

    dialect: Dialect
    read: Callable[[Flags, Sequence[str]], Workload]
    edit: Callable[[Flags, Workload, Edit], Flags]
    lint: Callable[[Flags, Workload, Sequence[str]], Iterable[Finding]] = lambda *_: ()


_COMMANDS = {
    ("gcloud", "compute", "instances", "create"): _Syntax(GCLOUD, read_vms, edit_gcloud, lint),
    ("gcloud", "compute", "instances", "bulk", "create"): _Syntax(GCLOUD, read_vms, edit_gcloud, lint),
    ("gcloud", "compute", "reservations", "create"): _Syntax(
        GCLOUD, partial(read_booking, future=False), edit_gcloud, lint
    ),
    ("gcloud", "compute", "future-reservations", "create"): _Syntax(
        GCLOUD, partial(read_booking, future=True), edit_gcloud, lint
    ),
    ("gcloud", "batch", "jobs", "submit"): None,  # its workload stands in a job file
    ("wb", "app", "create", "gcp"): _Syntax(WB, lambda flags, _: read_app(flags), edit_app),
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

    def __init__(self, flags: Flags, syntax: _Syntax) -> None:
        _, names = _identify(flags)
        workload = syntax.read(flags, names)
        if path := next(filter(None, map(_ZONAL_NAME.search, names)), None):
            workload = replace(workload, places=Places(zones=(filled("The name", path[2]),)))
        self._flags = flags
        self.syntax = syntax
        self.words: tuple[str, ...] = flags.words
        self.workload: Workload = workload
        self.findings: tuple[Finding, ...] = tuple(syntax.lint(flags, workload, names))
        self.project: str | None = filled("The name", path[1]) if path else flags.text("--project")

    def edited(self, edits: Iterable[Edit]) -> Self:
        return apply_edits(self, edits, type(self)._with_edit)

    def _with_edit(self, edit: Edit) -> Self:
        return type(self)(self.syntax.edit(self._flags, self.workload, edit), self.syntax)


class _CommandDocument(Struct, frozen=True):
    given: Input
    command: Command

    @property
    def items(self) -> Sequence[Item]:
        command = self.command
        item = Item(
            address=self.given.name,
            workload=command.workload,
            dialect=command.syntax.dialect,
            project=command.project,
            findings=command.findings,
        )
        return (item,)

    @property
    def written(self) -> Input:
        return replace(self.given, data=b"", words=self.command.words)

    def edited(self, edits: Mapping[str, Sequence[Edit]]) -> Self:
        return replace(self, command=self.command.edited(edits.get(self.given.name, ())))


class _Shell(Dialect):
    name = "shell"

    def recognises(self, given: Input) -> bool:
        """A job may hold gcloud in its scripts, but it opens as JSON or YAML does."""
        lines = [line for line in map(str.strip, _text(given).splitlines()) if line and not line.startswith("#")]
        opens_as_data = lines and re.match(r"""[{\[]|---|%YAML|["']?[\w-]+["']?\s*:(?!\\)""", lines[0])
        program = re.compile(r"(?<![\w.-])(?:gcloud|wb)(?:\.cmd|\.exe)?[\"']?[\s\\]")
        return bool(given.words) or (not opens_as_data and any(map(program.search, lines)))

    def read(self, given: Input) -> Document:
        parsed = read_command(given.words or [_text(given)])
        return _submitted_job(parsed, given) if isinstance(parsed, BatchSubmit) else _CommandDocument(given, parsed)


DIALECT = _Shell()


def _text(given: Input) -> str:
    return given.data.decode("utf-8-sig", "replace")


def _submitted_job(command: BatchSubmit, given: Input) -> Document:
    from gpuhound.dialects.batch.dialect import DIALECT as BATCH

    if command.config == "-" and command.stdin:
        file = Input(name="the job", data=command.stdin)
    elif not (command.config and given.include and (file := given.include(command.config)).data):
        raise InputError(
            "The command has no job file to check.", "Give --config FILE, or paste the command with its here-document."
        )
    document = BATCH.read(replace(file, location=region_name(command.location) if command.location else given.location))
    return replace(document, job=document.job.overridden(command.machine_type, command.model), project=command.project)


def read_command(words: Sequence[str]) -> Command | BatchSubmit:
    """Read the words of a command, or one word that holds a whole command as it was pasted."""
    if sum(map(len, words)) > MAX_CHARACTERS:
        raise InputError("The command is longer than 1 MB.")
    if not is_text("".join(words)):
        raise InputError("The command is not UTF-8 text.")
    statement = _pasted(words[0]) if len(words) == 1 else Statement(list(words))
    flags = Flags(statement.words)
    syntax, names = _identify(flags)
    if flags.last("--flags-file"):
        raise InputError("gpuhound does not read --flags-file.", "Put its flags in the command.")
    if (chosen := flags.text("--configuration")) is not None:
        message = "gpuhound does not follow --configuration, and would judge the command in another project."
        raise InputError(message, f"Leave it out, and set CLOUDSDK_ACTIVE_CONFIG_NAME={chosen}.")
    return Command(flags, syntax) if syntax else _batch_submit(flags, names, statement)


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


def _identify(flags: Flags) -> tuple[_Syntax | None, list[str]]:
    """Which command it is, and the operands that follow."""
    if not flags.operands:
        raise InputError("There is no command to check.", _KNOWN)
    first, *rest = flags.operands
    if program := _PROGRAM.fullmatch(first):
        operands = [program[1], *(rest[1:] if rest[:1] in (["alpha"], ["beta"]) else rest)]
        for command, syntax in _COMMANDS.items():
            if tuple(operands[: len(command)]) == command:
                return syntax, operands[len(command) :]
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
