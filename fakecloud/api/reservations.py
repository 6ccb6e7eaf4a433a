"""On-demand reservations."""

from datetime import datetime, timedelta

from fakecloud.api import operations, zonal
from fakecloud.api.operations import mutation
from fakecloud.catalog import API, region_of
from fakecloud.clock import utc
from fakecloud.engine import admission, charges, hardware, iam, reservations, slots, specs
from fakecloud.engine.records import Operation
from fakecloud.errors import ApiError, Json, integer, invalid, moment
from fakecloud.web.pages import Listing
from fakecloud.web.routes import ZONE, Call
from fakecloud.world import Reservation

ONE = ZONE + "/reservations/{name}"


def render(reservation: Reservation, _: str = "") -> Json:
    project, shape = reservation.project, reservation.shape
    region = f"{API}/projects/{project.id}/regions/{region_of(reservation.zone)}"
    # Google answers with project numbers, whatever it was given.
    numbers = [known.number if (known := project.world.find(each)) else each for each in reservation.shared_with]
    shared = {"shareType": "SPECIFIC_PROJECTS", "projectMap": {each: {"projectId": each} for each in numbers}}
    document = {
        **zonal.head(reservation),
        "specificReservation": {
            "instanceProperties": zonal.reserved_properties(project, shape),
            "count": str(reservation.count),
            "inUseCount": str(reservation.in_use),
            "assuredCount": str(reservation.usable),
        },
        "specificReservationRequired": reservation.specific,
        "status": reservation.status,
        "shareSettings": shared if numbers else {"shareType": "LOCAL"},
        "reservationSharingPolicy": reservation.body.get("reservationSharingPolicy")
        or {"serviceShareType": "DISALLOW_ALL"},
    }
    optional = {
        "description": reservation.body.get("description"),
        "deleteAtTime": reservation.delete_at and utc(reservation.delete_at),
        "deploymentType": reservation.dense and "DENSE",
        "resourcePolicies": shape.placement and {"policy": f"{region}/resourcePolicies/{shape.placement}"},
        "commitment": reservation.commitment and f"{region}/commitments/{reservation.commitment}",
    }
    return document | {key: value for key, value in optional.items() if value}


zonal.serve_reads(
    Listing[Reservation]("reservations", render, {"name": lambda each: each.name}),
    lambda project: project.reservations,
)


def _count(field: str, value: object) -> int:
    if not 1 <= (count := integer(field, value)) <= 1000:
        raise invalid(field, count, "Must be from 1 to 1000.")
    return count


def _expiry(body: Json, now: datetime) -> datetime | None:
    field, when, after = "resource.deleteAtTime", body.get("deleteAtTime"), body.get("deleteAfterDuration")
    if when and after:
        raise invalid(field, when, "Only one of deleteAtTime and deleteAfterDuration can be set.")
    if after:
        return now + timedelta(seconds=integer("resource.deleteAfterDuration", after.get("seconds")))
    if when and moment(field, when) <= now:
        raise invalid(field, when, "Must be in the future.")
    return moment(field, when) if when else None


@mutation("compute.reservations.insert", "POST", ZONE + "/reservations")
def insert(call: Call) -> Operation:
    project, body = call.project, call.body
    sku, placement = (
        body.get("specificReservation", {}),
        next(iter(body.get("resourcePolicies", {}).values()), None),
    )
    reservation = Reservation(
        project=project,
        name=specs.check_name(body.get("name")),
        zone=call.zone,
        shape=specs.reserved_shape(project, call.zone, sku, placement),
        status="CREATING",
        body=dict(body),
        listed=call.world.list_pending,
        count=_count("resource.specificReservation.count", sku.get("count")),
        specific=bool(body.get("specificReservationRequired")),
        shared_with=zonal.read_sharing(project, body),
        delete_at=_expiry(body, call.world.clock.now()),
    )
    if "reservation" not in hardware.series(reservation.shape.machine).sold_as:
        why = "On-demand reservations are not supported for this machine type."
        raise invalid("resource.specificReservation.instanceProperties.machineType", reservation.machine_type, why)
    iam.require(project, "compute.reservations.create", reservation.path)
    zonal.require_new(reservation, project.reservations)

    def claim() -> None:
        admission.admit_reservation(reservation, bool(reservation.shared_with))
        charges.require_up(project, call.zone, reservation.shape)
        charges.require_room(reservation, charges.for_reservation(reservation, reservation.count))
        reservations.establish(reservation)

    def ready() -> None:
        if reservation.status == "CREATING" and not refusal:
            reservation.status, reservation.listed = "READY", True
            slots.absorb(reservation)

    refusal = operations.attempt(call, claim)
    return operations.conclude(call, operations.begin(call, reservation), ready, refusal)


def _changeable(call: Call, verb: str) -> Reservation:
    reservation = zonal.find(call, call.project.reservations)
    if reservation.status in ("CREATING", "DELETING"):
        raise ApiError(400, f"The resource '{reservation.path}' is not ready", "resourceNotReady")
    if reservation.commitment:
        raise ApiError(400, f"Cannot {verb} reservation '{reservation.name}': it is attached to a commitment.")
    if reservation.locked_until and call.world.clock.now() < reservation.locked_until:
        why = f"it was created by a future reservation that ends at {utc(reservation.locked_until)}"
        raise ApiError(400, f"Cannot {verb} reservation '{reservation.name}': {why}.")
    return reservation


@mutation("compute.reservations.resize", "POST", ONE + "/resize")
def resize(call: Call) -> Operation:
    reservation = _changeable(call, "resize")
    count = _count("specificSkuCount", call.body.get("specificSkuCount"))
    if reservation.specific and count < reservation.in_use:
        raise invalid("specificSkuCount", count, f"Must not be below the {reservation.in_use} instances in use.")

    def claim() -> None:
        charges.require_room(reservation, charges.for_reservation(reservation, count))
        reservations.resize(reservation, count)

    refusal = operations.attempt(call, claim)
    return operations.conclude(call, operations.begin(call, reservation), lambda: None, refusal)


@mutation("compute.reservations.update", "PATCH", ONE)
def update(call: Call) -> Operation:
    reservation, body, world = zonal.find(call, call.project.reservations), call.body, call.world
    paths = (call.query.get("paths") or call.query.get("updateMask", "")).split(",")
    given = set(map(world.project_id, body.get("shareSettings", {}).get("projectMap", ())))
    consumers, expiry, policy = list(reservation.shared_with), reservation.delete_at, {}
    for path in paths:
        if path in ("deleteAtTime", "deleteAfterDuration", "deleteAfterDuration.seconds"):
            _changeable(call, "set auto-delete on")
            expiry = _expiry(body, world.clock.now())
        elif path.startswith("shareSettings.projectMap.") and reservation.shared_with:
            # A project that the path names and the body lacks is removed.
            named = world.project_id(path.removeprefix("shareSettings.projectMap."))
            consumers = [each for each in consumers if each != named] + [named] * (named in given)
        elif path == "reservationSharingPolicy.serviceShareType":
            policy = {"reservationSharingPolicy": body.get("reservationSharingPolicy")}
        else:
            raise invalid("paths", path, "This field cannot be updated.")
    if reservation.shared_with and not 1 <= len(consumers) <= 100:
        raise invalid("resource.shareSettings", len(consumers), "SPECIFIC_PROJECTS goes with 1 to 100 projects.")
    if call.project.id in consumers:
        raise invalid("resource.shareSettings", call.project.id, "It cannot be shared with its owner project.")
    reservation.body |= policy
    reservations.share(reservation, tuple(consumers))
    reservations.expire_at(reservation, expiry)
    return operations.conclude(call, operations.begin(call, reservation), lambda: None)


@mutation("compute.reservations.delete", "DELETE", ONE)
def delete(call: Call) -> Operation:
    reservation = _changeable(call, "delete")
    if reservation.specific and reservation.users:
        user = reservation.users[0].path
        message = f"The reservation resource '{reservation.path}' is already being used by '{user}'"
        raise ApiError(400, message, "resourceInUseByAnotherResource")
    reservation.status = "DELETING"
    return operations.conclude(call, operations.begin(call, reservation), lambda: reservations.delete(reservation))
