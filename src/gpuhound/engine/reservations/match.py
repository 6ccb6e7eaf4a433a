"""The one comparison of a workload's shape with a reservation's."""

from typing import NamedTuple

from gpuhound.engine.interface import service_of
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, Severity
from gpuhound.model.hardware import gpu_facts, series_of
from gpuhound.model.project.resources import Reservation
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.workload import Setting, Workload

_LABELS = {
    "gpu": "GPU",
    "gpu_count": "GPU count",
    "local_ssd": "local SSD",
    "min_cpu_platform": "minimum CPU platform",
}


class Difference(NamedTuple):
    field: str
    wanted: str | int
    reserved: str | int


def differences(wanted: Shape, reserved: Shape) -> list[Difference]:
    """Both shapes must have been through Snapshot.complete."""
    if wanted == reserved:
        return []
    # A GPU without a count comes with a machine type that could not be read; the machine types then decide.
    counted = all(shape.gpu_count or not shape.gpu for shape in (wanted, reserved))
    pairs = [
        Difference("machine_type", wanted.machine_type or "not set", reserved.machine_type or "not set"),
        Difference("gpu", wanted.gpu or "none", reserved.gpu or "none"),
        *([Difference("gpu_count", wanted.gpu_count, reserved.gpu_count)] if counted else []),
        Difference("local_ssd", wanted.local_ssd, reserved.local_ssd),
        Difference(
            "min_cpu_platform",
            wanted.min_cpu_platform or "automatic",
            reserved.min_cpu_platform or "automatic",
        ),
    ]
    # A VM's other policies do not keep it out of a reservation.
    if reserved.placement and reserved.placement not in (wanted.placement or "").split(","):
        pairs.append(Difference("placement", wanted.placement or "none", reserved.placement))
    return [pair for pair in pairs if str(pair.wanted).lower() != str(pair.reserved).lower()]


def shape_differences(workload: Workload, reservation: Reservation) -> list[Difference]:
    found = differences(workload.shape, reservation.shape)
    if service_of(workload).exact_placement and workload.shape.placement and not reservation.shape.placement:
        found.append(Difference("placement", workload.shape.placement, "none"))
    return found


def all_differences(workload: Workload, reservation: Reservation) -> list[Difference]:
    places = workload.places
    elsewhere = [] if places.allows(reservation.zone) else [Difference("zone", str(places), reservation.zone)]
    return elsewhere + shape_differences(workload, reservation)


def mismatch(difference: Difference, reservation: Reservation, severity: Severity, remedy: str) -> Finding:
    field, wanted, reserved = difference
    return Finding(
        codes.RESERVATION_MISMATCH,
        severity,
        f"The {_LABELS.get(field, field.replace('_', ' '))} is {wanted}, but {reservation.name} has {reserved}.",
        remedy,
        setting=Setting.RESERVATION if field == "project" else Setting(field),
        reservation=reservation.name,
        field=field,
        wanted=wanted,
        reserved=reserved,
    )


def model_for(reservation: Reservation) -> Provisioning:
    """The provisioning model of the VMs that consume it."""
    bound = reservation.dense or not series_of(reservation.shape.machine_type).sells(Provisioning.STANDARD)
    return Provisioning.RESERVATION_BOUND if bound else Provisioning.STANDARD


def model_edits(workload: Workload, model: Provisioning, *, safe: bool) -> list[Edit]:
    if not service_of(workload).chooses_model or model is workload.model:
        return []
    edits = [Edit(Setting.MODEL, model.value, safe)]
    if model is Provisioning.RESERVATION_BOUND and service_of(workload).direct and not workload.termination_action:
        edits.append(Edit(Setting.TERMINATION_ACTION, "STOP", safe))
    return edits


def naming_edits(workload: Workload, reservation: Reservation, project: str) -> list[Edit]:
    """Make a workload of the right shape consume the reservation."""
    name = str(reservation.ref_from(project)) if reservation.specific else None
    return [
        Edit(Setting.RESERVATION, name, safe=False),
        *model_edits(workload, model_for(reservation), safe=False),
    ]


def reshaping_edits(workload: Workload, reservation: Reservation, project: str) -> list[Edit]:
    """Give a workload the reservation's zone and shape, and make it consume it."""
    shape, differing = reservation.shape, {each.field for each in shape_differences(workload, reservation)}
    values: dict[Setting, str | int | None] = {Setting.ZONE: reservation.zone}
    if "machine_type" in differing:
        values[Setting.MACHINE_TYPE] = shape.machine_type
    if differing & {"gpu", "gpu_count"}:
        spelt_out = shape.gpu and (is_attached(shape) or Setting.GPU in workload.stated)
        values |= {Setting.GPU: shape.gpu, Setting.GPU_COUNT: shape.gpu_count} if spelt_out else {Setting.GPU: None}
    optional = {
        "local_ssd": shape.local_ssd,
        "min_cpu_platform": shape.min_cpu_platform,
        "placement": shape.placement,
    }
    values |= {Setting(field): value for field, value in optional.items() if field in differing}
    edits = [Edit(setting, value, safe=False) for setting, value in values.items()]
    return edits + naming_edits(workload, reservation, project)


def is_attached(shape: Shape) -> bool:
    """Whether a request has to spell out the GPU, because the machine type does not bring it."""
    return bool(shape.gpu and (gpu_facts(shape.gpu).n1 or shape.gpu.endswith("-vws")))
