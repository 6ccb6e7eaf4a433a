"""What one VM takes from each quota."""

from collections.abc import Iterator

from msgspec import Struct

from gpuhound.engine.quota.ledger import Ledger, Pool
from gpuhound.model.hardware import GLOBAL_GPU_METRIC, LOCAL_SSD_GB, Series, series_of
from gpuhound.model.places import GLOBAL
from gpuhound.model.workload import PREFERRED_DISK, Setting, Workload

_DISK_METRICS = {
    "pd-standard": "DISKS_TOTAL_GB",
    "pd-balanced": "SSD_TOTAL_GB",
    "pd-ssd": "SSD_TOTAL_GB",
    "hyperdisk-balanced": "HDB_TOTAL_GB",
}


class Demand(Struct, frozen=True):
    pool: Pool
    per_vm: int
    setting: Setting | None
    reservable: bool = True
    """A reservation holds this quota for the VMs that consume it."""
    binding: bool = True
    """False where it is not certain that Google enforces it."""

    def of(self, vms: int, prepaid: int) -> int:
        """What so many VMs take, given the slots that hold their quota already."""
        return (max(0, vms - prepaid) if self.reservable else vms) * self.per_vm


def demands(workload: Workload, region: str, ledger: Ledger) -> list[Demand]:
    """The GPU's own pool comes first. A quota that the project has no row for is left out, but for the GPU's own."""
    series = series_of(workload.shape.machine_type)
    found = [*_gpus(workload, region, ledger), *_machine(workload, series, region, ledger)]
    if workload.booking is None:
        found += _surroundings(workload, series, region, ledger)
    elif workload.booking.future:
        calendar = workload.booking.calendar
        # Calendar mode needs no quota, and an ordinary request only from 14 days before its start.
        return [] if calendar else [Demand(each.pool, each.per_vm, each.setting, binding=False) for each in found]
    return found


def _gpus(workload: Workload, region: str, ledger: Ledger) -> Iterator[Demand]:
    if not (gpu := workload.shape.gpu):
        return
    count = workload.shape.gpu_count or 1
    short_lived = workload.time_limited and workload.termination_action == "DELETE" and not workload.may_consume
    pool = ledger.charged(gpu, region, preemptible=workload.model.preemptible or short_lived)
    yield Demand(pool, count, Setting.GPU)
    if pool.alternative:
        yield Demand(pool.alternative, count, Setting.GPU, binding=False)
    if cap := ledger.reported(GLOBAL_GPU_METRIC, GLOBAL):
        yield Demand(cap, count, Setting.GPU)


def _machine(workload: Workload, series: Series, region: str, ledger: Ledger) -> Iterator[Demand]:
    def pool_for(metric: str, preemptible_metric: str) -> Pool | None:
        if workload.model.preemptible:
            return ledger.preferring(preemptible_metric, metric, region)
        return ledger.reported(metric, region)

    shape = workload.shape
    if (machine := ledger.snapshot.machine(shape.machine_type)) and series.cpu_metric:
        # A series that the table lacks is given a CPU metric by guess, which a GPU series would not have.
        binding = not series.cpu_metric.endswith("?") and not machine.gpu
        regional = pool_for(series.cpu_metric.rstrip("?"), "PREEMPTIBLE_CPUS")
        for pool in (regional, ledger.reported("CPUS_ALL_REGIONS", GLOBAL)):
            if pool:
                yield Demand(pool, machine.vcpus, Setting.MACHINE_TYPE, binding=binding)
    if shape.local_ssds and series.ssd_quota and (pool := pool_for("LOCAL_SSD_TOTAL_GB", "PREEMPTIBLE_LOCAL_SSD_GB")):
        yield Demand(pool, shape.local_ssds * LOCAL_SSD_GB, Setting.LOCAL_SSD)


def _surroundings(workload: Workload, series: Series, region: str, ledger: Ledger) -> Iterator[Demand]:
    offered = series.disks or ("pd-standard",)
    implied = {None: "pd-standard" if "pd-standard" in offered else offered[0], PREFERRED_DISK: offered[0]}
    amounts: dict[tuple[str, Setting | None], int] = {("INSTANCES", None): int(not workload.restart)}
    if workload.external_address:
        amounts["IN_USE_ADDRESSES", Setting.ADDRESS] = sum(nic.external_address for nic in workload.vm_setup.nics) or 1
    for disk in workload.disks:
        if metric := _DISK_METRICS.get(implied.get(disk.type) or disk.type or ""):
            amounts[metric, Setting.DISKS] = amounts.get((metric, Setting.DISKS), 0) + disk.size_gb
    for (metric, setting), amount in amounts.items():
        if amount > 0 and (pool := ledger.reported(metric, region)):
            yield Demand(pool, amount, setting, reservable=False)
