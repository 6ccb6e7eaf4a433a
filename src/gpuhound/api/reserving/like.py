"""`--like`: the workload that a reservation is to match."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from gpuhound.api.checking.inputs import file_input
from gpuhound.api.common.inventory import vm_named
from gpuhound.api.common.pipeline import Pipeline
from gpuhound.cloud.source import Source
from gpuhound.dialects.batch.job_file import read_job
from gpuhound.engine.assess import resolved
from gpuhound.engine.explain import like_vm
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding, warning
from gpuhound.model.places import Places
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import TYPES
from gpuhound.model.workload import Workload


def model_workload(source: Source, like: str | os.PathLike[str], places: Places) -> Workload:
    """Of a Batch job file, or else of the VM of that name."""
    path = Path(like)
    is_file = path.suffix or len(path.parts) > 1 or os.path.isfile(path)  # noqa: PTH113 (Path's raises on long names)
    model = _of_job(source, path) if is_file else _of_vm(source, str(like), places)
    if model.model.preemptible:
        raise InputError(
            f"{like} is {model.model.label}, and such VMs consume no reservation.",
            "Make it standard, or give the shape with <--gpu> or <--machine-type>.",
        )
    return model


def obstacles(model: Workload, like: str, name: str, *, specific: bool) -> Iterator[Finding]:
    """What keeps the model out of a reservation of its own shape."""
    if specific and not (model.reservation and model.reservation.name == name):
        names = f"names {model.reservation}" if model.reservation else "names no reservation"
        yield warning(codes.RESERVATION_NOT_NAMED, f"{like} {names}, so it will not consume this one.", f"Name {name}.")
    elif not specific and not model.may_consume:
        yield warning(codes.RESERVATION_IGNORED, f"{like} is set to consume no reservation.", "Let it consume any.")


def _of_job(source: Source, path: Path) -> Workload:
    job = Pipeline(source).resolve(read_job(file_input(path).data, source=str(path)).workload)
    if not job.shape.machine_type or job.shape.placement:
        raise InputError(f"No reservation can match {path}: it needs a machineType, and no compact placement.")
    # How many VMs the tasks need depends on the size of the machine.
    return resolved(job, source.survey(Needs(parts=TYPES, machine_types=(job.shape.machine_type,))))


def _of_vm(source: Source, name: str, places: Places) -> Workload:
    """The places choose between VMs of one name, but the VM need not be in them."""
    vm = None
    if places:
        with contextlib.suppress(InputError):
            vm = vm_named(source, name, places)
    vm = vm or vm_named(source, name, Places())
    return like_vm(vm)
