"""The `filter` parameter, in both of Compute's dialects."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Any

from fakecloud.errors import Json, invalid

Test = Callable[[Json], bool]

ORDERINGS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}
QUOTED = r""""(?:\\.|[^"\\])*"|'[^']*'"""
PATTERN_TERM = re.compile(r"\s*([\w.-]+)\s+(eq|ne)\s+(.+?)\s*", re.DOTALL)
TOKEN = re.compile(rf"""([\w.-]+)\s*(!=|<=|>=|[=<>:])\s*({QUOTED}|[^\s()"']+)|[()]|\w+|\S""")


@dataclass(frozen=True)
class Filter:
    test: Test
    fields: frozenset[str]  # the top-level ones that it reads


@lru_cache(maxsize=256)
def parse(text: str) -> Filter | None:
    if not text.strip():
        return None
    fields: set[str] = set()
    try:
        if re.match(r"[\s(]*[\w.-]+\s+(eq|ne)\s", text):
            test = _all([_pattern(term, fields) for term in _pattern_terms(text.strip())])
        else:
            tokens = list(TOKEN.finditer(text))[::-1]
            test = _conjunction(tokens, fields)
            if tokens:
                raise ValueError
    except (ValueError, IndexError, re.error):
        raise invalid("filter", text, "Invalid list filter expression.") from None
    return Filter(test, frozenset(fields))


def _all(tests: list[Test]) -> Test:
    return tests[0] if len(tests) == 1 else lambda item: all(test(item) for test in tests)


def _values(item: Any, path: list[str]) -> list[str]:
    if isinstance(item, list):
        return [value for each in item for value in _values(each, path)]
    if not path:
        return [str(item).lower() if isinstance(item, bool) else str(item)]
    return _values(item[path[0]], path[1:]) if isinstance(item, dict) and path[0] in item else []


def _term(name: str, accepts: Callable[[str], object], negated: bool, fields: set[str]) -> Test:
    path, remembered = name.split("."), cache(accepts)  # thousands of VMs share a few machine types
    fields.add(path[0])

    def test(item: Json) -> bool:
        if isinstance(value := item.get(name), str):
            return bool(remembered(value)) != negated
        return any(map(remembered, _values(item, path))) != negated

    return test


def _unquote(value: str) -> str:
    return value[1:-1] if re.fullmatch(QUOTED, value) else value


def _pattern_terms(text: str) -> list[str]:
    """Several terms stand each in parentheses, and patterns may hold more of them."""
    if not text.startswith("("):
        return [text]
    terms, depth, start = [], 0, 0
    for token in re.finditer(rf"{QUOTED}|\\.|\S", text):
        if depth == 0 and token[0] != "(":
            raise ValueError  # this dialect has no AND or OR
        if depth == 0:
            start = token.end()
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            terms.append(text[start : token.start()])
    if depth:
        raise ValueError
    return terms


def _pattern(term: str, fields: set[str]) -> Test:
    parts = PATTERN_TERM.fullmatch(term)
    if not parts or re.search(r"\(\?<?[=!]|\\[1-9]", parts[3]):  # RE2 has no look-around or back-references
        raise ValueError
    return _term(parts[1], re.compile(_unquote(parts[3])).fullmatch, parts[2] == "ne", fields)


def _conjunction(tokens: list[re.Match[str]], fields: set[str]) -> Test:
    """As in all of Google's filters, OR binds tighter than AND."""
    groups = [[_factor(tokens, fields)]]
    while tokens and tokens[-1][0] != ")":
        joint = tokens.pop()[0] if tokens[-1][0] in ("AND", "OR") else "AND"
        if joint == "AND":
            groups.append([])
        groups[-1].append(_factor(tokens, fields))
    return lambda item: all(any(test(item) for test in group) for group in groups)


def _factor(tokens: list[re.Match[str]], fields: set[str]) -> Test:
    token = tokens.pop()
    if token[0] == "(":
        inner = _conjunction(tokens, fields)
        tokens.pop()
        return inner
    if token[0] == "NOT":
        negated = _factor(tokens, fields)
        return lambda item: not negated(item)
    if not token[1]:
        raise ValueError
    sign, wanted = token[2], _unquote(token[3])

    def accepts(value: str) -> bool:
        if sign not in ORDERINGS:
            return fnmatchcase(value, wanted) or (sign == ":" and wanted in value)
        try:
            return bool(ORDERINGS[sign](float(value), float(wanted)))
        except ValueError:
            return bool(ORDERINGS[sign](value, wanted))

    return _term(token[1], accepts, sign == "!=", fields)
