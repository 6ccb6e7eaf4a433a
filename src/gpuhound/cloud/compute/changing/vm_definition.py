"""All that Google tells about a VM and its disks, and what of that a copy cannot have."""

from collections.abc import Iterator
from dataclasses import dataclass

from gpuhound.cloud.client.wave import Pending, each
from gpuhound.cloud.compute.changing.vm_changes import Json, path_of, read_whole
from gpuhound.cloud.compute.project import Compute
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error, note, warning
from gpuhound.model.project.resources import Vm
from gpuhound.model.refusals.failures import ApiError, Cause
from gpuhound.model.setup import place_in, split_path
from gpuhound.model.shape import last_segment
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.words import some
from gpuhound.model.vm import MOST_LABELS, MOVE_LABELS, managed_by


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Each field is copied as it is, is refused, or is known: rewritten, reported by name, or only Google's account of it.
VM_COPIED = _names("""
    advancedMachineFeatures canIpForward confidentialInstanceConfig description displayDevice hostname
    keyRevocationActionType localSsdEncryptionMode minCpuPlatform networkPerformanceConfig privateIpv6GoogleAccess
    serviceAccounts shieldedInstanceConfig shieldedInstanceIntegrityPolicy workloadIdentityConfig""")
_VM_KNOWN = _names("""
    cpuPlatform creationTimestamp deletionProtection disks fingerprint guestAccelerators id kind labelFingerprint labels
    lastStartTimestamp lastStopTimestamp lastSuspendedTimestamp machineType metadata name networkInterfaces
    reservationAffinity resourcePolicies resourceStatus satisfiesPzi satisfiesPzs scheduling selfLink sourceMachineImage
    sourceMachineImageEncryptionKey startRestricted status statusMessage tags zone instanceEncryptionKey""")
NIC_COPIED = _names("enableVpcScopedDns igmpQuery network nicType queueCount stackType")
_NIC_REFUSED = _names("networkAttachment parentNicName vlan")
_NIC_KNOWN = _names("""
    accessConfigs fingerprint internalIpv6PrefixLength ipv6AccessConfigs ipv6AccessType ipv6Address kind name networkIP
    subnetwork""")
DISK_COPIED = _names("""
    accessMode description enableConfidentialCompute physicalBlockSizeBytes provisionedIops provisionedThroughput
    sizeGb""")
_DISK_REFUSED = _names("asyncPrimaryDisk asyncSecondaryDisks storagePool")
_DISK_KNOWN = _names("""
    architecture creationTimestamp diskEncryptionKey guestOsFeatures id kind labelFingerprint labels lastAttachTimestamp
    lastDetachTimestamp licenseCodes licenses locationHint name resourcePolicies resourceStatus satisfiesPzi
    satisfiesPzs selfLink status type users zone""")


@dataclass(frozen=True)
class Definition:
    vm: Vm
    project: str
    instance: Json
    disks: list[Json]
    """The zonal persistent ones, in the VM's order."""
    groups: list[str]
    start_schedules: list[str]
    has_iam_policy: bool | None
    """None if it could not be read."""

    @property
    def nics(self) -> list[Json]:
        return list(self.instance.get("networkInterfaces", ()))

    @property
    def metadata(self) -> dict[str, str]:
        return {item["key"]: item.get("value", "") for item in self.instance.get("metadata", {}).get("items", ())}

    @property
    def keys(self) -> list[Json]:
        found = [self.instance.get("instanceEncryptionKey"), *(disk.get("diskEncryptionKey") for disk in self.disks)]
        return [key for key in found if key]

    def keys_serve(self, region: str) -> bool:
        """A customer-managed key is global, or of one region or continent."""
        places = (place_in(key.get("kmsKeyName", "")) or "global" for key in self.keys)
        return all(place in ("global", region, region.partition("-")[0]) for place in places)


def read_definition(compute: Compute, vm: Vm) -> Definition:
    def iam_policy() -> bool | None:
        try:
            return bool(read_whole(compute, f"{path_of(vm)}/getIamPolicy").get("bindings"))
        except ApiError as refusal:
            if refusal.failure.cause is Cause.PERMISSION:
                return None
            raise

    def whole(url: str) -> Json:
        project, path = split_path(url, compute.project)
        return read_whole(compute.of(project), path)

    referrers, iam = Pending(lambda: read_whole(compute, f"{path_of(vm)}/referrers")), Pending(iam_policy)
    instance = read_whole(compute, path_of(vm))
    disks = each(whole, [disk["source"] for disk in instance["disks"] if "/zones/" in disk.get("source", "")])
    policies = each(whole, instance.get("resourcePolicies", ()))
    return Definition(
        vm,
        compute.project,
        instance,
        list(disks),
        [last_segment(item["referrer"]) for item in referrers.result().get("items", ())],
        [policy["name"] for policy in policies if policy.get("instanceSchedulePolicy", {}).get("vmStartSchedule")],
        iam.result(),
    )


def obstacles(definition: Definition) -> Iterator[Finding]:
    """Why it must not be moved, or could not be copied faithfully."""
    vm, instance, project = definition.vm, definition.instance, definition.project
    owner = managed_by(instance.get("labels", {}))
    if group := last_segment(definition.metadata.get("created-by", "")) or some(definition.groups):
        owner = owner or f"the instance group {group}"
    if owner:
        yield error(codes.VM_MANAGED, f"{vm.name} belongs to {owner}, which would lose it.", "Move it there instead.")
    for policy in definition.start_schedules:
        message = f"The schedule {policy} would start the original while its copy runs."
        remove = "compute instances remove-resource-policies"
        yield error(
            codes.VM_MANAGED, message, gcloud(remove, vm.name, resource_policies=policy, zone=vm.zone, project=project)
        )
    room = MOST_LABELS - len(MOVE_LABELS)
    for kind, item in (("VM", instance), *(("disk", disk) for disk in definition.disks)):
        if (labels := len(item.get("labels", {}).keys() - set(MOVE_LABELS))) > room:
            message = (
                f"The {kind} {item['name']} has {labels} labels. Google allows {MOST_LABELS}, "
                f"and a move adds {len(MOVE_LABELS)}."
            )
            yield error(codes.NOT_COPIED, message, f"Remove {labels - room} of them, or start it in place.")
    cannot = [f"the regional disk {disk.name}" for disk in vm.disks if disk.regional]
    cannot += [
        f"{disk['name']}, which other VMs use too" for disk in definition.disks if len(disk.get("users", ())) > 1
    ]
    owners = {disk["name"]: split_path(disk.get("selfLink", ""), project)[0] for disk in definition.disks}
    home = split_path(instance.get("selfLink", ""), project)[0]
    cannot += [f"{name}, a disk of the project {owner}" for name, owner in owners.items() if owner != home]
    cannot += ["a customer-supplied encryption key" for key in definition.keys if "kmsKeyName" not in key][:1]
    cannot += ["its sole-tenant nodes"] * bool(instance.get("scheduling", {}).get("nodeAffinities"))
    cannot += [f"{key} of {disk['name']}" for disk in definition.disks for key in _DISK_REFUSED if disk.get(key)]
    cannot += [f"{key} of {nic['name']}" for nic in definition.nics for key in _NIC_REFUSED if nic.get(key)]
    for what in cannot:
        yield error(codes.NOT_COPIED, f"A copy in another zone cannot have {what}.", "Remove it, or start it in place.")


def differences(definition: Definition, *, leaves_region: bool) -> Iterator[Finding]:
    """What the copy will lack."""
    vm, instance = definition.vm, definition.instance
    if "goog-terraform-provisioned" in instance.get("labels", {}):
        message = "Terraform made it, and its next apply may replace the copy or delete the original."
        yield warning(codes.VM_MANAGED, message, "Change the zone in the configuration, and import the copy.")
    if vm.ssd_saved:
        yield warning(codes.LOCAL_SSD, "The copy's local SSD is empty. What was saved of it stays with the original.")
    if vm.external_ip:
        message = f"The static address {vm.external_ip} stays with the original, and the copy gets an ephemeral one."
        yield warning(codes.NOT_COPIED, message, "Within the region, you can assign it to the copy afterwards.")
    lost = [f"{key} of the VM" for key in _unknown(instance, VM_COPIED + _VM_KNOWN)]
    for nic in definition.nics:
        lost += [f"{key} of {nic['name']}" for key in _unknown(nic, NIC_COPIED + _NIC_KNOWN)]
        tied = (
            key
            for access in nic.get("accessConfigs", ())
            for key in ("setPublicPtr", "securityPolicy")
            if access.get(key)
        )
        lost += [f"{key} of {nic['name']}" for key in tied]
    for disk in definition.disks:
        unknown = (key for key in _unknown(disk, DISK_COPIED + _DISK_KNOWN) if not key.startswith("source"))
        lost += [f"{key} of {disk['name']}" for key in unknown]
    if definition.has_iam_policy is not False:
        lost.append("the VM's own IAM policy" + ("" if definition.has_iam_policy else ", which could not be read"))
    if lost:
        yield warning(codes.NOT_COPIED, f"Not copied: {'; '.join(lost)}.", "Set them on the copy afterwards.")
    policies = [last_segment(url) for item in (instance, *definition.disks) for url in item.get("resourcePolicies", ())]
    if policies and leaves_region:
        message = f"Outside its region it loses its resource policies, backup schedules too: {', '.join(policies)}."
        yield warning(codes.NOT_COPIED, message, "Make them again there.")
    yield note(codes.NOT_COPIED, "Resource Manager tags and IAM policies on disks are neither read nor copied.")


def _unknown(item: Json, known: tuple[str, ...]) -> list[str]:
    return [key for key, value in item.items() if value and key not in known]
