"""Once a node pool exists, can it reach its maximum, and be upgraded?"""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.engine.checks.quota import most_vms
from gpuhound.engine.checks.spread import beyond_room
from gpuhound.engine.interface import WholeCase, check
from gpuhound.engine.reservations.claim import Claim
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, Verdict, note, warning
from gpuhound.model.project.clusters import Nodes
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.words import counted
from gpuhound.model.workload import Setting
from gpuhound.services.gke.pool import DEFAULT_NODES, pool_of


def _largest(case: WholeCase) -> tuple[int, int]:
    """The most nodes that the pool may come to have: in one zone, and in all."""
    pool = pool_of(case.workload)
    if pool.total_max_nodes:
        return pool.total_max_nodes, pool.total_max_nodes
    per_zone = pool.max_nodes or case.workload.vms
    return per_zone, per_zone * len(case.parts)


def _slots(case: WholeCase, per_zone: int) -> Claim:
    """Those of all the pool's zones, up to so many in each."""
    held = []
    for part in case.parts:
        left = per_zone
        for reservation in part.claim.reservations:
            held.append(replace(reservation, count=min(left, reservation.free), in_use=0, assured=None))
            left -= held[-1].count
    gap = next((part.claim.gap for part in case.parts if part.claim.gap), None)
    return replace(case.parts[0].claim, reservations=tuple(held), gap=gap)


def _can_be_made(case: WholeCase) -> bool:
    return all(part.option.verdict is not Verdict.BLOCKED for part in case.parts)


@check(WholeCase)
def counts_every_zone(case: WholeCase) -> Iterator[Finding]:
    """Where the number of nodes may come as a surprise."""
    nodes, zones, stated = case.workload.vms, len(case.parts), case.workload.stated
    by_default = nodes == DEFAULT_NODES and bool(stated) and Setting.NODES not in stated
    if nodes and (zones > 1 or by_default) and case.parts[0].workload.shape.gpu:
        where = f"each of {zones} zones, {nodes * zones} in all" if zones > 1 else "its zone"
        message = f"The pool starts with {counted(nodes, 'node')}{', the default,' * by_default} in {where}."
        yield note(codes.GKE_NODE_COUNT, message, setting=Setting.NODES)


@check(WholeCase)
def has_room_to_grow(case: WholeCase) -> Iterator[Finding]:
    if not _can_be_made(case):
        return
    per_zone, most = _largest(case)
    what = f"the pool's maximum of {counted(most, 'node')}"
    yield from (found := list(beyond_room(case, _slots(case, per_zone), most, codes.GKE_MAXIMUM, what)))
    if most and not any(each.code == codes.GKE_MAXIMUM for each in found):
        yield from _upgrade(case, per_zone, most)


def _upgrade(case: WholeCase, per_zone: int, most: int) -> Iterator[Finding]:
    """Flex-start nodes are replaced when their time is up, and need no surge."""
    pool, first = pool_of(case.workload), case.parts[0]
    surges = pool.max_surge and not pool.max_unavailable
    if first.workload.model is Provisioning.FLEX_START or not (pool.blue_green or surges):
        return
    extra_here, extra = (per_zone, most) if pool.blue_green else (1, 1)
    fitting = most_vms(_slots(case, per_zone + extra_here), first.demands)
    if fitting is not None and fitting < most + extra:
        where = f"in {first.option.reservation}" if first.claim.exclusive else "in the quota"
        message = (
            f"An upgrade would fail: at {counted(most, 'node')} the pool leaves no room {where} "
            f"for the {counted(extra, 'extra node')} that it makes first."
        )
        edits = (Edit(Setting.UPGRADE, "unavailable", safe=False),)
        yield warning(codes.GKE_UPGRADE, message, setting=Setting.UPGRADE, edits=edits)


@check(WholeCase, applies=lambda workload: pool_of(workload).autoscaled)
def within_cluster_limits(case: WholeCase) -> Iterator[Finding]:
    pool, snapshot = pool_of(case.workload), case.snapshot
    if not ((cluster := pool.cluster_in(snapshot)) and cluster.limits):
        return
    most = _largest(case)[1]
    node = _resources(Nodes(case.parts[0].workload.shape, 1), snapshot)
    beside = (nodes for name, nodes in cluster.pools.items() if name != pool.name)
    others = sum((_resources(nodes, snapshot) for nodes in beside), Counter[str]())
    for resource, limit in cluster.limits.items():
        if node[resource] and (fitting := max(0, limit - others[resource]) // node[resource]) < most:
            taken = f", of which its other pools take about {others[resource]}" if others[resource] else ""
            message = (
                f"The autoscaler would stop at {fitting} of the pool's {counted(most, 'node')}: "
                f"the cluster's resourceLimits allow {limit} of {resource}{taken}."
            )
            remedy = "Raise that limit of the cluster's auto-provisioning. More quota does not help."
            yield warning(codes.GKE_CLUSTER_LIMIT, message, remedy, setting=Setting.MAX_NODES, limit=limit)


def _resources(nodes: Nodes, snapshot: Snapshot) -> Counter[str]:
    shape, machine = snapshot.complete(nodes.shape), snapshot.machine(nodes.shape.machine_type)
    each = {"cpu": machine.vcpus, "memory": machine.memory_mb // 1024} if machine else {}
    each |= {shape.gpu: shape.gpu_count} if shape.gpu else {}
    return Counter({resource: amount * nodes.count for resource, amount in each.items()})


CHECKS = (counts_every_zone, has_room_to_grow, within_cluster_limits)
