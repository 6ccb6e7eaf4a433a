"""The commands that can be checked, and how one is recognised."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple

from gpuhound.dialects.call import Call
from gpuhound.dialects.gcloud import table
from gpuhound.dialects.interface import Document
from gpuhound.dialects.syntax.flags import Flags

COMMANDS = {
    "gcloud compute instances create": "gcloud.commands:INSTANCES",
    "gcloud compute instances bulk create": "gcloud.commands:INSTANCES",
    "gcloud compute instance-templates create": "gcloud.commands:TEMPLATE",
    "gcloud compute reservations create": "gcloud.commands:RESERVATION",
    "gcloud compute future-reservations create": "gcloud.commands:FUTURE_RESERVATION",
    "gcloud batch jobs submit": "batch.submit:read_submit",
    "gcloud container node-pools create": "gke.dialect:POOL",
    "gcloud container clusters create": "gke.dialect:CLUSTER",
    "gcloud ai custom-jobs create": "vertex.command:read_create",
    "dsub": "dsub.dialect:read_command",
    "wb app create gcp": "wb:APP",
}
"""Each one's reader in `dialects`, which turns a `Call` into a `Document`. gcloud's also need to be in `flags.json`."""
PROGRAMS = "|".join(dict.fromkeys(name.split()[0] for name in COMMANDS))
_PROGRAM = re.compile(rf"!?(?:.*[/\\])?({PROGRAMS})(?:\.cmd|\.exe|\.ps1)?")


class Command(NamedTuple):
    """Any command of those programs."""

    path: tuple[str, ...]
    """The program and the operands, without gcloud's track."""
    track: str
    flags: Flags
    name: str | None = None
    """Its key in COMMANDS."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.path[len((self.name or "").split()) :]

    @property
    def spec(self) -> table.CommandSpec | None:
        return table.command_spec(self.name) if self.name and self.is_gcloud else None

    @property
    def is_gcloud(self) -> bool:
        return self.path[0] == "gcloud"

    @property
    def reader(self) -> Callable[[Call], Document]:
        module, _, name = COMMANDS[self.name or ""].partition(":")
        found: Callable[[Call], Document] = getattr(import_module(f"gpuhound.dialects.{module}"), name)
        return found


def identify(words: Sequence[str]) -> Command | None:
    """None for another program, and for a call for help."""
    if not words or words[0].startswith("-") or not (program := _PROGRAM.fullmatch(visible(words[0]))):
        return None
    command = _parsed(program[1], Flags(words, table.switches(None)))
    if command.flags.last("--help", "-h"):
        return None
    plain = [visible(word) for word in command.path[:6]]
    name = next((name for name in COMMANDS if plain[: len(own := name.split())] == own), None)
    if name and command.is_gcloud:
        command = _parsed(program[1], Flags(words, table.switches(name)))
    return command._replace(name=name)


def _parsed(program: str, flags: Flags) -> Command:
    _, *rest = flags.operands
    track = rest.pop(0) if rest[:1] in (["alpha"], ["beta"], ["preview"]) else "ga"
    return Command((program, *rest), track, flags)


def visible(word: str) -> str:
    return word if word.isascii() else "".join(each for each in word if unicodedata.category(each) != "Cf")
