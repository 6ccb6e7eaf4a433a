"""What a VM is made of, as far as a reservation cares."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct


class Provisioning(StrEnum):
    STANDARD = "STANDARD"
    SPOT = "SPOT"
    FLEX_START = "FLEX_START"
    RESERVATION_BOUND = "RESERVATION_BOUND"

    @property
    def preemptible(self) -> bool:
        """Draws on preemptible quota and consumes no reservation."""
        return self in (Provisioning.SPOT, Provisioning.FLEX_START)

    @property
    def label(self) -> str:
        return "Spot" if self is Provisioning.SPOT else self.lower().replace("_", "-")


class Shape(Struct, frozen=True, kw_only=True, cache_hash=True):
    """A VM, template, job, app or reservation, reduced to what must match."""

    machine_type: str | None = None
    gpu: str | None = None
    gpu_count: int = 0
    local_ssds: int = 0
    """Disks of 375 GB beyond those that come with the machine type."""
    local_ssd_interface: str | None = None
    """NVME or SCSI."""
    min_cpu_platform: str | None = None
    placement: str | None = None
    """Resource policies, with commas. Their names do not show which is the one for placement."""

    @property
    def local_ssd(self) -> str:
        return f"{self.local_ssds} x {self.local_ssd_interface}" if self.local_ssds else "none"

    def __str__(self) -> str:
        gpus = f" + {self.gpu_count} x {short_gpu(self.gpu)}" if self.gpu else ""
        return f"{self.machine_type or 'any machine'}{gpus}"


def extras(shape: Shape) -> list[str]:
    """What it has beyond a machine type and GPUs, which is all that many services can ask for."""
    present = {
        "extra local SSD": shape.local_ssds,
        "a CPU platform": shape.min_cpu_platform,
        "a placement policy": shape.placement,
    }
    return [name for name, value in present.items() if value]


def short_gpu(name: str) -> str:
    """A short spelling that selects this GPU alone when used as a pattern."""
    short = name.removeprefix("nvidia-").removeprefix("tesla-")
    return "a100-40gb" if short == "a100" else short


def last_segment(url: str) -> str:
    return url.rpartition("/")[2]


def policy_names(paths: Iterable[str]) -> str | None:
    return ",".join(map(last_segment, paths)) or None


def cpu_platform(text: str | None) -> str | None:
    """None for each of Google's ways to say that any platform will do."""
    return None if (text or "").lower() in ("", "automatic", "any cpu platform") else text
