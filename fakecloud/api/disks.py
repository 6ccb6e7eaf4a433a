"""Persistent disks."""

from fakecloud import catalog
from fakecloud.api import operations, zonal
from fakecloud.api.operations import mutation
from fakecloud.catalog import API
from fakecloud.engine import disks
from fakecloud.engine.records import Operation
from fakecloud.errors import ApiError, Json
from fakecloud.web.pages import Listing
from fakecloud.web.routes import ZONE, Call
from fakecloud.world import Disk


def render(disk: Disk, _: str = "") -> Json:
    head, image = zonal.head(disk), disk.image
    document = {
        **head,
        "status": disk.status,
        "sizeGb": str(disk.size_gb),
        "type": f"{head['zone']}/diskTypes/{disk.kind}",
        "users": [user.link for user in disk.users],
        "labels": disk.body.get("labels"),
        "diskEncryptionKey": disk.kms_key and {"kmsKeyName": f"{disk.kms_key}/cryptoKeyVersions/1"},
    }
    if image:
        document |= {
            "sourceImage": f"{API}/{image.path}",
            "sourceImageId": str(catalog.stable_id(image.name)),
            "architecture": image.architecture,
            "guestOsFeatures": [{"type": name} for name in image.features],
        }
    return {key: value for key, value in document.items() if value}


zonal.serve_reads(Listing[Disk]("disks", render, {"name": lambda disk: disk.name}), lambda project: project.disks)


@mutation("compute.disks.delete", "DELETE", ZONE + "/disks/{name}")
def delete(call: Call) -> Operation:
    disk = zonal.find(call, call.project.disks)
    if disk.users:
        message = f"The disk resource '{disk.path}' is already being used by '{disk.users[0].path}'"
        raise ApiError(400, message, "resourceInUseByAnotherResource")
    disk.status = "DELETING"
    return operations.conclude(call, operations.begin(call, disk), lambda: disks.delete(disk))
