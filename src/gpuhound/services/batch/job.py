"""A Batch job's own settings, and how many VMs they come to."""

import math
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from gpuhound.engine.interface import Service
from gpuhound.model.hardware import series_of
from gpuhound.model.places import region_of
from gpuhound.model.project.resources import MachineType
from gpuhound.model.shape import Provisioning, last_segment
from gpuhound.model.workload import Workload


class SkipLabel(StrEnum):
    """How a job carries the label that skips Batch's quota pre-check."""

    ABSENT = "absent"
    SET = "set"
    NOT_A_STRING = "not-a-string"
    MISPLACED = "misplaced"


class BatchJob(Service, frozen=True, kw_only=True):
    """`service.Batch` adds what Batch does with these."""

    region: str | None = None
    """Where the job is submitted."""
    allowed_locations: tuple[str, ...] = ()
    """As written: regions/R or zones/Z."""
    task_count: int = 1
    parallelism: int | None = None
    tasks_per_node: int | None = None
    cpu_milli: int = 2000
    memory_mib: int = 2000
    in_order: bool = False
    install_drivers: bool | None = None
    """None when the job does not say."""
    custom_image: bool = False
    default_boot_disk: bool = False
    """It leaves the type of the boot disk to Batch."""
    skip_label: SkipLabel = SkipLabel.ABSENT
    machine_choices: tuple[str, ...] = ()
    """The machine types of an instance flexibility policy, best rank first."""


class SubmittedJob(Struct, frozen=True, kw_only=True):
    name: str
    uid: str
    region: str
    state: str
    created_at: datetime | None
    updated_at: datetime | None
    events: tuple[str, ...]
    """Oldest first."""
    engine: str | None
    """The workflow engine that wrote the job."""
    workload: Workload


MOST_PARALLEL_TASKS = 5000


MOST_TASKS_PER_VM = 20


def tasks_at_once(job: BatchJob) -> int:
    return 1 if job.in_order else max(1, min(job.task_count, job.parallelism or MOST_PARALLEL_TASKS))


def tasks_per_vm(job: BatchJob, machine: MachineType | None) -> int:
    """Batch's own formula leaves out memory and rounding; this errs towards more VMs."""
    fitting = 1
    if machine:
        fitting = min(machine.vcpus * 1000 // max(1, job.cpu_milli), machine.memory_mb // max(1, job.memory_mib))
    return max(1, min(job.tasks_per_node or fitting, MOST_TASKS_PER_VM, tasks_at_once(job)))


def vm_count(job: BatchJob, machine: MachineType | None) -> int:
    return math.ceil(tasks_at_once(job) / tasks_per_vm(job, machine))


def location_regions(job: BatchJob) -> list[str]:
    places = ((entry.startswith("zones/"), last_segment(entry)) for entry in job.allowed_locations)
    return sorted({region_of(name) if is_zone else name for is_zone, name in places})


def queues_like_flex_start(workload: Workload) -> bool:
    is_a3 = series_of(workload.shape.machine_type).name.startswith("A3")
    return is_a3 and workload.model is Provisioning.STANDARD and not workload.may_consume


def cannot_boot_from_default(job: BatchJob, machine_type: str | None) -> bool:
    disks = series_of(machine_type).disks
    return bool(job.default_boot_disk and disks and "pd-balanced" not in disks)


def job_of(workload: Workload) -> BatchJob:
    assert isinstance(workload.service, BatchJob)
    return workload.service
