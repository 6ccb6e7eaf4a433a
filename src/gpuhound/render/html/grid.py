"""The grid of GPUs by region."""

from collections.abc import Sequence
from typing import NamedTuple

from gpuhound.model.answers.report import Cell, Room
from gpuhound.model.findings import Verdict
from gpuhound.model.hardware import gpu_facts


class Row(NamedTuple):
    region: str
    cells: list[list[Cell]]
    """For each GPU, one for each purchase model. Empty where the region does not offer it."""


class Grid(NamedTuple):
    """The rows and columns are the same for every purchase model, so that a switch moves nothing."""

    gpus: list[str]
    rows: list[Row]
    blocked: list[Row]
    """The regions where everything is blocked, unless that would be all of them."""


class Group(NamedTuple):
    room: Room
    projects: list[str]
    rest: bool
    """These are all the projects that no other group names."""


def grid(cells: Sequence[Cell]) -> Grid:
    at: dict[tuple[str, str], list[Cell]] = {}
    for cell in cells:
        at.setdefault((cell.region, cell.gpu), []).append(cell)
    usable = {cell.gpu for cell in cells if cell.best.verdict.usable}
    gpus = sorted({cell.gpu for cell in cells}, key=lambda gpu: (gpu not in usable, gpu_facts(gpu).memory_gb or 0, gpu))
    regions = {cell.region for cell in cells}
    may_work = {cell.region for cell in cells if cell.best.verdict is not Verdict.BLOCKED} or regions

    def rows(names: set[str]) -> list[Row]:
        return [Row(region, [at.get((region, gpu), []) for gpu in gpus]) for region in sorted(names)]

    return Grid(gpus, rows(may_work), rows(regions - may_work))


def groups(cell: Cell, projects: int) -> list[Group]:
    """The projects that can use a cell, by room. Where all `projects` can, the most common room needs no names."""
    alike: dict[Room, list[str]] = {}
    for project, room in sorted(cell.rooms.items()):
        alike.setdefault(room, []).append(project)
    common = max(alike.values(), key=len) if len(cell.rooms) == projects else []
    found = (Group(room, names, rest=names is common and len(names) > 1) for room, names in alike.items())
    return sorted(found, key=lambda group: (group.rest, group.room.rank))
