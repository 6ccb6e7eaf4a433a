"""Read the words of a script: quotes, variables and substitutions."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from typing import Self

from gpuhound.dialects.syntax.shell.limits import Budget, LineError
from gpuhound.dialects.syntax.shell.tree import Block, Computed, Parameter, Part, RawWord, Text

_CONTINUATION = re.compile(r"\\[ \t]*+\n")  # Blanks after the backslash come from copying a web page.
_FLATTENED = r"[\\^`][^\S\n]++(?=--)"  # A continuation whose line break was lost.
_BLANKS = re.compile(rf"(?:[^\S\n]++|\\[^\S\n]*+\n|\\[^\S\n]|{_FLATTENED}|\#[^\n]*+)*+")
_PLACEHOLDER = re.compile(r"<[A-Za-z][\w ./-]{0,100}(?<! )>|\{\{[^{}\n]{1,100}\}\}")
_END_OF_WORD = re.compile(r"[\s;&|)]|[<>](?!\()|\\[^\S\n]++--|\Z")
_END_OF_OPERAND = re.compile(r"\}")
_END_OF_QUOTES = re.compile('"')
_END_OF_TEXT = re.compile(r"\Z")
_PLAIN = re.compile(r"""[^\s\\'"`$;&|<>(){}]++|.""", re.S)
_PLAIN_IN_QUOTES = re.compile(r'[^\\"`$}]++|.', re.S)
_SINGLE_QUOTED = re.compile(r"'([^']*+)'")
_C_QUOTED = re.compile(r"\$'((?:[^'\\]|\\.)*+)'", re.S)
_C_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|.)", re.S)
_BACKQUOTED = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.S)
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*+|[0-9@*#?$!-])", re.A)
_TEMPLATED = re.compile(r"\$\{\{[^{}\n]{1,200}\}\}")
_BRACED = re.compile(r"\$\{([#!]?\w++|[@*#?$!-]|)(?:\[([^\]\n]{0,100})\])?(:?[-=+?]|%%?|##?|)", re.A)
_PARENTHESIS = re.compile(r"[()]")


class Scanner(ABC):
    def __init__(self, text: str, budget: Budget, first_line: int = 1) -> None:
        self.text, self.at, self.budget = text, 0, budget
        self._first_line = first_line
        self._breaks = [match.start() for match in re.finditer("\n", text)]
        budget.spend(characters=len(text))

    @abstractmethod
    def block(self, *closers: str) -> Block:
        """The commands up to one of the closers, which is left unread. With none, up to the end."""

    @property
    def line(self) -> int:
        return self._first_line + bisect_left(self._breaks, self.at)

    def inner(self, text: str) -> Self:
        return type(self)(text, self.budget, self.line)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def take_text(self, text: str) -> bool:
        found = self.text.startswith(text, self.at)
        self.at += len(text) * found
        return found

    def skip_blanks(self) -> None:
        self.take(_BLANKS)

    def error(self, cause: str, at: int) -> LineError:
        self.at = at
        shown = self.text[at : at + 30].partition("\n")[0]
        return LineError(self.line, f"{cause}: {shown}" if shown else f"{cause}.")

    def word(self) -> RawWord | None:
        self.skip_blanks()
        start, parts = self.at, list[Part]()
        while True:
            if placeholder := self.take(_PLACEHOLDER):
                parts.append(Text(placeholder[0], quoted=True))
            elif _END_OF_WORD.match(self.text, self.at):
                break
            else:
                parts += self._unquoted()
        return RawWord(tuple(parts), _CONTINUATION.sub("", self.text[start : self.at])) if parts else None

    def expandable(self) -> RawWord:
        """All the text, as the body of a here-document."""
        return RawWord(self._until(_END_OF_TEXT, quoted=True, escapable="$`\\"))

    def parenthesised(self) -> str:
        """From an opening parenthesis to its partner."""
        start, depth = self.at, 0
        for match in _PARENTHESIS.finditer(self.text, start):
            depth += 1 if match[0] == "(" else -1
            if not depth:
                self.at = match.end()
                return self.text[start : self.at]
        raise self.error("a parenthesis is left open at", start)

    def _until(self, end: re.Pattern[str], *, quoted: bool, escapable: str = '$`\\"') -> tuple[Part, ...]:
        start, parts = self.at, list[Part]()
        while not self.take(end):
            if self.at >= len(self.text):
                raise self.error("a quote or brace is left open at", start - 1)
            parts += self._quoted(escapable) if quoted else self._unquoted()
        return tuple(parts)

    def _unquoted(self) -> tuple[Part, ...]:
        start = self.at
        self.budget.spend()
        if self.take(_CONTINUATION):
            return ()
        if self.take_text("\\"):
            self.at = min(self.at + 1, len(self.text))
            return (Text(self.text[start + 1 : self.at], quoted=True),)
        if quoted := self.take(_SINGLE_QUOTED):
            return (Text(quoted[1], quoted=True),)
        if quoted := self.take(_C_QUOTED):
            return (Text(_C_ESCAPE.sub(_unescaped, quoted[1]), quoted=True),)
        if self.take_text('"') or self.take_text('$"'):
            return self._until(_END_OF_QUOTES, quoted=True) or (Text("", quoted=True),)
        if self.text.startswith("'", start):
            raise self.error("a quote is left open at", start)
        if self.take_text("<(") or self.take_text(">("):
            return (self._substitution(start, quoted=True),)
        if self.text.startswith("(", start):  # A pattern, or a program's output that was copied with the command.
            return (Text(self.parenthesised(), quoted=True),)
        return (self._expansion(quoted=False) or Text(self._plain(_PLAIN)),)

    def _quoted(self, escapable: str) -> tuple[Part, ...]:
        self.budget.spend()
        if self.take_text("\\\n"):
            return ()
        if any(self.take_text(f"\\{character}") for character in escapable):
            return (Text(self.text[self.at - 1], quoted=True),)
        return (self._expansion(quoted=True) or Text(self._plain(_PLAIN_IN_QUOTES), quoted=True),)

    def _plain(self, pattern: re.Pattern[str]) -> str:
        match = self.take(pattern)
        return match[0] if match else ""

    def _expansion(self, *, quoted: bool) -> Part | None:
        start = self.at
        if not self.text.startswith(("$", "`"), start):
            return None
        if variable := self.take(_VARIABLE):
            return Parameter(variable[0], quoted, variable[1])
        if templated := self.take(_TEMPLATED):
            return Computed(templated[0], quoted)
        if self.text.startswith("$((", start):
            self.at += 1
            return Computed(f"${self.parenthesised()}", quoted)
        if self.take_text("$("):
            return self._substitution(start, quoted=quoted)
        if braced := self.take(_BRACED):
            with self.budget.nested():
                operand = self._operand(quoted=quoted)
            return Parameter(self.text[start : self.at], quoted, braced[1], braced[2], braced[3], operand)
        if backquoted := _BACKQUOTED.match(self.text, start):
            body = self.inner(re.sub(r"\\([$`\\])", r"\1", backquoted[1])).block()
            self.at = backquoted.end()
            return Computed(backquoted[0], quoted, body)
        if self.text.startswith("`", start):
            raise self.error("a backquote is left open at", start)
        return None

    def _operand(self, *, quoted: bool) -> tuple[Part, ...]:
        """Inside braces, double quotes nest."""
        parts = self._until(_END_OF_OPERAND, quoted=False)
        return tuple(Text(part.text, quoted=True) if quoted and isinstance(part, Text) else part for part in parts)

    def _substitution(self, start: int, *, quoted: bool) -> Computed:
        body = self.block(")")
        self.at += 1
        return Computed(self.text[start : self.at], quoted, body)


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) == 3:
        return chr(int(code[1:], 16))
    return {"n": "\n", "t": "\t", "r": "\r", "'": "'", '"': '"', "\\": "\\"}.get(code, escape[0])
