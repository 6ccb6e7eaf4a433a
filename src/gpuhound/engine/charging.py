"""Taking a workload's quota and slots from the ledger, so that the next workload cannot count on them."""

from msgspec.structs import replace

from gpuhound.engine.interface import service_of
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.reservations.claims import claim
from gpuhound.engine.subnets import nics_in, subnet_of
from gpuhound.model.findings import Option
from gpuhound.model.places import region_of
from gpuhound.model.resources import Reservation
from gpuhound.model.workload import Workload


def charge(workload: Workload, option: Option, ledger: Ledger, *, refused: bool) -> None:
    """One that is `refused` takes nothing, but a request for more quota has to allow for it."""
    held = claim(workload, option.zone, ledger.snapshot)
    vms = workload.vms if refused or option.max_vms is None else min(workload.vms, option.max_vms)
    for demand in service_of(workload).demands(workload, region_of(option.zone), ledger):
        outside = max(0, vms - held.prepaid) if demand.reservable else vms
        ledger.charge(demand.pool, outside * demand.per_vm, refused=refused)
    if refused:
        return
    if (booking := workload.booking) and not booking.future:
        planned = Reservation(
            project=option.project,
            zone=option.zone,
            name=booking.name or "the new reservation",
            shape=workload.shape,
            count=vms,
            specific=booking.specific,
            planned=True,
        )
        ledger.replace_reservation(None, planned)
    if service_of(workload).direct:
        ledger.names.update((option.zone, name) for name in workload.names)
    for nic in nics_in(workload, option.zone):
        if subnet := subnet_of(nic, region_of(option.zone), ledger.snapshot):
            ledger.addresses[subnet.path] += vms
    for reservation in held.reservations:
        if taken := min(vms, reservation.free):
            ledger.replace_reservation(reservation, replace(reservation, in_use=reservation.in_use + taken))
            vms -= taken
