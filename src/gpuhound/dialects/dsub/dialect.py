"""dsub commands, as a dialect."""

import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import asdict, replace

from gpuhound.dialects.batch.job_file import job_workload
from gpuhound.dialects.call import Call, CommandDocument, Syntax
from gpuhound.dialects.dsub import job, lint
from gpuhound.dialects.dsub.flags import FLAGS, parsed, without
from gpuhound.dialects.dsub.tasks import count_tasks
from gpuhound.dialects.editing import inexpressible
from gpuhound.dialects.interface import Dialect, Item
from gpuhound.dialects.syntax.common import excerpt
from gpuhound.dialects.syntax.flags import Flags
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit, Finding, Option, Verdict, warning
from gpuhound.model.places import region_of
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.commands import Remedy
from gpuhound.model.text.names import region_name
from gpuhound.model.workload import SKIP_QUOTA_LABEL, Disk, Setting, Workload
from gpuhound.services.batch.engines import EngineJob, unwritten_job
from gpuhound.services.batch.job import job_of

_SPELLINGS = {
    Setting.MACHINE_TYPE: "--machine-type",
    Setting.GPU: "--accelerator-type",
    Setting.GPU_COUNT: "--accelerator-count",
    Setting.IMAGE: "--boot-disk-image",
    Setting.BOOT_DISK_SIZE: "--boot-disk-size",
    Setting.NETWORK: "--subnetwork",
    Setting.ACCOUNT: "--service-account",
}
_LABEL = f"--label {SKIP_QUOTA_LABEL}=true"
_FEWER_TASKS = "Submit fewer tasks at a time, with --tasks FILE M-N."
_REMEDIES = {
    (codes.BATCH_LOCATION, Setting.ZONE): "Keep --regions or --zones to one region, and name it with --location too.",
    (codes.BATCH_PARTIAL_FIT, Setting.PARALLELISM): f"The others wait their turn. {_FEWER_TASKS}",
    (codes.BATCH_QUOTA_PRECHECK, Setting.RESERVATION): f"{_FEWER_TASKS} Once they fit the free slots, add {_LABEL}.",
    (codes.BATCH_SKIP_LABEL, Setting.SKIP_QUOTA_CHECK): f"Remove {_LABEL}.",
    (codes.BATCH_TASK_SIZE, Setting.MACHINE_TYPE): "Take a larger machine.",
    (codes.BATCH_ZONE_UNPINNED, Setting.ZONE): "Give --zones with the reservation's zone alone.",
    (codes.RESERVATION_MODEL, Setting.MODEL): "Remove --preemptible.",
    (codes.MODEL_UNSUPPORTED, Setting.MODEL): "dsub has only standard VMs, and Spot VMs with --preemptible.",
}


def _read(call: Call) -> Workload:
    flags = call.flags
    if (provider := flags.text("--provider") or "google-batch") != "google-batch":
        raise InputError(f"dsub's provider {excerpt(provider)} makes no Batch job.", "Only google-batch is checked.")
    workload = job_workload(job.batch_job(flags), region_name(job.region(flags)))
    service = EngineJob(**asdict(job_of(workload)), engine="dsub")
    return replace(workload, service=replace(service, task_count=count_tasks(call) or 1))


def _lint(call: Call, workload: Workload) -> Iterator[Finding]:
    yield from lint.refusals(call.flags)
    yield from lint.surprises(call.flags, workload)
    if count_tasks(call) is None:
        message = "The tasks file was not read, so only one task was checked."
        yield warning(codes.SCRIPT_ASSUMED, message, "Give --tasks a local copy of it.")


def _edited(flags: Flags, edit: Edit) -> Flags:
    setting, value = edit.setting, edit.value
    match setting:
        case Setting.GPU | Setting.GPU_COUNT if not value:
            return flags.without(_SPELLINGS[Setting.GPU], _SPELLINGS[Setting.GPU_COUNT])
        case Setting.MACHINE_TYPE:
            return flags.without("--min-cores", "--min-ram").with_value(value, _SPELLINGS[setting])
        case _ if setting in _SPELLINGS:
            return flags.with_value(value, _SPELLINGS[setting])
        case Setting.ZONE:
            flags = without(flags, "--regions", "--zones").with_value(region_of(str(value)), "--location")
            return flags.with_value(value, "--zones")
        case Setting.MODEL if value in (Provisioning.STANDARD, Provisioning.SPOT):
            return flags.without("--preemptible").with_switch(*["--preemptible"] * (value == Provisioning.SPOT))
        case Setting.ADDRESS:
            return flags.with_switch("--use-private-address")
        case Setting.DRIVERS:
            return flags.with_value("true", "--install-gpu-drivers")
        case Setting.SKIP_QUOTA_CHECK:
            return Flags([*flags.words, *_LABEL.split()], FLAGS)
    raise inexpressible(edit, "a dsub command", "Submit a Batch job without dsub.")


class _Dsub(Dialect):
    name = "dsub"

    def workload(self, plain: Workload) -> Workload:
        disks = Disk(job.BOOT_DISK_GB, job.DISK_TYPE, boot=True), Disk(job.DATA_DISK_GB, job.DISK_TYPE)
        return replace(plain, service=unwritten_job(self.name, plain), disks=disks)

    def emit(self, option: Option, workload: Workload) -> str:
        settings = {
            Setting.ZONE: option.zone,
            Setting.MACHINE_TYPE: option.machine_type,
            Setting.GPU: option.gpu,
            Setting.GPU_COUNT: option.gpu_count,
            Setting.MODEL: option.provisioning_model,
            Setting.ADDRESS: not workload.external_address,
            Setting.SKIP_QUOTA_CHECK: option.verdict is Verdict.RESERVED,
        }
        flags = Flags(["dsub", "--provider", "google-batch", "--project", option.project], FLAGS)
        for setting, value in settings.items():
            flags = _edited(flags, Edit(setting, value)) if value else flags
        return shlex.join(
            [*flags.words, "--logging", "gs://BUCKET/logs", "--image", "IMAGE", "--command", "nvidia-smi"]
        )

    def spell(self, edit: Edit) -> str:
        try:
            words = _edited(Flags((), FLAGS), edit).words
        except InputError:
            return f"dsub has no setting for this: {str(edit).lower()}. Submit a Batch job without dsub"
        return f"Set {' '.join(words)}" if words else f"Remove {_SPELLINGS.get(edit.setting, '--preemptible')}"

    def remedy(self, finding: Finding) -> Remedy:
        own = finding.setting and not finding.edits and _REMEDIES.get((finding.code, finding.setting))
        return own or super().remedy(finding)


class _Document(CommandDocument, frozen=True):
    @property
    def items(self) -> Sequence[Item]:
        return [replace(item, project=self.call.flags.text("--project")) for item in super().items]


def read_command(call: Call) -> CommandDocument:
    call = replace(call, flags=parsed(call.flags.words))
    return _Document(Syntax(DIALECT, _read, lambda flags, _, edit: _edited(flags, edit), _lint), call, _read(call))


DIALECT = _Dsub()
