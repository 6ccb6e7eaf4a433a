"""Why a VM stopped, from the operations that Google keeps of it."""

from msgspec.structs import replace

from gpuhound.api.launching.vm_order import Timing
from gpuhound.api.lifecycle.outcomes import move_command
from gpuhound.cloud.compute import operations
from gpuhound.cloud.source import Source
from gpuhound.model import codes
from gpuhound.model.answers.listings import Explanation
from gpuhound.model.errors import CloudError
from gpuhound.model.findings import Severity, note, unique, with_remedy
from gpuhound.model.project.resources import Vm
from gpuhound.model.refusals.failure_finding import failure_finding
from gpuhound.model.text.times import local_text

# By the last word of the operation's type.
_CAUSES = {
    "stop": ("request", "{user} stopped it"),
    "deferredStop": ("time-limit", "Its time limit stopped it"),
    "preempted": ("preemption", "Google preempted it"),
    "guestTerminate": ("guest", "It was shut down from inside"),
    "hostError": ("host-error", "Its host failed"),
    "terminateOnHostMaintenance": ("maintenance", "Google stopped it for maintenance of its host"),
}


def with_stop_cause(source: Source, vm: Vm, answer: Explanation) -> Explanation:
    try:
        known = operations.operations_on(source.compute, vm.zone, vm.id)
    except CloudError as problem:
        unread = note(codes.NOT_CHECKED, f"Why it stopped could not be read: {problem.message}", problem.next_step)
        return replace(answer, findings=(*answer.findings, unread))
    ended = [
        (each.end_time, each) for each in known if each.end_time and each.end_time >= (vm.started_at or each.end_time)
    ]
    ended.sort(key=lambda pair: pair[0])
    for when, operation in ended:
        if not operation.failure and (cause := _CAUSES.get(operation.operation_type.rpartition(".")[2])):
            said = f"{cause[1].format(user=operation.user or 'Someone')} on {local_text(when)}."
            answer = replace(answer, stopped_by=cause[0], summary=f"{said} {answer.summary}")
            break  # a later stop found it stopped
    failed = [(when, each.failure) for when, each in ended if each.operation_type == "start" and each.failure]
    for when, failure in failed[-1:]:
        finding = failure_finding(failure, source.project)
        finding = replace(
            finding, severity=Severity.NOTE, message=f"A start failed on {local_text(when)}. {finding.message}"
        )
        if finding.code == codes.STOCKOUT:
            finding = with_remedy(finding, move_command(source.project, vm, (), Timing()))
        answer = replace(answer, findings=unique([*answer.findings, finding]))
    return answer
