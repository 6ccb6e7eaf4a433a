"""Organization policy: what is in effect on a project, and what breaks it."""

from collections.abc import Iterator
from dataclasses import replace

from fakecloud import catalog
from fakecloud.engine import iam
from fakecloud.engine.assets import Policy
from fakecloud.errors import Violations
from fakecloud.world import ProjectState, Vm, Zonal

LOCATIONS = "gcp.resourceLocations"
SHARING = "compute.sharedReservationsOwnerProjects"
CROSS_PROJECT_ACCOUNTS = "iam.disableCrossProjectServiceAccountUsage"
ON_BY_DEFAULT = (SHARING, CROSS_PROJECT_ACCOUNTS)
BOOLEANS = (
    "compute.requireShieldedVm",
    "compute.requireOsLogin",
    "compute.managed.vmExternalIpAccess",
    "compute.managed.requireOsLogin",
    CROSS_PROJECT_ACCOUNTS,
)
LISTS = (
    LOCATIONS,
    SHARING,
    "compute.vmExternalIpAccess",
    "compute.trustedImageProjects",
    "compute.restrictSharedVpcSubnetworks",
    "compute.restrictNonConfidentialComputing",
    "gcp.restrictNonCmekServices",
)
# Value groups, by how the names of their regions start. A region is a group too.
GROUPS = {
    "us": ("us-",),
    "northamerica": ("us-", "northamerica-"),
    "europe": ("europe-",),
    "eu": tuple(
        f"europe-{name}-"
        for name in ("central2", "north1", "north2", "southwest1", *(f"west{n}" for n in (1, 3, 4, 8, 9, 10, 12)))
    ),
    "asia": ("asia-", "me-"),
    "australia": ("australia-",),
    "jp": ("asia-northeast1-", "asia-northeast2-"),
}


def as_set(project: ProjectState, constraint: str) -> Policy:
    """With no regard to conditions."""
    return project.policies.get(constraint, Policy(enforced=constraint in ON_BY_DEFAULT))


def in_effect(project: ProjectState, constraint: str) -> Policy:
    return Policy() if constraint in project.exempt_from else as_set(project, constraint)


def expanded(policy: Policy) -> Policy:
    """Each value group gives way to its name, its regions and their zones."""

    def members(values: tuple[str, ...]) -> Iterator[str]:
        for value in values:
            yield value.removeprefix("in:")
            if value.startswith("in:"):
                group = value.removeprefix("in:").removesuffix("-locations")
                for region, zones in catalog.regions().items():
                    if f"{region}-".startswith(GROUPS.get(group, (f"{group}-",))):
                        yield from (region, *zones)

    return replace(policy, allowed=tuple(members(policy.allowed)), denied=tuple(members(policy.denied)))


def permits(project: ProjectState, constraint: str, value: str, owner: ProjectState | None = None) -> bool:
    """`owner` is the project that the value lies in, for `under:`."""
    policy = in_effect(project, constraint)
    policy = expanded(policy) if constraint == LOCATIONS else policy
    above = (f"projects/{owner.id}", f"projects/{owner.number}", *owner.ancestors) if owner else ()
    spellings = {value, f"is:{value}", *(f"under:{each}" for each in above)}
    if policy.enforced or spellings & set(policy.denied):
        return False
    return not policy.allowed or bool(spellings & set(policy.allowed))


def require_for_vm(vm: Vm) -> None:
    broken = [
        *_location(vm),
        *(_text(vm.project, *each) for rules in (_network, _disks, _access) for each in rules(vm)),
    ]
    if broken:
        raise Violations(broken)


def require_for_reservation(record: Zonal, shared: bool) -> None:
    project, broken = record.project, list(_location(record))
    if shared and not permits(project, SHARING, f"projects/{project.number}", project):
        why = "Shared reservation can not be created in this project for your organization."
        broken.append(_text(project, SHARING, why))
    if broken:
        raise Violations(broken)


def _location(record: Zonal) -> Iterator[str]:
    project, zone = record.project, record.zone
    hidden = {zone, catalog.region_of(zone)} & set(project.denied_locations)
    if hidden or not permits(project, LOCATIONS, zone):
        yield f"Location ZONE:{zone} violates constraint constraints/{LOCATIONS} on the resource {record.path}."


def _text(project: ProjectState, constraint: str, why: str) -> str:
    if ".managed." in constraint:
        return f'Operation denied by org policy: ["constraints/{constraint}": "{why}"].'
    return f"Constraint constraints/{constraint} violated for project {project.number}. {why}"


def _enforced(project: ProjectState, constraint: str) -> bool:
    return in_effect(project, constraint).enforced


def _network(vm: Vm) -> Iterator[tuple[str, str]]:
    project = vm.project
    if vm.addresses and not permits(project, name := "compute.vmExternalIpAccess", vm.path):
        yield name, f"Add instance {vm.path} to the constraint to use external IP with it."
    if vm.addresses and _enforced(project, name := "compute.managed.vmExternalIpAccess"):
        yield name, "VM instances may not have external IPv4 addresses."
    for subnet in (each for each in vm.subnets if each.project != project.id):
        name = "compute.restrictSharedVpcSubnetworks"
        if not permits(project, name, subnet.path, project.owner_of(subnet.path)):
            yield name, f"Using the subnetwork {subnet.path} is not allowed."


def _disks(vm: Vm) -> Iterator[tuple[str, str]]:
    project, body = vm.project, vm.body
    new_disks = [each.disk for each in vm.disks if each.disk.status == "CREATING"]
    for image in (disk.image for disk in new_disks if disk.image):
        if not permits(project, name := "compute.trustedImageProjects", f"projects/{image.project}"):
            yield name, f"Use of images from project {image.project} is prohibited."
    if _enforced(project, name := "compute.requireShieldedVm"):
        if (boot := vm.disks[0].disk.image) and "UEFI_COMPATIBLE" not in boot.features:
            yield name, f"The boot disk's 'source_image' field specifies a non-Shielded image: {boot.path}."
        if not body.get("shieldedInstanceConfig", {}).get("enableSecureBoot"):
            yield name, "Secure Boot is not enabled in the 'shielded_instance_config' field."
    if not permits(project, name := "gcp.restrictNonCmekServices", "compute.googleapis.com"):
        if not all(disk.kms_key for disk in new_disks):
            yield name, "Disks must be encrypted with a customer-managed key."
        if vm.shape.local_ssds:
            yield name, "Scratch disks are not supported for CMEK."


def _access(vm: Vm) -> Iterator[tuple[str, str]]:
    project, body = vm.project, vm.body
    metadata = {item["key"]: item.get("value", "") for item in body.get("metadata", {}).get("items", ())}
    if metadata.get("enable-oslogin", "").lower() in ("false", "n", "no", "0"):
        for name in ("compute.requireOsLogin", "compute.managed.requireOsLogin"):
            if _enforced(project, name):
                yield name, "OS Login cannot be disabled in instance metadata."
    confidential = any(body.get("confidentialInstanceConfig", {}).values())
    name = "compute.restrictNonConfidentialComputing"
    if not confidential and not permits(project, name, "compute.googleapis.com"):
        yield name, "Only Confidential VM instances can be created."
    for account in body.get("serviceAccounts", ()):
        owner, _ = iam.account_named(project, account.get("email", "default"))
        if owner is not project and _enforced(owner, CROSS_PROJECT_ACCOUNTS):
            yield CROSS_PROJECT_ACCOUNTS, f"Service accounts of project {owner.id} cannot be used in other projects."
