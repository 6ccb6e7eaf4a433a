"""For services that spread VMs over a region's zones, and add more later."""

from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.engine.checks.offering import hardware_findings
from gpuhound.engine.checks.quota import most_vms, short
from gpuhound.engine.interface import WholeCase
from gpuhound.engine.reservations.claim import Claim
from gpuhound.model.codes import Code
from gpuhound.model.findings import Finding, Severity, Verdict, warning, worst_verdict
from gpuhound.model.places import is_ai_zone, region_of
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.shape import Shape
from gpuhound.model.text.words import counted
from gpuhound.model.workload import Setting


def region_zones(region: str, snapshot: Snapshot) -> list[str]:
    return [zone for zone in snapshot.known_zones if region_of(zone) == region and not is_ai_zone(zone)]


def lacks(zone: str, shape: Shape, snapshot: Snapshot) -> bool:
    """A reservation proves that its zone has the hardware."""
    reserved = any(each.shape == shape for each in snapshot.reservations_by_zone.get(zone, ()))
    return not reserved and worst_verdict(hardware_findings(shape, zone, snapshot)) is Verdict.BLOCKED


def beyond_room(case: WholeCase, slots: Claim, most: int, code: Code, what: str) -> Iterator[Finding]:
    """`slots` are those of all its zones, and `what` puts its `most` VMs in words."""
    first = case.parts[0]
    if most and not case.workload.vms:  # no quota was needed so far, so nothing has told of a failed read
        yield from (gap.finding() for each in first.demands if each.binding and (gap := each.pool.gap))
    if (fitting := most_vms(slots, first.demands)) is None or fitting >= most:
        return
    lead = f"Only {fitting} of {what} would fit."
    if slots.exclusive and slots.slots == fitting:
        name = first.option.reservation
        message = f"{lead} {name} has {counted(fitting, 'free slot')} for it."
        found = warning(code, message, "Enlarge the reservation.", reservation=name)
    else:
        demand = next(each for each in first.demands if most_vms(replace(slots, exclusive=False), [each]) == fitting)
        needed = (most - (slots.prepaid if demand.reservable else 0)) * demand.per_vm
        found = short(first, demand, needed, Severity.WARNING, case.snapshot)
        found = replace(found, code=code, message=f"{lead} {found.message}")
    yield replace(found, setting=Setting.MAX_NODES)
