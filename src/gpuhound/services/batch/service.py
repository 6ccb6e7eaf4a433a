"""Batch, as the maker of a job's VMs."""

from collections.abc import Callable
from typing import Any, ClassVar

from msgspec.structs import replace

from gpuhound.engine.interface import Check
from gpuhound.model.errors import InputError
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.workload import Workload
from gpuhound.services.batch.checks import CHECKS, can_consume_shared
from gpuhound.services.batch.job import (
    BatchJob,
    cannot_boot_from_default,
    location_regions,
    queues_like_flex_start,
    vm_count,
)


class Batch(BatchJob, frozen=True, kw_only=True):
    direct: ClassVar[bool] = False
    chooses_zone: ClassVar[bool] = True
    time_limit_setting = "taskSpec.maxRunDuration"
    limits_each_vm: ClassVar[bool] = False
    exact_placement: ClassVar[bool] = True
    create_permission: ClassVar[tuple[str, str] | None] = ("batch.jobs.create", "roles/batch.jobsEditor")
    image_project: ClassVar[str | None] = "batch-custom-image"

    @property
    def home_region(self) -> str | None:
        return self.region

    @property
    def checks(self) -> tuple[Check[Any], ...]:
        return CHECKS

    @property
    def flags(self) -> dict[str, object]:
        return {"emit": "batch"}

    def with_defaults(self, workload: Workload, setting: Callable[[str], str | None]) -> Workload:
        region = self.region or setting("batch/location") or next(iter(location_regions(self)), None)
        if not region:
            raise InputError("The job's region is not known.", "Pass <--location REGION>.")
        return replace(workload, service=replace(self, region=region))

    def machine_types(self, workload: Workload) -> tuple[str, ...]:
        return super().machine_types(workload) + self.machine_choices

    def variants(self, workload: Workload, snapshot: Snapshot) -> list[Workload]:
        shapes = (replace(workload.shape, machine_type=name) for name in self.machine_choices)
        return [replace(workload, shape=shape) for shape in shapes] or [workload]

    def resolved(self, workload: Workload, snapshot: Snapshot) -> Workload:
        machine_type, disks = workload.shape.machine_type, workload.disks
        if cannot_boot_from_default(self, machine_type):  # such a job is reported to have run, so it only warns
            disks = tuple(replace(disk, type=None) if disk.boot else disk for disk in disks)
        vms = vm_count(self, snapshot.machine(machine_type))
        return super().resolved(replace(workload, vms=vms, disks=disks), snapshot)

    def purchase_model(self, workload: Workload) -> Provisioning:
        return Provisioning.FLEX_START if queues_like_flex_start(workload) else workload.model

    def cannot_ask_for(self, shape: Shape) -> list[str]:
        return ["a placement policy"] if shape.placement else []


class UnwrittenJob(Batch, frozen=True, kw_only=True):
    """The job that `find` is to write. It has no tasks or settings to check yet."""

    @property
    def checks(self) -> tuple[Check[Any], ...]:
        return (can_consume_shared,)

    def purchase_model(self, workload: Workload) -> Provisioning:
        return workload.model
