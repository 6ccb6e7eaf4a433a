"""What every change that creates VMs has in common: a create that fails must leave none."""

import itertools
from datetime import timedelta

from gpuhound.changes import sending
from gpuhound.changes.attempt_log import tell
from gpuhound.changes.interface import UNNOTICED, Change
from gpuhound.changes.journal import Entry
from gpuhound.changes.polling import poll
from gpuhound.cloud.compute import operations
from gpuhound.cloud.compute.changing import vm_requests
from gpuhound.cloud.compute.operations import Operation
from gpuhound.model.answers.plans import Call
from gpuhound.model.errors import UndecidedError
from gpuhound.model.refusals.failures import Cause, Failure
from gpuhound.model.text.words import some
from gpuhound.model.vm import VmDetail

_ROLLBACK = timedelta(minutes=2)


class CreatesVms(Change[VmDetail]):
    def delete_call(self, own: VmDetail) -> Call | None:
        return vm_requests.delete_call(self.source.compute, own)

    def may_be_in_use(self, own: VmDetail) -> bool:
        return bool(own.started_at and self.source.clock.now() - own.started_at > UNNOTICED)

    def follow(self, entry: Entry, operation: Operation, queue_for: timedelta) -> Operation | Failure:
        """The operation is returned also where it failed but left VMs, so that they are reported."""
        ended = sending.finish(self.source, entry, operation)
        if not (failure := ended.failure):
            return ended
        entry = entry.narrowed(ended)
        if failure.unexplained:  # a bulk insert that falls short leaves the cause to the operations of its VMs
            causes = (part.failure for part in operations.parts(self.source.compute, entry.zones, ended))
            failure = next((cause for cause in causes if cause and not cause.unexplained), failure)
        failure = entry.located(failure)
        may_leave_vms = ended.bulk or failure.unexplained or failure.cause is Cause.PREEMPTED
        return failure if not may_leave_vms or self._cleared(entry, ended, failure) else ended

    def _cleared(self, entry: Entry, operation: Operation, failure: Failure) -> bool:
        """Whether nothing is left of a failed create. The next place has to wait for that.

        Google rolls a bulk insert back, but a VM that was preempted as it booted stays, stopped, with its disk.
        """
        clock, preempted = self.source.clock, failure.cause is Cause.PREEMPTED
        ended, pauses = operation.end_time or clock.now(), (min(2**doubled, 30) for doubled in itertools.count())

        def read(_: object = None) -> list[VmDetail]:
            return self.made_by(entry, operation)[0]

        def never_ran(vms: list[VmDetail]) -> bool:
            return all(vm.status == "TERMINATED" and (vm.started_at or ended) <= ended for vm in vms)

        def long_ago() -> bool:
            return clock.now() - ended > UNNOTICED

        def may_yet_go(vms: list[VmDetail]) -> bool:
            return bool(vms) and not (preempted and never_ran(vms)) and not long_ago()

        left = poll(clock, read(), read, pending=may_yet_go, until=clock.now() + _ROLLBACK, pause=lambda: next(pauses))
        if not left:
            return True
        if never_ran(left) and (preempted or not long_ago()):
            tell(self.source, f"  Deleting {some([vm.name for vm in left])}, which never ran")
            return self.undo(left)
        if long_ago():
            return False
        message = f"Google reports failure in {entry.where}, but {len(left)} of {self.size(entry)} VMs are there."
        raise UndecidedError(message, f"{sending.RUN_AGAIN} Or look in {entry.where}.")
