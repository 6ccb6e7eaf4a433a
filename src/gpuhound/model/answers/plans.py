"""What an action will do, how it is getting on, and what came of it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from gpuhound.model.findings import Answer, Option
from gpuhound.model.project.resources import FutureReservation, QuotaRequest, Reservation
from gpuhound.model.result import Result
from gpuhound.model.shape import Provisioning

Params = Mapping[str, str | tuple[str, ...]]
"""A tuple repeats the parameter."""


class Call(Result, frozen=True, omit_defaults=True):
    """One HTTP request, less its credentials."""

    method: str
    url: str
    params: Params = {}
    body: dict[str, Any] | None = None


class Cost(Result, frozen=True, kw_only=True):
    """US dollars at list prices for all the VMs, from the cheapest place that may be tried to the most expensive.

    A maximum is None if some place has no price, and a total if there is no end.
    """

    min_usd_per_hour: float
    max_usd_per_hour: float | None
    min_usd_total: float | None
    max_usd_total: float | None


class Plan(Answer, frozen=True, kw_only=True):
    title: str
    facts: dict[str, str] = {}
    cost: Cost | None = None
    """None where no price is known, or nothing is bought."""
    starts_at: datetime | None = None
    """For what is booked ahead."""
    ends_at: datetime | None = None
    """When what it buys ends by itself. A duration is counted from now."""
    options: tuple[Option, ...] = ()
    """The places that will be tried, in order."""
    requests: tuple[Call, ...] = ()
    """What is sent; with `options`, what is sent to the first of them."""
    commit_name: str | None = None
    """Set when the action cannot be undone: the name to type."""
    changes_nothing: bool = False
    """It is blocked, or what was asked for is there already."""


class Event(Result, frozen=True):
    """Progress. `done` and `total` are set for work that can be counted."""

    message: str
    done: int | None = None
    total: int | None = None
    verbose: bool = False


class Attempt(Result, frozen=True, omit_defaults=True):
    zone: str
    outcome: str
    """"created", "started", "unknown", or the finding code of the failure."""
    machine_type: str | None = None
    message: str = ""


class Instance(Result, frozen=True, kw_only=True):
    name: str
    zone: str
    status: str
    machine_type: str | None
    gpu: str | None
    gpu_count: int
    provisioning_model: Provisioning
    reservation: str | None
    """The one that it consumes, as Google reports it."""
    internal_ip: str | None = None
    external_ip: str | None = None


class Leftover(Result, frozen=True, kw_only=True):
    """Storage that an action leaves behind, and that goes on billing."""

    kind: str
    """"disk" or "snapshot"."""
    name: str
    zone: str | None
    vm: str | None
    """The stopped VM that it is attached to."""
    size_gb: float
    usd_per_month: float | None


class Outcome(Answer, frozen=True, kw_only=True):
    """What an action left behind. Each action fills the fields that are its own."""

    done: bool | None
    """False when it was blocked or out of stock; None when what happened could not be found out."""
    message: str
    attempts: tuple[Attempt, ...] = ()
    instances: tuple[Instance, ...] = ()
    leftovers: tuple[Leftover, ...] = ()
    reservation: Reservation | None = None
    future_reservation: FutureReservation | None = None
    quota_requests: tuple[QuotaRequest, ...] = ()
    job: str | None = None
    ends_at: datetime | None = None
    commands: dict[str, str] = {}
    """What to run next, by purpose."""


class Connection(Outcome, frozen=True, kw_only=True):
    command: tuple[str, ...] = ()
    """The words of the gcloud command that connects. Empty if the VM does not run."""
