"""Regions and zones, and the user's choice among them."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec import Struct

GLOBAL = "global"
_AREA = re.compile(r"(?:africa|asia|australia|europe|me|northamerica|southamerica|us)(-[a-z]+)?")


def region_of(zone: str) -> str:
    return zone.rpartition("-")[0]


def is_zone(place: str) -> bool:
    """As against a region."""
    return place.count("-") > 1


def is_ai_zone(zone: str) -> bool:
    return "-ai" in zone


def is_glob(text: str) -> bool:
    return any(char in text for char in "*?[")


def split_list(values: str | Iterable[str]) -> tuple[str, ...]:
    """Names given repeatedly, with commas or both; each once, in order."""
    texts = [values] if isinstance(values, str) else values
    return tuple(dict.fromkeys(name for text in texts for part in text.split(",") if (name := part.strip())))


def _as_glob(region: str) -> str:
    area = _AREA.fullmatch(region)
    if area and region.endswith(("-north", "-south")):  # asia-southeast1 is not of asia-south
        return f"{region}[0-9]*"
    return region if not area else f"{region}*" if area[1] else f"{region}-*"


class Places(Struct, frozen=True):
    """Names or globs. A zone is allowed if either list takes it; two empty lists allow all."""

    regions: tuple[str, ...] = ()
    zones: tuple[str, ...] = ()

    @classmethod
    def parse(cls, regions: str | Iterable[str] = (), zones: str | Iterable[str] = ()) -> "Places":
        return cls(tuple(map(str.lower, split_list(regions))), tuple(map(str.lower, split_list(zones))))

    @classmethod
    def asked(cls, regions: str | Iterable[str] = (), zones: str | Iterable[str] = ()) -> "Places":
        """As gpuhound's own options take them, where `us` and `us-east` stand for their regions."""
        places = cls.parse(regions, zones)
        return cls(tuple(map(_as_glob, places.regions)), places.zones)

    def __bool__(self) -> bool:
        return bool(self.regions or self.zones)

    def __str__(self) -> str:
        return ", ".join(self.regions + self.zones) or "any region"

    def allows(self, zone: str) -> bool:
        return (
            not self
            or any(fnmatchcase(zone, pattern) for pattern in self.zones)
            or any(fnmatchcase(region_of(zone), pattern) for pattern in self.regions)
        )

    def allows_region(self, region: str) -> bool:
        """As a whole, whatever zones are named."""
        return not self or any(fnmatchcase(region, pattern) for pattern in self.regions)

    def names(self, zone: str) -> bool:
        """Whether the zone, or its region, was spelt out."""
        return zone in self.zones or region_of(zone) in self.regions
