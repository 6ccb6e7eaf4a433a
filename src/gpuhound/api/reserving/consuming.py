"""The settings that consume a reservation, in each dialect."""

from msgspec.structs import asdict

from gpuhound.dialects.registry import dialect
from gpuhound.engine.reservations.match import model_for
from gpuhound.model.findings import Option, Verdict
from gpuhound.model.project.resources import Reservation
from gpuhound.model.workload import Workload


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
    written = {name: dialect(name).emit(option, Workload()) for name in ("gcloud", "batch", "wb")}
    return {name: text for name, text in written.items() if text}
