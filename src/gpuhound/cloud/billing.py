"""The Cloud Billing catalogue, reduced to the rates of the parts of GPU VMs."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta

import msgspec

from gpuhound.cloud.client import store
from gpuhound.cloud.client.transport import Transport
from gpuhound.cloud.client.wire import Paged, Wire
from gpuhound.model.answers.plans import Call, Event
from gpuhound.model.hardware import GPUS, SERIES
from gpuhound.model.project.prices import CALENDAR, HOURS_PER_MONTH, SNAPSHOT, PriceList, rate_key
from gpuhound.model.shape import Provisioning

FRESH_FOR = timedelta(days=7)
_COMPUTE_ENGINE = "6F81-5844-456A"
_USUAL_PAGES = 8
_FIELDS = (
    "nextPageToken,skus(description,category/usageType,serviceRegions,"
    "pricingInfo/pricingExpression(usageUnit,tieredRates/unitPrice))"
)
_UNITS = {"gpu": "h", "core": "h", "ram": "GiBy.h", "ssd": "GiBy.mo", "disk": "GiBy.mo"}
_STORAGE = {
    "Storage PD Capacity": "pd-standard",
    "Balanced PD Capacity": "pd-balanced",
    "SSD backed PD Capacity": "pd-ssd",
    "Hyperdisk Balanced Capacity": "hyperdisk-balanced",
    "Storage PD Snapshot": SNAPSHOT,
}
_NOT_LIST_PRICES = re.compile(
    "Reserved(?!.* Calendar Mode)|Sole Tenancy|Custom|Premium|suspended|Commitment|Snapshot in (?:US|EU|Europe|Asia)$",
    re.IGNORECASE,
)
_MODELS = {"Preemptible": Provisioning.SPOT, "Defined Duration": Provisioning.FLEX_START, "Calendar Mode": CALENDAR}
_MODEL_WORDS = re.compile(rf"^Reserved| ?(?:attached to )?\(?(?:Spot |DWS )?(?:{'|'.join(_MODELS)})\)?(?: VMs)?")
_PLACE = "(?: running)?(?: in(?: .*)?)?"


class _Money(Wire):
    units: int = 0
    nanos: int = 0


class _Tier(Wire):
    unit_price: _Money = msgspec.field(default_factory=_Money)


class _Expression(Wire):
    usage_unit: str = ""
    tiered_rates: list[_Tier] = []


class _Pricing(Wire):
    pricing_expression: _Expression = msgspec.field(default_factory=_Expression)


class _Category(Wire):
    usage_type: str = ""


class Sku(Wire):
    description: str = ""
    category: _Category = msgspec.field(default_factory=_Category)
    service_regions: list[str] = []
    pricing_info: list[_Pricing] = []


class SkuPage(Paged):
    skus: list[Sku] = []


def cached_prices(transport: Transport) -> PriceList | None:
    prices = store.read_cached(_cache_name(transport), PriceList)
    return prices if prices and is_fresh(prices, transport.clock.now()) else None


def is_fresh(prices: PriceList, now: datetime) -> bool:
    return abs(now - prices.fetched_at) < FRESH_FOR


def fetch_prices(transport: Transport, project: str, report: Callable[[Event], None], timeout: timedelta) -> PriceList:
    def skus() -> Iterator[Sku]:
        call = sku_call(transport, page_size=5000)
        pages = transport.pages(call, SkuPage, project=project, timeout=timeout)
        report(Event("Fetching prices", 0, _USUAL_PAGES))
        try:
            for number, page in enumerate(pages, 1):
                report(Event("Fetching prices", number, max(_USUAL_PAGES, number + 1)))
                yield from page.skus
        finally:
            report(Event("Fetching prices", 1, 1))  # ends the bar, however many pages there were

    prices = price_list(skus(), transport.clock.now())
    if prices.rates:  # an empty answer must not stand for a week
        store.write_cached(_cache_name(transport), prices)
    return prices


def sku_call(transport: Transport, page_size: int) -> Call:
    url = f"{transport.settings.endpoint('cloudbilling')}/services/{_COMPUTE_ENGINE}/skus"
    params = {"pageSize": str(page_size), "currencyCode": "USD", "fields": _FIELDS, "prettyPrint": "false"}
    return Call("GET", url, params)


def price_list(skus: Iterable[Sku], now: datetime) -> PriceList:
    parts = _parts()
    any_part = re.compile(f"(?:{'|'.join(f'({pattern})' for pattern in parts)}){_PLACE}")
    subjects = list(parts.values())
    seen: dict[str, dict[str, set[float]]] = {}
    for sku in skus:
        if (match := any_part.fullmatch(_MODEL_WORDS.sub("", sku.description).strip())) and (model := _model(sku)):
            part, of = subjects[(match.lastindex or 1) - 1]
            for region in sku.service_regions:
                seen.setdefault(rate_key(model, part, of), {}).setdefault(region, set()).update(_rates(sku, part))
    agreed = {
        key: {region: min(rates) for region, rates in regions.items() if len(rates) == 1 and min(rates) > 0}
        for key, regions in seen.items()
    }
    return PriceList(now, agreed)


def _parts() -> dict[str, tuple[str, str]]:
    """Each description, less its purchase model and its place, and what it prices."""
    parts = {"SSD backed Local Storage": ("ssd", "")} | {text: ("disk", kind) for text, kind in _STORAGE.items()}
    parts |= {rf"(?:{gpu.sku})(?: \(1 gpu slice\))?": ("gpu", name) for name, gpu in GPUS.items() if gpu.sku}
    for sku in sorted({series.sku for series in SERIES if series.sku}):
        name = sku.replace(" Instance", "(?: Instance)?")  # the flex-start rows lack this word
        parts |= {f"{name} Core": ("core", sku), f"{name} Ram": ("ram", sku)}
    return parts


def _model(sku: Sku) -> str | None:
    """The description decides: the DWS rows, and some Spot ones, are filed as OnDemand."""
    text, usage = sku.description, sku.category.usage_type
    if _NOT_LIST_PRICES.search(text) or usage not in ("OnDemand", "Preemptible"):
        return None
    named = {model for words, model in _MODELS.items() if words in text}
    named |= {Provisioning.SPOT} if usage == "Preemptible" else set()
    if len(named) > 1 or (not named and "DWS" in text):
        return None
    return named.pop() if named else Provisioning.STANDARD


def _rates(sku: Sku, part: str) -> set[float]:
    """More than one, or a zero, makes the rate ambiguous."""
    expression = sku.pricing_info[-1].pricing_expression if sku.pricing_info else _Expression()
    if expression.usage_unit != _UNITS[part]:
        return {0}
    hours = HOURS_PER_MONTH if _UNITS[part].endswith(".mo") else 1
    tiers = expression.tiered_rates[-1:] if part == "disk" else expression.tiered_rates  # the first GB may be free
    return {(tier.unit_price.units + tier.unit_price.nanos / 1e9) / hours for tier in tiers}


def _cache_name(transport: Transport) -> str:
    return f"prices-{store.digest(transport.settings.endpoint('cloudbilling'))}"
