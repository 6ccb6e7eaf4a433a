"""What a VM refers to, and the rules that are set above its project."""

from dataclasses import dataclass

from fakecloud.errors import Json

FEATURES = ("UEFI_COMPATIBLE", "GVNIC", "IDPF")


@dataclass(frozen=True)
class Image:
    project: str
    name: str
    family: str | None = None
    size_gb: int = 10
    architecture: str | None = "X86_64"
    features: tuple[str, ...] = FEATURES
    state: str | None = None  # DEPRECATED, OBSOLETE or DELETED
    replacement: str | None = None

    @property
    def path(self) -> str:
        return f"projects/{self.project}/global/images/{self.name}"


@dataclass(frozen=True)
class Network:
    name: str
    auto: bool


@dataclass(eq=False)
class Subnet:
    project: str
    name: str
    region: str
    network: str
    free: int = 4092
    purpose: str = "PRIVATE"
    private_access: bool = False
    granted: bool = False  # the caller may use it, whatever they lack on its project

    @property
    def path(self) -> str:
        return f"projects/{self.project}/regions/{self.region}/subnetworks/{self.name}"


@dataclass(frozen=True)
class Nat:
    name: str
    network: str
    subnets: tuple[str, ...]  # none means all


@dataclass(frozen=True)
class Template:
    name: str
    region: str | None
    id: int
    properties: Json


@dataclass(frozen=True)
class Account:
    email: str
    disabled: bool = False
    granted: bool = False  # the caller may act as it, whatever they lack on its project


@dataclass(frozen=True)
class Policy:
    """An effective organization policy. `enforced` is a boolean one's switch, and a list's "deny all"."""

    enforced: bool = False
    allowed: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()
