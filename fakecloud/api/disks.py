"""Persistent disks."""

from functools import partial

from fakecloud import catalog
from fakecloud.api import operations, zonal
from fakecloud.api.operations import mutation
from fakecloud.catalog import API
from fakecloud.clock import pacific
from fakecloud.engine import charges, disks, iam, policies, snapshots, specs
from fakecloud.engine.records import Operation
from fakecloud.errors import ApiError, Json, Refusal, invalid
from fakecloud.web.pages import Listing
from fakecloud.web.routes import ZONE, Call
from fakecloud.world import Disk

ECHOED = ("labels", "description", "provisionedIops", "provisionedThroughput", "resourcePolicies", "storagePool")


def render(disk: Disk, _: str = "") -> Json:
    head, image = zonal.head(disk), disk.image
    document = {
        **head,
        "status": disk.status,
        "sizeGb": str(disk.size_gb),
        "type": f"{head['zone']}/diskTypes/{disk.kind}",
        "users": [user.link for user in disk.users],
        "lastAttachTimestamp": disk.attached and pacific(disk.attached),
        "physicalBlockSizeBytes": "4096",
        **{key: disk.body.get(key) for key in ECHOED},
        "diskEncryptionKey": disk.key_as_read,
    }
    if image:
        document |= {
            "architecture": image.architecture,
            "guestOsFeatures": [{"type": name} for name in image.features],
        }
    if disk.snapshot:
        document |= {"sourceSnapshot": disk.snapshot.link, "sourceSnapshotId": str(disk.snapshot.id)}
    elif image:
        document |= {"sourceImage": f"{API}/{image.path}", "sourceImageId": str(catalog.stable_id(image.name))}
    return {key: value for key, value in document.items() if value}


zonal.serve_reads(Listing[Disk]("disks", render, {"name": lambda disk: disk.name}), lambda project: project.disks)


@mutation("compute.disks.insert", "POST", ZONE + "/disks")
def insert(call: Call) -> Operation:
    project, body = call.project, {"type": f"zones/{call.zone}/diskTypes/pd-standard"} | call.body
    if f"zones/{call.zone}/diskTypes/" not in body["type"]:
        raise invalid("resource.type", body["type"], "The URL is malformed, or is for another zone.")
    if f"zones/{call.zone}/" not in body.get("sourceDisk", body["type"]):
        why = "Source zonal disk and target zonal disk must be in the same zone."
        raise invalid("resource.sourceDisk", body["sourceDisk"], why)
    for policy in body.get("resourcePolicies", ()):
        if f"regions/{catalog.region_of(call.zone)}/" not in policy:
            raise invalid("resource.resourcePolicies[0]", policy, "Must be in the same region as the disk.")
    snapshots.check_key("resource.diskEncryptionKey", body.get("diskEncryptionKey"))
    source = snapshots.named(project, body["sourceSnapshot"]) if "sourceSnapshot" in body else None
    size = {"sizeGb": source.source.size_gb} if source else {}
    disk = disks.read_disk(project, call.zone, specs.check_name(body.get("name")), size | body)
    iam.require(project, "compute.disks.create", disk.path)
    zonal.require_new(disk, project.disks)
    if source:
        iam.require(source.project, "compute.snapshots.useReadOnly", source.path)
        zonal.require_ready(source, "READY")
        if disk.size_gb < source.source.size_gb:
            raise invalid("resource.sizeGb", disk.size_gb, "Must not be smaller than the snapshot.")
    disk.snapshot = source
    refusal = operations.attempt(call, partial(_admit, disk))
    finish = partial(disks.delete if refusal else disks.establish, disk)
    return operations.conclude(call, operations.begin(call, disk), finish, refusal)


def _admit(disk: Disk) -> None:
    project = disk.project
    policies.require_for_reservation(disk, shared=False)  # only its location counts
    charges.require_quota(project, charges.for_disk(disk))
    if disk.zone in project.zones_out_of_disks:
        where = f"projects/{project.id}/zones/{disk.zone}"
        message = f"The zone '{where}' does not have enough resources available to fulfill the request."
        raise Refusal(503, "ZONE_RESOURCE_POOL_EXHAUSTED", message)
    if disk.snapshot:
        snapshots.restore(disk, disk.snapshot)
    disks.establish(disk).status = "CREATING"


@mutation("compute.disks.delete", "DELETE", ZONE + "/disks/{name}")
def delete(call: Call) -> Operation:
    iam.require(call.project, "compute.disks.delete", call.path)
    disk = zonal.find(call, call.project.disks)
    zonal.require_ready(disk, "READY")
    if disk.users:
        message = f"The disk resource '{disk.path}' is already being used by '{disk.users[0].path}'"
        raise ApiError(400, message, "resourceInUseByAnotherResource")
    disk.status = "DELETING"
    return operations.conclude(call, operations.begin(call, disk), lambda: disks.delete(disk))
