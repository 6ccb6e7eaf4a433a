"""Items that never run together, such as the branches of a script, must not take each other's quota."""

from collections.abc import Callable, Sequence

from gpuhound.dialects.interface import Item
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Assessment

MOST_WAYS = 256


def assess_apart(items: Sequence[Item], assess: Callable[[Sequence[Item]], list[Assessment]]) -> list[Assessment]:
    """`assess` answers for items on one new ledger. Each item gets its worst answer over the ways that hold it."""
    conditions = {condition for item in items for condition in item.conditions}
    if not any((name, not holds) in conditions for name, holds in conditions):
        return assess(items)
    ways = _ways(items)
    assess(items)  # so that everything is read in one wave
    found: list[list[Assessment]] = [[] for _ in items]
    for way in map(sorted, ways):
        for index, answer in zip(way, assess([items[index] for index in way]), strict=True):
            found[index].append(answer)
    return [max(answers, key=lambda answer: answer.verdict.rank) for answers in found]


def _ways(items: Sequence[Item]) -> list[frozenset[int]]:
    """The largest sets of items that can run together."""
    ways = [frozenset[int]()]
    for index, item in enumerate(items):
        excluded = {earlier for earlier in range(index) if items[earlier].excludes(item)}
        joined = list(dict.fromkeys(way - excluded | {index} for way in ways))
        largest = [way for way in joined if not (excluded and any(way < other for other in joined))]
        ways = [way for way in ways if way & excluded] + largest
        if len(ways) > MOST_WAYS:
            raise InputError(f"The commands can run in more than {MOST_WAYS} combinations.", "Check a part of them.")
    return ways
