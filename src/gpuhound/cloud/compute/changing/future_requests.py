"""The requests that create, submit, cancel and delete future reservations."""

from gpuhound.cloud.compute.changing.reservation_requests import reserved_properties
from gpuhound.cloud.compute.project import Compute
from gpuhound.model.answers.plans import Call
from gpuhound.model.project.resources import FutureReservation
from gpuhound.model.text.times import rfc3339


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
