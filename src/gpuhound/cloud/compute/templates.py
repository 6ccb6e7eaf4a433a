"""Instance templates."""

from typing import Any

import msgspec

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.project import Compute
from gpuhound.cloud.compute.vm_properties import VmProperties, WireAccount, WireMetadata
from gpuhound.model.errors import NoTemplateError
from gpuhound.model.project.resources import TimeLimit
from gpuhound.model.setup import DEFAULT_ACCOUNT, ExistingDisk, Nic, VmSetup, split_path
from gpuhound.model.text.commands import gcloud
from gpuhound.model.workload import Workload


class _Tags(Wire):
    items: list[str] = []


class _Shielding(Wire):
    enable_secure_boot: bool = False


class TemplateProperties(VmProperties, kw_only=True):
    """With the settings that no list of VMs needs."""

    labels: dict[str, str] = {}
    metadata: WireMetadata = msgspec.field(default_factory=WireMetadata)
    tags: _Tags = msgspec.field(default_factory=_Tags)
    service_accounts: list[WireAccount] = []
    shielded_instance_config: _Shielding = msgspec.field(default_factory=_Shielding)
    confidential_instance_config: dict[str, object] = {}
    resource_manager_tags: dict[str, str] = {}

    def workload(self) -> Workload:
        setup = VmSetup(
            nics=tuple(
                Nic(
                    network=nic.network or None,
                    subnet=nic.subnetwork or None,
                    type=nic.nic_type,
                    external_address=bool(nic.access_configs),
                )
                for nic in self.network_interfaces
            ),
            existing_disks=tuple(
                ExistingDisk(disk.source, disk.boot, disk.mode == "READ_ONLY") for disk in self.disks if disk.source
            ),
            service_account=next((account.email or DEFAULT_ACCOUNT for account in self.service_accounts), None),
            secure_boot=self.shielded_instance_config.enable_secure_boot,
            confidential=any(self.confidential_instance_config.values()),
            metadata=self.metadata.pairs,
            labels=self.labels,
            tags=tuple(self.tags.items),
            resource_tags=bool(self.resource_manager_tags),
        )
        limit = self.scheduling.time_limit() or TimeLimit(None, None, False)
        return msgspec.structs.replace(super().workload(), setup=setup, run_for=limit.run_for, until=limit.until)


class WireTemplate(Wire):
    whole: dict[str, Any] = msgspec.field(name="properties")
    """With the fields that gpuhound does not know."""

    def __post_init__(self) -> None:
        self.properties()  # so that a reply of the wrong form is refused like any other

    def properties(self) -> TemplateProperties:
        return msgspec.convert(self.whole, TemplateProperties, strict=False)


def read_template(compute: Compute, reference: str, region: str | None = None) -> Workload:
    return find_template(compute, reference, region).properties().workload()


def find_template(compute: Compute, reference: str, region: str | None = None) -> WireTemplate:
    """A bare name is looked up as a global template first, as Batch does."""
    project, path = split_path(reference, compute.project)
    scopes = ["global", f"regions/{region}"] if region else ["global"]
    for candidate in [path] if "/" in path else [f"{scope}/instanceTemplates/{path}" for scope in scopes]:
        if template := compute.of(project).get_or_none(candidate, WireTemplate):
            return template
    raise NoTemplateError(
        f"There is no instance template {reference} in {project}.",
        gcloud("compute instance-templates list", project=project),
    )
