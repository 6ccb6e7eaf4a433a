"""Images and their families."""

from fakecloud import catalog
from fakecloud.api.places import EPOCH
from fakecloud.catalog import API
from fakecloud.engine import iam, images
from fakecloud.engine.assets import Image
from fakecloud.errors import Json
from fakecloud.web.pages import Listing
from fakecloud.web.routes import COMPUTE, ZONE, Call, route


def _render(image: Image, _: str = "") -> Json:
    replacement = {"replacement": f"{API}/{image.replacement}"} if image.replacement else {}
    document = {
        "kind": "compute#image",
        "id": str(catalog.stable_id(image.name)),
        "creationTimestamp": EPOCH,
        "name": image.name,
        "family": image.family,
        "status": "READY",
        "deprecated": image.state and {"state": image.state, **replacement},
        "diskSizeGb": str(image.size_gb),
        "architecture": image.architecture,
        "guestOsFeatures": [{"type": name} for name in image.features],
        "selfLink": f"{API}/{image.path}",
    }
    return {key: value for key, value in document.items() if value}


def _owner(call: Call, verb: str) -> str:
    """Anyone may read a public project's images."""
    if project := call.world.find(call.parts["project"]):
        iam.require(project, f"compute.images.{verb}")
    return call.parts["project"]


@route("compute.images.get", "GET", COMPUTE + "/global/images/{name}")
def get(call: Call) -> Json:
    return _render(images.find(call.world, _owner(call, "get"), call.name, family=False))


@route("compute.images.getFromFamily", "GET", COMPUTE + "/global/images/family/{name}")
def get_family(call: Call) -> Json:
    return _render(images.find(call.world, _owner(call, "getFromFamily"), call.name, family=True))


@route("compute.imageFamilyViews.get", "GET", ZONE + "/imageFamilyViews/{name}")
def get_family_view(call: Call) -> Json:
    return {"image": get_family(call)}


@route("compute.images.list", "GET", COMPUTE + "/global/images")
def list_images(call: Call) -> Json:
    return Listing("images", _render, {}).page(call.query, call.path, "", images.of(call.world, _owner(call, "list")))
