"""The workloads that could answer a search for one GPU type in a zone, and the best of them."""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.engine.checks.offering import candidate_zones
from gpuhound.engine.interface import RequestCase, service_of
from gpuhound.engine.lookup import reservations_matching
from gpuhound.engine.option import assess_zone
from gpuhound.engine.quota.demands import Demand
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.reservations import targeting
from gpuhound.engine.reservations.claims import availability, has_slot, origin, status_gap, why_not_ready
from gpuhound.engine.reservations.match import model_for
from gpuhound.engine.reservations.near_misses import missed
from gpuhound.engine.runner import Runner
from gpuhound.engine.search.choices import can_adopt, default_shapes, shape_for_zone
from gpuhound.engine.sizes import gpu_memory
from gpuhound.model import codes
from gpuhound.model.findings import Finding, Option, Severity, Verdict, error, note, unique, with_remedy
from gpuhound.model.hardware import series_of
from gpuhound.model.places import region_of
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Part
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.text.words import counted, dollars
from gpuhound.model.workload import ReservationRef, Workload

MOST_IDLE_NOTES = 3


class Assessed(NamedTuple):
    option: Option
    general: tuple[Finding, ...]
    """What its shape would meet in any zone."""


class _Variant(Struct, frozen=True):
    """What the zones share, for one shape that is bought in one way, whichever reservation it names."""

    runner: Runner
    general: tuple[Finding, ...]
    demands: dict[str, list[Demand]]
    """By region."""


class Finder:
    def __init__(self, search: Search, gpu: str, count: int | None, ledger: Ledger) -> None:
        self.gpu = gpu
        self._count = count
        self._search = search
        self._like = like = search.like
        self._ledger = ledger
        self._snapshot = ledger.snapshot
        self._shapes = default_shapes(gpu, count, like, ledger.snapshot)
        self.default = replace(like, shape=self._shapes[0])
        # Plain VMs can be made by several commands, each naming its own reservation; a job or an app cannot.
        self._splits = search.take_specific and service_of(like).direct and not (like.booking or like.reservation)
        self._variants: dict[Hashable, _Variant] = {}

    def best_in_each_zone(self, beaten: Callable[[Option], bool] | None = None) -> Iterator[Assessed]:
        if ref := self._like.reservation:
            return self._named_only(ref)
        return self._but_for_equals(beaten) if beaten else map(self._best_in, self._zones())

    def runners(self) -> list[Runner]:
        """Those of the default shapes."""
        return [self._variant(replace(self._like, shape=shape)).runner for shape in self._shapes]

    def general(self, workload: Workload) -> tuple[Finding, ...]:
        return self._variant(workload).general

    def _variant(self, workload: Workload) -> _Variant:
        key = workload.shape, workload.model, workload.reservation is None
        if not (variant := self._variants.get(key)):
            runner = Runner(workload, self._snapshot)
            general = (*runner.run(RequestCase(workload, self._ledger)), *self._part_of_a_gpu(workload.shape))
            variant = self._variants[key] = _Variant(runner, general, {})
        return variant

    def _zones(self) -> list[str]:
        return candidate_zones(self.default.shape, self._like.places, self._snapshot)

    def _but_for_equals(self, beaten: Callable[[Option], bool]) -> Iterator[Assessed]:
        """Without reservations, a shape draws on the same quota in all of a region, which decides for all its zones."""
        done: set[tuple[str, Shape, bool]] = set()
        for zone in self._zones():
            unread = bool(self._snapshot.gap(Part.RESERVATIONS, zone))  # it may have one, so quota does not rule it out
            key = region_of(zone), shape_for_zone(self._shapes, zone, self._snapshot), unread
            plain = zone not in self._snapshot.reservations_by_zone
            if not (plain and key in done):
                yield (assessed := self._best_in(zone))
                if plain and _quota_decides(assessed.option) and beaten(assessed.option):
                    done.add(key)

    def _default_in(self, zone: str) -> Workload:
        return replace(self._like, shape=shape_for_zone(self._shapes, zone, self._snapshot))

    def _best_in(self, zone: str) -> Assessed:
        """Of the default shape and the shapes of the idle reservations there."""
        here = self._snapshot.reservations_by_zone.get(zone, ()) if self._like.may_consume else ()
        unused = [each for each in here if each.shape.gpu == self.gpu and each.idle]
        if least := self._search.gpu_memory:
            unused = [each for each in unused if (gpu_memory(each.shape) or 0) >= least]
        default = self._default_in(zone)
        if not unused:
            return self._unless_hidden(*self._assess(default, zone))
        idle = [each for each in unused if has_slot(each, self._snapshot)]
        workloads = {(default.shape, default.reservation): default}
        for reservation in (*idle, *(each for each in unused if status_gap(each, self._snapshot))):
            if self._can_adopt(reservation) and (self._search.take_specific or not reservation.specific):
                workload = self._adopting(reservation)
                if self._splits and workload.model is Provisioning.STANDARD:
                    workload = replace(workload, reservation=None)
                workloads.setdefault((workload.shape, workload.reservation), workload)
        tried = [self._assess(workload, zone) for workload in workloads.values()]
        option, general = min(tried, key=lambda each: _preference(each, self._new_spend(each.option, tried[0].option)))
        if option.verdict is not Verdict.RESERVED:
            passed_by = [each for each in idle if each.name != option.reservation or not option.verdict.usable]
            waiting = (each for each in unused if self._is_news(each, option))
            notes = [
                *(
                    _idle_note(each, self._snapshot.project, taken=each.name == option.reservation)
                    for each in passed_by
                ),
                *(note for each in waiting for note in availability(default, each, self._snapshot, Severity.NOTE)),
            ]
            reported = {(each.code, each.reservation) for each in option.findings}
            notes = [each for each in notes if (each.code, each.reservation) not in reported]
            option = replace(option, findings=(*option.findings, *notes[:MOST_IDLE_NOTES]))
        return self._unless_hidden(option, general)

    def _is_news(self, reservation: Reservation, option: Option) -> bool:
        """It is not ready, and neither its future reservation nor the option's verdict says so."""
        gap = status_gap(reservation, self._snapshot)
        told = origin(reservation, self._snapshot) or (gap and gap.finding() in option.findings)
        return bool(why_not_ready(reservation, self._snapshot)) and not told

    def _new_spend(self, option: Option, default: Option) -> float:
        """What the VMs outside reservations would cost, in VMs of the default shape.

        Without prices, a machine is taken to cost as much more as it is larger in any way.
        """
        own, usual = map(self._snapshot.machine, (option.machine_type, default.machine_type))
        ratios = [option.gpu_count / max(default.gpu_count, 1)]
        if option.usd_per_hour and default.usd_per_hour:
            ratios = [option.usd_per_hour / default.usd_per_hour]
        elif own and usual:
            ratios += [own.vcpus / max(usual.vcpus, 1), own.memory_mb / max(usual.memory_mb, 1)]
        return max(self._like.vms - option.reserved_vms, 0) * max(ratios)

    def _named_only(self, ref: ReservationRef) -> Iterator[Assessed]:
        named = reservations_matching(ref, self._snapshot)
        named = [each for each in named if each.shape.gpu == self.gpu] or named
        by_zone: dict[str, list[Reservation]] = {}
        for reservation in named:
            if self._like.places.allows(reservation.zone):
                by_zone.setdefault(reservation.zone, []).append(reservation)
        if by_zone:
            return (min(map(self._assess_named, each), key=_preference) for each in by_zone.values())
        ref = named[0].ref_from(self._snapshot.project) if named else ref
        wanted = replace(self._adopting(named[0]) if named else self.default, reservation=ref)
        reasons = tuple(map(_for_search, targeting.out_of_reach(wanted, ref, self._snapshot)))
        zones = targeting.where_it_may_hide(ref, self._zones(), self._snapshot)
        return (self._assess(self._default_in(zone), zone, reasons) for zone in zones)

    def _assess_named(self, reservation: Reservation) -> Assessed:
        """An automatic reservation cannot be named, so it has to have slots for every VM."""
        workload = self._adopting(reservation)
        if not self._can_adopt(reservation):
            workload = replace(workload, shape=self._default_in(reservation.zone).shape)
        option, general = self._assess(workload, reservation.zone)
        if not reservation.specific and option.reserved_vms < workload.vms:
            reasons = list(missed(workload, reservation, self._snapshot))
            if (gap := status_gap(reservation, self._snapshot)) and len(reasons) == 1:
                option = replace(option, verdict=Verdict.UNKNOWN, max_vms=None, findings=(gap.finding(),))
            else:
                blocking = unique(replace(each, severity=Severity.ERROR) for each in reasons)
                option = replace(option, verdict=Verdict.BLOCKED, max_vms=option.reserved_vms, findings=blocking)
        return Assessed(replace(option, findings=tuple(map(_for_search, option.findings))), general)

    def _can_adopt(self, reservation: Reservation) -> bool:
        return can_adopt(reservation, self.gpu, self._count, self._like)

    def _adopting(self, reservation: Reservation) -> Workload:
        like = self._like
        ref = reservation.ref_from(self._snapshot.project) if reservation.specific else None
        model = like.model if like.model.preemptible else model_for(reservation)
        return replace(like, shape=reservation.shape, reservation=ref, model=model)

    def _assess(self, workload: Workload, zone: str, also: tuple[Finding, ...] = ()) -> Assessed:
        variant, region, ledger = self._variant(workload), region_of(zone), self._ledger
        if region not in variant.demands:
            variant.demands[region] = service_of(workload).demands(workload, region, ledger)
        general, demands = variant.general + also, variant.demands[region]
        option = assess_zone(workload, zone, ledger, variant.runner, general, demands, name_as_needed=self._splits)
        return Assessed(_within(self._search.max_price, option), general)

    def _part_of_a_gpu(self, shape: Shape) -> Iterator[Finding]:
        """Google counts a fraction of a GPU as one, but someone who gives a count means whole ones."""
        if self._count and shape.machine_type in series_of(shape.machine_type).fractions:
            yield error(
                codes.INVALID_SHAPE, f"{shape.machine_type} has no whole GPU.", "Leave the count out to accept that."
            )

    def _unless_hidden(self, option: Option, general: tuple[Finding, ...]) -> Assessed:
        """A machine that is sold only reserved is not ruled out while the reservations are unread."""
        if not (gap := self._snapshot.gap(Part.RESERVATIONS, option.zone)):
            return Assessed(option, general)
        reservable = series_of(option.machine_type).bookings and self._like.may_consume and self._search.take_specific
        errors = [each for each in (*general, *option.findings) if each.severity is Severity.ERROR]
        if not (reservable and {each.code for each in errors} == {codes.MODEL_UNSUPPORTED}):
            return Assessed(option, general)
        return Assessed(
            replace(option, verdict=Verdict.UNKNOWN, max_vms=None, findings=unique([*option.findings, gap.finding()])),
            tuple(replace(each, severity=Severity.WARNING) if each in errors else each for each in general),
        )


def _quota_decides(option: Option) -> bool:
    short = (each.code == codes.QUOTA_SHORT and each.severity is Severity.ERROR for each in option.findings)
    return option.verdict is Verdict.FITS or any(short)


def _for_search(finding: Finding) -> Finding:
    """--use-reservation was given already, so it is another option that stands in the way."""
    if finding.code == codes.RESERVATION_MODEL:
        return with_remedy(finding, "Leave out --spot and --flex-start, or --use-reservation.")
    if finding.code != codes.RESERVATION_MISMATCH or finding.field == "project":
        return finding
    if finding.field == "zone":
        return with_remedy(finding, "Leave out --region and --zone: the reservation decides the zone.")
    return with_remedy(finding, "Ask for its GPU, with no count and no machine type: the reservation decides those.")


def _preference(assessed: Assessed, new_spend: float = 0) -> tuple[int, float, bool, bool, int]:
    """Within a zone: the verdict, the smallest new bill, what is paid for, what needs no naming, the most slots."""
    option = assessed.option
    return (
        option.verdict.rank,
        new_spend if option.verdict is not Verdict.BLOCKED else 0,
        not option.reserved_vms,
        option.specific,
        -option.reserved_vms,
    )


def _within(max_price: float | None, option: Option) -> Option:
    price = option.usd_per_hour
    if max_price is None or option.verdict is Verdict.BLOCKED or (price is not None and price <= max_price):
        return option
    fault = "has no known list price" if price is None else f"lists at {dollars(price)} an hour"
    message = f"{option.shape} {fault}, and --max-price is {max_price:g}."
    too_expensive = error(codes.OVER_PRICE, message, "Raise or drop --max-price.")
    return replace(option, verdict=Verdict.BLOCKED, max_vms=0, findings=(too_expensive, *option.findings))


def _idle_note(reservation: Reservation, project: str, *, taken: bool) -> Finding:
    """`taken` is for the one that the option would use, were it not blocked."""
    name, slots = reservation.name, counted(reservation.free, "free slot")
    shared = " It is shared, so each VM in it needs free quota too." if reservation.shared_with else ""
    return note(
        codes.RESERVATION_NOT_NAMED if reservation.specific and not taken else codes.RESERVATION_IDLE,
        f"{name} in {reservation.zone} sits idle, with {slots} of {reservation.shape}.{shared}",
        "" if taken else f"If it is yours to use, pass --use-reservation {reservation.ref_from(project)}.",
        reservation=name,
    )
