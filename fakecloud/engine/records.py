"""The records that know nothing of the project that holds them."""

from dataclasses import dataclass, field
from datetime import datetime

from fakecloud.catalog import Machine
from fakecloud.errors import Json, Refusal

# What something takes from its project, by (region, zone or "global") and metric.
Charges = dict[tuple[str, str], int]


@dataclass(frozen=True, slots=True)
class Shape:
    """What a VM and a reservation must agree on. Bundled GPUs and SSDs are filled in."""

    machine: Machine
    gpu: str | None = None
    gpu_count: int = 0
    local_ssds: int = 0
    ssd_interface: str | None = None
    min_cpu_platform: str | None = None
    placement: str | None = None
    location_hint: str | None = None


@dataclass(eq=False, kw_only=True)
class Operation:
    id: int
    zone: str
    kind: str
    target: str
    target_id: int | None
    request_id: str | None
    started: datetime
    due: datetime | None = None
    ended: datetime | None = None
    error: Refusal | None = None
    group: str | None = None
    extra: Json = field(default_factory=dict)
    user: str = "user@example.com"

    listed = True

    @property
    def name(self) -> str:
        prefix = "systemevent" if self.user == "system" else "operation"
        return f"{prefix}-{int(self.started.timestamp() * 1000)}-{self.id:x}"


@dataclass(eq=False, kw_only=True)
class Preference:
    name: str
    quota_id: str
    dimensions: dict[str, str]
    preferred: int
    granted: int
    created: datetime
    updated: datetime
    reconciling: bool = True
    detail: str = ""
    justification: str = ""
    email: str = ""
    annotations: dict[str, str] = field(default_factory=dict)
    version: int = 1

    listed = True
