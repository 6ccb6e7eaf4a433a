"""The parts of an instance template that a request replaces whole, if it touches them."""

from gpuhound.cloud.assets import split_path
from gpuhound.cloud.compute import Compute
from gpuhound.cloud.wire import Wire


class _Item(Wire):
    key: str
    value: str = ""


class _Metadata(Wire):
    items: list[_Item] = []


class _Interface(Wire):
    network: str | None = None
    subnetwork: str | None = None


class TemplateExtras(Wire):
    network_interfaces: list[_Interface] = []
    labels: dict[str, str] = {}
    metadata: _Metadata | None = None

    @property
    def metadata_pairs(self) -> dict[str, str]:
        return {item.key: item.value for item in self.metadata.items} if self.metadata else {}


class _Template(Wire):
    properties: TemplateExtras


def read_extras(compute: Compute, template: str) -> TemplateExtras:
    project, path = split_path(template, compute.project)
    return compute.of(project).get(path, _Template).properties


def read_vm_metadata(compute: Compute, zone: str, name: str) -> dict[str, str]:
    return compute.get(f"zones/{zone}/instances/{name}", TemplateExtras).metadata_pairs
