"""What the one-page report shows."""

from datetime import datetime

from msgspec import Struct

from gpuhound.model.answers.listings import QuotaRow, ReservationRow, VmRow
from gpuhound.model.findings import Answer, Finding, Verdict
from gpuhound.model.resources import FutureReservation
from gpuhound.model.shape import Provisioning, Shape

CellKey = tuple[str, str, Provisioning]


class Offer(Struct, frozen=True, kw_only=True):
    """One project's best way to get a GPU in a region."""

    project: str
    zones: tuple[str, ...]
    """Those that are equally good."""
    shape: Shape
    verdict: Verdict
    max_vms: int | None
    reserved_vms: int
    reservation: str | None
    free_slots: dict[str, int]
    """By OWNER/NAME."""
    usd_per_hour: float | None
    reasons: tuple[Finding, ...]
    command: str | None
    """Where it is usable: asks the same question again, and writes out the way to create the VM."""


class Cell(Struct, frozen=True, kw_only=True):
    gpu: str
    region: str
    model: Provisioning
    offers: tuple[Offer, ...]
    """Those of the best few projects, best first."""
    usable_projects: int

    @property
    def key(self) -> CellKey:
        return self.gpu, self.region, self.model

    @property
    def best(self) -> Offer:
        return self.offers[0]


class Task(Struct, frozen=True, kw_only=True):
    """Something worth doing."""

    project: str
    kind: str
    title: str
    why: str
    command: str
    weight: float = 0
    """Orders the tasks of one kind, the heaviest first."""


class Report(Answer, frozen=True, kw_only=True):
    taken_at: datetime
    read: tuple[str, ...]
    """The projects that could be read."""
    prices_at: datetime | None
    cells: tuple[Cell, ...]
    quotas: tuple[QuotaRow, ...]
    reservations: tuple[ReservationRow, ...]
    all_reservations: bool
    """False when some could not be read."""
    futures: tuple[FutureReservation, ...]
    all_futures: bool
    vms: tuple[VmRow, ...]
    all_vms: bool
    tasks: tuple[Task, ...]
