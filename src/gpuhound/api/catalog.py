"""What Google offers, and where."""

from gpuhound.api.session import Names, Session
from gpuhound.engine.needs import require_places
from gpuhound.engine.report import listings
from gpuhound.model.answers.listings import GpuRow, Listing, ZoneRow
from gpuhound.model.needs import Needs
from gpuhound.model.places import Places
from gpuhound.model.snapshot import CATALOG, TYPES


def types(session: Session, pattern: str | None = None) -> Listing[GpuRow]:
    """GPU types, with their memory, series, counts and purchase models."""
    snapshot = session.source().survey(Needs(parts=TYPES))
    return session.listing(lambda _: (listings.gpu_rows(pattern, snapshot), listings.unread(snapshot, *TYPES)))


def zones(session: Session, pattern: str, *, regions: Names = (), zones: Names = ()) -> Listing[ZoneRow]:
    """The zones that offer a GPU."""
    snapshot, places = session.source().survey(Needs(parts=CATALOG)), Places.parse(regions, zones)
    require_places(places, snapshot)
    return session.listing(
        lambda _: (listings.zone_rows(pattern, places, snapshot), listings.unread(snapshot, *CATALOG))
    )
