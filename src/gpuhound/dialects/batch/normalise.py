"""Check a job against the schema, and bring it into the one form that the REST API documents."""

from typing import Any

from msgspec import Struct

from gpuhound.dialects.batch.schema import MESSAGES, camel
from gpuhound.dialects.syntax.common import whole_number
from gpuhound.dialects.syntax.document.nodes import Repeating
from gpuhound.dialects.syntax.document.paths import KeyPath
from gpuhound.model.workload import SKIP_QUOTA_LABEL


class Flaw(Struct, frozen=True):
    path: KeyPath
    value: Any = None
    expected: str = ""
    """The type that a value should have had, or the message in which a key is unknown."""


class Normalised:
    """The REST body, and what was amiss on the way. A value of the wrong type is kept as it is."""

    def __init__(self, job: dict[str, Any]) -> None:
        self.unknown_keys: list[Flaw] = []
        self.wrong_types: list[Flaw] = []
        self.repeated_keys: list[Flaw] = []
        self.unwrapped: list[Flaw] = []
        """Lone values that gcloud does not make into lists, because it knows no snake_case."""
        self.skip_labels: list[KeyPath] = []
        """Wherever the label that skips the quota check stands."""
        self.body: dict[str, Any] = self._value(job, "Job", ())

    def _value(self, value: Any, kind: str, path: KeyPath) -> Any:
        if kind == "string" and isinstance(value, str):
            return value
        if kind[0] == "[":
            return self._list(value, kind[1:-1], path)
        if isinstance(value, dict) and (kind in MESSAGES or kind[0] == "{"):
            if isinstance(value, Repeating):
                self.repeated_keys += [Flaw((*path, key)) for key in value.repeated]
            if SKIP_QUOTA_LABEL in value:
                self.skip_labels.append((*path, SKIP_QUOTA_LABEL))
            if kind in MESSAGES:
                return self._message(value, kind, path)
            return {key: self._value(item, kind[1:-1], (*path, key)) for key, item in value.items()}
        if kind in ("int32", "int64") and (number := whole_number(value)) is not None:
            return str(number) if kind == "int64" else number
        if (kind, type(value)) not in (("boolean", bool), ("enum", str), ("enum", int)):
            self.wrong_types.append(Flaw(path, value, kind))
        return value

    def _list(self, value: Any, kind: str, path: KeyPath) -> list[Any]:
        if not isinstance(value, list):
            if any(isinstance(step, str) and camel(step) != step for step in path):
                self.unwrapped.append(Flaw(path))
            value = [value]
        return [self._value(item, kind, (*path, index)) for index, item in enumerate(value)]

    def _message(self, value: dict[str, Any], message: str, path: KeyPath) -> dict[str, Any]:
        fields, body = MESSAGES[message], {}
        for key, item in value.items():
            name = camel(key)
            if name not in fields:
                self.unknown_keys.append(Flaw((*path, key), item, message))
                if isinstance(item, dict) and SKIP_QUOTA_LABEL in item:
                    self.skip_labels.append((*path, key, SKIP_QUOTA_LABEL))
                if item is not None:
                    body[key] = item
            elif item is not None and fields[name] != "output":
                if name in body:
                    self.repeated_keys.append(Flaw((*path, key)))
                body[name] = self._value(item, fields[name], (*path, key))
        return body
