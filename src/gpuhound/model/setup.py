"""What a VM is given beside its hardware and its new disks: network, identity and security settings."""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

DEFAULT_ACCOUNT = "default"


@lru_cache(1024)
def split_path(reference: str, default_project: str) -> tuple[str, str]:
    """A URL or a path, as its project and the rest."""
    match = re.search(r"(?:^|/)projects/([^/]+)/(.+)", reference)
    return (match[1], match[2]) if match else (default_project, reference)


@lru_cache(1024)
def place_in(reference: str) -> str | None:
    """The zone, region or key location that a URL or a path names."""
    match = re.search(r"(?:^|/)(?:zones|regions|locations)/([^/]+)/", reference)
    return match[1] if match else None


def global_path(reference: str, collection: str, default_project: str) -> str:
    """The full path of an image or a template that is given by name, path or URL."""
    project, path = split_path(reference, default_project)
    return f"projects/{project}/" + (path if f"/{collection}/" in path else f"global/{collection}/{path}")


class Nic(Struct, frozen=True, kw_only=True):
    """Network and subnet are names, paths or URLs. A bare name is in the VM's project and region."""

    network: str | None = None
    subnet: str | None = None
    type: str | None = None
    external_address: bool = True
    subnets: tuple[str, ...] = ()
    """In place of `subnet`, while the region is open: each is a name for every region, REGION=NAME, or a path."""

    def in_region(self, region: str) -> "Nic | None":
        """None if it has no subnet there. One that is tied to the region comes before one that is named for all."""
        if not self.subnets:
            return self if place_in(self.subnet or "") in (None, region) else None
        tied = (each for each in self.subnets if each.startswith(f"{region}=") or place_in(each) == region)
        subnet = next(tied, None) or next((each for each in self.subnets if not {"=", "/"} & set(each)), None)
        return replace(self, subnet=subnet.removeprefix(f"{region}="), subnets=()) if subnet else None


class ExistingDisk(Struct, frozen=True):
    source: str
    """A name in the VM's zone, a path or a URL."""
    boot: bool = False
    read_only: bool = False


class VmSetup(Struct, frozen=True, kw_only=True):
    nics: tuple[Nic, ...] = (Nic(),)
    existing_disks: tuple[ExistingDisk, ...] = ()
    service_account: str | None = DEFAULT_ACCOUNT
    """An email address, or None for no account."""
    secure_boot: bool = False
    confidential: bool = False
    metadata: dict[str, str] = {}
    labels: dict[str, str] = {}
    tags: tuple[str, ...] = ()
    """Network tags."""
    resource_tags: bool = False
    """It has Resource Manager tags, which may exempt it from a policy."""
    changed_policies: frozenset[str] = frozenset()
    """The constraints of organization policy that the same input changes."""
    partial: bool = False
    """Only the account and these interfaces are known. A service decides the rest, and may add interfaces."""
