"""Which quota and stock a VM or a reservation takes, and the refusal when there is too little."""

from fakecloud import catalog
from fakecloud.engine import hardware
from fakecloud.engine.ledger import FAMILY, GLOBAL, STOCK
from fakecloud.engine.records import Charges, Shape
from fakecloud.errors import Json, Refusal
from fakecloud.world import Disk, ProjectState, Reservation, Vm

DISK_METRICS = {
    "pd-standard": "DISKS_TOTAL_GB",
    "pd-balanced": "SSD_TOTAL_GB",
    "pd-ssd": "SSD_TOTAL_GB",
    "hyperdisk-balanced": "HDB_TOTAL_GB",
}
OWN_CPU_METRIC = ("n2", "n2d", "c2", "c2d", "c3", "t2a", "t2d", "m1", "m2", "m3")
# Counted, but Google says that A100 quota alone is enough.
NOT_ENFORCED = "A2_CPUS"


def for_hardware(project: ProjectState, zone: str, shape: Shape, count: int = 1, spot: bool = False) -> Charges:
    region, machine, ledger = catalog.region_of(zone), shape.machine, project.ledger

    def pool(standard: str, preemptible: str) -> tuple[str, str]:
        # With no preemptible quota in the region, Spot falls back to standard. An exhausted one does not.
        return region, preemptible if spot and ledger.limit(region, preemptible) else standard

    charges: Charges = {}
    if shape.gpu:
        name = hardware.QUOTA_NAMES[shape.gpu]
        by_family = ledger.limit(region, FAMILY + name) is not None
        standard = FAMILY + name if by_family else f"{name}_GPUS"
        charges[GLOBAL, "GPUS_ALL_REGIONS"] = shape.gpu_count
        charges[pool(standard, f"PREEMPTIBLE_{name}_GPUS")] = shape.gpu_count
        charges[zone, STOCK + shape.gpu.removesuffix("-vws")] = shape.gpu_count
    if not machine.gpu:
        metric = f"{machine.series.upper()}_CPUS" if machine.series in OWN_CPU_METRIC else "CPUS"
        charges[pool(metric, "PREEMPTIBLE_CPUS")] = machine.cpus
        charges[GLOBAL, "CPUS_ALL_REGIONS"] = machine.cpus
    elif machine.series == "a2" and not spot:
        charges[region, "A2_CPUS"] = machine.cpus
    if shape.local_ssds and hardware.series(machine).ssd_quota:
        charges[pool("LOCAL_SSD_TOTAL_GB", "PREEMPTIBLE_LOCAL_SSD_GB")] = shape.local_ssds * hardware.SSD_GB
    return {key: amount * count for key, amount in charges.items()}


def for_vm(vm: Vm, running: bool, reservation: Reservation | None) -> Charges:
    region = catalog.region_of(vm.zone)
    charges: Charges = {}
    # A project's own reservation has paid already. A shared one charges its users again.
    if running and (not reservation or (reservation.shared_with and not reservation.dense)):
        charges = for_hardware(vm.project, vm.zone, vm.shape, spot=_preemptible(vm))
        if reservation:
            charges = without_stock(charges)
    charges[region, "INSTANCES"] = 1
    if running:
        charges[region, "IN_USE_ADDRESSES"] = vm.addresses
    elif vm.ssd_saved:
        charges[region, "DISKS_TOTAL_GB"] = vm.shape.local_ssds * hardware.SSD_GB
    for new in (each.disk for each in vm.disks if each.disk.status == "CREATING"):  # once made, it pays for itself
        charges |= {key: charges.get(key, 0) + size for key, size in for_disk(new).items()}
    return charges


def for_disk(disk: Disk) -> Charges:
    metric = DISK_METRICS.get(disk.kind)
    return {(catalog.region_of(disk.zone), metric): disk.size_gb} if metric else {}


def for_reservation(reservation: Reservation, count: int) -> Charges:
    project, zone = reservation.project, reservation.zone
    # Calendar mode needs no quota, and for capacity blocks Google raises it.
    charges = {} if reservation.dense else for_hardware(project, zone, reservation.shape, count)
    return charges | {(catalog.region_of(zone), "RESERVATIONS"): 1}


def without_stock(charges: Charges) -> Charges:
    return {key: amount for key, amount in charges.items() if not key[1].startswith(STOCK)}


def _preemptible(vm: Vm) -> bool:
    timed = "maxRunDuration" in vm.scheduling or "terminationTime" in vm.scheduling
    deleted = timed and vm.scheduling.get("instanceTerminationAction") == "DELETE"
    return vm.model in hardware.PREEMPTIBLE or bool(vm.gpu and deleted and vm.affinity == "NO_RESERVATION")


def short_quota(project: ProjectState, charges: Charges) -> list[tuple[str, str]]:
    return [key for key in project.ledger.short(without_stock(charges)) if key[1] != NOT_ENFORCED]


def require_room(holder: Vm | Reservation, charges: Charges, batch: int = 1) -> None:
    """Refuse unless there is room for what these charges add to the holder's present ones.

    A stockout points to zones that could take `batch` such holders.
    """
    project = holder.project
    extra = {key: amount - holder.charges.get(key, 0) for key, amount in charges.items()}
    quota = short_quota(project, extra)
    empty = [metric for _, metric in project.ledger.short(extra) if metric.startswith(STOCK)]
    if empty and (project.stockout_first or not quota):
        raise stockout(project, holder.zone, holder.shape, extra[holder.zone, empty[0]] * batch)
    if quota:
        raise _quota_exceeded(project, *quota[0])


def require_quota(project: ProjectState, charges: Charges) -> None:
    if short := short_quota(project, charges):
        raise _quota_exceeded(project, *short[0])


def public_name(metric: str) -> str:
    return "GPUS_PER_GPU_FAMILY" if metric.startswith(FAMILY) else metric


def quota_id(metric: str, scope: str) -> str:
    return public_name(metric).replace("_", "-") + "-per-project" + ("" if scope == GLOBAL else "-region")


def _quota_exceeded(project: ProjectState, scope: str, metric: str) -> Refusal:
    name, limit = public_name(metric), float(project.ledger.limit(scope, metric) or 0)
    dimensions = {"global": "global"} if scope == GLOBAL else {"region": scope}
    if metric.startswith(FAMILY):
        dimensions["gpu_family"] = metric.removeprefix(FAMILY)
    info = {
        "metricName": f"compute.googleapis.com/{name.lower()}",
        "limitName": quota_id(metric, scope),
        "dimensions": dimensions,
        "limit": limit,
    }
    where = "globally" if scope == GLOBAL else f"in region {scope}"
    message = f"Quota '{name}' exceeded.  Limit: {limit} {where}."
    return Refusal(403, "QUOTA_EXCEEDED", message, [{"quotaInfo": info}])


def in_stock(project: ProjectState, zone: str, shape: Shape, gpus: int) -> bool:
    gpu = (shape.gpu or "").removesuffix("-vws")
    offered = zone in shape.machine.zones and (not gpu or zone in catalog.accelerators()[gpu].zones)
    up = zone not in project.down_zones
    return offered and up and not project.ledger.short({(zone, STOCK + gpu): gpus})


def stockout(project: ProjectState, zone: str, shape: Shape, gpus: int | None = None) -> Refusal:
    """With `gpus`, the error names the zones of the same region that have as many."""
    siblings = project.regions()[catalog.region_of(zone)] if project.hints and gpus else []
    others = [other for other in siblings if other != zone and in_stock(project, other, shape, gpus or 0)]
    cards = f" with {shape.gpu_count} {shape.gpu} accelerator(s)" if shape.gpu else ""
    text = f"A {shape.machine.name} VM instance{cards} is currently unavailable in the {zone} zone."
    if others:
        text += f" Consider trying your request in the {', '.join(others)} zone(s), which currently has"
        text += " capacity to accommodate your request."
    facts = {
        "zone": zone,
        "vmType": shape.machine.name,
        "attachment": f"{shape.gpu}:{shape.gpu_count}" if shape.gpu else "",
        "zonesAvailable": ",".join(others),
    }
    info = {"reason": "resource_availability", "domain": "compute.googleapis.com", "metadatas": facts}
    details: list[Json] = [{"localizedMessage": {"locale": "en-US", "message": text}}, {"errorInfo": info}]
    message = (
        f"The zone 'projects/{project.id}/zones/{zone}' does not have enough resources available to fulfill "
        "the request.  '(resource type:compute)'."
    )
    return Refusal(503, "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS", message, details)


def require_up(project: ProjectState, zone: str, shape: Shape) -> None:
    if zone in project.down_zones:
        raise stockout(project, zone, shape, shape.gpu_count)
