"""The VMs that a launch is after."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from gpuhound.api.launching import vm_outcomes, vm_slots
from gpuhound.api.launching.vm_order import SHORTEST_QUEUE, VmOrder
from gpuhound.changes import sending
from gpuhound.changes.attempt_log import tell
from gpuhound.changes.attempt_order import Candidate
from gpuhound.changes.journal import Entry
from gpuhound.changes.polling import poll
from gpuhound.changes.vm_creation import CreatesVms
from gpuhound.cloud.client.wave import each
from gpuhound.cloud.compute import vm_details
from gpuhound.cloud.compute.changing import vm_requests
from gpuhound.cloud.compute.operations import Operation
from gpuhound.cloud.compute.project import Listed
from gpuhound.cloud.source import Source
from gpuhound.model import codes
from gpuhound.model.answers.plans import Call, Outcome
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.findings import Finding, Option, error, note, warning
from gpuhound.model.refusals.failures import Cause, Failure
from gpuhound.model.text.commands import Command
from gpuhound.model.text.times import duration_text
from gpuhound.model.text.words import either, some
from gpuhound.model.vm import Slots, VmDetail, VmSpec

MOST_SINGLE_READS = 16
_POLL_SECONDS = 5


def search_names(source: Source, names: tuple[str, ...]) -> Listed[VmDetail]:
    def confirmed(vm: VmDetail) -> VmDetail | None:
        """The VM of a create that failed stays in lists for a moment."""
        return vm if vm.status in ("RUNNING", "TERMINATED") else vm_details.read_vm(source.compute, vm.zone, vm.name)

    listed = vm_details.vms_named(source.compute, _pattern(names))
    ours = (vm for vm in listed.items if vm.name in names)
    return Listed([vm for vm in each(confirmed, ours) if vm], listed.unreachable)


def _read_names(source: Source, zone: str, names: tuple[str, ...]) -> list[VmDetail]:
    if len(names) > MOST_SINGLE_READS:
        return [vm for vm in vm_details.vms_in(source.compute, zone, _pattern(names)) if vm.name in names]
    return [vm for vm in each(lambda name: vm_details.read_vm(source.compute, zone, name), names) if vm]


def _pattern(names: tuple[str, ...]) -> str:
    return names[0] if len(names) == 1 else f"{names[0].rpartition('-')[0]}-[0-9]+"


def _is_queued(vm: VmDetail | None) -> bool:
    return vm is not None and vm.status == "PENDING"


def _misplaced(allowed: tuple[str, ...], own: list[VmDetail]) -> str | None:
    zones = sorted({vm.zone for vm in own})
    if len(zones) == 1 and zones[0] in allowed:
        return None
    return f"The request was for {either(allowed)}, but Google chose {some(zones)}."


class VmChange(CreatesVms):
    collection = "instances"

    def __init__(self, source: Source, name: str, intent: str, order: VmOrder, anywhere: Command) -> None:
        """`anywhere` is the same search in every region."""
        super().__init__(source, name, intent)
        self.stockout_advice = f"Keep trying with --wait, or allow more GPUs or places. To list them: `{anywhere}`."
        self.order = order

    def call(self, option: Option, queue_for: timedelta) -> Call:
        return vm_requests.create_call(self.source.compute, self._spec(option, queue_for))

    def call_for(self, candidate: Candidate, queue_for: timedelta) -> Call:
        if not candidate.others:
            return self.call(candidate.option, queue_for)
        spec = self._spec(candidate.option, queue_for)
        return vm_requests.regional_call(self.source.compute, spec, candidate.zones, candidate.region_zones)

    def search(self) -> Listed[VmDetail]:
        return search_names(self.source, self.order.names)

    def read(self, zone: str) -> list[VmDetail]:
        return _read_names(self.source, zone, self.order.names)

    def requested(self, entry: Entry) -> list[VmDetail]:
        names = vm_requests.requested_names(entry.call)
        return [vm for found in each(lambda zone: _read_names(self.source, zone, names), entry.zones) for vm in found]

    def size(self, entry: Entry) -> int:
        return len(vm_requests.requested_names(entry.call))

    def same_name(self, own: list[VmDetail]) -> Listed[VmDetail]:
        return search_names(self.source, tuple(vm.name for vm in own))

    def already_there(self, found: list[VmDetail]) -> Outcome:
        return self._compared(found, own=False)

    @property
    def send_by(self) -> datetime | None:
        return self.order.limit.last_start(self.order.search.like.model)

    def too_late(self) -> Finding | None:
        return self.order.limit.passed(self.order.search.like.model, self.source.clock.now())

    def prepare(self, candidate: Candidate, queue_for: timedelta) -> Candidate | Failure:
        option = candidate.option
        if candidate.slots and not vm_slots.still_free(self.source.compute, option.zone, candidate.slots):
            message = f"{option.reservation} in {option.zone} no longer has room, so nothing was sent."
            return Failure(cause=Cause.RESERVATION_FULL, message=message)
        return replace(candidate, call=self.call_for(candidate, queue_for))

    def follow(self, entry: Entry, operation: Operation, queue_for: timedelta) -> Operation | Failure:
        if queued := vm_requests.queued_vm(entry.call):
            return self._follow_queue(entry, operation, self._queue_deadline(entry, queued[1], queue_for))
        return super().follow(entry, operation, queue_for)

    def verify(self, candidate: Candidate, own: list[VmDetail]) -> Outcome | Failure:
        if undone := self._undo_outside(candidate.slots, own) or self._undo_misplaced(candidate.zones, own):
            return undone
        outcome = vm_outcomes.created(self.source.project, self.order, candidate.option, own)
        if fault := _misplaced(candidate.zones, own):
            kept = error(codes.LOCATION_POLICY, fault, "Delete it and launch again, with a single --zone.")
            outcome = replace(outcome, done=False, findings=(*outcome.findings, kept))
        start = (own[0].started_at or self.source.clock.now()).astimezone(UTC)
        return replace(outcome, ends_at=self.order.limit.end(start, candidate.bound_until))

    def recovered(self, entry: Entry, own: list[VmDetail]) -> Outcome | Failure:
        if undone := self._undo_outside(slots := entry.slots, own) or self._undo_misplaced(entry.zones, own):
            return undone
        project = self.source.project
        outside = vm_outcomes.outside_slots(project, own, slots.count, slots.reservations[0].name) if slots else []
        return self._compared(own, *outside, own=True)

    def withdraw(self, entry: Entry) -> bool:
        """Deletes only a VM that is still queued, which holds nothing of the user's yet."""
        if not vm_requests.queued_vm(entry.call):
            return False
        operation = sending.operation_of(self.source, entry)
        vm = self._queued_vm(entry, operation) if operation else None
        if not (vm and _is_queued(vm)):
            return False
        sending.apply(self.source, vm.zone, vm_requests.delete_call(self.source.compute, vm))
        return True

    def _spec(self, option: Option, queue_for: timedelta) -> VmSpec:
        return self.order.spec(option, self.source.clock.now(), queue_for)

    def _queue_deadline(self, entry: Entry, valid_for: timedelta, queue_for: timedelta) -> datetime:
        """An earlier run's request keeps its place in the queue only as far as this run would have asked for it."""
        now = self.source.clock.now()
        if entry.intent != self.intent:
            return now
        end = min(entry.sent_at + max(valid_for, SHORTEST_QUEUE), now + max(queue_for, SHORTEST_QUEUE))
        if valid_for and end > now:
            tell(self.source, f"  queued, for up to {duration_text(end - now)}")
        return end

    def _follow_queue(self, entry: Entry, operation: Operation, until: datetime) -> Operation | Failure:
        """The operation may end when the VM leaves the queue, or as soon as it is in it."""
        operation = sending.watch(self.source, entry, operation, until)
        if operation.failure:
            return operation.failure

        def read(_: object = None) -> VmDetail | None:
            return self._queued_vm(entry, operation)

        vm = poll(self.source.clock, first := read(), read, pending=_is_queued, until=until, pause=_POLL_SECONDS)
        if vm and _is_queued(vm):
            if self.withdraw(entry):
                return Failure(cause=Cause.STOCKOUT, message=f"{vm.name} found no stock in time, and was withdrawn.")
            if _is_queued(vm := read()):
                raise UndecidedError(f"The request in {entry.where} is still queued.", sending.RUN_AGAIN)
        if first and not vm:
            return Failure(cause=Cause.STOCKOUT, message=f"{first.name} ran out of time in the queue.")
        ended = sending.finish(self.source, entry, operation)
        return ended.failure or ended

    def _queued_vm(self, entry: Entry, operation: Operation) -> VmDetail | None:
        return next(iter(self.made_by(entry, operation)[0]), None)

    def _undo_outside(self, slots: Slots | None, own: list[VmDetail]) -> Failure | None:
        if not (slots and vm_slots.lost(self.source.compute, slots, own) and self.undo(own)):
            return None
        message = f"Another VM took the slot in {slots.reservations[0].name} first. The new VM was deleted."
        return Failure(cause=Cause.RESERVATION_FULL, message=message)

    def _undo_misplaced(self, zones: tuple[str, ...], own: list[VmDetail]) -> Failure | None:
        if not ((fault := _misplaced(zones, own)) and self.undo(own)):
            return None
        return Failure(cause=Cause.LOCATION_POLICY, message=f"{fault} What it created was deleted.")

    def _compared(self, vms: list[VmDetail], *findings: Finding, own: bool) -> Outcome:
        settings, first, faults, notes = self.order.settings, vms[0], [], list(findings)
        if settings.metadata:
            try:
                actual = vm_details.read_vm_metadata(self.source.compute, first.zone, first.name)
            except CloudError as problem:
                notes.append(warning(codes.UNREADABLE, f"Could not compare its metadata: {problem.message}"))
            else:
                if keys := [key for key, value in settings.metadata.items() if actual.get(key) != value]:
                    faults.append(f"{first.name} differs in the metadata {some(keys)}")
        if settings.image or settings.template:
            notes.append(
                note(codes.ALREADY_EXISTS, "A VM does not name its image or template, so they were not compared.")
            )
        return vm_outcomes.found(self.source.project, self.order, vms, own=own, faults=faults, notes=notes)
