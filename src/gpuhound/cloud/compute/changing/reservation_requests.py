"""The requests that create, change and delete on-demand reservations."""

from datetime import datetime, timedelta

from gpuhound.cloud.compute.changing.vm_requests import wire_duration
from gpuhound.cloud.compute.project import Compute
from gpuhound.model.answers.plans import Call
from gpuhound.model.hardware import LOCAL_SSD_GB
from gpuhound.model.project.resources import Reservation
from gpuhound.model.shape import Shape
from gpuhound.model.text.times import rfc3339


def reserved_properties(shape: Shape, *, attach_gpu: bool) -> dict[str, object]:
    """The instanceProperties of a reservation or a future reservation."""
    properties: dict[str, object] = {"machineType": shape.machine_type}
    if attach_gpu:
        properties["guestAccelerators"] = [{"acceleratorType": shape.gpu, "acceleratorCount": shape.gpu_count}]
    if shape.local_ssds:
        disk = {"diskSizeGb": str(LOCAL_SSD_GB), "interface": shape.local_ssd_interface}
        properties["localSsds"] = [disk] * shape.local_ssds
    if shape.min_cpu_platform:
        properties["minCpuPlatform"] = shape.min_cpu_platform
    return properties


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
        body["deleteAfterDuration"] = wire_duration(lifetime)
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
