"""What the projects of one question share: the zones that they see, Spot odds, and which are left out."""

import threading
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from gpuhound.cloud.client.wave import Pending
from gpuhound.cloud.source import Source
from gpuhound.engine.lookup import require_places
from gpuhound.model import codes
from gpuhound.model.errors import CloudError, GpuhoundError, InputError
from gpuhound.model.findings import Finding, note, warning
from gpuhound.model.places import Places
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.policy import COMPUTE_SERVICE
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.refusals.failures import ApiError
from gpuhound.model.text.commands import Remedy
from gpuhound.model.text.words import counted, some

if TYPE_CHECKING:
    from gpuhound.model.answers.listings import ReservationRow

T = TypeVar("T")
R = TypeVar("R", Reservation, "ReservationRow")
_HOLDINGS = (Part.REGIONAL_QUOTA, Part.GLOBAL_QUOTA, Part.RESERVATIONS, Part.FUTURE_RESERVATIONS)
_PRODUCTS = {COMPUTE_SERVICE: "Compute Engine", "batch.googleapis.com": "Batch"}
"""By API. A project that has one of these turned off holds nothing of it."""


class UnusedApiError(CloudError):
    def __init__(self, message: str, remedy: Remedy, api: str) -> None:
        super().__init__(message, remedy)
        self.api = api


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


class OneOfProjects(Source, frozen=True, kw_only=True):
    common: SharedReads

    def survey(self, needs: Needs) -> Snapshot:
        """A project of which Compute Engine tells nothing gets one reason, not one for every read and zone."""
        try:
            snapshot = super().survey(needs)
        except ApiError as error:
            if error.failure.disabled_api not in (None, COMPUTE_SERVICE):
                self._require_compute_engine()
            raise
        hidden = {gap.part: gap for gap in snapshot.gaps if not gap.places and gap.key in (None, self.project)}
        asked = [part for part in _HOLDINGS if part in needs.parts]
        if asked and all(part in hidden for part in asked):
            gap = hidden[asked[0]]
            if gap.disabled_api == COMPUTE_SERVICE:
                raise UnusedApiError(gap.reason, gap.finding().next_step, COMPUTE_SERVICE)
            raise CloudError(gap.reason, gap.finding().next_step)
        return snapshot

    def _require_compute_engine(self) -> None:
        """Another API that is off hides nothing in a project that has no Compute Engine."""
        try:
            super().survey(Needs.of(Part.GLOBAL_QUOTA))
        except ApiError as error:
            if error.failure.disabled_api == COMPUTE_SERVICE:
                raise


def bare(error: CloudError | InputError) -> GpuhoundError:
    """Without the frames that it holds."""
    if isinstance(error, InputError):
        return error.with_traceback(None)
    api = error.failure.disabled_api if isinstance(error, ApiError) else None
    api = error.api if isinstance(error, UnusedApiError) else api
    if api in _PRODUCTS:
        return UnusedApiError(error.message, error.next_step, api)
    return CloudError(error.message, error.next_step)


def left_out(failed: dict[str, GpuhoundError]) -> list[Finding]:
    """Neither a product that is not used, nor what is bad input for only some projects, hides anything."""
    findings: list[Finding] = []
    unused: dict[str, list[str]] = {}
    for project, error in failed.items():
        if isinstance(error, UnusedApiError):
            unused.setdefault(_PRODUCTS[error.api], []).append(project)
        elif isinstance(error, InputError):
            findings.append(note(codes.PROJECT_SKIPPED, f"Skipped {project}: {error.with_flags}", project=project))
        else:
            message = f"Could not read {project}: {error.message}"
            findings.append(warning(codes.UNREADABLE, message, error.next_step, project=project))
    return findings + [
        note(codes.PROJECT_SKIPPED, f"Skipped {counted(len(names), 'project')} without {product}: {some(names)}.")
        for product, names in unused.items()
    ]


def no_answer(failed: dict[str, GpuhoundError]) -> GpuhoundError:
    if bad_input := next((error for error in failed.values() if isinstance(error, InputError)), None):
        return bad_input
    project, error = min(failed.items(), key=lambda each: isinstance(each[1], UnusedApiError))
    return CloudError(f"None of the {len(failed)} projects could be read. {project}: {error.message}", error.next_step)


def with_consumer_ids(source: Source, *reservations: R) -> tuple[R, ...]:
    """Google lists by number the projects that a reservation is shared with."""
    ids = source.known_ids(project for held in reservations for project in held.shared_with)
    return tuple(
        replace(held, shared_with=tuple(ids[project] for project in held.shared_with)) for held in reservations
    )


def check_places(source: Source, places: Places, snapshot: Snapshot) -> None:
    """For one project at once; for several, when all of them have been read."""
    if isinstance(source, OneOfProjects):
        source.common.note_places(places, snapshot)
    else:
        require_places(places, snapshot)
