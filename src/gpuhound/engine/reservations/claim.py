"""The slots that are open to a workload in one zone."""

from msgspec import Struct

from gpuhound.model.findings import Finding
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Gap


class Claim(Struct, frozen=True, kw_only=True):
    reservations: tuple[Reservation, ...] = ()
    """Those with a slot for it, in the order in which they fill."""
    exclusive: bool = False
    """It names a reservation, and so runs nowhere else."""
    gap: Gap | None = None
    """Reservations that could not be read may hold more slots."""
    findings: tuple[Finding, ...] = ()

    @property
    def slots(self) -> int:
        return sum(each.free for each in self.reservations)

    @property
    def prepaid(self) -> int:
        """Slots that need no further GPU or CPU quota. In a shared reservation, each VM is charged again."""
        return sum(each.free for each in self.reservations if each.dense or not each.shared_with)
