"""What the reader of a command is given, and the document for a command whose flags hold its whole workload."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.dialects.editing import apply_edits
from gpuhound.dialects.interface import Dialect, Input, Item
from gpuhound.dialects.syntax.flags import Flags
from gpuhound.model.findings import Edit, Finding
from gpuhound.model.workload import Workload


class Call(Struct, frozen=True, kw_only=True):
    """One command, with the script's variables filled in."""

    flags: Flags
    names: tuple[str, ...]
    """The operands after the command's own words."""
    given: Input
    """Its `include` also knows the files that the script writes, and the command's standard input."""
    setting: Callable[[str], str | None]
    """A gcloud property that the script sets, such as compute/zone. One that cannot be known raises InputError."""


class Syntax(NamedTuple):
    dialect: Dialect
    read: Callable[[Call], Workload]
    edit: Callable[[Flags, Workload, Edit], Flags]
    lint: Callable[[Call, Workload], Iterable[Finding]] = lambda call, workload: ()

    def __call__(self, call: Call) -> "CommandDocument":
        return CommandDocument(self, call, self.read(call))


class CommandDocument(Struct, frozen=True):
    syntax: Syntax
    call: Call
    workload: Workload

    @property
    def items(self) -> Sequence[Item]:
        findings = tuple(self.syntax.lint(self.call, self.workload))
        return (
            Item(address=self.call.given.name, workload=self.workload, dialect=self.syntax.dialect, findings=findings),
        )

    @property
    def written(self) -> Input:
        return replace(self.call.given, words=self.call.flags.words)

    def edited(self, edits: Mapping[str, Sequence[Edit]]) -> Self:
        return apply_edits(self, edits.get(self.call.given.name, ()), type(self)._with_edit)

    def _with_edit(self, edit: Edit) -> Self:
        call = replace(self.call, flags=self.syntax.edit(self.call.flags, self.workload, edit))
        return replace(self, call=call, workload=self.syntax.read(call))
