"""What every change that creates VMs has in common: a create that fails must leave none."""

from datetime import timedelta

from gpuhound.changes import sending
from gpuhound.changes.attempt_log import tell
from gpuhound.changes.interface import UNNOTICED, Change
from gpuhound.changes.journal import Entry
from gpuhound.cloud.compute import operations
from gpuhound.cloud.compute.changing import vm_requests
from gpuhound.cloud.compute.operations import Operation
from gpuhound.model.answers.plans import Call
from gpuhound.model.errors import UndecidedError
from gpuhound.model.refusals.failures import Cause, Failure
from gpuhound.model.text.words import some
from gpuhound.model.vm import VmDetail

_ROLL_BACK = (1, 2, 4, 8, 15, 30, 60)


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
        clock = self.source.clock
        ended = operation.end_time or clock.now()
        for pause in (*_ROLL_BACK, 0):
            if not (left := self.made_by(entry, operation)[0]):
                return True
            never_ran = all(vm.status == "TERMINATED" and (vm.started_at or ended) <= ended for vm in left)
            if never_ran and (failure.cause is Cause.PREEMPTED or not pause):
                tell(self.source, f"  Deleting {some([vm.name for vm in left])}, which never ran")
                return self.undo(left)
            if clock.now() - ended > UNNOTICED:
                return False
            clock.sleep(pause)
        message = f"Google reports failure in {entry.where}, but {len(left)} of {self.size(entry)} VMs are there."
        raise UndecidedError(message, f"{sending.RUN_AGAIN} Or look in {entry.where}.")
