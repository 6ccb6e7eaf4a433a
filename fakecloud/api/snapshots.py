"""Standard snapshots of disks. They and their operations are global."""

from functools import partial

from fakecloud.api import operations, zonal
from fakecloud.api.operations import mutation
from fakecloud.engine import iam, snapshots, specs
from fakecloud.engine.records import Operation
from fakecloud.errors import Json
from fakecloud.web.pages import Listing
from fakecloud.web.routes import COMPUTE, Call, route
from fakecloud.world import Snapshot

ALL = COMPUTE + "/global/snapshots"


def render(snapshot: Snapshot, _: str = "") -> Json:
    disk, ready = snapshot.source, snapshot.status == "READY"
    document = {
        **zonal.head(snapshot),
        "zone": None,
        "status": snapshot.status,
        "description": snapshot.body.get("description"),
        "labels": snapshot.body.get("labels"),
        "sourceDisk": disk.link,
        "sourceDiskId": str(disk.id),
        "diskSizeGb": str(disk.size_gb),
        "storageBytes": ready and str(disk.size_gb * 2**30 // 2),
        "storageBytesStatus": "UP_TO_DATE" if ready else "UPDATING",
        "storageLocations": snapshot.body.get("storageLocations") or [disk.zone.partition("-")[0]],
        "snapshotEncryptionKey": disk.key_as_read,
    }
    return {key: value for key, value in document.items() if value}


@route("compute.snapshots.list", "GET", ALL)
def listed(call: Call) -> Json:
    listing = Listing[Snapshot]("snapshots", render, {})
    return listing.page(call.query, call.path, call.place, call.project.snapshots.values())


@route("compute.snapshots.get", "GET", ALL + "/{name}")
def get(call: Call) -> Json:
    return render(zonal.find(call, call.project.snapshots))


@mutation("compute.snapshots.insert", "POST", ALL)
def insert(call: Call) -> Operation:
    snapshot = snapshots.read(call.project, specs.check_name(call.body.get("name")), call.body)
    iam.require(call.project, "compute.snapshots.create", snapshot.path)
    iam.require(snapshot.source.project, "compute.disks.createSnapshot", snapshot.source.path)
    zonal.require_new(snapshot, call.project.snapshots)
    refusal = operations.attempt(call, partial(snapshots.take, snapshot))
    finish = partial(snapshots.delete if refusal else snapshots.finish, snapshot)
    return operations.conclude(call, operations.begin(call, snapshot), finish, refusal)


@mutation("compute.snapshots.delete", "DELETE", ALL + "/{name}")
def delete(call: Call) -> Operation:
    iam.require(call.project, "compute.snapshots.delete", call.path)
    snapshot = zonal.find(call, call.project.snapshots)
    zonal.require_ready(snapshot, "READY", "FAILED")
    snapshot.status = "DELETING"
    return operations.conclude(call, operations.begin(call, snapshot), partial(snapshots.delete, snapshot))
