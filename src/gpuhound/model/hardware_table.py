"""What Google's APIs do not tell about GPUs and machine series.

Zones, machine types and limits always come from the API. A GPU that is missing here is still listed, with its quota
unknown. This is Python because parsing a data file would slow every command.
"""

from datetime import date
from typing import Literal

from msgspec import Struct

from gpuhound.model.shape import Provisioning


class Gpu(Struct, frozen=True):
    memory_gb: int | None = None
    metric: str | None = None
    """The stem of its quota metrics: STEM_GPUS and PREEMPTIBLE_STEM_GPUS."""
    quota: Literal["region", "family", "either"] = "region"
    """Where the standard limit stands. "family" is in Cloud Quotas; "either" is where Google's sources disagree."""
    aliases: tuple[str, ...] = ()
    n1: dict[int, tuple[int, int]] = {}
    """If N1 can attach it: for each GPU count, the most vCPUs and the most GB of memory."""
    vws: bool = False
    """Whether it has a "-vws" twin, with metrics of its own."""
    retires: date | None = None
    ssd_only_in: tuple[str, ...] = ()
    ssd_not_in: tuple[str, ...] = ()
    """The zones where it can, or cannot, have local SSD."""
    closed_driver: bool = False
    """NVIDIA's open kernel modules do not drive it."""
    sku: str | None = None
    """How its description starts in the billing catalogue."""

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
    """Those that it is sold under without a reservation."""
    bookings: tuple[str, ...] = ()
    """Ways to reserve it. "request?" is an ordinary future reservation that Google's pages disagree about."""
    disks: tuple[str, ...] = ()
    """Boot disk types. gpuhound takes the first."""
    nic: str | None = None
    bundled_ssd: bool = False
    """Local SSD comes with the machine, and none can be added."""
    ssd_per_gpu: int | None = None
    ssd_most: int | None = None
    """Limits on the local SSDs that can be added."""
    ssd_quota: bool = True
    ssd_can_be_saved: bool = True
    """Whether a stop can keep what is on the local SSD."""
    cpu_metric: str | None = None
    """The CPU quota that it draws on. "?" marks one that may not be enforced."""
    custom_gb: dict[int, tuple[int, int]] = {}
    """For a custom machine type: for each number of vCPUs, the least and the most GB of memory."""
    fractions: dict[str, float] = {}
    image: str = "deep-learning"
    sku: str | None = None
    """How its core and memory descriptions start. Empty where the GPU's price covers them."""

    def sells(self, model: Provisioning) -> bool:
        if model is Provisioning.RESERVATION_BOUND:
            return "block" in self.bookings
        return model in self.models


_PREEMPTIBLE = (Provisioning.SPOT, Provisioning.FLEX_START)
_ANY_MODEL = (Provisioning.STANDARD, *_PREEMPTIBLE)
_HYPERDISK = ("hyperdisk-balanced",)
_A3_DISKS = ("pd-balanced", "pd-ssd", *_HYPERDISK)
_PERSISTENT_DISKS = ("pd-balanced", "pd-ssd", "pd-standard")

BASE_GPUS = {
    "nvidia-vr200": Gpu(memory_gb=288, metric="NVIDIA_VR200_METAL", quota="family"),
    "nvidia-gb300": Gpu(memory_gb=279, metric="NVIDIA_GB300", quota="family"),
    "nvidia-gb200": Gpu(memory_gb=186, metric="NVIDIA_GB200", quota="family"),
    "nvidia-b200": Gpu(memory_gb=180, metric="NVIDIA_B200", quota="family", sku="A4 Nvidia B200"),
    "nvidia-h200-141gb": Gpu(memory_gb=141, metric="NVIDIA_H200", quota="family", sku="H200 141GB GPU"),
    "nvidia-h100-mega-80gb": Gpu(
        memory_gb=80, metric="NVIDIA_H100_MEGA", quota="family", sku="Nvidia H100 (?:80GB (?:Mega|Plus)|Mega 80GB) GPU"
    ),
    "nvidia-h100-80gb": Gpu(memory_gb=80, metric="NVIDIA_H100", quota="family", sku="Nvidia H100 80GB GPU"),
    "nvidia-a100-80gb": Gpu(memory_gb=80, metric="NVIDIA_A100_80GB", sku="Nvidia Tesla A100 80GB GPU"),
    "nvidia-tesla-a100": Gpu(
        memory_gb=40,
        metric="NVIDIA_A100",
        aliases=("a100-40gb", "nvidia-a100-40gb", "40gb"),
        sku="Nvidia Tesla A100 GPU",
    ),
    "nvidia-rtx-pro-6000": Gpu(
        memory_gb=96,
        metric="NVIDIA_RTX_PRO_6000",
        quota="family",
        aliases=("rtxpro6000", "rtx-6000", "rtx6000"),
        vws=True,
        sku="RTX 6000 96GB",
    ),
    "nvidia-l4": Gpu(memory_gb=24, metric="NVIDIA_L4", quota="either", vws=True, sku="Nvidia L4 GPU"),
    "nvidia-tesla-t4": Gpu(
        memory_gb=16,
        metric="NVIDIA_T4",
        aliases=("nvidia-t4",),
        n1={1: (48, 312), 2: (48, 312), 4: (96, 624)},
        vws=True,
        retires=date(2027, 8, 1),
        sku="Nvidia Tesla T4 GPU",
    ),
    "nvidia-tesla-p4": Gpu(
        memory_gb=8,
        metric="NVIDIA_P4",
        aliases=("nvidia-p4",),
        n1={1: (24, 156), 2: (48, 312), 4: (96, 624)},
        vws=True,
        retires=date(2027, 8, 1),
        ssd_only_in=("us-central1-c", "northamerica-northeast1-b"),
        closed_driver=True,
        sku="Nvidia Tesla P4 GPU",
    ),
    "nvidia-tesla-v100": Gpu(
        memory_gb=16,
        metric="NVIDIA_V100",
        aliases=("nvidia-v100",),
        n1={1: (12, 78), 2: (24, 156), 4: (48, 312), 8: (96, 624)},
        ssd_not_in=("us-east1-c",),
        closed_driver=True,
        sku="Nvidia Tesla V100 GPU",
    ),
    "nvidia-tesla-p100": Gpu(
        memory_gb=16,
        metric="NVIDIA_P100",
        n1={1: (16, 104), 2: (32, 208), 4: (96, 624)},
        vws=True,
        retires=date(2026, 9, 15),
    ),
    "nvidia-tesla-k80": Gpu(
        memory_gb=12,
        metric="NVIDIA_K80",
        n1={1: (8, 52), 2: (16, 104), 4: (32, 208), 8: (64, 416)},
        retires=date(2024, 5, 1),
    ),
}
# A machine type belongs to the first whose `machines` matches its whole name.
SERIES = (
    Series(
        name="A5X",
        machines="a5x-.*",
        gpu="nvidia-vr200",
        bookings=("block",),
        disks=_HYPERDISK,
        nic="IDPF",
        bundled_ssd=True,
        image="arm",
    ),
    Series(
        name="A4X Max",
        machines="a4x-maxgpu-.*",
        ssd_can_be_saved=False,
        gpu="nvidia-gb300",
        bookings=("block",),
        disks=_HYPERDISK,
        nic="IDPF",
        bundled_ssd=True,
        image="arm",
    ),
    Series(
        name="A4X",
        machines="a4x-.*",
        ssd_can_be_saved=False,
        gpu="nvidia-gb200",
        bookings=("block",),
        disks=_HYPERDISK,
        nic="GVNIC",
        bundled_ssd=True,
        image="arm",
    ),
    Series(
        name="A4",
        machines="a4-.*",
        gpu="nvidia-b200",
        models=_PREEMPTIBLE,
        bookings=("calendar", "block"),
        disks=_HYPERDISK,
        nic="GVNIC",
        bundled_ssd=True,
        sku="",
    ),
    Series(
        name="A3 Ultra",
        machines="a3-ultragpu-.*",
        gpu="nvidia-h200-141gb",
        models=_PREEMPTIBLE,
        bookings=("calendar", "block"),
        disks=_HYPERDISK,
        nic="GVNIC",
        bundled_ssd=True,
        sku="A3Ultra Instance",
    ),
    Series(
        name="A3 Mega",
        machines="a3-megagpu-.*",
        gpu="nvidia-h100-mega-80gb",
        models=_ANY_MODEL,
        bookings=("on-demand", "request", "calendar", "block"),
        disks=_A3_DISKS,
        nic="GVNIC",
        bundled_ssd=True,
        sku="A3Plus Instance",
    ),
    Series(
        name="A3 High",
        machines="a3-highgpu-[124]g",
        gpu="nvidia-h100-80gb",
        models=_PREEMPTIBLE,
        disks=_A3_DISKS,
        nic="GVNIC",
        bundled_ssd=True,
        sku="A3 Instance",
    ),
    Series(
        name="A3 High",
        machines="a3-highgpu-.*",
        gpu="nvidia-h100-80gb",
        models=_ANY_MODEL,
        bookings=("on-demand", "request", "calendar", "block"),
        disks=_A3_DISKS,
        nic="GVNIC",
        bundled_ssd=True,
        sku="A3 Instance",
    ),
    Series(
        name="A3 Edge",
        machines="a3-edgegpu-.*",
        gpu="nvidia-h100-80gb",
        models=_ANY_MODEL,
        bookings=("on-demand", "request", "calendar", "block"),
        disks=_A3_DISKS,
        nic="GVNIC",
        bundled_ssd=True,
    ),
    Series(
        name="A2 Ultra",
        machines="a2-ultragpu-.*",
        gpu="nvidia-a100-80gb",
        models=_ANY_MODEL,
        bookings=("on-demand", "request?"),
        disks=_PERSISTENT_DISKS,
        bundled_ssd=True,
        cpu_metric="A2_CPUS?",
        sku="A2 Instance",
    ),
    Series(
        name="A2",
        machines="a2-.*",
        gpu="nvidia-tesla-a100",
        models=_ANY_MODEL,
        bookings=("on-demand", "request?"),
        disks=_PERSISTENT_DISKS,
        ssd_most=8,
        cpu_metric="A2_CPUS?",
        sku="A2 Instance",
    ),
    Series(
        name="G4",
        machines="g4-.*",
        ssd_can_be_saved=False,
        gpu="nvidia-rtx-pro-6000",
        models=_ANY_MODEL,
        bookings=("on-demand", "request"),
        disks=_HYPERDISK,
        nic="GVNIC",
        ssd_per_gpu=4,
        ssd_quota=False,
        fractions={"g4-standard-6": 0.125, "g4-standard-12": 0.25, "g4-standard-24": 0.5},
        sku="G4 Instance",
    ),
    Series(
        name="G2",
        machines="g2-.*",
        gpu="nvidia-l4",
        models=_ANY_MODEL,
        bookings=("on-demand", "request?"),
        disks=("pd-balanced", "pd-ssd"),
        ssd_per_gpu=1,
        custom_gb={
            4: (16, 32),
            8: (32, 54),
            12: (48, 54),
            16: (54, 64),
            24: (96, 108),
            32: (96, 128),
            48: (192, 216),
            96: (384, 432),
        },
        image="ubuntu",  # Deep Learning VM images cannot boot G2
        sku="G2 Instance",
    ),
    Series(
        name="N1",
        machines="(n1|custom)-.*",
        models=_ANY_MODEL,
        bookings=("on-demand", "request?"),
        disks=_PERSISTENT_DISKS,
        ssd_most=24,
        cpu_metric="CPUS",
        sku="N1 Predefined Instance",
    ),
)
_DEEP_LEARNING = "common-cu129-ubuntu-2404-nvidia-580"
_UBUNTU = "projects/ubuntu-os-accelerator-images/global/images/family/ubuntu-accelerator-2404"
IMAGES = {
    "deep-learning": f"projects/deeplearning-platform-release/global/images/family/{_DEEP_LEARNING}",
    "ubuntu": f"{_UBUNTU}-amd64-with-nvidia-580",
    "arm": f"{_UBUNTU}-arm64-with-nvidia-580",
}
