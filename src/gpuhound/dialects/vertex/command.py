"""`gcloud ai custom-jobs create`, whose worker pools stand in its flags or in its config file."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.dialects.call import Call
from gpuhound.dialects.editing import inexpressible
from gpuhound.dialects.interface import Document, Input, Item
from gpuhound.dialects.syntax.common import machine_named
from gpuhound.dialects.syntax.document.file import read_data
from gpuhound.dialects.syntax.document.paths import written_path
from gpuhound.dialects.syntax.flags import Flag, count, filled
from gpuhound.dialects.vertex import names
from gpuhound.dialects.vertex.config import Config
from gpuhound.dialects.vertex.dialect import DIALECT
from gpuhound.dialects.vertex.document import job_item, read_config
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit, Finding, error, warning
from gpuhound.model.shape import Shape
from gpuhound.model.workload import Setting
from gpuhound.services.vertex.job import WorkerPool

_POOL = "--worker-pool-spec"
_KEYS = {
    Setting.MACHINE_TYPE: "machine-type",
    Setting.GPU: "accelerator-type",
    Setting.GPU_COUNT: "accelerator-count",
}


class _CommandDocument(Struct, frozen=True):
    given: Input
    items: Sequence[Item]

    @property
    def written(self) -> Input:
        return self.given

    def edited(self, edits: Mapping[str, Sequence[Edit]]) -> Self:
        for edit in edits.get(self.given.name, ()):
            raise inexpressible(edit, _POOL, "Move the worker pools into the --config file, and drop that flag.")
        return self


def read_create(call: Call) -> Document:
    flags, include = call.flags, call.given.include
    region = flags.text("--region") or call.setting("ai/region") or call.given.location
    path, specs = flags.text("--config"), flags.every(_POOL)
    file = replace(include(path), location=region) if path and include else None
    persistent = flags.last("--persistent-resource-id")
    if not (specs or persistent):
        if not file:
            raise InputError("The command has no worker pool to check.", f"Give --config FILE, or {_POOL}.")
        return replace(read_config(DIALECT, file), for_gcloud=True)
    config = Config(read_data(file.data, file.name) if file else read_data(b"{}", call.given.name))
    config.findings += _dropped(config) if specs else ()
    pools = [pool for spec in specs if (pool := _pool(spec, config))]
    if persistent:
        config.unchecked = names.PERSISTENT
    elif not specs[0].value:
        config.findings.append(error(codes.COMMAND_INVALID, f"The first {_POOL} is empty.", "Give it a machine-type."))
    given = replace(call.given, words=flags.words, location=region)
    item = job_item(DIALECT, given, config, pools, for_gcloud=True)
    # A line of the config file would be taken for one of the script.
    return _CommandDocument(given, (replace(item, findings=tuple(replace(each, line=None) for each in item.findings)),))


def _dropped(config: Config) -> Iterator[Finding]:
    """The flag takes the place of all the file's pools, and no key of it names a reservation."""
    if written_path(config.file.root.value, (*config.root, "workerPoolSpecs"))[1]:
        return
    for pool in Config(config.file).pools().values():
        if pool.reservation or pool.any_reservation:
            name = pool.reservation.name if pool.reservation else None
            message = (
                f"{_POOL} replaces every pool of {config.file.name}, so gcloud silently drops "
                f"{f'the reservation {name}' if name else 'the reservation affinity'}."
            )
            remedy = f"Remove {_POOL}, and describe the pools in the file."
            yield warning(codes.RESERVATION_IGNORED, message, remedy, reservation=name)


def _pool(spec: Flag, config: Config) -> WorkerPool | None:
    def invalid(message: str, remedy: str) -> None:
        config.findings.append(error(codes.COMMAND_INVALID, message, remedy))

    if not (pairs := spec.pairs):
        return None
    machine, enum, gpus = (filled(_POOL, pairs.get(key, "")) for key in _KEYS.values())
    if gpus and not enum:
        invalid(f"{_POOL} has an accelerator-count but no type.", "Add accelerator-type.")
    if enum and enum not in names.ACCELERATORS.values():
        invalid(*names.unknown_accelerator(enum))
        enum = names.meant_accelerator(enum) or ""
    if names.is_tpu(enum) or names.is_tpu(machine):
        config.unchecked = "TPUs"
    if not machine:
        invalid(f"{_POOL} has no machine-type.", "Add it as KEY=VALUE.")
        return None
    gpu = names.gpu_of(enum) if enum.startswith("NVIDIA") else None
    gpu_count = count("accelerator-count", gpus or "1") if gpu else 0
    if gpu and not gpu_count:
        invalid(f"{_POOL} has an accelerator-type and a count of 0.", "Give a count, or remove the type.")
    return WorkerPool(
        shape=Shape(machine_type=machine_named(machine), gpu=gpu, gpu_count=gpu_count),
        replicas=count("replica-count", pairs.get("replica-count") or "1") or 1,
        stated={setting: 0 for setting, key in _KEYS.items() if key in pairs},
    )
