"""Nodes from libyaml's events, which come some thirty times as fast as a parser's in Python."""

import re
from collections.abc import Callable
from typing import Any

import yaml

from gpuhound.dialects.syntax.document.nodes import (
    ALIAS,
    BLOCK,
    FLOW,
    MAX_BYTES,
    MAX_DEPTH,
    PAIR,
    TOO_DEEP,
    MalformedError,
    Node,
    mapping_of,
)

_TAG = "tag:yaml.org,2002:"
_TYPED = {f"{_TAG}{name}" for name in ("null", "bool", "int", "float", "timestamp")}
_LONGEST_TYPED_SCALAR = 64
_CLOSINGS = (yaml.MappingEndEvent, yaml.SequenceEndEvent)
# gcloud's parser follows YAML 1.1 in these, where PyYAML departs from it.
_SHORT_BOOLEANS = {"y": True, "Y": True, "n": False, "N": False}
_EXPONENT = re.compile(r"[-+]?[0-9][0-9_]*(?:\.[0-9_]*)?[eE][-+]?[0-9]+")


def parse_yaml(text: str) -> Node:
    try:
        return _Composer(text).document()
    except yaml.MarkedYAMLError as error:
        # A bracket or quote that is never closed is noticed at the end, but stands where it opens.
        marks = [mark.index for mark in (error.problem_mark, error.context_mark) if mark]
        offset = next((index for index in marks if index < len(text.rstrip())), 0)
        raise MalformedError(" ".join(filter(None, (error.problem, error.context))), offset) from None
    except yaml.reader.ReaderError as error:
        offset = len(text.encode()[: error.position].decode(errors="ignore"))
        raise MalformedError(str(error.reason), offset) from None


class _Composer:
    def __init__(self, text: str) -> None:
        self._loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(text)
        self._next: Callable[[], Any] = self._loader.get_event
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._expansion = 0
        """The characters that the aliases so far stand for."""

    def document(self) -> Node:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return Node(None, 0, 0)
        root = self._node(self._next(), 0)
        self._next()
        if type(event := self._next()) is not yaml.StreamEndEvent:
            raise MalformedError("a second document starts here", event.start_mark.index)
        return root

    def _node(self, event: Any, depth: int) -> Node:
        kind, before = type(event), self._expansion
        if kind is yaml.ScalarEvent:
            node = Node(self._scalar(event), event.start_mark.index, event.end_mark.index, event.style or "")
        elif kind is yaml.AliasEvent:
            return self._alias(event)
        elif depth > MAX_DEPTH:
            raise MalformedError(TOO_DEEP, event.start_mark.index)
        else:
            node = self._collection(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = node.value, node.end - node.start + self._expansion - before
        return node

    def _scalar(self, event: Any) -> Any:
        text, tag = event.value, event.tag
        if not tag:
            if event.style or len(text) > _LONGEST_TYPED_SCALAR:
                return text
            if text in _SHORT_BOOLEANS:
                return _SHORT_BOOLEANS[text]
            tag = self._loader.resolve(yaml.ScalarNode, text, (True, False))
            if tag not in _TYPED:
                return float(text.replace("_", "")) if _EXPONENT.fullmatch(text) else text
        if tag in (f"{_TAG}str", "!"):
            return text
        try:
            if tag in _TYPED and len(text) <= _LONGEST_TYPED_SCALAR:
                return self._loader.yaml_constructors[tag](self._loader, yaml.ScalarNode(tag, text))
        except (ValueError, LookupError, AttributeError):
            pass
        cause = f"{text[:40]!r} cannot be read as {tag.removeprefix(_TAG)}"
        raise MalformedError(cause, event.start_mark.index)

    def _alias(self, event: Any) -> Node:
        start = event.start_mark.index
        if event.anchor not in self._anchors:
            raise MalformedError(f"*{event.anchor[:40]} refers to no finished anchor", start)
        value, size = self._anchors[event.anchor]
        self._expansion += size
        if self._expansion > MAX_BYTES:
            raise MalformedError(f"its aliases expand to more than {MAX_BYTES >> 20} MB", start)
        return Node(value, start, event.end_mark.index, ALIAS)

    def _collection(self, opening: Any, depth: int) -> Node:
        start, keyed = opening.start_mark.index, isinstance(opening, yaml.MappingStartEvent)
        children = []
        while type(event := self._next()) not in _CLOSINGS:
            key = self._key(event, depth) if keyed else None
            child = self._node(self._next() if keyed else event, depth)
            child.key = key
            children.append(child)
        value = _mapping(children) if keyed else [child.value for child in children]
        if opening.flow_style and children and children[0].entry_start == start:
            return Node(value, start, children[0].end, PAIR, children)
        if opening.flow_style:
            return Node(value, start, event.end_mark.index, FLOW, children)
        # The closing event of a block comes only after the comments that follow it.
        return Node(value, start, children[-1].end, BLOCK, children)

    def _key(self, event: Any, depth: int) -> Node:
        kind = type(event)
        if kind is yaml.ScalarEvent and not event.anchor:  # As written: N and 1 are names here.
            return Node(event.value, event.start_mark.index, event.end_mark.index, event.style or "")
        key = self._node(event, depth)
        if not isinstance(key.value, str):
            raise MalformedError("a key must be text", key.start)
        return key


def _mapping(children: list[Node]) -> dict[str, Any]:
    pairs = []
    inherited: dict[str, Any] = {}
    for child in children:
        assert child.key
        if child.key.value != "<<" or child.key.style:
            pairs.append((child.key.value, child.value))
            continue
        for base in reversed(child.value) if isinstance(child.value, list) else [child.value]:
            if not isinstance(base, dict):
                raise MalformedError("<< can merge only mappings", child.start)
            inherited |= base
    mapping = mapping_of(pairs)
    for key, value in inherited.items():
        mapping.setdefault(key, value)
    return mapping
