"""What the one-page report shows."""

import math
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from gpuhound.model.answers.found import NextStep
from gpuhound.model.answers.listings import QuotaRow, ReservationRow, VmRow
from gpuhound.model.findings import Answer, Finding, Option, Verdict
from gpuhound.model.project.resources import FutureReservation
from gpuhound.model.shape import Provisioning, Shape

CellKey = tuple[str, str, Provisioning]
Standing = tuple[tuple[int, float], str]
"""A room's rank and its project. A cell shows the offer with the least."""


class Room(NamedTuple):
    verdict: Verdict
    gpus: int | None
    """None when unknown or unlimited. Not VMs, whose size differs from one purchase model to another."""

    @classmethod
    def of(cls, best: "Option | Offer") -> "Room":
        shape = best if isinstance(best, Option) else best.shape
        return cls(best.verdict, best.max_vms and best.max_vms * shape.gpu_count)

    @property
    def rank(self) -> tuple[int, float]:
        unbounded = math.inf if self.verdict.usable else 0
        return self.verdict.rank, -(unbounded if self.gpus is None else self.gpus)


class Offer(Struct, frozen=True, kw_only=True):
    """One project's best way to get a GPU in a region."""

    project: str
    zones: tuple[str, ...]
    """Those that are equally good."""
    shape: Shape
    vcpus: int | None
    ram_gb: float | None
    verdict: Verdict
    max_vms: int | None
    free_slots: dict[str, int]
    """By OWNER/NAME."""
    usd_per_hour: float | None
    reasons: tuple[Finding, ...]
    step: NextStep | None
    """The command that creates the VM, or books it."""

    @property
    def room(self) -> Room:
        return Room.of(self)


class Cell(Struct, frozen=True, kw_only=True):
    gpu: str
    region: str
    model: Provisioning
    best: Offer
    rooms: dict[str, Room]
    """Of every project in which it is usable."""

    @property
    def key(self) -> CellKey:
        return self.gpu, self.region, self.model


class Task(Struct, frozen=True, kw_only=True):
    """Something worth doing."""

    project: str
    kind: str
    title: str
    why: str
    command: str
    due: datetime | None = None
    weight: tuple[float, ...] = ()
    """Orders the tasks of one kind, the heaviest first."""


def idle_weight(usd: float | None, gpus: int) -> tuple[float, int]:
    """A cost that is not known may be the highest, so it comes first. Without prices, the GPUs decide."""
    return math.inf if usd is None else usd, gpus


class Report(Answer, frozen=True, kw_only=True):
    taken_at: datetime
    read: tuple[str, ...]
    """The projects that could be read."""
    incomplete: tuple[str, ...]
    """Those among them of which something could not be read."""
    prices_at: datetime | None
    cells: tuple[Cell, ...]
    quotas: tuple[QuotaRow, ...]
    reservations: tuple[ReservationRow, ...]
    all_reservations: bool
    """False when some could not be read."""
    unready_gpus: int
    """In slots that hold quota but cannot take a VM."""
    idle_dense_gpus: int
    """In idle slots that hold no quota."""
    futures: tuple[FutureReservation, ...]
    all_futures: bool
    vms: tuple[VmRow, ...]
    all_vms: bool
    tasks: tuple[Task, ...]
