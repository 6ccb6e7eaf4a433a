"""Decide `test`, `[` and `[[` where they compare literals."""

import operator
import re
from collections.abc import Sequence

from gpuhound.dialects.syntax.shell.word import Word

TESTS = ("test", "[", "[[")
_COMPARISONS = {name: getattr(operator, name[1:]) for name in ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")}


def operands(words: Sequence[Word]) -> Sequence[Word]:
    return words[1:] if words[0] == "test" else words[1:-1]


def holds(words: Sequence[Word]) -> bool | None:
    """None if only running it would tell."""
    if not all(word.certain for word in words):
        return None
    match words:
        case ["-z" | "-n" as test, text]:
            return bool(text) == (test == "-n")
        case [left, "=" | "==" | "!=" as test, right] if not has_wildcard(right):
            return (left == right) == (test != "!=")
        case [left, test, right] if test in _COMPARISONS and re.fullmatch("[0-9]{1,18} [0-9]{1,18}", f"{left} {right}"):
            return bool(_COMPARISONS[test](int(left), int(right)))
    return None


def asks_for_success(words: Sequence[str]) -> bool | None:
    """For a test of `$?`, whether it holds when the last command succeeded."""
    match words:
        case ["$?", "-eq" | "=" | "==" | "-ne" | "!=" | "-gt" as test, "0"]:
            return test in ("-eq", "=", "==")
    return None


def has_wildcard(text: str) -> bool:
    return re.search(r"[*?[(]", text) is not None


def matches(subject: Word, patterns: Sequence[Word]) -> bool | None:
    """Whether an arm of `case` is taken."""
    if "*" in patterns:
        return True
    if not subject.certain or not all(pattern.certain and not has_wildcard(pattern) for pattern in patterns):
        return None
    return subject in patterns
