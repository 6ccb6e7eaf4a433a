"""Does this zone have this hardware?"""

from collections.abc import Iterator

from gpuhound.engine.interface import Unread, ZoneCase, check
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error, note, warning
from gpuhound.model.hardware import gpu_facts
from gpuhound.model.places import Places, is_ai_zone, is_glob, region_of
from gpuhound.model.project.snapshot import CATALOG, Part, Snapshot
from gpuhound.model.scope import command_in
from gpuhound.model.shape import Shape, short_gpu
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.patterns import did_you_mean
from gpuhound.model.workload import Setting

BY_CONTRACT = {"me-central2": "Dammam needs a contract: https://cloud.google.com/docs/dammam-region-access"}
_TAKEN_BY_USE = ("INSTANCES", "RESERVATIONS", "DISKS_TOTAL_GB", "SSD_TOTAL_GB")


def candidate_zones(shape: Shape, places: Places, snapshot: Snapshot) -> list[str]:
    """The allowed zones that may have the GPU, and any that were asked for by name."""
    if places.zones and not (places.regions or any(map(is_glob, places.zones))):
        return sorted(set(places.zones))
    if shape.gpu:
        zones = {
            *gpu_zones(shape.gpu, snapshot),
            *(each.zone for each in snapshot.reservations if each.shape.gpu == shape.gpu),
        }
        if snapshot.gap(Part.GPU_TYPES):
            zones.update(zone for zone in snapshot.known_zones if snapshot.gap(Part.GPU_TYPES, zone))
    else:
        machine = snapshot.machine(shape.machine_type)
        zones = set(machine.zones if machine else snapshot.known_zones)
    if not places:
        return sorted(zones)
    named = [*filter(places.names, snapshot.known_zones), *(zone for zone in places.zones if not is_glob(zone))]
    return sorted({*named, *filter(places.allows, zones)})


def gpu_zones(gpu: str, snapshot: Snapshot) -> dict[str, int]:
    """Some GPUs appear only among the machine types, not among the accelerators."""
    if gpu in snapshot.gpu_zones:
        return snapshot.gpu_zones[gpu]
    machines = sorted((each for each in snapshot.machine_types.values() if each.gpu == gpu), key=lambda m: m.gpu_count)
    return {zone: machine.gpu_count for machine in machines for zone in machine.zones}


@check(ZoneCase, reads=CATALOG, unread=Unread.PARTIAL)
def zone_offers_it(case: ZoneCase) -> list[Finding]:
    zone, snapshot = case.zone, case.snapshot
    findings = list(_zone_findings(zone, snapshot))
    if any(not each.planned for each in case.claim.reservations):  # a slot proves that the zone has the hardware
        return [finding for finding in findings if finding.code != codes.UNREADABLE]
    if zone in snapshot.zones or not any(finding.code == codes.NOT_OFFERED for finding in findings):
        findings += hardware_findings(case.workload.shape, zone, snapshot)
    return findings


def _zone_findings(zone: str, snapshot: Snapshot) -> Iterator[Finding]:
    is_ai = is_ai_zone(zone)
    if zone in snapshot.zones:
        if not snapshot.zones[zone]:
            yield error(codes.ZONE_DOWN, f"{zone} is down.", "Use another zone.", setting=Setting.ZONE)
        elif region_of(zone) in BY_CONTRACT and not _in_use(region_of(zone), snapshot):
            message = f"Google lists {region_of(zone)} for every project, but refuses those that were not given access."
            yield warning(codes.REGION_ACCESS, message, BY_CONTRACT[region_of(zone)], setting=Setting.ZONE)
        elif is_ai:
            yield note(codes.AI_ZONE, f"{zone} is an AI zone, which has only some of Google's services.")
    elif gap := snapshot.gap(Part.ZONES, zone):
        yield gap.finding()
    elif is_ai:
        message = f"{zone} is an AI zone that this project cannot see."
        yield error(codes.NOT_OFFERED, message, "Turn on AI zone visibility for the project.", setting=Setting.ZONE)
    else:
        message = f"There is no zone {zone}.{did_you_mean(zone, snapshot.zones)}"
        zones = gcloud("compute zones list", project=snapshot.project)
        yield error(codes.NOT_OFFERED, message, zones, setting=Setting.ZONE)


def _in_use(region: str, snapshot: Snapshot) -> bool:
    """Nothing that can be read tells of access, but a VM, a disk or a reservation there proves it."""
    quotas = snapshot.quotas.get(region, {})
    return any(metric in quotas and quotas[metric].usage for metric in _TAKEN_BY_USE)


def _no_such_gpu(gpu: str, snapshot: Snapshot) -> Finding | None:
    """Neither the project nor the hardware table knows it, so another zone would not help."""
    if gpu_facts(gpu).metric or gpu_zones(gpu, snapshot) or snapshot.gap(Part.GPU_TYPES):
        return None
    alike = [name for name in snapshot.gpu_zones if short_gpu(name) == short_gpu(gpu)]
    message = f"There is no GPU called {gpu}.{did_you_mean(gpu, alike or snapshot.gpu_zones)}"
    return error(codes.NOT_OFFERED, message, command_in(snapshot, "types"), setting=Setting.GPU)


def hardware_findings(shape: Shape, zone: str, snapshot: Snapshot) -> Iterator[Finding]:
    def lacks(what: str) -> Finding:
        remedy = command_in(snapshot, "zones", short_gpu(shape.gpu)) if shape.gpu else "Use another zone."
        return error(codes.NOT_OFFERED, f"The zone does not offer {what}.", remedy, setting=Setting.ZONE)

    if shape.gpu:
        facts, cards = gpu_facts(shape.gpu), gpu_zones(shape.gpu, snapshot).get(zone)
        if cards is None:
            gap = snapshot.gap(Part.GPU_TYPES, zone)
            yield gap.finding() if gap else _no_such_gpu(shape.gpu, snapshot) or lacks(shape.gpu)
            if not gap:
                return
        elif shape.gpu_count in facts.n1 and 0 < cards < shape.gpu_count:
            yield lacks(f"more than {cards} x {shape.gpu} on one VM")
        if shape.local_ssds and (zone in facts.ssd_not_in or zone not in (facts.ssd_only_in or [zone])):
            yield lacks(f"local SSD with {shape.gpu}")
    machine = snapshot.machine(shape.machine_type)
    if not (machine and zone in machine.zones):
        if gap := snapshot.machine_gap(shape.machine_type, zone):
            yield gap.finding()
        elif shape.machine_type:
            yield lacks(shape.machine_type)
