"""Brace expansion: `vm-{a,b}` and `vm-{1..8}`."""

import re
from collections.abc import Iterator
from itertools import pairwise

from gpuhound.dialects.syntax.shell.limits import Budget
from gpuhound.dialects.syntax.shell.tree import Part, Text

Parts = tuple[Part, ...]
_OPEN, _COMMA, _CLOSE = Text("{"), Text(","), Text("}")
_NUMBERS = re.compile(r"(-?[0-9]{1,9})\.\.(-?[0-9]{1,9})(?:\.\.-?([0-9]{1,9}))?")
_LETTERS = re.compile(r"([a-zA-Z])\.\.([a-zA-Z])")


def expand_braces(parts: Parts, budget: Budget) -> Iterator[Parts]:
    if _OPEN not in parts:
        yield parts
        return
    pending = [tuple(atom for part in parts for atom in _atoms(part))]
    while pending:
        word = pending.pop()
        if group := _first_group(word, budget):
            start, end, choices = group
            budget.spend(len(choices) * len(word))
            pending += [(*word[:start], *choice, *word[end + 1 :]) for choice in reversed(choices)]
        else:
            yield word


def _atoms(part: Part) -> list[Part]:
    if isinstance(part, Text) and not part.quoted:
        return [Text(text) for text in re.split("(,)", part.text) if text]
    return [part]


def _first_group(word: Parts, budget: Budget) -> tuple[int, int, list[Parts]] | None:
    for start in (index for index, atom in enumerate(word) if atom == _OPEN):
        budget.spend(len(word))
        depth, cuts = 0, [start]
        for index, atom in enumerate(word[start:], start):
            depth += (atom == _OPEN) - (atom == _CLOSE)
            if not depth or (atom == _COMMA and depth == 1):
                cuts.append(index)
            if not depth:
                choices = [word[left + 1 : right] for left, right in pairwise(cuts)]
                if choices := choices if len(choices) > 1 else _sequence(choices[0], budget):
                    return start, index, choices
                break
    return None


def _sequence(inside: Parts, budget: Budget) -> list[Parts]:
    text = inside[0].text if len(inside) == 1 and isinstance(inside[0], Text) and not inside[0].quoted else ""
    if letters := _LETTERS.fullmatch(text):
        return [(Text(chr(code), quoted=True),) for code in _span(ord(letters[1]), ord(letters[2]), 1)]
    if not (numbers := _NUMBERS.fullmatch(text)):
        return []
    span = _span(int(numbers[1]), int(numbers[2]), int(numbers[3] or 1) or 1)
    budget.spend(len(span))
    padded = any(re.match("-?0[0-9]", end) for end in numbers.group(1, 2))
    width = max(map(len, numbers.group(1, 2))) if padded else 1
    return [(Text(f"{number:0{width}}"),) for number in span]


def _span(first: int, last: int, step: int) -> range:
    return range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
