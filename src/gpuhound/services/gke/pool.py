"""A node pool's own settings, and the zones that they come to."""

from gpuhound.engine.interface import Service
from gpuhound.model.places import is_zone, region_of
from gpuhound.model.project.clusters import CLUSTERS, Cluster
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.workload import Workload

DEFAULT_MACHINE = "e2-medium"
DEFAULT_NODES = 3
DEFAULT_DISK_GB = 100
ZONES_OF_A_REGIONAL_CLUSTER = 3


class PoolSettings(Service, frozen=True, kw_only=True):
    """`service.NodePool` adds what GKE does with these. The workload's `vms` is the nodes of each zone at first."""

    name: str = "default-pool"
    cluster: str = ""
    location: str | None = None
    """The cluster's region or zone."""
    zones: tuple[str, ...] = ()
    """Empty for the cluster's."""
    new_cluster: Cluster | None = None
    """The cluster, where the same input makes it. Else it is read."""
    min_nodes: int = 0
    max_nodes: int | None = None
    """For each zone, like the minimum. None without autoscaling."""
    total_max_nodes: int | None = None
    max_surge: int = 1
    max_unavailable: int = 0
    blue_green: bool = False
    queued: bool = False
    private_nodes: bool | None = None
    """None for the cluster's setting."""

    @property
    def key(self) -> str:
        return f"{self.location}/{self.cluster}"

    @property
    def region(self) -> str:
        location = self.location or ""
        return region_of(location) if is_zone(location) else location

    @property
    def autoscaled(self) -> bool:
        return self.max_nodes is not None or self.total_max_nodes is not None

    def cluster_in(self, snapshot: Snapshot) -> Cluster | None:
        return self.new_cluster or snapshot.entry(CLUSTERS, self.key)

    def known_zones(self, snapshot: Snapshot) -> tuple[str, ...]:
        """Empty where GKE is yet to pick them, or the cluster could not be read."""
        cluster, location = self.cluster_in(snapshot), self.location or ""
        own = (location,) if cluster and is_zone(location) else ()
        return self.zones or (cluster.zones if cluster else ()) or own


def pool_of(workload: Workload) -> PoolSettings:
    assert isinstance(workload.service, PoolSettings)
    return workload.service
