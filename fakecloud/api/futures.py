"""Future reservations, ordinary and in calendar mode."""

import copy
from datetime import timedelta

from fakecloud.api import operations, zonal
from fakecloud.api.operations import mutation
from fakecloud.clock import utc
from fakecloud.engine import admission, charges, futures, hardware, iam, specs
from fakecloud.engine.futures import DAY
from fakecloud.engine.records import Operation
from fakecloud.errors import ApiError, Json, Refusal, integer, invalid, moment
from fakecloud.web.pages import Listing
from fakecloud.web.routes import ZONE, Call
from fakecloud.world import FutureReservation

ONE = ZONE + "/futureReservations/{name}"
REVIEWED = ("timeWindow", "specificSkuProperties", "shareSettings")


def _resource(future: FutureReservation) -> Json:
    return future.body | {
        "name": future.name,
        "planningStatus": "DRAFT" if future.status == "DRAFTING" else "SUBMITTED",
        "timeWindow": {"startTime": utc(future.start), "endTime": utc(future.end)},
        "specificSkuProperties": {
            "totalCount": str(future.count),
            "instanceProperties": zonal.reserved_properties(future.project, future.shape),
        },
    }


def render(future: FutureReservation, _: str = "") -> Json:
    lock, delivered, deleted = futures.lock_time(future), future.delivered, futures.delete_time(future)
    status = {
        "procurementStatus": future.status,
        "lockTime": lock and utc(lock),
        "amendmentStatus": future.amendment,
        "autoCreatedReservations": delivered and [delivered.link],
        "fulfilledCount": delivered and str(delivered.count),
        "existingMatchingUsageInfo": {"count": "0", "timestamp": utc(future.created)},
    }
    document = {"specificReservationRequired": False, **_resource(future), **zonal.head(future)}
    document.pop("autoCreatedReservationsDuration", None)
    if deleted:
        document["autoCreatedReservationsDeleteTime"] = utc(deleted)
    return document | {"status": {key: value for key, value in status.items() if value}}


zonal.serve_reads(
    Listing[FutureReservation]("futureReservations", render, {"name": lambda each: each.name}),
    lambda project: project.future_reservations,
)


def _read(call: Call, body: Json) -> FutureReservation:
    window, sku = body.get("timeWindow", {}), body.get("specificSkuProperties", {})
    start = moment("resource.timeWindow.startTime", window.get("startTime"))
    if "duration" in window:
        end = start + timedelta(seconds=integer("resource.timeWindow.duration", window["duration"].get("seconds")))
    else:
        end = moment("resource.timeWindow.endTime", window.get("endTime"))
    future = FutureReservation(
        project=call.project,
        name=specs.check_name(body.get("name")),
        zone=call.zone,
        shape=specs.reserved_shape(call.project, call.zone, sku),
        status="PENDING_APPROVAL" if body.get("planningStatus") == "SUBMITTED" else "DRAFTING",
        body=body,
        count=integer("resource.specificSkuProperties.totalCount", sku.get("totalCount")),
        start=start,
        end=end,
        calendar=body.get("reservationMode") == "CALENDAR",
    )
    iam.require(call.project, "compute.futureReservations.create", future.path)
    zonal.read_sharing(call.project, body)
    futures.delete_time(future)
    for why, holds in _rules(future).items():
        if not holds:
            raise invalid("resource", future.name, why)
    return future


def _rules(future: FutureReservation) -> dict[str, object]:
    body, sold_as = future.body, hardware.series(future.shape.machine).sold_as
    lead, length = future.start - future.created, future.end - future.start
    common = {
        "The reservation period must be at least 24 hours.": length >= DAY,
        "namePrefix must have at most 20 characters.": len(body.get("namePrefix", "")) <= 20,
        "Only one of namePrefix and reservationName can be set.": not (
            body.get("namePrefix") and body.get("reservationName")
        ),
    }
    if not future.calendar:
        return common | {
            f"Future reservations do not support {future.machine_type}.": "future" in sold_as,
            "The start time must be in the future, and within one year.": timedelta() < lead <= 365 * DAY,
            "totalCount must be from 1 to 1000.": 1 <= future.count <= 1000,
        }
    return common | {
        f"Calendar mode does not support {future.machine_type}.": "calendar" in sold_as,
        "Calendar mode needs deploymentType DENSE.": body.get("deploymentType") == "DENSE",
        "Calendar mode needs planningStatus SUBMITTED.": future.status != "DRAFTING",
        "Calendar mode needs specificReservationRequired.": body.get("specificReservationRequired"),
        "Calendar mode needs autoDeleteAutoCreatedReservations.": body.get("autoDeleteAutoCreatedReservations"),
        "Calendar mode needs reservationName.": body.get("reservationName"),
        "Calendar mode takes no instance template.": "instanceProperties" in body["specificSkuProperties"],
        "The start time must be at least 87 hours away.": lead >= futures.CALENDAR_LEAD,
        "The reservation period must be at most 90 days.": length <= 90 * DAY,
        "totalCount must be from 1 to 80.": 1 <= future.count <= 80,
    }


def _decide(future: FutureReservation) -> None:
    project, zone = future.project, future.zone
    admission.admit_reservation(future, bool(future.body.get("shareSettings", {}).get("projectMap")))
    charges.require_up(project, zone, future.shape)
    if future.calendar:
        earliest = project.calendar_from.get(zone, future.start)
        stocked = charges.in_stock(project, zone, future.shape, future.count * future.gpu_count)
        if not stocked or not earliest or future.start < earliest:
            message = f"There is not enough capacity in zone {zone} for the requested period."
            raise Refusal(503, "INSUFFICIENT_CAPACITY", message)
    project.future_reservations.add(zone, future)
    futures.enter(future, future.status)


@mutation("compute.futureReservations.insert", "POST", ZONE + "/futureReservations")
def insert(call: Call) -> Operation:
    future = _read(call, call.body)
    zonal.require_new(future, call.project.future_reservations)
    future.listed = call.world.list_pending
    refusal = operations.attempt(call, lambda: _decide(future))
    return operations.conclude(call, operations.begin(call, future), lambda: setattr(future, "listed", True), refusal)


def _patched(resource: Json, body: Json, paths: list[str]) -> Json:
    patched = copy.deepcopy(resource)
    for path in paths:
        *parents, key = path.split(".")
        target, source = patched, body
        for parent in parents:
            target, source = target.setdefault(parent, {}), source.get(parent, {})
        target.pop(key, None)
        if key in source:
            target[key] = source[key]
    return patched


@mutation("compute.futureReservations.update", "PATCH", ONE)
def update(call: Call) -> Operation:
    future = zonal.find(call, call.project.future_reservations)
    if future.calendar or future.status not in ("DRAFTING", "APPROVED", "DECLINED", "PROCURING"):
        raise ApiError(400, f"Future reservation '{future.name}' cannot be modified in status {future.status}.")
    if not (mask := call.query.get("updateMask")):
        raise invalid("updateMask", "", "Must name the fields to update.")
    paths = mask.split(",")
    new = _read(call, _patched(_resource(future), call.body, paths))
    if new.status == "DRAFTING" and future.status != "DRAFTING":
        raise invalid("resource.planningStatus", "DRAFT", "A submitted request cannot become a draft again.")

    def apply() -> None:
        future.body, future.shape, future.count = new.body, new.shape, new.count
        future.start, future.end = new.start, new.end
        futures.enter(future, future.status if future.approved else new.status)

    def amend() -> None:
        open_still = future.status in ("APPROVED", "PROCURING") and future.project.approves_futures
        future.amendment = "AMENDMENT_APPROVED" if open_still else "AMENDMENT_DECLINED"
        if open_still:
            apply()

    if not future.approved or not any(path.startswith(REVIEWED) for path in paths):
        apply()
    elif future.amendment == "AMENDMENT_IN_REVIEW":
        raise ApiError(400, f"Future reservation '{future.name}' already has a change in review.")
    else:
        future.amendment = "AMENDMENT_IN_REVIEW"
        call.world.clock.after(futures.REVIEW.total_seconds(), amend)
    return operations.conclude(call, operations.begin(call, future), lambda: None)


@mutation("compute.futureReservations.cancel", "POST", ONE + "/cancel")
def cancel(call: Call) -> Operation:
    future = zonal.find(call, call.project.future_reservations)
    if not futures.can_cancel(future):
        raise ApiError(400, f"Future reservation '{future.name}' cannot be cancelled in status {future.status}.")
    futures.enter(future, "CANCELLED")
    return operations.conclude(call, operations.begin(call, future), lambda: None)


@mutation("compute.futureReservations.delete", "DELETE", ONE)
def delete(call: Call) -> Operation:
    table = call.project.future_reservations
    future = zonal.find(call, table)
    locked = future.status in futures.LOCKED or (future.calendar and future.status in ("PENDING_APPROVAL", "APPROVED"))
    if locked and call.world.clock.now() < future.end:
        why = f"is locked, and cannot be deleted before its end time {utc(future.end)}"
        raise ApiError(400, f"Future reservation '{future.name}' {why}.")
    future.epoch += 1
    return operations.conclude(call, operations.begin(call, future), lambda: table.discard(future.zone, future))
