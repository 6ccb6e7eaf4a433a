"""From a GPU and perhaps a count to the shapes that could carry it."""

from msgspec.structs import replace

from gpuhound.engine.checks.booking import future_modes
from gpuhound.engine.interface import service_of
from gpuhound.model.hardware import VCPUS_PER_ATTACHED_GPU, base_gpu, gpu_facts, series_of
from gpuhound.model.project.resources import MachineType, Reservation
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.shape import Shape
from gpuhound.model.workload import Workload


def default_shapes(gpu: str, count: int | None, like: Workload, snapshot: Snapshot) -> list[Shape]:
    """Shapes with one GPU count, the preferred first. A zone takes the first that it offers."""
    base = replace(like.shape, gpu=gpu)
    if base.machine_type:
        machine = snapshot.machine(base.machine_type)
        return [snapshot.complete(replace(base, gpu_count=count or (machine and machine.gpu_count) or 1))]
    if counts := gpu_facts(gpu).n1:
        vcpus = VCPUS_PER_ATTACHED_GPU * (count if count in counts else 1)
        return [replace(base, machine_type=f"n1-standard-{vcpus}", gpu_count=count or 1)]
    machines = [each for each in snapshot.machine_types.values() if each.gpu == base_gpu(gpu) and _is_plain(each)]
    machines.sort(
        key=lambda each: (
            not is_sold(each.name, like),
            each.gpu_count,
            each.vcpus,
            "edge" in each.name,
            each.name,
        )
    )
    count = count or (machines[0].gpu_count if machines else 1)
    shapes = [replace(base, machine_type=each.name, gpu_count=count) for each in machines if each.gpu_count == count]
    return [snapshot.complete(shape) for shape in shapes] or [replace(base, gpu_count=count)]


def shape_for_zone(shapes: list[Shape], zone: str, snapshot: Snapshot) -> Shape:
    if len(shapes) == 1:
        return shapes[0]
    machines = ((shape, snapshot.machine(shape.machine_type)) for shape in shapes)
    return next((shape for shape, machine in machines if machine and zone in machine.zones), shapes[0])


def can_adopt(reservation: Reservation, gpu: str, count: int | None, like: Workload) -> bool:
    """Whether the reservation's shape answers a request that leaves the rest open."""
    held, wanted = reservation.shape, like.shape
    if held.gpu != gpu or count not in (None, held.gpu_count) or wanted.machine_type not in (None, held.machine_type):
        return False
    if held.machine_type in series_of(held.machine_type).fractions and not (wanted.machine_type or like.reservation):
        return False
    if like.template:  # its disks and platform are not ours to change
        return (held.local_ssd, held.min_cpu_platform) == (wanted.local_ssd, wanted.min_cpu_platform)
    return not service_of(like).cannot_ask_for(held)


def _is_plain(machine: MachineType) -> bool:
    return not machine.name.endswith("-nolssd") and machine.name not in series_of(machine.name).fractions


def is_sold(machine_type: str | None, like: Workload) -> bool:
    series = series_of(machine_type)
    if like.booking:
        return bool(future_modes(series)) if like.booking.future else "on-demand" in series.bookings
    return series.sells(like.model)
