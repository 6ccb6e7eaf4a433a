"""What one GPU costs under each purchase model."""

from msgspec.structs import replace

from gpuhound.engine.checks.offering import gpu_zones
from gpuhound.engine.pricing import hourly_price
from gpuhound.engine.search.choices import default_shapes
from gpuhound.model.answers.listings import GpuRow
from gpuhound.model.places import region_of
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.shape import Provisioning
from gpuhound.model.workload import Workload


def with_prices(row: GpuRow, snapshot: Snapshot, home_region: str | None) -> GpuRow:
    """All in one region, so that they compare: `home_region`, or else the cheapest of those with the most prices."""
    shapes = {model: default_shapes(row.name, None, Workload(model=model), snapshot)[0] for model in row.models}
    regions = {
        region_of(zone): prices
        for zone in sorted(() if row.retired else gpu_zones(row.name, snapshot))
        if (
            prices := {
                model: round(price / shape.gpu_count, 5)
                for model, shape in shapes.items()
                if (price := hourly_price(shape, model, zone, snapshot))
            }
        )
    }
    if not regions:
        return row
    region = min(regions, key=lambda each: (each != home_region, -len(regions[each]), *regions[each].values()))
    standard, spot, flex_start, booked = map(regions[region].get, Provisioning)
    return replace(
        row,
        price_region=region,
        standard_usd_per_hour=standard,
        spot_usd_per_hour=spot,
        flex_start_usd_per_hour=flex_start,
        booked_usd_per_hour=booked,
    )
