"""A VM to be created, complete enough to become a request or a command."""

from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from gpuhound.model.hardware import IMAGES, gpu_facts, series_of
from gpuhound.model.project.resources import Vm
from gpuhound.model.setup import ExistingDisk, Nic, global_path
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.workload import PREFERRED_IMAGE, Disk, ReservationRef, Workload

DEFAULT_BOOT_DISK_GB = 100
MOST_DISK_GB = 65_536
ANY_RUN = (timedelta(seconds=30), timedelta(days=120))
"""The shortest and the longest time limit."""
FLEX_START_RUN = (timedelta(minutes=10), timedelta(days=7))
MOST_LABELS = 64
MOVE_LABELS = ("gpuhound-vm", "gpuhound-source", "gpuhound-source-run")
MOST_METADATA_BYTES = 256 * 1024
_OWNERS = {
    "goog-gke-node": "GKE",
    "goog-dataproc-cluster-name": "Dataproc",
    "notebooks-product": "Vertex AI Workbench",
    "batch-job-id": "Batch",
}


class VmSettings(Struct, frozen=True, kw_only=True):
    """The choices that do not depend on the place. What is left out is gcloud's default, or the template's."""

    image: str | None = None
    """projects/P/global/images/NAME or .../images/family/NAME; by default one with an NVIDIA driver."""
    boot_disk_gb: int | None = None
    boot_disk_type: str | None = None
    kms_key: str | None = None
    """The path of the Cloud KMS key for the boot disk and the new data disks."""
    data_disks: tuple[Disk, ...] = ()
    """New and blank. They are deleted with the VM."""
    existing_disks: tuple[ExistingDisk, ...] = ()
    secure_boot: bool = False
    tags: tuple[str, ...] = ()
    network: str | None = None
    subnets: tuple[str, ...] = ()
    """Each is a name for every region, REGION=NAME, or a path that names its region."""
    external_address: bool = True
    service_account: str | None = None
    """An email address, or "none"."""
    scopes: tuple[str, ...] = ()
    labels: dict[str, str] = {}
    metadata: dict[str, str] = {}
    template: str | None = None
    nic_type: str | None = None
    template_nic: dict[str, Any] = {}
    template_disk: dict[str, Any] = {}
    """The template's interface and boot disk, as Google gave them, for a request that has to state them anew."""

    @property
    def describes_nic(self) -> bool:
        return bool(self.network or self.subnets or not self.external_address)

    @property
    def describes_disks(self) -> bool:
        boot = self.image or self.boot_disk_gb or self.boot_disk_type or self.kms_key
        return bool(boot or self.data_disks or self.existing_disks)

    @property
    def nic(self) -> Nic:
        return Nic(
            network=self.network, subnets=self.subnets, type=self.nic_type, external_address=self.external_address
        )


WORKLOAD_SETTINGS = tuple(name for name in VmSettings.__struct_fields__ if name not in ("scopes", "template"))
"""Those that a workload can carry."""


def default_image(shape: Shape, *, secure_boot: bool) -> str:
    """Ubuntu's own where the driver has to be signed, or may have to be replaced, since there it is a package."""
    usual = series_of(shape.machine_type).image
    return IMAGES[
        "ubuntu" if usual == "deep-learning" and (secure_boot or gpu_facts(shape.gpu).closed_driver) else usual
    ]


def image_of(disk: Disk, workload: Workload) -> str | None:
    """Its path. None for no image, and for a name that a service has for an image of its own."""
    if disk.image == PREFERRED_IMAGE:
        return default_image(workload.shape, secure_boot=workload.vm_setup.secure_boot)
    if not disk.image or (workload.service and "/" not in disk.image):
        return None
    return global_path(disk.image, "images", workload.project)


class VmDetail(Vm, frozen=True, kw_only=True):
    """A VM with the settings that a launch chooses, which no survey needs."""

    boot_disk_gb: int = 0
    network: str = ""
    subnet: str = ""
    service_account: str | None = None
    scopes: frozenset[str] = frozenset()
    labels: dict[str, str] = {}

    @classmethod
    def of(cls, vm: Vm) -> "VmDetail":
        """For one from a snapshot, which lacks these settings."""
        return cls(**asdict(vm))


def managed_by(labels: dict[str, str]) -> str | None:
    """The service that a VM's labels show to own it."""
    return next((owner for label, owner in _OWNERS.items() if label in labels), None)


class Slots(Struct, frozen=True):
    """The places in automatic reservations without which a request is not wanted."""

    count: int
    reservations: tuple[ReservationRef, ...]


class BootDisk(Struct, frozen=True):
    image: str
    size_gb: int
    type: str | None


class VmSpec(Struct, frozen=True, kw_only=True):
    project: str
    zone: str
    names: tuple[str, ...]
    shape: Shape
    attach_gpu: bool
    """False where the machine type brings the GPU."""
    model: Provisioning
    reservation: ReservationRef | None = None
    any_reservation: bool = True
    termination_action: str | None = None
    run_for: timedelta | None = None
    until: datetime | None = None
    discard_local_ssd: bool = False
    queue_for: timedelta | None = None
    """How long a flex-start request may wait for stock."""
    boot_disk: BootDisk | None = None
    """None, like a `nic` of None, leaves it to the template."""
    data_disks: tuple[Disk, ...] = ()
    nic: Nic | None = None
    settings: VmSettings = VmSettings()
