"""Operations, and the rule that a requestId acts once."""

from collections.abc import Callable
from datetime import timedelta

from fakecloud.catalog import API
from fakecloud.clock import pacific
from fakecloud.engine.records import Operation
from fakecloud.errors import ApiError, Json, Refusal, not_found
from fakecloud.project import Project
from fakecloud.web.pages import Listing
from fakecloud.web.routes import COMPUTE, REGION, ZONE, Call, Handler, route
from fakecloud.world import Zonal

LONGEST_WAIT = 120
# Google's wait may return early. In real time this one does, so that no test hangs on it.
LONGEST_REAL_WAIT = 2


def render(project: Project, operation: Operation) -> Json:
    scope = "" if operation.zone == "global" else "region" if operation.zone in project.regions() else "zone"
    place = f"{API}/projects/{project.id}/{scope and f'{scope}s/'}{operation.zone}"
    document: Json = {
        "kind": "compute#operation",
        "id": str(operation.id),
        "name": operation.name,
        **({scope: place} if scope else {}),
        "operationType": operation.kind,
        "targetLink": operation.target,
        "status": "DONE" if operation.ended else "RUNNING",
        "user": operation.user,
        "progress": 100 if operation.ended else 0,
        "insertTime": pacific(operation.started),
        "startTime": pacific(operation.started),
        "selfLink": f"{place}/operations/{operation.name}",
    }
    if operation.target_id:
        document["targetId"] = str(operation.target_id)
    if operation.group:
        document["operationGroupId"] = operation.group
    if operation.request_id:
        document["clientOperationId"] = operation.request_id
    if operation.ended:
        document |= {"endTime": pacific(operation.ended), **operation.extra}
        document |= operation.error.operation_fields() if operation.error else {}
    return document


def mutation(name: str, method: str, template: str) -> Callable[[Callable[[Call], Operation]], Handler]:
    """Register a call that answers with an operation. A repeat gets the first one, even if that failed."""

    def register(act: Callable[[Call], Operation]) -> Handler:
        def handler(call: Call) -> Json:
            if call.place.startswith("me-central2") and not call.project.dammam_access:
                message = f"Permission denied on 'locations/{call.place}' (or it may not exist)."
                raise ApiError(403, message, info={"reason": "LOCATION_POLICY_VIOLATED"})
            key = (name, call.place, call.request_id or "")
            operation = call.project.requested.get(key)
            if not isinstance(operation, Operation):
                operation = act(call)
                if call.request_id:
                    call.project.requested[key] = operation
            return render(call.project, operation)

        return route(name, method, template)(handler)

    return register


def begin(call: Call, target: Zonal | None) -> Operation:
    operation = Operation(
        id=next(call.world.ids),
        zone=call.place,
        kind=call.request.name.rpartition(".")[2],
        target=target.link if target else f"{API}/projects/{call.project.id}",
        target_id=target.id if target else int(call.project.number),
        request_id=call.request_id,
        started=call.world.clock.now(),
    )
    return call.project.operations.add(call.place, operation)


def conclude(call: Call, operation: Operation, effect: Callable[[], object], error: Refusal | None = None) -> Operation:
    """Let the operation run its time, and then take effect."""
    clock = call.world.clock

    def end() -> None:
        if not operation.ended:
            effect()
            operation.ended, operation.error = clock.now(), error

    operation.due = clock.now() + timedelta(seconds=call.world.operation_seconds)
    clock.at(operation.due, end)
    return operation


def attempt(call: Call, decide: Callable[[], object]) -> Refusal | None:
    """Which errors come at once and which in the operation is not documented. A project can do either."""
    try:
        decide()
    except Refusal as refusal:
        if call.project.direct_errors:
            raise
        return refusal
    return None


def _find(call: Call) -> Operation:
    operation = call.project.operations.get(call.place, call.name)
    if not operation:
        raise not_found(call.path.removesuffix("/wait"))
    return operation


@route("compute.globalOperations.get", "GET", COMPUTE + "/global/operations/{name}")
@route("compute.regionOperations.get", "GET", REGION + "/operations/{name}")
@route("compute.zoneOperations.get", "GET", ZONE + "/operations/{name}")
def get(call: Call) -> Json:
    return render(call.project, _find(call))


@route("compute.globalOperations.wait", "POST", COMPUTE + "/global/operations/{name}/wait")
@route("compute.regionOperations.wait", "POST", REGION + "/operations/{name}/wait")
@route("compute.zoneOperations.wait", "POST", ZONE + "/operations/{name}/wait")
def wait(call: Call) -> Json:
    operation, clock = _find(call), call.world.clock
    if not operation.ended:
        left = (operation.due - clock.now()).total_seconds() if operation.due else LONGEST_WAIT
        if clock.frozen:
            clock.sleep(min(left, LONGEST_WAIT))
        else:
            clock.lock.wait(min(left, LONGEST_REAL_WAIT))
            clock.catch_up()
    return render(call.project, operation)


def _listing(call: Call) -> Listing[Operation]:
    return Listing("operations", lambda operation, _: render(call.project, operation), {})


@route("compute.globalOperations.list", "GET", COMPUTE + "/global/operations")
@route("compute.regionOperations.list", "GET", REGION + "/operations")
@route("compute.zoneOperations.list", "GET", ZONE + "/operations")
def in_place(call: Call) -> Json:
    return _listing(call).page(call.query, call.path, call.place, call.project.operations.within(call.place))


@route("compute.globalOperations.aggregatedList", "GET", COMPUTE + "/aggregated/operations")
def aggregated(call: Call) -> Json:
    project = call.project
    return _listing(call).aggregated(
        call.query, project.id, project.zones(), project.operations.within, project.unreachable_zones
    )
