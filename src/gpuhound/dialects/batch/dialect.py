"""Batch job files, as a dialect."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.dialects.batch.emit import emit_job
from gpuhound.dialects.batch.job_file import JobFile, read_job
from gpuhound.dialects.batch.schema import INSTANCE
from gpuhound.dialects.batch.workload import PATHS
from gpuhound.dialects.editing import FROM_TEMPLATE
from gpuhound.dialects.interface import Dialect, Input, Item
from gpuhound.dialects.syntax.document.paths import path_text
from gpuhound.model.findings import Edit, Option, Verdict
from gpuhound.model.hardware import series_of
from gpuhound.model.workload import PREFERRED_DISK, SKIP_QUOTA_LABEL, Setting, Workload
from gpuhound.services.batch.service import UnwrittenJob


class JobDocument(Struct, frozen=True):
    given: Input
    job: JobFile
    names: tuple[str, ...] = ()
    """The job's name, where a command gives it."""

    @property
    def items(self) -> Sequence[Item]:
        workload = replace(self.job.workload, names=self.names or self.job.workload.names)
        in_template = FROM_TEMPLATE | {Setting.ZONE} if workload.template else frozenset()
        item = Item(
            address=self.given.name,
            workload=workload,
            dialect=DIALECT,
            project=self.job.project,
            findings=self.job.findings,
            read_only=in_template,
        )
        return (item,)

    @property
    def written(self) -> Input:
        return replace(self.given, data=self.job.data)

    def edited(self, edits: Mapping[str, Sequence[Edit]]) -> Self:
        return replace(self, job=self.job.edited(edits.get(self.given.name, ())))


class _Batch(Dialect):
    name = "batch"
    vm_settings = ("network", "subnets", "tags", "labels", "boot_disk_type")

    def read(self, given: Input) -> JobDocument:
        return JobDocument(given, read_job(given.data, source=given.name, region=given.location))

    def workload(self, plain: Workload) -> Workload:
        return replace(plain, service=UnwrittenJob(), disks=tuple(replace(disk, image=None) for disk in plain.disks))

    def emit(self, option: Option, workload: Workload) -> str | None:
        if option.placement:
            return None
        asked = (disk.type for disk in workload.disks if disk.boot and disk.type not in (None, PREFERRED_DISK))
        return emit_job(
            option,
            skip_quota_check=option.verdict is Verdict.RESERVED,
            boot_disk_type=next(chain(asked, series_of(option.machine_type).disks), None),
            any_reservation=workload.any_reservation,
            setup=workload.vm_setup,
        )

    def spell(self, edit: Edit) -> str:
        if edit.setting is Setting.SKIP_QUOTA_CHECK:
            return f'Add the top-level label {SKIP_QUOTA_LABEL}: "true" (--fix does)'
        if edit.setting is Setting.DRIVERS:
            return "Set installGpuDrivers: true beside `policy`"
        if not (path := PATHS.get(edit.setting)):
            return str(edit)
        field = path_text(path[len(INSTANCE) :] if path[: len(INSTANCE)] == INSTANCE else path)
        # The field for the address is noExternalIpAddress.
        value = {Setting.ADDRESS: "true", Setting.ZONE: f"zones/{edit.value}"}.get(edit.setting, edit.value)
        return f"Remove {field}" if value is None else f"Set {field} to {value}"


DIALECT = _Batch()
