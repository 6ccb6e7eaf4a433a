"""The real map of regions, zones, accelerators and machine types, read from data/ on first use."""

import re
import tomllib
import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

API = "https://www.googleapis.com/compute/v1"
TEST_REGION = "us-test1"
TEST_ZONE = "us-test1-a"


@dataclass(frozen=True, slots=True)
class Machine:
    name: str
    zones: frozenset[str]
    cpus: int
    memory_mb: int
    local_ssds: int = 0
    gpu: str | None = None
    gpu_share: float = 0

    @property
    def series(self) -> str:
        return "n1" if self.name.startswith("custom-") else self.name.partition("-")[0]

    @property
    def gpu_count(self) -> int:
        """The API's field is an integer, so a fraction of a GPU counts as one."""
        return max(1, int(self.gpu_share)) if self.gpu else 0


@dataclass(frozen=True, slots=True)
class Accelerator:
    name: str
    zones: frozenset[str]
    cards: int


@cache
def data(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / f"{name}.toml").read_text(encoding="utf-8"))


def region_of(zone: str) -> str:
    return zone.rpartition("-")[0]


def last(url: str) -> str:
    return url.rpartition("/")[2]


def is_ai_zone(zone: str) -> bool:
    return zone.rpartition("-")[2].startswith("ai")


def stable_id(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode())


def _expand(places: str) -> list[str]:
    found = []
    for place in places.split():
        region, _, letters = place.partition(":")
        if letters:
            found += [f"{region}-{letter}" for letter in letters.split(",")]
        else:
            found += [zone for zone in regions().get(region, ()) if not is_ai_zone(zone)]
    return found


def _offered(places: str) -> frozenset[str]:
    """The test region, in the projects that see it, mirrors us-central1-a."""
    found = _expand(places)
    return frozenset([*found, TEST_ZONE] if "us-central1-a" in found else found)


@cache
def zones(ai: bool = True, test: bool = False) -> tuple[str, ...]:
    found = [zone for zone in _expand(data("places")["zones"]) if ai or not is_ai_zone(zone)]
    return (*found, TEST_ZONE) if test else tuple(found)


@cache
def regions(ai: bool = True, test: bool = False) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for zone in zones(ai, test):
        found.setdefault(region_of(zone), []).append(zone)
    return found


@cache
def machines() -> dict[str, Machine]:
    found: dict[str, Machine] = {}
    for group in data("machines")["group"]:
        offered = _offered(group["places"])
        found |= {name: Machine(name, offered, *row) for name, row in group["types"].items()}
    return dict(sorted(found.items()))


@cache
def accelerators() -> dict[str, Accelerator]:
    found = {}
    for gpu, row in data("places")["gpus"].items():
        for name in (gpu, f"{gpu}-vws") if row.get("workstation") else (gpu,):
            found[name] = Accelerator(name, _offered(row["zones"]), row["cards"])
    for kind in machines().values():
        if kind.series.startswith(("ct", "tpu")):
            found[kind.series] = Accelerator(kind.series, kind.zones, 4)
    return dict(sorted(found.items()))


def machine(name: str) -> Machine | None:
    """A predefined or custom machine type."""
    if known := machines().get(name):
        return known
    if custom := re.fullmatch(r"(?:(\w+)-)?custom-(\d+)-(\d+)(?:-ext)?", name):
        series, cpus, memory = custom[1] or "n1", int(custom[2]), int(custom[3])
        like = machines().get(f"g2-standard-{cpus}" if series == "g2" else f"{series}-standard-4")
        if like and cpus and memory % 256 == 0:
            return replace(like, name=name, cpus=cpus, memory_mb=memory)
    return None


def gpu_named(name: str) -> str:
    """Let those who set up a project write `t4` for `nvidia-tesla-t4`."""
    for full in (
        name,
        f"nvidia-{name}",
        f"nvidia-tesla-{name}",
        f"nvidia-{name}-80gb",
        f"nvidia-{name}-141gb",
    ):
        if full in accelerators():
            return full
    raise ValueError(f"no such GPU: {name}")
