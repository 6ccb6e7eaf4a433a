"""The `fields` parameter, and JSON encoding."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from fakecloud.errors import ApiError

# Each selected key, with the mask for its value. None selects all of a value.
Mask = tuple[tuple[str, "Mask"], ...] | None


class Shared:
    """A value that never changes, so that it is trimmed and encoded once for each mask."""

    def __init__(self, build: Callable[[], Any]) -> None:
        self._build = build
        self._encoded: dict[Mask, bytes] = {}

    def encoded(self, mask: Mask) -> bytes:
        if mask not in self._encoded:
            self._encoded[mask] = encode(self._build(), mask)
        return self._encoded[mask]


_ENCODER = msgspec.json.Encoder(enc_hook=lambda shared: msgspec.Raw(shared.encoded(None)))


def encode(value: Any, mask: Mask = None) -> bytes:
    return value.encoded(mask) if isinstance(value, Shared) else _ENCODER.encode(_trim(value, mask))


def _trim(value: Any, mask: Mask) -> Any:
    if mask is None:
        return value
    if isinstance(value, Shared):
        return msgspec.Raw(value.encoded(mask))
    if isinstance(value, list):
        return [_trim(item, mask) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for selected, inner in mask:
        for key in value if selected == "*" else (selected,) if selected in value else ():
            part = value[key] if inner is None else _trim(value[key], inner)
            if inner is None or part != {}:  # Google leaves out an object of which nothing was selected
                kept[key] = part
    return kept


@lru_cache(maxsize=256)
def parse(text: str) -> Mask:
    if not text:
        return None
    tokens = [*re.findall(r"[\w*-]+|\S", text), ""][::-1]
    tree: dict[str, Any] = {}
    try:
        _selection(tokens, tree)
        if tokens != [""]:
            raise ValueError
    except (ValueError, IndexError):
        raise ApiError(400, f"Invalid field selection {text}", "invalidParameter") from None
    return _freeze(tree)


def _selection(tokens: list[str], tree: dict[str, Any]) -> None:
    while True:
        node = _child(tree, tokens.pop())
        while tokens[-1] in ("/", "."):
            tokens.pop()
            node = _child(node, tokens.pop())
        if tokens[-1] == "(":
            tokens.pop()
            _selection(tokens, node)
            if tokens.pop() != ")":
                raise ValueError
        else:
            node[""] = {}  # the whole value, whatever else is selected inside it
        if tokens[-1] != ",":
            return
        tokens.pop()


def _child(tree: dict[str, Any], name: str) -> dict[str, Any]:
    if not re.fullmatch(r"[\w-]+|\*", name):
        raise ValueError
    child: dict[str, Any] = tree.setdefault(name, {})
    return child


def _freeze(tree: dict[str, Any]) -> Mask:
    return None if "" in tree else tuple((key, _freeze(inner)) for key, inner in tree.items())
