"""What one replica takes from Vertex AI's training quotas."""

from collections.abc import Iterator

from gpuhound.engine.quota.demands import Demand
from gpuhound.engine.quota.ledger import Ledger, Pool
from gpuhound.model.hardware import gpu_facts
from gpuhound.model.project.snapshot import Gap
from gpuhound.model.project.vertex_quota import TRAINING, VERTEX, VERTEX_LIMITS, VERTEX_USAGE
from gpuhound.model.refusals.remedies import quota_page
from gpuhound.model.shape import Provisioning
from gpuhound.model.workload import Setting, Workload

_PLAIN_FAMILIES = ("n1", "e2", "custom")


def demands(workload: Workload, region: str, ledger: Ledger) -> Iterator[Demand]:
    """Google does not say whether a job that names a reservation needs quota, so that blocks nothing."""
    shape, model, certain = workload.shape, workload.model, workload.reservation is None
    if shape.gpu:
        pool = gpu_pool(shape.gpu, region, ledger, preemptible=model.preemptible)
        yield Demand(pool, shape.gpu_count or 1, Setting.GPU, binding=certain)
    if not (machine := ledger.snapshot.machine(shape.machine_type)):
        return
    family = machine.name.partition("-")[0]
    name = "preemptible_cpus" if model.preemptible else "cpus" if family in _PLAIN_FAMILIES else f"{family}_cpus"
    # The preemptible CPU quota has been seen to stop Spot jobs of these families only.
    seen = not model.preemptible or (model is Provisioning.SPOT and family in (*_PLAIN_FAMILIES, "a2"))
    if pool_of_cpus := _pool(f"{TRAINING}_{name}", region, ledger):
        yield Demand(pool_of_cpus, machine.vcpus, Setting.MACHINE_TYPE, binding=certain and seen)


def gpu_pool(gpu: str, region: str, ledger: Ledger, *, preemptible: bool) -> Pool:
    metric = f"{TRAINING}_{'preemptible_' * preemptible}{(gpu_facts(gpu).metric or gpu).lower()}_gpus"
    unlisted = Gap(VERTEX_LIMITS, f"Google lists no {metric}.", f"Look it up at {quota_page(ledger.snapshot.project)}")
    return _pool(metric, region, ledger) or Pool(metric=metric, region=region, limit_gap=unlisted)


def _pool(metric: str, region: str, ledger: Ledger) -> Pool | None:
    """None if the limits were read and have no such metric."""
    snapshot = ledger.snapshot
    if gap := snapshot.gap(VERTEX_LIMITS, key=region):
        return Pool(metric=metric, region=region, limit_gap=gap)
    if not (row := (snapshot.entry(VERTEX_LIMITS, region) or {}).get(metric)):
        return None
    pool = Pool(
        metric=metric,
        region=region,
        quota_id=f"{VERTEX}/{row.quota_id}",
        limit=row.limit,
        usage=(snapshot.entry(VERTEX_USAGE, region) or {}).get(metric, 0),
        usage_gap=snapshot.gap(VERTEX_USAGE, key=region),
    )
    return ledger.with_charges(pool)
