"""Checking the items of documents against their projects, and fixing what is safe to."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import TypeVar

from msgspec.structs import replace

from gpuhound.api.checking.alternatives import assess_apart
from gpuhound.api.common.pipeline import Pipeline, assess_together
from gpuhound.cloud.source import Source
from gpuhound.dialects.interface import Document, Item
from gpuhound.engine.lookup import reservation_named, reservations_matching
from gpuhound.engine.needs import workload_needs
from gpuhound.engine.reservations.match import all_differences, reshaping_edits
from gpuhound.engine.steps import Step
from gpuhound.engine.templates import with_template
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import (
    Assessment,
    Edit,
    Finding,
    Verdict,
    warning,
    with_remedy,
    worst_verdict,
)
from gpuhound.model.places import Places
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.resources import Reservation
from gpuhound.model.text.names import project_id
from gpuhound.model.workload import NO_RESERVATION, SKIP_QUOTA_LABEL, ReservationRef, Setting

D = TypeVar("D", bound=Document)


class Checker:
    def __init__(
        self,
        source_for: Callable[[str | None], Source],
        *,
        locate: Callable[[Item], Item] = lambda item: item,
        use_reservation: str | None = None,
    ) -> None:
        """`locate` adds what an item's surroundings know of its project and place."""
        self._source_for = cache(source_for)
        self._locate = locate
        self._wanted = ReservationRef.parse(use_reservation) if use_reservation else None
        self._owner = Needs(owners=(project_id(self._wanted.project),) if self._wanted and self._wanted.project else ())
        self._pipelines: dict[str, Pipeline] = {}

    def assess(self, items: Iterable[Item]) -> list[Assessment]:
        """An answer for each item. Those of one project draw on one ledger."""
        located = list(map(self._locate, items))
        if len(located) > 1:
            located = list(map(self._within_reach, located))
        asked = {number: item for number, item in enumerate(located) if item.workload or item.releases}

        def together(some: Sequence[Item]) -> list[Assessment]:
            return assess_together([(self._pipeline(item), _step(item)) for item in some])

        answers = dict(zip(asked, assess_apart(list(asked.values()), together), strict=True))
        return [_spelt(answers.get(number) or self._as_written(item), item) for number, item in enumerate(located)]

    def fix(self, document: D) -> tuple[D, list[str]]:
        """The document after the safe edits, and what they were."""
        done: list[str] = []
        for item in document.items if self._wanted else ():
            reservation, edits = self._reshaping(self._locate(item))
            if (reshaped := document.edited({item.address: edits})).items != document.items:
                done.append(f"reshaped it to reservation {reservation.name} ({reservation.shape}, {reservation.zone})")
            document = reshaped
        tried: set[tuple[str, Edit]] = set()
        # One edit can uncover the need for another.
        while found := [each for each in self._safe_edits(document) if each not in tried]:
            tried.update(found)
            by_address: dict[str, list[Edit]] = {}
            for address, edit in found:
                by_address.setdefault(address, []).append(edit)
            document = document.edited(by_address)
            done += (_described(edit) for _, edit in found)
        return document, done

    def _pipeline(self, item: Item) -> Pipeline:
        source = self._source_for(item.project)
        if source.project not in self._pipelines:
            self._pipelines[source.project] = Pipeline(source, self._owner)
        return self._pipelines[source.project]

    def _within_reach(self, item: Item) -> Item:
        """A snapshot holds one project, and that is no reason to refuse the items that are in it."""
        try:
            if item.project and (item.workload or item.releases):
                self._source_for(item.project)
        except InputError as absent:
            found = (
                (*item.findings, warning(codes.UNREADABLE, absent.message, absent.next_step)) if item.workload else ()
            )
            return replace(item, workload=None, releases=None, findings=found)
        return item

    def _as_written(self, item: Item) -> Assessment:
        project = item.project or ""
        with suppress(InputError):  # it needs none
            project = project or self._source_for(None).project
        verdict = worst_verdict(item.findings) or Verdict.FITS
        return Assessment(project=project, verdict=verdict, vms=0, findings=item.findings)

    def _safe_edits(self, document: Document) -> list[tuple[str, Edit]]:
        """The user sees a command before it runs, so it also gets the name of a specific reservation that matches."""
        is_command = bool(document.written.words)
        found = (
            (item.address, edit)
            for item, answer in zip(document.items, self.assess(document.items), strict=True)
            for finding in answer.deciding_findings
            for edit in finding.edits
            if edit.safe or (is_command and finding.code == codes.RESERVATION_NOT_NAMED)
            if edit.setting not in item.read_only
        )
        return list(dict.fromkeys(found))

    def _reshaping(self, item: Item) -> tuple[Reservation, list[Edit]]:
        from gpuhound.engine.assess import resolved

        if not item.workload or item.workload.booking or Setting.MACHINE_TYPE in item.read_only:
            what = "A workload that takes its VM from a template" if item.read_only else "A reservation"
            raise InputError(f"{what} cannot be reshaped with <--use-reservation>.")
        pipeline = self._pipeline(item)
        workload = pipeline.resolve(item.workload)
        snapshot = pipeline.read(workload_needs(workload))
        workload = resolved(workload, snapshot)
        named = reservations_matching(self._wanted, snapshot)
        best = min(named, key=lambda each: (not each.free, len(all_differences(workload, each))), default=None)
        best = best or reservation_named(str(self._wanted), Places(), snapshot)
        return best, reshaping_edits(workload, best, snapshot.project)


def _step(item: Item) -> Step:
    workload = item.workload
    if workload and item.template:
        planned = workload.planned | item.template.planned - {Setting.NAME}
        unknown = workload.unknown | item.template.unknown - {Setting.NAME}
        workload = replace(with_template(workload, item.template), template=None, planned=planned, unknown=unknown)
    return Step(
        workload=workload, syntax=item.findings, releases=item.releases, temporary=item.temporary, address=item.address
    )


def _spelt(answer: Assessment, item: Item) -> Assessment:
    def in_dialect(finding: Finding) -> Finding:
        remedy = item.dialect.remedy(finding)
        return finding if remedy == finding.next_step else with_remedy(finding, remedy)

    return answer.with_each_finding(in_dialect)


def _described(edit: Edit) -> str:
    match edit.setting, edit.value:
        case Setting.SKIP_QUOTA_CHECK, _:
            return f'set the top-level label {SKIP_QUOTA_LABEL}: "true"'
        case Setting.DRIVERS, _:
            return "set installGpuDrivers: true"
        case Setting.RESERVATION, None:
            return "dropped the reservation's name"
        case Setting.RESERVATION, name if name != NO_RESERVATION:
            return f"targeted reservation {name}"
    return f"set the {edit.setting.replace('_', ' ')} to {edit.value}"
