"""Images, subnets and instance templates: what a VM refers to."""

import re

from fakecloud.catalog import last
from fakecloud.engine.records import Image, Subnet, Template
from fakecloud.errors import Json, invalid, not_found
from fakecloud.world import ProjectState, World

BUILD = "-v20261201"
IMAGE_URL = (
    r"(?:projects/([^/]+)/)?"
    r"(?:(global/images/family|zones/[^/]+/imageFamilyViews)|global/images)/([^/]+)$"
)
# Project: the least disk size of its images, and their families.
PUBLIC_IMAGES = {
    "debian-cloud": (10, ["debian-11", "debian-12", "debian-13", "debian-12-arm64"]),
    "cos-cloud": (10, ["cos-stable"]),
    "ubuntu-os-cloud": (10, ["ubuntu-2204-lts", "ubuntu-2404-lts-amd64", "ubuntu-2404-lts-arm64"]),
    "ubuntu-os-accelerator-images": (
        10,
        [f"ubuntu-accelerator-{os}-with-nvidia-580" for os in ("2204-amd64", "2404-amd64", "2404-arm64")],
    ),
    "deeplearning-platform-release": (
        100,
        [f"{kit}-cu129-ubuntu-{os}-nvidia-580" for kit in ("common", "pytorch-2-9") for os in (2204, 2404)],
    ),
}


def image(world: World, project: str, name: str, family: bool) -> Image:
    size, families = PUBLIC_IMAGES.get(project, (0, []))
    known = [Image(project, each + BUILD, each, size) for each in families]
    if owner := world.find(project):
        known += reversed(owner.images)
    for candidate in known:
        if name == (candidate.family if family else candidate.name):
            return candidate
    raise not_found(f"projects/{project}/global/images/{'family/' * family}{name}")


def image_at(project: ProjectState, url: str) -> Image | None:
    """None for an image in a project that this cloud knows nothing about, which is taken on trust."""
    parts = re.search(IMAGE_URL, url)
    if not parts:
        raise invalid("resource.disks[0].initializeParams.sourceImage", url, "The URL is malformed.")
    owner = parts[1] or project.id
    known = owner in PUBLIC_IMAGES or project.world.find(owner)
    return image(project.world, owner, parts[3], bool(parts[2])) if known else None


def subnets(project: ProjectState, region: str) -> list[Subnet]:
    default = [Subnet("default", region, "default")] if project.default_network else []
    return default + project.subnets.within(region)


def check_interface(project: ProjectState, region: str, interface: Json) -> None:
    field, url = "resource.networkInterfaces[0].subnetwork", interface.get("subnetwork")
    network = interface.get("network")
    host = re.search(r"projects/([^/]+)/", url or network or "")
    owner = project.world.find(host[1]) if host else project
    if url and (named := re.search(r"regions/([^/]+)/", url)) and named[1] != region:
        raise invalid(field, url, f"Subnetwork should be in the same region as the instance: {region}.")
    if not owner:
        return
    present = subnets(owner, region)
    if url and not any(subnet.name == last(url) for subnet in present):
        raise invalid(field, url, "The referenced subnetwork resource cannot be found.")
    if not url and not any(subnet.network == last(network or "default") for subnet in present):
        why = "The referenced network resource cannot be found."
        raise invalid("resource.networkInterfaces[0].network", network or "global/networks/default", why)


def template(project: ProjectState, reference: str, region: str | None = None) -> Template:
    """Resolve a URL, a path, a name or an id. A bare name is global first."""
    named = re.search(r"regions/([^/]+)/", reference)
    if named and region and named[1] != region:
        raise invalid("sourceInstanceTemplate", reference, f"The template must be in region {region}.")
    scopes = [named[1]] if named else ["global"] if "/" in reference else ["global", region or "global"]
    for scope in scopes:
        for found in project.templates.within(scope):
            if last(reference) in (found.name, str(found.id)):
                return found
    where = f"regions/{named[1]}" if named else "global"
    raise not_found(f"projects/{project.id}/{where}/instanceTemplates/{last(reference)}")
