"""Runs the checks that apply to a workload, and says which could not be run."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from gpuhound.engine.checks import booking, offering, quota, reservations, scheduling, shapes
from gpuhound.engine.interface import Case, Check, Unread, service_of
from gpuhound.model import codes
from gpuhound.model.findings import Finding, note
from gpuhound.model.needs import Needs
from gpuhound.model.snapshot import Gap, Snapshot
from gpuhound.model.workload import Workload

CHECKS: tuple[Check[Any], ...] = (
    reservations.name_takes_effect,
    shapes.hardware_goes_together,
    scheduling.sold_this_way,
    scheduling.has_an_end,
    scheduling.does_not_migrate,
    booking.can_be_reserved,
    offering.zone_offers_it,
    quota.enough_quota,
    booking.slots_stay_free,
    reservations.misses_no_reservation,
)


def run_checks(case: Case) -> list[Finding]:
    """Those whose scope is this kind of case."""
    workload, scope = case.workload, type(case)
    findings: list[Finding] = []
    for each in _declared(workload):
        if each.scope is not scope or not each.applies(workload):
            continue
        gaps = [] if each.unread is Unread.PARTIAL else _gaps(each.needs(workload), case.snapshot, case.place)
        if not gaps:
            findings += each.run(case)
        elif each.unread is Unread.UNKNOWN:
            findings += (gap.finding() for gap in gaps)
    return findings


def check_needs(workload: Workload) -> Iterator[Needs]:
    """An answer does not wait long for a read that only a note would miss."""
    for each in _declared(workload):
        if each.applies(workload):
            needs = each.needs(workload)
            yield replace(needs, optional=needs.parts) if each.unread is Unread.NOTE else needs


def not_checked(workloads: Iterable[Workload], snapshot: Snapshot) -> list[Finding]:
    """One note for all the checks that were skipped without changing the verdict."""
    gaps = dict.fromkeys(
        gap
        for workload in workloads
        for each in _declared(workload)
        if each.unread is Unread.NOTE and each.applies(workload)
        for gap in _gaps(each.needs(workload), snapshot, None)
    )
    if not gaps:
        return []
    parts = ", ".join(dict.fromkeys(gap.part for gap in gaps))
    remedy = " ".join(dict.fromkeys(gap.remedy for gap in gaps if gap.remedy))
    return [note(codes.NOT_CHECKED, f"Not checked, because they could not be read: {parts}.", remedy)]


def _declared(workload: Workload) -> tuple[Check[Any], ...]:
    return service_of(workload).checks + CHECKS


def _gaps(needs: Needs, snapshot: Snapshot, place: str | None) -> list[Gap]:
    keyed = {part for part, _ in needs.keys}
    wanted = [*sorted(needs.keys), *((part, None) for part in sorted(needs.parts - keyed))]
    return [gap for part, key in wanted if (gap := snapshot.gap(part, place, key))]
