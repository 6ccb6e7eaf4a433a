"""Edits to a job's data, in the spelling that it was written in. The data given is never changed."""

from typing import Any

from gpuhound.dialects.batch.fields import Fields
from gpuhound.dialects.batch.normalise import Normalised
from gpuhound.dialects.batch.schema import ACCELERATOR, GROUP, INSTANCE, LOCATIONS, PLACEMENT, POLICY
from gpuhound.dialects.batch.workload import PATHS, local_ssd_entries
from gpuhound.dialects.editing import inexpressible, local_ssds_in
from gpuhound.dialects.syntax.document.paths import KeyPath, with_value, without, written_path
from gpuhound.model.findings import Edit
from gpuhound.model.hardware import LOCAL_SSD_GB
from gpuhound.model.workload import Setting

_DISKS: KeyPath = (*POLICY, "disks")
_VOLUMES: KeyPath = (*GROUP, "taskSpec", "volumes")
_PLAIN = (Setting.MACHINE_TYPE, Setting.MIN_CPU_PLATFORM, Setting.MODEL, Setting.RESERVATION, Setting.DRIVERS)


def edited_data(data: Any, edit: Edit) -> Any:
    normalised = Normalised(data)
    job = Fields(normalised.body, lambda _: 0)
    setting, value = edit.setting, edit.value
    template = job.text(*INSTANCE, "instanceTemplate")
    if template and PATHS.get(setting, POLICY)[: len(POLICY)] == POLICY:
        remedy = f"Make a copy of {template} with that change, and name the copy in the job."
        raise inexpressible(edit, "a job that uses an instance template", remedy)
    match setting:
        case _ if setting in _PLAIN:
            return without(data, PATHS[setting]) if value is None else with_value(data, PATHS[setting], value)
        case Setting.GPU | Setting.GPU_COUNT if not value:
            return without(data, ACCELERATOR[:-1])
        case Setting.GPU if not job.get(*ACCELERATOR):
            return with_value(data, ACCELERATOR, {"type": value, "count": 1})
        case Setting.GPU | Setting.GPU_COUNT if job.get(*ACCELERATOR):
            return with_value(data, PATHS[setting], value)
        case Setting.LOCAL_SSD:
            return _with_local_ssds(data, job, *local_ssds_in(edit))
        case Setting.PLACEMENT if value in (None, "compact"):
            return with_value(data, PATHS[setting], "COLLOCATED") if value else without(data, PLACEMENT)
        case Setting.ZONE if value:
            is_lone = isinstance(written_path(data, LOCATIONS)[2], str)
            return with_value(data, LOCATIONS, f"zones/{value}" if is_lone else [f"zones/{value}"])
        case Setting.SKIP_QUOTA_CHECK if value:
            for path in normalised.skip_labels:
                if path != PATHS[setting]:
                    data = _without_member(data, path)
            return with_value(data, PATHS[setting], "true")
    raise inexpressible(edit, "this Batch job")


def _with_local_ssds(data: Any, job: Fields, count: int, interface: str) -> Any:
    entries = local_ssd_entries(job)
    surplus = entries[1:] if count else entries
    # Batch rejects a volume whose disk is gone.
    devices = {job.text(*entry, "deviceName") for entry in surplus} - {None}
    mounts = [volume for volume in job.items(*_VOLUMES) if job.text(*volume, "deviceName") in devices]
    for path in reversed(surplus + mounts):
        data = _without_member(data, path)
    if not count:
        return data
    size_gb = count * LOCAL_SSD_GB
    disk = (*(entries[0] if entries else (*_DISKS, len(job.items(*_DISKS)))), "newDisk")
    if not entries:
        entry = {"deviceName": "local-ssd", "newDisk": {"type": "local-ssd", "sizeGb": size_gb}}
        data = with_value(data, disk[:-1], entry)
    if (job.text(*disk, "diskInterface") or "NVME").upper() != interface:
        data = with_value(data, (*disk, "diskInterface"), "NVMe" if interface == "NVME" else interface)
    return with_value(data, (*disk, "sizeGb"), size_gb)


def _without_member(data: Any, path: KeyPath) -> Any:
    """Remove a member of a list or a map, and that too if nothing is left in it."""
    members = written_path(data, path[:-1])[2]
    is_lone = isinstance(path[-1], int) and not isinstance(members, list)
    is_last = len(path) > 1 and isinstance(path[-2], str) and (is_lone or len(members) == 1)
    return without(data, path[:-1] if is_last else path)
