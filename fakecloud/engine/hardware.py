"""What Google's pages say about each machine series and GPU, and the API does not."""

from dataclasses import dataclass
from datetime import UTC, datetime

from fakecloud import catalog
from fakecloud.catalog import Machine
from fakecloud.engine.records import Shape
from fakecloud.errors import ApiError, invalid

PD = ("pd-standard", "pd-balanced", "pd-ssd")
HYPERDISK = ("hyperdisk-balanced",)
SSD_GB = 375
ARM = ("a4x", "c4a", "n4a", "t2a")
PREEMPTIBLE = frozenset({"SPOT", "FLEX_START"})
COMMON = PREEMPTIBLE | {"STANDARD", "reservation", "future"}


@dataclass(frozen=True)
class Series:
    sold_as: frozenset[str] = COMMON  # provisioning models, and the kinds of reservation
    boot_disks: tuple[str, ...] = (*PD, *HYPERDISK)  # the default first
    nic: str | None = None
    ssd_quota: bool = True


# By the start of the machine type's name. The first match counts.
SERIES = {
    ("a4x-max",): Series(frozenset(), HYPERDISK, "IDPF", ssd_quota=False),
    ("a4x-",): Series(frozenset(), HYPERDISK, "GVNIC", ssd_quota=False),
    ("a4-", "a3-ultra"): Series(PREEMPTIBLE | {"calendar"}, HYPERDISK, "GVNIC", ssd_quota=False),
    ("a3-highgpu-1g", "a3-highgpu-2g", "a3-highgpu-4g"): Series(
        PREEMPTIBLE, (*PD[1:], *HYPERDISK), "GVNIC", ssd_quota=False
    ),
    ("a3-",): Series(COMMON | {"calendar"}, (*PD[1:], *HYPERDISK), "GVNIC", ssd_quota=False),
    ("a2-ultra",): Series(COMMON, PD, ssd_quota=False),
    ("g4-",): Series(COMMON, HYPERDISK, ssd_quota=False),
    ("g2-",): Series(COMMON, PD[1:]),
    ("a2-", "n1-", "custom-"): Series(COMMON, PD),
}
OTHER = Series()

# GPU: for each count that N1 takes, the most vCPUs. Memory tops out at 6.5 GB for each of those.
N1_LIMITS = {
    "nvidia-tesla-t4": {1: 48, 2: 48, 4: 96},
    "nvidia-tesla-p4": {1: 24, 2: 48, 4: 96},
    "nvidia-tesla-v100": {1: 12, 2: 24, 4: 48, 8: 96},
}
RETIRES = dict.fromkeys(("nvidia-tesla-t4", "nvidia-tesla-p4"), datetime(2027, 8, 1, tzinfo=UTC))

# GPU: its name in quota metrics.
QUOTA_NAMES = {
    "nvidia-tesla-t4": "NVIDIA_T4",
    "nvidia-tesla-t4-vws": "NVIDIA_T4_VWS",
    "nvidia-tesla-p4": "NVIDIA_P4",
    "nvidia-tesla-p4-vws": "NVIDIA_P4_VWS",
    "nvidia-tesla-v100": "NVIDIA_V100",
    "nvidia-l4": "NVIDIA_L4",
    "nvidia-l4-vws": "NVIDIA_L4_VWS",
    "nvidia-tesla-a100": "NVIDIA_A100",
    "nvidia-a100-80gb": "NVIDIA_A100_80GB",
    "nvidia-h100-80gb": "NVIDIA_H100",
    "nvidia-h100-mega-80gb": "NVIDIA_H100_MEGA",
    "nvidia-h200-141gb": "NVIDIA_H200",
    "nvidia-b200": "NVIDIA_B200",
    "nvidia-gb200": "NVIDIA_GB200",
    "nvidia-gb300": "NVIDIA_GB300",
    "nvidia-rtx-pro-6000": "NVIDIA_RTX_PRO_6000",
    "nvidia-rtx-pro-6000-vws": "NVIDIA_RTX_PRO_6000_VWS",
}
FAMILIES = ("NVIDIA_H100", "NVIDIA_H100_MEGA", "NVIDIA_H200", "NVIDIA_B200", "NVIDIA_RTX_PRO_6000")


def series(machine: Machine) -> Series:
    return next((facts for names, facts in SERIES.items() if machine.name.startswith(names)), OTHER)


def shape(
    machine_type: str,
    gpu: str | None = None,
    gpu_count: int = 0,
    local_ssds: int = 0,
    ssd_interface: str = "NVME",
    min_cpu_platform: str | None = None,
    placement: str | None = None,
    location_hint: str | None = None,
) -> Shape:
    """Fill in what the machine type bundles, so that equal hardware gives equal shapes."""
    machine = catalog.machine(machine_type)
    if not machine:
        raise invalid("resource.machineType", machine_type, "Machine type does not exist in zone.")
    if machine.local_ssds:
        local_ssds, ssd_interface = machine.local_ssds, "NVME"
    unset = (min_cpu_platform or "").lower() in ("", "automatic", "any cpu platform")
    return Shape(
        machine,
        gpu or machine.gpu,
        gpu_count or machine.gpu_count or int(bool(gpu)),
        local_ssds,
        ssd_interface.upper() if local_ssds else None,
        None if unset else min_cpu_platform,
        placement and catalog.last(placement),
        location_hint or None,
    )


def check(shape: Shape, project: str, zone: str, now: datetime) -> None:
    """Refuse hardware that this zone cannot build."""
    machine, gpu = shape.machine, shape.gpu
    if zone not in machine.zones:
        why = f"Machine type with name '{machine.name}' does not exist in zone '{zone}'."
        raise invalid("resource.machineType", f"zones/{zone}/machineTypes/{machine.name}", why)
    if not gpu:
        return
    offered, plain = catalog.accelerators().get(gpu), gpu.removesuffix("-vws")
    if not offered or zone not in offered.zones or (plain in RETIRES and now >= RETIRES[plain]):
        path = f"projects/{project}/zones/{zone}/acceleratorTypes/{gpu}"
        raise ApiError(404, f"The resource '{path}' was not found")
    if machine.gpu:
        compatible = (plain, shape.gpu_count) == (machine.gpu, machine.gpu_count)
    else:
        compatible = machine.series == "n1" and plain in N1_LIMITS
    if not compatible:
        raise ApiError(400, f"[{machine.name}, {gpu}] features are not compatible for creating instance.")
    if not machine.gpu:
        _check_n1(shape, plain, zone)


def _check_n1(shape: Shape, gpu: str, zone: str) -> None:
    machine, most = shape.machine, N1_LIMITS[gpu].get(shape.gpu_count)
    if not most:
        why = f"The number of accelerator cards must be one of {list(N1_LIMITS[gpu])}."
        raise invalid("resource.guestAccelerators[0].acceleratorCount", shape.gpu_count, why)
    if machine.cpus > most or machine.memory_mb > most * 6656:
        why = f"{shape.gpu_count} {gpu} accelerator(s) allow at most {most} vCPUs and {most * 6.5:g} GB."
        raise invalid("resource.machineType", machine.name, why)
    no_ssd = {
        "nvidia-tesla-p4": zone not in ("us-central1-c", "northamerica-northeast1-b"),
        "nvidia-tesla-v100": zone == "us-east1-c",
    }
    if shape.local_ssds and no_ssd.get(gpu):
        raise ApiError(400, f"[local-ssd, {gpu}] features are not compatible in zone {zone}.")
