"""A command or a shell script, as a document with an item for each command that can be checked."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.dialects.gcloud.usage import misuses
from gpuhound.dialects.interface import Document, Input, Item
from gpuhound.dialects.script import earlier
from gpuhound.dialects.script.commands import Command, identify
from gpuhound.dialects.syntax.shell.state import Invocation
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, Severity


class Part(Struct, frozen=True):
    """One command that is checked, and what the script around it adds."""

    run: Invocation
    command: Command
    document: Document
    address: str
    project: str | None
    findings: tuple[Finding, ...]

    def items(self) -> Iterator[Item]:
        words = self.document.written.words
        command = (identify(words) if words else None) or self.command
        misused = misuses(command.spec, command.track, command.flags, command.names) if command.spec else []
        for item in self.document.items:
            found = (*item.findings, *misused)
            if any(each.code == codes.COMMAND_INVALID and each.severity is Severity.ERROR for each in found):
                found = tuple(each for each in found if each.code != codes.GCLOUD_VERSION)
            yield replace(
                item, address=self.address, project=item.project or self.project, findings=found + self.findings
            )


class Script(Struct, frozen=True):
    given: Input
    parts: tuple[Part, ...]

    @property
    def items(self) -> Sequence[Item]:
        found = [(part.run, part.command, item) for part in self.parts for item in part.items()]
        items = earlier.in_context(found, self.given.name)
        if len(items) == 1 and self.written.words and (self.given.path or found[0][0].line > 1):
            return [_on_line(items[0], found[0][0].line)]
        return items

    @property
    def written(self) -> Input:
        """The only command, or its job file, since that is what gets fixed."""
        return self.parts[0].document.written if len(self.parts) == 1 else self.given

    def edited(self, edits: Mapping[str, Sequence[Edit]]) -> Self:
        def edited(part: Part) -> Part:
            own = {item.address: edits.get(part.address, ()) for item in part.document.items}
            return replace(part, document=part.document.edited(own))

        return replace(self, parts=tuple(map(edited, self.parts)))


def _on_line(item: Item, line: int) -> Item:
    workload = item.workload and replace(item.workload, stated=dict.fromkeys(item.workload.stated, line))
    return replace(item, workload=workload, findings=tuple(replace(each, line=line) for each in item.findings))
