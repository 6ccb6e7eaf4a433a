"""Who asks, and about which projects."""

import itertools
import os
import threading
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from gpuhound.cloud import billing
from gpuhound.cloud.settings import Settings
from gpuhound.cloud.source import Source
from gpuhound.cloud.transport import Transport
from gpuhound.cloud.wave import each
from gpuhound.model.errors import CloudError, InputError
from gpuhound.model.findings import Answer, Finding, note, unique, warning
from gpuhound.model.listings import Listing
from gpuhound.model.names import project_id, region_name
from gpuhound.model.places import split_list
from gpuhound.model.plans import Event
from gpuhound.model.prices import PriceList
from gpuhound.model.snapshot import Snapshot
from gpuhound.model.times import Clock, SystemClock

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
    ) -> None:
        self._named = tuple(map(project_id, split_list(project)))
        if all_projects and self._named:
            raise InputError("Give --project or --all-projects, not both.")
        self._all_projects = all_projects
        self._saved = _load(demo, snapshot)
        self._owners = tuple(map(project_id, split_list(reservation_projects)))
        self._refresh = refresh
        self._report = on_event or (lambda event: None)
        self._price_lock = threading.Lock()
        self._fetch_prices = prices
        self._refresh_prices = prices and refresh
        self._price_note: Finding | None = None
        self.transport = Transport(Settings(), clock or SystemClock(), self._report)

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
                return tuple(found)
            raise CloudError("These credentials see no project.", "gcloud projects list")
        return self._named or (project_id(self._default_project()),)

    def source(self, project: str | None = None) -> Source:
        """The one project that a question is about. `project` is one that the user's input names."""
        if project is None and len(self.projects) > 1:
            raise InputError("This takes one project.", "Only find, quota, reservations and report take several.")
        name = project_id(project) if project else self.projects[0]
        for wanted in (name, *self._named):
            if self._saved and not self._saved.is_self(wanted):
                raise InputError(f"The snapshot is of {self._saved.project}, not of {wanted}.")
        return Source(
            name, self.transport, self._report, lambda: self._prices(name), self._saved, self._owners, self._refresh
        )

    def workbench(self, region: str | None, workspace: str | None = None) -> tuple[Source, str | None]:
        """The workspace's project and region, from `wb` where they were not given."""
        from gpuhound.cloud.workbench import describe_workspace

        region = region and region_name(region)
        if self.offline or (self._named and region):
            return self.source(), region
        described = describe_workspace(workspace)
        if described is None or (self._named and described.google_project_id not in self._named):
            return self.source(), region
        return self.source(described.google_project_id), region or described.region

    def across(self, read: Callable[[Source], T]) -> tuple[list[T], list[Finding]]:
        """The result for each project that can be read, and why the others cannot."""
        if len(self.projects) == 1:
            return [read(self.source())], []
        self.transport.credentials.token()
        finished = itertools.count(1)

        def attempt(project: str) -> T | CloudError:
            try:
                return read(self.source(project))
            except CloudError as error:
                return CloudError(error.message, error.remedy)  # without the frames that it holds
            finally:
                self._report(Event("Reading projects", next(finished), len(self.projects)))

        results = dict(zip(self.projects, each(attempt, self.projects, at_once=PROJECTS_AT_ONCE), strict=True))
        failed = {project: result for project, result in results.items() if isinstance(result, CloudError)}
        if len(failed) == len(results):
            raise failed[self.projects[0]]
        findings = [
            warning("unreadable", f"Could not read {project}: {error.message}", error.remedy, project=project)
            for project, error in failed.items()
        ]
        return [result for result in results.values() if not isinstance(result, CloudError)], findings

    def listing(self, read: Callable[[Source], tuple[Iterable[T], Iterable[Finding]]]) -> Listing[T]:
        """Rows from every project. A row that two of them share, such as a shared reservation, stands once."""

        def read_all(source: Source) -> tuple[list[T], list[Finding]]:
            rows, findings = read(source)
            several = len(self.projects) > 1
            return list(rows), [replace(each, project=source.project) if several else each for each in unique(findings)]

        results, failures = self.across(read_all)
        rows = tuple(dict.fromkeys(row for found, _ in results for row in found))
        findings = unique([*failures, *(each for _, found in results for each in found)])
        return self.stamped(Listing(project=",".join(self.projects), rows=rows, findings=findings))

    def want_prices(self) -> None:
        """Fetch the price list at the next question, unless a fresh one is cached."""
        self._fetch_prices = True

    def stamped(self, answer: A) -> A:
        """The answer, saying where it came from."""
        if self._price_note:
            answer = replace(answer, findings=(*answer.findings, self._price_note))
        return replace(answer, demo=self._saved.demo, snapshot_taken_at=self._saved.taken_at) if self._saved else answer

    def _prices(self, project: str) -> PriceList | None:
        with self._price_lock:
            known = None if self._refresh_prices else billing.cached_prices(self.transport)
            if known or not self._fetch_prices or self._price_note:
                return known
            self._refresh_prices = False
            try:
                return billing.fetch_prices(self.transport, project, self._report)
            except CloudError as error:
                self._price_note = note("no-prices", f"Could not read prices: {error.message}", error.remedy)
                return None

    def _default_project(self) -> str:
        chosen = self.transport.settings.get("core/project") or os.environ.get("GOOGLE_CLOUD_PROJECT")
        if project := chosen or self.transport.credentials.token().project:
            return project
        raise InputError("No project is set.", "Pass --project ID, or run `gcloud config set project ID`.")


def _load(demo: bool, path: str | os.PathLike[str] | None) -> Snapshot | None:
    if not (demo or path):
        return None
    if demo and path:
        raise InputError("Give --demo or --snapshot, not both.")
    from gpuhound.cloud.snapshot_file import DEMO, load_snapshot

    return load_snapshot(Path(path or DEMO))
