"""GKE clusters. One call gives a cluster and its node pools."""

from urllib.parse import quote

from msgspec import field

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.interface import Read, Scope
from gpuhound.model.answers.plans import Call
from gpuhound.model.project.clusters import CLUSTERS, Cluster, Nodes
from gpuhound.model.shape import Shape

_PERMISSION = "container.clusters.get"
# A cluster's reply also holds its certificates, which are not asked for.
_FIELDS = (
    "locations,autopilot,autoscaling,networkConfig/defaultEnablePrivateNodes,privateClusterConfig/enablePrivateNodes,"
    "nodePools(name,locations,initialNodeCount,autoscaling,config(machineType,accelerators))"
)


class _Accelerator(Wire):
    accelerator_type: str = ""
    accelerator_count: int = 0


class _Config(Wire):
    machine_type: str = ""
    accelerators: list[_Accelerator] = []


class _Scaling(Wire):
    enabled: bool = False
    min_node_count: int = 0
    total_min_node_count: int = 0


class _Pool(Wire):
    name: str
    locations: list[str] = []
    initial_node_count: int = 0
    config: _Config = field(default_factory=_Config)
    autoscaling: _Scaling = field(default_factory=_Scaling)

    def nodes(self) -> Nodes:
        scaling, gpus = self.autoscaling, next(iter(self.config.accelerators), _Accelerator())
        per_zone = scaling.min_node_count if scaling.enabled else self.initial_node_count
        shape = Shape(
            machine_type=self.config.machine_type or None,
            gpu=gpus.accelerator_type or None,
            gpu_count=gpus.accelerator_count,
        )
        return Nodes(shape, scaling.total_min_node_count or per_zone * len(self.locations))


class _Limit(Wire):
    resource_type: str = ""
    maximum: int = 0


class _Provisioning(Wire):
    enable_node_autoprovisioning: bool = False
    resource_limits: list[_Limit] = []


class _Switches(Wire):
    enabled: bool = False
    enable_private_nodes: bool = False
    default_enable_private_nodes: bool = False


class _Cluster(Wire):
    locations: tuple[str, ...] = ()
    node_pools: list[_Pool] = []
    autoscaling: _Provisioning = field(default_factory=_Provisioning)
    autopilot: _Switches = field(default_factory=_Switches)
    network_config: _Switches = field(default_factory=_Switches)
    private_cluster_config: _Switches = field(default_factory=_Switches)


def _cluster(scope: Scope, key: str) -> Cluster | None:
    location, _, name = (quote(part, safe="") for part in key.partition("/"))
    root = scope.transport.settings.endpoint("container")
    call = Call("GET", f"{root}/projects/{scope.project}/locations/{location}/clusters/{name}", {"fields": _FIELDS})
    if not (wire := scope.transport.send_or_none(call, _Cluster, project=scope.project, permission=_PERMISSION)):
        return None
    limits = wire.autoscaling.resource_limits if wire.autoscaling.enable_node_autoprovisioning else ()
    private = wire.network_config.default_enable_private_nodes or wire.private_cluster_config.enable_private_nodes
    return Cluster(
        zones=wire.locations,
        private_nodes=private,
        autopilot=wire.autopilot.enabled,
        limits={each.resource_type: each.maximum for each in limits},
        pools={pool.name: pool.nodes() for pool in wire.node_pools},
    )


READS = (Read(CLUSTERS, "container", _PERMISSION, fetch=_cluster),)
