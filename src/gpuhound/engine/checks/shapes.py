"""Do the machine type, GPUs and disks go together?"""

from collections.abc import Iterator

from gpuhound.engine.interface import RequestCase, Unread, check
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error, note, warning
from gpuhound.model.hardware import Series, base_gpu, gpu_facts, series_of, series_with
from gpuhound.model.project.resources import MachineType
from gpuhound.model.project.snapshot import CUSTOM_MACHINE, Part, Snapshot
from gpuhound.model.scope import command_in
from gpuhound.model.shape import Shape, short_gpu
from gpuhound.model.text.words import either
from gpuhound.model.vm import MOST_DISK_GB
from gpuhound.model.workload import PREFERRED_DISK, Setting, Workload


@check(RequestCase, reads=[Part.MACHINE_TYPES], unread=Unread.PARTIAL, per_kind=True)
def hardware_goes_together(case: RequestCase) -> Iterator[Finding]:
    workload, shape, snapshot = case.workload, case.workload.shape, case.snapshot
    series, machine = series_of(shape.machine_type), snapshot.machine(shape.machine_type)
    if shape.gpu:
        yield from _retirement(shape.gpu, snapshot)
        yield from _gpu_fit(shape, shape.gpu, series, machine, snapshot)
    if machine and CUSTOM_MACHINE.fullmatch(machine.name):
        yield from _custom_size(machine, series)
    yield from _local_ssds(shape, series)
    if workload.booking is None:
        yield from _disks(workload, series)


@check(RequestCase)
def disks_are_not_too_large(case: RequestCase) -> Iterator[Finding]:
    for disk in case.workload.disks:
        if disk.size_gb > MOST_DISK_GB:
            message = f"A disk holds at most {MOST_DISK_GB:,} GB (64 TB), not {disk.size_gb:,} GB."
            yield error(codes.INVALID_SHAPE, message, "Make it smaller, or use several.", setting=Setting.DISKS)


def gpu_counts(gpu: str, snapshot: Snapshot) -> list[int]:
    machines = snapshot.machine_types.values()
    return sorted(gpu_facts(gpu).n1 or {machine.gpu_count for machine in machines if machine.gpu == base_gpu(gpu)})


def _retirement(gpu: str, snapshot: Snapshot) -> Iterator[Finding]:
    facts = gpu_facts(gpu)
    if facts.retired(snapshot.taken_at.date()):
        types = command_in(snapshot, "types")
        yield error(codes.NOT_OFFERED, f"{gpu} was retired on {facts.retires}.", types, setting=Setting.GPU)
    elif facts.retires:
        yield note(codes.GPU_RETIRING, f"Google retires {gpu} on {facts.retires}.", setting=Setting.GPU)


def _gpu_fit(
    shape: Shape, gpu: str, series: Series, machine: MachineType | None, snapshot: Snapshot
) -> Iterator[Finding]:
    counts, homes = gpu_counts(gpu, snapshot), [each.name for each in series_with(gpu)]
    brought = (machine and machine.gpu) or series.gpu
    name, count = shape.machine_type, shape.gpu_count
    if name and (brought != base_gpu(gpu) if brought else homes and series.name not in homes):
        where = f"{gpu} goes with {either(sorted(set(homes)))} machines." if homes else ""
        what = f"comes with {brought}" if brought else f"cannot take {gpu}"
        yield error(codes.INVALID_SHAPE, f"{name} {what}.", where, setting=Setting.MACHINE_TYPE)
    elif machine and machine.gpu and machine.gpu_count != count:
        message = f"{name} comes with {machine.gpu_count} x {gpu}, not {count}."
        yield error(codes.INVALID_SHAPE, message, "Change the count or the machine type.", setting=Setting.GPU_COUNT)
    elif counts and count and count not in counts:
        message = f"No VM has {count} x {gpu}: it comes in counts of {either(counts)}."
        nearest = min(counts, key=lambda each: (abs(each - count), each))
        yield error(codes.INVALID_SHAPE, message, f"Ask for {short_gpu(gpu)}:{nearest}.", setting=Setting.GPU_COUNT)
    elif machine and (limits := gpu_facts(gpu).n1.get(count)):
        vcpus, memory_gb = limits
        if machine.vcpus > vcpus or machine.memory_mb > memory_gb * 1024:
            message = f"With {count} x {gpu} a VM has at most {vcpus} vCPUs and {memory_gb} GB; {name} has more."
            yield error(
                codes.INVALID_SHAPE,
                message,
                "Choose a smaller machine type or more GPUs.",
                setting=Setting.MACHINE_TYPE,
            )
    if fraction := series.fractions.get(name or ""):
        message = f"{name} has 1/{1 / fraction:g} of a GPU, and needs a vGPU driver and a service account."
        yield warning(codes.FRACTIONAL_GPU, message, "g4-standard-48 has a whole one.", setting=Setting.MACHINE_TYPE)


def _custom_size(machine: MachineType, series: Series) -> Iterator[Finding]:
    gigabytes, vcpus, remedy = machine.memory_mb / 1024, machine.vcpus, "Change its size."
    if (bounds := series.custom_gb.get(vcpus)) and not bounds[0] <= gigabytes <= bounds[1]:
        message = f"With {vcpus} vCPUs, a custom {series.name} machine has {bounds[0]} to {bounds[1]} GB of memory."
        yield error(codes.INVALID_SHAPE, message, remedy, setting=Setting.MACHINE_TYPE)
    too_much = gigabytes > 6.5 * vcpus and not machine.name.endswith("-ext")
    if series.name == "N1" and ((vcpus > 1 and vcpus % 2) or gigabytes < 0.89 * vcpus or too_much):
        message = "A custom N1 machine should have one vCPU or an even number, and 0.9 to 6.5 GB for each."
        yield warning(codes.INVALID_SHAPE, message, remedy, setting=Setting.MACHINE_TYPE)


def _local_ssds(shape: Shape, series: Series) -> Iterator[Finding]:
    most = series.ssd_most
    if series.ssd_per_gpu and shape.gpu_count:
        most = int(series.ssd_per_gpu * series.fractions.get(shape.machine_type or "", shape.gpu_count))
    if most is not None and shape.local_ssds > most:
        message = f"{shape.machine_type} takes at most {most} local SSDs, not {shape.local_ssds}."
        yield error(codes.INVALID_SHAPE, message, "Ask for fewer.", setting=Setting.LOCAL_SSD)


def _disks(workload: Workload, series: Series) -> Iterator[Finding]:
    for disk in workload.disks:
        # The table lists boot disk types; a data disk may also be another kind of Hyperdisk.
        checked = disk.type and (disk.boot or disk.type in ("pd-standard", "pd-balanced", "pd-ssd"))
        if checked and series.disks and disk.type not in (*series.disks, PREFERRED_DISK):
            role = "boot from" if disk.boot else "attach"
            message = f"{series.name} machines cannot {role} {disk.type}."
            level = warning if series.name == "N1" else error  # N1's list is not confirmed
            yield level(codes.INVALID_SHAPE, message, f"Use {either(series.disks)}.", setting=Setting.DISKS)
