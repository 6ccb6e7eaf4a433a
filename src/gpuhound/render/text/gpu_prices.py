"""The purchase models of each GPU, side by side."""

from gpuhound.model.answers.listings import GpuRow, Listing
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.render.text.findings import finding_lines, provenance
from gpuhound.render.text.layout import Lines, Screen, blocks, flat_table, wrapped

_HEAD = ["GPU", "GB", "REGION", "STANDARD", "SPOT", "FLEX", "BOOKED"]
_KEY = (
    "List prices in dollars for one GPU and hour, with its share of the smallest machine that is sold that way. "
    "A dash means that it is not sold that way, and ? that its price is not known."
)


def price_lines(listing: Listing[GpuRow], screen: Screen) -> Lines:
    cells = [(short_gpu(row.name), row.memory_gb or "?", row.price_region, *_prices(row)) for row in listing.rows]
    table = provenance(listing, screen) + flat_table(_HEAD, cells, screen.width)
    return blocks(table, wrapped(_KEY, screen), finding_lines(listing.findings, screen))


def _prices(row: GpuRow) -> list[str]:
    prices = row.standard_usd_per_hour, row.spot_usd_per_hour, row.flex_start_usd_per_hour, row.booked_usd_per_hour
    return [
        f"{price:.2f}" if price else "?" if model in row.models or not row.models else "-"
        for model, price in zip(Provisioning, prices, strict=True)
    ]
