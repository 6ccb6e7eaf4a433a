"""Which place to try next, given what the failures so far have said."""

from collections import Counter
from collections.abc import Hashable, Iterable
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.model.answers.plans import Call
from gpuhound.model.findings import Option
from gpuhound.model.places import region_of
from gpuhound.model.refusals.failures import Cause, Failure
from gpuhound.model.vm import Slots

_Where = tuple[str, str | None]
"""A zone or a region, and a GPU or None for all."""
_ANOTHER_PLACE_MAY_WORK = (
    Cause.STOCKOUT,
    Cause.PREEMPTED,
    Cause.VM_LOST,
    Cause.QUOTA,
    Cause.NOT_OFFERED,
    Cause.LOCATION_POLICY,
    Cause.SUBNET,
    Cause.RESERVATION_FULL,
    Cause.RESERVATION_MISSING,
    Cause.RESERVATION_NOT_READY,
)


class Candidate(Struct, frozen=True):
    option: Option
    call: Call
    preference: int = 0
    """The place of its GPU in the user's order."""
    bound_until: datetime | None = None
    """The end of the reservation that it would end with."""
    slots: Slots | None = None
    lately_out_of_stock: bool = False
    region_zones: tuple[str, ...] = ()
    """All the zones of its region, if one request can ask it together with its like in others of them."""
    others: tuple["Candidate", ...] = ()
    """Those that are asked together with it."""

    @property
    def members(self) -> tuple["Candidate", ...]:
        return replace(self, others=()), *self.others

    @property
    def zones(self) -> tuple[str, ...]:
        return tuple(sorted(each.option.zone for each in self.members))

    def goes_with(self, other: "Candidate") -> bool:
        """Whether either would be as welcome as the other, so that Google may choose."""
        one, another = (
            (option.shape, option.provisioning_model, option.verdict, option.obtainability)
            for option in (self.option, other.option)
        )
        return bool(self.region_zones) and self.region_zones == other.region_zones and one == another

    @property
    def purchase(self) -> Hashable:
        """What a person agrees to when a plan lists it."""
        option = self.option
        return option.zone, option.shape, option.provisioning_model, option.target


def another_place_may_work(failure: Failure) -> bool:
    return failure.cause in _ANOTHER_PLACE_MAY_WORK and not failure.everywhere


def concerned(zones: tuple[str, ...], failure: Failure) -> tuple[str, ...]:
    """Of the zones that one request asked, those that its failure is about."""
    return (failure.zone,) if failure.zone and failure.zone in zones else zones


class AttemptOrder:
    def __init__(self, *, spread: bool) -> None:
        """`spread` leaves a region after a stockout; without it the given order, by price, stands."""
        self._spread = spread
        self._never: set[_Where] = set()
        self._zone_by_zone: set[str | None] = set()
        """The regions that are no longer asked at once, or None for all."""
        self.start_round([])

    def start_round(self, candidates: Iterable[Candidate]) -> None:
        """Stock and quota may have changed since the last round; policies and offerings have not."""
        self._left = list(candidates)
        self._not_now: set[_Where] = set()
        self._hinted: set[_Where] = set()
        self._failures: Counter[_Where] = Counter()
        self._latest: Failure | None = None
        self._drop_excluded()

    def next(self) -> Candidate | None:
        if self.exhausted:
            return None
        best = min(self._left, key=self._promise)
        self._left.remove(best)
        if self._zone_by_zone & {region_of(best.option.zone), None}:
            return best
        others = tuple(filter(best.goes_with, self._left))
        self._left = [each for each in self._left if not best.goes_with(each)]
        return replace(best, others=others)

    def fall_back(self, candidate: Candidate, failure: Failure) -> None:
        """Its zones are asked again, one at a time. So are all others, unless the refusal is about the place."""
        self._zone_by_zone.add(region_of(candidate.option.zone) if another_place_may_work(failure) else None)
        self._left[:0] = candidate.members

    @property
    def exhausted(self) -> bool:
        return not self._left

    def repeats(self, failure: Failure) -> bool:
        """Whether the place before this one was refused in the same way."""
        return bool(self._latest and (self._latest.cause, self._latest.status) == (failure.cause, failure.status))

    def ruled_out(self, candidates: list[Candidate]) -> bool:
        return bool(candidates) and all(self._excluded(each.option, self._never) for each in candidates)

    def learn(self, candidate: Candidate, failure: Failure) -> None:
        failed = concerned(candidate.zones, failure)
        self._left[:0] = (each for each in candidate.members if each.option.zone not in failed)
        option = candidate.option
        region = region_of(option.zone)
        match failure.cause:
            case Cause.STOCKOUT | Cause.PREEMPTED:
                self._hinted |= {(zone, option.gpu) for zone in failure.zones_available}
                self._failures[region, option.gpu] += self._spread
            case Cause.QUOTA:
                of_this_machine = any(word in (failure.metric or "") for word in ("GPU", "CPU"))
                self._not_now.add((region, option.gpu if of_this_machine else None))
            case Cause.SUBNET:
                self._not_now.add((region, None))
            case Cause.NOT_OFFERED:
                self._never.add((option.zone, option.gpu))
            case Cause.LOCATION_POLICY:
                # A policy may name single zones, but a second refusal shows that it is the region.
                again = any(region_of(place) == region and gpu is None for place, gpu in self._never)
                names_zone = option.zone in failure.message
                self._never.add((option.zone if names_zone and not again else region, None))
                self._failures[region, option.gpu] += 1
            case _ if failure.unexplained:
                self._not_now.add((region, None))
        self._latest = failure
        self._drop_excluded()

    def _drop_excluded(self) -> None:
        self._left = [each for each in self._left if not self._excluded(each.option, self._never | self._not_now)]

    def _promise(self, candidate: Candidate) -> tuple[int, ...]:
        option = candidate.option
        hinted = (option.zone, option.gpu) in self._hinted
        failures = self._failures[region_of(option.zone), option.gpu]
        stock = not hinted, not option.reserved_vms, candidate.lately_out_of_stock, failures
        return option.verdict.rank, candidate.preference, *stock

    @staticmethod
    def _excluded(option: Option, places: set[_Where]) -> bool:
        return any(
            (place, gpu) in places for place in (option.zone, region_of(option.zone)) for gpu in (option.gpu, None)
        )
