"""What VMs are made from: instance templates, images and subnets."""

import re

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.instances import TemplateProperties
from gpuhound.cloud.compute.project import Compute, Listed
from gpuhound.model.errors import InputError
from gpuhound.model.shape import last_segment
from gpuhound.model.text.commands import gcloud
from gpuhound.model.workload import Workload


class WireTemplate(Wire):
    properties: TemplateProperties


class _Image(Wire):
    disk_size_gb: int = 10


class _Subnet(Wire):
    name: str
    network: str = ""
    purpose: str = "PRIVATE"


def split_path(reference: str, default_project: str) -> tuple[str, str]:
    """A URL or a path, as its project and the rest."""
    match = re.search(r"(?:^|/)projects/([^/]+)/(.+)", reference)
    return (match[1], match[2]) if match else (default_project, reference)


def read_template(compute: Compute, reference: str, region: str | None = None) -> Workload:
    return find_template(compute, reference, region).properties.workload()


def find_template(compute: Compute, reference: str, region: str | None = None) -> WireTemplate:
    """A bare name is looked up as a global template first, as Batch does."""
    project, path = split_path(reference, compute.project)
    scopes = ["global", f"regions/{region}"] if region else ["global"]
    for candidate in [path] if "/" in path else [f"{scope}/instanceTemplates/{path}" for scope in scopes]:
        if template := compute.of(project).get_or_none(candidate, WireTemplate):
            return template
    raise InputError(
        f"There is no instance template {reference} in {project}.",
        gcloud("compute instance-templates list", project=project),
    )


def image_size_gb(compute: Compute, image: str) -> int | None:
    """None if there is no such image or family."""
    project, path = split_path(image, compute.project)
    found = compute.of(project).get_or_none(path, _Image)
    return found.disk_size_gb if found else None


def list_subnets(compute: Compute) -> Listed[tuple[str, str, str]]:
    """Region, network and name of each subnet that VMs can use."""

    def convert(region: str, wire: _Subnet) -> tuple[str, str, str] | None:
        usable = wire.purpose in ("PRIVATE", "PRIVATE_RFC_1918")
        return (region, last_segment(wire.network), wire.name) if usable else None

    return compute.aggregated("subnetworks", _Subnet, convert)
