"""Looking up GPUs and machine series in the hardware table."""

import re
from functools import cache

from msgspec.structs import replace

from gpuhound.model.hardware_table import BASE_GPUS, IMAGES as IMAGES, SERIES as SERIES, Gpu as Gpu, Series as Series
from gpuhound.model.shape import Provisioning

FAMILY_METRIC = "GPUS_PER_GPU_FAMILY"
GLOBAL_GPU_METRIC = "GPUS_ALL_REGIONS"
ATTACHED_GPUS = "attached GPUs"
"""A key of `Part.VMS`: the N1 VMs that may have GPUs, without the many that cannot."""
LOCAL_SSD_GB = 375
IMAGE_GB, BLANK_DISK_GB = 10, 500
"""A disk that is given no size: the least that an image takes, and Google's default without one."""
_ARM_SERIES = ("a4x", "a5x", "c4a", "n4a", "t2a")
VCPUS_PER_ATTACHED_GPU = 4
GPUS = BASE_GPUS | {
    f"{name}-vws": replace(gpu, metric=f"{gpu.metric}_VWS", quota="region", aliases=(), sku=None)
    for name, gpu in BASE_GPUS.items()
    if gpu.vws
}
_UNLISTED_GPU = Gpu()


def gpu_facts(name: str | None) -> Gpu:
    return GPUS.get(name or "", _UNLISTED_GPU)


def base_gpu(name: str) -> str:
    """The GPU behind a virtual workstation type."""
    return name.removesuffix("-vws")


@cache
def series_of(machine_type: str | None) -> Series:
    """The machine type's series. One that the table lacks restricts nothing."""
    for series in SERIES:
        if re.fullmatch(series.machines, machine_type or ""):
            return series
    prefix = (machine_type or "").partition("-")[0]
    own_metric = "CPUS" if prefix in ("e2", "f1", "g1") else f"{prefix.upper()}_CPUS"
    return Series(
        name=prefix.upper(),
        machines=f"{re.escape(prefix)}-.*",
        models=tuple(Provisioning),
        bookings=("on-demand", "request", "calendar", "block"),
        cpu_metric=own_metric if prefix else None,
    )


def architecture_of(machine_type: str) -> str:
    return "ARM64" if machine_type.partition("-")[0] in _ARM_SERIES else "X86_64"


def series_with(gpu: str) -> list[Series]:
    """The series that can carry this GPU."""
    if gpu_facts(gpu).n1:
        return [series_of("n1-standard-1")]
    return [series for series in SERIES if series.gpu == base_gpu(gpu)]
