"""The file that `gcloud ai custom-jobs create --config` takes, or a whole job as the API has it."""

from collections.abc import Mapping
from typing import Any

from gpuhound.dialects.syntax.common import excerpt, machine_named, near_miss, placeholder_in, whole_number
from gpuhound.dialects.syntax.document.file import FILL_IN, DataFile
from gpuhound.dialects.syntax.document.nodes import Repeating
from gpuhound.dialects.syntax.document.paths import KeyPath, path_text, snake, written_path
from gpuhound.dialects.vertex import names
from gpuhound.dialects.vertex.names import IN_POOL, STRATEGY
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, error, warning
from gpuhound.model.setup import place_in
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.workload import RESERVATION_KEY, ReservationRef, Setting
from gpuhound.services.vertex.job import WorkerPool

MOST_POOLS = 20
# The fields of the objects that decide a verdict. A misspelt one must not read as a default.
FIELDS = {
    "CustomJobSpec": "baseOutputDirectory enableDashboardAccess enableWebAccess experiment experimentRun models "
    "network persistentResourceId protectedArtifactLocationId pscInterfaceConfig reservedIpRanges scheduling "
    "serviceAccount tensorboard workerPoolSpecs",
    "WorkerPoolSpec": "containerSpec diskSpec lustreMounts machineSpec nfsMounts pythonPackageSpec replicaCount",
    "MachineSpec": "acceleratorCount acceleratorType gpuPartitionSize machineType reservationAffinity tpuTopology",
    "ReservationAffinity": "key reservationAffinityType values",
    "Scheduling": "disableRetries maxWaitDuration restartJobOnWorkerRestart strategy timeout",
}


class Config:
    """What a file asks for, and what is wrong with the way it is written."""

    def __init__(self, file: DataFile) -> None:
        self.file = file
        self.findings: list[Finding] = []
        self.root: KeyPath = ("jobSpec",) if self._get(("jobSpec",)) is not None else ()
        """Where the job's spec stands."""
        self.unchecked: str | None = None
        """What the job runs on, if that is nothing that can be checked."""
        self._object(self.root, "CustomJobSpec")
        self._object((*self.root, "scheduling"), "Scheduling")
        strategy = self._enum((*self.root, *STRATEGY), names.STRATEGIES)
        self.model = names.MODELS.get(strategy or "", Provisioning.STANDARD)
        _, missing, resource = written_path(file.root.value, (*self.root, "persistentResourceId"))
        if resource and not missing:
            self.unchecked = names.PERSISTENT

    def pools(self) -> dict[KeyPath, WorkerPool]:
        """By where each stands, without the empty ones that only keep a place."""
        path = (*self.root, "workerPoolSpecs")
        listed = self._get(path)
        count = len(listed) if isinstance(listed, list) else int(listed is not None)
        if count > MOST_POOLS:
            raise self.file.error(path, f"there are more than {MOST_POOLS} worker pools.", "Vertex AI takes four.")
        places = [(*path, index) for index in range(count)]
        if not (places and self._get(places[0])):
            self._invalid(path, "The job has no first worker pool.", "Add one, with a machineSpec.")
        found = ((place, self._pool(place)) for place in places if self._get(place))
        return {place: pool for place, pool in found if pool}

    def _pool(self, place: KeyPath) -> WorkerPool | None:
        paths = {setting: (*place, *path) for setting, path in IN_POOL.items()}
        if not (self._object(place, "WorkerPoolSpec") and self._object((*place, "machineSpec"), "MachineSpec")):
            return None
        if not (machine := machine_named(self._text(paths[Setting.MACHINE_TYPE]))):
            self._invalid((*place, "machineSpec"), "The worker pool has no machine type.", "Add machineType.")
            return None
        if names.is_tpu(machine) or names.is_tpu(self._get(paths[Setting.GPU])):
            self.unchecked = "TPUs"
        gpu, count = self._gpus(paths[Setting.GPU], paths[Setting.GPU_COUNT])
        affinity, target = self._affinity(paths[Setting.RESERVATION])
        paths[Setting.MODEL] = (*self.root, *STRATEGY)
        return WorkerPool(
            shape=Shape(machine_type=machine, gpu=gpu, gpu_count=count),
            replicas=self._count((*place, "replicaCount")) or 1,
            reservation=ReservationRef.parse(target) if target else None,
            reservation_zone=place_in(target or ""),
            any_reservation=affinity == "ANY_RESERVATION",
            stated={setting: self.file.line_of(path) for setting, path in paths.items() if self._get(path)},
        )

    def _gpus(self, type_path: KeyPath, count_path: KeyPath) -> tuple[str | None, int]:
        written, count = self._get(type_path), self._count(count_path)
        enum = _named(written, names.ACCELERATORS)
        if written is not None and not enum:
            self._invalid(type_path, *names.unknown_accelerator(written))
            enum = names.meant_accelerator(written)
        if not (enum and enum.startswith("NVIDIA")):
            if count and (written is None or enum == names.ACCELERATORS[0]):
                self._invalid(count_path, "The pool has an acceleratorCount but no type.", "Add acceleratorType.")
            return None, 0
        if not count:
            edits = (Edit(Setting.GPU_COUNT, 1, safe=False),)
            self._invalid(type_path, "The pool has an acceleratorType but no count.", "", edits=edits)
        return names.gpu_of(enum), count or 1

    def _affinity(self, path: KeyPath) -> tuple[str | None, str | None]:
        """Its type, and the reservation that it names."""
        if not self._object(path, "ReservationAffinity"):
            return None, None
        kind = self._enum((*path, "reservationAffinityType"), names.AFFINITIES)
        target = self._text((*path, "values", 0))
        if kind != "SPECIFIC_RESERVATION":
            if target:
                message = f"The reservation {excerpt(target)} does not count, because the affinity is not specific."
                remedy = "Set reservationAffinityType to SPECIFIC_RESERVATION."
                self.findings.append(warning(codes.RESERVATION_IGNORED, message, remedy, line=self.file.line_of(path)))
            return kind, None
        if not target or self._text((*path, "key")) != RESERVATION_KEY:
            remedy = f"Set key to {RESERVATION_KEY}, and values to the reservation's path."
            self._invalid(path, "A specific reservation is named by a key and a value.", remedy)
        return kind, target

    def _get(self, path: KeyPath) -> Any:
        _, missing, value = written_path(self.file.root.value, path)
        if placeholder := placeholder_in(value):
            raise self.file.error(path, f"{path_text(path)} holds the unfilled placeholder {placeholder}.", FILL_IN)
        return None if missing else value

    def _object(self, path: KeyPath, message: str) -> bool:
        """False if it is there, and is no object."""
        value, fields = self._get(path), FIELDS[message].split()
        if value is not None and not isinstance(value, dict):
            self._invalid(path, f"{path_text(path)} must hold fields, not {excerpt(value)}.", "Correct it.")
            return False
        for key in value.repeated if isinstance(value, Repeating) else ():
            twice = f"{excerpt(key)} is given twice, and the last one counts."
            self.findings.append(
                warning(codes.VERTEX_INVALID, twice, "Keep one.", line=self.file.line_of((*path, key)))
            )
        known = {*fields, *map(snake, fields)}
        for key in [key for key in value or () if key not in known][:MOST_POOLS]:
            self._unknown_key((*path, key), fields)
        return True

    def _unknown_key(self, path: KeyPath, fields: list[str]) -> None:
        """One that resembles no field may be newer than gpuhound."""
        key, said = str(path[-1]), f"Vertex AI has no field {path_text(path)}."
        home = next((name for name, own in FIELDS.items() if snake(key) in snake(own).split()), None)
        if meant := near_miss(snake(key).replace("_", ""), [field.lower() for field in fields]):
            self._invalid(path, said, f"Did you mean {next(field for field in fields if field.lower() == meant)}?")
        elif home:
            self._invalid(path, said, f"It belongs in the {home}.")
        else:
            remedy = "Remove it, unless it is newer than gpuhound."
            self.findings.append(warning(codes.VERTEX_INVALID, said, remedy, line=self.file.line_of(path)))

    def _text(self, path: KeyPath) -> str | None:
        value = self._get(path)
        if value is not None and not isinstance(value, str):
            self._invalid(path, f"{path_text(path)} must be text, not {excerpt(value)}.", "Correct it.")
        return value if isinstance(value, str) else None

    def _count(self, path: KeyPath) -> int:
        value = self._get(path)
        # A job that went through a protobuf Struct has only floats.
        number = whole_number(int(value) if isinstance(value, float) and value.is_integer() else value or 0)
        if number is None or number < 0:
            self._invalid(path, f"{path_text(path)} must be a whole number, not {excerpt(value)}.", "Correct it.")
        return max(number or 0, 0)

    def _enum(self, path: KeyPath, choices: Mapping[int, str]) -> str | None:
        value = self._get(path)
        if (name := _named(value, choices)) is None and value is not None:
            remedy = f"Use one of {', '.join(list(choices.values())[1:])}."
            self._invalid(path, f"{path_text(path)} cannot be {excerpt(value)}.", remedy)
        return name

    def _invalid(self, path: KeyPath, message: str, remedy: str, **facts: Any) -> None:
        self.findings.append(error(codes.VERTEX_INVALID, message, remedy, line=self.file.line_of(path), **facts))


def _named(value: object, choices: Mapping[int, str]) -> str | None:
    return choices.get(value) if type(value) is int else str(value) if value in choices.values() else None
