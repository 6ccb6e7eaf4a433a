"""Expand words as the shell would, as far as the script itself gives the values."""

import re
from collections.abc import Callable, Container, Iterable, Iterator

from gpuhound.dialects.syntax.shell.braces import expand_braces
from gpuhound.dialects.syntax.shell.limits import Budget
from gpuhound.dialects.syntax.shell.state import ARGUMENTS, Outcome, State, Value, Variable, is_open_ended
from gpuhound.dialects.syntax.shell.tree import Block, Computed, Node, Parameter, Part, RawWord, Simple, Text
from gpuhound.dialects.syntax.shell.word import Piece, Word

_BETWEEN_WORDS = Piece(" ")
_SET_BY_THE_SHELL = ("RANDOM", "SECONDS", "PWD", "HOME", "USER", "HOSTNAME")


class Expander:
    """Expands the words of one command. `state` takes up what the expansions themselves change."""

    def __init__(
        self, state: State, budget: Budget, inherited: Container[str], substitute: Callable[[Node, State], Outcome]
    ) -> None:
        self.state, self.budget, self.inherited = state, budget, inherited
        self.substituted: Outcome | None = None
        """The outcome of the last command substitution."""
        self._substitute = substitute

    def words(self, raws: Iterable[RawWord]) -> list[Word]:
        return [word for raw in raws for word in self._words(raw)]

    def value(self, raw: RawWord) -> Value:
        """As on the right of an assignment, where nothing is split."""
        return tuple(piece._replace(splits=False) for piece in self._pieces(raw.parts, split=False))

    def _words(self, raw: RawWord) -> Iterator[Word]:
        for parts in expand_braces(raw.parts, self.budget):
            fields: list[list[Piece]] = [[]]
            for piece in self._pieces(parts, split=True):
                if piece is _BETWEEN_WORDS:
                    fields.append([])
                else:
                    fields[-1].append(piece)
            untouched = parts is raw.parts and all(map(self._is_left_to_the_shell, parts))
            yield from (Word.of(field, raw.source if untouched else None) for field in fields if field)

    def _is_left_to_the_shell(self, part: Part) -> bool:
        if isinstance(part, Parameter):
            return not part.operator and self._variable(part.name) is None
        return isinstance(part, Text) or not _sequence_words(part)

    def _pieces(self, parts: tuple[Part, ...], *, split: bool) -> Iterator[Piece]:
        for index, part in enumerate(parts):
            if isinstance(part, Text):
                home = index == 0 and not part.quoted and part.text.partition("/")[0] == "~"
                pieces = [Piece("~", known=False), Piece(part.text[1:])] if home else [Piece(part.text)]
            else:
                values = self._parameter(part) if isinstance(part, Parameter) else self._computed(part)
                pieces = list(self._spread(values, part, split=split and not part.quoted))
            self.budget.spend(len(pieces), sum(len(piece.text) for piece in pieces))
            yield from pieces

    def _spread(self, values: tuple[Value, ...], part: Parameter | Computed, *, split: bool) -> Iterator[Piece]:
        is_list = isinstance(part, Parameter) and ARGUMENTS in (part.name, part.index)
        if not values and not (split or is_list):
            yield Piece("")
        for index, value in enumerate(values):
            if index:
                yield _BETWEEN_WORDS if is_list or split else Piece(" ")
            for piece in value or (Piece(""),):
                if not piece.known:
                    yield piece._replace(splits=split or (is_list and piece.splits))
                elif split:
                    yield from self._split(piece, part.source)
                else:
                    yield piece

    def _split(self, piece: Piece, source: str) -> Iterator[Piece]:
        chosen = self.state.variables.get("IFS")
        separators = Word.of(chosen.elements[0]) if chosen and chosen.elements else " \t\n"
        if separators.strip() and set(separators) & set(piece.text):
            yield Piece(source, known=False, splits=True)  # Other separators make empty words, by rules of their own.
            return
        texts = re.split(f"[{re.escape(separators)}]+", piece.text) if separators else [piece.text]
        for index, text in enumerate(texts):
            if index:
                yield _BETWEEN_WORDS
            if text:
                yield piece._replace(text=text)

    def _computed(self, part: Computed) -> tuple[Value, ...]:
        if numbers := self._sequence(part):
            return ((Piece("\n".join(map(str, numbers))),),)
        if part.body is not None:
            self.substituted = self._substitute(part.body, self.state)
            self.state = self.substituted.either or self.state
        else:
            self.state = self.state.after_arithmetic(part.source)
        return _unknown(part)

    def _sequence(self, part: Computed) -> range | None:
        """The numbers of `$(seq ...)`, with which loops count."""
        if not (raws := _sequence_words(part)):
            return None
        program, *words = self.words(raws)
        if not 1 <= len(words) <= 3 or not all(word.certain and re.fullmatch("[0-9]{1,9}", word) for word in words):
            return None
        *others, last = map(int, words)
        first, step = (*others, 1, 1)[:2]
        numbers = range(first, last + (program == "seq"), step or 1)
        self.budget.spend(len(numbers))
        return numbers if step else None

    def _variable(self, name: str) -> Variable | None:
        return self.state.variables.get(ARGUMENTS if name.isdecimal() or name in ("*", "#") else name)

    def _lookup(self, part: Parameter) -> tuple[Value, ...] | None:
        """None if it is not known."""
        name, index = part.name, part.index
        if (variable := self._variable(name.removeprefix("#") or name)) is None or name == "0":
            return None
        elements = variable.elements
        if name in (ARGUMENTS, "*") or (index in (ARGUMENTS, "*") and not name.startswith("#")):
            return elements
        if name.startswith("#"):
            counts = not is_open_ended(elements) and (name == "#" or index in (ARGUMENTS, "*"))
            return ((Piece(str(len(elements))),),) if counts else None
        if (position := self._position(part)) is None:
            return None
        if (index or name.isdecimal()) and is_open_ended(elements[: position + 1]):
            return None
        return elements[position : position + 1]

    def _position(self, part: Parameter) -> int | None:
        if part.name.isdecimal():
            return int(part.name[:9]) - 1
        index = part.index or "0"
        if (variable := self.state.variables.get(index.strip("${}"))) and variable.elements:
            index = Word.of(variable.elements[0])
        return int(index) if re.fullmatch("[0-9]{1,9}", index) else None

    def _parameter(self, part: Parameter) -> tuple[Value, ...]:
        values, operator = self._lookup(part), part.operator.removeprefix(":")
        if not operator and not part.operand:
            return _unknown(part) if values is None else values
        operand = self.value(RawWord(part.operand))
        if values is None:
            return self._default(part, operand) if operator in ("-", "=") else _unknown(part)
        word = Word.of(piece for value in values for piece in value)
        if operator in ("%", "%%", "#", "##") and word.known and len(values) == 1:
            return _trimmed(word, operator, Word.of(operand)) or _unknown(part)
        if not any(piece.known and piece.text for piece in word.pieces) and not word.known:
            return _unknown(part)
        is_set = bool(word if part.operator.startswith(":") else values)
        if operator == "+":
            # `${list[@]+"${list[@]}"}` is how old versions of bash spell a list that may be empty.
            return () if not is_set else values if part.index == ARGUMENTS else _as_one(part, operand)
        if operator in ("-", "=", "?"):
            return values if is_set else self._take(part, operand)
        return _unknown(part)

    def _default(self, part: Parameter, operand: Value) -> tuple[Value, ...]:
        """A script is checked with its defaults, unless something may have set the variable."""
        set_elsewhere = part.name in self.inherited or part.name in _SET_BY_THE_SHELL or self.state.unread_line
        if set_elsewhere or self._variable(part.name) or not Word.of(operand):
            return _unknown(part)
        return self._take(part, tuple(piece._replace(default_of=part.name) for piece in operand))

    def _take(self, part: Parameter, operand: Value) -> tuple[Value, ...]:
        if part.operator.endswith("="):
            self.state = self.state.assigned({part.name: Variable((operand,), self.state.exports(part.name))})
        return _unknown(part) if part.operator.endswith("?") else _as_one(part, operand)


def _unknown(part: Parameter | Computed) -> tuple[Value, ...]:
    return ((Piece(part.source, known=False, splits=True),),)


def _as_one(part: Parameter, operand: Value) -> tuple[Value, ...]:
    """Quotes inside unquoted braces keep blanks from splitting, which a value cannot record."""
    protected = not part.quoted and any(inner.quoted for inner in part.operand)
    return _unknown(part) if protected and re.search(r"\s", Word.of(operand)) else (operand,)


def _trimmed(word: Word, operator: str, pattern: Word) -> tuple[Value, ...] | None:
    """`${ZONE%-*}` and its kin, for patterns with at most one wildcard."""
    if not pattern.known or len(word) > 1000 or not re.fullmatch(r"[^*?[]*+\*?[^*?[]*+", pattern):
        return None
    matches = re.compile(re.escape(pattern).replace(r"\*", ".*"), re.S).fullmatch
    cuts = range(len(word) + 1)
    if operator.startswith("#"):
        rests = [word[cut:] for cut in cuts if matches(word[:cut])]
    else:
        rests = [word[:cut] for cut in cuts if matches(word[cut:])]
    rest = (min if len(operator) == 2 else max)(rests, key=len, default=str(word))
    return ((Piece(rest, default_of=max(piece.default_of for piece in word.pieces)),),) if word else ((),)


def _sequence_words(part: Computed) -> tuple[RawWord, ...]:
    match part.body:
        case Block(nodes=(Simple(words=(first, *_) as words),)) if first.source in ("seq", "seq-below"):
            return words
    return ()
