"""What writing an edit involves in any dialect."""

import re
from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from gpuhound.dialects.syntax.common import excerpt
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit
from gpuhound.model.hardware import series_of
from gpuhound.model.places import Places
from gpuhound.model.workload import NO_RESERVATION, ReservationRef, Setting, Workload
from gpuhound.services.batch.job import BatchJob, SkipLabel

_LOCAL_SSD = re.compile(r"([0-9]{1,2}) x (NVME|SCSI)")


def local_ssds_in(edit: Edit) -> tuple[int, str]:
    """The count and the interface that an edit asks for."""
    if edit.value in (None, "none"):
        return 0, ""
    if wanted := _LOCAL_SSD.fullmatch(str(edit.value)):
        return int(wanted[1]), wanted[2]
    raise InputError(f"{excerpt(edit.value)} does not describe local SSDs. Write it like '2 x NVME'.")


def inexpressible(edit: Edit, dialect: str, remedy: str = "") -> InputError:
    change = "be changed" if edit.value is None else f"be set to {edit.value}"
    return InputError(f"In {dialect}, the {edit.setting.replace('_', ' ')} cannot {change}.", remedy)


class _Editable(Protocol):
    @property
    def workload(self) -> Workload: ...


_D = TypeVar("_D", bound=_Editable)


def apply_edits(text: _D, edits: Iterable[Edit], apply: Callable[[_D, Edit], _D]) -> _D:
    """Apply those that are not true yet, in an order in which a GPU comes before its count."""
    order = list(Setting)
    for edit in sorted(edits, key=lambda edit: order.index(edit.setting)):
        if not _holds(edit, text.workload):
            text = apply(text, edit)
    return text


def _holds(edit: Edit, workload: Workload) -> bool:
    setting, value, shape, job = (
        edit.setting,
        edit.value,
        workload.shape,
        workload.service if isinstance(workload.service, BatchJob) else None,
    )
    if workload.template and setting in FROM_TEMPLATE and setting not in workload.stated:
        return False
    if setting is Setting.ZONE:
        return workload.places == Places(zones=(str(value),))
    if setting is Setting.RESERVATION:
        named = ReservationRef.parse(str(value)) if value not in (None, NO_RESERVATION) else None
        automatic = named is not None or workload.any_reservation == (value is None)
        return workload.reservation == named and automatic and not workload.ignored_reservation
    if setting is Setting.GPU_COUNT and not shape.gpu and series_of(shape.machine_type).gpu:
        return True  # The machine type brings its own.
    current = {
        Setting.MACHINE_TYPE: shape.machine_type,
        Setting.GPU: shape.gpu,
        Setting.GPU_COUNT: shape.gpu_count,
        Setting.LOCAL_SSD: shape.local_ssd,
        Setting.MIN_CPU_PLATFORM: shape.min_cpu_platform,
        Setting.PLACEMENT: shape.placement,
        Setting.MODEL: workload.model,
        Setting.MAINTENANCE: workload.maintenance,
        Setting.TERMINATION_ACTION: workload.termination_action,
        Setting.DRIVERS: job and job.install_drivers,
        Setting.SKIP_QUOTA_CHECK: job and job.skip_label is SkipLabel.SET,
    }
    return setting in current and current[setting] == value


FROM_TEMPLATE = frozenset(Setting) - {Setting.ZONE, Setting.DRIVERS, Setting.SKIP_QUOTA_CHECK}
