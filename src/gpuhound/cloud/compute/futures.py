"""Future reservations, ordinary and in calendar mode."""

from datetime import datetime, timedelta

import msgspec

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.project import Compute, Listed
from gpuhound.cloud.compute.reservations import ReservedProperties
from gpuhound.cloud.compute.vm_properties import Seconds
from gpuhound.model.project.resources import FutureReservation
from gpuhound.model.shape import last_segment


class _Window(Wire):
    start_time: datetime
    end_time: datetime | None = None
    duration: Seconds = msgspec.field(default_factory=Seconds)


class _Sku(Wire):
    total_count: int = 0
    instance_properties: ReservedProperties = msgspec.field(default_factory=ReservedProperties)


class _Status(Wire):
    procurement_status: str = "PROCUREMENT_STATUS_UNSPECIFIED"
    lock_time: datetime | None = None
    auto_created_reservations: list[str] = []


class WireFuture(Wire):
    name: str
    time_window: _Window
    id: str = ""
    specific_sku_properties: _Sku | None = None
    status: _Status = msgspec.field(default_factory=_Status)
    reservation_mode: str = ""
    reservation_name: str | None = None
    specific_reservation_required: bool = False
    auto_delete_auto_created_reservations: bool | None = None
    auto_created_reservations_delete_time: datetime | None = None
    auto_created_reservations_duration: Seconds | None = None
    commitment_info: dict[str, object] | None = None
    creation_timestamp: datetime | None = None

    def future(self, project: str, zone: str) -> FutureReservation | None:
        """None for TPUs."""
        if not (sku := self.specific_sku_properties):
            return None
        start, auto_delete = self.time_window.start_time, self.auto_delete_auto_created_reservations
        end = self.time_window.end_time or start + timedelta(seconds=self.time_window.duration.seconds)
        delete_at, kept = self.auto_created_reservations_delete_time, self.auto_created_reservations_duration
        if not delete_at and kept and kept.seconds:
            delete_at = start + timedelta(seconds=kept.seconds)
        return FutureReservation(
            project=project,
            zone=zone,
            name=self.name,
            id=self.id,
            shape=sku.instance_properties.shape([]),
            count=sku.total_count,
            status=self.status.procurement_status,
            start=start,
            end=end,
            lock_at=self.status.lock_time,
            calendar=self.reservation_mode == "CALENDAR",
            specific=self.specific_reservation_required,
            auto_delete=bool(delete_at) if auto_delete is None else auto_delete,
            delete_at=delete_at if delete_at and delete_at > end else None,
            commitment=bool(self.commitment_info),
            reservation_name=self.reservation_name,
            delivered=tuple(map(last_segment, self.status.auto_created_reservations)),
            created_at=self.creation_timestamp,
        )


def list_futures(compute: Compute) -> Listed[FutureReservation]:
    return compute.aggregated("futureReservations", WireFuture, lambda zone, wire: wire.future(compute.project, zone))


def read_future(compute: Compute, zone: str, name: str) -> FutureReservation | None:
    wire = compute.get_or_none(f"zones/{zone}/futureReservations/{name}", WireFuture)
    return wire.future(compute.project, zone) if wire else None
