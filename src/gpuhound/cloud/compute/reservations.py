"""On-demand reservations."""

from datetime import datetime, timedelta

import msgspec

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.project import Compute, Listed
from gpuhound.cloud.compute.vm_properties import Seconds, WireAccelerator, shape_of
from gpuhound.model.project.resources import Reservation
from gpuhound.model.shape import Shape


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
