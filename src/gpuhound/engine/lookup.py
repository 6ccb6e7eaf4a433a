"""Finding one thing by its name, and what belongs to it."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from typing import TypeVar

from gpuhound.model.errors import InputError, NotFoundError, UndecidedError
from gpuhound.model.places import Places, region_of
from gpuhound.model.project.resources import FutureReservation, Reservation, Vm
from gpuhound.model.project.snapshot import Gap, Part, Snapshot
from gpuhound.model.text.patterns import did_you_mean
from gpuhound.model.workload import ReservationRef

T = TypeVar("T", bound=Reservation | FutureReservation | Vm)


def only_one(what: str, name: str, items: Iterable[T], places: Places, gap: Gap | None) -> T:
    """A name is enough, unless it stands in two zones."""
    allowed = [item for item in items if places.allows(item.zone)]
    found = [item for item in allowed if item.name == name]
    if len(found) > 1:
        zones = ", ".join(item.zone for item in found)
        raise InputError(f"There are {len(found)} {what}s called {name}, in {zones}.", "Choose one with <--zone>.")
    if found:
        return found[0]
    if gap:
        raise UndecidedError(f"No {what} called {name} was seen. {gap.finding().message}", gap.finding().next_step)
    where = f" in {places}" if places else ""
    known = frozenset(item.name for item in allowed)
    raise NotFoundError(f"There is no {what} called {name}{where}.{did_you_mean(name, known)}", known=known)


def require_certain(found: Reservation | FutureReservation | Vm, places: Places, gap: Gap | None) -> None:
    """Before a change: what could not be listed may hold another of that name, perhaps the one meant."""
    if gap and places.zones != (found.zone,):
        message = f"There is a {found.name} in {found.zone}, and there may be another. {gap.finding().message}"
        raise UndecidedError(message, "Nothing was changed. Say which with <--zone>.")


def reservation_named(text: str, places: Places, snapshot: Snapshot) -> Reservation:
    """The project's own comes before a shared one of the same name."""
    ref = ReservationRef.parse(text)
    exact = [each for each in snapshot.reservations if snapshot.refers_to(ref, each) and places.allows(each.zone)]
    pool = exact if exact or ref.project else snapshot.reservations
    return only_one("reservation", ref.name, pool, places, snapshot.gap(Part.RESERVATIONS))


def reservations_matching(ref: ReservationRef | None, snapshot: Snapshot) -> list[Reservation]:
    """A bare name or glob also reaches the reservations of other owners that were read."""
    if ref is None:
        return []
    owner = snapshot.owner_of(ref) if ref.project else None
    return [
        each for each in snapshot.reservations if fnmatchcase(each.name, ref.name) and owner in (None, each.project)
    ]


def future_named(name: str, places: Places, snapshot: Snapshot) -> FutureReservation:
    gap = snapshot.gap(Part.FUTURE_RESERVATIONS)
    return only_one("future reservation", name, snapshot.future_reservations, places, gap)


def consumers(reservation: Reservation, snapshot: Snapshot) -> list[Vm]:
    """Those in this project; a shared reservation may have others."""
    named = snapshot.vms_by_reservation.get((reservation.zone, reservation.name), ())
    return [vm for vm in named if vm.holds_hardware and vm.consumes and snapshot.refers_to(vm.consumes, reservation)]


def require_places(places: Places, snapshot: Snapshot) -> None:
    """A mistyped place is bad input, not a verdict."""
    if snapshot.gap(Part.ZONES):
        return
    zones = snapshot.known_zones
    regions = sorted(set(map(region_of, zones)))
    for what, wanted, known in (("region", places.regions, regions), ("zone", places.zones, zones)):
        for pattern in wanted:
            hidden_ai_zone = what == "zone" and re.search(r"-ai[0-9]", pattern) and region_of(pattern) in regions
            if not hidden_ai_zone and not any(fnmatchcase(name, pattern) for name in known):
                other = "zone" if pattern in zones else "region" if pattern in regions else None
                hint = f" It is a {other}: use <--{other}|{other}s=>." if other else _meant(pattern, known)
                raise InputError(f"No {what} matches {pattern!r}.{hint}")


def _meant(place: str, known: Collection[str]) -> str:
    areas = sorted({name.partition("-")[0] for name in known if name.startswith(place) and "-" not in place})
    return f" Did you mean {' or '.join(f'{area}-*' for area in areas)}?" if areas else did_you_mean(place, known)
