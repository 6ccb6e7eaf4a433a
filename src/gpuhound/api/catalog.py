"""What Google offers, and where."""

from gpuhound.api.session import Names, Session
from gpuhound.engine.lookup import require_places
from gpuhound.engine.report import listings
from gpuhound.engine.report.gpu_prices import with_prices
from gpuhound.model.answers.listings import GpuRow, Listing, ZoneRow
from gpuhound.model.places import Places
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import CATALOG, TYPES


def types(session: Session, pattern: str | None = None) -> Listing[GpuRow]:
    """GPU types, with their memory, series, counts, purchase models and any known prices."""
    snapshot, home = session.source().survey(Needs(parts=TYPES)), session.transport.settings.region
    rows = [with_prices(row, snapshot, home) for row in listings.gpu_rows(pattern, snapshot)]
    return session.listing(lambda _: (rows, listings.unread(snapshot, *TYPES)))


def zones(session: Session, pattern: str, *, regions: Names = (), zones: Names = ()) -> Listing[ZoneRow]:
    """The zones that offer a GPU."""
    snapshot, places = session.source().survey(Needs(parts=CATALOG)), Places.asked(regions, zones)
    require_places(places, snapshot)
    return session.listing(
        lambda _: (listings.zone_rows(pattern, places, snapshot), listings.unread(snapshot, *CATALOG))
    )
