"""A VM's image, network, disks and account, and which of those the plan itself creates."""

import re
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from gpuhound.dialects.terraform import schema
from gpuhound.dialects.terraform.context import NEW, Context
from gpuhound.dialects.terraform.plan import Resource
from gpuhound.dialects.terraform.schema import one
from gpuhound.model.places import region_of
from gpuhound.model.setup import DEFAULT_ACCOUNT, ExistingDisk, Nic, VmSetup, global_path
from gpuhound.model.shape import last_segment
from gpuhound.model.workload import Disk, Setting, Workload

DISKS = ("google_compute_disk", "google_compute_region_disk")
_IMAGES = ("google_compute_image",)
_NETWORKS = ("google_compute_network",)
_SUBNETS = ("google_compute_subnetwork",)
_ACCOUNTS = ("google_service_account",)
_NATS = ("google_compute_router_nat",)
_ATTACHMENTS = ("google_compute_shared_vpc_service_project",)
# The provider finds these by a bare name.
_PUBLIC_IMAGES = {
    "centos": "centos-cloud",
    "cos-": "cos-cloud",
    "debian": "debian-cloud",
    "fedora-coreos": "fedora-coreos-cloud",
    "opensuse": "opensuse-cloud",
    "rhel": "rhel-cloud",
    "rocky-linux": "rocky-linux-cloud",
    "sles": "suse-cloud",
    "ubuntu": "ubuntu-os-cloud",
    "windows": "windows-cloud",
}


def image_forms(written: str, project: str | None) -> tuple[str, ...]:
    """The paths that it may stand for, the likeliest first. A bare name is an image's or a family's."""
    owner, _, name = written.rpartition("/")
    if "/" in owner or owner == "family":
        path = f"global/images/{written}" if owner == "family" else written
        return (global_path(path, "images", project) if project else path,)
    kinds = ("", "family/") if re.search(r"[0-9]{8}", name) else ("family/", "")
    public = [each for start, each in _PUBLIC_IMAGES.items() if name.startswith(start)]
    homes = [f"projects/{each}/" if each else "" for each in ([owner] if owner else [*public, project])]
    return tuple(f"{home}global/images/{kind}{name}" for home in homes for kind in kinds)


def with_setup(context: Context, resource: Resource, workload: Workload, values: schema.Machine) -> Workload:
    account, secure = one(values.service_account, schema.Account), one(values.shielded_instance_config, schema.Shield)
    confidential = one(values.confidential_instance_config, schema.Confidential)
    os_login = values.metadata and values.metadata.os_login
    setup = VmSetup(
        nics=tuple(_nic(each, values) for each in values.network_interface or ()),
        existing_disks=tuple(_existing(values)),
        service_account=(account.email or DEFAULT_ACCOUNT) if values.service_account else None,
        secure_boot=bool(secure.enable_secure_boot),
        confidential=bool(confidential.enable_confidential_compute or confidential.confidential_instance_type),
        metadata={"enable-oslogin": os_login} if os_login else {},
        resource_tags=bool(values.resource_manager_tags or one(values.params, schema.Params).resource_manager_tags),
        changed_policies=context.changed_policies,
    )
    disks = tuple(_with_image(disk, values.project) for disk in workload.disks)
    workload = replace(workload, setup=setup, disks=disks)
    planned, unknown = (
        frozenset(planned_settings(context, workload, values.project, _region(values))),
        frozenset(_unknown(context, resource, workload, values)),
    )
    return replace(workload, planned=planned, unknown=unknown)


def _with_image(disk: Disk, project: str | None) -> Disk:
    if not disk.image:
        return disk
    first, *others = image_forms(disk.image, project)
    return replace(disk, image=first, other_images=tuple(others))


def _nic(interface: schema.Interface, values: schema.Machine) -> Nic:
    subnet, owner = interface.subnetwork, interface.subnetwork_project
    if subnet and "/" not in subnet and owner not in (None, "", values.project) and (region := _region(values)):
        subnet = f"projects/{owner}/regions/{region}/subnetworks/{subnet}"
    return Nic(
        network=interface.network or None,
        subnet=subnet or None,
        type=interface.nic_type or None,
        external_address=bool(interface.access_config),
    )


def _region(values: schema.Machine) -> str | None:
    if isinstance(values, schema.Instance):
        return values.zone and region_of(values.zone)
    return last_segment(values.region or "") if isinstance(values, schema.Template) else None


def _existing(values: schema.Machine) -> Iterator[ExistingDisk]:
    if isinstance(values, schema.Instance):
        boot = one(values.boot_disk, schema.BootDisk)
        if boot.source and not boot.initialize_params:
            yield ExistingDisk(boot.source, boot=True)
        yield from (
            ExistingDisk(each.source, read_only=each.mode == "READ_ONLY")
            for each in values.attached_disk or ()
            if each.source
        )


def planned_settings(
    context: Context, workload: Workload, project: str | None, region: str | None
) -> Iterator[Setting]:
    def is_new(link: str | None, types: Collection[str], place: str | None = None) -> bool:
        found = context.named(link, types, project, place) if link else None
        return found is not None and found.action in NEW

    setup = workload.vm_setup
    if any(is_new(path, _IMAGES) for disk in workload.disks for path in (disk.image, *disk.other_images)):
        yield Setting.IMAGE
    shared = context.creates(_ATTACHMENTS) and any("projects/" in (nic.subnet or "") for nic in setup.nics)
    if shared or any(is_new(nic.network, _NETWORKS) or is_new(nic.subnet, _SUBNETS, region) for nic in setup.nics):
        yield Setting.NETWORK
    name, _, domain = (setup.service_account or "").partition("@")
    if domain and is_new(f"projects/{domain.partition('.')[0]}/serviceAccounts/{name}", _ACCOUNTS):
        yield Setting.ACCOUNT
    if any(is_new(each.source, DISKS) for each in setup.existing_disks):
        yield Setting.EXISTING_DISKS
    if context.creates(_NATS):
        yield Setting.ADDRESS


def _unknown(context: Context, resource: Resource, workload: Workload, values: schema.Machine) -> Iterator[Setting]:
    """Each of these is required, or is left out only in favour of another."""
    if any(disk.boot and not disk.image for disk in workload.disks):
        yield Setting.IMAGE
    may_hide = type(values) is schema.Instance and not values.reservation_affinity
    if may_hide and context.unknowns.may_be_dynamic(resource, ("reservation_affinity",)):
        yield Setting.RESERVATION
    is_late = context.unknowns.is_late
    for nic in values.network_interface or ():
        hosted = nic.subnetwork_project not in (None, "", values.project) and not _region(values)
        if hosted or not (
            nic.subnetwork or (nic.network and not is_late(resource, ("network_interface", "subnetwork"), link=True))
        ):
            yield Setting.NETWORK
    if (
        values.service_account
        and not values.service_account[0].email
        and is_late(resource, ("service_account", "email"), link=True)
    ):
        yield Setting.ACCOUNT
    key = ("disk", "disk_encryption_key") if isinstance(values, schema.Template) else ("boot_disk",)
    if any(not disk.kms_key for disk in workload.disks) and is_late(resource, (*key, "kms_key_self_link"), link=True):
        yield Setting.KMS_KEY
