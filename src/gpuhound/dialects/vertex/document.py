"""A custom job's config file as a document: its one item, and edits to it."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.dialects.editing import inexpressible
from gpuhound.dialects.interface import Dialect, Input, Item
from gpuhound.dialects.syntax.document.file import DataFile, read_data
from gpuhound.dialects.syntax.document.paths import KeyPath, with_value, without, written_path
from gpuhound.dialects.vertex.config import Config
from gpuhound.dialects.vertex.names import IN_POOL, STRATEGY, enum_of
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit, error, unique, warning
from gpuhound.model.shape import Provisioning
from gpuhound.model.workload import NO_RESERVATION, RESERVATION_KEY, Setting
from gpuhound.services.vertex.job import WorkerPool
from gpuhound.services.vertex.service import custom_job, leading


class JobDocument(Struct, frozen=True):
    dialect: Dialect
    given: Input
    file: DataFile
    for_gcloud: bool = False
    """It is a command's --config."""

    @property
    def items(self) -> Sequence[Item]:
        config = Config(self.file)
        pools = list(config.pools().values())
        return (job_item(self.dialect, self.given, config, pools, self.for_gcloud),)

    @property
    def written(self) -> Input:
        return replace(self.given, data=self.file.data)

    def edited(self, edits: Mapping[str, Sequence[Edit]]) -> Self:
        file = self.file
        for edit in edits.get(self.given.name, ()):
            file = file.rewritten(_edited(Config(file), edit), edit)
        return replace(self, file=file)


def read_config(dialect: Dialect, given: Input) -> JobDocument:
    file = read_data(given.data, given.name)
    homes = (("workerPoolSpecs",), ("jobSpec",))
    if all(written_path(file.root.value, home)[1] for home in homes):
        message = f"{given.name} is not a Vertex AI custom job: it has no workerPoolSpecs or jobSpec at its top."
        raise InputError(message, "Give the file that `gcloud ai custom-jobs create --config` takes.")
    return JobDocument(dialect, given, file)


def job_item(dialect: Dialect, given: Input, config: Config, pools: Sequence[WorkerPool], for_gcloud: bool) -> Item:
    findings = list(config.findings)
    if config.root:
        message = "gcloud's --config takes only what is under jobSpec, and would send this nested."
        remedy = "For gcloud, keep what is under jobSpec. The API itself takes the job as it is."
        line = config.file.line_of(config.root)
        findings.append((error if for_gcloud else warning)(codes.VERTEX_INVALID, message, remedy, line=line))
    if config.unchecked:
        findings.append(
            warning(codes.UNREADABLE, f"The job runs on {config.unchecked}, which gpuhound does not check.")
        )
    workload = custom_job(pools, config.model, given.location) if pools and not config.unchecked else None
    return Item(address=given.name, workload=workload, dialect=dialect, findings=unique(findings))


def _edited(config: Config, edit: Edit) -> Any:
    """An edit is made in every pool that has GPUs, so those have to be alike."""
    data, pools = config.file.root.value, config.pools()
    first = leading(list(pools.values()))
    if edit.setting is Setting.ZONE:  # the reservation's path holds it
        return data
    if edit.setting is Setting.MODEL:
        strategy = edit.value if Provisioning(str(edit.value)).preemptible else Provisioning.STANDARD
        return data if strategy == config.model else with_value(data, (*config.root, *STRATEGY), strategy)
    alike = [place for place, pool in pools.items() if pool.shape == first.shape]
    named = {pool.reservation and pool.reservation.name for pool in pools.values()} - {None}
    if edit.setting not in IN_POOL:
        raise inexpressible(edit, "a Vertex AI job")
    if len(named) > 1 or any(pool.shape.gpu for place, pool in pools.items() if place not in alike):
        raise inexpressible(edit, "a job whose worker pools differ", "Make this change by hand.")
    for place in alike:
        data = _edited_pool(data, place, edit)
    return data


def _edited_pool(data: Any, place: KeyPath, edit: Edit) -> Any:
    path, value = (*place, *IN_POOL[edit.setting]), edit.value
    match edit.setting:
        case Setting.GPU | Setting.GPU_COUNT if not value:
            return without(without(data, (*place, *IN_POOL[Setting.GPU])), (*place, *IN_POOL[Setting.GPU_COUNT]))
        case Setting.GPU:
            return with_value(data, path, enum_of(value))
        case Setting.RESERVATION if value == NO_RESERVATION:
            return without(data, path)
        case Setting.RESERVATION if value is None:
            data = without(without(data, (*path, "key")), (*path, "values"))
            return with_value(data, (*path, "reservationAffinityType"), "ANY_RESERVATION")
        case Setting.RESERVATION:
            fields = {"reservationAffinityType": "SPECIFIC_RESERVATION", "key": RESERVATION_KEY, "values": [value]}
            for name, item in fields.items():
                data = with_value(data, (*path, name), item)
            return data
    return with_value(data, path, value)
