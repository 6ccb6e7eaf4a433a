"""Machine types, accelerator types and disk types. Their pages are built once for all projects."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from fakecloud import catalog
from fakecloud.api.places import EPOCH
from fakecloud.catalog import API, Accelerator, Machine
from fakecloud.engine import hardware
from fakecloud.errors import Json, not_found
from fakecloud.web import filters
from fakecloud.web.masks import Shared
from fakecloud.web.pages import Listing
from fakecloud.web.routes import ANY_PROJECT, COMPUTE, ZONE, Call, route

ZONES = f"{API}/projects/{ANY_PROJECT}/zones"


def _machine(machine: Machine, zone: str) -> Json:
    document: Json = {
        "kind": "compute#machineType",
        "id": str(catalog.stable_id(machine.name)),
        "creationTimestamp": EPOCH,
        "name": machine.name,
        "description": f"{machine.cpus} vCPUs, {machine.memory_mb / 1024:.4g} GB RAM",
        "guestCpus": machine.cpus,
        "memoryMb": machine.memory_mb,
        "imageSpaceGb": 0,
        "maximumPersistentDisks": 128,
        "maximumPersistentDisksSizeGb": "263168",
        "zone": zone,  # a bare name here, and a URL everywhere else
        "selfLink": f"{ZONES}/{zone}/machineTypes/{machine.name}",
        "isSharedCpu": machine.name.endswith(("-micro", "-small", "-medium")),
        "architecture": "ARM64" if machine.series in hardware.ARM else "X86_64",
    }
    if machine.gpu:
        cards = {"guestAcceleratorType": machine.gpu, "guestAcceleratorCount": machine.gpu_count}
        document["accelerators"] = [cards]
    elif machine.series in catalog.accelerators():
        chips = int(machine.name.rpartition("-")[2].removesuffix("t"))
        document["accelerators"] = [{"guestAcceleratorType": machine.series, "guestAcceleratorCount": chips}]
    if machine.local_ssds:
        document["bundledLocalSsds"] = {"defaultInterface": "NVME", "partitionCount": machine.local_ssds}
    return document


def _accelerator(accelerator: Accelerator, zone: str) -> Json:
    words = accelerator.name.replace("-vws", "-Virtual-Workstation").split("-")
    return {
        "kind": "compute#acceleratorType",
        "id": str(catalog.stable_id(accelerator.name)),
        "creationTimestamp": EPOCH,
        "name": accelerator.name,
        "description": " ".join(w.title() if len(w) > 4 and w.isalpha() else w.upper() for w in words).replace(
            "Nvidia", "NVIDIA"
        ),
        "zone": f"{ZONES}/{zone}",
        "selfLink": f"{ZONES}/{zone}/acceleratorTypes/{accelerator.name}",
        "maximumCardsPerInstance": accelerator.cards,
    }


def _serve(listing: Listing[Any], known: Callable[[], dict[str, Any]], lookup: Callable[[str], Any]) -> None:
    collection = listing.collection

    @cache
    def offered(zone: str, condition: str) -> list[Any]:
        return [each for each in named(condition) if zone in each.zones]

    @cache
    def named(condition: str) -> list[Any]:
        """A filter on the name alone is settled once for each type, not once for each of 42,000 pairs."""
        parsed = filters.parse(condition)
        by_name = parsed and parsed.fields == {"name"}
        return [each for name, each in known().items() if not (parsed and by_name) or parsed.test({"name": name})]

    @lru_cache(maxsize=512)
    def page(query: tuple[tuple[str, str], ...], zones: tuple[str, ...], unreachable: frozenset[str]) -> Shared:
        asked = dict(query)
        return Shared(
            lambda: listing.aggregated(
                asked, ANY_PROJECT, zones, lambda zone: offered(zone, asked.get("filter", "")), unreachable
            )
        )

    @route(f"compute.{collection}.aggregatedList", "GET", f"{COMPUTE}/aggregated/{collection}")
    def aggregated(call: Call) -> Shared:
        return page(tuple(call.query.items()), call.project.zones(), frozenset(call.project.unreachable_zones))

    @route(f"compute.{collection}.list", "GET", f"{ZONE}/{collection}")
    def in_zone(call: Call) -> Json:
        return listing.page(call.query, call.path, call.zone, offered(call.zone, ""))

    @route(f"compute.{collection}.get", "GET", f"{ZONE}/{collection}/{{name}}")
    def get(call: Call) -> Json:
        found = lookup(call.name)
        if not found or call.zone not in found.zones:
            raise not_found(call.path)
        return listing.render(found, call.zone)


BY_NAME: dict[str, Callable[[Any], str]] = {"name": lambda each: each.name}
_serve(Listing("machineTypes", _machine, BY_NAME), catalog.machines, catalog.machine)
_serve(
    Listing("acceleratorTypes", _accelerator, BY_NAME),
    catalog.accelerators,
    lambda name: catalog.accelerators().get(name),
)


@route("compute.diskTypes.get", "GET", ZONE + "/diskTypes/{name}")
def get_disk_type(call: Call) -> Json:
    if call.name not in (*hardware.PD, *hardware.HYPERDISK, "local-ssd"):
        raise not_found(call.path)
    link = f"{ZONES}/{call.zone}"
    return {"kind": "compute#diskType", "name": call.name, "zone": link, "selfLink": f"{API}/{call.path}"}
