"""The life of a future reservation, from approval to delivery."""

from datetime import datetime, timedelta

from fakecloud.engine import reservations
from fakecloud.errors import moment
from fakecloud.world import FutureReservation, Reservation

DAY = timedelta(days=1)
MINUTE = timedelta(minutes=1)
CALENDAR_LEAD = timedelta(hours=87)
CALENDAR_HORIZON = 60 * DAY
REVIEW = 5 * DAY
LOCKED = ("PROCURING", "PROVISIONING", "FULFILLED", "FAILED_PARTIALLY_FULFILLED")


def lock_time(future: FutureReservation) -> datetime | None:
    if not future.approved:
        return None
    if future.calendar:
        return future.approved + MINUTE
    return max(future.start - 56 * DAY, future.approved + 5 * MINUTE)


def can_cancel(future: FutureReservation) -> bool:
    if future.status in ("PENDING_APPROVAL", "DECLINED"):
        return True
    if future.status not in ("APPROVED", "PROCURING"):
        return False
    if not future.calendar:
        return future.status == "APPROVED"
    now = future.project.world.clock.now()
    fresh = future.approved is not None and now - future.approved <= DAY
    return future.start - now > 30 * DAY or (fresh and future.start - now >= 4 * DAY)


def enter(future: FutureReservation, status: str) -> None:
    """Put the request in a state, and set the timer for the next."""
    clock = future.project.world.clock
    future.status = status
    future.epoch += 1
    epoch = future.epoch
    if status in ("APPROVED", *LOCKED):
        future.approved = future.approved or clock.now()
    if status == "FULFILLED":
        _deliver(future, future.count)
    elif status in LOCKED and future.calendar:
        _deliver(future, 0)
    elif status == "CANCELLED" and future.delivered:
        reservations.delete(future.delivered)
        future.delivered = None
    if step := _next(future, clock.now()):
        when, following = step
        clock.at(min(when, future.start), lambda: enter(future, following) if future.epoch == epoch else None)


def _next(future: FutureReservation, now: datetime) -> tuple[datetime, str] | None:
    match future.status:
        case "PENDING_APPROVAL" if not future.project.approves_futures:
            return now + (MINUTE if future.calendar else REVIEW), "DECLINED"
        case "PENDING_APPROVAL":
            return (now + MINUTE, "PROCURING") if future.calendar else (now + REVIEW, "APPROVED")
        case "APPROVED":
            return lock_time(future) or now, "PROCURING"
        case "PROCURING":
            return future.start - DAY, "PROVISIONING"
        case "PROVISIONING":
            return future.start, "FULFILLED"
    return None


def _deliver(future: FutureReservation, count: int) -> None:
    if future.delivered:
        if future.delivered.status != "DELETED":
            reservations.resize(future.delivered, count)
        return
    body, world = future.body, future.project.world
    prefix = body.get("namePrefix") or future.name
    delivered = Reservation(
        project=future.project,
        name=body.get("reservationName") or f"{prefix}-{future.start:%Y%m%d}-0001",
        zone=future.zone,
        shape=future.shape,
        status="READY",
        count=count,
        specific=bool(body.get("specificReservationRequired")),
        shared_with=tuple(map(world.project_id, body.get("shareSettings", {}).get("projectMap", ()))),
        dense=body.get("deploymentType") == "DENSE",
        calendar=future.calendar,
        delete_at=delete_time(future),
        locked_until=future.end,
    )
    future.delivered = reservations.establish(delivered)


def delete_time(future: FutureReservation) -> datetime | None:
    """Without auto-delete, what was delivered stays and bills."""
    body = future.body
    if when := body.get("autoCreatedReservationsDeleteTime"):
        return moment("resource.autoCreatedReservationsDeleteTime", when)
    if duration := body.get("autoCreatedReservationsDuration"):
        return future.start + timedelta(seconds=int(duration["seconds"]))
    return future.end if body.get("autoDeleteAutoCreatedReservations") else None
