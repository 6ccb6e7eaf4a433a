"""Operations: where the outcome of every change is told."""

from datetime import datetime
from typing import Any

from msgspec.structs import replace

from gpuhound.cloud.client.transport import TRIES
from gpuhound.cloud.client.wire import Wire, failure_from_error
from gpuhound.cloud.compute.project import Compute
from gpuhound.model.answers.plans import Call
from gpuhound.model.failures import Failure
from gpuhound.model.places import GLOBAL


class Operation(Wire):
    name: str
    status: str = ""
    client_operation_id: str = ""
    operation_type: str = ""
    operation_group_id: str = ""
    target_id: str = ""
    user: str = ""
    end_time: datetime | None = None
    error: dict[str, Any] | None = None
    http_error_status_code: int | None = None

    @property
    def done(self) -> bool:
        return self.status == "DONE"

    @property
    def failure(self) -> Failure | None:
        if self.error or (self.http_error_status_code or 0) >= 400:
            return failure_from_error(self.error or {}, self.http_error_status_code)
        return None


def path_in(zone: str) -> str:
    """`zone` may be GLOBAL."""
    return "global/operations" if zone == GLOBAL else f"zones/{zone}/operations"


def start(
    compute: Compute, call: Call, request_id: str, not_after: datetime | None = None, *, once: bool = False
) -> Operation:
    """Google runs a call once however often it comes with the same id."""
    call, tries = replace(call, params={**call.params, "requestId": request_id}), 1 if once else TRIES
    return compute.transport.send(call, Operation, project=compute.project, tries=tries, not_after=not_after)


def read_operation(compute: Compute, zone: str, name: str) -> Operation | None:
    return compute.get_or_none(f"{path_in(zone)}/{name}", Operation)


def find_operation(compute: Compute, zone: str, request_id: str) -> Operation | None:
    found = compute.list(path_in(zone), Operation, f'clientOperationId = "{request_id}"')
    return next((operation for operation in found if operation.client_operation_id == request_id), None)


def operations_on(compute: Compute, zone: str, target_id: str) -> list[Operation]:
    found = compute.list(path_in(zone), Operation, f"targetId = {target_id}")
    return [operation for operation in found if operation.target_id == target_id]


def parts(compute: Compute, zone: str, operation: Operation) -> list[Operation]:
    """The operation of each resource: a bulk insert has one for every VM, and its own target is the project."""
    if operation.operation_type != "bulkInsert":
        return [operation]
    group = operation.operation_group_id
    found = compute.list(path_in(zone), Operation, f'operationGroupId = "{group}"') if group else []
    return [each for each in found if (each.operation_group_id, each.operation_type) == (group, "insert")]


def targets(compute: Compute, zone: str, operation: Operation) -> set[str]:
    """The ids of what it made, or tried to make."""
    return {each.target_id for each in parts(compute, zone, operation) if each.target_id}
