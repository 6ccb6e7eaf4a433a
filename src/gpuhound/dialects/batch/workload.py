"""What a Batch job asks of Compute Engine."""

import re
from collections.abc import Sequence
from datetime import timedelta
from math import ceil

from gpuhound.dialects.batch.fields import Fields
from gpuhound.dialects.batch.schema import (
    ACCELERATOR,
    ALLOCATION,
    GROUP,
    INSTANCE,
    LOCATIONS,
    PLACEMENT,
    POLICY,
    RESOURCES,
)
from gpuhound.dialects.syntax.common import excerpt, machine_named, provisioning_named, whole_number
from gpuhound.dialects.syntax.document.paths import KeyPath
from gpuhound.model import codes
from gpuhound.model.findings import warning
from gpuhound.model.hardware import LOCAL_SSD_GB
from gpuhound.model.places import Places, region_of
from gpuhound.model.setup import DEFAULT_ACCOUNT, ExistingDisk, Nic, VmSetup
from gpuhound.model.shape import Provisioning, Shape, cpu_platform, last_segment
from gpuhound.model.text.times import LONGEST_DURATION
from gpuhound.model.workload import (
    NO_RESERVATION,
    SKIP_QUOTA_LABEL,
    Disk,
    ReservationRef,
    Setting,
    Unverified,
    Workload,
)
from gpuhound.services.batch.job import SkipLabel, tasks_at_once
from gpuhound.services.batch.service import Batch

_BOOT_DISK_GB = 30
_DEFAULT_IMAGE = "batch-debian"
_DEFAULTS = Batch()
NICS: KeyPath = (*ALLOCATION, "network", "networkInterfaces")
_SELECTIONS: KeyPath = (*ALLOCATION, "instanceFlexibilityPolicy", "instanceSelections")
# Google's client libraries write enums as numbers.
_MODELS = dict(enumerate(("", "STANDARD", "SPOT", "PREEMPTIBLE", "RESERVATION_BOUND", "FLEX_START")))
_IN_ORDER = ("IN_ORDER", 2)

PATHS: dict[Setting, KeyPath] = {
    Setting.MACHINE_TYPE: (*POLICY, "machineType"),
    Setting.GPU: (*ACCELERATOR, "type"),
    Setting.GPU_COUNT: (*ACCELERATOR, "count"),
    Setting.MIN_CPU_PLATFORM: (*POLICY, "minCpuPlatform"),
    Setting.PLACEMENT: (*PLACEMENT, "collocation"),
    Setting.ZONE: LOCATIONS,
    Setting.MODEL: (*POLICY, "provisioningModel"),
    Setting.RESERVATION: (*POLICY, "reservation"),
    Setting.ADDRESS: (*NICS, 0, "noExternalIpAddress"),
    Setting.NETWORK: (*NICS, 0, "subnetwork"),
    Setting.IMAGE: (*POLICY, "bootDisk", "image"),
    Setting.BOOT_DISK_SIZE: (*POLICY, "bootDisk", "sizeGb"),
    Setting.ACCOUNT: (*ALLOCATION, "serviceAccount", "email"),
    Setting.PARALLELISM: (*GROUP, "parallelism"),
    Setting.DRIVERS: (*INSTANCE, "installGpuDrivers"),
    Setting.SKIP_QUOTA_CHECK: ("labels", SKIP_QUOTA_LABEL),
}


def read_workload(job: Fields, skip_labels: Sequence[KeyPath], region: str | None) -> Workload:
    _check_structure(job)
    template = job.text(*INSTANCE, "instanceTemplate")
    reservation = job.text(*PATHS[Setting.RESERVATION])
    batch = _batch_job(job, skip_labels, region)
    setup, disks = _setup(job), () if template else _disks(job)
    return Workload(
        service=batch,
        shape=_shape(job),
        min_vms=1,
        run_for=_longest_run(job, batch),
        places=_places(batch.allowed_locations),
        model=_model(job),
        reservation=ReservationRef.parse(reservation) if reservation and reservation != NO_RESERVATION else None,
        any_reservation=reservation != NO_RESERVATION,
        disks=disks,
        external_address=any(nic.external_address for nic in setup.nics),
        setup=setup,
        unknown=frozenset(job.unknown),
        unverified=_snapshots(job),
        template=template,
        stated=_stated(job, skip_labels),
    )


def _snapshots(job: Fields) -> tuple[tuple[Unverified, str], ...]:
    disks = [(*POLICY, "bootDisk"), *((*disk, "newDisk") for disk in job.items(*POLICY, "disks"))]
    names = (job.get(*disk, "snapshot") for disk in disks)
    return tuple((Unverified.SNAPSHOT, last_segment(name)) for name in names if name and isinstance(name, str))


def local_ssd_entries(job: Fields) -> list[KeyPath]:
    return [disk for disk in job.items(*POLICY, "disks") if job.text(*disk, "newDisk", "type") == "local-ssd"]


def _check_structure(job: Fields) -> None:
    if not job.get("taskGroups"):
        remedy = "Add one, unless gcloud's --script-* or --container-* flags are to supply it."
        job.findings.append(warning(codes.BATCH_INVALID, "The job has no task group.", remedy))
    if job.get("taskGroups", 1):
        job.invalid(("taskGroups", 1), "Batch takes only one task group.", "Submit each as a job of its own.")
    if job.get(*POLICY) is not None and job.text(*INSTANCE, "instanceTemplate"):
        job.invalid(POLICY, "The job has both a policy and an instance template.", "Keep one of them.")
    if job.get(*ACCELERATOR) and job.get(*ACCELERATOR, "type") in (None, ""):
        job.invalid(ACCELERATOR, "The accelerator has no type.", "Add one, such as nvidia-tesla-t4.")
    if "batch-debian-11" in _image(job):
        message, line = "Batch's Debian 11 images have lost support.", job.line_of((*POLICY, "bootDisk", "image"))
        job.findings.append(warning(codes.BATCH_OLD_IMAGE, message, "Use the image batch-debian.", line=line or None))
    for name, path in (("instances", ALLOCATION), ("accelerators", POLICY)):
        if job.get(*path, name, 1):
            message = f"Only the first entry of {name} counts."
            line = job.line_of((*path, name, 1))
            job.findings.append(warning(codes.BATCH_INVALID, message, "Remove the others.", line=line))


def _longest_run(job: Fields, batch: Batch) -> timedelta | None:
    """maxRunDuration holds for one attempt at one task, and a VM may run task after task."""
    task = (*GROUP, "taskSpec")
    limit, retries = job.get(*task, "maxRunDuration"), whole_number(job.get(*task, "maxRetryCount") or 0)
    seconds = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,9})?)s", limit) if isinstance(limit, str) else None
    if not seconds or retries is None or retries < 0:
        return None
    total = float(seconds[1]) * (1 + retries) * ceil(batch.task_count / tasks_at_once(batch))
    return timedelta(seconds=total) if 0 < total <= LONGEST_DURATION.total_seconds() else None


def _shape(job: Fields) -> Shape:
    gpu = last_segment(job.text(*PATHS[Setting.GPU]) or "") or None
    gpu_count = job.count(*PATHS[Setting.GPU_COUNT]) or 1
    ssds = [(*entry, "newDisk") for entry in local_ssd_entries(job)]
    return Shape(
        machine_type=machine_named(job.text(*PATHS[Setting.MACHINE_TYPE])),
        gpu=gpu,
        gpu_count=gpu_count if gpu else 0,
        local_ssds=sum(ceil((job.count(*ssd, "sizeGb") or 1) / LOCAL_SSD_GB) for ssd in ssds),
        local_ssd_interface=(job.text(*ssds[0], "diskInterface") or "NVME").upper() if ssds else None,
        min_cpu_platform=cpu_platform(job.text(*PATHS[Setting.MIN_CPU_PLATFORM])),
        placement="compact" if job.text(*PATHS[Setting.PLACEMENT]) == "COLLOCATED" else None,
    )


def _model(job: Fields) -> Provisioning:
    path = PATHS[Setting.MODEL]
    written = job.get(*path)
    name = _MODELS.get(written, str(written)) if type(written) is int else job.text(*path)
    if not name or name == "PROVISIONING_MODEL_UNSPECIFIED":
        return Provisioning.STANDARD
    model = provisioning_named(name)
    message = f"{excerpt(written)} is not a provisioning model of Batch."
    if model is None:
        job.invalid(path, message, f"Use one of {', '.join(Provisioning)}.")
    elif name not in _MODELS.values():
        job.findings.append(warning(codes.BATCH_INVALID, message, f"Write {model}.", line=job.line_of(path)))
    return model or Provisioning.STANDARD


def _disks(job: Fields) -> tuple[Disk, ...]:
    boot = (*POLICY, "bootDisk")
    boot_gb = job.count(*boot, "sizeGb")
    boot_gb = boot_gb or _BOOT_DISK_GB + ceil((job.count(*RESOURCES, "bootDiskMib") or 0) / 1024)
    image = job.optional(Setting.IMAGE, *boot, "image")
    if not (image or job.get(*boot, "snapshot") or Setting.IMAGE in job.unknown):
        image = _DEFAULT_IMAGE
    kind = last_segment(job.text(*boot, "type") or "pd-balanced")
    disks = [Disk(boot_gb, kind, boot=True, image=image, sized=bool(job.count(*boot, "sizeGb")))]
    for entry in job.items(*POLICY, "disks"):
        kind = last_segment(job.text(*entry, "newDisk", "type") or "pd-standard")
        if job.get(*entry, "newDisk") is not None and kind != "local-ssd":
            size, image = (
                job.count(*entry, "newDisk", "sizeGb"),
                job.optional(Setting.IMAGE, *entry, "newDisk", "image"),
            )
            disks.append(Disk(size or 0, kind, image=image, sized=bool(size) or not image))
    return tuple(disks)


def _setup(job: Fields) -> VmSetup:
    nics = (
        Nic(
            network=job.optional(Setting.NETWORK, *nic, "network"),
            subnet=job.optional(Setting.NETWORK, *nic, "subnetwork"),
            external_address=not job.flag(*nic, "noExternalIpAddress"),
        )
        for nic in job.items(*NICS)
    )
    disks = (job.optional(Setting.EXISTING_DISKS, *entry, "existingDisk") for entry in job.items(*POLICY, "disks"))
    return VmSetup(
        nics=tuple(nics) or (Nic(),),
        existing_disks=tuple(ExistingDisk(name) for name in disks if name),
        service_account=job.optional(Setting.ACCOUNT, *PATHS[Setting.ACCOUNT]) or DEFAULT_ACCOUNT,
    )


def _places(locations: Sequence[str]) -> Places:
    zones = [last_segment(entry) for entry in locations if entry.startswith("zones/")]
    narrowed = set(map(region_of, zones))
    regions = (last_segment(entry) for entry in locations if entry.startswith("regions/"))
    return Places.parse([region for region in regions if region not in narrowed], zones)


def _batch_job(job: Fields, skip_labels: Sequence[KeyPath], region: str | None) -> Batch:
    environments = job.get(*GROUP, "taskEnvironments")
    drivers = job.flag(*PATHS[Setting.DRIVERS]), job.flag(*ACCELERATOR, "installGpuDrivers")
    selections = sorted(job.items(*_SELECTIONS), key=lambda path: whole_number(job.get(*path, "rank")) or 0)
    machines = (machine_named(job.text(*path)) for choice in selections for path in job.items(*choice, "machineTypes"))
    return Batch(
        region=region,
        allowed_locations=tuple(filter(None, (job.text(*path) for path in job.items(*LOCATIONS)))),
        task_count=len(environments if isinstance(environments, list) else ()) or job.count(*GROUP, "taskCount") or 1,
        parallelism=job.count(*PATHS[Setting.PARALLELISM]),
        tasks_per_node=job.count(*GROUP, "taskCountPerNode"),
        cpu_milli=job.count(*RESOURCES, "cpuMilli") or _DEFAULTS.cpu_milli,
        memory_mib=job.count(*RESOURCES, "memoryMib") or _DEFAULTS.memory_mib,
        in_order=job.get(*GROUP, "schedulingPolicy") in _IN_ORDER,
        install_drivers=None if drivers == (None, None) else any(drivers),
        custom_image=_has_custom_image(job),
        default_boot_disk=not (job.get(*POLICY, "bootDisk", "type") or job.get(*INSTANCE, "instanceTemplate")),
        skip_label=_skip_label(job, skip_labels),
        machine_choices=tuple(dict.fromkeys(filter(None, machines))),
    )


def _image(job: Fields) -> str:
    disk = job.get(*POLICY, "bootDisk")
    return str(disk.get("image", "")) if isinstance(disk, dict) else ""  # A placeholder does no harm here.


def _has_custom_image(job: Fields) -> bool:
    image = _image(job)
    return bool(image) and not image.startswith("batch-") and "batch-custom-image/" not in image


def _skip_label(job: Fields, places: Sequence[KeyPath]) -> SkipLabel:
    home = PATHS[Setting.SKIP_QUOTA_CHECK]
    if home not in places:
        return SkipLabel.MISPLACED if places else SkipLabel.ABSENT
    value = job.get(*home)
    if value == "true":
        return SkipLabel.SET
    return SkipLabel.NOT_A_STRING if value and not isinstance(value, str) else SkipLabel.ABSENT


def _stated(job: Fields, skip_labels: Sequence[KeyPath]) -> dict[Setting, int]:
    candidates = [
        *(entry for entry in PATHS.items() if entry[0] not in job.unknown),
        (Setting.NETWORK, NICS),
        *((Setting.LOCAL_SSD, entry) for entry in local_ssd_entries(job)),
        (Setting.DISKS, (*POLICY, "bootDisk")),
        (Setting.DISKS, (*POLICY, "disks")),
        (Setting.DRIVERS, (*ACCELERATOR, "installGpuDrivers")),
    ]
    paths = {setting: path for setting, path in reversed(candidates) if job.get(*path) not in (None, "", [])}
    if skip_labels:
        paths.setdefault(Setting.SKIP_QUOTA_CHECK, skip_labels[0])
    return {setting: job.line_of(path) for setting, path in paths.items()}
