"""What Verily Workbench adds to the rules."""

from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.engine.reservations.match import model_for
from gpuhound.model import codes
from gpuhound.model.commands import Remedy
from gpuhound.model.findings import Finding, Severity, error, graded, note, with_remedy
from gpuhound.model.places import Places, region_of
from gpuhound.model.resources import Reservation
from gpuhound.model.scope import command_about, command_in, slots_command
from gpuhound.model.shape import Provisioning, Shape, short_gpu
from gpuhound.model.snapshot import Snapshot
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
        yield error(codes.WORKBENCH_REGION, message, f"Choose a zone of {region}.", setting=Setting.ZONE)


def region_unknown(workload: Workload) -> Iterator[Finding]:
    if workload.kind is Kind.WORKBENCH and not workload.workspace_region:
        message = "The workspace's region is not known, so the zone was not held against it."
        yield note(codes.WORKSPACE_UNKNOWN, message, "Pass --workspace-region REGION.")


def unusable(workload: Workload, reservation: Reservation, snapshot: Snapshot, severity: Severity) -> list[Finding]:
    """Why no app of this workspace can consume the reservation, whatever the command says. The last has the remedy."""
    name, region = reservation.name, workload.workspace_region
    reasons, places = {}, Places(zones=(reservation.zone,))
    if region and region_of(reservation.zone) != region:
        reasons[codes.WORKBENCH_REGION] = f"is in {reservation.zone}, outside the workspace's region, {region}"
        places = Places((region,))
    if found := extras(reservation.shape):
        reasons[codes.WORKBENCH_RESERVATION] = f"has {' and '.join(found)}, which no app can ask for"
    findings = [graded(code, severity, f"{name} {reason}.", reservation=name) for code, reason in reasons.items()]
    if findings:
        wanted = replace(workload, shape=reservation.shape, vms=reservation.count, places=places)
        last = replace(findings[-1], message=f"{findings[-1].message} It takes a new reservation.")
        findings[-1] = with_remedy(last, _replacement(reservation, wanted, snapshot))
    return findings


def _replacement(reservation: Reservation, wanted: Workload, snapshot: Snapshot) -> Remedy:
    shape = wanted.shape
    if shape.gpu and model_for(reservation) is Provisioning.RESERVATION_BOUND:
        return slots_command(wanted, snapshot)
    create = command_in(
        snapshot,
        "reservations create",
        f"{reservation.name[:60]}-wb",
        machine_type=shape.machine_type,
        gpu=shape.gpu and f"{short_gpu(shape.gpu)}:{shape.gpu_count}",
        vms=wanted.vms,
        region=wanted.places.regions,
        zone=wanted.places.zones,
        for_="7d",
        specific=reservation.specific,
        workbench=True,
        workspace_region=wanted.workspace_region,
    )
    if reservation.project != snapshot.project or reservation.commitment or reservation.in_use:
        return create
    delete = command_about(reservation, snapshot, "reservations delete")
    return f"If nothing else needs it, free its quota with `{delete}`. Then run `{create}`."
