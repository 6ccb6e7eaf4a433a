"""What the projects hold, added up and put in order."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gpuhound.model.answers.listings import QuotaRow, ReservationRow, VmRow, VmTotals
from gpuhound.model.answers.report import Report, idle_weight
from gpuhound.model.project.resources import FutureReservation


class Reserved(NamedTuple):
    gpus: int
    idle_gpus: int
    idle_usd_per_day: float
    unpriced: bool
    """Some idle slots have no price."""


class Holdings(NamedTuple):
    project: str
    vms: list[VmRow]
    reservations: list[ReservationRow]
    futures: list[FutureReservation]
    quotas: list[QuotaRow]
    """Those in use."""

    @property
    def running(self) -> VmTotals:
        return VmTotals.of(self.vms)

    @property
    def reserved(self) -> Reserved:
        return reserved(self.reservations)


def reserved(rows: Sequence[ReservationRow]) -> Reserved:
    return Reserved(
        gpus=sum(row.count * row.gpu_count for row in rows),
        idle_gpus=sum(row.free * row.gpu_count for row in rows),
        idle_usd_per_day=sum(row.idle_usd_per_day or 0 for row in rows),
        unpriced=any(row.free and row.idle_usd_per_day is None for row in rows),
    )


def most_idle_first(rows: Iterable[ReservationRow]) -> list[ReservationRow]:
    """Those with no GPU come last."""

    def weight(row: ReservationRow) -> tuple[object, ...]:
        return bool(row.gpu), bool(row.free), idle_weight(row.idle_usd_per_day, row.free * row.gpu_count)

    return sorted(sorted(rows, key=lambda row: (row.name, row.project)), key=weight, reverse=True)


def by_project(report: Report) -> list[Holdings]:
    """The most idle first, and then the busiest. A shared reservation is its owner's."""
    held = {project: Holdings(project, [], [], [], []) for project in report.read}
    for vm in report.vms:
        held[vm.project].vms.append(vm)
    for reservation in most_idle_first(row for row in report.reservations if row.project in held):
        held[reservation.project].reservations.append(reservation)
    for future in report.futures:
        if future.end > report.taken_at and future.project in held:
            held[future.project].futures.append(future)
    for quota in report.quotas:
        if quota.usage and quota.gpu:
            held[quota.project].quotas.append(quota)

    def weight(each: Holdings) -> tuple[object, ...]:
        return each.reserved.idle_usd_per_day, each.reserved.idle_gpus, each.running.gpus

    return sorted(held.values(), key=weight, reverse=True)
