"""Judging a job or a command against its project, and mending it."""

from collections.abc import Iterable
from typing import Protocol, Self, TypeVar

from msgspec.structs import replace

from gpuhound.cloud import assets
from gpuhound.cloud.source import Source
from gpuhound.engine.assess import assess, resolved
from gpuhound.engine.lookup import reservation_named, reservations_matching
from gpuhound.engine.needs import workload_needs
from gpuhound.engine.reservations.match import all_differences, reshaping_edits
from gpuhound.engine.reservations.targeting import unplaced
from gpuhound.engine.templates import with_template
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.failures import ApiError
from gpuhound.model.findings import Assessment, Edit, Finding, Verdict, unique, warning, worst_verdict
from gpuhound.model.places import Places, region_of
from gpuhound.model.resources import Reservation
from gpuhound.model.snapshot import Needs, Snapshot
from gpuhound.model.workload import NO_RESERVATION, SKIP_QUOTA_LABEL, Kind, ReservationRef, Setting, Workload
from gpuhound.services.batch.checks import location_regions
from gpuhound.services.workbench import region_unknown

_OUTSIDE_TEMPLATE = (Setting.DRIVERS, Setting.SKIP_QUOTA_CHECK)


class Document(Protocol):
    """What every dialect's reader gives."""

    @property
    def workload(self) -> Workload: ...

    @property
    def findings(self) -> tuple[Finding, ...]: ...

    def edited(self, edits: Iterable[Edit]) -> Self: ...


D = TypeVar("D", bound=Document)


class Review:
    """Reads the project once, unless an edit changes what has to be read."""

    def __init__(
        self, source: Source, *, workspace_region: str | None = None, use_reservation: str | None = None
    ) -> None:
        self._source = source
        self._workspace_region = workspace_region
        self._wanted = ReservationRef.parse(use_reservation) if use_reservation else None
        self._snapshots: list[tuple[Needs, Snapshot]] = []
        self._templates: dict[str, Workload | ApiError] = {}

    @property
    def last_read(self) -> Snapshot | None:
        return self._snapshots[-1][1] if self._snapshots else None

    def judge(self, workload: Workload, syntax: Iterable[Finding] = ()) -> Assessment:
        placed = self.placed(workload)
        try:
            workload = self._with_template(placed)
        except ApiError as failure:
            self._snapshot(placed)  # raises if nothing at all can be read
            message = f"Could not read the instance template {placed.template}: {failure.message}"
            found = unique([*syntax, warning(codes.UNREADABLE, message, failure.next_step)])
            verdict = worst_verdict(found) or Verdict.UNKNOWN
            return Assessment(project=self._source.project, verdict=verdict, findings=found)
        return assess(workload, self._snapshot(workload), [*syntax, *unplaced(workload), *region_unknown(workload)])

    def check(self, document: Document) -> Assessment:
        return self.judge(document.workload, document.findings)

    def placed(self, workload: Workload) -> Workload:
        """With the place that its surroundings supply: gcloud's defaults and the workspace."""
        settings = self._source.transport.settings
        workload = replace(workload, workspace_region=self._workspace_region)
        if job := workload.batch:
            region = job.region or settings.get("batch/location") or next(iter(location_regions(job)), None)
            if not region:
                raise InputError("The job's region is not known.", "Pass --location REGION.")
            return replace(workload, batch=replace(job, region=region))
        if not workload.places and workload.kind is not Kind.WORKBENCH and (zone := settings.get("compute/zone")):
            return replace(workload, places=Places(zones=(zone,)))
        return workload

    def mend(self, document: D, *, name_reservation: bool = False) -> tuple[D, list[str]]:
        """The document after the safe edits, and what they were.

        `name_reservation` also names a specific reservation that matches as it is. That is for
        commands, which the user sees before running them.
        """
        done: list[str] = []
        if self._wanted:
            reservation, edits = self._reshaping(document.workload, self._wanted)
            if (reshaped := document.edited(edits)).workload != document.workload:
                done.append(f"reshaped it to reservation {reservation.name} ({reservation.shape}, {reservation.zone})")
            document = reshaped
        tried: set[Edit] = set()
        # One edit can uncover the need for another.
        while edits := [each for each in self._safe_edits(document, name_reservation) if each not in tried]:
            tried.update(edits)
            document = document.edited(edits)
            done += map(_described, edits)
        return document, done

    def _safe_edits(self, document: Document, name_reservation: bool) -> list[Edit]:
        edits = dict.fromkeys(
            edit
            for finding in self.check(document).deciding_findings
            for edit in finding.edits
            if edit.safe or (name_reservation and finding.code == codes.RESERVATION_NOT_NAMED)
        )
        has_own_policy = not (document.workload.batch and document.workload.template)
        return [edit for edit in edits if has_own_policy or edit.setting in _OUTSIDE_TEMPLATE]

    def _with_template(self, workload: Workload) -> Workload:
        if not (name := workload.template):
            return workload
        if name not in self._templates:
            regions = workload.places.regions or map(region_of, workload.places.zones)
            region = workload.batch.region if workload.batch else next(iter(regions), None)
            try:
                self._templates[name] = assets.read_template(self._source.live("instance templates"), name, region)
            except ApiError as failure:
                self._templates[name] = failure
        if isinstance(template := self._templates[name], ApiError):
            raise template
        return with_template(workload, template)

    def _snapshot(self, workload: Workload) -> Snapshot:
        needs = workload_needs(workload)
        owners = {*needs.owners, *([self._wanted.project] if self._wanted and self._wanted.project else [])}
        needs = replace(needs, owners=tuple(sorted(owners - {self._source.project})))
        for read, snapshot in self._snapshots:
            has_machines = all(name in read.machine_types or snapshot.machine(name) for name in needs.machine_types)
            if has_machines and read.covers(replace(needs, machine_types=())):
                return snapshot
        self._snapshots.append((needs, self._source.survey(needs)))
        return self._snapshots[-1][1]

    def _reshaping(self, workload: Workload, wanted: ReservationRef) -> tuple[Reservation, list[Edit]]:
        if workload.booking or (workload.batch and workload.template):
            what = "A reservation" if workload.booking else "A job that takes its VM from a template"
            raise InputError(f"{what} cannot be reshaped with --use-reservation.")
        workload = self._with_template(self.placed(workload))
        snapshot = self._snapshot(workload)
        workload = resolved(workload, snapshot)
        named = reservations_matching(wanted, snapshot)
        best = min(named, key=lambda each: (not each.free, len(all_differences(workload, each))), default=None)
        best = best or reservation_named(str(wanted), Places(), snapshot)
        return best, reshaping_edits(workload, best, snapshot.project)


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
