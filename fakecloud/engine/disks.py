"""The life of a persistent disk. One that a VM's create asks for exists once the VM has its hardware."""

import re

from fakecloud.catalog import last, region_of
from fakecloud.engine import charges, hardware, images
from fakecloud.engine.records import Shape
from fakecloud.errors import ApiError, Json, Refusal, integer, invalid, not_found
from fakecloud.world import Attachment, Disk, ProjectState, Vm

FIELD = "resource.disks[0].initializeParams"


def read_attachments(
    project: ProjectState, zone: str, vm_name: str, shape: Shape, asked: list[Json]
) -> list[Attachment]:
    if not asked or not asked[0].get("boot"):
        raise invalid("resource.disks", "", "No disks are specified, or the first is not a boot disk.")
    allowed, found = hardware.series(shape.machine).boot_disks, []
    for index, each in enumerate(disk for disk in asked if disk.get("type") != "SCRATCH"):
        if "source" in each:
            disk = _existing(project, zone, each["source"])
        else:
            params = each.get("initializeParams", {})
            name = params.get("diskName") or (f"{vm_name}-{index}" if index else vm_name)
            fields = {
                "type": params.get("diskType", allowed[0]),
                "sizeGb": params.get("diskSizeGb") or each.get("diskSizeGb"),
                "sourceImage": params.get("sourceImage"),
                "diskEncryptionKey": each.get("diskEncryptionKey"),
                "labels": params.get("labels"),
            }
            # A disk that has the name already is attached in place of a new one.
            disk = project.disks.get(zone, name) or read_disk(project, zone, name, fields)
        if disk.kind not in allowed and (not index or disk.kind in (*hardware.PD, *hardware.HYPERDISK)):
            raise ApiError(400, f"{disk.kind} disk type cannot be used by {shape.machine.name} machine type.")
        device = each.get("deviceName") or f"persistent-disk-{index}"
        read_only, interface = each.get("mode") == "READ_ONLY", each.get("interface", "SCSI")
        found.append(Attachment(disk, bool(each.get("autoDelete")), read_only, device, interface))
    return found


def read_disk(project: ProjectState, zone: str, name: str, body: Json) -> Disk:
    image = images.source(project, body["sourceImage"]) if body.get("sourceImage") else None
    size = integer(f"{FIELD}.diskSizeGb", body.get("sizeGb") or (image.size_gb if image else 10))
    if image and size < image.size_gb:
        why = f"Requested disk size cannot be smaller than the image size ({image.size_gb} GB)"
        raise invalid(f"{FIELD}.diskSizeGb", size, why)
    key = (body.get("diskEncryptionKey") or {}).get("kmsKeyName", "")
    if (home := re.search(r"/locations/([^/]+)/", key)) and home[1] in project.regions().keys() - {region_of(zone)}:
        raise invalid("resource.diskEncryptionKey.kmsKeyName", key, "The key must be in the disk's region.")
    return Disk(
        project=project,
        name=name,
        zone=zone,
        status="CREATING",
        body=body,
        kind=last(body["type"]),
        size_gb=size,
        image=image,
    )


def _existing(project: ProjectState, zone: str, source: str) -> Disk:
    """Templates and bulk inserts give a bare name."""
    parts = re.search(r"zones/([^/]+)/disks/([^/]+)$", source if "/" in source else f"zones/{zone}/disks/{source}")
    if not parts or parts[1] != zone:
        raise invalid("resource.disks[0].source", source, "Disk must be in the same zone as the instance.")
    owner = project.owner_of(source)
    if disk := owner.disks.get(zone, parts[2]):
        if disk.status != "READY":
            raise ApiError(400, f"The resource '{disk.path}' is not ready", "resourceNotReady")
        return disk
    raise not_found(f"projects/{owner.id}/zones/{zone}/disks/{parts[2]}")


def require_free(vm: Vm) -> None:
    """Several VMs share a disk only if none of them writes to it."""
    for wanted in vm.disks:
        for user in wanted.disk.users:
            reads = all(each.read_only for each in user.disks if each.disk is wanted.disk)
            if not (reads and wanted.read_only):
                message = f"The disk resource '{wanted.disk.path}' is already being used by '{user.path}'"
                raise Refusal(400, "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE", message)


def establish(disk: Disk) -> Disk:
    disk.status = "READY"
    disk.project.ledger.book(disk, charges.for_disk(disk))
    return disk.project.disks.add(disk.zone, disk)


def attach(vm: Vm) -> None:
    for each in vm.disks:
        establish(each.disk).users.append(vm)


def release(vm: Vm) -> None:
    for each in vm.disks:
        if vm in each.disk.users:
            each.disk.users.remove(vm)
            if each.auto_delete and not each.disk.users:
                delete(each.disk)


def delete(disk: Disk) -> None:
    disk.status = "DELETED"
    disk.project.ledger.book(disk, {})
    disk.project.disks.discard(disk.zone, disk)
