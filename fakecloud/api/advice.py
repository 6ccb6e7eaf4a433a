"""Advice on calendar-mode windows and on Spot. The figures are invented, but stable."""

import re
from datetime import datetime, timedelta

from fakecloud import catalog
from fakecloud.catalog import API
from fakecloud.clock import utc
from fakecloud.engine import charges, futures, hardware, specs
from fakecloud.engine.futures import DAY
from fakecloud.engine.records import Shape
from fakecloud.errors import Json, integer, invalid, moment
from fakecloud.project import Project
from fakecloud.web.routes import REGION, Call, route

HOUR = timedelta(hours=1)


def _duration(field: str, value: object) -> timedelta:
    if not isinstance(value, str) or not re.fullmatch(r"\d+(\.\d+)?s", value):
        raise invalid(field, value, "Must be a duration such as 86400s.")
    return timedelta(seconds=float(value[:-1]))


def _only(field: str, choices: Json) -> tuple[str, Json]:
    if len(choices) != 1:
        raise invalid(field, len(choices), "Must have exactly one entry.")
    return next(iter(choices.items()))


def _opening(project: Project, zone: str, first: datetime, final: datetime) -> datetime | None:
    if zone in project.calendar_from:
        opens = project.calendar_from[zone]
        return max(first, opens) if opens and max(first, opens) <= final else None
    whole_hour = first.replace(minute=0, second=0, microsecond=0) + HOUR
    return min(whole_hour + catalog.stable_id(zone) % 6 * DAY, final) if first <= final else None


@route("compute.advice.calendarMode", "POST", REGION + "/advice/calendarMode")
def calendar_mode(call: Call) -> Json:
    project, now = call.project, call.world.clock.now()
    key, spec = _only("futureResourcesSpecs", call.body.get("futureResourcesSpecs", {}))
    wanted, times = (
        spec.get("targetResources", {}).get("specificSkuResources", {}),
        spec.get("timeRangeSpec", {}),
    )
    shape, count = (
        hardware.shape(wanted.get("machineType", "")),
        integer("instanceCount", wanted.get("instanceCount")),
    )
    shortest = _duration("minDuration", times.get("minDuration", "86400s"))
    longest = _duration("maxDuration", times["maxDuration"]) if "maxDuration" in times else shortest
    if not DAY <= shortest <= longest <= 90 * DAY or not 1 <= count <= 80:
        raise invalid("futureResourcesSpecs", key, "Calendar mode takes 1 to 80 VMs, for 1 to 90 days.")
    first, final = now + futures.CALENDAR_LEAD, now + futures.CALENDAR_HORIZON
    if "startTimeNotEarlierThan" in times:
        first = max(first, moment("startTimeNotEarlierThan", times["startTimeNotEarlierThan"]))
    if "startTimeNotLaterThan" in times:
        final = min(final, moment("startTimeNotLaterThan", times["startTimeNotLaterThan"]))

    policy, others, openings = spec.get("locationPolicy", {}).get("locations", {}), {}, []
    for zone in project.regions()[call.region]:
        if policy.get(f"zones/{zone}", {}).get("preference") == "DENY":
            status = "CONDITIONS_NOT_MET"
        elif zone not in shape.machine.zones or "calendar" not in hardware.series(shape.machine).sold_as:
            status = "NOT_SUPPORTED"
        elif charges.in_stock(project, zone, shape, count * shape.gpu_count) and (
            start := _opening(project, zone, first, final)
        ):
            status = "RECOMMENDED"
            openings.append((start, zone))
        else:
            status = "NO_CAPACITY"
        others[f"zones/{zone}"] = {"status": status, "details": status.replace("_", " ").capitalize() + "."}
    advice: Json = {"otherLocations": others}
    if openings:
        start, zone = min(openings)
        del others[f"zones/{zone}"]
        advice |= {
            "recommendationId": f"{catalog.stable_id(zone, utc(start)):08x}",
            "recommendationType": "FUTURE_RESERVATION",
            "location": f"zones/{zone}",
            "startTime": utc(start),
            "endTime": utc(start + longest),
        }
    return {"recommendations": [{"recommendationsPerSpec": {key: advice}}]}


def _odds(project: Project, zone: str, shape: Shape, size: int) -> float:
    if zone in project.spot_odds:
        return project.spot_odds[zone]
    if not charges.in_stock(project, zone, shape, size * shape.gpu_count):
        return 0.1
    return (2 + catalog.stable_id(zone, shape.gpu) % 8) / 10


@route("compute.advice.capacity", "POST", REGION + "/advice/capacity")
def capacity(call: Call) -> Json:
    project, body = call.project, call.body
    model = body.get("instanceProperties", {}).get("scheduling", {}).get("provisioningModel")
    if model != "SPOT":
        raise invalid("instanceProperties.scheduling.provisioningModel", model, "Only SPOT is supported.")
    size, everywhere = integer("size", body.get("size")), project.regions()[call.region]
    zones = [catalog.last(each["zone"]) for each in body.get("distributionPolicy", {}).get("zones", ())]
    if not set(zones) <= set(everywhere):
        raise invalid("distributionPolicy.zones", ",".join(zones), f"Must be zones of {call.region}.")
    shapes = [
        specs.read_shape(selection | {"machineType": name})
        for selection in body.get("instanceFlexibilityPolicy", {}).get("instanceSelections", {}).values()
        for name in selection.get("machineTypes", ())
    ]
    options = [
        (_odds(project, zone, shape, size), zone, shape.machine.name)
        for shape in shapes
        for zone in zones or everywhere
        if charges.in_stock(project, zone, shape, 0)
    ]
    if not options or len(shapes) > 5:
        raise invalid("instanceFlexibilityPolicy", "", "Must name 1 to 5 machine types that these zones offer.")
    odds, zone, machine_type = max(options)
    shard = {
        "zone": f"{API}/projects/{project.id}/zones/{zone}",
        "machineType": machine_type,
        "instanceCount": size,
        "provisioningModel": model,
    }
    uptime = "3600s" if odds >= 0.7 else "600s" if odds >= 0.4 else "60s"
    return {"recommendations": [{"scores": {"obtainability": odds, "estimatedUptime": uptime}, "shards": [shard]}]}
