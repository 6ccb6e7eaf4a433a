"""The cloud's state: the world, its projects, and the resources in them, which all refer to one another."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field
from datetime import datetime

from fakecloud import catalog
from fakecloud.catalog import API
from fakecloud.clock import Clock
from fakecloud.engine.assets import Account, Image, Nat, Network, Policy, Subnet, Template
from fakecloud.engine.ledger import Ledger
from fakecloud.engine.records import Charges, Operation, Preference, Shape
from fakecloud.engine.table import Table
from fakecloud.errors import Json, not_found


class World:
    """What all projects share."""

    def __init__(self, now: datetime | None) -> None:
        self.clock = Clock(now)
        self.forget()

    def forget(self) -> None:
        self.clock.reset()
        self.operation_seconds: float = 0
        self.list_pending = True
        self.projects: dict[str, ProjectState] = {}
        self.numbered: dict[str, ProjectState] = {}
        # The reservations that a project may use, its own and shared ones, by project, zone and machine type.
        self.usable: dict[tuple[str, str, str], list[Reservation]] = {}
        self.ids = itertools.count(4_100_000_000_000_000_001)

    def find(self, id_or_number: str) -> ProjectState | None:
        return self.projects.get(id_or_number) or self.numbered.get(id_or_number)

    def project_id(self, id_or_number: object) -> str:
        project = self.find(str(id_or_number))
        return project.id if project else str(id_or_number)


class ProjectState:
    """A project's contents, and the switches that tests set on it."""

    def __init__(self, world: World, project_id: str, limits: str) -> None:
        self.world = world
        self.id = project_id
        self.number = str(100_000_000_000 + catalog.stable_id(project_id) * 97)
        self.service_account = f"{self.number}-compute@developer.gserviceaccount.com"
        self.ledger = Ledger(limits)

        self.vms: Table[Vm] = Table()
        self.reservations: Table[Reservation] = Table()
        self.future_reservations: Table[FutureReservation] = Table()
        self.jobs: Table[Job] = Table()
        self.clusters: dict[tuple[str, str], Json] = {}  # by location and name
        self.preferences: Table[Preference] = Table()
        self.operations: Table[Operation] = Table()
        self.templates: Table[Template] = Table()
        self.subnets: Table[Subnet] = Table()
        self.auto_subnets: dict[tuple[str, str], Subnet] = {}  # made on first sight, by region and network
        self.networks: dict[str, Network] = {}
        self.nats: Table[Nat] = Table()
        self.images: list[Image] = []
        self.disks: Table[Disk] = Table()
        self.snapshots: Table[Snapshot] = Table()
        self.resource_policies: dict[str, Json] = {}  # by name; they are served in every region
        self.accounts = {self.service_account: Account(self.service_account)}
        # Google denies shared reservations unless a policy allows them. This organization does.
        self.policies = {"compute.sharedReservationsOwnerProjects": Policy()}
        # What each requestId led to, by method and place.
        self.requested: dict[tuple[str, str, str], Operation | Job] = {}

        self.hints = True
        self.stockout_first = False
        self.direct_errors = False
        self.denied_locations: set[str] = set()
        self.unreachable_zones: set[str] = set()
        self.quota_warning_regions: set[str] = set()
        self.down_zones: set[str] = set()
        self.overstated_zones: set[str] = set()
        self.preempting_zones: set[str] = set()
        self.zones_out_of_disks: set[str] = set()
        self.merges_scheduling = True
        self.dammam_access = False
        self.disabled_apis: set[str] = set()
        self.unreachable_regions: set[str] = set()
        self.denied_permissions: set[str] = set()
        self.exempt_from: set[str] = set()
        self.ancestors = ["folders/200", "organizations/100"]
        self.shared_vpc_host: str | None = None
        self.billing_enabled = True
        self.expands_locations = True
        self.free_trial = False
        self.global_dns = False
        self.ai_zones = False
        self.test_region = False
        self.default_network = True
        self.echo_bundled = True
        self.quota_eligible = True
        self.approves_futures = True
        self.lifecycle_state = "ACTIVE"
        self.calendar_from: dict[str, datetime | None] = {}
        self.spot_odds: dict[str, float] = {}

    def owner_of(self, reference: str) -> ProjectState:
        """The project that a URL or a path names, or else this one."""
        named = re.search(r"(?:^|/)projects/([^/]+)/", reference)
        if owner := self.world.find(named[1] if named else self.id):
            return owner
        raise not_found(f"projects/{named and named[1]}")

    def zones(self) -> tuple[str, ...]:
        return catalog.zones(self.ai_zones, self.test_region)

    def regions(self) -> dict[str, list[str]]:
        return catalog.regions(self.ai_zones, self.test_region)


@dataclass(eq=False, kw_only=True)
class Zonal:
    project: ProjectState = field(repr=False)
    name: str
    zone: str
    status: str
    body: Json = field(default_factory=dict, repr=False)  # as it was sent
    listed: bool = True
    charges: Charges = field(default_factory=dict, repr=False)
    # Raised on every change of plan, so that a timer set for the old plan does nothing.
    epoch: int = 0

    collection = ""

    def __post_init__(self) -> None:
        self.id = next(self.project.world.ids)
        self.created = self.project.world.clock.now()

    @property
    def path(self) -> str:
        return f"projects/{self.project.id}/zones/{self.zone}/{self.collection}/{self.name}"

    @property
    def link(self) -> str:
        return f"{API}/{self.path}"


@dataclass(eq=False, kw_only=True)
class Disk(Zonal):
    kind: str
    size_gb: int
    image: Image | None = None
    users: list[Vm] = field(default_factory=list, repr=False)
    # Stands for its contents: a number for each time that a VM has run on it. A snapshot carries them over.
    writes: tuple[int, ...] = ()
    snapshot: Snapshot | None = field(default=None, repr=False)  # that it was restored from
    attached: datetime | None = None
    snapshot_times: list[datetime] = field(default_factory=list, repr=False)

    collection = "disks"

    @property
    def kms_key(self) -> str | None:
        return (self.body.get("diskEncryptionKey") or {}).get("kmsKeyName")

    @property
    def supplied_key(self) -> str | None:
        return (self.body.get("diskEncryptionKey") or {}).get("sha256")

    @property
    def key_as_read(self) -> Json | None:
        if self.kms_key:
            return {"kmsKeyName": f"{self.kms_key}/cryptoKeyVersions/1"}
        return {"sha256": self.supplied_key} if self.supplied_key else None


@dataclass(eq=False, kw_only=True)
class Snapshot(Zonal):
    """Its zone is "global"."""

    source: Disk = field(repr=False)
    writes: tuple[int, ...] = ()
    restore_times: dict[str, list[datetime]] = field(default_factory=dict, repr=False)  # by zone

    collection = "snapshots"

    @property
    def path(self) -> str:
        return f"projects/{self.project.id}/global/snapshots/{self.name}"


@dataclass
class Attachment:
    disk: Disk
    auto_delete: bool = True
    read_only: bool = False
    device_name: str = "persistent-disk-0"
    interface: str = "SCSI"


@dataclass(eq=False, kw_only=True)
class Shaped(Zonal):
    shape: Shape = field(repr=False)

    @property
    def machine_type(self) -> str:
        return self.shape.machine.name

    @property
    def gpu(self) -> str | None:
        return self.shape.gpu

    @property
    def gpu_count(self) -> int:
        return self.shape.gpu_count


@dataclass(eq=False, kw_only=True)
class Vm(Shaped):
    model: str = "STANDARD"
    affinity: str = "ANY_RESERVATION"
    target: str | None = None  # the reservation that it names
    disks: list[Attachment] = field(default_factory=list, repr=False)  # the boot disk first
    subnets: list[Subnet] = field(default_factory=list, repr=False)  # of each interface
    admitted: bool = False  # its disks exist, and it has its internal addresses
    by_caller: bool = True  # not made by a service, which acts with its own permissions
    addresses: int = 1
    consumed: Reservation | None = field(default=None, repr=False)
    holds: bool = False  # whether it has hardware right now
    creation: Operation | None = field(default=None, repr=False)
    started: datetime | None = None
    stopped: datetime | None = None
    deadline: datetime | None = None  # when its time limit ends this run
    ssd_saved: bool = False
    groups: list[str] = field(default_factory=list, repr=False)  # the instance groups that it is in
    bindings: list[Json] = field(default_factory=list, repr=False)  # its own IAM policy

    collection = "instances"

    @property
    def reservation(self) -> str | None:
        """The name of the reservation that it consumes."""
        return self.consumed.name if self.consumed else None

    @property
    def scheduling(self) -> Json:
        return self.body.get("scheduling") or {}


@dataclass(eq=False, kw_only=True)
class Reservation(Shaped):
    count: int
    specific: bool = False
    assured: int | None = None
    shared_with: tuple[str, ...] = ()
    dense: bool = False
    calendar: bool = False
    delete_at: datetime | None = None
    locked_until: datetime | None = None  # the end of the future reservation that delivered it
    commitment: str | None = None
    users: list[Vm] = field(default_factory=list, repr=False)

    collection = "reservations"

    @property
    def in_use(self) -> int:
        return len(self.users)

    @property
    def usable(self) -> int:
        return self.count if self.assured is None else min(self.count, self.assured)

    @property
    def free(self) -> int:
        return max(0, self.usable - self.in_use)


@dataclass(eq=False, kw_only=True)
class FutureReservation(Shaped):
    count: int
    start: datetime
    end: datetime
    calendar: bool = False
    approved: datetime | None = None
    amendment: str | None = None
    delivered: Reservation | None = field(default=None, repr=False)

    collection = "futureReservations"


@dataclass(eq=False, kw_only=True)
class Job:
    name: str
    region: str
    uid: str
    body: Json = field(repr=False)
    state: str
    created: datetime
    history: list[tuple[datetime, str, str]] = field(default_factory=list)  # time, type, description
    vms: list[Vm] = field(default_factory=list)

    listed = True

    @property
    def events(self) -> list[str]:
        return [description for _, _, description in self.history]
