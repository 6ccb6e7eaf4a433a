"""The Cloud Billing catalogue of Compute Engine: the rows that price GPU VMs, among 30,000 that do not."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from fakecloud import catalog
from fakecloud.errors import ApiError, Json
from fakecloud.web import pages
from fakecloud.web.masks import Shared
from fakecloud.web.routes import Call, route

SERVICE = "6F81-5844-456A"
TOTAL = 31_000
SERIES = {
    "n1": "N1 Predefined",
    "a2": "A2",
    "a3": "A3",
    "a3plus": "A3Plus",
    "a3ultra": "A3Ultra",
    "g2": "G2",
    "g4": "G4",
}
GPUS = {
    "t4": "Nvidia Tesla T4 GPU",
    "p4": "Nvidia Tesla P4 GPU",
    "v100": "Nvidia Tesla V100 GPU",
    "a100": "Nvidia Tesla A100 GPU",
    "a100-80gb": "Nvidia Tesla A100 80GB GPU",
    "l4": "Nvidia L4 GPU",
    "h100": "Nvidia H100 80GB GPU",
    "h100-mega": "Nvidia H100 80GB Mega GPU",
    "h200": "H200 141GB GPU",
    "rtx-pro-6000": "RTX 6000 96GB",
}
# Invented, since data/prices.toml has none: on demand in us-central1, and scaled by N1's price elsewhere.
INVENTED = {"t4": 0.35, "p4": 0.60, "v100": 2.48, "h200": 9.31, "b200": 16.11}
# Dollars for a GiB and month in us-central1. Here they hold in every region.
STORAGE = {
    "Storage PD Capacity": 0.04,
    "Balanced PD Capacity": 0.10,
    "Regional Balanced PD Capacity": 0.20,
    "SSD backed PD Capacity": 0.17,
    "Hyperdisk Balanced Capacity": 0.08,
    "Storage PD Snapshot": 0.05,
    "Storage PD Snapshot in US": 0.065,
}
SPOT, CALENDAR, FLEX = 0.4, 0.7, 0.5  # the same: shares of the on-demand price
DWS_CALENDAR = ("a3", "a3plus", "a3ultra", "h100", "h100-mega", "h200", "b200")
WORDED_AS_RESERVED = ("a3plus", "h100-mega")
UNITS = {
    "h": ("hour", "s", "second", 3600),
    "GiBy.h": ("gibibyte hour", "By.s", "byte second", 2**30 * 3600),
    "GiBy.mo": ("gibibyte month", "By.s", "byte second", 2**30 * 3600 * 730),
}


class Sku(NamedTuple):
    description: str  # without the place
    group: str
    usage: str
    price: float
    regions: tuple[str, ...] = ()


def _rates(region: str) -> dict[str, list[float]]:
    prices = catalog.data("prices")
    rates = dict(prices[region])
    scale = rates["n1-core"][0] / prices["us-central1"]["n1-core"][0] if "n1-core" in rates else 1
    for gpu, price in INVENTED.items():
        if catalog.accelerators()[catalog.gpu_named(gpu)].zones & set(catalog.regions()[region]):
            rates[gpu] = [round(price * scale, 4), round(price * scale * SPOT, 4)]
    if "h200" in rates:
        for part, price in (("a3ultra-core", 0.0255), ("a3ultra-ram", 0.0022)):  # invented too
            rates[part] = [round(price * scale, 6), round(price * scale * SPOT, 6)]
    return rates


def _rows(part: str, standard: float, spot: float) -> Iterator[Sku]:
    """The rows for one part, and those that a careless reader would take for them."""
    series, _, kind = part.rpartition("-")
    if part == "ssd":
        name = "SSD backed Local Storage"
        yield Sku(f"{name} in", "LocalSSD", "OnDemand", standard)
        yield Sku(f"{name} attached to Spot Preemptible VMs in", "LocalSSD", "Preemptible", spot)
        yield Sku("Commitment v1: Local SSD in", "LocalSSD", "Commit1Yr", standard * 0.63)
        return
    if kind in ("core", "ram"):
        name, group = f"{SERIES[series]} Instance {kind.title()}", "CPU" if kind == "core" else "RAM"
        group, part = "N1Standard" if series == "n1" else group, series
        yield Sku(f"Spot Preemptible {name} running in", group, "Preemptible", spot)
        for variant in ("Custom", "Sole Tenancy"):
            decoy = f"{series.upper()} {variant} Instance {kind.title()} running in"
            yield Sku(decoy, group, "OnDemand", standard * 1.05)
    elif part == "b200":
        name, group = "A4 Nvidia B200 (1 gpu slice)", "GPU"
        yield Sku(f"Spot Preemptible {name} running in", group, "OnDemand", spot)  # as Google is reported to file it
    else:
        name, group = GPUS[part], "GPU"
        yield Sku(f"{name} attached to Spot Preemptible VMs running in", group, "Preemptible", spot)
    yield Sku(f"{name} running in", group, "OnDemand", standard)
    yield Sku(f"Commitment v1: {name} running in", group, "Commit1Yr", standard * 0.63)
    yield Sku(f"Reserved {name} in", group, "OnDemand", 0)
    for mode, share in (("Defined Duration", FLEX), ("Calendar Mode", CALENDAR)):
        if mode != "Calendar Mode" or part in DWS_CALENDAR:
            text = f"{name} attached to DWS {mode} VMs" if group == "GPU" else f"DWS {mode} {name}"
            text = text.replace(" Instance", "") if mode == "Defined Duration" else text
            reserved = mode == "Calendar Mode" and part in WORDED_AS_RESERVED
            text = f"Reserved {name} in{{place}} in Calendar Mode" if reserved else f"{text} running in"
            yield Sku(text, group, "OnDemand", standard * share)


def _placed(description: str, place: str) -> str:
    return description.format(place=f" {place}") if "{place}" in description else f"{description} {place}"


@cache
def _skus() -> list[Sku]:
    # Regions with one price share a row, so that only serviceRegions tells where it holds.
    shared: dict[tuple[Sku, str], list[str]] = {}
    for region in catalog.data("prices"):
        for part, (standard, spot) in _rates(region).items():
            for sku in _rows(part, standard, spot):
                place = {"us": "Americas", "europe": "EMEA", "asia": "APAC"}.get(region.partition("-")[0], region)
                shared.setdefault((sku, place), []).append(region)
    skus = [
        sku._replace(description=_placed(sku.description, place), regions=tuple(regions))
        for (sku, place), regions in shared.items()
    ]
    skus += [Sku(text, "Disk", "OnDemand", price, tuple(catalog.regions())) for text, price in STORAGE.items()]
    others = sorted({each.series for each in catalog.machines().values()} - {*SERIES, "a4", "a4x"})
    skus += [
        Sku(f"{series.upper()} Instance {kind} running in {region}", group, "OnDemand", price, (region,))
        for series in others
        for region in catalog.regions()
        for kind, group, price in (("Core", "CPU", 0.031611), ("Ram", "RAM", 0.004237))
    ]
    skus += [
        Sku(f"Licensing Fee for Image {number} (GPU cost) on VM", "Google", "OnDemand", 0.01, ("global",))
        for number in range(TOTAL - len(skus))
    ]
    return sorted(skus, key=lambda sku: catalog.stable_id(sku.description, sku.regions))


def _render(index: int, sku: Sku) -> Json:
    unit = "GiBy.mo" if sku.group in ("LocalSSD", "Disk") else "GiBy.h" if " Ram " in sku.description else "h"
    units, nanos = divmod(round(sku.price * 1e9), 10**9)
    sku_id = f"{index * 2:04X}-{index * 7919 % 65536:04X}-{nanos % 65536:04X}"
    family = {"LocalSSD": "Storage", "Disk": "Storage", "Google": "License"}.get(sku.group, "Compute")
    names = ("usageUnitDescription", "baseUnit", "baseUnitDescription", "baseUnitConversionFactor")
    rate = {"startUsageAmount": 0, "unitPrice": {"currencyCode": "USD", "units": str(units), "nanos": nanos}}
    expression = {"usageUnit": unit, "displayQuantity": 1, "tieredRates": [rate]}
    return {
        "name": f"services/{SERVICE}/skus/{sku_id}",
        "skuId": sku_id,
        "description": sku.description,
        "category": {
            "serviceDisplayName": "Compute Engine",
            "resourceFamily": family,
            "resourceGroup": sku.group,
            "usageType": sku.usage,
        },
        "serviceRegions": list(sku.regions),
        "pricingInfo": [
            {
                "summary": "",
                "pricingExpression": expression | dict(zip(names, UNITS[unit], strict=True)),
                "currencyConversionRate": 1,
                "effectiveTime": "2026-08-20T07:00:00Z",
            }
        ],
        "serviceProviderName": "Google",
        "geoTaxonomy": {
            "type": "MULTI_REGIONAL" if sku.regions[1:] else "REGIONAL",
            "regions": list(sku.regions),
        },
    }


@lru_cache(maxsize=32)
def _page(start: int, end: int, token: str) -> Shared:
    return Shared(
        lambda: {
            "skus": [_render(index, sku) for index, sku in enumerate(_skus()[start:end], start)],
            "nextPageToken": token,  # empty on the last page, not absent
        }
    )


@route("cloudbilling.services.skus.list", "GET", "/v1/services/{name}/skus")
def list_skus(call: Call) -> Shared:
    if call.name != SERVICE:
        raise ApiError(404, f"Service {call.name} was not found.")
    part, token = pages.window(call.query, TOTAL, 5000)
    return _page(part.start, part.stop, token.get("nextPageToken", ""))
