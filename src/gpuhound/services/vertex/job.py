"""A custom job's own settings."""

from msgspec import Struct

from gpuhound.engine.interface import Service
from gpuhound.model.shape import Shape
from gpuhound.model.workload import ReservationRef, Setting, Workload


class WorkerPool(Struct, frozen=True, kw_only=True):
    shape: Shape
    replicas: int = 1
    reservation: ReservationRef | None = None
    reservation_zone: str | None = None
    """As the reservation's path gives it."""
    any_reservation: bool = False
    stated: dict[Setting, int] = {}


class JobSettings(Service, frozen=True, kw_only=True):
    """`service.CustomJob` adds what Vertex AI does with these."""

    region: str | None = None
    pools: tuple[WorkerPool, ...] = ()
    """In a part of the job, only that part's."""


def job_of(workload: Workload) -> JobSettings:
    assert isinstance(workload.service, JobSettings)
    return workload.service
