"""The life of a snapshot, and the disks that are restored from it."""

import re
from datetime import datetime, timedelta

from fakecloud.catalog import last
from fakecloud.engine import charges
from fakecloud.engine.ledger import GLOBAL
from fakecloud.errors import ApiError, Json, Refusal, invalid, not_found
from fakecloud.world import Disk, ProjectState, Snapshot, Zonal

PER_HOUR = 6


def read(project: ProjectState, name: str, body: Json) -> Snapshot:
    url = body.get("sourceDisk", "")
    parts = re.search(r"zones/([^/]+)/disks/([^/]+)$", url)
    if not parts:
        raise invalid("resource.sourceDisk", url, "The URL is malformed.")
    disk = project.owner_of(url).disks.get(parts[1], parts[2])
    if not disk:
        raise not_found(url[url.find("projects/") :])
    if disk.supplied_key:
        raise ApiError(400, f"'{disk.path}' is protected with a customer supplied encryption key.")
    check_key("resource.snapshotEncryptionKey", body.get("snapshotEncryptionKey"))
    return Snapshot(project=project, name=name, zone=GLOBAL, status="CREATING", body=body, source=disk)


def check_key(field: str, key: Json | None) -> None:
    if "/cryptoKeyVersions/" in (name := (key or {}).get("kmsKeyName", "")):
        raise invalid(f"{field}.kmsKeyName", name, "Must name a key, not a version of one.")


def take(snapshot: Snapshot) -> None:
    """It holds what the disk holds now, whatever is written while it uploads."""
    wanted = {(GLOBAL, "SNAPSHOTS"): 1}
    charges.require_quota(snapshot.project, wanted)
    _count(snapshot.source, snapshot.source.snapshot_times)
    snapshot.writes = snapshot.source.writes
    snapshot.project.ledger.book(snapshot, wanted)
    snapshot.project.snapshots.add(GLOBAL, snapshot)


def finish(snapshot: Snapshot) -> None:
    snapshot.status = "READY"


def delete(snapshot: Snapshot) -> None:
    snapshot.status = "DELETED"
    snapshot.project.ledger.book(snapshot, {})
    snapshot.project.snapshots.discard(GLOBAL, snapshot)


def named(project: ProjectState, url: str) -> Snapshot:
    owner = project.owner_of(url)
    if snapshot := owner.snapshots.get(GLOBAL, last(url)):
        return snapshot
    raise not_found(f"projects/{owner.id}/global/snapshots/{last(url)}")


def restore(disk: Disk, snapshot: Snapshot) -> None:
    _count(snapshot, snapshot.restore_times.setdefault(disk.zone, []))
    disk.writes, disk.image = snapshot.writes, snapshot.source.image


def _count(subject: Zonal, times: list[datetime]) -> None:
    now = subject.project.world.clock.now()
    if sum(now - each < timedelta(hours=1) for each in times) >= PER_HOUR:
        message = (
            f"Operation rate exceeded for resource '{subject.path}'. Too frequent operations from the source resource."
        )
        raise Refusal(403, "RESOURCE_OPERATION_RATE_EXCEEDED", message)
    times.append(now)
