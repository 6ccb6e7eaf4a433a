"""The fields of a Batch v1 job, and paths among them."""

import json
from collections.abc import Iterator
from pathlib import Path

from gpuhound.dialects.syntax.document.paths import KeyPath, snake

MESSAGES: dict[str, dict[str, str]] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
"""Message -> field -> type: a message, [item], {value}, string, boolean, int32, int64, enum or output."""

GROUP: KeyPath = ("taskGroups", 0)
RESOURCES: KeyPath = (*GROUP, "taskSpec", "computeResource")
ALLOCATION: KeyPath = ("allocationPolicy",)
LOCATIONS: KeyPath = (*ALLOCATION, "location", "allowedLocations")
PLACEMENT: KeyPath = (*ALLOCATION, "placement")
INSTANCE: KeyPath = (*ALLOCATION, "instances", 0)
POLICY: KeyPath = (*INSTANCE, "policy")
ACCELERATOR: KeyPath = (*POLICY, "accelerators", 0)


_CAMEL = {snake(name): name for fields in MESSAGES.values() for name in fields}


def camel(key: str) -> str:
    """The REST name of a field in either spelling. Any other key is left as it is."""
    return _CAMEL.get(key, key)


def home_of(name: str, near: KeyPath) -> KeyPath | None:
    """The object nearest to `near` that has a field of this name."""

    def distance(home: KeyPath) -> tuple[int, int]:
        shared = [mine == theirs for mine, theirs in zip(_names(home), _names(near), strict=False)]
        return -[*shared, False].index(False), len(home)

    homes = [path for path, message in _objects((), "Job") if MESSAGES[message].get(name, "output") != "output"]
    return min(homes, key=distance, default=None)


def _names(path: KeyPath) -> list[str]:
    return [camel(step) for step in path if isinstance(step, str)]


def _objects(path: KeyPath, message: str) -> Iterator[tuple[KeyPath, str]]:
    yield path, message
    for name, kind in MESSAGES[message].items():
        if (inner := kind.strip("[]")) in MESSAGES:
            yield from _objects((*path, name, 0) if inner != kind else (*path, name), inner)
