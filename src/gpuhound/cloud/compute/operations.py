"""Operations: where the outcome of every change is told."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from gpuhound.cloud.client.transport import TRIES
from gpuhound.cloud.client.wave import each
from gpuhound.cloud.client.wire import Wire, failure_from_error
from gpuhound.cloud.compute.project import Compute
from gpuhound.model.answers.plans import Call
from gpuhound.model.places import GLOBAL, is_zone
from gpuhound.model.refusals.failures import Failure
from gpuhound.model.shape import last_segment


class _ZoneProgress(Wire):
    target_vm_count: int = 0


class _BulkProgress(Wire):
    per_location_status: dict[str, _ZoneProgress] = {}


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
    instances_bulk_insert_operation_metadata: _BulkProgress | None = None

    @property
    def bulk(self) -> bool:
        return self.operation_type == "bulkInsert"

    @property
    def zones(self) -> tuple[str, ...]:
        """Those that a bulk insert chose, if it says."""
        progress = self.instances_bulk_insert_operation_metadata or _BulkProgress()
        return tuple(last_segment(zone) for zone, at in progress.per_location_status.items() if at.target_vm_count)

    @property
    def done(self) -> bool:
        return self.status == "DONE"

    @property
    def failure(self) -> Failure | None:
        if self.error or (self.http_error_status_code or 0) >= 400:
            return failure_from_error(self.error or {}, self.http_error_status_code)
        return None


def path_in(place: str) -> str:
    """Of a zone, a region or GLOBAL."""
    return "global/operations" if place == GLOBAL else f"{'zones' if is_zone(place) else 'regions'}/{place}/operations"


def start(
    compute: Compute, call: Call, request_id: str, not_after: datetime | None = None, *, once: bool = False
) -> Operation:
    """Google runs a call once however often it comes with the same id."""
    call, tries = replace(call, params={**call.params, "requestId": request_id}), 1 if once else TRIES
    return compute.transport.send(call, Operation, project=compute.project, tries=tries, not_after=not_after)


def read_operation(compute: Compute, place: str, name: str) -> Operation | None:
    return compute.get_or_none(f"{path_in(place)}/{name}", Operation)


def find_operation(compute: Compute, place: str, request_id: str) -> Operation | None:
    found = compute.list(path_in(place), Operation, f'clientOperationId = "{request_id}"')
    return next((operation for operation in found if operation.client_operation_id == request_id), None)


def operations_on(compute: Compute, zone: str, target_id: str) -> list[Operation]:
    found = compute.list(path_in(zone), Operation, f"targetId = {target_id}")
    return [operation for operation in found if operation.target_id == target_id]


def parts(compute: Compute, zones: Iterable[str], operation: Operation) -> list[Operation]:
    """The operation of each resource: a bulk insert has one for every VM, and its own target is the project."""
    if not operation.bulk:
        return [operation]
    group = operation.operation_group_id
    lists = each(
        lambda zone: compute.list(path_in(zone), Operation, f'operationGroupId = "{group}"'), zones if group else ()
    )
    found = (part for listed in lists for part in listed)
    return [part for part in found if (part.operation_group_id, part.operation_type) == (group, "insert")]


def targets(compute: Compute, zones: Iterable[str], operation: Operation) -> set[str]:
    """The ids of what it made, or tried to make."""
    return {part.target_id for part in parts(compute, zones, operation) if part.target_id}
