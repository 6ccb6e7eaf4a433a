"""What plugs into the engine: checks, and the services that make VMs."""

from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, ClassVar, Generic, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.engine.quota import demands as compute_quota
from gpuhound.engine.quota.demands import Demand
from gpuhound.engine.quota.ledger import Ledger, Pool
from gpuhound.engine.quota.needs import quota_needs
from gpuhound.engine.reservations.claim import Claim
from gpuhound.model.findings import Finding, Option, Severity
from gpuhound.model.hardware import series_of
from gpuhound.model.places import Places
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import QUOTA, Part, Snapshot
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.workload import Setting, Workload


class Case(Struct, frozen=True):
    """What a check looks at. Each kind of case is a scope, and they are checked in the order below."""

    workload: Workload
    ledger: Ledger

    @property
    def snapshot(self) -> Snapshot:
        return self.ledger.snapshot

    @property
    def place(self) -> str | None:
        return None


class RequestCase(Case, frozen=True):
    """The workload, whatever the zone. An error blocks it everywhere."""


class _InZone(Case, frozen=True):
    zone: str
    claim: Claim

    @property
    def place(self) -> str:
        return self.zone


class ZoneCase(_InZone, frozen=True):
    """Whether such a VM can exist in one zone. An error means that none can."""


class CapacityCase(_InZone, frozen=True):
    """Whether the zone has the quota and the slots for so many."""

    demands: list[Demand]


class AnswerCase(Case, frozen=True):
    """What can be said once every zone has been checked."""

    options: list[Option]
    """Best first, and never empty."""


class Placed(Struct, frozen=True):
    """One part of a workload, in the zone that it would take."""

    workload: Workload
    option: Option
    claim: Claim
    demands: list[Demand]


class WholeCase(Case, frozen=True):
    """All the parts of a workload together. A finding here takes the place of theirs on the same subject."""

    parts: list[Placed]
    """Never empty."""


class Unread(Enum):
    """What becomes of a check when something that it reads is missing."""

    NOTE = "It is skipped, a `not-checked` note says so, and the verdict stands."
    UNKNOWN = "It is skipped, and the verdict is `unknown`."
    PARTIAL = "It runs on what there is, and itself reports each gap that bears on its answer."


C = TypeVar("C", bound=Case)
Reads = Iterable[str] | Callable[[Workload], Needs]


class Check(Struct, Generic[C], frozen=True):
    scope: type[C]
    run: Callable[[C], Iterable[Finding]]
    needs: Callable[[Workload], Needs]
    unread: Unread
    applies: Callable[[Workload], object]
    about: frozenset[Setting] = frozenset()
    also: Callable[[Workload], Needs] | None = None
    per_kind: bool = False
    """It looks at no name, no disk's size and nothing that is taken, so it runs once for each kind of VM."""
    forceable: bool = False
    """It may be wrong, and if it is right Google refuses the create, so --force may try all the same."""


def check(
    scope: type[C],
    *,
    reads: Reads = (),
    unread: Unread = Unread.UNKNOWN,
    applies: Callable[[Workload], object] = lambda workload: True,
    about: Iterable[Setting] = (),
    also: Callable[[Workload], Needs] | None = None,
    per_kind: bool = False,
    forceable: bool = False,
) -> Callable[[Callable[[C], Iterable[Finding]]], Check[C]]:
    """`reads` are parts of a snapshot, or a function that says which parts and keys a workload needs.

    It is skipped if a setting that it is `about` is not known. What it `also` reads adds detail, if it is there.
    """
    fixed = None if callable(reads) else Needs(parts=frozenset(reads))
    needs = reads if callable(reads) else lambda workload: cast(Needs, fixed)
    return lambda run: Check(scope, run, needs, unread, applies, frozenset(about), also, per_kind, forceable)


class Service(Struct, frozen=True, kw_only=True):
    """Who makes a workload's VMs. This base is the user, by calling Compute Engine; a subclass says what differs."""

    direct: ClassVar[bool] = True
    """The user writes each VM's request, and so sets its scheduling, and can name a reservation for each."""
    chooses_model: ClassVar[bool] = True
    """False if it makes only standard VMs."""
    chooses_zone: ClassVar[bool] = False
    """It finds a zone that works among those allowed."""
    names_reservations: ClassVar[bool] = True
    """False if it has no setting for that."""
    at_compute_prices: ClassVar[bool] = True
    """False if it has a price list of its own."""
    exact_placement: ClassVar[bool] = False
    """A placement policy keeps its VMs out of a reservation that has none."""
    create_permission: ClassVar[tuple[str, str] | None] = None
    """What the caller needs on the project, and a role that has it, if the service makes the VMs by its own right."""
    image_project: ClassVar[str | None] = None
    """Where its own boot images are, for a boot disk that names none by path."""
    full_reservation_hint: ClassVar[str] = ""
    limits_each_vm: ClassVar[bool] = True
    """A workload's `run_for` is its VMs' own time limit, which Compute Engine bounds."""
    time_limit_setting: ClassVar[str] = "a maximum run duration"
    """How its users limit the time that it runs."""

    @property
    def checks(self) -> tuple[Check[Any], ...]:
        """Its own, which run beside the engine's."""
        return ()

    @property
    def home_region(self) -> str | None:
        """The one region that it can use, if it is tied to one."""
        return None

    @property
    def flags(self) -> dict[str, object]:
        """The options that `find` needs in order to ask about the same service."""
        return {}

    def with_defaults(self, workload: Workload, setting: Callable[[str], str | None]) -> Workload:
        """`setting` looks up one of the user's configured properties."""
        zone = None if workload.places else setting("compute/zone")
        return replace(workload, places=Places(zones=(zone,))) if zone else workload

    def needs(self, workload: Workload) -> Needs:
        """What the methods below read, beyond the catalogue and the quota of the workload's own shape."""
        return Needs()

    def machine_types(self, workload: Workload) -> tuple[str, ...]:
        """All that it may use."""
        return (workload.shape.machine_type,) if workload.shape.machine_type else ()

    def parts(self, workload: Workload, snapshot: Snapshot) -> list[Workload]:
        """Workloads that must all fit, such as the nodes of each zone."""
        return [workload]

    def variants(self, workload: Workload, snapshot: Snapshot) -> list[Workload]:
        """Workloads of which one must fit, the preferred first."""
        if not (workload.falls_back and workload.reservation):
            return [workload]
        return [workload, replace(workload, reservation=None, ignored_reservation=str(workload.reservation))]

    def resolved(self, workload: Workload, snapshot: Snapshot) -> Workload:
        """With the number of VMs and the places that it would choose."""
        region = self.home_region
        return replace(workload, places=Places((region,))) if region and not workload.places else workload

    def purchase_model(self, workload: Workload) -> Provisioning:
        """How the VMs are bought, which may not be what the workload says."""
        return workload.model

    def demands(self, workload: Workload, region: str, ledger: Ledger) -> list[Demand]:
        return compute_quota.demands(workload, region, ledger)

    def quota_needs(self, workload: Workload) -> Needs:
        """What `demands` reads."""
        gpus = {workload.shape.gpu, *(series_of(name).gpu for name in self.machine_types(workload))}
        return Needs(parts=QUOTA - {Part.CLOUD_QUOTAS}) | quota_needs(sorted(filter(None, gpus)))

    def quota_flags(self, workload: Workload, gpu_pool: Pool) -> dict[str, object]:
        """The options with which `quota request` asks for its `demands`."""
        machine = workload.shape.machine_type
        # Where Spot draws on standard quota, asking for Spot quota would end that for good.
        spot = gpu_pool.metric.startswith("PREEMPTIBLE") or (workload.model.preemptible and gpu_pool.limit == 0)
        return {"spot": spot, "machine_type": machine if series_of(machine).cpu_metric == "CPUS" else None}

    def regraded(self, workload: Workload, finding: Finding) -> Finding:
        """A check's finding, for a service that one of Compute Engine's rules may not bind."""
        return finding

    def made_in(self, workload: Workload, snapshot: Snapshot) -> Snapshot:
        """With what it makes beside VMs, for the later workloads of the same input."""
        return snapshot

    def cannot_ask_for(self, shape: Shape) -> list[str]:
        """The properties of this shape that its VMs cannot have, in words."""
        return []

    def unusable(
        self, workload: Workload, reservation: Reservation, snapshot: Snapshot, severity: Severity
    ) -> list[Finding]:
        """Why none of its VMs can consume the reservation, whatever the workload says."""
        return []


_DIRECT = Service()


def service_of(workload: Workload) -> Service:
    return cast(Service, workload.service or _DIRECT)
