"""Getting one VM to run: by starting it, or by creating its copy in another zone."""

import contextlib
from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec.structs import replace

from gpuhound.api.lifecycle import outcomes
from gpuhound.api.lifecycle.leftovers import with_leftovers
from gpuhound.api.lifecycle.move import Move
from gpuhound.api.lifecycle.start_order import StartOrder
from gpuhound.api.lifecycle.traces import RUN, SOURCE, Traces, labels_for, run_of
from gpuhound.api.lifecycle.waiting import settled_vm
from gpuhound.changes import journal, sending
from gpuhound.changes.attempt_order import Candidate
from gpuhound.changes.interface import Change
from gpuhound.changes.journal import Entry
from gpuhound.changes.vm_creation import CreatesVms
from gpuhound.cloud.compute import vm_details
from gpuhound.cloud.compute.changing import vm_changes, vm_copy, vm_definition
from gpuhound.cloud.compute.changing.vm_changes import Json
from gpuhound.cloud.compute.changing.vm_definition import Definition
from gpuhound.cloud.compute.operations import Operation
from gpuhound.cloud.compute.project import Listed
from gpuhound.cloud.source import Source
from gpuhound.model import codes
from gpuhound.model.answers.plans import Call, Outcome
from gpuhound.model.errors import CloudError, GpuhoundError, UndecidedError
from gpuhound.model.findings import Finding, Option, error, note, unique, warning
from gpuhound.model.refusals.failures import Cause, Failure
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.commands import gpuhound
from gpuhound.model.vm import VmDetail

_CHANGED = Failure(cause=Cause.ALREADY_EXISTS, message="Someone else has started, changed or copied it meanwhile.")


class StartChange(CreatesVms):
    verb, done_verb = "start", "started"

    def __init__(self, source: Source, order: StartOrder, original: VmDetail, *, unfinished: bool) -> None:
        """`unfinished` is for the original of a move that an earlier run began."""
        self.collection = f"starts-{original.id}"
        places, timing = order.move_to, order.timing
        intent = journal.intent(
            timing=replace(timing, wait=None), move_to=places, subnets=order.subnets, reservation=order.reservation
        )
        super().__init__(source, order.name, intent)
        self.order, self.original = order, original
        self.move = Move(source, order.name, original)
        self._timing = order.timing_for(original)
        self._moving = bool(places) or unfinished
        self._begun = unfinished
        """A move may have left something."""
        self._old_scheduling: Json | None = None
        self._new_limit = order.limit_for(original)
        self._setting_limit = False
        self._lent: set[str] = set()

    def search(self) -> Listed[VmDetail]:
        return vm_details.vms_named(self.source.compute, self.name)

    def read(self, zone: str) -> list[VmDetail]:
        vm = settled_vm(self.source, zone, self.original.id if zone == self.original.zone else self.name)
        return [vm] if vm else []

    def requested(self, entry: Entry) -> list[VmDetail]:
        """With no operation to go by, a start has left something only if the VM runs, and a create only its copy."""
        found = self.read(entry.zone)
        if vm_changes.is_start(entry.call):
            return [vm for vm in found if vm.holds_hardware]
        return [vm for vm in found if vm.labels.get(SOURCE) == self.original.id]

    def made_by(self, entry: Entry, operation: Operation) -> tuple[list[VmDetail], list[VmDetail]]:
        vm = settled_vm(self.source, entry.zone, operation.target_id) if operation.target_id else None
        return [vm] if vm else [], []

    def already_there(self, found: list[VmDetail]) -> Outcome:
        return outcomes.running_already(self.source.project, found[0], self.order)

    def look(self) -> Outcome | None:
        vm, planned = self._original(), self.original
        if self._moving:
            traces = self.move.traces()
            for listed in traces.copies_of(planned):
                if copy := settled_vm(self.source, listed.zone, listed.id):
                    self._begun = True
                    return self.already_there([copy])
            if vm and vm.name != self.name and not vm.holds_hardware:
                for other in (each for each in traces.named if each not in traces.copies_of(planned)):
                    taken = f"Another VM in {other.zone} has taken the name {self.name}."
                    return self._not_started(error(codes.ALREADY_EXISTS, taken, "Rename or delete one of the two."))
        if vm and vm.holds_hardware:
            return self.already_there([vm])
        if not (vm and self._stopped_as_planned(vm)):
            why = f"Someone has {'changed' if vm else 'deleted'} it since the plan was made."
            return self._not_started(error(codes.PLAN_OUTDATED, why, "Run the command again for a new plan."))
        return None

    @property
    def send_by(self) -> datetime | None:
        return self._timing.last_start(Provisioning.STANDARD)

    def too_late(self) -> Finding | None:
        return self._timing.passed(Provisioning.STANDARD, self.source.clock.now())

    def another_place_may_work(self, failure: Failure) -> bool:
        """Google restores a snapshot six times an hour in each zone."""
        return super().another_place_may_work(failure) or (self._begun and failure.cause is Cause.RATE_LIMIT)

    def after_stockout(self, failure: Failure) -> str:
        if self.order.move_to:
            return "Allow more places, or keep trying with --wait."
        source, zones = self.source, failure.zones_available
        move = outcomes.move_command(source.project, self.original, zones, self.order.timing, source.team_defaults)
        return f"Keep trying with --wait, or rebuild it in another zone: `{move}`."

    def prepare(self, candidate: Candidate, queue_for: timedelta) -> Candidate | Failure:
        vm, option = self._original(), candidate.option
        traces = self.move.traces() if self._moving else None
        if not (vm and self._stopped_as_planned(vm)) or (traces and traces.copies_of(vm)):
            return _CHANGED
        call = (
            self._ready_to_copy(vm, option, traces) if traces and option.zone != vm.zone else self._ready_to_start(vm)
        )
        return call if isinstance(call, Failure) else replace(candidate, call=call)

    def insert_call(self, vm: VmDetail, definition: Definition, option: Option, disk_names: dict[str, str]) -> Call:
        return vm_copy.insert_call(
            self.source.compute,
            definition,
            option,
            name=self.name,
            disk_names=disk_names,
            scheduling=self.order.scheduling_for(vm, definition.instance.get("scheduling", {})),
            subnets=self.order.subnets,
            labels=labels_for(self.name, vm),
        )

    def follow(self, entry: Entry, operation: Operation, queue_for: timedelta) -> Operation | Failure:
        if vm_changes.is_start(entry.call):
            return Change.follow(self, entry, operation, queue_for)
        # While a copy may run on the disks, they may gain data that is nowhere else.
        self._lent, self.move.unused = self._lent | self.move.unused, set()
        ended = super().follow(entry, operation, queue_for)
        if isinstance(ended, Failure):
            self._take_back_disks()
        return ended

    def verify(self, candidate: Candidate, own: list[VmDetail]) -> Outcome | Failure:
        (vm,) = own
        if vm.id == self.original.id and vm.model is Provisioning.SPOT and not vm.holds_hardware:
            return Failure(cause=Cause.PREEMPTED, message=f"{vm.name} was stopped again at once.")
        return self._overtaken(vm) or outcomes.started(self.source.project, vm, self.original, self.order)

    def recovered(self, entry: Entry, own: list[VmDetail]) -> Outcome | Failure:
        (vm,) = own
        if vm.id == self.original.id and not vm.holds_hardware:
            return Failure(cause=Cause.VM_LOST, message=f"{vm.name} was started, and has stopped again since.")
        return self._overtaken(vm) or outcomes.started(self.source.project, vm, self.original, self.order)

    def delete_call(self, own: VmDetail) -> Call | None:
        """Only a copy that is not finished, whose disks are not auto-deleted. Never the original."""
        unfinished = own.id != self.original.id and own.labels.get(SOURCE) == self.original.id
        return super().delete_call(own) if unfinished else None

    def undo(self, own: list[VmDetail]) -> bool:
        if undone := super().undo(own):
            self._take_back_disks()
        return undone

    def around(self, attempts: Callable[[], Outcome]) -> Outcome:
        try:
            try:
                outcome = attempts()
            except GpuhoundError as problem:
                failed = self._not_started(warning(codes.OUTCOME_UNKNOWN, problem.message, problem.next_step))
                after = self._concluded(replace(failed, done=None))
                if after.findings == failed.findings:
                    raise
                return after
            return self._concluded(outcome)
        except KeyboardInterrupt as interrupt:
            unfinished = [self._unfinished, self._how_to_go_on] if self._begun else []
            said = [str(interrupt), *(each.message for each in self._limit_after_interrupt()), *unfinished]
            raise KeyboardInterrupt(" ".join(filter(None, said))) from None

    def _original(self) -> VmDetail | None:
        return settled_vm(self.source, self.original.zone, self.original.id, operations_too=self._begun)

    def _stopped_as_planned(self, vm: VmDetail) -> bool:
        planned = self.original
        same_end = self.order.sets_limit or vm.limit == planned.limit
        same = (vm.shape, vm.model, vm.disks) == (planned.shape, planned.model, planned.disks)
        return same and same_end and not vm.holds_hardware

    def _ready_to_start(self, vm: VmDetail) -> Call | Failure:
        compute = self.source.compute
        if self._begun:
            self.move.rename(vm, self.name)
        if vm.limit != self.order.limit_for(vm):
            scheduling = vm_changes.read_whole(compute, vm_changes.path_of(vm)).get("scheduling", {})
            self._old_scheduling = self._old_scheduling or scheduling
            wanted = self.order.scheduling_for(vm, scheduling)
            self._setting_limit = True
            sending.apply(self.source, vm.zone, vm_changes.scheduling_call(compute, vm, wanted))
            self._setting_limit = False
        if self._begun or self._old_scheduling:
            now = self._unchanged_since(vm)
            if not now or (self._begun and now.name != self.name):
                return _CHANGED
            self._new_limit = now.limit
            if now.limit != self.order.limit_for(now):
                raise UndecidedError(f"Google did not give {vm.name} the new time limit, so it was not started.")
        return vm_changes.start_call(compute, vm)

    def _ready_to_copy(self, vm: VmDetail, option: Option, traces: Traces) -> Call | Failure:
        definition = vm_definition.read_definition(self.source.compute, vm)
        if any(vm_definition.obstacles(definition)) or any(other.id != vm.id for other in traces.named):
            return _CHANGED
        self._begun = True
        snapshots = self.move.snapshot(vm, definition)
        if not self._unchanged_since(vm):
            return _CHANGED
        if vm.name == self.name:
            self.move.rename(vm, traces.old_name())
        disk_names = self.move.restore(vm, definition, snapshots, option.zone, traces)
        if isinstance(disk_names, Failure):
            return disk_names
        if not (now := self._unchanged_since(vm)) or now.name == self.name or self.move.traces().copies_of(vm):
            return _CHANGED
        return self.insert_call(vm, definition, option, disk_names)

    def _unchanged_since(self, vm: VmDetail) -> VmDetail | None:
        now = vm_details.read_vm(self.source.compute, vm.zone, vm.id)
        return now if now and self._stopped_as_planned(now) and run_of(now) == run_of(vm) else None

    def _overtaken(self, vm: VmDetail) -> Failure | None:
        """A new copy gives way if the original has been started, or is about to be."""
        if vm.id == self.original.id:
            return None
        original = vm_details.read_vm(self.source.compute, self.original.zone, self.original.id)
        ran = original and (
            original.holds_hardware or original.name == self.name or run_of(original) != vm.labels.get(RUN)
        )
        return _CHANGED if ran and self.undo([vm]) else None

    def _take_back_disks(self) -> None:
        self._lent, self.move.unused = set(), self._lent | self.move.unused

    def _concluded(self, outcome: Outcome) -> Outcome:
        """Finishes the move, or puts everything back. While a request is open, nothing is touched."""
        try:
            if self.unsettled:
                outcome = replace(outcome, findings=unique([*outcome.findings, *self._limit_left()]))
                return self._left_unfinished(outcome) if self._begun else outcome
            outcome = replace(outcome, findings=unique([*outcome.findings, *self._restore_limit()]))
            return (
                with_leftovers(self.source, outcome, self.move.conclude(self._original())) if self._begun else outcome
            )
        except (CloudError, UndecidedError) as problem:
            unknown = warning(codes.OUTCOME_UNKNOWN, problem.message, problem.next_step)
            return self._left_unfinished(outcome, unknown, *self._limit_left())

    def _limit_after_interrupt(self) -> list[Finding]:
        """A second Ctrl-C gives this up."""
        with contextlib.suppress(GpuhoundError, KeyboardInterrupt):
            if self._old_scheduling and not self.unsettled:
                if self._setting_limit:  # that request would undo ours if it ended later
                    settled_vm(self.source, self.original.zone, self.original.id, operations_too=True)
                return self._restore_limit()
        return self._limit_left()

    def _limit_left(self) -> list[Finding]:
        message = f"The old time limit of {self.name} was not put back, so check it at the next start."
        return [warning(codes.TIME_LIMIT, message)] if self._old_scheduling else []

    def _restore_limit(self) -> list[Finding]:
        """Of an original that was given a new limit, and then did not start. A colleague's later limit stands."""
        old, kept = self._old_scheduling, list[Finding]()
        if old and (vm := self._original()) and not vm.holds_hardware and vm.limit == self._new_limit:
            until = self.original.limit and self.original.limit.until
            if until and until < self.source.clock.now() + timedelta(minutes=1):
                message = f"The stopped VM in {vm.zone} keeps its new time limit: the old has passed."
                kept.append(note(codes.TIME_LIMIT, message))
            else:
                sending.apply(self.source, vm.zone, vm_changes.scheduling_call(self.source.compute, vm, old))
        self._old_scheduling = None
        return kept

    def _left_unfinished(self, outcome: Outcome, *causes: Finding) -> Outcome:
        left = [warning(codes.LEFT_BEHIND, self._unfinished, self._how_to_go_on)] if self._begun else []
        return replace(outcome, done=None, findings=unique([*outcome.findings, *causes, *left]))

    @property
    def _unfinished(self) -> str:
        return (
            f"The move is not finished. The original in {self.original.zone} is intact, perhaps with -old after its "
            f"name, and the snapshots and disks labelled {SOURCE}={self.original.id} bill."
        )

    @property
    def _how_to_go_on(self) -> str:
        in_place = gpuhound("start", self.name, zone=self.original.zone, project=self.source.project)
        return f"Run the same command again to finish it. Unless a copy exists by now, `{in_place}` undoes it."

    def _not_started(self, cause: Finding) -> Outcome:
        return Outcome(
            project=self.source.project, done=False, message=f"{self.name} was not started.", findings=(cause,)
        )
