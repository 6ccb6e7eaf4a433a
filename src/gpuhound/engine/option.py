"""The verdict on one workload in one zone."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import asdict

from gpuhound.engine.checks.quota import most_vms
from gpuhound.engine.interface import CapacityCase, ZoneCase, service_of
from gpuhound.engine.pricing import hourly_price
from gpuhound.engine.quota.demands import Demand
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.reservations.claim import Claim
from gpuhound.engine.reservations.claims import claim
from gpuhound.engine.runner import Runner
from gpuhound.engine.sizes import gpu_memory
from gpuhound.model import codes
from gpuhound.model.findings import Finding, Option, Verdict, unique, worst_verdict
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.team import over_limits
from gpuhound.model.workload import ReservationRef, Workload


def assess_zone(
    workload: Workload,
    zone: str,
    ledger: Ledger,
    runner: Runner,
    general: Iterable[Finding],
    needs: list[Demand],
    *,
    name_as_needed: bool = False,
) -> Option:
    """`general` counts towards it, but is not repeated in the option.

    `needs` are the workload's demands in the zone's region, which its zones share.
    """
    snapshot = ledger.snapshot
    held = claim(workload, zone, snapshot, name_as_needed=name_as_needed)
    findings = runner.run(ZoneCase(workload, ledger, zone, held))
    offered = not any(finding.code == codes.NOT_OFFERED for finding in findings)
    possible = worst_verdict([*general, *findings]) is not Verdict.BLOCKED
    forbidden = any(finding.field == "regions" for finding in over_limits(findings))
    needs = needs if offered and not forbidden else []  # no quota is worth asking for there
    findings += [*held.findings, *runner.run(CapacityCase(workload, ledger, zone, held, needs))]
    most = most_vms(held, needs)  # Disks or addresses may keep some of a job's VMs out of their slots.
    promised = sum(each.promised for each in held.reservations)
    covered = promised >= max(workload.vms, 1) and (most is None or most >= workload.vms)
    verdict = worst_verdict([*general, *findings]) or (Verdict.RESERVED if covered else Verdict.FITS)
    priced = offered and service_of(workload).at_compute_prices
    machine = snapshot.machine(workload.shape.machine_type)
    return Option(
        **asdict(workload.shape),
        **_reservation_fields(workload, held, snapshot),
        project=snapshot.project,
        zone=zone,
        verdict=verdict,
        provisioning_model=workload.model,
        max_vms=None if verdict is Verdict.UNKNOWN else most if possible else 0,
        gpu_memory_gb=gpu_memory(workload.shape),
        vcpus=machine.vcpus if machine else None,
        ram_gb=round(machine.memory_mb / 1024, 2) if machine else None,
        usd_per_hour=hourly_price(workload.shape, workload.model, zone, snapshot) if priced else None,
        findings=unique(findings),
    )


def _reservation_fields(workload: Workload, held: Claim, snapshot: Snapshot) -> dict[str, Any]:
    named, left = {}, workload.vms
    paths = {str(each.ref_from(snapshot.project)): each for each in held.reservations}
    for path, reservation in paths.items():
        if reservation.specific and left > 0:
            named[path] = min(left, reservation.free)
        left -= reservation.free
    first = held.reservations[0] if held.reservations else None
    ref: ReservationRef | None = first.ref_from(snapshot.project) if first else workload.reservation
    return {
        "reservation": ref and ref.name,
        "reservation_project": ref.project if ref and not snapshot.is_self(ref.project) else None,
        "specific": first.specific if first else held.exclusive,
        "reserved_vms": held.slots,
        "free_slots": {path: each.free for path, each in paths.items()},
        "specific_reservations": tuple(path for path, each in paths.items() if each.specific),
        "named_slots": named,
    }
