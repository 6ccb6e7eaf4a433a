"""The answers of the commands that list and explain."""

from datetime import date, datetime
from typing import Generic, TypeVar

from msgspec import Struct

from gpuhound.model.findings import Answer, Assessment, Verdict
from gpuhound.model.resources import FutureReservation, QuotaRequest, Reservation, Vm
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.commands import Command, Remedy

T = TypeVar("T")


class Listing(Answer, Generic[T], frozen=True, kw_only=True):
    """`findings` say what could not be read, and so may be missing from `rows`."""

    rows: tuple[T, ...]


class GpuRow(Struct, frozen=True, kw_only=True):
    name: str
    memory_gb: int | None
    series: tuple[str, ...]
    counts: tuple[int, ...]
    models: tuple[Provisioning, ...]
    retires: date | None
    retired: bool
    zone_count: int


class ZoneRow(Struct, frozen=True, kw_only=True):
    zone: str
    region: str
    gpu: str
    max_cards: int
    machine_types: tuple[str, ...]
    up: bool | None


class QuotaRow(Struct, frozen=True, kw_only=True):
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


class ReservationRow(Struct, frozen=True, kw_only=True):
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


class FutureRow(Struct, frozen=True, kw_only=True):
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


class Slot(Struct, frozen=True, kw_only=True):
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


class Explanation(Answer, frozen=True, kw_only=True):
    """Why something did or did not happen."""

    subject: str
    summary: str
    verdict: Verdict | None = None
    reservation: str | None = None
    stopped_by: str | None = None
    """For a stopped VM: request, time-limit, preemption, guest, host-error or maintenance."""


class Emitted(Assessment, frozen=True, kw_only=True):
    dialect: str
    emitted: str | None
    """None when every place is blocked, or depends on a reservation that could not be read."""


class Checked(Assessment, frozen=True, kw_only=True):
    source: str
    fixes: tuple[str, ...] = ()
    """What was, or would be, changed."""
    diff: str | None = None
    fixed_command: tuple[str, ...] | None = None


class Probe(Struct, frozen=True):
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
    "quota_requests": QuotaRequest,
    "reservations": ReservationRow,
    "future_reservations": FutureRow,
    "slots": Slot,
    "checks": Probe,
}
"""By the key that each list has in JSON."""
