"""Nextflow's configuration for Batch, which is written and not read."""

from msgspec.structs import replace

from gpuhound.dialects.interface import Dialect
from gpuhound.model.findings import Option, Verdict
from gpuhound.model.places import region_of
from gpuhound.model.shape import Provisioning
from gpuhound.model.workload import SKIP_QUOTA_LABEL, Workload
from gpuhound.services.batch.engines import unwritten_job


class _Nextflow(Dialect):
    name = "nextflow"

    def workload(self, plain: Workload) -> Workload:
        return replace(plain, service=unwritten_job(self.name, plain))

    def emit(self, option: Option, workload: Workload) -> str:
        """`accelerator` is given for every series, since only some get their drivers from the machine type."""
        google = {
            "project": _text(option.project),
            "location": _text(region_of(option.zone)),
            "batch.allowedLocations": f"[{_text(f'zones/{option.zone}')}]",
            "batch.spot": str(option.provisioning_model is Provisioning.SPOT).lower(),
            "batch.usePrivateAddress": "" if workload.external_address else "true",
        }
        process = {
            "executor": _text("google-batch"),
            "machineType": _text(option.machine_type),
            "accelerator": f"[request: {option.gpu_count}, type: {_text(option.gpu)}]",
            "maxForks": str(workload.vms),
            "resourceLabels": f"[{_text(SKIP_QUOTA_LABEL)}: 'true']" * (option.verdict is Verdict.RESERVED),
        }
        return "\n".join(
            [
                *(f"google.{name} = {value}" for name, value in google.items() if value),
                "process {",
                "    withLabel: gpu {",
                *(f"        {name} = {value}" for name, value in process.items() if value),
                "    }",
                "}",
            ]
        )


def _text(value: object) -> str:
    """Groovy expands nothing between single quotes."""
    return "'" + str(value).replace("\\", "\\\\").replace("'", "\\'") + "'"


DIALECT = _Nextflow()
