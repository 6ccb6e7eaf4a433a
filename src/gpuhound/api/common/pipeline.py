"""The way from a question to its answer, which every command takes: resolve, read, assess."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from gpuhound.api.common.projects import check_places
from gpuhound.cloud.client.wave import Pending, each, import_meanwhile
from gpuhound.cloud.source import Source
from gpuhound.engine.interface import service_of
from gpuhound.engine.needs import search_needs, workload_needs
from gpuhound.engine.search import settings
from gpuhound.engine.steps import Run, Step, in_runs
from gpuhound.engine.templates import with_template
from gpuhound.model import codes
from gpuhound.model.errors import CloudError, InputError, NoTemplateError
from gpuhound.model.findings import Assessment, Finding, Verdict, error, unique, warning, worst_verdict
from gpuhound.model.places import region_of
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.refusals.failures import ApiError
from gpuhound.model.search import Search
from gpuhound.model.workload import Setting, Workload, kind_of

_SEARCHING = ("engine.search.search", "api.common.spot_odds")


class Pipeline:
    """For one project at one moment: it reads again only for what it has not read yet."""

    def __init__(self, source: Source, also: Needs | None = None) -> None:
        """`also` is read in every wave."""
        self.source = source
        self._also = also or Needs()
        self._snapshots: list[tuple[Needs, Snapshot]] = []
        self._templates: dict[tuple[str, str | None], Pending[Workload]] = {}

    @property
    def last_read(self) -> Snapshot | None:
        return self._snapshots[-1][1] if self._snapshots else None

    def with_defaults(self, workload: Workload) -> Workload:
        workload = replace(workload, project=self.source.project)
        return service_of(workload).with_defaults(workload, self.source.transport.settings.get)

    def resolve(self, workload: Workload) -> Workload:
        """With the user's default place, and what its instance template says. A failed read raises ApiError."""
        workload = self.with_defaults(workload)
        template = self._template_of(workload)
        return with_template(workload, template.result()) if template else workload

    def read(self, needs: Needs) -> Snapshot:
        for read, snapshot in self._snapshots:
            has_machines = all(name in read.machine_types or snapshot.machine(name) for name in needs.machine_types)
            if has_machines and read.covers(replace(needs, machine_types=())):
                return snapshot
        self._snapshots.append((needs, self.source.survey(needs | self._also)))
        return self._snapshots[-1][1]

    def assess(self, workload: Workload) -> Assessment:
        return assess_together([(self, Step(workload=workload))])[0]

    def resolve_runs(self, runs: Sequence[Run], *, alone: bool) -> tuple[list[Run], Snapshot]:
        """From one wave of reads. Only a workload that stands `alone` fails for want of a template in a snapshot."""
        workloads = [one for run in runs for one in (run.step.workload, run.step.released) if one]
        for workload in workloads if alone or not self.source.saved else ():
            self._template_of(self.with_defaults(workload))  # all are read side by side
        resolved = [replace(run, step=self._resolved(run.step)) for run in runs]
        wanted = [one for run in resolved for one in (run.merged().workload, run.step.released) if one]
        needs = map(workload_needs, _one_of_each_kind(wanted) or map(self.with_defaults, workloads))
        return resolved, self.read(Needs.union(dict.fromkeys(needs)))

    def read_for(self, search: Search) -> Snapshot:
        import_meanwhile(*_SEARCHING)
        snapshot = self.read(search_needs(self._here(search)))
        check_places(self.source, search.like.places, snapshot)
        return snapshot

    def with_only_choices(self, search: Search) -> tuple[Search, list[Finding]]:
        """What the first reads lack for the settings so chosen is not read again, but noted as not checked."""
        import_meanwhile(*_SEARCHING)
        search = self._here(search)
        snapshot = self.read(search_needs(search) | settings.choice_needs(self.source.project))
        like, notes = settings.with_only_choices(search.like, snapshot)
        search = replace(search, like=like)
        self._snapshots.append((search_needs(search), snapshot))
        return search, notes

    def find(self, search: Search, snapshot: Snapshot) -> Assessment:
        """The best option in each zone, for a question that leaves the machine type open."""
        from gpuhound.api.common.spot_odds import with_spot_odds
        from gpuhound.engine.search.search import find

        return with_spot_odds(self.source, search, find(search, snapshot))

    def _here(self, search: Search) -> Search:
        return replace(search, like=replace(search.like, project=self.source.project))

    def _template_of(self, workload: Workload) -> Pending[Workload] | None:
        if not (name := workload.template):
            return None
        from gpuhound.cloud.compute.templates import read_template

        regions = workload.places.regions or map(region_of, workload.places.zones)
        key = name, None if "/" in name else service_of(workload).home_region or next(iter(regions), None)
        if key not in self._templates:
            self._templates[key] = Pending(partial(read_template, self.source.live("instance templates"), *key))
        return self._templates[key]

    def _resolved(self, step: Step) -> Step:
        """What cannot be resolved gives nothing back."""
        if step.releases:
            old = self._resolved_or_why_not(step.releases.workload)
            bare = None if isinstance(old, Finding) else replace(old, setup=None, names=())
            step = replace(step, releases=bare and replace(step.releases, workload=bare))
        if not step.workload:
            return step
        if isinstance(new := self._resolved_or_why_not(step.workload), Finding):
            return replace(step, workload=None, releases=None, syntax=(*step.syntax, new))
        return replace(step, workload=new, syntax=(*step.syntax, *_unplaced(new)))

    def _resolved_or_why_not(self, workload: Workload) -> Workload | Finding:
        try:
            return self.resolve(workload)
        except NoTemplateError as missing:
            return error(codes.NOT_FOUND, missing.message, missing.next_step)
        except (ApiError, InputError) as failure:
            message = f"Could not read the instance template {workload.template}: {failure.message}"
            return warning(codes.UNREADABLE, message, failure.next_step)


def assess_together(asked: Sequence[tuple[Pipeline, Step]]) -> list[Assessment]:
    """In order. The projects are read side by side."""
    pipelines = {pipeline.source.project: pipeline for pipeline, _ in asked}
    runs = in_runs((pipeline.source.project, step) for pipeline, step in asked)

    def read(project: str) -> tuple[list[Run], Snapshot] | CloudError:
        own = [run for run in runs if run.project == project]
        try:
            return pipelines[project].resolve_runs(own, alone=len(asked) == 1)
        except CloudError as failure:
            return failure

    import_meanwhile("engine.sequence")
    found = dict(zip(pipelines, each(read, pipelines), strict=True))
    from gpuhound.engine.sequence import assess_in_order

    failures = {project: result for project, result in found.items() if isinstance(result, CloudError)}
    if failures and len(failures) == len(found):
        raise next(iter(failures.values()))
    results = {project: result for project, result in found.items() if not isinstance(result, CloudError)}
    resolved = {project: iter(own) for project, (own, _) in results.items()}
    in_order = [next(resolved[run.project]) for run in runs if run.project in resolved]
    answers = iter(assess_in_order(in_order, {project: snapshot for project, (_, snapshot) in results.items()}))
    return [
        _unread(pipeline.source.project, step, failures[pipeline.source.project])
        if pipeline.source.project in failures
        else next(answers)
        for pipeline, step in asked
    ]


def _one_of_each_kind(workloads: Sequence[Workload]) -> list[Workload]:
    """With the names of all, since it takes the same reads as they do."""
    kinds: dict[object, list[Workload]] = {}
    for workload in workloads:
        kinds.setdefault(id(workload) if workload.service else kind_of(workload), []).append(workload)
    return [replace(same[0], names=tuple(name for one in same for name in one.names)) for same in kinds.values()]


def _unread(project: str, step: Step, failure: CloudError) -> Assessment:
    findings = (
        *step.syntax,
        warning(codes.UNREADABLE, f"Could not read {project}: {failure.message}", failure.next_step),
    )
    return Assessment(project=project, verdict=worst_verdict(findings) or Verdict.UNKNOWN, findings=unique(findings))


def _unplaced(workload: Workload) -> Iterator[Finding]:
    """The verdict is that of the best zone, where a command without a zone may not go."""
    if not (workload.places or service_of(workload).chooses_zone):
        message = "The command names no zone, so the verdict holds only in the first zone listed."
        yield warning(codes.ZONE_UNSTATED, message, "Add --zone.", setting=Setting.ZONE)
