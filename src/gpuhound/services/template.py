"""An instance template, which describes VMs and makes none."""

from collections.abc import Callable
from typing import ClassVar

from msgspec.structs import replace

from gpuhound.engine.interface import Service
from gpuhound.engine.quota.demands import Demand
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.workload import Workload


class Template(Service, frozen=True, kw_only=True):
    """It fits where some zone could run such a VM. It takes no quota and no reservation's slot."""

    chooses_zone: ClassVar[bool] = True

    def with_defaults(self, workload: Workload, setting: Callable[[str], str | None]) -> Workload:
        return workload

    def resolved(self, workload: Workload, snapshot: Snapshot) -> Workload:
        return replace(workload, vms=0)

    def demands(self, workload: Workload, region: str, ledger: Ledger) -> list[Demand]:
        return []
