"""What someone wants to run, whichever dialect they wrote it in."""

import re
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from gpuhound.model.places import Places
from gpuhound.model.shape import Provisioning, Shape

SKIP_QUOTA_LABEL = "goog-batch-skip-quota-check"
NO_RESERVATION = "NO_RESERVATION"
PREFERRED_DISK = "preferred"
"""As a disk type: the one that gpuhound picks for the series."""
_RESERVATION_PATH = re.compile(r"projects/([^/]+)/(?:zones/[^/]+/)?reservations/([^/]+)")


class Setting(StrEnum):
    """A part of a workload that a finding points at or an edit sets. The comments give an edit's value."""

    MACHINE_TYPE = "machine_type"
    GPU = "gpu"  # accelerator name; None removes the accelerator
    GPU_COUNT = "gpu_count"
    LOCAL_SSD = "local_ssd"  # Shape.local_ssd: "2 x NVME" or "none"
    MIN_CPU_PLATFORM = "min_cpu_platform"  # None removes it
    PLACEMENT = "placement"  # None removes it
    ZONE = "zone"  # the one zone to run in
    MODEL = "provisioning_model"
    RESERVATION = "reservation"  # a name or path to target, NO_RESERVATION, or None for any automatic one
    MAINTENANCE = "maintenance_policy"
    TERMINATION_ACTION = "termination_action"
    TIME_LIMIT = "time_limit"  # a duration
    DISKS = "disks"  # never edited
    ADDRESS = "external_address"  # never edited
    PARALLELISM = "parallelism"  # never edited
    DRIVERS = "install_gpu_drivers"  # True
    SKIP_QUOTA_CHECK = "skip_quota_check"  # True: a string at the top level, and nowhere else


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
    disks: tuple[Disk, ...] = ()
    external_address: bool = True
    restart: bool = False
    """It is a stopped VM, which holds its place in the instance quota already."""
    template: str | None = None
    """An instance template that supplies every setting that is not in `stated`."""
    stated: dict[Setting, int] = {}
    """The settings that the input spells out, each with its line (0 in a command)."""
    booking: Booking | None = None

    @property
    def fewest_vms(self) -> int:
        return min(self.min_vms or self.vms, self.vms)

    @property
    def may_consume(self) -> bool:
        """Whether it could take a slot in a reservation."""
        wanted = self.any_reservation or self.reservation is not None
        return wanted and self.booking is None and not self.model.preemptible
