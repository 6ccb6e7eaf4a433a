"""Findings about the way in which a gcloud command is written."""

from collections.abc import Iterator, Sequence

from gpuhound.dialects.gcloud.compute import TEMPLATE
from gpuhound.dialects.syntax.common import excerpt, placeholder_in
from gpuhound.dialects.syntax.flags import Flags
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error, warning
from gpuhound.model.shape import last_segment
from gpuhound.model.text.names import NAME_RULE, is_resource_name
from gpuhound.model.workload import Booking, Workload

_MACHINE = ("--machine-type", TEMPLATE)
_RESERVATION_NEEDS = [("--vm-count",), _MACHINE]
_FUTURE_NEEDS = [("--total-count",), _MACHINE, ("--start-time",), ("--end-time", "--duration")]
_EXCLUSIVE = [
    ("--machine-type", "--custom-cpu"),
    ("--zone", "--region"),
    ("--max-run-duration", "--termination-time"),
    ("--end-time", "--duration"),
    ("--delete-at-time", "--delete-after-duration"),
]
_RESERVATION_KEYS = {"--accelerator": {"count", "type"}, "--local-ssd": {"interface", "size"}}


def lint(flags: Flags, workload: Workload, names: Sequence[str]) -> Iterator[Finding]:
    own = _booking_refusals(flags, workload.booking) if workload.booking else _vm_refusals(flags)
    for message, remedy in (*_refusals(flags), *own):
        yield error(codes.COMMAND_INVALID, message, remedy)
    # A word after a flag that gpuhound does not know may be its value, so only a lone word is surely the name.
    if len(names) == 1 and not placeholder_in(names[0]) and not is_resource_name(last_segment(names[0])):
        yield error(codes.COMMAND_INVALID, f"{excerpt(names[0])} is not a valid name.", NAME_RULE)
    if flags.last("--source-machine-image"):
        message = "The machine image may bring GPUs, disks or an affinity that the command does not show."
        yield warning(codes.UNREADABLE, message, "Check a command that spells them out instead.")


def _refusals(flags: Flags) -> Iterator[tuple[str, str]]:
    """What gcloud refuses before it calls Google, and what to do about it."""
    for one, other in _EXCLUSIVE:
        if flags.last(one) and flags.last(other):
            yield f"gcloud does not take {one} with {other}.", "Keep one of them."
    for name in ("--count", "--vm-count", "--total-count"):
        if flags.count(name) == 0:
            yield f"{name} is 0.", "Ask for at least one VM."


def _vm_refusals(flags: Flags) -> Iterator[tuple[str, str]]:
    affinity = flags.text("--reservation-affinity") or ""
    if affinity.lower().startswith("specific") and not flags.last("--reservation"):
        yield f"--reservation-affinity={affinity} names no reservation.", "Add --reservation."
    if any("count" in flag.pairs for flag in flags.every("--local-ssd")):
        yield "A VM's --local-ssd takes no count.", "Repeat the flag for each disk."


def _booking_refusals(flags: Flags, booking: Booking) -> Iterator[tuple[str, str]]:
    for needed in _FUTURE_NEEDS if booking.future else _RESERVATION_NEEDS:
        if not flags.last(*needed):
            yield f"gcloud needs {' or '.join(needed)} here.", "Add it."
    for name, keys in _RESERVATION_KEYS.items():
        if any(not keys <= flag.pairs.keys() for flag in flags.every(name)):
            yield (
                f"For a reservation, {name} needs both {' and '.join(sorted(keys))}.",
                "Add the missing key.",
            )
