"""The VMs that a launch is after."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from gpuhound.actions import sending, vm_outcomes
from gpuhound.actions.journal import Entry
from gpuhound.actions.quarry import Quarry
from gpuhound.actions.route import Candidate, another_place_may_work
from gpuhound.actions.tally import tell
from gpuhound.actions.vm_order import SHORTEST_QUEUE, VmOrder
from gpuhound.cloud import instances, reservations, vm_requests
from gpuhound.cloud.compute import Listed
from gpuhound.cloud.operations import Operation
from gpuhound.cloud.source import Source
from gpuhound.cloud.wave import each
from gpuhound.model import codes
from gpuhound.model.errors import UndecidedError
from gpuhound.model.failures import Cause, Failure
from gpuhound.model.findings import Finding, Option, error
from gpuhound.model.plans import Outcome
from gpuhound.model.resources import Reservation, Vm
from gpuhound.model.times import duration_text

MOST_SINGLE_READS = 16
_POLL_SECONDS = 5
_ROLL_BACK = (1, 2, 4, 8, 15, 30, 60)


def search_names(source: Source, names: tuple[str, ...]) -> Listed[Vm]:
    def confirmed(vm: Vm) -> Vm | None:
        """The VM of a create that failed stays in lists for a moment."""
        return vm if vm.status in ("RUNNING", "TERMINATED") else instances.read_vm(source.compute, vm.zone, vm.name)

    listed = instances.vms_named(source.compute, _pattern(names))
    ours = (vm for vm in listed.items if vm.name in names)
    return Listed([vm for vm in each(confirmed, ours) if vm], listed.unreachable)


def _read_names(source: Source, zone: str, names: tuple[str, ...]) -> list[Vm]:
    if len(names) > MOST_SINGLE_READS:
        return [vm for vm in instances.vms_in(source.compute, zone, _pattern(names)) if vm.name in names]
    return [vm for vm in each(lambda name: instances.read_vm(source.compute, zone, name), names) if vm]


def _pattern(names: tuple[str, ...]) -> str:
    return names[0] if len(names) == 1 else f"{names[0].rpartition('-')[0]}-[0-9]+"


class VmQuarry(Quarry[Vm]):
    collection = "instances"
    stockout_advice = "Allow more places or GPUs, or keep trying with --wait."

    def __init__(self, source: Source, name: str, intent: str, order: VmOrder) -> None:
        super().__init__(source, name, intent)
        self.order = order

    def candidate(self, option: Option, linger: timedelta, bound_until: datetime | None) -> Candidate:
        spec = self.order.spec(option, self.source.clock.now(), linger)
        call = vm_requests.create_call(self.source.compute, spec)
        return Candidate(option, call, self.order.preference(option), bound_until)

    def search(self) -> Listed[Vm]:
        return search_names(self.source, self.order.names)

    def read(self, zone: str) -> list[Vm]:
        return _read_names(self.source, zone, self.order.names)

    def requested(self, entry: Entry) -> list[Vm]:
        return _read_names(self.source, entry.zone, vm_requests.requested_names(entry.call))

    def size(self, entry: Entry) -> int:
        return len(vm_requests.requested_names(entry.call))

    def already_there(self, found: list[Vm]) -> Outcome:
        return vm_outcomes.found(self.source.project, self.order, found)

    def too_late(self) -> Finding | None:
        limit = self.order.limit
        if not limit.too_late(self.order.search.like.model, self.source.clock.now()):
            return None
        message = f"It was to end {limit.when}, which leaves no time to run."
        return error(codes.PLAN_OUTDATED, message, "Pass a later --until, or --for.")

    def prepare(self, candidate: Candidate, linger: timedelta) -> Candidate | Failure:
        option = candidate.option
        if self._pinned_to_automatic(option):
            held = self._reservation(option)
            if not held or held.free < option.reserved_vms:
                message = f"{option.reservation} in {option.zone} no longer has room, so nothing was sent."
                return Failure(cause=Cause.RESERVATION_FULL, message=message)
        return self.candidate(option, linger, candidate.bound_until)

    def follow(self, entry: Entry, operation: Operation, linger: timedelta) -> Operation | Failure:
        if queued := vm_requests.queued_vm(entry.call):
            return self._follow_queue(entry, operation, self._end_of_patience(entry, queued[1], linger))
        ended = super().follow(entry, operation, linger)
        # A bulk insert that falls short is rolled back. The next zone has to wait for that.
        if isinstance(ended, Failure) and another_place_may_work(ended) and self.size(entry) > 1:
            self._await_roll_back(entry, operation)
        return ended

    def verify(self, candidate: Candidate, own: list[Vm]) -> Outcome | Failure:
        option = candidate.option
        if self._pinned_to_automatic(option) and self._lost_the_slot(option, own):
            for vm in own:
                self._delete(vm)
            message = f"Another VM took the slot in {option.reservation} first. The new one was deleted again."
            return Failure(cause=Cause.RESERVATION_FULL, message=message)
        outcome = vm_outcomes.created(self.source.project, self.order, option, own)
        return replace(outcome, ends_at=self.order.limit.end(self.source.clock.now(), candidate.bound_until))

    def withdraw(self, entry: Entry) -> bool:
        """Deletes only a VM that is still queued, which holds nothing of the user's yet."""
        if not vm_requests.queued_vm(entry.call):
            return False
        operation = sending.operation_of(self.source, entry)
        vm = self._queued_vm(entry, operation) if operation else None
        if vm is None or vm.status != "PENDING":
            return False
        self._delete(vm)
        return True

    def _end_of_patience(self, entry: Entry, valid_for: timedelta, linger: timedelta) -> datetime:
        """An earlier run's request keeps its place in the queue only as far as this run would have asked for it."""
        now = self.source.clock.now()
        if entry.intent != self.intent:
            return now
        end = min(entry.sent_at + max(valid_for, SHORTEST_QUEUE), now + max(linger, SHORTEST_QUEUE))
        if valid_for and end > now:
            tell(self.source, f"  queued, for up to {duration_text(end - now)}")
        return end

    def _follow_queue(self, entry: Entry, operation: Operation, until: datetime) -> Operation | Failure:
        """The operation may end when the VM leaves the queue, or as soon as it is in it."""
        clock = self.source.clock
        operation = sending.watch(self.source, entry, operation, until)
        if operation.failure:
            return operation.failure
        vm = first = self._queued_vm(entry, operation)
        while vm and vm.status == "PENDING":
            if clock.now() >= until and self.withdraw(entry):
                return Failure(cause=Cause.STOCKOUT, message=f"{vm.name} found no stock in time, and was withdrawn.")
            clock.sleep(_POLL_SECONDS)
            vm = self._queued_vm(entry, operation)
        if first and not vm:
            return Failure(cause=Cause.STOCKOUT, message=f"{first.name} ran out of time in the queue.")
        return super().follow(entry, operation, timedelta(0))

    def _queued_vm(self, entry: Entry, operation: Operation) -> Vm | None:
        return next(iter(self.made_by(entry, operation)[0]), None)

    def _await_roll_back(self, entry: Entry, operation: Operation) -> None:
        for pause in (*_ROLL_BACK, 0):
            if not (left := self.made_by(entry, operation)[0]):
                return
            self.source.clock.sleep(pause)
        message = f"Google reports failure in {entry.zone}, but {len(left)} of {self.size(entry)} VMs are there."
        raise UndecidedError(message, f"{sending.RUN_AGAIN} Or look in {entry.zone}.")

    def _pinned_to_automatic(self, option: Option) -> bool:
        """A request cannot name an automatic reservation, so Google would sell on demand where it is full."""
        return bool(self.order.search.like.reservation and not option.specific)

    def _reservation(self, option: Option) -> Reservation | None:
        owner = self.source.compute.of(option.reservation_project or self.source.project)
        return reservations.read_reservation(owner, option.zone, option.reservation or "")

    def _lost_the_slot(self, option: Option, found: list[Vm]) -> bool:
        """Only on proof: a VM that does not say what it consumes may still be inside."""
        if all(vm.consumes for vm in found):
            return False
        held = self._reservation(option)
        peers = instances.vms_of_machines(self.source.compute, option.machine_type or "", option.zone).items
        inside = sum(bool(vm.consumes and vm.consumes.name == option.reservation) for vm in peers)
        return held is None or inside >= held.usable

    def _delete(self, vm: Vm) -> None:
        sending.change(self.source, vm.zone, vm_requests.delete_call(self.source.compute, vm))
