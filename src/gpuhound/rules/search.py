"""`find`: the best way to get a GPU in each zone, by the same engine that judges a fixed workload."""

from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.model.findings import Assessment, Finding, Option, Severity, Verdict, error, note, unique
from gpuhound.model.hardware import gpu_facts, series_of
from gpuhound.model.patterns import require_gpus, split_count
from gpuhound.model.resources import Reservation
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.snapshot import Part, Snapshot
from gpuhound.model.words import counted, dollars
from gpuhound.model.workload import Kind, Workload
from gpuhound.rules import targeting
from gpuhound.rules.assess import conclude, general_findings, judge, nowhere
from gpuhound.rules.choices import can_adopt, default_shapes, shape_for_zone
from gpuhound.rules.claims import has_slot
from gpuhound.rules.lookup import reservations_matching
from gpuhound.rules.match import model_for
from gpuhound.rules.offering import candidate_zones
from gpuhound.rules.pools import Ledger
from gpuhound.rules.ranking import order_key, rank


def find(search: Search, snapshot: Snapshot, ledger: Ledger | None = None) -> Assessment:
    finder, like = _Finder(search, ledger or Ledger(snapshot)), search.like
    wanted = wanted_gpus(search, snapshot)
    judged = [(preference, *each) for preference, gpu, count in wanted for each in finder.options(gpu, count)]
    judged.sort(key=lambda each: order_key(each[1], search.order, each[0]))
    shared = [finding for finding in judged[0][2] if all(finding in each[2] for each in judged)] if judged else []
    options = [
        replace(option, findings=unique([*(each for each in general if each not in shared), *option.findings]))
        for _, option, general in judged
    ]
    gpus = [gpu for _, gpu, _ in wanted]
    if not options:
        blank = (replace(like, shape=default_shapes(gpu, count, like, snapshot)[0]) for _, gpu, count in wanted)
        shared += [finding for each in blank for finding in general_findings(each, snapshot)]
        shared.append(nowhere(" or ".join(gpus), like.places, snapshot))
    if like.may_consume:
        shared += targeting.upcoming(snapshot, lambda each: each.shape.gpu in gpus and like.places.allows(each.zone))
    return conclude(snapshot, like, shared, options)


def wanted_gpus(search: Search, snapshot: Snapshot) -> list[tuple[int, str, int | None]]:
    """Preference, GPU and count. Of several that match, those that cannot be meant are dropped."""
    like = search.like
    brought = snapshot.complete(Shape(machine_type=like.shape.machine_type)).gpu
    named = {each.shape.gpu for each in reservations_matching(like.reservation, snapshot)}
    wanted: dict[tuple[str, int | None], int] = {}
    for preference, text in enumerate(search.gpus):
        pattern, count = split_count(text)
        gpus = require_gpus(pattern, snapshot.gpu_zones)
        gpus = [gpu for gpu in gpus if not gpu_facts(gpu).retired(snapshot.taken_at.date())] or gpus
        for gpu in [gpu for gpu in gpus if gpu == brought] or [gpu for gpu in gpus if gpu in named] or gpus:
            wanted.setdefault((gpu, count), preference)
    return [(preference, gpu, count) for (gpu, count), preference in wanted.items()]


class _Finder:
    def __init__(self, search: Search, ledger: Ledger) -> None:
        self.search = search
        self.like = search.like
        self.ledger = ledger
        self.snapshot = ledger.snapshot
        self._general: dict[tuple[Shape, Provisioning, bool], tuple[Finding, ...]] = {}

    def options(self, gpu: str, count: int | None) -> Iterator[tuple[Option, tuple[Finding, ...]]]:
        """Each zone's best option, with the findings that its shape has in every zone."""
        like, snapshot = self.like, self.snapshot
        shapes = default_shapes(gpu, count, like, snapshot)
        named = reservations_matching(like.reservation, snapshot)
        by_zone: dict[str, list[Reservation]] = {}
        for each in [each for each in named if each.shape.gpu == gpu] or named:
            if like.places.allows(each.zone):
                by_zone.setdefault(each.zone, []).append(each)
        unreachable: tuple[Finding, ...] = ()
        if like.reservation and not by_zone:
            ref = named[0].ref_from(snapshot.project) if named else like.reservation
            missing = self._adopting(named[0]) if named else replace(like, shape=shapes[0])
            unreachable = tuple(targeting.out_of_reach(replace(missing, reservation=ref), ref, snapshot))
        for zone in by_zone or candidate_zones(shapes[0], like.places, snapshot):
            default = replace(like, shape=shape_for_zone(shapes, zone, snapshot))
            if by_zone:
                tried = [self._judge_named(each, default, gpu, count) for each in by_zone[zone]]
                yield min(tried, key=lambda each: rank(each[0]))
            else:
                yield self._best_in(zone, default, gpu, count, unreachable)

    def _best_in(
        self, zone: str, default: Workload, gpu: str, count: int | None, unreachable: tuple[Finding, ...]
    ) -> tuple[Option, tuple[Finding, ...]]:
        like, snapshot = self.like, self.snapshot
        here = snapshot.reservations_by_zone.get(zone, ()) if like.may_consume and not like.reservation else ()
        idle = [each for each in here if each.shape.gpu == gpu and has_slot(each, snapshot)]
        workloads = {(default.shape, default.reservation): default}
        for reservation in idle:
            if can_adopt(reservation, gpu, count, like) and (self.search.take_specific or not reservation.specific):
                workload = self._adopting(reservation)
                if self._splits and workload.model is Provisioning.STANDARD:
                    workload = replace(workload, reservation=None)
                workloads.setdefault((workload.shape, workload.reservation), workload)
        tried = [self._judge(workload, zone, unreachable) for workload in workloads.values()]
        option, general = min(tried, key=lambda each: (*rank(each[0])[:2], each[0].specific, -each[0].reserved_vms))
        if option.verdict is not Verdict.RESERVED:
            passed_by = [self._idle_note(each) for each in idle if each.name != option.reservation]
            option = replace(option, findings=option.findings + tuple(passed_by[:3]))
        return self._unless_hidden(option, general)

    def _unless_hidden(self, option: Option, general: tuple[Finding, ...]) -> tuple[Option, tuple[Finding, ...]]:
        """A machine that is sold only reserved is not ruled out while the reservations are unread."""
        gap = self.snapshot.gap(Part.RESERVATIONS, option.zone)
        errors = [each for each in (*general, *option.findings) if each.severity is Severity.ERROR]
        only_model = errors and all(each.code == "model-unsupported" for each in errors)
        reservable = series_of(option.machine_type).bookings and self.like.may_consume and self.search.take_specific
        if not (gap and only_model and reservable):
            return option, general
        option = replace(
            option, verdict=Verdict.UNKNOWN, max_vms=None, findings=unique([*option.findings, gap.finding()])
        )
        return option, tuple(replace(each, severity=Severity.WARNING) if each in errors else each for each in general)

    @property
    def _splits(self) -> bool:
        """Plain VMs can be made by several commands, each naming its own reservation; a job or an app cannot."""
        return self.search.take_specific and self.like.kind is Kind.VM and not self.like.reservation

    def _adopting(self, reservation: Reservation) -> Workload:
        like = self.like
        ref = reservation.ref_from(self.snapshot.project) if reservation.specific else None
        model = like.model if like.model.preemptible else model_for(reservation)
        return replace(like, shape=reservation.shape, reservation=ref, model=model)

    def _judge_named(
        self, reservation: Reservation, default: Workload, gpu: str, count: int | None
    ) -> tuple[Option, tuple[Finding, ...]]:
        """An automatic reservation cannot be named, so it is held to having slots for every VM."""
        workload = self._adopting(reservation)
        if not can_adopt(reservation, gpu, count, self.like):
            workload = replace(workload, shape=default.shape)
        option, general = self._judge(workload, reservation.zone)
        if not reservation.specific and option.reserved_vms < workload.vms:
            reasons = targeting.missed(workload, reservation, self.snapshot)
            blocking = [replace(each, severity=Severity.ERROR) for each in reasons]
            option = replace(option, verdict=Verdict.BLOCKED, max_vms=option.reserved_vms, findings=unique(blocking))
        return option, general

    def _judge(
        self, workload: Workload, zone: str, extra: tuple[Finding, ...] = ()
    ) -> tuple[Option, tuple[Finding, ...]]:
        key = (workload.shape, workload.model, workload.reservation is None)
        if key not in self._general:
            self._general[key] = tuple(general_findings(workload, self.snapshot))
        general = self._general[key] + extra
        option = judge(workload, zone, self.ledger, general, name_as_needed=self._splits)
        ceiling, price = self.search.max_price, option.usd_per_hour
        if ceiling is not None and option.verdict is not Verdict.BLOCKED and (price is None or price > ceiling):
            fault = "has no known list price" if price is None else f"lists at {dollars(price)} an hour"
            dear = error(
                "over-price",
                f"{workload.shape} {fault}, and --max-price is {ceiling:g}.",
                "Raise or drop --max-price.",
            )
            option = replace(option, verdict=Verdict.BLOCKED, max_vms=0, findings=(dear, *option.findings))
        return option, general

    def _idle_note(self, reservation: Reservation) -> Finding:
        name = reservation.name
        slots = counted(reservation.free, "free slot")
        message = f"{name} in {reservation.zone} sits idle, with {slots} of {reservation.shape}."
        code = "reservation-not-named" if reservation.specific else "reservation-idle"
        return note(code, message, f"If it is yours to use, pass --use-reservation {name}.", reservation=name)
