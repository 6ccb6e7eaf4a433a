"""Change a text so that it reads as other data, touching as little of it as can be.

One difference is fixed at a time, and the text is parsed again after each. So the result is
proven by the parser, and repeated keys, aliases and merges need next to no care of their own:
whatever still differs because of them is simply the next difference.
"""

import re
from typing import Any

from gpuhound.dialects.syntax.document.layout import Layout, is_filled
from gpuhound.dialects.syntax.document.nodes import ALIAS, BLOCK, FLOW, PAIR, MalformedError, Node, line_end, line_start
from gpuhound.dialects.syntax.document.parse import parse

_MOST_STEPS = 100
_ANCHOR = re.compile(r"&[\w-]+[ \t]+")
_COMMA = re.compile(r"(?:\s|#[^\n]*+)*+,")
_REST_OF_LINE = re.compile(r"[ \t]*(?:#[^\n]*)?(?:\r?\n|\Z)")
_BLANKS = re.compile(r"[ \t]*")


def rewrite(text: str, root: Node, wanted: Any) -> tuple[str, Node]:
    """The new text and its root. Raises MalformedError rather than return anything but `wanted`."""
    for _ in range(_MOST_STEPS):
        if _same(root.value, wanted):
            return text, root
        text = _Splicer(text, root).fix(root, None, wanted)
        root = parse(text)
    raise MalformedError("the change has no effect")


def _same(old: Any, new: Any) -> bool:
    return old is new or bool(old == new)  # NaN is only ever itself.


class _Splicer:
    """Each method returns the text after one change."""

    def __init__(self, text: str, root: Node) -> None:
        self.text = text
        self.layout = Layout(text, root)

    def fix(self, node: Node, parent: Node | None, wanted: Any) -> str:
        if node.style != ALIAS and is_filled(node.value) and is_filled(wanted):
            if isinstance(node.value, list) and isinstance(wanted, list):
                return self._fix_list(node, wanted)
            if isinstance(node.value, dict) and isinstance(wanted, dict):
                return self._fix_mapping(node, parent, wanted)
        return self._replace(node, parent, wanted)

    def _fix_mapping(self, node: Node, parent: Node | None, wanted: dict[str, Any]) -> str:
        if node.style == PAIR and node.value.keys() != wanted.keys():
            return self._replace(node, parent, wanted)
        changed = [key for key in wanted if key not in node.value or not _same(node.value[key], wanted[key])]
        if changed:
            # In the order of the text, so that an anchor is fixed before its aliases are checked.
            written = {child.key.value: child for child in node.children if child.key}
            if key := next((key for key in written if key in changed), None):
                return self.fix(written[key], node, wanted[key])
            return self._add(node, {changed[0]: wanted[changed[0]]})
        surplus = node.child(next(key for key in node.value if key not in wanted))
        return self._remove(surplus, node) if surplus else self._replace(node, parent, wanted)

    def _fix_list(self, node: Node, wanted: list[Any]) -> str:
        shared = min(len(node.value), len(wanted))
        index = next((i for i in range(shared) if not _same(node.value[i], wanted[i])), shared)
        if index == len(node.value):
            return self._add(node, [wanted[index]])
        if len(node.value) > len(wanted):
            return self._remove(node.children[index], node)
        return self.fix(node.children[index], node, wanted[index])

    def _replace(self, node: Node, parent: Node | None, value: Any) -> str:
        text, layout = self.text, self.layout
        is_inline = node.start < node.end and node.style not in (BLOCK, "|", ">")
        in_block = parent is not None and parent.style == BLOCK
        if not in_block or (is_inline and (node.style == FLOW or not is_filled(value))):
            anchor = _ANCHOR.match(text, node.start, node.end)
            if is_filled(value):
                new = layout.flow(value, self._margin(node.entry_start) if layout.multiline else None)
            else:
                new = layout.scalar(value, node.style)
            gap = " " if node.start == node.end else ""
            return self._put(anchor.end() if anchor else node.start, node.end, gap + new)
        end = self._content_end(node)
        if not node.key:
            return self._put(node.start, end, layout.block(value, self._column(node.start)))
        new = layout.after_colon(value, self._column(node.key.start))
        if is_filled(value):  # A comment stays on the line of its key.
            new, end = text[end : line_end(text, end)] + new, line_end(text, end)
        return self._put(node.key.end, end, f":{new}")

    def _add(self, node: Node, entry: dict[str, Any] | list[Any]) -> str:
        if node.style == FLOW:
            return self._add_to_flow(node, entry)
        last, newline = node.children[-1], self.layout.newline
        start = self._block_start(last)
        indent = self._column(start)
        new = self.layout.block(entry, indent)
        if not _ends_in_block_scalar(last):
            return self._insert(line_end(self.text, last.end), newline + indent + new)
        if self.text[last.end - 1] == "\n":
            return self._insert(last.end, indent + new + newline)
        # A line break after the script that ends the file would become part of it.
        return self._insert(start, new + newline + indent)

    def _add_to_flow(self, node: Node, entry: dict[str, Any] | list[Any]) -> str:
        text, layout, last = self.text, self.layout, node.children[-1]
        indent = self._margin(last.entry_start) if self._starts_line(last.entry_start) else None
        if isinstance(entry, list):
            new = layout.flow(entry[0], indent)
        else:
            ((key, value),) = entry.items()
            quote = last.key.style if last.key else ""
            new = f"{layout.scalar(key, quote)}: {layout.flow(value, indent)}"
        if indent is None:
            return self._insert(last.end, f", {new}")
        if isinstance(entry, list):
            return self._insert(last.end, f",{layout.newline}{indent}{new}")
        # Ahead of the last entry and its comments, no line that is there needs a comma.
        at = line_start(text, last.entry_start)
        while text[(above := line_start(text, at - 1)) : at].lstrip().startswith("#"):
            at = above
        return self._insert(at, f"{indent}{new},{layout.newline}")

    def _remove(self, node: Node, parent: Node) -> str:
        if parent.style == BLOCK:
            start, end = self._block_start(node), self._content_end(node)
            if self._starts_line(start):
                return self._cut(start, end)
            # The next key moves up beside the dash.
            return self._put(start, self._past(_BLANKS, self._past(_REST_OF_LINE, end)), "")
        if comma := _COMMA.match(self.text, node.end):
            return self._cut(node.entry_start, self._past(_BLANKS, comma.end()))
        previous = parent.children[parent.children.index(node) - 1]
        after_comma = self._past(_COMMA, previous.end)
        if "\n" not in self.text[after_comma : node.entry_start]:
            return self._put(after_comma - 1, node.end, "")
        rest = self._cut(node.entry_start, node.end)
        return rest[: after_comma - 1] + rest[after_comma:]

    def _cut(self, start: int, end: int) -> str:
        """Remove a span, and its lines too if nothing else is on them."""
        rest = _REST_OF_LINE.match(self.text, end)
        if not rest or not self._starts_line(start):
            return self._put(start, end, "")
        shortened = self._put(line_start(self.text, start), rest.end(), "")
        return shortened if rest[0].endswith("\n") else shortened.removesuffix(self.layout.newline)

    def _block_start(self, node: Node) -> int:
        """Where its key or its dash is."""
        return node.key.start if node.key else max(self.text.rfind("-", 0, node.start), 0)

    def _content_end(self, node: Node) -> int:
        """A block scalar's own end lies past the line breaks that follow it."""
        return len(self.text[: node.end].rstrip()) if _ends_in_block_scalar(node) else node.end

    def _starts_line(self, offset: int) -> bool:
        return not self.text[line_start(self.text, offset) : offset].strip()

    def _margin(self, offset: int) -> str:
        start = line_start(self.text, offset)
        return self.text[start : self._past(_BLANKS, start)]

    def _column(self, offset: int) -> str:
        return " " * (offset - line_start(self.text, offset))

    def _past(self, pattern: re.Pattern[str], offset: int) -> int:
        found = pattern.match(self.text, offset)
        return found.end() if found else offset

    def _insert(self, offset: int, new: str) -> str:
        return self._put(offset, offset, new)

    def _put(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]


def _ends_in_block_scalar(node: Node) -> bool:
    while node.style == BLOCK:
        node = node.children[-1]
    return node.style in ("|", ">")
