"""How large a VM is."""

from gpuhound.model.hardware import gpu_facts, series_of
from gpuhound.model.shape import Shape


def gpu_memory(shape: Shape) -> int | None:
    """In GB, over all its GPUs. None if it has none, or one that the hardware table lacks."""
    cards = series_of(shape.machine_type).fractions.get(shape.machine_type or "", shape.gpu_count)
    return round(cards * (gpu_facts(shape.gpu).memory_gb or 0)) or None


def is_oversized(shape: Shape, memory: int) -> bool:
    """Whether half as many GPUs would have this much memory."""
    return shape.gpu_count // 2 * (gpu_facts(shape.gpu).memory_gb or 0) >= memory
