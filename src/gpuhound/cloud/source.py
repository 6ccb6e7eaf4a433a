"""One project, live or saved."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from gpuhound.cloud.compute import Compute
from gpuhound.cloud.survey import survey
from gpuhound.cloud.transport import Transport
from gpuhound.cloud.wave import Pending
from gpuhound.model.errors import InputError
from gpuhound.model.plans import Event
from gpuhound.model.prices import PriceList
from gpuhound.model.snapshot import Gap, Needs, Part, Snapshot
from gpuhound.model.times import Clock


@dataclass(frozen=True)
class Source:
    project: str
    transport: Transport
    report: Callable[[Event], None]
    prices: Callable[[], PriceList | None]
    saved: Snapshot | None = None
    owners: tuple[str, ...] = ()
    refresh: bool = False

    @property
    def clock(self) -> Clock:
        """Google's, once anything has been read."""
        return self.transport.clock

    @property
    def compute(self) -> Compute:
        return Compute(self.transport, self.project)

    def live(self, what: str) -> Compute:
        if self.saved:
            raise InputError(f"A snapshot does not hold {what}.", "Run it without --demo or --snapshot.")
        return self.compute

    def survey(self, needs: Needs) -> Snapshot:
        owners = tuple(dict.fromkeys(self.owners + needs.owners))
        if saved := self.saved:
            missing = (owner for owner in owners if not saved.is_self(owner) and owner not in saved.owners)
            return replace(saved, gaps=(*saved.gaps, *map(_not_saved, missing)))
        prices = Pending(self.prices)
        snapshot = survey(self.compute, replace(needs, owners=owners), refresh=self.refresh)
        return replace(snapshot, prices=prices.result())


def _not_saved(owner: str) -> Gap:
    remedy = f"gpuhound snapshot FILE --reservation-project {owner}"
    return Gap(Part.RESERVATIONS, "they are not in this snapshot.", remedy, key=owner)
