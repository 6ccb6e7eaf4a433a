"""What the project's operations say before anything is sent: where stock was short, and whether they can be read."""

from datetime import datetime, timedelta, timezone
from typing import Any

from gpuhound.cloud.client.wave import Pending, each
from gpuhound.cloud.client.wire import Wire, failure_from_error
from gpuhound.cloud.compute.project import Compute, field_mask
from gpuhound.model.answers.plans import Call
from gpuhound.model.project.history import RECENT, Stockout
from gpuhound.model.refusals.failures import Cause
from gpuhound.model.shape import last_segment

_STOCKOUT_STATUS = 503
# Google writes times in Pacific time. With this offset the filter keeps enough whether it compares times or text.
_PACIFIC = timezone(timedelta(hours=-8))
_OF_A_ZONE, _OF_A_REGION = "zones/us-central1-a/operations", "regions/us-central1/operations"


class _Failed(Wire):
    end_time: datetime | None = None
    error: dict[str, Any] = {}


class _Scope(Wire):
    operations: list[_Failed] = []


class _Page(Wire):
    items: dict[str, _Scope] = {}


def recent_stockouts(compute: Compute) -> list[Stockout]:
    """From one page, since they only order the zones. A stockout that names no machine type is left out."""
    since = (compute.transport.clock.now() - RECENT).astimezone(_PACIFIC).isoformat(timespec="seconds")
    params = {
        "filter": f'(httpErrorStatusCode = {_STOCKOUT_STATUS}) AND (insertTime > "{since}")',
        "fields": f"items/*/operations({field_mask(_Failed)})",
        "maxResults": "500",
        "prettyPrint": "false",
    }
    page = compute.send(Call("GET", compute.url("aggregated/operations"), params), _Page)
    failures = (
        (last_segment(scope), failure_from_error(operation.error, _STOCKOUT_STATUS), operation.end_time)
        for scope, content in page.items.items()
        for operation in content.operations
    )
    return [
        Stockout(zone, failure.machine_type, failure.gpu, ended)
        for zone, failure, ended in failures
        if failure.cause is Cause.STOCKOUT and failure.machine_type and ended
    ]


def can_follow_regional(compute: Compute) -> bool:
    """Raises unless the caller may make the reads that show how a request to a region ended."""

    def first_of(path: str) -> object:
        return compute.send(Call("GET", compute.url(path), {"maxResults": "1", "fields": "kind"}), Wire)

    one = Pending(lambda: compute.get_or_none(f"{_OF_A_REGION}/none", _Failed))
    list(each(first_of, (_OF_A_REGION, _OF_A_ZONE)))
    one.result()
    return True
