"""The answers of the commands that list and explain."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Generic, TypeVar

from msgspec import Struct

from gpuhound.model.answers.found import Found
from gpuhound.model.findings import Answer, Assessment, Verdict
from gpuhound.model.project.resources import FutureReservation, QuotaRequest, Reservation, Vm
from gpuhound.model.result import Result
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.commands import Command, Remedy

T = TypeVar("T")


class Listing(Answer, Generic[T], frozen=True, kw_only=True):
    """`findings` say what could not be read, and so may be missing from `rows`."""

    rows: tuple[T, ...]

    @property
    def many_projects(self) -> bool:
        return "," in self.project


class GpuRow(Result, frozen=True, kw_only=True):
    name: str
    memory_gb: int | None
    series: tuple[str, ...]
    counts: tuple[int, ...]
    models: tuple[Provisioning, ...]
    retires: date | None
    retired: bool
    zone_count: int
    price_region: str | None = None
    """Where the prices below hold. Each is for one GPU, with its share of the smallest machine sold that way."""
    standard_usd_per_hour: float | None = None
    spot_usd_per_hour: float | None = None
    flex_start_usd_per_hour: float | None = None
    booked_usd_per_hour: float | None = None


class ZoneRow(Result, frozen=True, kw_only=True):
    zone: str
    region: str
    gpu: str
    max_cards: int
    machine_types: tuple[str, ...]
    up: bool | None


class QuotaRow(Result, frozen=True, kw_only=True):
    """A number that is None is unknown, unless `unlimited` says otherwise."""

    project: str
    gpu: str | None
    region: str
    """A region, or "global" for the cap on all GPUs."""
    pool: str
    """standard, spot or committed."""
    metric: str
    family: str | None
    limit: int | None
    usage: int | None
    room: int | None
    unlimited: bool
    idle_reserved: int | None
    """GPUs of the usage that sit in reservations with no VM."""
    usd_per_gpu_hour: float | None = None
    """List price of one GPU. Most machines bill their cores and memory on top."""


class QuotaRequestRow(QuotaRequest, frozen=True, kw_only=True):
    project: str


class ReservationRow(Result, frozen=True, kw_only=True):
    project: str
    name: str
    zone: str
    machine_type: str | None
    gpu: str | None
    gpu_count: int
    local_ssds: int
    min_cpu_platform: str | None
    specific: bool
    status: str
    count: int
    in_use: int
    free: int
    degraded: bool
    shared_with: tuple[str, ...]
    delete_at: datetime | None
    idle_usd_per_day: float | None


class FutureRow(Result, frozen=True, kw_only=True):
    project: str
    name: str
    zone: str
    machine_type: str | None
    gpu: str | None
    gpu_count: int
    count: int
    mode: str
    """calendar or request."""
    status: str
    state: str
    """`status` in plain words."""
    start: datetime
    end: datetime
    lock_at: datetime | None
    auto_delete: bool
    delivered: tuple[str, ...]
    usd_total: float | None = None
    """List price of the whole period."""


class VmRow(Result, frozen=True, kw_only=True):
    project: str
    name: str
    zone: str
    status: str
    state: str
    """`status` as the console shows it, such as running or stopped."""
    active: bool
    """It holds its GPUs, and bills for them."""
    machine_type: str | None
    gpu: str | None
    """None for a GPU series whose machine types could not be read."""
    gpu_count: int
    provisioning_model: Provisioning
    up_seconds: int | None
    stopped_at: datetime | None
    ends_at: datetime | None
    time_limited: bool
    deleted_at_end: bool
    reservation: str | None
    """The one that it consumes."""
    idle_reservation: str | None
    """It runs outside this one, which is much like it and has a free slot."""
    usd_per_hour: float | None
    """Zero unless it is active."""
    disks: tuple[str, ...]
    disk_gb: int
    disks_usd_per_month: float | None
    """Only for a VM that is not active."""
    local_ssd_saved: bool


class VmTotals(Result, frozen=True, kw_only=True):
    """A cost is the sum of the prices that are known."""

    active: int
    gpus: int
    usd_per_hour: float
    unpriced: int
    stopped: int
    disk_gb: int
    disks_usd_per_month: float
    disks_unpriced: int

    @classmethod
    def of(cls, rows: Sequence[VmRow]) -> "VmTotals":
        active = [row for row in rows if row.active]
        stopped = [row for row in rows if not row.active and row.status != "PENDING"]
        return cls(
            active=len(active),
            gpus=sum(row.gpu_count for row in active),
            usd_per_hour=round(sum(row.usd_per_hour or 0 for row in active), 5),
            unpriced=sum(row.usd_per_hour is None for row in active),
            stopped=len(stopped),
            disk_gb=sum(row.disk_gb for row in stopped),
            disks_usd_per_month=round(sum(row.disks_usd_per_month or 0 for row in stopped), 2),
            disks_unpriced=sum(row.disks_usd_per_month is None for row in stopped),
        )


class VmListing(Listing[VmRow], frozen=True, kw_only=True):
    totals: VmTotals


class JobRow(Result, frozen=True, kw_only=True):
    project: str
    name: str
    uid: str
    region: str
    state: str
    engine: str | None
    machine_type: str | None
    gpu: str | None
    created_at: datetime | None
    cause: str | None
    """A finding code. None if neither Batch nor the project shows one."""
    reason: str
    remedy: str
    command: tuple[str, ...] | None
    """The words of the remedy, where that is one command."""


class Slot(Result, frozen=True, kw_only=True):
    zone: str
    machine_type: str
    gpu: str
    vms: int
    start: datetime
    end: datetime
    usd_per_hour: float | None
    on_demand_usd_per_hour: float | None
    command: str


class ReservationDetail(Answer, frozen=True, kw_only=True):
    reservation: Reservation
    consumers: tuple[Vm, ...]
    idle_usd_per_day: float | None = None
    settings: dict[str, str] = {}
    """What consumes it, by dialect: gcloud, batch and wb."""


class FutureDetail(Answer, frozen=True, kw_only=True):
    future_reservation: FutureReservation
    usd_total: float | None = None


class Explanation(Answer, frozen=True, kw_only=True):
    """Why something did or did not happen."""

    subject: str
    summary: str
    verdict: Verdict | None = None
    reservation: str | None = None
    stopped_by: str | None = None
    """For a stopped VM: request, time-limit, preemption, guest, host-error or maintenance."""
    usd_per_hour: float | None = None
    """List price of the VM while it runs, or of one of the reservation's slots."""
    commands: dict[str, str] = {}
    """What to run next, by purpose."""


class Emitted(Found, frozen=True, kw_only=True):
    dialect: str
    emitted: str | None
    """None when every place is blocked, or depends on a reservation that could not be read."""


class Checked(Assessment, frozen=True, kw_only=True):
    source: str
    fixes: tuple[str, ...] = ()
    """What was, or would be, changed."""
    diff: str | None = None
    fixed_command: tuple[str, ...] | None = None


class Probe(Result, frozen=True):
    """One of doctor's checks."""

    check: str
    state: str
    """ok, failed, differs (from what gpuhound assumes), or unseen (nothing here to tell by)."""
    detail: str = ""
    remedy: str = ""
    command: tuple[str, ...] | None = None
    """The words of the remedy, where that is one command."""

    @classmethod
    def failed(cls, check: str, detail: str, remedy: Remedy) -> "Probe":
        return cls(check, "failed", detail, str(remedy), tuple(remedy) if isinstance(remedy, Command) else None)


ROW_TYPES: dict[str, type[Struct]] = {
    "types": GpuRow,
    "zones": ZoneRow,
    "quotas": QuotaRow,
    "quota_requests": QuotaRequestRow,
    "reservations": ReservationRow,
    "future_reservations": FutureRow,
    "instances": VmRow,
    "jobs": JobRow,
    "slots": Slot,
    "checks": Probe,
}
"""By the key that each list has in JSON."""
