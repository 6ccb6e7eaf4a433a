"""Future reservations, ordinary and in calendar mode."""

from datetime import datetime, timedelta

import msgspec

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.instances import reserved_properties
from gpuhound.cloud.compute.project import Compute, Listed
from gpuhound.cloud.compute.reservations import ReservedProperties, Seconds
from gpuhound.model.answers.plans import Call
from gpuhound.model.project.resources import FutureReservation
from gpuhound.model.shape import last_segment
from gpuhound.model.text.times import rfc3339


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


def create_call(compute: Compute, wanted: FutureReservation, *, attach_gpu: bool) -> Call:
    properties = reserved_properties(wanted.shape, attach_gpu=attach_gpu)
    body: dict[str, object] = {
        "name": wanted.name,
        "timeWindow": {"startTime": rfc3339(wanted.start), "endTime": rfc3339(wanted.end)},
        "specificSkuProperties": {"totalCount": str(wanted.count), "instanceProperties": properties},
        "planningStatus": "SUBMITTED" if wanted.calendar else "DRAFT",
        "specificReservationRequired": wanted.specific,
        "autoDeleteAutoCreatedReservations": wanted.auto_delete,
    }
    if wanted.calendar:
        body |= {"reservationMode": "CALENDAR", "deploymentType": "DENSE"}
    if wanted.specific:
        body["reservationName"] = wanted.name
    else:
        body["namePrefix"] = wanted.name[:20].rstrip("-")
    return Call("POST", compute.url(f"zones/{wanted.zone}/futureReservations"), body=body)


def submit_call(compute: Compute, future: FutureReservation) -> Call:
    body = {"name": future.name, "planningStatus": "SUBMITTED"}
    return Call("PATCH", _url(compute, future), {"updateMask": "planningStatus"}, body)


def cancel_call(compute: Compute, future: FutureReservation) -> Call:
    return Call("POST", f"{_url(compute, future)}/cancel")


def delete_call(compute: Compute, future: FutureReservation) -> Call:
    return Call("DELETE", _url(compute, future))


def _url(compute: Compute, future: FutureReservation) -> str:
    return compute.url(f"zones/{future.zone}/futureReservations/{future.name}")
