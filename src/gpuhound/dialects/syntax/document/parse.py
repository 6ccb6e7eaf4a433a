"""Text to nodes, accepting what gcloud accepts: JSON, or else YAML 1.1."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from gpuhound.dialects.syntax.document.nodes import FLOW, MAX_DEPTH, TOO_DEEP, MalformedError, Node, mapping_of

_PUNCTUATION = re.compile(r"[ \t\r\n,:]*")
_decode_at = json.JSONDecoder().raw_decode


def parse(text: str) -> Node:
    """Raises MalformedError."""
    try:
        value = json.loads(text, object_pairs_hook=mapping_of)
    except (ValueError, RecursionError):
        # Imported here because JSON, the common case, has no need of it.
        from gpuhound.dialects.syntax.document.yaml_nodes import parse_yaml

        root = parse_yaml(text)
    else:
        root = _JsonNode(text, value, _skip(text, 0), len(text.rstrip()))
    _check_depth(root.value)
    return root


def _check_depth(value: Any) -> None:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        members = (item.values() if isinstance(item, dict) else item for item in level)
        level = [member for group in members for member in group if isinstance(member, (dict, list))]
    if level:
        raise MalformedError(TOO_DEEP)


def _skip(text: str, offset: int) -> int:
    found = _PUNCTUATION.match(text, offset)
    return found.end() if found else offset


class _JsonNode(Node):
    """Finds its children only when asked, so that the bulk of a large job is never indexed."""

    __slots__ = ("_text",)

    def __init__(self, text: str, value: Any, start: int, end: int) -> None:
        super().__init__(value, start, end, {"{": FLOW, "[": FLOW, '"': '"'}.get(text[start], ""))
        self._text = text

    @property
    def children(self) -> Sequence[Node]:
        if self.style == FLOW and not self._children:
            nodes = list(self._scan())
            if isinstance(self.value, dict):
                for key, node in zip(nodes[::2], nodes[1::2], strict=True):
                    node.key = key
                nodes = nodes[1::2]
            self._children = nodes
        return self._children

    def _scan(self) -> Iterator[Node]:
        end = self.start + 1
        while (start := _skip(self._text, end)) < self.end - 1:
            value, end = _decode_at(self._text, start)
            yield _JsonNode(self._text, value, start, end)
