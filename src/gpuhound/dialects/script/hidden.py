"""Refuse whatever may hide a command, a deciding flag or a count. A verdict on the rest could be a false yes."""

import re
import unicodedata
from collections.abc import Sequence

from gpuhound.dialects.script.commands import COMMANDS, PROGRAMS, Command, visible
from gpuhound.dialects.syntax.common import excerpt, near_miss, placeholder_in
from gpuhound.dialects.syntax.flags import FILL_IN, filled
from gpuhound.dialects.syntax.shell.state import Invocation
from gpuhound.dialects.syntax.shell.word import Piece, pieces_of
from gpuhound.model.errors import InputError

_PRINTERS = ("echo", "printf", "cat", "tee", "grep", "logger")
# Not compiled here, since a plain command needs none of them.
_SHELL = r"(?:.*/)?(?:(?:ba|z|da|k)?sh|sudo|ssh|xargs|parallel)"
_MENTION = "|".join(
    r"\b" + r"\s+".join(name.split()[1:] or [name, "--"]) + r"(?![\w]*-\w)" * (" " in name) for name in COMMANDS
)
_INSTALLER = r"(?:\S+ ){0,3}?(?:\S*/)?(?:pip[\d.x]*|uv|conda|mamba|poetry)(?: tool)? (?:(?:un)?install|add|show) "
_ALIASED = (
    rf"=.*\bgcloud (?:alpha |beta )?(?:compute|batch|container|ai)(?: [\w-]+)?\s*$|=\s*dsub\s*$|^(?:{PROGRAMS})=.* --"
)
_ARGUMENT_LIST = r"\$\{?[@*]|\[[@*]\]"
_ONE_NAME = r"(?i)\$\{?(?:[1-9]|\w*(?:name|vm|instance|host|job|id|pool|cluster))\b[^}]*\}?|<.*>|\{\{.*"
_ODD_DASH = "-?[\u2010-\u2015\u2212\ufe58\ufe63\uff0d]"
_SMART_QUOTE = "(?:^|=)([\u2018\u2019\u201a\u201c\u201d\u201e\u00ab])"


def refuse_hidden_command(run: Invocation, command: Command | None) -> None:
    """For a command that is otherwise passed over."""
    if command:
        _refuse_near_command(command)
    if {"--help", "-h"} & set(run.words) or (run.words[0] in _PRINTERS and not re.fullmatch(_SHELL, run.pipes_to)):
        return
    if re.match(_INSTALLER, " ".join(run.words[:6])):
        return
    if run.words[0] == "alias" and any(re.search(_ALIASED, word) for word in run.words):
        raise InputError("An alias of a part of a command hides what later lines run.", "Use a variable instead.")
    scripts = (run.state.written(word) for word in run.words[: 3 if re.fullmatch(_SHELL, run.words[0]) else 1])
    texts = [*run.words, run.stdin, *scripts]
    text = " ".join("".join(piece.might_be or piece.text for piece in pieces_of(word)) for word in texts if word)
    if mention := re.search(_MENTION, visible(text)):
        runner = excerpt(run.pipes_to if run.words[0] in _PRINTERS else str(run.words[0]))
        message = f"`{' '.join(mention[0].split())}` is run through {runner}, which may change or repeat it."
        raise InputError(message, "Write it as a command of its own.")


def _refuse_near_command(command: Command) -> None:
    if command.path[:3] == ("gcloud", "config", "set"):
        filled("The property's name", "".join(command.path[3:4]))
    for name in COMMANDS:
        differences = [pair for pair in zip(command.path, name.split(), strict=False) if pair[0] != pair[1]]
        if not differences and len(command.path) > 1:
            message = f"`{' '.join(command.path)}` is only the start of a command."
            raise InputError(message, "If it goes on in the next line, end this one with a backslash.")
        if not differences:
            continue
        word, wanted = differences[0]
        if placeholder := placeholder_in(word):
            raise InputError(f"{placeholder} hides which command this is.", FILL_IN)
        _refuse_odd_characters([word])
        if len(differences) == 1 and len(command.path) >= len(name.split()) and near_miss(word, [wanted]):
            raise InputError(f"There is no command {excerpt(word)}.", f"Did you mean `{name}`?")


def refuse_hidden_flags(run: Invocation, command: Command) -> None:
    """For a command that is to be checked. The readers refuse an unknown value of a flag that decides."""
    flags, spec = command.flags, command.spec
    if run.loop_line:
        message = f"Line {run.loop_line} repeats the command an unknown number of times."
        raise InputError(message, "Loop over literals, or check the command by itself.")
    _refuse_odd_characters([*flags.operands, *(flags.words[flag.start] for flag in flags.all)], flags.words)
    if flags.last("--flags-file"):
        raise InputError("gpuhound does not read --flags-file.", "Put its flags in the command.")
    suspects = [
        *(word for word in flags.words if any(map(_may_add_words, pieces_of(word)))),
        *(flag.name for flag in flags.all),
        *(flag.value for flag in flags.all if spec and flag.name not in spec.flags and flag.end - flag.start == 2),
        *(name for name in command.names if not _is_one_name(name, command)),
    ]
    if placeholder := next(filter(None, map(placeholder_in, suspects)), None):
        raise InputError(f"{placeholder} is not known, and may hold flags or more names.", FILL_IN)


def _may_add_words(piece: Piece) -> bool:
    return not piece.known and (_is_list(piece.text) or (piece.splits and " " in piece.might_be))


def _is_list(expression: str) -> bool:
    return not re.search(r"\$\(|`", expression) and re.search(_ARGUMENT_LIST, expression) is not None


def _is_one_name(word: str, command: Command) -> bool:
    """Text around an expansion shows it to be part of a name. A lone one has to be the name that the command needs."""
    pieces = [piece for piece in pieces_of(word) if piece.text]
    if _is_list(word):
        return False
    if len(pieces) > 1 and any(piece.known for piece in pieces):
        return True
    needs_name = command.spec is not None and command.spec.fewest_operands > 0
    quoted = not any(piece.splits for piece in pieces)
    return len(command.names) == 1 and bool((quoted and needs_name) or re.fullmatch(_ONE_NAME, word))


def _refuse_odd_characters(leading: Sequence[str], words: Sequence[str] = ()) -> None:
    """What word processors and web pages put in. `leading` are the words that are not a flag's value."""
    for word in (word for word in (*leading, *words) if not word.isascii()):
        name, _, value = word.partition("=") if word in leading else ("", "", word)
        is_prose = " " in value  # It was quoted, so the shell keeps it whole.
        invisible = (each for each in name + value * (not is_prose) if each != visible(each))
        dash = re.search(_ODD_DASH, name) or (None if is_prose else re.match(_ODD_DASH, value))
        quote = None if is_prose else re.search(_SMART_QUOTE, word)
        if odd := next(invisible, None) or (dash and dash[0][-1]) or (quote and quote[1]):
            what = f"U+{ord(odd):04X} ({unicodedata.name(odd, 'unnamed').lower()})"
            remedy = "Type a plain hyphen: flags start with two." if dash else "Type a plain quote." if quote else ""
            raise InputError(f"{excerpt(str(word))} holds the character {what}.", remedy or "Type the word again.")
