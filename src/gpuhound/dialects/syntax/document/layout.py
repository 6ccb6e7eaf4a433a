"""New text in the manner of the text around it."""

import json
import re
from typing import Any

from gpuhound.dialects.syntax.document.nodes import FLOW, Node

_SAFE_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z](?:[\w./ -]*\w)?", re.I | re.A)
_FIRST_INDENT = re.compile(r"^([ \t]+)[^\s#]", re.M)
_INDENTED_DASH = re.compile(r"^( *)[^\s#-][^\n]*:\r?\n\1 +- ", re.M)


class Layout:
    """A document's habits: its line ends, its indentation, and whether it is JSON."""

    def __init__(self, text: str, root: Node) -> None:
        self.newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        self.json = root.style == FLOW
        self.multiline = "\n" in text[root.start : root.end]
        indent = _FIRST_INDENT.search(text, root.start)
        # YAML forbids tabs here; and under "- key:", the first indentation is two steps.
        self._step = indent[1] if indent and (self.json or indent[1] in ("   ", "    ")) else "  "
        if not self.json and re.search(r"^ *- |^  \S", text[: indent.start() if indent else 0], re.M):
            self._step = "  "
        self._dash_step = self._step if not self.json and _INDENTED_DASH.search(text) else ""

    def scalar(self, value: Any, quote: str = "") -> str:
        """Quoted as asked, or else only where it has to be."""
        if isinstance(value, str):
            if quote == "'" and value.isprintable():
                return "'" + value.replace("'", "''") + "'"
            if quote != '"' and not self.json and _SAFE_PLAIN.fullmatch(value):
                return value
        return json.dumps(value, ensure_ascii=False, default=str)

    def flow(self, value: Any, indent: str | None = None) -> str:
        """In brackets. Given the indentation of its line, JSON is spread over further lines."""
        if self.json and indent is not None:
            text = json.dumps(value, indent=self._step, ensure_ascii=False, default=str)
            return text.replace("\n", self.newline + indent)
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.scalar(key)}: {self.flow(value[key])}" for key in value) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(self.flow, value)) + "]"
        return self.scalar(value)

    def block(self, value: Any, indent: str) -> str:
        """By indentation. The first line is left for the caller to indent."""
        if not is_filled(value):
            return self.flow(value)
        if isinstance(value, dict):
            entries = [f"{self.scalar(key)}:{self.after_colon(value[key], indent)}" for key in value]
        else:
            entries = [f"- {self.block(item, indent + '  ')}" for item in value]
        return (self.newline + indent).join(entries)

    def after_colon(self, value: Any, indent: str) -> str:
        """The value of a key that is indented like this."""
        if not is_filled(value):
            return f" {self.flow(value)}"
        inner = indent + (self._step if isinstance(value, dict) else self._dash_step)
        return self.newline + inner + self.block(value, inner)


def is_filled(value: Any) -> bool:
    return isinstance(value, (dict, list)) and bool(value)
