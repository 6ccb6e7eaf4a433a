"""A module for each collection of Google's APIs. Importing one registers its routes."""

from fakecloud.api import (
    advice,
    assets,
    batch,
    billing,
    futures,
    impersonation,
    instances,
    launches,
    offers,
    operations,
    places,
    quotas,
    reservations,
)

__all__ = [
    "advice",
    "assets",
    "batch",
    "billing",
    "futures",
    "impersonation",
    "instances",
    "launches",
    "offers",
    "operations",
    "places",
    "quotas",
    "reservations",
]
