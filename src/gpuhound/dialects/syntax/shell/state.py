"""What is known at one point of a script. States never change, so that branches can share them."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.dialects.syntax.shell.word import Piece, Word

Value = tuple[Piece, ...]
ARGUMENTS = "@"
_DIRECTORY = "the working directory"
_POSSIBILITIES = 4
_ASSIGNED = re.compile(r"\b(\w++)\s*+(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))|(?:\+\+|--)\s*+(\w++)")


class Variable(NamedTuple):
    elements: tuple[Value, ...]
    """One for a plain variable, and none for one that is unset."""
    exported: bool = False


def unknown(name: str, *, exported: bool = False, might_be: str = "") -> Variable:
    return Variable(((Piece(f"${name}", known=False, splits=True, might_be=might_be),),), exported)


def is_open_ended(values: Iterable[Value]) -> bool:
    """Whether it is not known how many they really are."""
    return any(piece.splits for value in values for piece in value)


class State(Struct, frozen=True):
    variables: Mapping[str, Variable] = {}
    """Any other comes from the environment."""
    stored: Mapping[str, Variable] = {}
    """What outlives a subshell: files that the script wrote, and the settings of the programs that it calls."""
    results: frozenset[tuple[int, bool]] = frozenset()
    """The commands that must have succeeded, or failed, for the script to get here."""
    unread_line: int = 0
    """The last line that ran code from elsewhere, such as `source`."""

    def assigned(self, variables: Mapping[str, Variable]) -> "State":
        return replace(self, variables={**self.variables, **variables})

    def forgetting(self, names: Iterable[str]) -> "State":
        return self.assigned({name: unknown(name, exported=self.exports(name)) for name in names})

    def restoring(self, names: Iterable[str], before: "State") -> "State":
        names = set(names)
        kept = {name: variable for name, variable in self.variables.items() if name not in names}
        return replace(self, variables=kept | {name: before.variables[name] for name in names & set(before.variables)})

    def storing(self, values: Mapping[str, Value]) -> "State":
        return replace(self, stored={**self.stored, **{key: Variable((value,)) for key, value in values.items()}})

    def exports(self, name: str) -> bool:
        return name in self.variables and self.variables[name].exported

    def after_unread_code(self, line: int) -> "State":
        """It may have set any variable."""
        names = [name for name in self.variables if name.isidentifier() and name != "IFS"]
        return replace(self.forgetting(names), unread_line=line)

    def after_arithmetic(self, expression: str) -> "State":
        return self.forgetting(before or after for before, after in _ASSIGNED.findall(expression))

    def path(self, name: Word) -> Word:
        """A file's path from the directory in which the script started."""
        directory = _word(self.variables.get(_DIRECTORY))
        if name.startswith(("/", "~")) or directory is None:
            return name
        return Word.of((*directory.pieces, Piece("/"), *name.pieces))

    def in_directory(self, name: Word) -> "State":
        return self.assigned({_DIRECTORY: Variable((self.path(name).pieces,))})

    def writing(self, name: Word, content: Value) -> "State":
        return self.storing({self._file_key(name): content})

    def written(self, name: Word) -> Word | None:
        return _word(self.stored.get(self._file_key(name)))

    def _file_key(self, name: Word) -> str:
        return f"file {posixpath.normpath(self.path(name))}"


def _word(variable: Variable | None) -> Word | None:
    return None if variable is None else Word.of(variable.elements[0] if variable.elements else ())


class Outcome(NamedTuple):
    """The state if a command succeeds, and if it fails. None where that cannot happen."""

    ok: State | None = None
    failed: State | None = None

    @property
    def either(self) -> State | None:
        return merged(self)

    @property
    def negated(self) -> "Outcome":
        return Outcome(self.failed, self.ok)


def joined(outcomes: Iterable[Outcome]) -> Outcome:
    outcomes = list(outcomes)
    return Outcome(merged(outcome.ok for outcome in outcomes), merged(outcome.failed for outcome in outcomes))


def merged(states: Iterable[State | None]) -> State | None:
    """What holds whichever of them the script is in."""
    one = None
    for other in filter(None, states):
        one = other if one is None else _merged(one, other)
    return one


def _merged(one: State, other: State) -> State:
    return State(
        _common(one.variables, other.variables),
        _common(one.stored, other.stored),
        one.results & other.results,
        max(one.unread_line, other.unread_line),
    )


def _common(one: Mapping[str, Variable], other: Mapping[str, Variable]) -> Mapping[str, Variable]:
    if one is other:
        return one
    return {name: _agreed(name, one.get(name), other.get(name)) for name in {**one, **other}}


def _agreed(name: str, one: Variable | None, other: Variable | None) -> Variable:
    if one is not None and one == other:
        return one
    both = [variable for variable in (one, other) if variable is not None]
    if one is not None and other is not None and min(len(one.elements), len(other.elements)) > 1:
        pairs = zip(one.elements, other.elements, strict=False)
        same = takewhile(lambda pair: pair[0] == pair[1] and not is_open_ended(pair[:1]), pairs)
        return Variable((*(value for value, _ in same), *unknown(name).elements))
    texts = (" ".join("".join(map(_possible, value)) for value in variable.elements) for variable in both)
    might_be = list(dict.fromkeys(line[:200] for text in texts for line in text.splitlines()))[:_POSSIBILITIES]
    return unknown(name, exported=any(variable.exported for variable in both), might_be="\n".join(might_be))


def _possible(piece: Piece) -> str:
    return piece.text if piece.known else piece.might_be


class Invocation(Struct, frozen=True):
    """One run of a program."""

    words: tuple[Word, ...]
    line: int = 0
    number: int = 0
    state: State = State()
    stdin: Word | None = None
    """Its text, where the script gives it."""
    input_file: Word | None = None
    pipes_to: str = ""
    """The program that reads its output."""
    loop_line: int = 0
    """The line of a loop that repeats it an unknown number of times."""

    def exported(self) -> dict[str, Word]:
        """The environment variables that the script sets. One that it unsets is empty."""
        exported = {name: variable for name, variable in self.state.variables.items() if variable.exported}
        return {name: _word(variable) or Word.of(()) for name, variable in exported.items()}

    def stored(self, key: str) -> Word | None:
        return _word(self.state.stored.get(key))

    @property
    def conditions(self) -> frozenset[tuple[int, bool]]:
        """How each of some commands has to end for this one to run and succeed."""
        return self.state.results | {(self.number, True)}
