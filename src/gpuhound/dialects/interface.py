"""What a dialect is: a way to write workloads. It knows syntax, and nothing about a project."""

from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path
from typing import Protocol, Self

from msgspec import Struct

from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit, Finding, Option, instructions
from gpuhound.model.text.commands import Remedy
from gpuhound.model.workload import Release, Setting, Workload


class Input(Struct, frozen=True, kw_only=True):
    """Something to check: a file's content, pasted text, or the words of one command."""

    name: str
    """For messages and addresses."""
    data: bytes = b""
    words: tuple[str, ...] = ()
    path: Path | None = None
    """The file that `data` is from."""
    location: str | None = None
    """The region of a job that does not state its own."""
    include: Callable[[str], "Input"] | None = None
    """Reads a file that the input refers to; - is standard input."""
    environment: Container[str] = ()
    """The names of the environment's variables."""
    setting: Callable[[str], str | None] = lambda name: None
    """Looks up one of the user's gcloud properties."""


class Item(Struct, frozen=True, kw_only=True):
    """One workload of a document."""

    address: str
    """FILE:LINE, which a loop repeats, or a resource's address."""
    workload: Workload | None
    """None if it makes nothing, or could not be understood; `findings` then say which."""
    dialect: "Dialect"
    """The one that words its remedies."""
    project: str | None = None
    """Where the input names one."""
    findings: tuple[Finding, ...] = ()
    """What is wrong with the way in which it is written."""
    read_only: frozenset[Setting] = frozenset()
    """Settings that stand somewhere else, such as in a template."""
    template: Workload | None = None
    """Its instance template, where the input itself makes that."""
    releases: Release | None = None
    """What it deletes or stops first."""
    temporary: bool = False
    """It has to fit, and is gone before the next item is made."""
    conditions: frozenset[tuple[str, bool]] = frozenset()
    """What must be true, or false, for it to run."""

    def excludes(self, other: "Item") -> bool:
        """The two never hold quota at the same time."""
        return any((name, not holds) in self.conditions for name, holds in other.conditions)


class Document(Protocol):
    @property
    def items(self) -> Sequence[Item]:
        """In the order in which they draw on quota."""

    @property
    def written(self) -> Input:
        """What it was read from, with any edits. A command has `words`, and anything else has `data`."""

    def edited(self, edits: Mapping[str, Sequence[Edit]]) -> Self:
        """With the edits for each address. One that cannot be written raises InputError."""


class Dialect:
    """A subclass overrides what it can do."""

    name: str
    most_bytes = 4 * 2**20
    """A larger input is not offered to it."""
    addressed = False
    """Its items are listed by address, even if there is only one."""

    def recognises(self, given: Input) -> bool:
        return False

    def read(self, given: Input) -> Document:
        """Bad input raises InputError."""
        raise InputError(f"{given.name} cannot be read as {self.name}.")

    vm_settings: tuple[str, ...] = ()
    """The fields of `VmSettings` that it emits."""

    def workload(self, plain: Workload) -> Workload:
        """A plain VM, as the service that this dialect writes for would make it."""
        return plain

    def emit(self, option: Option, workload: Workload) -> str | None:
        """What creates the workload as this option. None if that cannot be written."""
        return None

    def cautions(self, workload: Workload) -> list[Finding]:
        """What to know before using what `emit` wrote."""
        return []

    def spell(self, edit: Edit) -> str:
        """The edit as an instruction, with no full stop."""
        return str(edit)

    def remedy(self, finding: Finding) -> Remedy:
        """In the words of this dialect."""
        return instructions(finding.edits, self.spell) if finding.edits else finding.next_step
