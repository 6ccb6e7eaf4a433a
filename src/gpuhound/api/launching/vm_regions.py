"""When one request can ask several zones of a region, and leave the choice to Google."""

from gpuhound.api.launching.vm_order import VmOrder
from gpuhound.engine.checks import spread
from gpuhound.model.findings import Option
from gpuhound.model.places import is_ai_zone, region_of
from gpuhound.model.project.history import REGIONAL_OPERATIONS
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.shape import Provisioning


def region_zones(option: Option, order: VmOrder, snapshot: Snapshot) -> tuple[str, ...]:
    """Every zone that Google would choose from, or none if this option needs a request of its own."""
    region, settings = region_of(option.zone), order.settings
    alone = (
        option.reservation
        or option.provisioning_model is Provisioning.FLEX_START  # only a single insert can set its time in the queue
        or is_ai_zone(option.zone)
        or settings.existing_disks
        or any(disk.name for disk in settings.data_disks)
        or snapshot.gap(Part.ZONES, region)  # Google may choose any zone that the request does not deny by name
        or not snapshot.entry(REGIONAL_OPERATIONS)
    )
    return () if alone else tuple(spread.region_zones(region, snapshot))
