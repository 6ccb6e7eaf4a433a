"""GKE, as the maker of a node pool's VMs."""

from collections.abc import Callable
from typing import Any, ClassVar

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.engine.checks.spread import lacks, region_zones
from gpuhound.engine.interface import Check
from gpuhound.engine.quota.demands import Demand
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.reservations.targeting import bound_if_need_be
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding
from gpuhound.model.places import Places
from gpuhound.model.project.clusters import CLUSTERS, Nodes
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.shape import Provisioning
from gpuhound.model.workload import PREFERRED_DISK, Disk, Setting, Workload
from gpuhound.services.gke import checks, growth
from gpuhound.services.gke.pool import (
    DEFAULT_DISK_GB,
    DEFAULT_MACHINE,
    ZONES_OF_A_REGIONAL_CLUSTER,
    PoolSettings,
)


class NodePool(PoolSettings, frozen=True, kw_only=True):
    direct: ClassVar[bool] = False
    chooses_zone: ClassVar[bool] = True

    @property
    def checks(self) -> tuple[Check[Any], ...]:
        return checks.CHECKS + growth.CHECKS

    def with_defaults(self, workload: Workload, setting: Callable[[str], str | None]) -> Workload:
        if not (location := self.location or setting("compute/zone") or setting("compute/region")):
            raise InputError("The cluster's location is not known.", "Add --location, with its region or zone.")
        if not (cluster := self.cluster or setting("container/cluster") or "") and not self.new_cluster:
            raise InputError("The node pool's cluster is not known.", "Add --cluster.")
        return replace(workload, service=replace(self, location=location, cluster=cluster))

    def needs(self, workload: Workload) -> Needs:
        return Needs(then=(_MachinesIfLimited(self.key),)) if self.autoscaled and not self.new_cluster else Needs()

    def machine_types(self, workload: Workload) -> tuple[str, ...]:
        return (workload.shape.machine_type or DEFAULT_MACHINE,)

    def parts(self, workload: Workload, snapshot: Snapshot) -> list[Workload]:
        zones = self.known_zones(snapshot) or self._likely_zones(workload, snapshot)
        places = [Places(zones=(zone,)) for zone in zones] or [Places((self.region,))]
        return [replace(workload, places=place) for place in places]

    def resolved(self, workload: Workload, snapshot: Snapshot) -> Workload:
        cluster = self.cluster_in(snapshot)
        private = cluster and cluster.private_nodes if self.private_nodes is None else self.private_nodes
        queues = self.queued and workload.model is Provisioning.STANDARD
        disks = workload.disks or (Disk(DEFAULT_DISK_GB, boot=True),)
        filled = replace(
            workload,
            shape=replace(workload.shape, machine_type=self.machine_types(workload)[0]),
            places=workload.places or Places(zones=self.known_zones(snapshot)),
            model=Provisioning.FLEX_START if queues else workload.model,
            disks=tuple(replace(disk, type=disk.type or PREFERRED_DISK) for disk in disks),
            external_address=not private,
        )
        return bound_if_need_be(filled, snapshot)

    def demands(self, workload: Workload, region: str, ledger: Ledger) -> list[Demand]:
        """The nodes of a cluster that could not be read may be private."""
        found = super().demands(workload, region, ledger)
        if self.private_nodes is not None or self.cluster_in(ledger.snapshot):
            return found
        return [replace(each, binding=False) if each.setting is Setting.ADDRESS else each for each in found]

    def regraded(self, workload: Workload, finding: Finding) -> Finding:
        """A subnet alone is no fix: GKE wants its network named too."""
        if finding.setting is Setting.NETWORK and finding.edits:
            return replace(finding, edits=(), remedy="Name one of them, and its network.")
        return finding

    def made_in(self, workload: Workload, snapshot: Snapshot) -> Snapshot:
        """Even if it is blocked, so that a later pool is not also told that its cluster is missing."""
        if not (cluster := self.cluster_in(snapshot)):
            return snapshot
        zones = self.known_zones(snapshot) or self._likely_zones(workload, snapshot)
        pools = cluster.pools | {self.name: Nodes(self.resolved(workload, snapshot).shape, workload.vms * len(zones))}
        gaps = tuple(gap for gap in snapshot.gaps if (gap.part, gap.key) != (CLUSTERS, self.key))
        return replace(snapshot, gaps=gaps).with_entry(CLUSTERS, self.key, replace(cluster, pools=pools))

    def _likely_zones(self, workload: Workload, snapshot: Snapshot) -> tuple[str, ...]:
        """Of the zones that GKE picks among: those that have the hardware, so that only a sure failure blocks."""
        if not self.cluster_in(snapshot):
            return ()
        shape = snapshot.complete(workload.shape)
        zones = sorted(
            region_zones(self.region, snapshot),
            key=lambda zone: (lacks(zone, shape, snapshot), zone in snapshot.reservations_by_zone),
        )
        return tuple(sorted(zones[:ZONES_OF_A_REGIONAL_CLUSTER]))


class UnwrittenPool(NodePool, frozen=True, kw_only=True):
    """The pool that `find` is to write, for a cluster that is not known."""

    private_nodes: bool | None = False

    @property
    def checks(self) -> tuple[Check[Any], ...]:
        return ()

    @property
    def flags(self) -> dict[str, object]:
        return {"emit": "gke"}


class _MachinesIfLimited(Struct, frozen=True):
    """The machine types of a cluster's other pools are read only if its limits count them."""

    key: str

    def __call__(self, snapshot: Snapshot) -> Needs:
        cluster = snapshot.entry(CLUSTERS, self.key)
        names = (each.shape.machine_type for each in cluster.pools.values()) if cluster and cluster.limits else ()
        unread = tuple(name for name in names if name and not snapshot.machine(name))
        return Needs(parts=frozenset({Part.MACHINE_TYPES}), machine_types=unread) if unread else Needs()
