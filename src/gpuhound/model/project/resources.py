"""The things that a project holds."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec import Struct

from gpuhound.model.hardware import series_of
from gpuhound.model.places import GLOBAL
from gpuhound.model.result import Result
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.text.times import Moment, local_and_utc
from gpuhound.model.text.words import counted
from gpuhound.model.workload import ReservationRef


class MachineType(Struct, frozen=True):
    name: str
    vcpus: int
    memory_mb: int
    gpu: str | None = None
    gpu_count: int = 0
    bundled_ssds: int = 0
    zones: frozenset[str] = frozenset()


class Quota(Struct, frozen=True, array_like=True, gc=False):
    limit: int | None
    """None is unlimited."""
    usage: int


class LimitRule(Struct, frozen=True, omit_defaults=True):
    """A row of Cloud Quotas. A missing dimension stands for every value that no other row names."""

    limit: int | None
    region: str | None = None
    family: str | None = None
    locations: tuple[str, ...] = ()


def rule_in_force(rules: Iterable[LimitRule], family: str | None, region: str) -> LimitRule | None:
    """The most specific row that covers this family and region."""
    fitting = (
        rule
        for rule in rules
        if rule.region in (None, region)
        and rule.family in (None, family)
        and (not rule.locations or region in rule.locations or GLOBAL in rule.locations)
    )
    return min(fitting, key=lambda rule: (rule.region is None, rule.family is None), default=None)


class QuotaRequest(Result, frozen=True, kw_only=True):
    id: str
    metric: str
    region: str | None = None
    family: str | None = None
    requested: int
    granted: int | None = None
    state: str
    """pending, granted, partly granted, denied, or not fully granted where it is not known which of those two."""
    detail: str = ""
    updated_at: Moment | None = None
    etag: str = ""


class Reservation(Result, frozen=True, kw_only=True, omit_defaults=True):
    project: str
    zone: str
    name: str
    id: str = ""
    shape: Shape
    count: int
    in_use: int = 0
    assured: int | None = None
    status: str = "READY"
    specific: bool = False
    dense: bool = False
    """Calendar mode or a capacity block: consumed with RESERVATION_BOUND, and holds no quota."""
    shared_with: tuple[str, ...] = ()
    """Project ids or numbers; "*" is the whole organization."""
    open_to_services: bool | None = None
    """Whether Vertex AI may consume it. None in a snapshot that did not record it."""
    commitment: bool = False
    created_at: Moment | None = None
    delete_at: Moment | None = None
    planned: int = 0
    """Slots that an earlier workload of the same input is to add or to free, and that are therefore no promise."""

    @property
    def ready(self) -> bool:
        return self.status in ("READY", "DEGRADED")

    @property
    def status_known(self) -> bool:
        return self.ready or self.status in ("CREATING", "UPDATING", "DELETING", "INVALID")

    @property
    def usable(self) -> int:
        return self.count if self.assured is None else min(self.count, self.assured)

    @property
    def free(self) -> int:
        return max(0, self.usable - self.in_use) if self.ready else 0

    @property
    def promised(self) -> int:
        return max(0, self.free - self.planned)

    @property
    def idle(self) -> int:
        """Slots that hold quota with no VM in them."""
        return max(0, self.count - self.in_use)

    def expires_at(self, due: datetime, slack: timedelta = timedelta(minutes=1)) -> bool:
        return self.delete_at is not None and abs(self.delete_at - due) < slack

    def ref_from(self, project: str) -> ReservationRef:
        """How a workload in that project names it."""
        return ReservationRef(self.name, None if project == self.project else self.project)


class FutureReservation(Result, frozen=True, kw_only=True, omit_defaults=True):
    project: str
    zone: str
    name: str
    id: str = ""
    shape: Shape
    count: int
    status: str
    """Google's procurementStatus."""
    start: Moment
    end: Moment
    lock_at: Moment | None = None
    calendar: bool = False
    specific: bool = False
    auto_delete: bool = False
    delete_at: Moment | None = None
    """When what it delivers is to be deleted, if that is after its end."""
    commitment: bool = False
    """It makes or extends a commitment of a year or more."""
    reservation_name: str | None = None
    delivered: tuple[str, ...] = ()
    created_at: Moment | None = None

    @property
    def approved(self) -> bool:
        return self.locked or self.status in ("APPROVED", "COMMITTED", "PENDING_AMENDMENT_APPROVAL")

    @property
    def locked(self) -> bool:
        return self.status in ("PROCURING", "PROVISIONING", "FULFILLED", "FAILED_PARTIALLY_FULFILLED")

    @property
    def came_to_nothing(self) -> bool:
        return self.status in CAME_TO_NOTHING

    @property
    def awaits_decision(self) -> bool:
        """Google answers a calendar-mode request in about a minute, and until then nothing is booked."""
        return self.calendar and not (self.approved or self.came_to_nothing)

    @property
    def ending(self) -> str:
        if self.delete_at:
            doubt = "" if self.auto_delete else ", or indefinitely, since auto-delete is off"
            return f"the reservation stays, and bills, until {local_and_utc(self.delete_at)}{doubt}"
        return "the reservation is deleted" if self.auto_delete else "the reservation stays, and goes on billing"

    @property
    def state(self) -> str:
        if self.calendar and self.status == "PROCURING":  # Google calls it locked while it can still be cancelled
            return "approved and booked"
        return _PLAIN_STATES.get(self.status, self.status.lower().replace("_", " "))

    def delivers(self, name: str) -> bool:
        return name == self.reservation_name or name in self.delivered

    def cancel_deadline(self, *, approved_at: datetime) -> datetime | None:
        return cancel_deadline(self.start, approved_at, self.lock_at, calendar=self.calendar)

    def cancellable_until(self, now: datetime) -> datetime | None:
        """For one that is approved. None if it is too late."""
        # Calendar mode is approved within a minute of its creation, and is PROCURING while it can still be cancelled.
        deadline = self.cancel_deadline(approved_at=self.created_at or now)
        in_time = self.approved and deadline and now < deadline and (self.calendar or not self.locked)
        return deadline if in_time else None


def cancel_deadline(
    start: datetime, approved_at: datetime, lock_at: datetime | None, *, calendar: bool
) -> datetime | None:
    """When a future reservation can no longer be cancelled. None if that is as soon as it is approved."""
    if calendar:
        grace = min(approved_at + timedelta(hours=24), start - timedelta(days=4))
        deadline = max(start - timedelta(days=30), grace)
    else:
        deadline = lock_at or start - timedelta(days=56)
    return deadline if deadline > approved_at else None


def holding(held: Reservation | FutureReservation) -> str:
    return f"{counted(held.count, 'VM')} of {held.shape}"


def consumed_by(specific: bool) -> str:
    return "VMs that name it" if specific else "any VM that matches"


CAME_TO_NOTHING = ("DECLINED", "CANCELLED", "FAILED")
_PLAIN_STATES = {
    "DRAFTING": "draft, not submitted",
    "PENDING_APPROVAL": "waiting for Google",
    "PENDING_AMENDMENT_APPROVAL": "change under review",
    "PROCURING": "approved and locked",
    "PROVISIONING": "being delivered",
    "FULFILLED": "delivered",
    "FAILED_PARTIALLY_FULFILLED": "partly delivered",
    "PROCUREMENT_STATUS_UNSPECIFIED": "unknown",
}


class TimeLimit(Struct, frozen=True):
    """A maximum run time or termination time."""

    run_for: timedelta | None
    until: Moment | None
    deletes: bool


class AttachedDisk(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A persistent disk, as its VM shows it. Only the disk itself tells its type."""

    name: str
    device: str = ""
    size_gb: int = 0
    boot: bool = False
    auto_delete: bool = False
    regional: bool = False


class Vm(Result, frozen=True, kw_only=True, omit_defaults=True):
    zone: str
    name: str
    id: str = ""
    """Google's. Unlike a name, it is never used again. Empty in a snapshot that did not record it."""
    status: str
    shape: Shape
    model: Provisioning = Provisioning.STANDARD
    consumes: ReservationRef | None = None
    targets: ReservationRef | None = None
    any_reservation: bool = True
    time_limited: bool = False
    deleted_on_time: bool = False
    external_address: bool = False
    internal_ip: str | None = None
    external_ip: str | None = None
    """While it is stopped, it has one only if that is static."""
    disks: tuple[AttachedDisk, ...] = ()
    ssd_saved: bool = False
    """It was stopped with the contents of its local SSD kept, which bill."""
    created_at: Moment | None = None
    started_at: Moment | None = None
    stopped_at: Moment | None = None
    ends_at: Moment | None = None
    """When its time limit ends this run. None while it is stopped."""
    limit: TimeLimit | None = None
    protected: bool = False
    """Against deletion."""
    start_restricted: bool = False

    @property
    def has_local_ssd(self) -> bool:
        return bool(self.shape.local_ssds or series_of(self.shape.machine_type).bundled_ssd)

    @property
    def holds_hardware(self) -> bool:
        """A state that we do not know counts, so that usage is never too low."""
        return self.status not in ("TERMINATED", "STOPPED", "SUSPENDED", "PENDING")
