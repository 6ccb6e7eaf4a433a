"""On-demand reservations."""

from datetime import datetime, timedelta

import msgspec

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.instances import WireAccelerator, reserved_properties, shape_of
from gpuhound.cloud.compute.project import Compute, Listed
from gpuhound.model.answers.plans import Call
from gpuhound.model.project.resources import Reservation
from gpuhound.model.shape import Shape
from gpuhound.model.text.times import rfc3339


class _LocalSsd(Wire):
    interface: str = "SCSI"


class ReservedProperties(Wire):
    machine_type: str = ""
    guest_accelerators: list[WireAccelerator] = []
    local_ssds: list[_LocalSsd] = []
    min_cpu_platform: str = ""

    def shape(self, policies: list[str]) -> Shape:
        ssds = [ssd.interface for ssd in self.local_ssds]
        return shape_of(self.machine_type, self.guest_accelerators, ssds, self.min_cpu_platform, policies)


class _Slots(Wire):
    count: int = 0
    in_use_count: int = 0
    assured_count: int | None = None
    instance_properties: ReservedProperties = msgspec.field(default_factory=ReservedProperties)


class _Sharing(Wire):
    share_type: str = "LOCAL"
    project_map: dict[str, Wire] = {}


class _ServiceSharing(Wire):
    service_share_type: str = ""


class Seconds(Wire):
    seconds: int = 0


class WireReservation(Wire):
    name: str
    id: str = ""
    status: str = ""
    specific_reservation: _Slots | None = None
    specific_reservation_required: bool = False
    share_settings: _Sharing = msgspec.field(default_factory=_Sharing)
    reservation_sharing_policy: _ServiceSharing = msgspec.field(default_factory=_ServiceSharing)
    resource_policies: dict[str, str] = {}
    deployment_type: str = ""
    commitment: str = ""
    linked_commitments: list[str] = []
    creation_timestamp: datetime | None = None
    delete_at_time: datetime | None = None
    delete_after_duration: Seconds | None = None

    def reservation(self, project: str, zone: str) -> Reservation | None:
        """None for a TPU reservation."""
        if not (slots := self.specific_reservation):
            return None
        delete_at, sharing = self.delete_at_time, self.share_settings
        if not delete_at and self.delete_after_duration and self.creation_timestamp:
            delete_at = self.creation_timestamp + timedelta(seconds=self.delete_after_duration.seconds)
        return Reservation(
            project=project,
            zone=zone,
            name=self.name,
            id=self.id,
            shape=slots.instance_properties.shape(list(self.resource_policies.values())),
            count=slots.count,
            in_use=slots.in_use_count,
            assured=slots.assured_count,
            status=self.status,
            specific=self.specific_reservation_required,
            dense=self.deployment_type == "DENSE",
            shared_with=("*",) if sharing.share_type == "ORGANIZATION" else tuple(sharing.project_map),
            open_to_services=self.reservation_sharing_policy.service_share_type == "ALLOW_ALL",
            commitment=bool(self.commitment or self.linked_commitments),
            created_at=self.creation_timestamp,
            delete_at=delete_at,
        )


def list_reservations(compute: Compute, name: str | None = None) -> Listed[Reservation]:
    def convert(zone: str, wire: WireReservation) -> Reservation | None:
        return wire.reservation(compute.project, zone)

    return compute.aggregated("reservations", WireReservation, convert, f"name eq {name}" if name else "")


def read_reservation(compute: Compute, zone: str, name: str) -> Reservation | None:
    wire = compute.get_or_none(f"zones/{zone}/reservations/{name}", WireReservation)
    return wire.reservation(compute.project, zone) if wire else None


def _share_settings(projects: tuple[str, ...]) -> dict[str, object]:
    project_map = {project: {"projectId": project} for project in projects}
    return {"shareSettings": {"shareType": "SPECIFIC_PROJECTS", "projectMap": project_map}} if projects else {}


def create_call(compute: Compute, wanted: Reservation, *, attach_gpu: bool, lifetime: timedelta | None) -> Call:
    """`lifetime` runs from creation, however long finding stock takes."""
    properties = reserved_properties(wanted.shape, attach_gpu=attach_gpu)
    body = {
        "name": wanted.name,
        "specificReservation": {"count": str(wanted.count), "instanceProperties": properties},
        "specificReservationRequired": wanted.specific,
        **_share_settings(wanted.shared_with),
    }
    if lifetime:
        body["deleteAfterDuration"] = {"seconds": str(int(lifetime.total_seconds()))}
    elif wanted.delete_at:
        body["deleteAtTime"] = rfc3339(wanted.delete_at)
    return Call("POST", compute.url(f"zones/{wanted.zone}/reservations"), body=body)


def resize_call(compute: Compute, reservation: Reservation, count: int) -> Call:
    """By name: unlike the other methods, resize takes no id."""
    url = compute.url(f"zones/{reservation.zone}/reservations/{reservation.name}/resize")
    return Call("POST", url, body={"specificSkuCount": str(count)})


def expiry_call(compute: Compute, reservation: Reservation, delete_at: datetime | None) -> Call:
    """None removes it. As gcloud does, this names deleteAtTime alone, even where deleteAfterDuration set the expiry."""
    body = {"name": reservation.name} | ({"deleteAtTime": rfc3339(delete_at)} if delete_at else {})
    return Call("PATCH", _url(compute, reservation), {"paths": "deleteAtTime"}, body)


def sharing_call(compute: Compute, reservation: Reservation, projects: tuple[str, ...], *, allowed: bool) -> Call:
    """A project that `paths` names and the body lacks is removed. No other project is touched."""
    settings = _share_settings(projects) if allowed else {"shareSettings": {"shareType": "SPECIFIC_PROJECTS"}}
    paths = tuple(f"shareSettings.projectMap.{project}" for project in projects)
    return Call("PATCH", _url(compute, reservation), {"paths": paths}, {"name": reservation.name} | settings)


def delete_call(compute: Compute, reservation: Reservation) -> Call:
    return Call("DELETE", _url(compute, reservation))


def _url(compute: Compute, reservation: Reservation) -> str:
    """By id, never another of that name. Only an old snapshot, from which nothing is sent, has none."""
    return compute.url(f"zones/{reservation.zone}/reservations/{reservation.id or reservation.name}")
