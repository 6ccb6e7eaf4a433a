"""Zonal operations: where the outcome of every change is told."""

from typing import Any

from msgspec.structs import replace

from gpuhound.cloud.compute import Compute
from gpuhound.cloud.wire import Wire, failure_from_error
from gpuhound.model.failures import Failure
from gpuhound.model.plans import Call


class Operation(Wire):
    name: str
    status: str = ""
    client_operation_id: str = ""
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


def start(compute: Compute, call: Call, request_id: str) -> Operation:
    """Google runs a call once however often it comes with the same id."""
    return compute.send(replace(call, params=call.params | {"requestId": request_id}), Operation)


def read_operation(compute: Compute, zone: str, name: str) -> Operation | None:
    return compute.get_or_none(f"zones/{zone}/operations/{name}", Operation)


def find_operation(compute: Compute, zone: str, request_id: str) -> Operation | None:
    found = compute.list(f"zones/{zone}/operations", Operation, f'clientOperationId = "{request_id}"')
    return next((operation for operation in found if operation.client_operation_id == request_id), None)
