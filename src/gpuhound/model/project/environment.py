"""What a create depends on beside quota and stock, and the parts of a snapshot that hold it."""

from msgspec import Struct

from gpuhound.model.project.policy import Policy
from gpuhound.model.project.snapshot import Entries

ACT_AS = "iam.serviceAccounts.actAs"
USE_SUBNET = "compute.subnetworks.use"
USE_ADDRESS = "compute.subnetworks.useExternalIp"
CREATE_PERMISSIONS = (
    *(f"compute.instances.{verb}" for verb in ("create", "setLabels", "setMetadata", "setServiceAccount", "setTags")),
    *(f"compute.disks.{verb}" for verb in ("create", "use", "useReadOnly")),
    USE_SUBNET,
    USE_ADDRESS,
    "compute.reservations.create",
    "compute.futureReservations.create",
    "batch.jobs.create",
    ACT_AS,
)
"""All that a saved snapshot is asked about."""


class Image(Struct, frozen=True, omit_defaults=True):
    name: str
    size_gb: int
    architecture: str | None = None
    features: tuple[str, ...] = ()
    state: str = "ACTIVE"


class ImageLookup(Struct, frozen=True, omit_defaults=True):
    image: Image | None
    families: tuple[str, ...] = ()
    """The current families of its project. They are listed only if the image is gone or deprecated."""


class Subnet(Struct, frozen=True, omit_defaults=True):
    project: str
    region: str
    name: str
    network: str
    for_vms: bool = True
    free_addresses: int | None = None

    @property
    def path(self) -> str:
        return f"projects/{self.project}/regions/{self.region}/subnetworks/{self.name}"


class Nat(Struct, frozen=True, omit_defaults=True):
    region: str
    network: str
    subnets: tuple[str, ...] | None = None
    """None for all of the network's."""

    def serves(self, subnet: Subnet) -> bool:
        same_network = (self.region, self.network) == (subnet.region, subnet.network)
        return same_network and (self.subnets is None or subnet.name in self.subnets)


class ServiceAccount(Struct, frozen=True, omit_defaults=True):
    email: str
    exists: bool = True
    disabled: bool = False


class PersistentDisk(Struct, frozen=True, omit_defaults=True):
    place: str
    """A zone, or the region of a regional disk."""
    zones: tuple[str, ...]
    users: tuple[str, ...] = ()
    """The names of the VMs that it is attached to."""


# By an image's path.
IMAGES = Entries("images", ImageLookup)
# By project. For each network, whether it is in auto mode.
NETWORKS = Entries("networks", dict[str, bool])
SUBNETS = Entries("subnets", tuple[Subnet, ...])
USABLE_SUBNETS = Entries("usable subnets", tuple[Subnet, ...])
NATS = Entries("Cloud NAT gateways", tuple[Nat, ...])
ANCESTRY = Entries("folders and organization", tuple[str, ...])
# By a subnet's path.
MAY_USE_ADDRESS = Entries("access to external addresses", bool)
# By name. For a VM's, the zones that have one.
VM_NAMES = Entries("VM names", tuple[str, ...])
DISKS = Entries("disks", tuple[PersistentDisk, ...])
# By ZONE/NAME.
DISK_TYPES = Entries("types of attached disks", str)
# By REGION/NAME.
JOB_NAMES = Entries("Batch job names", bool)
# By constraint.
POLICIES = Entries("organization policies", Policy)
# By email address, or "default".
ACCOUNTS = Entries("service accounts", ServiceAccount)
MAY_ACT_AS = Entries("access to service accounts", bool)
# By permission.
PERMISSIONS = Entries("your permissions", bool)
# With no key.
SHARED_VPC_HOST = Entries("Shared VPC host", str)
INELIGIBILITY = Entries("eligibility for more quota", str)
BILLING = Entries("billing", bool)
