"""What commands do to variables, to the working directory and to files."""

import re
from collections.abc import Sequence
from itertools import pairwise

from gpuhound.dialects.syntax.shell.expand import Expander
from gpuhound.dialects.syntax.shell.state import ARGUMENTS, State, Value, Variable, is_open_ended, unknown
from gpuhound.dialects.syntax.shell.tree import Assignment
from gpuhound.dialects.syntax.shell.word import Piece, Word

_EXPORT_ALL = "set -a"
_WRAPPERS = ("sudo", "env", "command", "builtin", "exec", "nohup", "nice", "time", "timeout")
_WRAPPER_OPTION = re.compile(r"-E|--|[0-9.]+[smhd]?")
_SETTING = re.compile(r"([A-Za-z_]\w*)=", re.A)


def assign(expander: Expander, assignment: Assignment, *, export: bool = False) -> None:
    _store(expander, assignment, _expanded(expander, assignment), export=export)


def _expanded(expander: Expander, assignment: Assignment) -> tuple[Value, ...]:
    if assignment.is_array:
        return tuple(word.pieces for word in expander.words(assignment.values))
    return (tuple(piece for raw in assignment.values for piece in expander.value(raw)),)


def _store(expander: Expander, assignment: Assignment, elements: tuple[Value, ...], *, export: bool) -> None:
    name, state = assignment.name, expander.state
    if assignment.appends:
        before = state.variables.get(name, unknown(name)).elements
        elements = before + elements if assignment.is_array or not before else (before[0] + elements[0], *before[1:])
    has_keys = assignment.is_array and any(raw.source.startswith("[") for raw in assignment.values)
    if has_keys or assignment.index is not None:
        elements = unknown(name).elements
    exports_all = state.variables.get(_EXPORT_ALL, Variable(())).elements
    exported = export or bool(exports_all) or state.exports(name) or name in expander.inherited
    expander.state = state.assigned({name: Variable(elements, exported)})


def declare(expander: Expander, words: Sequence[Word], assignments: Sequence[Assignment], *, local: bool) -> None:
    """`export`, `local` and their kin. All values are expanded first: in `export A=1 B=$A`, B gets the old A."""
    options = "".join(word for word in words if word.startswith("-"))
    export = words[0] == "export" or "x" in options
    values = [_expanded(expander, assignment) for assignment in assignments]
    for assignment, elements in zip(assignments, values, strict=True):
        _store(expander, assignment, elements, export=export)
    state = expander.state
    if "n" in options:  # The value names a variable, which may now be set through the other name.
        state = state.forgetting(Word.of(value) for elements in values for value in elements)
    for word in words[1:]:
        if setting := _setting(word):
            state = state.assigned({setting[0]: setting[1]._replace(exported=export)})
        elif not word.known:  # export $(cat .env)
            state = state.after_unread_code(expander.budget.line)
        elif export and word in state.variables:
            state = state.assigned({word: state.variables[word]._replace(exported=True)})
        elif local and word.isidentifier():
            state = state.assigned({word: Variable(())})
    changes_values = set(options) & set("nilu")
    expander.state = state.forgetting(declared_names(words, assignments)) if changes_values else state


def declared_names(words: Sequence[Word], assignments: Sequence[Assignment]) -> list[str]:
    return [*(assignment.name for assignment in assignments), *filter(str.isidentifier, words[1:])]


def _setting(word: Word) -> tuple[str, Variable] | None:
    """NAME=VALUE as an argument."""
    if not word.pieces or not (match := _SETTING.match(word)):
        return None
    skip, value = match.end(), []
    for piece in word.pieces:
        value.append(piece._replace(text=piece.text[skip:], splits=False))
        skip = max(skip - len(piece.text), 0)
    return match[1], Variable((tuple(value),), exported=True)


def unwrapped(words: Sequence[Word]) -> tuple[Sequence[Word], dict[str, Variable]]:
    """The command behind `sudo`, `env`, `timeout` and the like, and the variables that they set for it."""
    start, settings = 0, {}
    if words[0] in _WRAPPERS:
        for word in words:
            if setting := _setting(word):
                settings[setting[0]] = setting[1]
            elif word not in _WRAPPERS and not _WRAPPER_OPTION.fullmatch(word):
                break
            start += 1
    return (words, {}) if start == len(words) or words[start].startswith("-") else (words[start:], settings)


def after_builtin(words: Sequence[Word], state: State, line: int) -> State | None:
    """The state after a builtin that is taken to succeed. None for any other command."""
    names = [word for word in words[1:] if not word.startswith("-")]
    match words[0]:
        case "true" | ":":
            return state
        case "unset":
            return state.assigned({name: Variable((), exported=True) for name in names})
        case "shift":
            elements = state.variables.get(ARGUMENTS, unknown(ARGUMENTS)).elements
            if not is_open_ended(elements) and re.fullmatch("[0-9]{0,3}", "".join(names)):
                return state.assigned({ARGUMENTS: Variable(elements[int("".join(names) or 1) :])})
            return state.forgetting([ARGUMENTS])
        case "set" | "setenv":
            # csh and fish set a variable this way.
            exports = words[0] == "setenv" or (words[1:2] in (["-x"], ["-gx"]) and len(names) > 1)
            return state.after_unread_code(line) if exports else _set(words[1:], state)
        case "cd" | "pushd" | "popd":
            return state.in_directory(names[0] if names else Word.of([Piece("$OLDPWD", known=False)]))
        case "source" | ".":
            return state if names and names[0].endswith("/activate") else state.after_unread_code(line)
    return None


def _set(words: Sequence[Word], state: State) -> State:
    for index, word in enumerate(words):
        if word == "--" or not (word.startswith(("-", "+")) or (index and words[index - 1].endswith("o"))):
            arguments = words[index + (word == "--") :]
            return state.assigned({ARGUMENTS: Variable(tuple(argument.pieces for argument in arguments))})
        if word == "allexport" or re.fullmatch("[-+][a-z]*a[a-z]*", word):
            on = words[index - (word == "allexport")].startswith("-")
            state = state.assigned({_EXPORT_ALL: Variable(((),) if on else ())})
    return state


def after_program(words: Sequence[Word], state: State, line: int) -> State:
    """Forget what a command may overwrite."""
    if words[0] in ("read", "mapfile", "readarray", "getopts") or words[:2] == ["printf", "-v"]:
        return state.forgetting(["REPLY", "OPTARG", *filter(str.isidentifier, words[1:])])
    if words[0] == "let":
        return state.after_arithmetic(" ".join(words[1:]))
    for name in _overwritten(words)[:20]:
        state = state.writing(name, output_of(line).pieces)
    return state


def _overwritten(words: Sequence[Word]) -> Sequence[Word]:
    if words[0] in ("cp", "mv", "sponge") or words[:2] == ["gsutil", "cp"] or words[1:3] == ["storage", "cp"]:
        return words[-1:]
    in_place = words[0] in ("sed", "perl", "yq") and any(re.match("-[a-zA-Z]*i|--in", word) for word in words)
    if in_place or words[0] == "tee":
        return words[1:]
    return [name for option, name in pairwise(words) if option in ("-o", "-O", "--output")]


def output_of(line: int) -> Word:
    return Word.of([Piece(f"the output of line {line}", known=False, splits=True)])
