"""Runs the checks that apply to a workload, and says which could not be run."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from gpuhound.engine.checks import (
    access,
    booking,
    images,
    limits,
    names,
    networks,
    offering,
    policies,
    quota,
    reservations,
    scheduling,
    shapes,
)
from gpuhound.engine.interface import Case, Check, Unread, service_of
from gpuhound.model import codes
from gpuhound.model.findings import Finding, Severity, note, warning
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Gap, Snapshot
from gpuhound.model.workload import Purpose, Setting, Workload, kind_of

T = TypeVar("T")
Checks = tuple[Check[Any], ...]
CHECKS: Checks = (
    reservations.name_takes_effect,
    reservations.affinity_does_not_decide,
    shapes.hardware_goes_together,
    shapes.disks_are_not_too_large,
    scheduling.sold_this_way,
    scheduling.has_an_end,
    scheduling.time_limit_is_allowed,
    scheduling.does_not_migrate,
    booking.can_be_reserved,
    limits.place_and_price,
    limits.ends_in_time,
    images.images_can_be_used,
    images.driver_is_signed,
    networks.network_exists,
    networks.attached_to_the_host,
    networks.subnet_is_in_the_region,
    networks.subnet_has_room,
    networks.has_a_way_out,
    names.vm_names_are_free,
    names.reservation_name_is_free,
    names.vms_can_be_deleted,
    names.no_disk_is_left_over,
    names.disks_can_be_attached,
    names.one_writer_for_each_disk,
    names.regional_things_are_here,
    *policies.CHECKS,
    access.may_create,
    access.may_use_the_subnet,
    access.account_exists,
    access.may_act_as_it,
    access.billing_is_on,
    access.may_ask_for_quota,
    offering.zone_offers_it,
    quota.enough_quota,
    booking.slots_stay_free,
    reservations.misses_no_reservation,
    quota.enough_for_all_parts,
)
_SETTLED: Checks = (
    shapes.hardware_goes_together,
    scheduling.sold_this_way,
    scheduling.has_an_end,
    scheduling.time_limit_is_allowed,
    scheduling.does_not_migrate,
    limits.place_and_price,
    limits.ends_in_time,
    networks.network_exists,
    networks.attached_to_the_host,
    networks.subnet_is_in_the_region,
    networks.has_a_way_out,
    *(each for each in policies.CHECKS if each is not policies.address_is_allowed),
    access.may_create,
    access.may_use_the_subnet,
    access.account_exists,
    access.may_act_as_it,
    access.billing_is_on,
    access.may_ask_for_quota,
)
"""These run once for a kind of VM, since they look at no name, no disk's size, and nothing that is taken."""
_SETTLED_IDS = frozenset(map(id, _SETTLED))


def run_checks(case: Case, only: Checks = ()) -> list[Finding]:
    """Those whose scope is this kind of case."""
    workload, findings = case.workload, list[Finding]()
    steps = list(_steps(case, only)) if only else _once(case, (type(case), case.place), lambda: list(_steps(case, ())))
    for each in steps:
        findings += [each] if isinstance(each, Finding) else _run(each, case)
    return [service_of(workload).regraded(workload, finding) for finding in findings]


def _steps(case: Case, only: Checks) -> Iterator[Finding | Check[Any]]:
    """The findings that hold for every workload of its kind, and the checks that have to run for each."""
    workload, scope = case.workload, type(case)
    for each in only or _declared(workload):
        if each.scope is not scope or not each.applies(workload) or each.about & workload.unknown:
            continue
        gaps = [] if each.unread is Unread.PARTIAL else _gaps(each.needs(workload), case.snapshot, case.place)
        if not gaps:
            yield from _run(each, case) if id(each) in _SETTLED_IDS else [each]
        elif each.unread is Unread.UNKNOWN:
            yield from (gap.finding() for gap in gaps)


def _run(check: Check[Any], case: Case) -> Iterable[Finding]:
    return _forced(check.run(case)) if case.workload.forced and check.unread is Unread.NOTE else check.run(case)


def _once(case: Case, subject: object, find: Callable[[], T]) -> T:
    """For each kind of plain VM. Names are read all together or not at all, so a kind's gaps are the same too."""
    workload, settled = case.workload, case.ledger.settled
    if workload.service or workload.purpose is not Purpose.CHECK:
        return find()
    if (last := settled.get(None)) is None or last[0] is not workload:
        last = settled[None] = workload, settled.setdefault(kind_of(workload), {})
    if subject not in (known := last[1]):
        known[subject] = find()
    return cast(T, known[subject])


def skipped_checks(case: Case) -> list[Finding]:
    return _once(case, not_checked, lambda: not_checked([case.workload], case.snapshot))


def _forced(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Google refuses what these checks rightly block, except a leftover disk, which it would boot and later delete."""
    for finding in findings:
        if finding.severity is Severity.ERROR and finding.code != codes.ALREADY_EXISTS:
            yield replace(finding, severity=Severity.WARNING)
            yield warning(codes.FORCED, "--force tries places that a check rules out, after all others.")
        else:
            yield finding


def check_needs(workload: Workload, only: Checks = ()) -> Iterator[Needs]:
    """An answer does not wait long for a read that only a note would miss."""
    for each in only or _declared(workload):
        if each.applies(workload) and not each.about & workload.unknown:
            yield _optional(each.needs(workload)) if each.unread is Unread.NOTE else each.needs(workload)
            if each.also:
                yield _optional(each.also(workload))


def _optional(needs: Needs) -> Needs:
    return replace(needs, optional=needs.parts)


def not_checked(workloads: Iterable[Workload], snapshot: Snapshot, only: Checks = ()) -> list[Finding]:
    """One note for all the checks that were skipped without changing the verdict."""
    gaps: dict[Gap, None] = {}
    unknown: set[Setting] = set()
    unverified: list[str] = []
    for workload in workloads:
        unverified += [f"the {kind.label} {name}" for kind, name in workload.unverified]
        for each in only or _declared(workload):
            if each.unread is Unread.NOTE and each.applies(workload):
                unknown |= (skipped := each.about & workload.unknown)
                gaps |= dict.fromkeys([] if skipped else _gaps(each.needs(workload), snapshot, None))
    reasons = {
        "could not be read": [gap.part for gap in gaps if gap in snapshot.gaps],
        "not in this snapshot": [gap.part for gap in gaps if gap not in snapshot.gaps],
        "not known yet": [setting.replace("_", " ") for setting in sorted(unknown)],
        "not looked up": unverified,
    }
    if skipped_for := [f"{', '.join(dict.fromkeys(what))} ({why})" for why, what in reasons.items() if what]:
        remedies = dict.fromkeys(f"Run `{gap.remedy}`." if gap.command else gap.remedy for gap in gaps if gap.remedy)
        return [note(codes.NOT_CHECKED, f"Not checked: {'; '.join(skipped_for)}.", " ".join(remedies))]
    return []


def _declared(workload: Workload) -> Checks:
    return service_of(workload).checks + CHECKS


def _gaps(needs: Needs, snapshot: Snapshot, place: str | None) -> list[Gap]:
    keyed = {part for part, _ in needs.keys}
    wanted = [*sorted(needs.keys), *((part, None) for part in sorted(needs.parts - keyed))]
    return [gap for part, key in wanted if (gap := snapshot.gap(part, place, key))]
