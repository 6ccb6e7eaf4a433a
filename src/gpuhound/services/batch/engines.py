"""Batch jobs that a workflow engine writes, which have only the settings that the engine offers."""

from typing import Any, ClassVar

from gpuhound.engine.interface import Check
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding, Severity, graded, with_remedy
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.shape import Provisioning, Shape, extras
from gpuhound.model.workload import Setting, Workload
from gpuhound.services.batch.service import Batch, UnwrittenJob

_WORKAROUNDS = {
    "dsub": "Submit a Batch job that names it, or use an automatic reservation.",
    "nextflow": "Name it in an instance template, and set machineType to 'template://NAME'.",
}


class EngineJob(Batch, frozen=True, kw_only=True):
    engine: str
    """The name of its dialect."""
    written: bool = True
    """False for the job that `find` is to write."""

    names_reservations: ClassVar[bool] = False

    @property
    def checks(self) -> tuple[Check[Any], ...]:
        return super().checks if self.written else UnwrittenJob().checks

    @property
    def flags(self) -> dict[str, object]:
        return {"emit": self.engine}

    def regraded(self, workload: Workload, finding: Finding) -> Finding:
        if (self.engine, finding.code, finding.setting) == ("dsub", codes.INVALID_SHAPE, Setting.DISKS):
            return with_remedy(finding, "dsub always boots from pd-standard. Use N1 or A2, or Batch without dsub.")
        return finding

    def cannot_ask_for(self, shape: Shape) -> list[str]:
        return extras(shape)

    def unusable(
        self, workload: Workload, reservation: Reservation, snapshot: Snapshot, severity: Severity
    ) -> list[Finding]:
        if not reservation.specific:
            return []
        message = f"{reservation.name} is specific, and {self.engine} has no setting that names a reservation."
        facts = {"reservation": reservation.name, "setting": Setting.RESERVATION}
        return [graded(codes.RESERVATION_NOT_NAMED, severity, message, _WORKAROUNDS[self.engine], **facts)]


def unwritten_job(engine: str, plain: Workload) -> EngineJob:
    if plain.model is Provisioning.FLEX_START or not plain.any_reservation:
        raise InputError(
            f"{engine} has no setting for flex-start, or for opting out of reservations.",
            "Use <--emit batch|dialect='batch'>.",
        )
    return EngineJob(engine=engine, written=False)
