"""Vertex AI's names for settings and their values. Its client libraries write enums as numbers."""

from gpuhound.dialects.syntax.common import excerpt
from gpuhound.dialects.syntax.document.paths import KeyPath
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.model.workload import Setting

ACCELERATORS = {
    0: "ACCELERATOR_TYPE_UNSPECIFIED",
    1: "NVIDIA_TESLA_K80",
    2: "NVIDIA_TESLA_P100",
    3: "NVIDIA_TESLA_V100",
    4: "NVIDIA_TESLA_P4",
    5: "NVIDIA_TESLA_T4",
    6: "TPU_V2",
    7: "TPU_V3",
    8: "NVIDIA_TESLA_A100",
    9: "NVIDIA_A100_80GB",
    10: "TPU_V4_POD",
    11: "NVIDIA_L4",
    12: "TPU_V5_LITEPOD",
    13: "NVIDIA_H100_80GB",
    14: "NVIDIA_H100_MEGA_80GB",
    15: "NVIDIA_H200_141GB",
    16: "NVIDIA_B200",
    17: "NVIDIA_GB200",
    18: "NVIDIA_RTX_PRO_6000",
}
AFFINITIES = dict(enumerate(("TYPE_UNSPECIFIED", "NO_RESERVATION", "ANY_RESERVATION", "SPECIFIC_RESERVATION")))
STRATEGIES = {0: "STRATEGY_UNSPECIFIED", 1: "ON_DEMAND", 2: "LOW_COST", 3: "STANDARD", 4: "SPOT", 6: "FLEX_START"}
MODELS = {"LOW_COST": Provisioning.SPOT, "SPOT": Provisioning.SPOT, "FLEX_START": Provisioning.FLEX_START}
PERSISTENT = "a persistent resource"
IN_POOL: dict[Setting, KeyPath] = {
    Setting.MACHINE_TYPE: ("machineSpec", "machineType"),
    Setting.GPU: ("machineSpec", "acceleratorType"),
    Setting.GPU_COUNT: ("machineSpec", "acceleratorCount"),
    Setting.RESERVATION: ("machineSpec", "reservationAffinity"),
}
STRATEGY: KeyPath = ("scheduling", "strategy")


def is_tpu(machine_or_accelerator: object) -> bool:
    name = ACCELERATORS.get(machine_or_accelerator) if type(machine_or_accelerator) is int else machine_or_accelerator
    return str(name).startswith(("TPU", "tpu", "ct", "cloud-tpu"))


def enum_of(gpu: object) -> str:
    return str(gpu).upper().replace("-", "_")


def gpu_of(enum: str) -> str:
    return enum.lower().replace("_", "-")


def meant_accelerator(written: object) -> str | None:
    """The enum for Compute Engine's name of a GPU, or for one that was put together wrongly."""
    words = set(gpu_of(str(written)[:100]).split("-"))
    models = {enum: short_gpu(gpu_of(enum)).split("-") for enum in ACCELERATORS.values() if enum.startswith("NVIDIA")}
    near = [enum for enum, own in models.items() if own[0] in words]
    return min(near, key=lambda enum: len(words ^ set(gpu_of(enum).split("-"))), default=None)


def unknown_accelerator(written: object) -> tuple[str, str]:
    """A message and its remedy."""
    meant = meant_accelerator(written)
    remedy = f"Write {meant}." if meant else "Use a name such as NVIDIA_L4 or NVIDIA_TESLA_T4."
    return f"Vertex AI has no accelerator {excerpt(written)}.", remedy
