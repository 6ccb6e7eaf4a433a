"""The steps of one input, and the runs of them that can be assessed at once."""

from collections.abc import Iterable
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.engine.interface import service_of
from gpuhound.model.findings import Finding
from gpuhound.model.workload import Release, Workload

Names = tuple[str, ...]


class Step(Struct, frozen=True, kw_only=True):
    workload: Workload | None
    """None if it only gives something back, or could not be resolved."""
    syntax: tuple[Finding, ...] = ()
    """What is wrong with it already."""
    releases: Release | None = None
    temporary: bool = False
    """It has to fit, and is gone before the next step."""
    address: str = ""

    @property
    def released(self) -> Workload | None:
        return self.releases.workload if self.releases else None


class Run(Struct, frozen=True):
    """Steps in a row that differ only in the names of their VMs."""

    project: str
    step: Step
    names: list[Names]

    def merged(self, start: int = 0, count: int | None = None) -> Step:
        """One step with the VMs of all, or of some."""
        names = self.names[start : count and start + count]
        workload, releases = self.step.workload, self.step.releases
        workload = workload and replace(workload, vms=workload.vms * len(names), names=tuple(chain(*names)))
        if releases:
            releases = replace(releases, workload=replace(releases.workload, vms=releases.workload.vms * len(names)))
        return replace(self.step, workload=workload, releases=releases)


def in_runs(steps: Iterable[tuple[str, Step]]) -> list[Run]:
    """Each step comes with its project."""
    runs: list[Run] = []
    last, taken = None, set[str]()
    for project, step in steps:
        names = step.workload.names if step.workload else ()
        key = project, step.workload and replace(step.workload, names=()), step.syntax, step.releases, step.temporary
        if key == last and taken.isdisjoint(names) and all(map(_adds_up, filter(None, (step.workload, step.released)))):
            runs[-1].names.append(names)
        else:
            runs.append(Run(project, step, [names]))
            taken.clear()
        last = key
        taken.update(names)
    return runs


def _adds_up(workload: Workload) -> bool:
    """Whether several of it come to the same as one with all their VMs."""
    if not workload.vms or workload.booking or workload.min_vms:
        return False
    service = service_of(workload)
    shares_a_disk = workload.vm_setup.existing_disks or any(disk.name for disk in workload.disks)
    return service.direct and not (service.checks or shares_a_disk) and len(workload.places.zones) == 1
