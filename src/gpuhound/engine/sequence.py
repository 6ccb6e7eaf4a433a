"""The workloads of one input, each assessed on what the earlier ones have taken and given back."""

import copy
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from msgspec.structs import replace

from gpuhound.engine.assess import assess_and_charge
from gpuhound.engine.charging import booked
from gpuhound.engine.interface import service_of
from gpuhound.engine.quota.ledger import Ledger, Pool
from gpuhound.engine.releases import placed_parts, release, release_deleted
from gpuhound.engine.runner import Runners
from gpuhound.engine.steps import Run, Step
from gpuhound.model import codes
from gpuhound.model.findings import Assessment, Finding, Option, Verdict, error, unique, warning, worst_verdict
from gpuhound.model.places import region_of
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.text.words import counted, some
from gpuhound.model.workload import Booking, Setting, Workload

Slots = tuple[str, str, str]
"""A reservation's project, zone and name."""
FEWEST_MERGED = 3
_NO_ROOM = (codes.QUOTA_SHORT, codes.RESERVATION_FULL)
_PASSED_BY = (
    codes.PAYING_TWICE,
    codes.RESERVATION_MISMATCH,
    codes.RESERVATION_NOT_NAMED,
    codes.RESERVATION_MODEL,
    codes.RESERVATION_DECLINED,
)


def assess_in_order(runs: Sequence[Run], snapshots: Mapping[str, Snapshot]) -> list[Assessment]:
    """An answer for each step. Each project has its own quota, and a shared reservation is one for all of them."""
    sequence = _Sequence(runs, snapshots)
    answers = [answer for run in runs for answer in sequence.assess(run)]
    if len(answers) < 2:
        return answers
    return _with_totals(_without_surplus_warnings(answers, sequence.idle()))


def _without_surplus_warnings(answers: list[Assessment], idle: Counter[tuple[str, str]]) -> list[Assessment]:
    """Only as many VMs pay twice as there are slots that stay `idle`: those that miss them by the least."""

    def reasons(at: int, name: str) -> list[Finding]:
        return [each for each in answers[at].findings if each.reservation == name and each.code in _PASSED_BY]

    answers = answers.copy()
    warned = [
        (at, each.reservation or "")
        for at, answer in enumerate(answers)
        for each in answer.findings
        if each.code == codes.PAYING_TWICE
    ]
    for at, name in sorted(warned, key=lambda each: len(reasons(*each))):
        answer, surplus = answers[at], reasons(at, name)
        if idle[answer.project, name] > 0:
            idle[answer.project, name] -= answer.vms - (answer.best.reserved_vms if answer.best else 0)
        else:
            answers[at] = replace(answer, findings=tuple(each for each in answer.findings if each not in surplus))
    return answers


class _Sequence:
    def __init__(self, runs: Sequence[Run], snapshots: Mapping[str, Snapshot]) -> None:
        self._ledgers = {project: Ledger(snapshot) for project, snapshot in snapshots.items()}
        self._runners: dict[str, Runners] = defaultdict(Runners)
        self._freed: dict[object, Counter[str]] = defaultdict(Counter)
        """What is given back of each quota and reservation, and by which step."""
        self._refused: dict[Slots, str] = {}
        """The reservations that cannot be made, each with its step."""
        self._leaving: Counter[Slots] = Counter()
        """The VMs that are yet to leave each reservation that they name."""
        for run in runs:
            if run.step.releases:
                self._note_leaving(run.step.releases.workload, snapshots[run.project], len(run.names))

    def assess(self, run: Run) -> list[Assessment]:
        before = self._ledgers[run.project].snapshot.reservations
        answers: list[Assessment] = []
        while (done := len(answers)) < len(run.names):
            answers.append(self._step(run.merged(done, 1), self._ledgers[run.project]))
            answers += self._repeated(answers[-1], run, done + 1)
        ledger = self._ledgers[run.project]
        if ledger.snapshot.reservations is not before and len(self._ledgers) > 1:
            self._share(before, ledger)
        return answers

    def _repeated(self, answer: Assessment, run: Run, start: int) -> list[Assessment]:
        """The answers of the next steps, as far as they fare together as the last one did alone."""
        count, vms = len(run.names) - start, 0
        if is_blocked := answer.verdict is Verdict.BLOCKED:
            lacks_room = any(each.code in _NO_ROOM for each in answer.deciding_findings)
            # What it gave back may make room. Else the last stands alone, so that its remedies allow for them all.
            count = 0 if run.step.releases and lacks_room else count - 1
        elif count and answer.best and not run.step.releases:
            vms, bounds = answer.vms, (answer.best.max_vms, next(iter(answer.best.free_slots.values()), None))
            count = min([count, *(bound // vms - 1 for bound in bounds if bound is not None)])
        while count >= FEWEST_MERGED and not _is_about_names(answer):
            trial = self._ledgers[run.project].trial()
            noted = self._leaving.copy(), copy.deepcopy(self._freed) if run.step.releases else self._freed
            together = self._step(run.merged(start, count), trial)
            if not _is_about_names(together) and (is_blocked or _outline(together) == _outline(answer)):
                self._ledgers[run.project] = trial
                return [_after(answer, each * vms) if vms else answer for each in range(1, count + 1)]
            (self._leaving, self._freed), count = noted, count // 2
        return []

    def idle(self) -> Counter[tuple[str, str]]:
        """The slots that are still free, by the project that sees them and the reservation's name."""
        free: Counter[tuple[str, str]] = Counter()
        for project, ledger in self._ledgers.items():
            for each in ledger.snapshot.reservations:
                free[project, each.name] += each.free
        return free

    def _step(self, step: Step, ledger: Ledger) -> Assessment:
        if step.workload:
            release_deleted(step.workload, ledger)
        snapshot = ledger.snapshot
        parts = list(placed_parts(step.releases.workload, snapshot)) if step.releases else []
        found = [*step.syntax, *(each for part, zone in parts for each in self._in_use(part, zone, snapshot))]
        pools = [(pool, part, zone) for part, zone in parts for pool in release(part, zone, ledger)]
        if step.workload:
            drawn = ledger.trial() if step.temporary else ledger
            answer = assess_and_charge(step.workload, drawn, self._runners[snapshot.project], found)
            answer = _with(answer, [*self._reliance(step, answer, drawn), *_giving_up(step, parts, answer)])
        else:
            verdict = worst_verdict(found) or Verdict.FITS
            answer = Assessment(project=snapshot.project, verdict=verdict, vms=0, findings=unique(found))
        if step.releases:
            self._note_leaving(step.releases.workload, snapshot, -1)
            self._note_freed(step.address, (pool for pool, _, _ in pools), snapshot, ledger)
        booking = step.workload and step.workload.booking
        if booking and answer.best and answer.verdict is Verdict.BLOCKED and _is_new(booking, answer.best, ledger):
            self._refused[snapshot.project, answer.best.zone, booking.name or ""] = step.address
        return answer

    def _in_use(self, part: Workload, zone: str, snapshot: Snapshot) -> Iterator[Finding]:
        held = booked(part.booking, zone, snapshot) if part.booking else None
        if not (held and part.booking):
            return
        left = held.count - part.vms if part.booking.resize else 0
        if held.specific and (staying := held.in_use - self._leaving[_key(held)]) > left:
            message = f"{held.name} cannot be deleted, or made smaller than the {counted(staying, 'VM')} in it."
            yield error(codes.RESERVATION_IN_USE, message, "Stop or delete those VMs first.", reservation=held.name)

    def _reliance(self, step: Step, answer: Assessment, ledger: Ledger) -> Iterator[Finding]:
        """On a reservation that cannot be made, or on what another step gives back."""
        workload, snapshot = step.workload, ledger.snapshot
        if not (workload and (self._freed or self._refused) and answer.verdict.usable and (best := answer.best)):
            return
        slots = (best.reservation_project or snapshot.project, best.zone, best.reservation or "")
        if slots in self._refused:
            message = f"It relies on {best.reservation}, which cannot be created."
            yield error(
                codes.RESERVATION_NOT_READY, message, f"See {self._refused[slots]}.", reservation=best.reservation
            )
        room: dict[object, int | None] = {}
        for part, zone in placed_parts(workload, snapshot):
            for demand in service_of(part).demands(replace(part, shape=best.shape), region_of(zone), ledger):
                if demand.binding and not (demand.reservable and best.reserved_vms >= part.vms):
                    room[snapshot.project, demand.pool.key] = demand.pool.room
        for each in snapshot.reservations_by_zone.get(best.zone, ()):
            if best.specific and _key(each) == slots:
                room[slots] = each.free
        short = (self._freed[key] for key, left in room.items() if left is not None and left < self._freed[key].total())
        if first := list(dict.fromkeys(chain(*short))):
            message = f"It fits only in the room that {some(first)} will give back, and nothing makes it wait for that."
            yield warning(codes.NEEDS_DELETION, message, "Apply that change first.")

    def _note_leaving(self, workload: Workload, snapshot: Snapshot, times: int) -> None:
        for part, zone in placed_parts(workload, snapshot):
            if ref := part.reservation:
                self._leaving[snapshot.owner_of(ref), zone, ref.name] += times * part.vms

    def _note_freed(self, address: str, pools: Iterable[Pool], before: Snapshot, ledger: Ledger) -> None:
        """What the step has not taken again."""
        for pool in {pool.key: pool for pool in reversed(list(pools))}.values():
            if (freed := pool.planned - ledger.with_charges(pool).planned) > 0:
                self._freed[before.project, pool.key][address] += freed
        if ledger.snapshot.reservations is not before.reservations:
            in_use = {_key(each): each.in_use for each in before.reservations}
            for each in ledger.snapshot.reservations:
                if (freed := in_use.get(_key(each), 0) - each.in_use) > 0:
                    self._freed[_key(each)][address] += freed

    def _share(self, before: tuple[Reservation, ...], ledger: Ledger) -> None:
        old = {_key(each): each for each in before if each.shared_with}
        new = {_key(each): each for each in ledger.snapshot.reservations if each.shared_with}
        for key in (key for key in old | new if old.get(key) is not new.get(key)):
            for other in (each for each in self._ledgers.values() if each is not ledger):
                known = next((each for each in other.snapshot.reservations if _key(each) == key), None)
                is_named = key in new and any(map(other.snapshot.is_self, new[key].shared_with))
                if known or is_named:
                    other.replace_reservation(known, new.get(key))


def _key(reservation: Reservation) -> Slots:
    return reservation.project, reservation.zone, reservation.name


def _is_new(booking: Booking, option: Option, ledger: Ledger) -> bool:
    held = booked(booking, option.zone, ledger.snapshot)
    return bool(held and held.planned and not (held.id or booking.resize))


def _giving_up(step: Step, parts: list[tuple[Workload, str]], answer: Assessment) -> Iterator[Finding]:
    gpus = sum(part.vms * part.shape.gpu_count for part, _ in parts)
    if step.releases and step.releases.why and gpus and answer.verdict is not Verdict.RESERVED:
        message = f"{step.releases.why}. That gives up {counted(gpus, 'GPU')} first, and stock may run out meanwhile."
        remedy = "Avoid that change, make the new one before the old one goes, or hold the GPUs in a reservation."
        yield warning(codes.GIVES_UP_GPUS, message, remedy)


def _with(answer: Assessment, findings: list[Finding]) -> Assessment:
    if not findings:
        return answer
    verdict = worst_verdict(findings) or answer.verdict
    return replace(answer, verdict=verdict, findings=unique([*answer.findings, *findings]))


def _is_about_names(answer: Assessment) -> bool:
    return any(each.setting is Setting.NAME for each in answer.deciding_findings)


def _outline(answer: Assessment) -> object:
    """That a reservation has too few slots for them all matters only if it changes the verdict."""
    findings = (each for each in answer.deciding_findings if each.code != codes.RESERVATION_FULL)
    return answer.verdict, {(each.code, each.severity, each.metric) for each in findings}


def _after(answer: Assessment, vms: int) -> Assessment:
    """The same answer, once so many VMs have gone before."""

    def later(option: Option) -> Option:
        slots = {name: free - vms * (name == first) for name, free in option.free_slots.items()}
        most = option.max_vms and option.max_vms - vms
        return replace(option, max_vms=most, reserved_vms=sum(slots.values()), free_slots=slots)

    first = next(iter(answer.best.free_slots), None) if answer.best else None
    return replace(answer, options=tuple(map(later, answer.options)))


def _with_totals(answers: list[Assessment]) -> list[Assessment]:
    """The last request for a quota allows for all before it, so it is the one to give."""

    def subject(answer: Assessment, finding: Finding) -> tuple[object, ...]:
        return answer.project, finding.metric, finding.family, finding.region

    def totalled(answer: Assessment) -> Assessment:
        def with_last(finding: Finding) -> Finding:
            final = last.get(subject(answer, finding)) if finding.code == codes.QUOTA_SHORT else None
            return replace(finding, remedy=final.remedy, command=final.command) if final else finding

        return answer.with_each_finding(with_last)

    blocked = {id(each): each for each in answers if each.verdict is Verdict.BLOCKED}
    shortages = ((answer, each) for answer in blocked.values() for each in answer.deciding_findings)
    last = {
        subject(answer, each): each for answer, each in shortages if each.code == codes.QUOTA_SHORT and each.command
    }
    changed = {key: totalled(answer) for key, answer in blocked.items()} if len(blocked) > 1 else {}
    return [changed.get(id(each), each) for each in answers]
