"""What gcloud or Google refuses in a command for Compute Engine, beyond what the table of flags shows."""

from collections.abc import Iterator, Sequence
from itertools import chain

from gpuhound.dialects.call import Call
from gpuhound.dialects.gcloud.setup import is_on
from gpuhound.dialects.syntax.common import excerpt, placeholder_in
from gpuhound.dialects.syntax.flags import Flag, Flags, gigabytes
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error, warning
from gpuhound.model.hardware import LOCAL_SSD_GB
from gpuhound.model.shape import last_segment
from gpuhound.model.text.names import LABEL_RULE, NAME_RULE, is_label, is_resource_name
from gpuhound.model.text.words import either
from gpuhound.model.workload import Setting, Workload

_EXCLUSIVE = [
    ("--machine-type", "--custom-cpu"),
    ("--max-run-duration", "--termination-time"),
    *(("--network-interface", name) for name in ("--address", "--network", "--private-network-ip", "--subnet")),
]
_NEEDS = {
    "--image-project": ("--image", "--image-family"),
    "--instance-termination-action": ("--provisioning-model", "--max-run-duration", "--termination-time"),
}
_OF_THE_BOOT_DISK = (
    "--image",
    "--boot-disk-size",
    "--boot-disk-type",
    "--boot-disk-device-name",
    "--boot-disk-kms-key",
)
_LOCAL_SSD_SIZES = (LOCAL_SSD_GB, 3000, 6000)
_MOST_NAMES_SHOWN = 3


def lint(call: Call, workload: Workload) -> Iterator[Finding]:
    flags = call.flags
    of_vms = chain(_vm_refusals(flags), _disk_refusals(flags), _bulk_refusals(flags, workload))
    own = _booking_refusals(flags, workload) if workload.booking else of_vms
    for message, remedy in (*_refusals(flags), *own):
        yield error(codes.COMMAND_INVALID, message, remedy)
    names = () if Setting.NAME in workload.unknown else workload.names or map(last_segment, call.names)
    for name in [name for name in names if not is_resource_name(name)][:_MOST_NAMES_SHOWN]:
        yield error(codes.COMMAND_INVALID, f"{excerpt(str(name))} is not a valid name.", NAME_RULE)
    if flags.last("--source-machine-image"):
        message = "The machine image may bring GPUs, disks or an affinity that the command does not show."
        yield warning(codes.UNREADABLE, message, "Check a command that spells them out instead.")


def _refusals(flags: Flags) -> Iterator[tuple[str, str]]:
    for name in ("--count", "--vm-count", "--total-count"):
        if flags.count(name) == 0:
            yield f"{name} is 0.", "Ask for at least one VM."
    if any(flag.pairs.get("interface", "NVME").upper() not in ("NVME", "SCSI") for flag in flags.every("--local-ssd")):
        yield "--local-ssd has no such interface.", "Use NVME or SCSI."


def _bulk_refusals(flags: Flags, workload: Workload) -> Iterator[tuple[str, str]]:
    vms, names = workload.vms, workload.names
    if (workload.min_vms or 0) > vms:
        yield f"--min-count is {workload.min_vms}, and only {vms} are asked for.", "Lower it."
    if flags.last("--predefined-names") and Setting.NAME not in workload.unknown and len(names) != vms:
        yield f"--count is {vms}, and --predefined-names has {len(names)}.", "Remove --count."
    for flag in _known(flags.every("--name-pattern")[-1:]):
        if not is_resource_name(flag.text.replace("#", "1")):
            yield f"{excerpt(flag.text)} gives no valid names.", NAME_RULE


def _vm_refusals(flags: Flags) -> Iterator[tuple[str, str]]:
    for one, other in _EXCLUSIVE:
        if flags.last(one) and flags.last(other):
            yield f"gcloud does not take {one} with {other}.", "Keep one of them."
    for name, needed in _NEEDS.items():
        if flags.last(name) and not flags.last(*needed):
            yield f"gcloud needs {either(needed)} with {name}.", "Add it."
    for key, value in (part for flag in _known(flags.every("--labels")) for part in flag.parts):
        if not is_label(key, value or ""):
            yield f"{excerpt(f'{key}={value}')} is not a valid label.", LABEL_RULE
    for tag, _ in (part for flag in _known(flags.every("--tags")[-1:]) for part in flag.parts):
        if not is_resource_name(tag):
            yield f"{excerpt(str(tag))} is not a valid network tag.", NAME_RULE
    affinity = flags.text("--reservation-affinity") or ""
    if affinity.lower().startswith("specific") and not flags.last("--reservation"):
        yield f"--reservation-affinity={affinity} names no reservation.", "Add --reservation."


def _disk_refusals(flags: Flags) -> Iterator[tuple[str, str]]:
    if any("count" in flag.pairs for flag in flags.every("--local-ssd")):
        yield "A VM's --local-ssd takes no count.", "Repeat the flag for each disk."
    sizes = (gigabytes(flag.name, flag.pairs.get("size"), LOCAL_SSD_GB) for flag in flags.every("--local-ssd"))
    if any(size not in _LOCAL_SSD_SIZES for size in sizes):
        yield f"A local SSD holds {LOCAL_SSD_GB} GB.", "Leave out its size, and repeat the flag for each disk."
    boots = [flag for flag in flags.every("--disk", "--create-disk") if is_on(flag.pairs.get("boot"))]
    if boots and (second := boots[1] if boots[1:] else flags.last(*_OF_THE_BOOT_DISK)):
        yield f"{boots[0].name} gives the boot disk, so gcloud does not take {second.name}.", "Keep one of them."


def _known(flags: Sequence[Flag]) -> Iterator[Flag]:
    return (flag for flag in flags if flag.value and not placeholder_in(flag.value))


def _booking_refusals(flags: Flags, workload: Workload) -> Iterator[tuple[str, str]]:
    if workload.booking and workload.booking.future and not flags.last("--total-count"):
        yield "A future reservation needs --total-count.", "Add it."
    if any(not {"interface", "size"} <= flag.pairs.keys() for flag in flags.every("--local-ssd")):
        yield "For a reservation, --local-ssd needs both interface and size.", "Add the missing key."
