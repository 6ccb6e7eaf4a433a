"""Write edits back into a gcloud command."""

from gpuhound.dialects.editing import inexpressible, local_ssds_in
from gpuhound.dialects.gcloud.compute import CUSTOM_MACHINE, SPELLINGS
from gpuhound.dialects.syntax.flags import Flags
from gpuhound.model.findings import Edit
from gpuhound.model.hardware import LOCAL_SSD_GB
from gpuhound.model.workload import NO_RESERVATION, Setting, Workload

_HARDWARE = (
    Setting.MACHINE_TYPE,
    Setting.GPU,
    Setting.GPU_COUNT,
    Setting.LOCAL_SSD,
    Setting.MIN_CPU_PLATFORM,
    Setting.PLACEMENT,
)


def edit_gcloud(flags: Flags, workload: Workload, edit: Edit) -> Flags:
    if edit.setting is Setting.ZONE and edit.value:
        return flags.without("--region", "--location-policy").with_value(edit.value, "--zone")
    if edit.setting not in _HARDWARE:
        if workload.booking:
            raise inexpressible(edit, "a command that makes a reservation")
        return _edit_scheduling(flags, workload, edit)
    # A flag can override what a VM's template says, but not take it away.
    removes = edit.value in (None, 0, "none")
    if workload.template and (workload.booking or (removes and edit.setting not in workload.stated)):
        remedy = f"Make a copy of {workload.template} with that change."
        raise inexpressible(edit, "a command that uses an instance template", remedy)
    return _edit_hardware(flags, workload, edit)


def _edit_hardware(flags: Flags, workload: Workload, edit: Edit) -> Flags:
    value = edit.value
    match edit.setting:
        case Setting.MACHINE_TYPE:
            return flags.without(*CUSTOM_MACHINE).with_value(value, "--machine-type")
        case Setting.LOCAL_SSD:
            count, interface = local_ssds_in(edit)
            disk = f"interface={interface.lower()},size={LOCAL_SSD_GB}"
            return flags.with_values([disk if workload.booking else f"interface={interface}"] * count, "--local-ssd")
        case Setting.PLACEMENT if value and workload.booking:
            return flags.with_value(f"placement={value}", "--resource-policies")
        case Setting.PLACEMENT | Setting.MIN_CPU_PLATFORM:
            return flags.with_value(value, *SPELLINGS[edit.setting])
    return with_accelerator(flags, edit)


def with_accelerator(flags: Flags, edit: Edit) -> Flags:
    """For an edit of the GPU or of its count."""
    if not edit.value:
        return flags.without("--accelerator")
    if not ((accelerator := flags.last("--accelerator")) or edit.setting is Setting.GPU):
        raise inexpressible(edit, "a command without --accelerator")
    pairs = accelerator.pairs if accelerator else {"type": "", "count": "1"}
    pairs["type" if edit.setting is Setting.GPU else "count"] = str(edit.value)
    return flags.with_value(",".join(map("=".join, pairs.items())), "--accelerator")


def with_reservation(flags: Flags, value: object) -> Flags:
    if value in (None, NO_RESERVATION):
        return flags.without("--reservation").with_value("none" if value else None, "--reservation-affinity")
    if (flags.value("--reservation-affinity") or "").lower() != "specific":
        flags = flags.with_value("specific", "--reservation-affinity")
    return flags.with_value(value, "--reservation")


def _edit_scheduling(flags: Flags, workload: Workload, edit: Edit) -> Flags:
    value = edit.value
    match edit.setting:
        case Setting.MODEL:
            return flags.without("--preemptible").with_value(value, "--provisioning-model")
        case Setting.RESERVATION if value is None and workload.template:  # its own affinity has to be overridden
            return flags.without("--reservation").with_value("any", "--reservation-affinity")
        case Setting.RESERVATION:
            return with_reservation(flags, value)
        case Setting.MAINTENANCE | Setting.TERMINATION_ACTION:
            return flags.with_value(value, *SPELLINGS[edit.setting])
    raise inexpressible(edit, "a gcloud command")
