"""What someone wants to run, whichever dialect they wrote it in."""

import re
from datetime import datetime, timedelta
from enum import StrEnum

from msgspec import Struct, msgpack
from msgspec.structs import replace

from gpuhound.model.places import Places
from gpuhound.model.setup import VmSetup
from gpuhound.model.shape import Provisioning, Shape

SKIP_QUOTA_LABEL = "goog-batch-skip-quota-check"
NO_RESERVATION = "NO_RESERVATION"
RESERVATION_KEY = "compute.googleapis.com/reservation-name"
PREFERRED_DISK = "preferred"
"""As a disk type: the one that gpuhound picks for the series."""
PREFERRED_IMAGE = "preferred"
"""As an image: the one that gpuhound picks for the machine."""
_NO_SETUP = VmSetup(nics=(), service_account=None)
_ENCODER = msgpack.Encoder(enc_hook=str)
_RESERVATION_PATH = re.compile(r"projects/([^/]+)/(?:zones/[^/]+/)?reservations/([^/]+)")


class Setting(StrEnum):
    """A part of a workload that a finding points at or an edit sets. The comments give an edit's value."""

    MACHINE_TYPE = "machine_type"
    GPU = "gpu"  # accelerator name; None removes the accelerator
    GPU_COUNT = "gpu_count"
    LOCAL_SSD = "local_ssd"  # Shape.local_ssd: "2 x NVME" or "none"
    MIN_CPU_PLATFORM = "min_cpu_platform"  # None removes it
    PLACEMENT = "placement"  # None removes it
    ZONE = "zone"  # the one zone to run in; for a node pool, its zones with commas
    MODEL = "provisioning_model"
    RESERVATION = "reservation"  # a name or path to target, NO_RESERVATION, or None for any automatic one
    MAINTENANCE = "maintenance_policy"
    TERMINATION_ACTION = "termination_action"
    TIME_LIMIT = "time_limit"  # a duration
    DISKS = "disks"  # never edited
    ADDRESS = "external_address"  # False
    NAME = "name"  # never edited
    IMAGE = "image"  # a path
    BOOT_DISK_SIZE = "boot_disk_size"  # GB
    NETWORK = "subnet"  # the network too; a subnet's name or path
    EXISTING_DISKS = "existing_disks"  # never edited
    ACCOUNT = "service_account"  # an email address
    SECURE_BOOT = "secure_boot"  # True
    KMS_KEY = "kms_key"  # a key's path
    METADATA = "metadata"  # never edited
    PARALLELISM = "parallelism"  # never edited
    NODES = "nodes"  # never edited
    MAX_NODES = "max_nodes"  # never edited
    UPGRADE = "upgrade"  # "unavailable": a node pool replaces one node at a time, and makes none extra
    DRIVERS = "install_gpu_drivers"  # True
    SKIP_QUOTA_CHECK = "skip_quota_check"  # True: a string at the top level, and nowhere else


class Purpose(StrEnum):
    """Why a workload is assessed, which decides what the caller's own permissions count for."""

    SEARCH = "search"
    CHECK = "check"
    ACT = "act"


class Unverified(StrEnum):
    """Kinds of resource that are not looked up, as gcloud's command groups call them."""

    SNAPSHOT = "snapshots"
    STATIC_ADDRESS = "addresses"
    RESOURCE_POLICY = "resource-policies"
    NODE_GROUP = "node-groups"

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


class Stop(Struct, frozen=True):
    """One of the project's VMs that the input stops before a workload is made."""

    zone: str | None
    """None is the workload's own."""
    name: str
    decides_local_ssd: bool
    """It says whether to discard local SSD, without which a VM that has some keeps running."""


class Deletion(Struct, frozen=True):
    """One of the project's VMs that the input deletes before a workload is made."""

    zone: str | None
    """None is the workload's own."""
    name: str
    keeps: str = ""
    """`boot`, `data` or `all`: the disks that stay, whatever their own setting."""
    deletes: str = ""

    def takes(self, *, boot: bool, auto_delete: bool) -> bool:
        """Whether such a disk goes with the VM."""
        kinds = ("all", "boot" if boot else "data")
        return self.deletes in kinds or (auto_delete and self.keeps not in kinds)


class ReservationRef(Struct, frozen=True):
    name: str
    project: str | None = None

    @classmethod
    def parse(cls, text: str) -> "ReservationRef":
        """A bare name, a path with or without a zone, or a URL. A block at the end is dropped."""
        if path := _RESERVATION_PATH.search(text):
            return cls(path[2], path[1])
        return cls(text.partition("/reservationBlocks/")[0])

    def __str__(self) -> str:
        return f"projects/{self.project}/reservations/{self.name}" if self.project else self.name


class Disk(Struct, frozen=True):
    """A new persistent disk. Without a type it is Compute Engine's default for the series."""

    size_gb: int
    type: str | None = None
    boot: bool = False
    image: str | None = None
    """A name, a path or a URL."""
    other_images: tuple[str, ...] = ()
    """What the input means instead if there is no such image: the first of these paths that exists."""
    name: str | None = None
    """Only if the input gives one."""
    kms_key: str | None = None
    sized: bool = True
    """False if `size_gb` is a guess, for a disk that takes the size of its image."""


class Booking(Struct, frozen=True, kw_only=True):
    """The terms of a reservation that is to be made, now or for the future."""

    name: str | None = None
    future: bool = False
    specific: bool = False
    calendar: bool = False
    start: datetime | None = None
    end: datetime | None = None
    expires: bool = False
    """It is deleted by itself when its time is up."""
    draft: bool = False
    shared_with: tuple[str, ...] = ()
    resize: bool = False
    """The reservation exists, and the workload's VMs are the slots that it gains or loses."""


class Workload(Struct, frozen=True, kw_only=True):
    service: Struct | None = None
    """The `engine.interface.Service` that makes its VMs. None if the user creates them directly."""
    shape: Shape = Shape()
    vms: int = 1
    min_vms: int | None = None
    """The fewest VMs that are still of use; None means all of them."""
    places: Places = Places()
    model: Provisioning = Provisioning.STANDARD
    reservation: ReservationRef | None = None
    """The reservation that it targets."""
    any_reservation: bool = True
    """False when it opts out of automatic reservations."""
    ignored_reservation: str | None = None
    """A name that has no effect, as when gcloud drops it for want of --reservation-affinity=specific."""
    falls_back: bool = False
    """Where the reservation that it targets cannot take it, it runs as if it named none."""
    maintenance: str | None = "TERMINATE"
    """None when left to the default."""
    termination_action: str | None = None
    time_limited: bool = False
    """It has a maximum run time or a termination time."""
    run_for: timedelta | None = None
    """The longest that it can run, where the input tells."""
    until: datetime | None = None
    """Its termination time."""
    disks: tuple[Disk, ...] = ()
    external_address: bool = True
    restart: bool = False
    """It is a stopped VM, which holds its place in the instance quota already."""
    template: str | None = None
    """An instance template that supplies every setting that is not in `stated`."""
    stated: dict[Setting, int] = {}
    """The settings that the input spells out, each with its line (0 in a command)."""
    booking: Booking | None = None
    names: tuple[str, ...] = ()
    """Of its VMs or its job, where the input spells them out."""
    setup: VmSetup | None = None
    """None if the input says nothing of these settings."""
    unknown: frozenset[Setting] = frozenset()
    """Settings whose values cannot be known yet. Their checks are skipped, and a note says so."""
    planned: frozenset[Setting] = frozenset()
    """Settings that name something which the input itself creates first. For NAME, it frees the name first.

    For ADDRESS, it creates a Cloud NAT gateway.
    """
    deleted_first: tuple[Deletion, ...] = ()
    stopped_first: tuple[Stop, ...] = ()
    unverified: tuple[tuple[Unverified, str], ...] = ()
    """The kind and name of each thing that it names and that no check looks up. A note says so."""
    project: str = ""
    """The project that bare names are in. The pipeline sets it."""
    purpose: Purpose = Purpose.CHECK
    forced: bool = False
    """It is to be tried even where a check that may be wrong forbids it."""

    @property
    def vm_setup(self) -> VmSetup:
        """With no interface and no account, if the input says nothing of them."""
        return self.setup or _NO_SETUP

    @property
    def fewest_vms(self) -> int:
        return min(self.min_vms or self.vms, self.vms)

    @property
    def only_asked_about(self) -> bool:
        """It is neither created nor written out, so it has no name."""
        return self.purpose is Purpose.SEARCH and not self.names

    def length(self, now: datetime) -> timedelta | None:
        """The longest that it can run if it starts now, where the input tells."""
        return self.until - now if self.until else self.run_for

    @property
    def may_consume(self) -> bool:
        """Whether it could take a slot in a reservation."""
        wanted = self.any_reservation or self.reservation is not None
        return wanted and self.booking is None and not self.model.preemptible


def kind_of(workload: Workload) -> bytes:
    """Equal for plain VMs that differ only in their names and their disks' sizes."""
    disks = [replace(disk, size_gb=0) for disk in workload.disks]
    return _ENCODER.encode(replace(workload, names=bool(workload.names), disks=disks))


class Release(Struct, frozen=True):
    """What exists, and is deleted or stopped before a workload is made."""

    workload: Workload
    why: str | None = None
    """Set if its GPUs go back to Google and are then asked for again: the cause, as a sentence with no full stop."""
