"""Typed access to the fields of a job that decide its verdict."""

from typing import Any

from gpuhound.dialects.batch.lint import LineOf
from gpuhound.dialects.syntax.common import placeholder_in, whole_number
from gpuhound.dialects.syntax.document.paths import KeyPath, path_text
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error
from gpuhound.model.workload import Setting

_MOST_ITEMS = 200


class Fields:
    """Reads a normalised body. A value of the wrong type, which is reported elsewhere, reads as absent."""

    def __init__(self, body: dict[str, Any], line_of: LineOf) -> None:
        self._body = body
        self.line_of = line_of
        self.findings: list[Finding] = []
        self.placeholders: dict[KeyPath, str] = {}
        """Those in the fields that were read."""
        self.unknown: set[Setting] = set()

    def get(self, *path: str | int) -> Any:
        value: Any = self._body
        for depth, step in enumerate(path, 1):
            if isinstance(value, dict):
                value = value.get(step)
            elif isinstance(value, list) and isinstance(step, int) and step < len(value):
                value = value[step]
            else:
                return None
            if placeholder := placeholder_in(value):
                self.placeholders[path[:depth]] = placeholder
                return None
        return value

    def text(self, *path: str | int) -> str | None:
        value = self.get(*path)
        return value if isinstance(value, str) and value else None

    def optional(self, setting: Setting, *path: str | int) -> str | None:
        """Text without which there is still a verdict. A placeholder in it leaves the setting unknown."""
        text = self.text(*path)
        if self.placeholders.pop(path, None):
            self.unknown.add(setting)
        return text

    def flag(self, *path: str | int) -> bool | None:
        value = self.get(*path)
        return value if isinstance(value, bool) else None

    def count(self, *path: str | int) -> int | None:
        """None for zero too, which is how the API leaves a number unset."""
        number = whole_number(self.get(*path)) or 0
        if number < 0:
            self.invalid(path, f"{path_text(path)} is negative.", "Give a number above zero.")
        return number if number > 0 else None

    def items(self, *path: str | int) -> list[KeyPath]:
        """The paths of the members of a list or a map."""
        value = self.get(*path)
        steps = range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
        return [(*path, step) for step in list(steps)[:_MOST_ITEMS]]

    def invalid(self, path: KeyPath, message: str, remedy: str) -> None:
        self.findings.append(error(codes.BATCH_INVALID, message, remedy, line=self.line_of(path) or None))
