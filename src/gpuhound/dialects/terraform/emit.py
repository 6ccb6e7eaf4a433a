"""An option as `google_compute_instance` resources, laid out as `terraform fmt` would."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from gpuhound.dialects.terraform.spelling import literal
from gpuhound.model.findings import Option
from gpuhound.model.places import region_of
from gpuhound.model.setup import DEFAULT_ACCOUNT
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.names import NEW_NAME
from gpuhound.model.vm import VmSpec
from gpuhound.model.workload import NO_RESERVATION, RESERVATION_KEY, Workload
from gpuhound.services.compute import emitted_specs

# The provider gives a VM no account unless asked. These let it read Cloud Storage and log, as one from gcloud can.
_SCOPES = ["storage-ro", "logging-write", "monitoring-write"]


class _Code(str):
    """An expression, which is written as it is."""


def emit_resources(option: Option, workload: Workload) -> str:
    """One resource for each reservation that is named, and one for the VMs that name none."""
    runs = [
        list(run) for _, run in groupby(emitted_specs(option, workload, NEW_NAME), key=lambda spec: spec.reservation)
    ]
    blocks, first = [], 1
    for number, specs in enumerate(runs, start=1):
        vms = sum(len(spec.names) for spec in specs)
        name = _Code(f'"{NEW_NAME}-${{count.index + {first}}}"') if vms > 1 else specs[0].names[0]
        label = NEW_NAME.replace("-", "_") + f"_{number}" * (len(runs) > 1)
        spec, count = specs[0], vms if vms > 1 else None
        attached = [
            {"source": each.source, "mode": "READ_ONLY" if each.read_only else None}
            for each in spec.settings.existing_disks
        ]
        for order, disk in enumerate(spec.data_disks, start=1):
            disk_name = disk.name or (_Code(f'{name[:-1]}-{order}"') if count else f"{name}-{order}")
            place = {"count": count, "name": disk_name, "project": spec.project, "zone": spec.zone}
            key = spec.settings.kms_key and {"kms_key_self_link": spec.settings.kms_key}
            its = place | {"size": disk.size_gb, "type": disk.type, "disk_encryption_key": key}
            blocks.append("\n".join(_block(f'resource "google_compute_disk" "{label}_{order}"', its)))
            attached.append({"source": _Code(f"google_compute_disk.{label}_{order}{'[count.index]' * bool(count)}.id")})
        body = {"count": count, "name": name, **_instance(spec), "attached_disk": tuple(attached)}
        blocks.append("\n".join(_block(f'resource "google_compute_instance" "{label}"', body)))
        first += vms
    return "\n\n".join(blocks)


def _instance(spec: VmSpec) -> dict[str, Any]:
    """A dict is a block, and a tuple is a block repeated."""
    shape, boot, nic = spec.shape, spec.boot_disk, spec.nic
    policy = f"projects/{spec.project}/regions/{region_of(spec.zone)}/resourcePolicies/{shape.placement}"
    named = {"key": RESERVATION_KEY, "values": [str(spec.reservation)]}
    affinity = None if spec.any_reservation else {"type": NO_RESERVATION}
    subnet, account = nic and nic.subnet, spec.settings.service_account
    return {
        "project": spec.project,
        "zone": spec.zone,
        "machine_type": shape.machine_type,
        "min_cpu_platform": shape.min_cpu_platform,
        "resource_policies": [policy] if shape.placement else None,
        "tags": list(spec.settings.tags) or None,
        "labels": _map(spec.settings.labels),
        "metadata": _map(spec.settings.metadata),
        "guest_accelerator": {"type": shape.gpu, "count": shape.gpu_count} if spec.attach_gpu else None,
        "boot_disk": boot
        and {
            "kms_key_self_link": spec.settings.kms_key,
            "initialize_params": {"image": boot.image, "size": boot.size_gb, "type": boot.type},
        },
        "scratch_disk": ({"interface": shape.local_ssd_interface},) * shape.local_ssds or None,
        "network_interface": {
            "network": (nic and nic.network) or (None if subnet else "default"),
            "subnetwork": subnet,
            "nic_type": nic and nic.type,
            "access_config": {} if not nic or nic.external_address else None,
        },
        "service_account": None
        if account == "none"
        else {"email": None if account == DEFAULT_ACCOUNT else account, "scopes": _SCOPES},
        "shielded_instance_config": {"enable_secure_boot": True} if spec.settings.secure_boot else None,
        "scheduling": {
            "on_host_maintenance": "TERMINATE",
            "provisioning_model": spec.model.value if spec.model is not Provisioning.STANDARD else None,
            "preemptible": True if spec.model is Provisioning.SPOT else None,
            "automatic_restart": False if spec.model.preemptible else None,
            "instance_termination_action": spec.termination_action,
            "max_run_duration": spec.run_for and {"seconds": int(spec.run_for.total_seconds())},
            "on_instance_stop_action": {"discard_local_ssd": True} if spec.discard_local_ssd else None,
        },
        "reservation_affinity": (
            {"type": "SPECIFIC_RESERVATION", "specific_reservation": named} if spec.reservation else affinity
        ),
    }


def _map(values: dict[str, str]) -> _Code | None:
    pairs = ", ".join(f"{literal(key)} = {literal(value)}" for key, value in values.items())
    return _Code(f"{{ {pairs} }}") if values else None


def _block(head: str, body: dict[str, Any]) -> Iterator[str]:
    blocks = {name: value for name, value in body.items() if isinstance(value, dict | tuple)}
    arguments = {name: value for name, value in body.items() if value is not None and name not in blocks}
    lines = [
        f"{name:{max(map(len, arguments))}} = {value if isinstance(value, _Code) else literal(value)}"
        for name, value in arguments.items()
    ]
    for name, value in blocks.items():
        for each in value if isinstance(value, tuple) else [value]:
            lines += _block(name, each)
    yield from [f"{head} {{", *(f"  {line}" for line in lines), "}"] if lines else [f"{head} {{}}"]
