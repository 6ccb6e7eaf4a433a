"""From what a resource holds before and after the apply, to what the apply takes and gives back."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.dialects.terraform.context import NEW, Context
from gpuhound.dialects.terraform.plan import Action, Resource
from gpuhound.dialects.terraform.spelling import Spelling
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error
from gpuhound.model.text.words import some
from gpuhound.model.workload import Release, Workload


class Entry(Struct, frozen=True, kw_only=True):
    """One workload of a resource."""

    workload: Workload | None = None
    releases: Release | None = None
    project: str | None = None
    part: str = ""
    """Added to the address of a resource that has several, such as a cluster with node pools."""
    findings: tuple[Finding, ...] = ()
    spelling: Spelling | None = None
    temporary: bool = False
    template: Workload | None = None


class Holding(Struct, frozen=True):
    """A resource before the apply or after it."""

    project: str | None
    identity: tuple[str | None, ...]
    """Its name, and all else that two of its kind must share in order to clash."""
    entries: list[Entry]


Converter: TypeAlias = Callable[[Context, Resource], Iterator[Entry]]
Update: TypeAlias = Callable[[Entry, Entry], Iterator[Entry]]


def changed(resource: Resource, holding: Callable[[bool], Holding], update: Update | None = None) -> Iterator[Entry]:
    """`holding(old)` gives either side. `update` is for a workload that differs between them and is kept."""
    action = resource.action
    before = Holding(None, (), []) if action is Action.CREATE else holding(True)
    after = Holding(None, (), []) if action is Action.DELETE else holding(False)
    old = {each.part: replace(each, project=before.project) for each in before.entries}
    for entry in after.entries:
        entry = replace(entry, project=after.project)
        if action is Action.CREATE_THEN_DELETE:
            clash = (before.project, before.identity) == (after.project, after.identity) and after.identity[0]
            yield replace(entry, findings=(*entry.findings, _name_clash(resource))) if clash else entry
        elif before.project != after.project or not (was := old.pop(entry.part, None)):
            yield entry
        elif action in NEW:
            yield replace(entry, releases=release(was, f"It is replaced{_forced_by(resource)}"))
        elif was.workload != entry.workload:
            yield from (update or resized)(was, entry)
    # What create_before_destroy deletes goes last, so nothing can count on it.
    for was in old.values() if action is not Action.CREATE_THEN_DELETE else ():
        yield Entry(releases=release(was), project=was.project, part=was.part)


def resized(was: Entry, entry: Entry) -> Iterator[Entry]:
    """One that only shrinks needs nothing. Any other is checked whole, in the room that it already holds."""
    old, new = was.workload, entry.workload
    if old and new and new.vms < old.vms and replace(old, vms=new.vms) == new:
        yield replace(entry, workload=None, releases=Release(replace(old, vms=old.vms - new.vms)))
    else:
        yield replace(entry, releases=release(was))


def release(entry: Entry, gap: str | None = None) -> Release | None:
    return Release(entry.workload, gap) if entry.workload and not entry.temporary else None


def _forced_by(resource: Resource) -> str:
    paths = resource.change.replace_paths or ()
    names = list(dict.fromkeys(".".join(step for step in path if isinstance(step, str)) for path in paths))
    return f", because of a change to {some(names)}" if names else ""


def _name_clash(resource: Resource) -> Finding:
    message = f"It is replaced{_forced_by(resource)}, and the new one is created first, under the same name."
    remedy = "Undo that change, remove create_before_destroy, or change the name."
    return error(codes.ALREADY_EXISTS, message, remedy)
