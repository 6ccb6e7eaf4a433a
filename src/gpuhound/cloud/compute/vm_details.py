"""VMs by name, with the settings that no list of a project's VMs needs."""

import re

import msgspec
from msgspec.structs import asdict

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.instances import WireInstance
from gpuhound.cloud.compute.project import Compute, Listed
from gpuhound.cloud.compute.vm_properties import WireAccount, WireMetadata, WireNic
from gpuhound.model.shape import last_segment
from gpuhound.model.vm import VmDetail


class _WithMetadata(Wire):
    metadata: WireMetadata = msgspec.field(default_factory=WireMetadata)


class _WireDetail(WireInstance):
    service_accounts: list[WireAccount] = []
    labels: dict[str, str] = {}

    def detail(self, zone: str) -> VmDetail:
        nic, account = next(iter(self.network_interfaces), WireNic()), next(iter(self.service_accounts), WireAccount())
        return VmDetail(
            **asdict(self.vm(zone)),
            boot_disk_gb=next((disk.disk_size_gb for disk in self.disks if disk.boot), 0),
            network=last_segment(nic.network),
            subnet=last_segment(nic.subnetwork),
            service_account=account.email or None,
            scopes=frozenset(account.scopes),
            labels=self.labels,
        )


def vms_named(compute: Compute, pattern: str) -> Listed[VmDetail]:
    def convert(zone: str, wire: _WireDetail) -> VmDetail | None:
        return wire.detail(zone) if re.fullmatch(pattern, wire.name) else None

    return compute.aggregated("instances", _WireDetail, convert, f"name eq {pattern}")


def read_vm(compute: Compute, zone: str, name: str) -> VmDetail | None:
    wire = compute.get_or_none(f"zones/{zone}/instances/{name}", _WireDetail)
    return wire.detail(zone) if wire else None


def read_vm_metadata(compute: Compute, zone: str, name: str) -> dict[str, str]:
    return compute.get(f"zones/{zone}/instances/{name}", _WithMetadata).metadata.pairs


def vms_in(compute: Compute, zone: str, pattern: str) -> list[VmDetail]:
    return [wire.detail(zone) for wire in compute.list(f"zones/{zone}/instances", _WireDetail, f"name eq {pattern}")]
