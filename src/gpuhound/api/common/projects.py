"""What the projects of one question share: the zones that they see between them, and Spot odds."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from gpuhound.cloud.client.wave import Pending
from gpuhound.cloud.source import Source
from gpuhound.engine.needs import require_places
from gpuhound.model.errors import CloudError
from gpuhound.model.needs import Needs
from gpuhound.model.places import Places
from gpuhound.model.snapshot import Part, Snapshot

T = TypeVar("T")
_HOLDINGS = (Part.REGIONAL_QUOTA, Part.GLOBAL_QUOTA, Part.RESERVATIONS, Part.FUTURE_RESERVATIONS)


class SharedReads:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._zones: dict[str, bool] = {}
        self._zones_missed = False
        self._named: tuple[Places, Snapshot] | None = None
        self._asked: dict[Hashable, Pending[Any]] = {}

    def note_places(self, places: Places, snapshot: Snapshot) -> None:
        with self._lock:
            self._zones |= dict.fromkeys(snapshot.known_zones, True)
            self._zones_missed |= bool(snapshot.gap(Part.ZONES))
            self._named = places, Snapshot(project=snapshot.project, taken_at=snapshot.taken_at, zones=self._zones)

    def require_places(self) -> None:
        """A place is mistyped only if no project sees it."""
        if self._named and not self._zones_missed:
            require_places(*self._named)

    def once(self, key: Hashable, read: Callable[[], T]) -> Pending[T]:
        """Begins the read, unless another project has."""
        with self._lock:
            if key not in self._asked:
                self._asked[key] = Pending(read)
            return self._asked[key]


@dataclass(frozen=True)
class OneOfProjects(Source):
    common: SharedReads = field(default_factory=SharedReads)

    def survey(self, needs: Needs) -> Snapshot:
        """A project of which Compute Engine tells nothing gets one reason, not one for every read and zone."""
        snapshot = super().survey(needs)
        hidden = {gap.part: gap for gap in snapshot.gaps if not gap.places and gap.key in (None, self.project)}
        asked = [part for part in _HOLDINGS if part in needs.parts]
        if asked and all(part in hidden for part in asked):
            raise CloudError(hidden[asked[0]].reason, hidden[asked[0]].finding().next_step)
        return snapshot


def check_places(source: Source, places: Places, snapshot: Snapshot) -> None:
    """For one project at once; for several, when all of them have been read."""
    if isinstance(source, OneOfProjects):
        source.common.note_places(places, snapshot)
    else:
        require_places(places, snapshot)
