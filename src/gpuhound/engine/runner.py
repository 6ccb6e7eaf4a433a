"""Runs the checks that apply to a workload, and says which could not be run."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from gpuhound.engine.checks import (
    access,
    booking,
    disks,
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
from gpuhound.model.workload import Setting, Workload, kind_of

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
    disks.disks_can_be_attached,
    disks.planned_disks_have_one_writer,
    disks.one_writer_for_each_disk,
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


class Runner:
    """The checks that apply to a workload, chosen once for all its zones."""

    def __init__(self, workload: Workload, snapshot: Snapshot, only: Checks = ()) -> None:
        self._snapshot = snapshot
        self._checks: dict[type[Case], list[tuple[Check[Any], Needs | None]]] = {}
        """By scope. One that is skipped in some place comes with its needs."""
        self._steps: dict[tuple[type[Case], str | None], list[Finding | Check[Any]]] = {}
        self.unverified = workload.unverified
        self.unknown: set[Setting] = set()
        self.gaps: list[Gap] = []
        """This and `unknown` are why checks are skipped with only a note."""
        for each, unknown in _applying(workload, only):
            needs = None if unknown or each.unread is Unread.PARTIAL else each.needs(workload)
            gaps = _gaps(needs, snapshot) if needs else []
            if not unknown:
                self._checks.setdefault(each.scope, []).append((each, needs if gaps else None))
            if each.unread is Unread.NOTE:
                self.unknown |= unknown
                self.gaps += gaps

    def run(self, case: Case) -> list[Finding]:
        """The checks whose scope is this kind of case."""
        key, workload, findings = (type(case), case.place), case.workload, list[Finding]()
        if key not in self._steps:
            self._steps[key] = list(self._steps_of(case))
        for each in self._steps[key]:
            findings += [each] if isinstance(each, Finding) else _run(each, case)
        return findings and [service_of(workload).regraded(workload, finding) for finding in findings]

    def _steps_of(self, case: Case) -> Iterator[Finding | Check[Any]]:
        """The findings that hold for every workload of its kind, and the checks that have to run for each."""
        for each, needs in self._checks.get(type(case), ()):
            if not (gaps := needs and _gaps(needs, self._snapshot, case.place)):
                yield from _run(each, case) if each.per_kind else [each]
            elif each.unread is Unread.UNKNOWN:
                yield from (gap.finding() for gap in gaps)


class Runners:
    """For one project. Plain VMs of one kind share a runner: names are read all together, so their gaps are equal."""

    def __init__(self) -> None:
        self._by_kind: dict[bytes, Runner] = {}

    def of(self, workload: Workload, snapshot: Snapshot) -> Runner:
        if workload.service:
            return Runner(workload, snapshot)
        if (kind := kind_of(workload)) not in self._by_kind:
            self._by_kind[kind] = Runner(workload, snapshot)
        return self._by_kind[kind]


def _run(check: Check[Any], case: Case) -> Iterable[Finding]:
    return _forced(check.run(case)) if check.forceable and case.workload.forced else check.run(case)


def _forced(findings: Iterable[Finding]) -> Iterator[Finding]:
    for finding in findings:
        if finding.severity is Severity.ERROR:
            yield replace(finding, severity=Severity.WARNING)
            yield warning(codes.FORCED, "--force tries places that a check rules out, after all others.")
        else:
            yield finding


def check_needs(workload: Workload, only: Checks = ()) -> Iterator[Needs]:
    """An answer does not wait long for a read that only a note would miss."""
    for each in (each for each, unknown in _applying(workload, only) if not unknown):
        yield _optional(each.needs(workload)) if each.unread is Unread.NOTE else each.needs(workload)
        if each.also:
            yield _optional(each.also(workload))


def _optional(needs: Needs) -> Needs:
    return replace(needs, optional=needs.parts)


def not_checked(runners: Sequence[Runner], snapshot: Snapshot) -> list[Finding]:
    """One note for all the checks that were skipped without changing the verdict."""
    gaps = dict.fromkeys(gap for runner in runners for gap in runner.gaps)
    unknown = {setting for runner in runners for setting in runner.unknown}
    unverified = [f"the {kind.label} {name}" for runner in runners for kind, name in runner.unverified]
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


def _applying(workload: Workload, only: Checks) -> list[tuple[Check[Any], frozenset[Setting]]]:
    """Each with the settings that it is about and that are not known. With any, it cannot run."""
    declared = only or service_of(workload).checks + CHECKS
    return [(each, each.about & workload.unknown) for each in declared if each.applies(workload)]


def _gaps(needs: Needs, snapshot: Snapshot, place: str | None = None) -> list[Gap]:
    """With no place, those of any."""
    unkeyed = sorted(needs.parts.difference(part for part, _ in needs.keys))
    keyed = {(part, key): gap for part, key in needs.keys if (gap := snapshot.gap(part, place, key))}
    return [*(keyed[each] for each in sorted(keyed)), *filter(None, (snapshot.gap(part, place) for part in unkeyed))]
