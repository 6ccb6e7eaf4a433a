"""Pick out the commands of a script that can be checked, and hand each to its reader."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from gpuhound.dialects.call import Call
from gpuhound.dialects.interface import Input, Item
from gpuhound.dialects.script import earlier, hidden, properties
from gpuhound.dialects.script.commands import COMMANDS, Command, identify
from gpuhound.dialects.script.document import Part, Script
from gpuhound.dialects.syntax.common import excerpt, is_text
from gpuhound.dialects.syntax.flags import filled
from gpuhound.dialects.syntax.shell.limits import MAX_CHARACTERS, LineError
from gpuhound.dialects.syntax.shell.state import Invocation
from gpuhound.dialects.syntax.shell.word import Piece, Word, pieces_of
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding, note, warning
from gpuhound.model.hardware import series_of
from gpuhound.model.text.words import some

MAX_COMMANDS = 1000
_PROJECT_IN_NAME = re.compile(r"projects/([^/]+)/")
_MAKES_VMS = re.compile(
    r"create-with-container|instance-groups managed (?:create|resize)|\w+ instances create|tpus .*create"
    r"|instances (?:start|resume)|clusters resize"
)


def read_script(text: str, given: Input) -> Script:
    given = given if given.path else replace(given, name="the command")
    try:
        return Script(given, tuple(_parts(_runs(text, given), given)))
    except LineError as error:
        place = f"{given.name}, line" if given.path else "Line"
        raise InputError(f"{place} {error.line}: {error.cause}", error.remedy) from None


def _runs(text: str, given: Input) -> list[Invocation]:
    if sum(map(len, given.words)) > MAX_CHARACTERS:
        raise InputError("The command is longer than 1 MB.")
    if not is_text("".join(given.words)):
        raise InputError("The command is not UTF-8 text.")
    if len(given.words) > 1:
        return [Invocation(tuple(Word.of([Piece(word)]) for word in given.words))]
    from gpuhound.dialects.syntax.shell.follow import follow

    return follow(text, inherited=given.environment, settings=_stored)


def _stored(words: Sequence[Word]) -> Mapping[str, str]:
    command = identify(words)
    return {**properties.stored_by(command), **earlier.stored_by(command)} if command else {}


@contextmanager
def _at(line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise LineError(line, error.with_flags, str(error.next_step)) if line else error from None


def _parts(runs: Sequence[Invocation], given: Input) -> list[Part]:
    parts: list[Part] = []
    unchecked: list[int] = []
    for run in runs:
        with _at(run.line):
            if (command := identify(run.words)) and command.name:
                parts.append(_part(run, command, given))
            elif parts and re.match("--?[a-z]|[\u2013\u2014]", run.words[0]):
                message = f"The command ends before {excerpt(str(run.words[0]))}."
                raise InputError(message, "End the line above it with a backslash, with nothing after it.")
            else:
                hidden.refuse_hidden_command(run, command)
                unchecked += [run.line] if command and _may_take_quota(command) else []
            if len(parts) > MAX_COMMANDS:
                raise InputError(
                    f"There are more than {MAX_COMMANDS} commands to check.", "Check a part of the script."
                )
    if not parts:
        raise _nothing_to_check(runs)
    if unchecked:
        lines = some([f"line {line}" for line in dict.fromkeys(unchecked)])
        message = f"The VMs of {lines} were not checked, and their quota is not counted."
        at = next((index for index, part in enumerate(parts) if any(map(_has_gpu, part.document.items))), 0)
        parts[at] = replace(parts[at], findings=(*parts[at].findings, warning(codes.SCRIPT_ASSUMED, message)))
    return parts


def _has_gpu(item: Item) -> bool:
    """Only such an item is sure to be listed."""
    return bool(item.workload and (item.workload.shape.gpu or series_of(item.workload.shape.machine_type).gpu))


def _may_take_quota(command: Command) -> bool:
    asks = any(
        flag.name.endswith(("accelerator", "accelerator-type", "--vm-count"))
        or (flag.name.endswith("machine-type") and series_of(flag.value).gpu)
        for flag in command.flags.all
    )
    return asks or _MAKES_VMS.search(" ".join(command.path[:6])) is not None


def _nothing_to_check(runs: Sequence[Invocation]) -> InputError:
    known = f"These can be checked: {'; '.join(COMMANDS)}."
    if len(runs) != 1:
        return InputError("There is no command to check.", known)
    shown = " ".join(word for word in runs[0].words[:5] if not word.startswith("-"))
    return InputError(f"{excerpt(shown)} is not a command that can be checked.", known)


def _part(run: Invocation, command: Command, given: Input) -> Part:
    hidden.refuse_hidden_flags(run, command)
    settings, flags, project = properties.Properties(run, given), command.flags, None
    findings = list(_defaults_taken(run))
    if command.is_gcloud:
        settings.refuse_other_identity(flags)
        flags = settings.without_defaults(flags)
        findings += settings.findings(flags)
        named = {filled("The name", path[1]) for name in command.names if (path := _PROJECT_IN_NAME.search(name))}
        if len(named) > 1:
            raise InputError("The names are in several projects.", "Give each project a command of its own.")
        project = next(iter(named), None) or flags.text("--project") or settings.get("core/project")
    own = replace(given, data=b"", words=(), path=None, include=partial(_included, run, given))
    document = command.reader(Call(flags=flags, names=tuple(map(str, command.names)), given=own, setting=settings.get))
    return Part(run, command, document, f"{given.path or 'stdin'}:{run.line}", project, tuple(findings))


def _defaults_taken(run: Invocation) -> Iterator[Finding]:
    words = (*run.words, *run.exported().values(), *filter(None, map(run.stored, ("core/project", "compute/zone"))))
    names = [piece.default_of for word in words for piece in pieces_of(word) if piece.default_of]
    if names := [f"${name}" for name in dict.fromkeys(names)]:
        yield note(codes.SCRIPT_ASSUMED, f"It was checked with the script's defaults for {some(names, 6)}.")


def _included(run: Invocation, given: Input, name: str) -> Input:
    """A file as the command would find it."""
    text, file = (run.stdin, run.input_file) if name == "-" else (None, Word.of([Piece(name)]))
    if file is not None:
        text, name = run.state.written(file), filled("The file's path", run.state.path(file))
    if text is None:
        return given.include(name) if given.include else Input(name=name)
    if unread := next((piece.text for piece in text.pieces if piece.splits), None):
        raise InputError(f"The command reads {unread}, which only running it would give.", "Check that file itself.")
    return Input(name="the job" if name == "-" else name, data=text.encode(errors="replace"))
