"""One project, live or saved."""

import contextlib
from collections.abc import Callable, Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from gpuhound.cloud.client.transport import Transport
from gpuhound.cloud.client.wave import Pending, each
from gpuhound.cloud.compute.project import Compute
from gpuhound.cloud.interface import Read, Scope
from gpuhound.cloud.project_ids import ProjectIds
from gpuhound.cloud.survey import Survey
from gpuhound.model.answers.plans import Event
from gpuhound.model.errors import CloudError, InputError
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.prices import PriceList
from gpuhound.model.project.snapshot import Gap, Part, Snapshot
from gpuhound.model.team import NO_LIMITS, Limits
from gpuhound.model.text.commands import gpuhound
from gpuhound.model.text.times import Clock


class Source(Struct, frozen=True):
    project: str
    """Its id, also where the user gave its number."""
    transport: Transport
    report: Callable[[Event], None]
    prices: Callable[[], PriceList | None]
    ids: ProjectIds
    reads: tuple[Read, ...]
    saved: Snapshot | None = None
    owners: tuple[str, ...] = ()
    refresh: bool = False
    limits: Limits = NO_LIMITS
    team_defaults: frozenset[str] = frozenset()
    refreshed: set[str] = field(default_factory=set)
    """The cached lists that `refresh` has read again. Once is enough, and filtered lists are rate limited."""

    @property
    def clock(self) -> Clock:
        """Google's, once anything has been read."""
        return self.transport.clock

    @property
    def compute(self) -> Compute:
        return Compute(self.transport, self.project)

    @property
    def number(self) -> str | None:
        """Known once project-wide quota has been read, or if the user gave it."""
        return self.saved.project_number if self.saved else self.ids.number_of(self.project)

    def id_of(self, project: str) -> str:
        """The id of any project that is named by id or by number."""
        return self.saved.id_of(project) if self.saved else self.ids.id_of(project)

    def known_ids(self, projects: Iterable[str]) -> dict[str, str]:
        """For showing them: a number that cannot be looked up, for whatever reason, stands for itself."""

        def known(project: str) -> str:
            with contextlib.suppress(CloudError):
                return self.id_of(project)
            return project

        ids = {project: project for project in projects}
        numbers = [project for project in ids if project.isdecimal()]
        return ids | dict(zip(numbers, each(known, numbers), strict=True))

    def live(self, what: str) -> Compute:
        if self.saved:
            raise InputError(f"A snapshot does not hold {what}.", "Run it without <--demo> or <--snapshot>.")
        return self.compute

    def survey(self, needs: Needs) -> Snapshot:
        named = self.owners + needs.owners
        numbers = [owner for owner in named if owner.isdecimal()]
        ids = dict(zip(numbers, each(self.id_of, numbers), strict=True))
        owners = tuple(owner for owner in dict.fromkeys(ids.get(name, name) for name in named) if owner != self.project)
        if saved := self.saved:
            missing = (self._not_saved(owner) for owner in owners if owner not in saved.owners)
            return replace(
                saved, gaps=(*saved.gaps, *missing), team_limits=self.limits, team_defaults=self.team_defaults
            )
        refreshed = self.refreshed if self.refresh else None
        scope = Scope(self.transport, self.project, replace(needs, owners=owners), refreshed)
        reading, prices = Survey(scope, self.reads), Pending(self.prices)
        snapshot = reading.result()
        if snapshot.project_number:
            self.ids.note(snapshot.project_number, self.project)
        return replace(
            snapshot,
            project_number=self.number,
            project_ids=ids,
            prices=prices.result(),
            team_limits=self.limits,
            team_defaults=self.team_defaults,
        )

    def _not_saved(self, owner: str) -> Gap:
        remedy = gpuhound("snapshot", "FILE", project=self.project, reservation_project=owner)
        return Gap.explained(Part.RESERVATIONS, "they are not in this snapshot.", remedy, owner)
