"""Split pasted shell text into words. Nothing is run, and nothing is expanded."""

import re
import shlex
from collections.abc import Iterator

from msgspec import Struct

from gpuhound.model.errors import InputError

_CONTINUATION = r"\\[ \t]*+\n"  # Blanks after the backslash come from copying a web page.
_SUBSTITUTION = r"\$\((?:[^()]|\([^()]*+\))*+\)|\$\{[^{}]*+\}|`[^`]*+`"
_WORD_PART = rf"""
    {_CONTINUATION} | \\. | '[^']*+' | "(?:{_SUBSTITUTION}|[^"\\]|\\.)*+" | {_SUBSTITUTION}
    | <[A-Za-z][\w ./-]{{0,100}}(?<!\ )> | \{{\{{[^{{}}\n]{{1,100}}\}}\}}
    | \$(?![({{]) | [^\s\\'"`$;&|<>]
"""
_TOKEN = re.compile(
    rf"""
    (?P<blank> [^\S\n]++ | {_CONTINUATION} | \#[^\n]*+ | \\\Z )
    | <<(?P<tabs>-?)[ \t]*['"\\]?(?P<heredoc>[\w.-]+)['"]?
    | (?P<redirection> [0-9]?>&[0-9-] | [0-9&]?>>?[ \t]*[^\s;&|]+ )
    | (?P<word> (?:{_WORD_PART})++ )
    | <[ \t]*(?P<input>[^\s;&|<]+)
    | (?P<end> [\n;&|] )
    | (?P<stray> . )
    """,
    re.X | re.S,
)
_QUOTED = re.compile(
    rf"""{_CONTINUATION} | \\(.) | '([^']*+)' | "((?:{_SUBSTITUTION}|[^"\\]|\\.)*+)" | ({_SUBSTITUTION})""",
    re.X | re.S,
)
_ESCAPE_IN_QUOTES = re.compile(r'\\\n|\\([$`"\\])')


class _Live(str):
    """A pasted word in which the shell has something to expand."""

    __slots__ = ("typed",)
    typed: str


class Statement(Struct):
    """One simple command."""

    words: list[str] = []
    heredoc: str | None = None
    input_file: str | None = None


def statements(text: str) -> Iterator[Statement]:
    """The commands between line breaks, pipes, `;` and `&&`. Redirections of output are dropped."""
    text = text.replace("\r\n", "\n") + "\n"
    line = [Statement()]
    awaited: list[tuple[Statement, re.Match[str]]] = []
    offset = 0
    while token := _TOKEN.match(text, offset):
        offset = token.end()
        match token.lastgroup:
            case "word":
                line[-1].words.append(_word(token[0]))
            case "heredoc":
                awaited.append((line[-1], token))
            case "input":
                line[-1].input_file = _QUOTED.sub(_unquoted, token["input"])
            case "end" if token[0] != "\n":
                line.append(Statement())
            case "end":
                for statement, opening in awaited:
                    statement.heredoc, offset = _heredoc(text, offset, opening)
                yield from (statement for statement in line if statement.words)
                line, awaited = [Statement()], []
            case "stray":
                number = text.count("\n", 0, token.start()) + 1
                shown = text[token.start() :][:30].partition("\n")[0]
                raise InputError(f"Line {number} of the command leaves something open at: {shown}")
    yield from (statement for statement in line if statement.words)


def as_typed(word: str) -> str:
    """The word for a shell. What a pasted command left to the shell, such as "$NAME", is still left to it."""
    if isinstance(word, _Live):
        return word.typed
    if _is_printable(word):
        return shlex.quote(word)
    escaped = (f"\\x{byte:02x}" if byte in b"'\\" or not 32 <= byte < 127 else chr(byte) for byte in word.encode())
    return f"$'{''.join(escaped)}'"


def _is_printable(text: str) -> bool:
    return re.sub(r"[\n\t]", "", text).isprintable()


def _word(typed: str) -> str:
    word = _QUOTED.sub(_unquoted, typed)
    if not (re.search(r"[$`~]", typed) and _is_printable(typed)):
        return word
    live = _Live(word)
    live.typed = _QUOTED.sub(lambda part: part[0] if part.lastindex else "", typed)  # without continuations
    return live


def _unquoted(part: re.Match[str]) -> str:
    if part[3] is not None:
        return _ESCAPE_IN_QUOTES.sub(lambda escape: escape[1] or "", part[3])
    return part[1] or part[2] or part[4] or ""


def _heredoc(text: str, start: int, opening: re.Match[str]) -> tuple[str, int]:
    """Its body, and where the commands go on."""
    closing = re.compile(rf"^[ \t]*+{re.escape(opening['heredoc'])}[ \t]*\n", re.M).search(text, start)
    body = text[start : closing.start() if closing else None]
    if opening["tabs"]:
        body = re.sub(r"(?m)^\t+", "", body)
    return body, closing.end() if closing else len(text)
