"""Persistent disks with no running VM: those made on their own, and those of a stopped VM."""

from gpuhound.engine.interface import Service
from gpuhound.engine.quota.demands import Demand
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.model.workload import Setting, Workload


class Disks(Service, frozen=True):
    def demands(self, workload: Workload, region: str, ledger: Ledger) -> list[Demand]:
        return [each for each in super().demands(workload, region, ledger) if each.setting is Setting.DISKS]
