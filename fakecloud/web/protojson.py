"""Read a body as Google's protobuf JSON parser does: either spelling of a field, and no unknown ones."""

import re
from typing import Any

from fakecloud.errors import ApiError, Json


def read(schemas: Json, kind: str, value: Any, where: str) -> Any:
    """Return the value in canonical form. `kind` is written as in data/batch.toml."""
    if kind.startswith("[]") and isinstance(value, list):
        return [read(schemas, kind[2:], item, f"{where}[{index}]") for index, item in enumerate(value)]
    if kind.startswith("{}") and isinstance(value, dict):
        return {key: read(schemas, kind[2:], item, f"{where}.{key}") for key, item in value.items()}
    if kind in schemas and isinstance(value, dict):
        return _message(schemas, kind, value, where)
    if (scalar := _scalar(kind, value)) is None:
        raise ApiError(400, f"Invalid value at '{where}' ({kind}), {value!r}")
    return scalar


def _message(schemas: Json, kind: str, value: Json, where: str) -> Json:
    message = {}
    for key, item in value.items():
        name = re.sub(r"_([a-z])", lambda match: match[1].upper(), key)
        if name not in schemas[kind] or name in message:
            why = "Field is set twice." if name in message else "Cannot find field."
            raise ApiError(400, f"Invalid JSON payload received. Unknown name \"{key}\" at '{where}': {why}")
        if item is not None:
            message[name] = read(schemas, schemas[kind][name], item, f"{where}.{key}")
    return message


def _scalar(kind: str, value: Any) -> Any:
    if kind in ("int32", "int64") and re.fullmatch(r"-?\d+", str(value)):
        return int(value) if kind == "int32" else str(value)
    if "|" in kind and type(value) is int:
        return _enum_name(kind.split("|"), value)
    if isinstance(value, bool):
        return value if kind == "boolean" else None
    if not isinstance(value, str):
        return None
    valid = kind == "string" or (kind == "duration" and re.fullmatch(r"\d+(\.\d+)?s", value))
    return value if valid or ("|" in kind and value in kind.split("|")) else None


def _enum_name(names: list[str], number: int) -> str | None:
    """Google's Python clients send enums as numbers. The reference lists the names in that order."""
    return names[number] if 0 <= number < len(names) else None
