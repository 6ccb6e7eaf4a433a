"""What the dialects share: placeholders, and the bookkeeping of edits."""

import re
from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit
from gpuhound.model.hardware import series_of
from gpuhound.model.places import Places
from gpuhound.model.shape import Provisioning, last_segment
from gpuhound.model.workload import NO_RESERVATION, ReservationRef, Setting, SkipLabel, Workload

_PLACEHOLDER = re.compile(
    r"""\$\{[^}\n]{0,100}\} | \$\([^)\n]{0,100}\)? | \$\w{1,100} | `[^`\n]{1,100}`
    | <[A-Za-z][^<>\n]{0,100}> | \{\{[^{}\n]{1,100}\}\}""",
    re.X,
)
_LOCAL_SSD = re.compile(r"([0-9]{1,2}) x (NVME|SCSI)")


def placeholder_in(value: object) -> str | None:
    """The first thing that a shell, a template engine or a person was meant to fill in."""
    found = _PLACEHOLDER.search(value) if isinstance(value, str) else None
    return found[0] if found else None


def is_text(text: str) -> bool:
    """False for what cannot be printed or sent: stray bytes in an argument, or half of an escaped pair."""
    return not re.search("[\ud800-\udfff]", text)


def excerpt(value: object) -> str:
    """A value as a message can afford to show it."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def whole_number(value: object) -> int | None:
    """An int64, given as a number or in digits."""
    if isinstance(value, str) and re.fullmatch(r"\s*[-+]?[0-9]{1,19}\s*", value):
        value = int(value)
    return value if type(value) is int and abs(value) < 2**63 else None


def machine_named(text: str | None) -> str | None:
    """From a name or a URL."""
    name = last_segment(text or "")
    if re.search(r"custom-(?:0+-|[0-9]{1,9}-0+\b)", name):
        raise InputError(f"The machine type {excerpt(name)} has no vCPUs or no memory.")
    return name or None


def provisioning_named(name: str) -> Provisioning | None:
    name = name.upper().replace("-", "_")
    return Provisioning.SPOT if name == "PREEMPTIBLE" else Provisioning.__members__.get(name)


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


class _Dialect(Protocol):
    @property
    def workload(self) -> Workload: ...


_D = TypeVar("_D", bound=_Dialect)


def apply_edits(dialect: _D, edits: Iterable[Edit], apply: Callable[[_D, Edit], _D]) -> _D:
    """Apply those that are not true yet, in an order in which a GPU comes before its count."""
    order = list(Setting)
    for edit in sorted(edits, key=lambda edit: order.index(edit.setting)):
        if not _holds(edit, dialect.workload):
            dialect = apply(dialect, edit)
    return dialect


def _holds(edit: Edit, workload: Workload) -> bool:
    setting, value, shape, job = edit.setting, edit.value, workload.shape, workload.batch
    if workload.template and setting in _FROM_TEMPLATE and setting not in workload.stated:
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


_FROM_TEMPLATE = frozenset(Setting) - {Setting.ZONE, Setting.DRIVERS, Setting.SKIP_QUOTA_CHECK}
