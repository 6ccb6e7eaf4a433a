"""A question with the shape left open: where can I get this GPU?"""

from typing import Literal

from msgspec import Struct

from gpuhound.model.vm import VmSettings
from gpuhound.model.workload import Workload

Order = Literal["room", "price"]
ANY_GPU = ".*"


class Search(Struct, frozen=True, kw_only=True):
    gpus: tuple[str, ...]
    """Each is PATTERN[:COUNT], in order of preference."""
    like: Workload
    """All but the GPU. Its machine type may be open, and the name of its reservation a glob."""
    take_specific: bool = True
    """Whether specific reservations count without being named."""
    max_price: float | None = None
    order: Order = "room"
    gpu_memory: int | None = None
    """The least that one VM has, in GB over all its GPUs."""
    home_region: str | None = None
    """Where the user works. It wins among places that are otherwise equal."""
    settings: VmSettings | None = None
    """As the user gave them, for printed commands. None where they were not asked for, so the team's defaults hold."""


def default_order(gpus: tuple[str, ...], gpu_memory: int | None) -> Order:
    """Whoever leaves the type of GPU open wants the cheapest."""
    return "price" if gpu_memory or gpus == (ANY_GPU,) else "room"
