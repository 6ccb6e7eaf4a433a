"""Who asks, and about which projects."""

import itertools
import os
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import asdict, replace

from gpuhound.api.common.prices import Prices
from gpuhound.api.common.projects import OneOfProjects, SharedReads, bare, left_out, no_answer
from gpuhound.api.team.locating import team_settings
from gpuhound.cloud.client.settings import Settings
from gpuhound.cloud.client.transport import Transport
from gpuhound.cloud.client.wave import each
from gpuhound.cloud.interface import Read
from gpuhound.cloud.project_ids import ProjectIds
from gpuhound.cloud.source import Source
from gpuhound.model import codes
from gpuhound.model.answers.plans import Event
from gpuhound.model.errors import CloudError, GpuhoundError, InputError
from gpuhound.model.findings import Answer, Finding, note, unique
from gpuhound.model.places import split_list
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.text.commands import gcloud, gpuhound
from gpuhound.model.text.names import project_id, region_name
from gpuhound.model.text.times import Clock, SystemClock
from gpuhound.model.text.words import some

if TYPE_CHECKING:
    from gpuhound.model.answers.listings import Listing

A = TypeVar("A", bound=Answer)
T = TypeVar("T")
Names = str | Iterable[str]
"""One name, several with commas, or a list."""

PROJECTS_AT_ONCE = 24


class Session:
    """The first argument of every call. It acts as gcloud would, and reads nothing until it is asked.

    Calls block and use threads, so they also work where an event loop is running.
    """

    def __init__(
        self,
        project: Names = (),
        *,
        all_projects: bool = False,
        demo: bool = False,
        snapshot: str | os.PathLike[str] | None = None,
        reservation_projects: Names = (),
        refresh: bool = False,
        prices: bool = False,
        on_event: Callable[[Event], None] | None = None,
        clock: Clock | None = None,
        reads: Iterable[Read] | None = None,
    ) -> None:
        self._named = tuple(map(project_id, split_list(project)))
        if all_projects and self._named:
            raise InputError("Give <--project> or <--all-projects>, not both.")
        self._all_projects = all_projects
        self._saved = _load(demo, snapshot)
        self._owners = tuple(map(project_id, split_list(reservation_projects)))
        self._refresh = refresh
        self._report = on_event or (lambda event: None)
        self.transport = Transport(Settings(), clock or SystemClock(), self._report)
        self._reads = None if reads is None else tuple(reads)
        self._ids = ProjectIds(self.transport)
        self._prices = Prices(self.transport, self._report, wanted=prices, refresh=refresh)
        team = team_settings()
        self._team_defaults = frozenset(key for key, value in team.defaults.items() if value)
        self.limits = team.limits
        """The [limits] of gpuhound.toml."""
        if self.limits.max_price:
            self.want_prices()

    def __repr__(self) -> str:
        """Reads nothing, so gcloud's project is not looked up."""
        if self._saved:
            return f"<Session on {'the demo' if self._saved.demo else 'a snapshot'} of {self._saved.project}>"
        default = "all projects" if self._all_projects else "gcloud's project"
        return f"<Session on {some(self._named) or default}>"

    @property
    def offline(self) -> bool:
        return self._saved is not None

    @cached_property
    def projects(self) -> tuple[str, ...]:
        if self._saved:
            return (self._saved.project,)
        if self._all_projects:
            from gpuhound.cloud.projects import list_projects

            if found := list_projects(self.transport):
                self._ids.remember(found)
                return tuple(sorted(set(found.values())))
            raise CloudError("These credentials see no project.", gcloud("projects list", project=None))
        named = self._named or (project_id(self._default_project()),)
        by_number = any(map(str.isdecimal, named))
        return tuple(dict.fromkeys(each(self._ids.id_of, named) if by_number else named))

    def source(self, project: str | None = None) -> Source:
        """The one project that a question is about. `project` is one that the user's input names."""
        from gpuhound.cloud.reads import READS  # by now the certificates load on another core

        if project is None and len(self.projects) > 1:
            raise InputError("This command takes one project.", "Only find, report and the lists take more than one.")
        name = project_id(project) if project else self.projects[0]
        for wanted in (name, *self._named):
            if self._saved and not self._saved.is_self(wanted):
                raise InputError(f"The snapshot is of {self._saved.project}, not of {wanted}.")
        name = self._saved.project if self._saved else self._ids.id_of(name)
        prices = partial(self._prices.get, name)
        return Source(
            name,
            self.transport,
            self._report,
            prices,
            self._ids,
            READS if self._reads is None else self._reads,
            self._saved,
            self._owners,
            self._refresh,
            self.limits,
            self._team_defaults,
        )

    def workbench(self, region: str | None, workspace: str | None = None) -> tuple[Source, str | None]:
        """The workspace's project and region, from `wb` where they were not given."""
        from gpuhound.cloud.workbench import describe_workspace

        region = region and region_name(region)
        if self.offline or (self._named and region):
            return self.source(), region
        described = describe_workspace(workspace)
        if described is None or (self._named and described.google_project_id not in self.projects):
            return self.source(), region
        return self.source(described.google_project_id), region or described.region

    def across(self, read: Callable[[Source], T]) -> tuple[list[T], list[Finding]]:
        """The result for each project that can be read, and why the others have none."""
        if len(self.projects) == 1:
            return [read(self.source())], []
        self.transport.credentials.token()  # one clear error, not one for each project
        common, finished = SharedReads(), itertools.count(1)

        def attempt(project: str) -> T | GpuhoundError:
            try:
                return read(OneOfProjects(**asdict(self.source(project)), common=common))
            except (CloudError, InputError) as error:
                return bare(error)
            finally:
                self._report(Event("Reading projects", next(finished), len(self.projects)))

        results = dict(zip(self.projects, each(attempt, self.projects, at_once=PROJECTS_AT_ONCE), strict=True))
        failed = {project: result for project, result in results.items() if isinstance(result, GpuhoundError)}
        if len(failed) == len(results):
            raise no_answer(failed)
        common.require_places()
        found = [result for result in results.values() if not isinstance(result, GpuhoundError)]
        return found, left_out(failed)

    def listing(self, read: Callable[[Source], tuple[Iterable[T], Iterable[Finding]]]) -> "Listing[T]":
        """Rows from every project. A row that two of them share, such as a shared reservation, stands once."""
        from gpuhound.engine.search.ranking import each_once
        from gpuhound.model.answers.listings import Listing

        def read_all(source: Source) -> tuple[list[T], tuple[Finding, ...]]:
            rows, findings = read(source)
            return list(rows), self.labelled(findings, source)

        results, failures = self.across(read_all)
        rows = each_once(row for found, _ in results for row in found)
        findings = unique([*failures, *(each for _, found in results for each in found)])
        return self.with_provenance(Listing(project=",".join(self.projects), rows=rows, findings=findings))

    def labelled(self, findings: Iterable[Finding], source: Source) -> tuple[Finding, ...]:
        """Among several projects, each finding says which one it is about."""
        many_projects = len(self.projects) > 1
        return tuple(replace(each, project=source.project) if many_projects else each for each in unique(findings))

    def want_prices(self, *, needed: bool = True) -> None:
        """Fetch the price list at the next question, unless a fresh one is cached."""
        self._prices.wanted = True
        self._prices.needed |= needed

    def with_provenance(self, answer: A) -> A:
        """The answer, saying where it came from, and why it lacks prices that were asked for."""
        saved, lack = self._saved, self._prices.failure
        if saved and self._prices.wanted and not saved.prices:
            remedy = gpuhound("snapshot", "FILE", project=saved.project, prices=True)
            lack = note(codes.NO_PRICES, "The snapshot holds no prices.", remedy)
        if lack and lack not in answer.findings:
            answer = replace(answer, findings=(*answer.findings, lack))
        return replace(answer, demo=saved.demo, snapshot_taken_at=saved.taken_at) if saved else answer

    def _default_project(self) -> str:
        chosen = self.transport.settings.get("core/project") or os.environ.get("GOOGLE_CLOUD_PROJECT")
        if project := chosen or self.transport.credentials.token().project:
            return project
        choose = gcloud("config set project", "ID", project=None)
        raise InputError("No project is set.", f"Pass <--project ID>, or run `{choose}`.")


def _load(demo: bool, path: str | os.PathLike[str] | None) -> Snapshot | None:
    if not (demo or path):
        return None
    if demo and path:
        raise InputError("Give <--demo> or <--snapshot>, not both.")
    from gpuhound.cloud.snapshot_file import DEMO, load_snapshot

    return load_snapshot(Path(path or DEMO))
