"""Persistent disks and their snapshots."""

from datetime import datetime

from msgspec import Struct

from gpuhound.cloud.client.wave import each
from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.project import Compute, Listed
from gpuhound.model.answers.plans import Call
from gpuhound.model.places import GLOBAL, region_of
from gpuhound.model.project.prices import SNAPSHOT
from gpuhound.model.project.resources import Vm
from gpuhound.model.shape import last_segment


class Stored(Struct, frozen=True, kw_only=True):
    """A disk, or a snapshot, whose zone is GLOBAL."""

    zone: str
    name: str
    id: str
    status: str
    type: str
    region: str
    billed_gb: float
    labels: dict[str, str]
    created_at: datetime | None
    source_id: str
    """Of the disk that a snapshot was taken of, or the snapshot that a disk was restored from."""
    users: tuple[str, ...]
    ever_attached: bool

    @property
    def kind(self) -> str:
        return "snapshot" if self.zone == GLOBAL else "disk"

    @property
    def busy(self) -> bool:
        return self.status in ("CREATING", "UPLOADING", "RESTORING", "DELETING")


class _Common(Wire):
    name: str
    id: str
    status: str = ""
    labels: dict[str, str] = {}
    creation_timestamp: datetime | None = None


class _Disk(_Common):
    type: str = ""
    size_gb: int = 0
    source_snapshot_id: str = ""
    users: list[str] = []
    last_attach_timestamp: str = ""

    def stored(self, zone: str) -> Stored:
        return Stored(
            zone=zone,
            name=self.name,
            id=self.id,
            status=self.status,
            type=last_segment(self.type),
            region=region_of(zone),
            billed_gb=self.size_gb,
            labels=self.labels,
            created_at=self.creation_timestamp,
            source_id=self.source_snapshot_id,
            users=tuple(map(last_segment, self.users)),
            ever_attached=bool(self.users or self.last_attach_timestamp),
        )


class _Snapshot(_Common):
    disk_size_gb: int = 0
    storage_bytes: int | None = None
    storage_locations: list[str] = []
    source_disk_id: str = ""

    def stored(self, zone: str = GLOBAL) -> Stored:
        return Stored(
            zone=zone,
            name=self.name,
            id=self.id,
            status=self.status,
            type=SNAPSHOT,
            region=next(iter(self.storage_locations), ""),
            billed_gb=self.disk_size_gb if self.storage_bytes is None else round(self.storage_bytes / 2**30, 1),
            labels=self.labels,
            created_at=self.creation_timestamp,
            source_id=self.source_disk_id,
            users=(),
            ever_attached=False,
        )


def collection_in(zone: str) -> str:
    return "global/snapshots" if zone == GLOBAL else f"zones/{zone}/disks"


def read(compute: Compute, zone: str, name: str) -> Stored | None:
    kind: type[_Disk | _Snapshot] = _Snapshot if zone == GLOBAL else _Disk
    wire = compute.get_or_none(f"{collection_in(zone)}/{name}", kind)
    return wire.stored(zone) if wire else None


def disks_of(compute: Compute, vm: Vm) -> list[Stored]:
    """The zonal ones."""
    names = [disk.name for disk in vm.disks if not disk.regional]
    return [disk for disk in each(lambda name: read(compute, vm.zone, name), names) if disk]


def snapshots_with(compute: Compute, label: str) -> list[Stored]:
    found = compute.list(collection_in(GLOBAL), _Snapshot, f"labels.{label}:*")
    return [wire.stored() for wire in found if label in wire.labels]


def disks_with(compute: Compute, label: str, value: str) -> Listed[Stored]:
    def convert(zone: str, wire: _Disk) -> Stored | None:
        return wire.stored(zone) if wire.labels.get(label) == value else None

    return compute.aggregated("disks", _Disk, convert, f'labels.{label} = "{value}"')


def delete_call(compute: Compute, stored: Stored) -> Call:
    return Call("DELETE", compute.url(f"{collection_in(stored.zone)}/{stored.id}"))
