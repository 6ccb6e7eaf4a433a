"""GKE clusters, as far as they bear on a new node pool."""

from msgspec import Struct

from gpuhound.model.project.snapshot import Entries
from gpuhound.model.shape import Shape


class Nodes(Struct, frozen=True):
    shape: Shape
    count: int
    """The size that the pool was made with, or its minimum. GKE does not report the present one."""


class Cluster(Struct, frozen=True, kw_only=True):
    zones: tuple[str, ...] = ()
    """Where a pool goes unless it says otherwise."""
    private_nodes: bool = False
    autopilot: bool = False
    limits: dict[str, int] = {}
    """Auto-provisioning's maximums: `cpu`, `memory` in GB, and GPUs by name. They bind every pool."""
    pools: dict[str, Nodes] = {}


CLUSTERS = Entries("GKE cluster", Cluster)
"""By LOCATION/NAME."""
