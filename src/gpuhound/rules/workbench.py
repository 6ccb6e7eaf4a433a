"""What Verily Workbench adds to the rules."""

from collections.abc import Iterator

from gpuhound.model.findings import Finding, Severity, error, note, warning
from gpuhound.model.places import region_of
from gpuhound.model.resources import Reservation
from gpuhound.model.shape import Shape, short_gpu
from gpuhound.model.workload import Kind, Setting, Workload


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
    name, shape, region = reservation.name, reservation.shape, workload.workspace_region
    elsewhere = region is not None and region_of(reservation.zone) != region
    gpu = f"--gpu {short_gpu(shape.gpu)}:{shape.gpu_count} " if shape.gpu else ""
    place = f"--region {region}" if elsewhere else f"--zone {reservation.zone}"
    remedy = (
        f"Make one that an app can use, then delete {name}: gpuhound reservations create {name[:60]}-wb {gpu}"
        f"--machine-type {shape.machine_type} --vms {reservation.count} {place}"
        f"{' --specific' * reservation.specific} --workbench --for 7d --project {reservation.project}"
    )
    reasons = {}
    if elsewhere:
        reasons["workbench-region"] = f"is in {reservation.zone}, outside the workspace's region, {region}"
    if found := extras(shape):
        reasons["workbench-reservation"] = f"has {' and '.join(found)}, which no app can ask for"
    return [
        Finding(code, severity, f"{name} {reason}. Only the reservation can be mended.", remedy, reservation=name)
        for code, reason in reasons.items()
    ]
