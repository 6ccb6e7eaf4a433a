"""Is there enough of every quota?"""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.engine.interface import CapacityCase, Placed, Unread, WholeCase, check, service_of
from gpuhound.engine.quota.demands import Demand
from gpuhound.engine.quota.ledger import Pool
from gpuhound.engine.reservations.claim import Claim
from gpuhound.model import codes
from gpuhound.model.findings import Finding, Severity, graded, note, unique, with_remedy
from gpuhound.model.places import GLOBAL, region_of
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.refusals.remedies import quota_page
from gpuhound.model.scope import command_in
from gpuhound.model.shape import short_gpu
from gpuhound.model.text.commands import Remedy
from gpuhound.model.text.quota_names import quota_name
from gpuhound.model.workload import Setting, Workload


@check(CapacityCase, reads=lambda workload: service_of(workload).quota_needs(workload), unread=Unread.PARTIAL)
def enough_quota(case: CapacityCase) -> Iterator[Finding]:
    workload, zone, claim, demands, snapshot = case.workload, case.zone, case.claim, case.demands, case.snapshot
    vms = min(workload.vms, claim.slots) if claim.exclusive and claim.slots else workload.vms
    for demand in demands:
        pool = demand.pool
        prepaid = claim.prepaid if demand.reservable else 0
        if vms <= prepaid or (demand.reservable and claim.exclusive and not claim.slots):
            continue  # the reservation holds this quota, or else the trouble is with the reservation
        needed = (vms - prepaid) * demand.per_vm
        certain_room = replace(pool, usage=0).room if pool.usage_gap else pool.room
        if certain_room is not None and certain_room < needed:
            blocks = demand.binding and certain_room < (workload.fewest_vms - prepaid) * demand.per_vm
            unsure = blocks and demand.reservable and claim.gap
            severity = Severity.ERROR if blocks and not unsure else Severity.WARNING
            remedy = _remedy(workload, zone, demand, demands[0].pool, needed, snapshot)
            yield _short(workload, demand, needed, severity, snapshot, remedy)
            if unsure and claim.gap:
                yield claim.gap.finding()
            if blocks:
                continue
        if pool.gap and demand.binding and (pool.limit_gap or pool.limit is not None):
            yield pool.gap.finding(Severity.NOTE if claim.slots >= workload.fewest_vms else Severity.WARNING)
        elif pool.instead_of and demand.binding:
            message = "With no preemptible quota in the region, the VM should use standard quota."
            yield note(codes.SPOT_FALLBACK, message)


@check(WholeCase)
def enough_for_all_parts(case: WholeCase) -> Iterator[Finding]:
    """Each part was checked on what the others left. The shortage is told once, with their sum."""
    if len(case.parts) == 1:
        return
    found = unique(each for part in case.parts for each in part.option.findings if each.code == codes.QUOTA_SHORT)
    worst = {(each.metric, each.family, each.region): each.severity for each in reversed(found)}
    # Parts that one quota refuses take nothing from the others, which may be too small for them all too.
    others = (each.pool.key for part in case.parts for each in part.demands if each.binding and found)
    for key in dict.fromkeys([*reversed(worst), *others]):
        drawing = [(part, demand) for part in case.parts for demand in part.demands if demand.pool.key == key]
        needed = sum(demand.of(part.workload.vms, part.claim.prepaid) for part, demand in drawing)
        part, demand = max(drawing, key=lambda each: bool(each[0].workload.shape.gpu))
        # The first part's pool is the one that no other part has been charged to.
        pool, severity = drawing[0][1].pool, worst.get(key) or found[0].severity
        if key in worst or (not pool.gap and pool.room is not None and pool.room < needed):
            yield short(part, replace(demand, pool=pool), needed, severity, case.snapshot)


def short(part: Placed, demand: Demand, needed: int, severity: Severity, snapshot: Snapshot) -> Finding:
    remedy = _remedy(part.workload, part.option.zone, demand, part.demands[0].pool, needed, snapshot)
    return _short(part.workload, demand, needed, severity, snapshot, remedy)


def most_vms(claim: Claim, demands: list[Demand]) -> int | None:
    """Free slots and free quota together. None if unlimited, or unknown beyond no slots at all."""
    bounds = [claim.slots] if claim.exclusive and not claim.gap else []
    for demand in demands:
        pool = demand.pool
        if not demand.binding:
            continue
        if pool.gap and pool.limit != 0:
            if not claim.slots:
                return None
            bounds.append(claim.slots)
        elif (room := pool.room) is not None:
            bounds.append(room // demand.per_vm + (claim.prepaid if demand.reservable else 0))
    return min(bounds, default=None)


def shortage(pool: Pool, needed: int) -> str:
    where = "across all regions" if pool.region == GLOBAL else f"in {pool.region}"
    used = f"{'at least ' if pool.usage_gap else ''}{pool.usage} in use"
    if pool.planned > 0:
        used += f", {pool.planned} for earlier workloads"
    elif pool.planned < 0:
        used += f", {-pool.planned} of them given back"
    name = quota_name(pool.metric, pool.family)
    return f"Not enough {name} ({pool.metric}) {where}: limit {pool.limit}, {used}, {needed} needed."


def _short(
    workload: Workload, demand: Demand, needed: int, severity: Severity, snapshot: Snapshot, remedy: Remedy
) -> Finding:
    pool = demand.pool
    message = shortage(pool, needed)
    if pool.instead_of:
        message += f" It applies because {pool.instead_of} is 0."
    if not demand.binding:
        message += (
            " It is needed 14 days before the start."
            if workload.booking and workload.booking.start
            else " Google might not enforce it."
        )
    if request := next(filter(pool.is_subject_of, snapshot.quota_requests), None):
        message += f" A request for {request.requested} is {request.state}."
    finding = graded(
        codes.QUOTA_SHORT,
        severity,
        message,
        remedy,
        setting=demand.setting,
        region=pool.region,
        metric=pool.metric,
        family=pool.family,
        limit=pool.limit,
        usage=pool.usage,
        needed=needed,
        request=request.state if request else None,
        requested=request.requested if request else None,
    )
    return with_remedy(finding, command_in(snapshot, "quota requests")) if finding.awaits_quota else finding


def _remedy(workload: Workload, zone: str, demand: Demand, gpu_pool: Pool, needed: int, snapshot: Snapshot) -> Remedy:
    shape = workload.shape
    if shape.gpu and demand.setting in (Setting.GPU, Setting.MACHINE_TYPE):
        flags = service_of(workload).quota_flags(workload, gpu_pool)
        gpu = short_gpu(shape.gpu) + (f":{shape.gpu_count}" if flags["machine_type"] and shape.gpu_count > 1 else "")
        total = needed + demand.pool.planned + demand.pool.refused
        more = math.ceil(total * (shape.gpu_count or 1) / demand.per_vm)
        return command_in(snapshot, "quota request", gpu, more=more, region=region_of(zone), **flags)
    ways = {Setting.ADDRESS: "Turn off external IP addresses", Setting.DISKS: "Use smaller disks"}
    first = ways.get(demand.setting, "Free some") if demand.setting else "Delete VMs (stopped ones count too)"
    return f"{first}, or raise the limit at {quota_page(snapshot.project)}"
