"""List prices from the Cloud Billing catalogue."""

from msgspec import Struct

from gpuhound.model.text.times import Moment

CALENDAR = "CALENDAR"
SNAPSHOT = "snapshot"
"""Priced like a type of disk."""
HOURS_PER_MONTH = 730


class PriceList(Struct, frozen=True):
    fetched_at: Moment
    rates: dict[str, dict[str, float]]
    """`rate_key`, then region, then US dollars an hour. An ambiguous rate is left out."""


def rate_key(model: str, part: str, of: str = "") -> str:
    """`model` is a provisioning model or CALENDAR; `part` is gpu, core, ram, ssd or disk."""
    return f"{model}/{part}/{of}"
