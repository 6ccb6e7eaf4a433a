"""What instances, reservations and future reservations have in common."""

from collections.abc import Callable
from typing import TypeVar

from fakecloud.catalog import API
from fakecloud.clock import pacific
from fakecloud.engine.records import Shape
from fakecloud.engine.table import Table
from fakecloud.errors import ApiError, Json, exists, invalid, not_found
from fakecloud.project import Project
from fakecloud.web.pages import Listing
from fakecloud.web.routes import COMPUTE, ZONE, Call, route
from fakecloud.world import Zonal

T = TypeVar("T", bound=Zonal)


def serve_reads(listing: Listing[T], table: Callable[[Project], Table[T]]) -> None:
    collection = listing.collection

    def listed(project: Project, zone: str) -> list[T]:
        return [record for record in table(project).within(zone) if record.listed]

    @route(f"compute.{collection}.aggregatedList", "GET", f"{COMPUTE}/aggregated/{collection}")
    def aggregated(call: Call) -> Json:
        project = call.project
        return listing.aggregated(
            call.query,
            project.id,
            project.zones(),
            lambda zone: listed(project, zone),
            project.unreachable_zones,
        )

    @route(f"compute.{collection}.list", "GET", f"{ZONE}/{collection}")
    def in_zone(call: Call) -> Json:
        return listing.page(call.query, call.path, call.zone, listed(call.project, call.zone))

    @route(f"compute.{collection}.get", "GET", f"{ZONE}/{collection}/{{name}}")
    def get(call: Call) -> Json:
        return listing.render(find(call, table(call.project)), call.zone)


def find(call: Call, table: Table[T]) -> T:
    """By name or by id."""
    by_id = (each for each in table.within(call.place) if str(each.id) == call.name)
    record = next(by_id, None) if call.name.isdigit() else table.get(call.place, call.name)
    if not record or not record.listed:
        raise not_found("/".join(call.path.split("/")[:6]))
    return record


def require_new(record: T, table: Table[T]) -> None:
    if table.get(record.zone, record.name):
        raise exists(record.path)


def require_ready(record: Zonal, *statuses: str) -> None:
    if record.status not in statuses:
        raise ApiError(400, f"The resource '{record.path}' is not ready", "resourceNotReady")


def head(record: Zonal) -> Json:
    return {
        "kind": f"compute#{record.collection[:-1]}",
        "id": str(record.id),
        "creationTimestamp": pacific(record.created),
        "name": record.name,
        "zone": f"{API}/projects/{record.project.id}/zones/{record.zone}",
        "selfLink": record.link,
    }


def reserved_properties(project: Project, shape: Shape) -> Json:
    """Whether Google echoes bundled GPUs and SSDs is not known, so a project can do either."""
    machine = shape.machine
    properties: Json = {"machineType": machine.name}
    if shape.gpu and (project.echo_bundled or shape.gpu != machine.gpu):
        properties["guestAccelerators"] = [{"acceleratorType": shape.gpu, "acceleratorCount": shape.gpu_count}]
    if shape.local_ssds and (project.echo_bundled or not machine.local_ssds):
        properties["localSsds"] = [{"diskSizeGb": "375", "interface": shape.ssd_interface}] * shape.local_ssds
    optional = {"minCpuPlatform": shape.min_cpu_platform, "locationHint": shape.location_hint}
    return properties | {key: value for key, value in optional.items() if value}


def read_sharing(project: Project, body: Json) -> tuple[str, ...]:
    settings, field = body.get("shareSettings", {}), "resource.shareSettings"
    consumers = tuple(map(project.world.project_id, settings.get("projectMap", ())))
    if bool(consumers) != (settings.get("shareType") == "SPECIFIC_PROJECTS") or len(consumers) > 100:
        raise invalid(field, settings.get("shareType", ""), "SPECIFIC_PROJECTS goes with 1 to 100 projects.")
    if project.id in consumers:
        raise invalid(field, project.id, "A reservation cannot be shared with its owner project.")
    return consumers
