"""Projects, regions and zones, with their quota rows."""

from functools import lru_cache

from fakecloud import catalog
from fakecloud.catalog import API
from fakecloud.engine.ledger import CAPS, GLOBAL, SHOWN_WHEN_SET, UNLIMITED, defaults
from fakecloud.errors import Json
from fakecloud.project import Project
from fakecloud.web import pages
from fakecloud.web.masks import Shared
from fakecloud.web.pages import Listing
from fakecloud.web.routes import COMPUTE, REGION, ZONE, Call, route

EPOCH = "1969-12-31T16:00:00.000-08:00"
PLATFORMS = [
    *(f"Intel {name}" for name in ("Broadwell", "Cascade Lake", "Haswell", "Ice Lake", "Sandy Bridge", "Skylake")),
    *("Intel Emerald Rapids", "Intel Sapphire Rapids", "AMD Genoa", "AMD Milan", "AMD Rome"),
]


def _quotas(project: Project, scope: str) -> Shared:
    ledger = project.ledger
    usage = ledger.usage[scope].items() if scope in ledger.usage else ()
    return _rows(ledger.preset, scope, tuple(ledger.overrides(scope).items()), tuple(usage))


@lru_cache(maxsize=4096)
def _rows(
    preset: str, scope: str, changes: tuple[tuple[str, int | None], ...], usage: tuple[tuple[str, int], ...]
) -> Shared:
    """Most regions of most projects have the same rows, so these are built once."""

    def build() -> list[Json]:
        changed, used, base = dict(changes), dict(usage), defaults(preset, scope)
        optional = CAPS if scope == GLOBAL else SHOWN_WHEN_SET
        usual = catalog.data("limits")["global" if scope == GLOBAL else "regional"]
        return [
            {
                "metric": metric,
                "limit": 2.0**63 if limit == UNLIMITED else limit,
                "usage": used.get(metric, 0),
            }
            for metric in (*usual, *(metric for metric in optional if metric in changed))
            if (limit := changed.get(metric, base.get(metric))) is not None
        ]

    return Shared(build)


def _region(project: Project, name: str) -> Json:
    base = f"{API}/projects/{project.id}"
    region: Json = {
        "kind": "compute#region",
        "id": str(1000 + catalog.stable_id(name) % 9000),
        "creationTimestamp": EPOCH,
        "name": name,
        "description": name,
        "status": "UP",
        "zones": [f"{base}/zones/{zone}" for zone in project.regions()[name]],
        "selfLink": f"{base}/regions/{name}",
        "supportsPzs": False,
    }
    if name in project.quota_warning_regions:
        message = "Quota information is not available for this region."
        return region | {"quotaStatusWarning": {"code": "QUOTA_INFO_UNAVAILABLE", "message": message}}
    return region | {"quotas": _quotas(project, name)}


def _zone(project: Project, name: str) -> Json:
    base = f"{API}/projects/{project.id}"
    return {
        "kind": "compute#zone",
        "id": str(10_000 + catalog.stable_id(name) % 90_000),
        "creationTimestamp": EPOCH,
        "name": name,
        "description": name,
        "status": "DOWN" if name in project.down_zones else "UP",
        "region": f"{base}/regions/{catalog.region_of(name)}",
        "selfLink": f"{base}/zones/{name}",
        "availableCpuPlatforms": PLATFORMS,
        "supportsPzs": False,
    }


@route("compute.projects.get", "GET", COMPUTE)
def get_project(call: Call) -> Json:
    project = call.project
    return {
        "kind": "compute#project",
        "id": str(7_000_000_000_000_000_000 + catalog.stable_id(project.id)),  # not the project number
        "creationTimestamp": "2024-06-17T18:00:40.463-07:00",
        "name": project.id,
        "commonInstanceMetadata": {"kind": "compute#metadata", "fingerprint": "AAAAAAAAAAA="},
        "quotas": _quotas(project, GLOBAL),
        "selfLink": f"{API}/projects/{project.id}",
        "defaultServiceAccount": project.service_account,
        "xpnProjectStatus": "UNSPECIFIED_XPN_PROJECT_STATUS",
        "defaultNetworkTier": "PREMIUM",
        "vmDnsSetting": "GLOBAL_DEFAULT" if project.global_dns else "ZONAL_ONLY",
    }


@route("compute.regions.list", "GET", COMPUTE + "/regions")
def list_regions(call: Call) -> Json:
    listing = Listing[str]("regions", lambda name, _: _region(call.project, name), {"name": str})
    return listing.page(call.query, call.path, "", list(call.project.regions()))


@route("compute.regions.get", "GET", REGION)
def get_region(call: Call) -> Json:
    return _region(call.project, call.region)


@route("compute.zones.list", "GET", COMPUTE + "/zones")
def list_zones(call: Call) -> Json:
    listing = Listing[str]("zones", lambda name, _: _zone(call.project, name), {"name": str})
    return listing.page(call.query, call.path, "", call.project.zones())


@route("compute.zones.get", "GET", ZONE)
def get_zone(call: Call) -> Json:
    return _zone(call.project, call.zone)


def _managed(project: Project) -> Json:
    return {
        "projectNumber": project.number,
        "projectId": project.id,
        "lifecycleState": project.lifecycle_state,
        "name": project.id,
        "createTime": "2024-06-18T01:00:40.463Z",
    }


@route("cloudresourcemanager.projects.list", "GET", "/v1/projects")
def list_managed_projects(call: Call) -> Json:
    return pages.simple(call.query, "projects", [_managed(each) for each in call.world.projects.values()])


@route("cloudresourcemanager.projects.get", "GET", "/v1/projects/{project}")
def get_managed_project(call: Call) -> Json:
    return _managed(call.project)
