"""What every value in an answer can do."""

from datetime import date
from enum import Enum
from typing import Any

from msgspec import Struct, structs, to_builtins

LONGEST_TEXT, LONGEST_REPR = 80, 400


class Result(Struct, frozen=True):
    def to_dict(self) -> dict[str, Any]:
        """Its fields as in the JSON: only dicts, lists, strings, numbers, booleans and None."""
        fields: dict[str, Any] = _with_lists(to_builtins(self))
        return fields

    def __repr__(self) -> str:
        """Short enough for a notebook: what is unset is left out, and what is nested is only counted."""
        values = ((each.name, getattr(self, each.name), each.default) for each in structs.fields(self))
        parts = [f"{name}={_brief(value)}" for name, value, default in values if value not in (default, None, {})]
        shown: list[str] = []
        while parts and sum(map(len, shown)) + len(parts[0]) <= LONGEST_REPR:
            shown.append(parts.pop(0))
        return f"{type(self).__name__}({', '.join([*shown, '...'] if parts else shown)})"


def _with_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_lists(each) for key, each in value.items()}
    return [_with_lists(each) for each in value] if isinstance(value, list | tuple) else value


def _brief(value: object) -> str:
    if isinstance(value, Enum | date):
        value = to_builtins(value)
    if isinstance(value, str):
        return repr(value if len(value) <= LONGEST_TEXT else f"{value[:LONGEST_TEXT]}...")
    if isinstance(value, tuple | dict | frozenset):
        nested = any(isinstance(each, Struct) for each in value)
        return f"<{len(value)}>" if nested or len(text := repr(value)) > LONGEST_TEXT else text
    return text if len(text := repr(value)) <= 2 * LONGEST_TEXT else f"{type(value).__name__}(...)"
