"""Judging a job or a command against its project, and mending it."""

from collections.abc import Iterable
from typing import Protocol, Self, TypeVar

from msgspec.structs import replace

from gpuhound.cloud import instances
from gpuhound.cloud.source import Source
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Assessment, Edit, Finding
from gpuhound.model.places import Places, region_of
from gpuhound.model.snapshot import Needs, Snapshot
from gpuhound.model.workload import SKIP_QUOTA_LABEL, Kind, ReservationRef, Setting, Workload
from gpuhound.rules.assess import assess, resolved
from gpuhound.rules.batch import location_regions
from gpuhound.rules.lookup import reservation_named, reservations_matching
from gpuhound.rules.match import all_differences, reshaping_edits
from gpuhound.rules.needs import workload_needs
from gpuhound.rules.templates import with_template

MOST_PASSES = 4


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
        self._snapshots: dict[Needs, Snapshot] = {}
        self._templates: dict[str, Workload] = {}

    def judge(self, workload: Workload, syntax: Iterable[Finding] = ()) -> Assessment:
        workload = self._in_context(workload)
        if workload.batch and not workload.batch.region:
            raise InputError("The job's region is not known.", "Pass --location REGION.")
        return assess(workload, self._snapshot(workload), syntax)

    def check(self, document: Document) -> Assessment:
        return self.judge(document.workload, document.findings)

    def resolved(self, workload: Workload) -> Workload:
        """As the rules see it: with its region, template, whole shape and number of VMs."""
        workload = self._in_context(workload)
        return resolved(workload, self._snapshot(workload))

    def mend(self, document: D, *, name_reservation: bool = False) -> tuple[D, list[str]]:
        """The document after the safe edits, and what they were.

        `name_reservation` also names a specific reservation that matches as it is. That is for
        commands, which the user sees before running them.
        """
        done: list[str] = []
        if self._wanted:
            document = document.edited(self._reshaping(document, self._wanted))
            done.append(f"reshaped it to reservation {self._wanted.name}")
        tried: set[Edit] = set()
        for _ in range(MOST_PASSES):  # one edit can uncover the need for another
            edits = [
                edit
                for finding in self.check(document).deciding_findings
                for edit in finding.edits
                if (edit.safe or (name_reservation and finding.code == "reservation-not-named"))
                and edit not in tried
                and not (
                    document.workload.kind is Kind.BATCH
                    and document.workload.template
                    and edit.setting not in _OUTSIDE_TEMPLATE
                )
            ]
            if not edits:
                break
            tried.update(edits)
            document = document.edited(dict.fromkeys(edits))
            done += map(_described, dict.fromkeys(edits))
        return document, done

    def _in_context(self, workload: Workload) -> Workload:
        """With what its surroundings supply: gcloud's defaults, the workspace and the template."""
        settings = self._source.transport.settings
        workload = replace(workload, workspace_region=self._workspace_region)
        region = next(iter(workload.places.regions or map(region_of, workload.places.zones)), None)
        if job := workload.batch:
            region = job.region or settings.get("batch/location") or next(iter(location_regions(job)), None)
            workload = replace(workload, batch=replace(job, region=region))
        elif not workload.places and workload.kind is not Kind.WORKBENCH and (zone := settings.get("compute/zone")):
            workload = replace(workload, places=Places(zones=(zone,)))
        if not (name := workload.template):
            return workload
        if name not in self._templates:
            self._templates[name] = instances.read_template(self._source.live("instance templates"), name, region)
        return with_template(workload, self._templates[name])

    def _snapshot(self, workload: Workload) -> Snapshot:
        needs = workload_needs(workload)
        owners = {*needs.owners, *([self._wanted.project] if self._wanted and self._wanted.project else [])}
        needs = replace(needs, owners=tuple(sorted(owners - {self._source.project})))
        if needs not in self._snapshots:
            self._snapshots[needs] = self._source.survey(needs)
        return self._snapshots[needs]

    def _reshaping(self, document: Document, wanted: ReservationRef) -> list[Edit]:
        workload = self.resolved(document.workload)
        if workload.booking or (workload.batch and workload.template):
            what = "A reservation" if workload.booking else "A job that takes its VM from a template"
            raise InputError(f"{what} cannot be reshaped with --use-reservation.")
        snapshot = self._snapshot(workload)
        named = reservations_matching(wanted, snapshot)
        best = min(named, key=lambda each: (not each.free, len(all_differences(workload, each))), default=None)
        return reshaping_edits(workload, best or reservation_named(str(wanted), Places(), snapshot), snapshot.project)


_OUTSIDE_TEMPLATE = (Setting.DRIVERS, Setting.SKIP_QUOTA_CHECK)


def _described(edit: Edit) -> str:
    if edit.setting is Setting.SKIP_QUOTA_CHECK:
        return f'set the top-level label {SKIP_QUOTA_LABEL}: "true"'
    name = edit.setting.replace("_", " ")
    return (
        f"removed the {name}"
        if edit.value is None
        else f"set {name} to {str(edit.value).lower() if edit.value is True else edit.value}"
    )
