"""Instance templates, images and subnets."""

from fakecloud import catalog
from fakecloud.api.places import EPOCH
from fakecloud.catalog import API
from fakecloud.engine import assets
from fakecloud.engine.records import Image, Subnet
from fakecloud.errors import Json, not_found
from fakecloud.project import Project
from fakecloud.web.pages import Listing
from fakecloud.web.routes import COMPUTE, REGION, ZONE, Call, route


@route("compute.instanceTemplates.get", "GET", COMPUTE + "/global/instanceTemplates/{name}")
@route("compute.regionInstanceTemplates.get", "GET", REGION + "/instanceTemplates/{name}")
def get_template(call: Call) -> Json:
    template = assets.template(call.project, call.path)
    document = {
        "kind": "compute#instanceTemplate",
        "id": str(template.id),
        "creationTimestamp": EPOCH,
        "name": template.name,
        "properties": template.properties,
        "selfLink": f"{API}/{call.path.rpartition('/')[0]}/{template.name}",
    }
    region = {"region": f"{API}/projects/{call.project.id}/regions/{template.region}"}
    return document | region if template.region else document


def _image(image: Image) -> Json:
    document = {
        "kind": "compute#image",
        "id": str(catalog.stable_id(image.name)),
        "creationTimestamp": EPOCH,
        "name": image.name,
        "status": "READY",
        "diskSizeGb": str(image.size_gb),
        "architecture": "ARM64" if image.arm else "X86_64",
        "guestOsFeatures": [{"type": name} for name in ("UEFI_COMPATIBLE", "GVNIC", "IDPF")],
        "selfLink": f"{API}/projects/{image.project}/global/images/{image.name}",
    }
    return document | {"family": image.family} if image.family else document


@route("compute.images.get", "GET", COMPUTE + "/global/images/{name}")
def get_image(call: Call) -> Json:
    return _image(assets.image(call.world, call.parts["project"], call.name, family=False))


@route("compute.images.getFromFamily", "GET", COMPUTE + "/global/images/family/{name}")
def get_family(call: Call) -> Json:
    return _image(assets.image(call.world, call.parts["project"], call.name, family=True))


@route("compute.imageFamilyViews.get", "GET", ZONE + "/imageFamilyViews/{name}")
def get_family_view(call: Call) -> Json:
    return {"image": get_family(call)}


def _subnets(project: Project) -> Listing[Subnet]:
    base = f"{API}/projects/{project.id}"

    def render(subnet: Subnet, region: str) -> Json:
        number = catalog.stable_id(subnet.name, region)
        return {
            "kind": "compute#subnetwork",
            "id": str(number),
            "creationTimestamp": EPOCH,
            "name": subnet.name,
            "network": f"{base}/global/networks/{subnet.network}",
            "ipCidrRange": f"10.{number % 256}.0.0/20",
            "region": f"{base}/regions/{region}",
            "purpose": "PRIVATE",
            "selfLink": f"{base}/regions/{region}/subnetworks/{subnet.name}",
        }

    return Listing("subnetworks", render, {})


@route("compute.subnetworks.aggregatedList", "GET", COMPUTE + "/aggregated/subnetworks")
def all_subnets(call: Call) -> Json:
    project = call.project
    return _subnets(project).aggregated(
        call.query,
        project.id,
        list(project.regions()),
        lambda region: assets.subnets(project, region),
        scope="regions",
    )


@route("compute.subnetworks.list", "GET", REGION + "/subnetworks")
def list_subnets(call: Call) -> Json:
    return _subnets(call.project).page(call.query, call.path, call.region, assets.subnets(call.project, call.region))


@route("compute.subnetworks.get", "GET", REGION + "/subnetworks/{name}")
def get_subnet(call: Call) -> Json:
    for subnet in assets.subnets(call.project, call.region):
        if subnet.name == call.name:
            return _subnets(call.project).render(subnet, call.region)
    raise not_found(call.path)
