"""What Verily Workbench adds to the rules."""

from collections.abc import Iterator

from gpuhound.model.findings import Finding, Severity, error, note, warning
from gpuhound.model.places import region_of
from gpuhound.model.resources import Reservation
from gpuhound.model.shape import Provisioning, Shape, short_gpu
from gpuhound.model.workload import Kind, Setting, Workload
from gpuhound.rules.match import model_for


def extras(shape: Shape) -> list[str]:
    """What a reservation can have and an app cannot ask for."""
    present = {
        "extra local SSD": shape.local_ssds,
        "a CPU platform": shape.min_cpu_platform,
        "a placement policy": shape.placement,
    }
    return [name for name, value in present.items() if value]


def outside_region(workload: Workload, zone: str) -> Iterator[Finding]:
    if (region := workload.workspace_region) and region_of(zone) != region:
        message = f"{zone} is outside the workspace's region, {region}."
        yield error("workbench-region", message, f"Choose a zone of {region}.", setting=Setting.ZONE)


def region_unknown(workload: Workload) -> Iterator[Finding]:
    if workload.kind is Kind.WORKBENCH and not workload.workspace_region:
        message = "The workspace's region is not known, so the zone was not held against it."
        yield note("workspace-unknown", message, "Pass --workspace-region REGION.")


def unusable_booking(workload: Workload) -> Iterator[Finding]:
    """A reservation that is about to be made for a workspace."""
    if workload.workspace_region and (found := extras(workload.shape)):
        message = f"The reservation would have {' and '.join(found)}, which no app can ask for."
        yield warning("workbench-reservation", message, "Leave that out.")


def unusable(workload: Workload, reservation: Reservation, severity: Severity) -> list[Finding]:
    """Why no app of this workspace can consume the reservation, whatever the command says."""
    name, region = reservation.name, workload.workspace_region
    reasons, place = {}, f"--zone {reservation.zone}"
    if region and region_of(reservation.zone) != region:
        reasons["workbench-region"] = f"is in {reservation.zone}, outside the workspace's region, {region}"
        place = f"--region {region}"
    if found := extras(reservation.shape):
        reasons["workbench-reservation"] = f"has {' and '.join(found)}, which no app can ask for"
    advice = "Only the reservation can be mended: make one that an app can use, and delete this one if unused."
    return [
        Finding(code, severity, f"{name} {reason}. {advice}", _replacement(reservation, place), reservation=name)
        for code, reason in reasons.items()
    ]


def _replacement(reservation: Reservation, place: str) -> str:
    shape, rest = reservation.shape, f"--vms {reservation.count} {place} --project {reservation.project}"
    gpu = f"{short_gpu(shape.gpu)}:{shape.gpu_count}" if shape.gpu else None
    if gpu and model_for(reservation) is Provisioning.RESERVATION_BOUND:
        return f"gpuhound future slots {gpu} --duration 7d {rest}"
    hardware = f"--machine-type {shape.machine_type}" + (f" --gpu {gpu}" if gpu else "")
    terms = "--workbench --for 7d" + " --specific" * reservation.specific
    return f"gpuhound reservations create {reservation.name[:60]}-wb {hardware} {terms} {rest}"
