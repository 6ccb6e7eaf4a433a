"""Values that know where in the text they stand."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

MAX_BYTES = 4 * 1024 * 1024
MAX_DEPTH = 64
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"

FLOW, BLOCK, ALIAS = "flow", "block", "alias"
PAIR = "pair"
"""A mapping of one key without braces, as in [key: value]."""


class MalformedError(Exception):
    """The text cannot be read, for a cause at this offset."""

    def __init__(self, cause: str, offset: int = 0) -> None:
        super().__init__(cause)
        self.offset = offset


class Node:
    """A value and its span, which includes an anchor or a tag."""

    __slots__ = ("_children", "end", "key", "start", "style", "value")

    def __init__(self, value: Any, start: int, end: int, style: str = "", children: Sequence["Node"] = ()) -> None:
        self.value = value
        self.start = start
        self.end = end
        self.style = style
        """FLOW, BLOCK, ALIAS, PAIR, or a scalar's indicator: a quote, | or >, or nothing."""
        self.key: Node | None = None
        self._children = children

    @property
    def children(self) -> Sequence["Node"]:
        """As written: with repeated keys, and without what an alias or a merge brings in."""
        return self._children

    @property
    def entry_start(self) -> int:
        return (self.key or self).start

    def child(self, step: str | int) -> "Node | None":
        """The item at an index, or the last value of a key."""
        if isinstance(step, int):
            return self.children[step] if step < len(self.children) else None
        return next((node for node in reversed(self.children) if node.key and node.key.value == step), None)


class Repeating(dict[str, Any]):
    """A mapping in which some keys were written more than once."""

    repeated: tuple[str, ...] = ()


def mapping_of(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        mapping = Repeating(mapping)
        mapping.repeated = tuple(key for key, times in Counter(key for key, _ in pairs).items() if times > 1)
    return mapping


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    """Just before the line break."""
    end = text.find("\n", offset)
    if end < 0:
        return len(text)
    return end - 1 if end > offset and text[end - 1] == "\r" else end
