"""Paths into the data of a job, which Google takes in camelCase or snake_case. The data given is never changed."""

import re
from typing import Any

from gpuhound.model.errors import InputError

KeyPath = tuple[str | int, ...]
_TWO_WORDS = re.compile(r"[a-z]+(?:_[a-z]|[A-Z])")


def snake(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def path_text(path: KeyPath) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:60]}" for step in path)
    return "".join(steps).removeprefix(".") or "the top level"


def written_path(data: Any, path: KeyPath) -> tuple[KeyPath, KeyPath, Any]:
    """Follow a path through data as it was written: in either spelling, with lone values for lists.

    Returns the steps taken, the part of the path that is not there, and the value reached.
    """
    taken: list[str | int] = []
    for done, step in enumerate(path):
        found: str | int | None = None
        if isinstance(step, str) and isinstance(data, dict):
            found = next((key for key in reversed(data) if key in (step, snake(step))), None)
        elif isinstance(step, int) and isinstance(data, list):
            found = step if step < len(data) else None
        elif step == 0 and data is not None:
            continue
        if found is None:
            return tuple(taken), path[done:], data
        taken.append(found)
        data = data[found]
    return tuple(taken), (), data


def with_value(data: Any, path: KeyPath, value: Any) -> Any:
    """Set a field, making the parents that it lacks."""
    taken, missing, old = written_path(data, path)
    if isinstance(value, str) or (type(value) is int and isinstance(old, str) and not missing):
        value = str(value)
    for step in reversed(missing):
        value = [value] if isinstance(step, int) else {step: value}
    if _prefers_snake(data, taken):
        value = _in_snake(value)
    if missing and isinstance(value, list) and old is not None:
        value = [*(old if isinstance(old, list) else [old]), *value]
    elif missing and isinstance(old, dict):
        value = old | value
    elif missing and old not in (None, "", []):
        raise InputError(f"{path_text(taken)} is not a mapping, and an edit would overwrite it.", "Fix it by hand.")
    return _replaced(data, taken, value)


def without(data: Any, path: KeyPath) -> Any:
    taken, missing, _ = written_path(data, path)
    if missing:
        return data
    parent = written_path(data, taken[:-1])[2].copy()
    del parent[taken[-1]]
    data = _replaced(data, taken[:-1], parent)
    return without(data, path) if isinstance(path[-1], str) else data  # It may stand in both spellings.


def _replaced(data: Any, path: KeyPath, value: Any) -> Any:
    if not path:
        return value
    copy = data.copy()
    copy[path[0]] = _replaced(data[path[0]], path[1:], value)
    return copy


def _prefers_snake(data: Any, path: KeyPath) -> bool:
    """Whether snake_case prevails in the nearest object whose keys tell."""
    for depth in range(len(path), -1, -1):
        neighbours = written_path(data, path[:depth])[2]
        if isinstance(neighbours, dict):
            votes = ["_" in key for key in neighbours if _TWO_WORDS.match(key)]
            if votes:
                return sum(votes) * 2 > len(votes)
    return False


def _in_snake(value: Any) -> Any:
    if isinstance(value, dict):
        return {snake(key): _in_snake(item) for key, item in value.items()}
    return list(map(_in_snake, value)) if isinstance(value, list) else value
