"""The hardware table: facts about GPUs and machine series that no API gives."""

import re
from datetime import date
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from gpuhound.model.shape import Provisioning

FAMILY_METRIC = "GPUS_PER_GPU_FAMILY"
GLOBAL_GPU_METRIC = "GPUS_ALL_REGIONS"
LOCAL_SSD_GB = 375
_ARM_SERIES = ("a4x", "c4a", "n4a", "t2a")
VCPUS_PER_ATTACHED_GPU = 4


class Gpu(Struct, frozen=True):
    memory_gb: int | None = None
    metric: str | None = None
    quota: Literal["region", "family", "either"] = "region"
    aliases: tuple[str, ...] = ()
    n1: dict[int, tuple[int, int]] = {}
    vws: bool = False
    retires: date | None = None
    ssd_only_in: tuple[str, ...] = ()
    ssd_not_in: tuple[str, ...] = ()
    closed_driver: bool = False
    sku: str | None = None

    @property
    def standard_metric(self) -> str:
        return f"{self.metric}_GPUS"

    @property
    def spot_metric(self) -> str:
        return f"PREEMPTIBLE_{self.metric}_GPUS"

    def retired(self, today: date) -> bool:
        return self.retires is not None and self.retires <= today


class Series(Struct, frozen=True):
    name: str
    machines: str
    gpu: str | None = None
    models: tuple[Provisioning, ...] = ()
    bookings: tuple[str, ...] = ()
    disks: tuple[str, ...] = ()
    nic: str | None = None
    bundled_ssd: bool = False
    ssd_per_gpu: int | None = None
    ssd_most: int | None = None
    ssd_quota: bool = True
    ssd_can_be_saved: bool = True
    cpu_metric: str | None = None
    custom_gb: dict[int, tuple[int, int]] = {}
    fractions: dict[str, float] = {}
    image: str = "deep-learning"
    sku: str | None = None

    def sells(self, model: Provisioning) -> bool:
        if model is Provisioning.RESERVATION_BOUND:
            return "block" in self.bookings
        return model in self.models


class _Table(Struct):
    gpus: dict[str, Gpu]
    series: tuple[Series, ...]
    images: dict[str, str]


_TABLE = msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=_Table)
SERIES = _TABLE.series
IMAGES = _TABLE.images
GPUS = _TABLE.gpus | {
    f"{name}-vws": msgspec.structs.replace(gpu, metric=f"{gpu.metric}_VWS", quota="region", aliases=(), sku=None)
    for name, gpu in _TABLE.gpus.items()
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
