"""The flags of gcloud's commands. scripts/make_gcloud_flags.py derives flags.json from gcloud's own parsers."""

from functools import cache
from pathlib import Path

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

TRACKS = ("ga", "beta", "alpha")


class FlagSpec(Struct, frozen=True):
    switch: bool = False
    optional_value: bool = False
    once: bool = False
    whole_number: bool = False
    choices: tuple[str, ...] = ()
    any_case: bool = False
    """A choice may be written in either case, and with hyphens or underscores."""
    pairs: bool = False
    """Each of its parts has to be KEY=VALUE."""
    keys: tuple[str, ...] = ()
    required_keys: tuple[str, ...] = ()
    track: str = "ga"
    """The first that has it, where the command is in an earlier one."""


class Rule(Struct, frozen=True):
    """Flags from only one of `exclusive` may be given. Or `one_of` is needed: always, or with any of `given`."""

    tracks: tuple[str, ...]
    exclusive: tuple[tuple[str, ...], ...] = ()
    one_of: tuple[str, ...] = ()
    given: tuple[str, ...] = ()


class CommandSpec(Struct, frozen=True):
    tracks: tuple[str, ...]
    flags: dict[str, FlagSpec]
    rules: tuple[Rule, ...]
    fewest_operands: int
    most_operands: int | None


class _Table(Struct):
    release: str
    shared: dict[str, FlagSpec]
    commands: dict[str, Raw]


@cache
def _table() -> _Table:
    return msgspec.json.decode(Path(__file__).with_name("flags.json").read_bytes(), type=_Table)


def release() -> str:
    return _table().release.partition(".")[0]


@cache
def switches(name: str | None) -> dict[str, bool]:
    """Whether each flag of a command stands alone. For None, of the flags that every command takes."""
    flags = command_spec(name).flags if name else _table().shared
    return {flag: spec.switch for flag, spec in flags.items()}


@cache
def command_spec(name: str) -> CommandSpec:
    own = msgspec.json.decode(_table().commands[name.removeprefix("gcloud ")], type=CommandSpec)
    return replace(own, flags=_table().shared | own.flags)
