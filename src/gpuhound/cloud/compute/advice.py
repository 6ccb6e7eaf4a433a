"""Google's advice on Spot capacity and on calendar-mode windows."""

from datetime import datetime, timedelta
from typing import Any

import msgspec

from gpuhound.cloud.client.transport import TRIES, not_found
from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.project import Compute
from gpuhound.model.answers.plans import Call
from gpuhound.model.hardware import gpu_facts
from gpuhound.model.places import region_of
from gpuhound.model.refusals.failures import ApiError
from gpuhound.model.shape import Shape, last_segment
from gpuhound.model.text.times import rfc3339

ODDS_PATIENCE = timedelta(seconds=1.5)


class Odds(Wire):
    obtainability: float | None = None
    estimated_uptime: str = ""

    @property
    def uptime_seconds(self) -> int | None:
        digits = self.estimated_uptime.removesuffix("s").partition(".")[0]
        return int(digits) if digits.isdecimal() else None


class Window(Wire):
    location: str = ""
    start_time: datetime | None = None
    end_time: datetime | None = None

    @property
    def zone(self) -> str:
        return last_segment(self.location)


class _Recommendation(Wire):
    scores: Odds = msgspec.field(default_factory=Odds)
    recommendations_per_spec: dict[str, Window] = {}


class _Advice(Wire):
    recommendations: list[_Recommendation] = []


def spot_odds(compute: Compute, zone: str, shape: Shape, vms: int) -> Odds:
    """Only a hint, so it gets one short try."""
    selection: dict[str, Any] = {"machineTypes": [shape.machine_type]}
    if gpu_facts(shape.gpu).n1:
        selection["guestAccelerators"] = [{"acceleratorType": shape.gpu, "acceleratorCount": shape.gpu_count}]
    body = {
        "size": vms,
        "instanceProperties": {"scheduling": {"provisioningModel": "SPOT"}},
        "distributionPolicy": {"targetShape": "ANY_SINGLE_ZONE", "zones": [{"zone": f"zones/{zone}"}]},
        "instanceFlexibilityPolicy": {"instanceSelections": {"wanted": selection}},
    }
    advice = _ask(compute, region_of(zone), "capacity", body, tries=1, timeout=ODDS_PATIENCE)
    return advice[0].scores if advice else Odds()


def calendar_windows(
    compute: Compute,
    region: str,
    machine_type: str,
    vms: int,
    length: timedelta,
    starts: tuple[datetime, datetime],
    denied: list[str],
) -> list[Window]:
    """The windows of this length that begin between `starts`, outside the `denied` zones."""
    seconds = f"{int(length.total_seconds())}s"
    spec: dict[str, Any] = {
        "deploymentType": "DENSE",
        "targetResources": {"specificSkuResources": {"machineType": machine_type, "instanceCount": str(vms)}},
        "timeRangeSpec": {
            "startTimeNotEarlierThan": rfc3339(starts[0]),
            "startTimeNotLaterThan": rfc3339(starts[1]),
            "minDuration": seconds,
            "maxDuration": seconds,
        },
    }
    if denied:
        spec["locationPolicy"] = {"locations": {f"zones/{zone}": {"preference": "DENY"} for zone in denied}}
    advice = _ask(compute, region, "calendarMode", {"futureResourcesSpecs": {"wanted": spec}})
    return [window for each in advice for window in each.recommendations_per_spec.values() if window.location]


def _ask(
    compute: Compute,
    region: str,
    method: str,
    body: dict[str, Any],
    tries: int = TRIES,
    timeout: timedelta | None = None,
) -> list[_Recommendation]:
    def post(url: str) -> list[_Recommendation]:
        return compute.transport.send(
            Call("POST", url, body=body),
            _Advice,
            project=compute.project,
            permission=f"compute.advice.{method}",
            tries=tries,
            timeout=timeout,
        ).recommendations

    url = compute.url(f"regions/{region}/advice/{method}")
    try:
        return post(url)
    except ApiError as error:
        if not not_found(error):
            raise
    return post(url.replace("/compute/v1/", "/compute/beta/"))  # Google's guides still use beta
