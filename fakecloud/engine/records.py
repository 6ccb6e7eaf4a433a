"""The things that a project holds."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from fakecloud.catalog import API, Machine
from fakecloud.errors import Json, Refusal

if TYPE_CHECKING:
    from fakecloud.project import Project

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
class Zonal:
    project: Project = field(repr=False)
    name: str
    zone: str
    shape: Shape = field(repr=False)
    status: str
    body: Json = field(default_factory=dict, repr=False)  # as it was sent
    listed: bool = True
    charges: Charges = field(default_factory=dict, repr=False)
    # Raised on every change of plan, so that a timer set for the old plan does nothing.
    epoch: int = 0

    collection = ""

    def __post_init__(self) -> None:
        self.id = next(self.project.world.ids)
        self.created = self.project.world.clock.now()

    @property
    def path(self) -> str:
        return f"projects/{self.project.id}/zones/{self.zone}/{self.collection}/{self.name}"

    @property
    def link(self) -> str:
        return f"{API}/{self.path}"

    @property
    def machine_type(self) -> str:
        return self.shape.machine.name

    @property
    def gpu(self) -> str | None:
        return self.shape.gpu

    @property
    def gpu_count(self) -> int:
        return self.shape.gpu_count


@dataclass(eq=False, kw_only=True)
class Vm(Zonal):
    model: str = "STANDARD"
    affinity: str = "ANY_RESERVATION"
    target: str | None = None  # the reservation that it names
    disks: tuple[tuple[str, int], ...] = (("pd-balanced", 10),)  # type and GB, the boot disk first
    addresses: int = 1
    consumed: Reservation | None = field(default=None, repr=False)
    holds: bool = False  # whether it has hardware right now
    creation: Operation | None = field(default=None, repr=False)
    started: datetime | None = None
    stopped: datetime | None = None

    collection = "instances"

    @property
    def reservation(self) -> str | None:
        """The name of the reservation that it consumes."""
        return self.consumed.name if self.consumed else None

    @property
    def scheduling(self) -> Json:
        return self.body.get("scheduling") or {}


@dataclass(eq=False, kw_only=True)
class Reservation(Zonal):
    count: int
    specific: bool = False
    assured: int | None = None
    shared_with: tuple[str, ...] = ()
    dense: bool = False
    calendar: bool = False
    delete_at: datetime | None = None
    locked_until: datetime | None = None  # the end of the future reservation that delivered it
    commitment: str | None = None
    users: list[Vm] = field(default_factory=list, repr=False)

    collection = "reservations"

    @property
    def in_use(self) -> int:
        return len(self.users)

    @property
    def usable(self) -> int:
        return self.count if self.assured is None else min(self.count, self.assured)

    @property
    def free(self) -> int:
        return max(0, self.usable - self.in_use)


@dataclass(eq=False, kw_only=True)
class FutureReservation(Zonal):
    count: int
    start: datetime
    end: datetime
    calendar: bool = False
    approved: datetime | None = None
    amendment: str | None = None
    delivered: Reservation | None = field(default=None, repr=False)

    collection = "futureReservations"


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

    listed = True

    @property
    def name(self) -> str:
        return f"operation-{int(self.started.timestamp() * 1000)}-{self.id:x}"


@dataclass(eq=False, kw_only=True)
class Job:
    name: str
    region: str
    uid: str
    body: Json = field(repr=False)
    state: str
    created: datetime
    history: list[tuple[datetime, str, str]] = field(default_factory=list)  # time, type, description
    vms: list[Vm] = field(default_factory=list)

    listed = True

    @property
    def events(self) -> list[str]:
        return [description for _, _, description in self.history]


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
