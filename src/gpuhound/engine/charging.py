"""Taking a workload's quota and slots from the ledger, so that the next workload cannot count on them."""

from msgspec.structs import replace

from gpuhound.engine.checks.disks import own_disks
from gpuhound.engine.interface import Placed, service_of
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.reservations.claims import claim
from gpuhound.engine.subnets import nics_in, subnet_of
from gpuhound.model.findings import Option
from gpuhound.model.places import region_of
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.shape import last_segment
from gpuhound.model.workload import Booking, Workload


def charge(part: Placed, ledger: Ledger, *, refused: bool) -> None:
    """One that is `refused` takes nothing, but a request for more quota has to allow for it."""
    workload, option = part.workload, part.option
    held = claim(workload, option.zone, ledger.snapshot)
    vms = workload.vms if refused or option.max_vms is None else min(workload.vms, option.max_vms)
    for demand in part.demands:
        ledger.charge(demand.pool, demand.of(vms, held.prepaid), refused=refused)
    if (booking := workload.booking) and not booking.future:
        _book(workload, booking, option, ledger, refused=refused)
    if refused:
        return
    if service_of(workload).direct:
        ledger.names.update((option.zone, name) for name in workload.names)
        ledger.disks |= {(option.zone, last_segment(disk.source)): disk.read_only for disk in own_disks(workload)}
    for nic in nics_in(workload, option.zone):
        if subnet := subnet_of(nic, region_of(option.zone), ledger.snapshot):
            ledger.addresses[subnet.path] += vms
    for reservation in held.reservations:
        if taken := min(vms, reservation.free):
            ledger.replace_reservation(reservation, replace(reservation, in_use=reservation.in_use + taken))
            vms -= taken


def _book(workload: Workload, booking: Booking, option: Option, ledger: Ledger, *, refused: bool) -> None:
    """One that is refused is entered too, so that its consumers neither miss it nor ask for its quota again."""
    slots = workload.vms
    if not (held := booked(booking, option.zone, ledger.snapshot)):
        name, shared_with = booking.name or "the new reservation", booking.shared_with
        new = Reservation(
            project=option.project,
            zone=option.zone,
            name=name,
            shape=workload.shape,
            count=slots,
            planned=slots,
            specific=booking.specific,
            shared_with=shared_with,
        )
        ledger.replace_reservation(None, new)
    elif booking.resize and not refused:
        assured = held.assured and held.assured + slots
        ledger.replace_reservation(
            held, replace(held, count=held.count + slots, assured=assured, planned=held.planned + slots)
        )


def booked(booking: Booking, zone: str, snapshot: Snapshot) -> Reservation | None:
    here = snapshot.reservations_by_zone.get(zone, ())
    return next((each for each in here if each.name == booking.name and snapshot.is_self(each.project)), None)
