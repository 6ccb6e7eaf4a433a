"""Organization policy: the constraints that bear on creating a VM, and what an effective policy allows."""

from collections.abc import Collection
from enum import StrEnum

from msgspec import Struct

from gpuhound.model.places import region_of

COMPUTE_SERVICE = "compute.googleapis.com"


class Constraint(StrEnum):
    LOCATIONS = "gcp.resourceLocations"
    EXTERNAL_ADDRESS = "compute.vmExternalIpAccess"
    MANAGED_EXTERNAL_ADDRESS = "compute.managed.vmExternalIpAccess"
    TRUSTED_IMAGES = "compute.trustedImageProjects"
    SHIELDED_VM = "compute.requireShieldedVm"
    OS_LOGIN = "compute.requireOsLogin"
    MANAGED_OS_LOGIN = "compute.managed.requireOsLogin"
    CMEK = "gcp.restrictNonCmekServices"
    CONFIDENTIAL = "compute.restrictNonConfidentialComputing"
    SHARED_SUBNETS = "compute.restrictSharedVpcSubnetworks"
    SHARED_RESERVATIONS = "compute.sharedReservationsOwnerProjects"

    @property
    def managed(self) -> bool:
        return ".managed." in self


_EU = ("central2", "north1", "north2", "southwest1", *(f"west{number}" for number in (1, 3, 4, 8, 9, 10, 12)))
_COUNTRIES = {
    "canada": ("northamerica-northeast1", "northamerica-northeast2"),
    "eu": tuple(f"europe-{name}" for name in _EU),
    "gb": ("europe-west2",),
    "ch": ("europe-west6",),
    "de": ("europe-west3", "europe-west10"),
    "it": ("europe-west8", "europe-west12"),
    "tw": ("asia-east1",),
    "jp": ("asia-northeast1", "asia-northeast2"),
    "kr": ("asia-northeast3",),
    "in": ("asia-south1", "asia-south2"),
    "sg": ("asia-southeast1",),
    "id": ("asia-southeast2",),
    "il": ("me-west1",),
    "sa": ("me-central2",),
}
_CONTINENTS = {
    "us": ("us-",),
    "northamerica": ("us-", "northamerica-"),
    "southamerica": ("southamerica-",),
    "europe": ("europe-",),
    "australia": ("australia-",),
    "asia": ("asia-", "me-"),
}
_UNLISTED_REGIONS = ("asia-southeast3",)


class Policy(Struct, frozen=True, omit_defaults=True):
    """What is in effect on a project. `enforced` is a boolean constraint's switch, and a list's "deny all"."""

    enforced: bool = False
    allowed: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()

    def allows(self, value: str, ancestry: Collection[str] | None = ()) -> bool | None:
        """None if that turns on what the value lies under, and `ancestry` is None because that is not known."""

        def covers(entry: str) -> bool | None:
            if not entry.startswith("under:"):
                return entry == value
            parent = entry.removeprefix("under:")
            return f"{value}/".startswith(f"{parent}/") or (None if ancestry is None else parent in ancestry)

        return self._decide([*map(covers, self.allowed)], [*map(covers, self.denied)])

    def allows_zone(self, zone: str) -> bool | None:
        """None if that turns on a value group whose members Google does not list."""

        # Google seems to expand groups into their names, regions and zones. Whatever it left is expanded here.
        def covers(entry: str) -> bool | None:
            if entry.startswith("in:"):
                return _in_group(zone, entry.removeprefix("in:"))
            return entry in (zone, region_of(zone)) or (entry.endswith("-locations") and bool(_in_group(zone, entry)))

        return self._decide([*map(covers, self.allowed)], [*map(covers, self.denied)])

    def _decide(self, allowed: list[bool | None], denied: list[bool | None]) -> bool | None:
        """A denial wins, and a list of allowed values excludes the rest."""
        if self.enforced or any(denied) or (allowed and all(each is False for each in allowed)):
            return False
        return None if None in denied or (allowed and not any(allowed)) else True


def _in_group(zone: str, name: str) -> bool | None:
    group, region = name.removesuffix("-locations"), region_of(zone)
    if group in _COUNTRIES:
        return region in _COUNTRIES[group]
    if group in _CONTINENTS:
        return region.startswith(_CONTINENTS[group]) and (None if region in _UNLISTED_REGIONS else True)
    return group == region if group[-1:].isdecimal() else None
