"""An option, written in the dialect that would create it."""

import shlex
from datetime import timedelta
from typing import Literal

from msgspec.structs import asdict

from gpuhound.engine.reservations.match import model_for
from gpuhound.model.findings import Option, Verdict
from gpuhound.model.hardware import series_of
from gpuhound.model.resources import Reservation
from gpuhound.model.shape import Provisioning
from gpuhound.model.vm import VmSettings
from gpuhound.services import workbench
from gpuhound.services.compute import blueprint, split_by_reservation

Dialect = Literal["gcloud", "batch", "wb"]
NAME = "gpu-vm"
FLEX_START_DAY = timedelta(days=1)


def written(option: Option, dialect: Dialect, vms: int = 1, *, any_reservation: bool = True) -> str:
    if dialect == "wb":
        from gpuhound.dialects.wb import emit_app

        return shlex.join(emit_app(option, NAME))
    if dialect == "batch":
        from gpuhound.dialects.batch.job_file import emit_job

        disk = next(iter(series_of(option.machine_type).disks), None)
        reserved = option.verdict is Verdict.RESERVED
        return emit_job(option, skip_quota_check=reserved, boot_disk_type=disk, any_reservation=any_reservation)
    from gpuhound.dialects.gcloud.emit import emit_command

    run_for = FLEX_START_DAY if option.provisioning_model is Provisioning.FLEX_START else None
    specs = (
        blueprint(part, names, VmSettings(), any_reservation=any_reservation, run_for=run_for)
        for part, names in split_by_reservation(option, NAME, vms)
    )
    return "\n".join(shlex.join(emit_command(spec)) for spec in specs)


def consuming_settings(reservation: Reservation, project: str) -> dict[str, str]:
    """A dialect that cannot ask for the reservation's shape is left out."""
    ref = reservation.ref_from(project)
    option = Option(
        **asdict(reservation.shape),
        project=project,
        zone=reservation.zone,
        verdict=Verdict.RESERVED,
        provisioning_model=model_for(reservation),
        reservation=ref.name,
        reservation_project=ref.project,
        specific=reservation.specific,
        named_slots={str(ref): 1} if reservation.specific else {},
    )
    able: dict[Dialect, bool] = {"gcloud": True, "batch": not option.placement, "wb": not workbench.extras(option)}
    return {dialect: written(option, dialect) for dialect, can in able.items() if can}
