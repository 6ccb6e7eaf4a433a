"""Reading one reservation together with the VMs around it."""

import re

from gpuhound.api.session import Names
from gpuhound.cloud.source import Source
from gpuhound.model.hardware import series_of
from gpuhound.model.names import project_id
from gpuhound.model.places import Places
from gpuhound.model.resources import Reservation
from gpuhound.model.snapshot import CATALOG, VERDICT, Needs, Part, Snapshot
from gpuhound.model.workload import ReservationRef
from gpuhound.rules.lookup import reservation_named

HOLDINGS = Needs(parts=CATALOG | {Part.RESERVATIONS, Part.FUTURE_RESERVATIONS})


def reservation_in_context(source: Source, name: str, zone: Names) -> tuple[Reservation, Snapshot]:
    """Two waves, since which VMs and quotas matter depends on the reservation's shape."""
    places = Places.parse(zones=zone or re.findall(r"/zones/([^/]+)/", name))
    owner = ReservationRef.parse(name).project
    owners = (project_id(owner),) if owner else ()
    shape = reservation_named(
        name, places, source.survey(Needs(parts=frozenset({Part.RESERVATIONS}), owners=owners))
    ).shape
    needs = Needs(
        parts=VERDICT,
        gpus=(shape.gpu,) if shape.gpu else (),
        machine_types=(shape.machine_type,) if shape.machine_type else (),
        owners=owners,
        vm_machines=(series_of(shape.machine_type).machines,),
    )
    snapshot = source.survey(needs)
    return reservation_named(name, places, snapshot), snapshot
