"""Verily Workbench's `wb app create gcp`."""

import re
import shlex
from collections.abc import Iterator

from gpuhound.dialects.call import Call, Syntax
from gpuhound.dialects.editing import inexpressible
from gpuhound.dialects.interface import Dialect
from gpuhound.dialects.syntax.common import excerpt, machine_named, near_miss, place_named
from gpuhound.dialects.syntax.flags import Flags, gigabytes
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, Option, warning
from gpuhound.model.places import Places
from gpuhound.model.shape import Shape, extras, last_segment
from gpuhound.model.text.names import NEW_NAME
from gpuhound.model.workload import NO_RESERVATION, Disk, ReservationRef, Setting, Workload
from gpuhound.services.workbench import APP_DISKS, App, as_app

_SPELLINGS = {
    Setting.MACHINE_TYPE: ("--machine-type",),
    Setting.GPU: ("--accelerator-type",),
    Setting.GPU_COUNT: ("--accelerator-core-count",),
    Setting.ZONE: ("--zone", "--location"),
    Setting.RESERVATION: ("--reservation-uri",),
}
_MOST_FLAGS = 50


def read_app(call: Call) -> Workload:
    flags = call.flags
    machine_type, gpu, gpu_count, place, reservation = (flags.text(*names) for names in _SPELLINGS.values())
    gpu = gpu and last_segment(gpu).lower().replace("_", "-")  # Workbench's older tools write NVIDIA_TESLA_T4.
    gpus = 0 if not gpu else flags.count("--accelerator-core-count") if gpu_count else 1
    place = place_named(place)
    is_zone = re.search(r"[0-9]-\w+$", place) or not flags.last("--location")
    return Workload(
        service=App(workspace=flags.text("--workspace")),
        shape=Shape(machine_type=machine_named(machine_type), gpu=gpu if gpus else None, gpu_count=gpus or 0),
        places=Places.parse(zones=place) if is_zone else Places.parse(place),
        reservation=ReservationRef.parse(reservation) if reservation else None,
        disks=tuple(_disk(flags, default) for default in APP_DISKS),
        stated={setting: 0 for setting, names in _SPELLINGS.items() if flags.last(*names)},
    )


def _disk(flags: Flags, default: Disk) -> Disk:
    role = "boot" if default.boot else "data"
    size = f"--{role}-disk-size"
    size_gb = gigabytes(size, flags.text(size), default.size_gb)
    return Disk(size_gb, flags.text(f"--{role}-disk-type"), boot=default.boot)


def lint_app(call: Call, workload: Workload) -> Iterator[Finding]:
    """No list of wb's flags is published, so only those that look like one that decides are doubted."""
    known = [name for names in _SPELLINGS.values() for name in names]
    for name in list(dict.fromkeys(flag.name for flag in call.flags.all if flag.name not in known))[:_MOST_FLAGS]:
        if near_miss(name, known) or name.startswith(("--accelerator", "--gpu", "--machine", "--reservation")):
            message = f"gpuhound does not know the flag {excerpt(name)[1:-1]}, so it was not counted."
            yield warning(codes.UNREADABLE, message, f"It knows {', '.join(known)}.")


def edit_app(flags: Flags, workload: Workload, edit: Edit) -> Flags:
    setting, value = edit.setting, edit.value
    if setting in (Setting.GPU, Setting.GPU_COUNT) and not value:
        return flags.without(*_SPELLINGS[Setting.GPU], *_SPELLINGS[Setting.GPU_COUNT])
    counts_nothing = setting is Setting.GPU_COUNT and Setting.GPU not in workload.stated
    if setting not in _SPELLINGS or value == NO_RESERVATION or counts_nothing:
        raise inexpressible(edit, "a Workbench app")
    flags = flags.with_value(value, *_SPELLINGS[setting])
    if setting is Setting.GPU and Setting.GPU_COUNT not in workload.stated:
        return flags.with_value(1, *_SPELLINGS[Setting.GPU_COUNT])
    return flags


def emit_app(option: Option, name: str) -> list[str]:
    """The command for an app that runs as this option. Workbench wants the GPU named on every series."""
    values = (option.machine_type, option.gpu, option.gpu_count, option.zone, option.target)
    flags = [f"{names[0]}={value}" for names, value in zip(_SPELLINGS.values(), values, strict=True) if value]
    return ["wb", "app", "create", "gcp", f"--id={name}", "--app-config=jupyter-lab", *flags]


class _Wb(Dialect):
    name = "wb"

    def workload(self, plain: Workload) -> Workload:
        return as_app(plain)

    def emit(self, option: Option, workload: Workload) -> str | None:
        return None if extras(option) else shlex.join(emit_app(option, NEW_NAME))

    def spell(self, edit: Edit) -> str:
        if not (names := _SPELLINGS.get(edit.setting)):
            return str(edit)
        return f"Remove {names[0]}" if edit.value is None else f"Set {names[0]}={edit.value}"


DIALECT = _Wb()
APP = Syntax(DIALECT, read_app, edit_app, lint_app)
