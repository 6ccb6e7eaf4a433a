"""An option as the part of a Batch job that asks for it."""

import json
from typing import Any

from gpuhound.dialects.batch.edits import edited_data
from gpuhound.dialects.batch.schema import POLICY
from gpuhound.dialects.syntax.document.paths import with_value
from gpuhound.model.findings import Edit, Option
from gpuhound.model.hardware import series_of
from gpuhound.model.places import region_of
from gpuhound.model.setup import Nic, VmSetup, global_path, split_path
from gpuhound.model.shape import Provisioning, last_segment
from gpuhound.model.workload import NO_RESERVATION, Setting


def emit_job(
    option: Option, *, skip_quota_check: bool, boot_disk_type: str | None, setup: VmSetup, any_reservation: bool = True
) -> str:
    """The allocation policy and the labels of a job that runs as this option."""
    model = option.provisioning_model
    attached = option.gpu and not series_of(option.machine_type).gpu
    reservation = NO_RESERVATION if model is Provisioning.FLEX_START or not any_reservation else option.target
    settings = {
        Setting.DRIVERS: bool(option.gpu),
        Setting.MACHINE_TYPE: option.machine_type,
        Setting.GPU: attached and option.gpu,
        Setting.GPU_COUNT: attached and option.gpu_count,
        Setting.LOCAL_SSD: option.local_ssds and option.local_ssd,
        Setting.MIN_CPU_PLATFORM: option.min_cpu_platform,
        Setting.MODEL: model,
        Setting.RESERVATION: reservation and str(reservation),
        Setting.ZONE: option.zone,
        Setting.SKIP_QUOTA_CHECK: skip_quota_check,
    }
    job: dict[str, Any] = {"allocationPolicy": {}}
    for setting, value in settings.items():
        if value:
            job = edited_data(job, Edit(setting, value))
    if boot_disk_type:
        job = with_value(job, (*POLICY, "bootDisk", "type"), boot_disk_type)
    if interface := _interface(next(iter(setup.nics), Nic()), option):
        job = with_value(job, ("allocationPolicy", "network", "networkInterfaces"), [interface])
    job["allocationPolicy"] |= {key: value for key, value in (("labels", setup.labels), ("tags", setup.tags)) if value}
    return json.dumps(job, indent=2)


def _interface(nic: Nic, option: Option) -> dict[str, object]:
    """Empty for Batch's default. Batch takes only paths."""
    region = region_of(option.zone)
    nic = nic.in_region(region) or nic
    if not (nic.network or nic.subnet) and nic.external_address:
        return {}
    owner, subnet = split_path(nic.subnet or nic.network or "default", option.project)
    interface = {
        "network": global_path(nic.network or "default", "networks", owner) if nic.network or not nic.subnet else None,
        "subnetwork": f"projects/{owner}/regions/{region}/subnetworks/{last_segment(subnet)}",
        "noExternalIpAddress": not nic.external_address,
    }
    return {key: value for key, value in interface.items() if value}
