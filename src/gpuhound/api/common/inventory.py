"""Reading one VM by its name, or one reservation together with the VMs in its region."""

import re

from msgspec.structs import replace

from gpuhound.api.session import Names
from gpuhound.cloud.compute import vm_details
from gpuhound.cloud.compute.project import Listed
from gpuhound.cloud.source import Source
from gpuhound.engine.lookup import only_one, require_certain, reservation_named
from gpuhound.engine.quota.needs import quota_needs
from gpuhound.model.hardware import ATTACHED_GPUS, gpu_facts, series_of
from gpuhound.model.places import Places, region_of
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import CATALOG, VERDICT, Gap, Part, Snapshot
from gpuhound.model.text.names import project_id, resource_name
from gpuhound.model.vm import VmDetail
from gpuhound.model.workload import ReservationRef

HOLDINGS = Needs(parts=CATALOG | {Part.RESERVATIONS, Part.FUTURE_RESERVATIONS})


def reservation_in_context(
    source: Source, name: str, zone: Names, *, to_change: bool = False, every_vm: bool = False
) -> tuple[Reservation, Snapshot]:
    """Two waves, since which VMs and quotas matter depends on the reservation's shape.

    `every_vm` reads the VMs of that shape in other regions too.
    """
    places = Places.parse(zones=zone or re.findall(r"/zones/([^/]+)/", name))
    ref = ReservationRef.parse(name)
    owners = (project_id(ref.project),) if ref.project else ()
    every = Needs(parts=frozenset({Part.RESERVATIONS, Part.ZONES}), owners=owners)
    first = source.survey(replace(every, reservation_name=resource_name(ref.name, "a reservation")))
    if not first.reservations:
        first = source.survey(every)  # for the names that may have been meant
    held = reservation_named(name, places, first)
    shape, siblings = held.shape, (each for each in first.known_zones if region_of(each) == region_of(held.zone))
    needs = Needs(parts=VERDICT, machine_types=(shape.machine_type,) if shape.machine_type else (), owners=owners)
    needs |= quota_needs([shape.gpu] if shape.gpu else [])
    if every_vm and shape.machine_type and gpu_facts(shape.gpu).n1:  # most other N1 VMs have nothing to do with it
        needs |= Needs.vms([shape.machine_type]) | Needs.of(Part.VMS, ATTACHED_GPUS)
    else:
        needs |= Needs.vms([series_of(shape.machine_type).machines], None if every_vm else siblings)
    snapshot = source.survey(needs)
    held = reservation_named(name, places, snapshot)
    if to_change:
        require_certain(held, places, snapshot.gap(Part.RESERVATIONS, key=held.project))
    return held, snapshot


def vm_named(source: Source, name: str, places: Places, *, certain: bool = False) -> VmDetail:
    """`certain` is for a change, which must not go to the one VM of the name that happened to be listed."""
    resource_name(name, "a VM")
    if source.saved:
        return VmDetail.of(only_one("VM", name, source.saved.vms, places, source.saved.gap(Part.VMS)))
    return one_vm(name, vm_details.vms_named(source.compute, name), places, certain=certain)


def one_vm(name: str, listed: Listed[VmDetail], places: Places, *, certain: bool) -> VmDetail:
    gap = None if listed.unreachable is None else Gap.left_out(Part.VMS, listed.unreachable)
    found = only_one("VM", name, listed.items, places, gap)
    if certain:
        require_certain(found, places, gap)
    return found
