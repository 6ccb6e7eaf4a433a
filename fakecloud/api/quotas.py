"""Cloud Quotas. As in all proto3 JSON, int64 is a string, and zero and false are left out."""

import copy
import re
from collections import Counter
from functools import partial

from fakecloud.clock import utc
from fakecloud.engine import charges, preferences, vertex
from fakecloud.engine.hardware import FAMILIES
from fakecloud.engine.ledger import CAPS, FAMILY, GLOBAL, UNLIMITED, defaults
from fakecloud.engine.records import Preference
from fakecloud.errors import ApiError, Json, integer
from fakecloud.project import Project
from fakecloud.web import pages
from fakecloud.web.routes import Call, route

BASE = "/v1/projects/{project}/locations/global"
INFOS = f"{BASE}/services/{{service}}/quotaInfos"
ID = "cloudquotas.projects.locations"


def _row(dimensions: dict[str, str], limit: int, places: list[str]) -> Json:
    row: Json = {"details": {"value": str(limit)} if limit else {}, "applicableLocations": places}
    return {"dimensions": dimensions, **row} if dimensions else row


def _regional_rows(project: Project, metric: str, dimensions: dict[str, str]) -> list[Json]:
    """A row for each region that differs, and then one for all the rest."""
    read = partial(vertex.limit, project.ledger) if metric.startswith(vertex.SERVICE) else project.ledger.limit
    limits = {name: limit for name in project.regions() if (limit := read(name, metric)) is not None}
    if not limits:
        return []
    usual = Counter(limits.values()).most_common(1)[0][0]
    rows = [_row({"region": name, **dimensions}, limit, [name]) for name, limit in limits.items() if limit != usual]
    return [*rows, _row(dimensions, usual, [name for name, limit in limits.items() if limit == usual])]


def _rows(project: Project, quota_id: str, metric: str, dimensions: list[str]) -> list[Json]:
    if not dimensions:
        return [_row({}, preferences.current(project, quota_id, {}), [GLOBAL])]
    if "zone" in dimensions:
        return [_row({}, UNLIMITED, list(project.zones()))]
    if metric != preferences.PER_FAMILY:
        return _regional_rows(project, metric, {})
    named = {key for limits in project.ledger.changed.values() for key in limits if key.startswith(FAMILY)}
    families = sorted({*FAMILIES, *(key.removeprefix(FAMILY) for key in named)})
    rows = [row for each in families for row in _regional_rows(project, FAMILY + each, {"gpu_family": each})]
    return [*sorted(rows, key=lambda row: -len(row["dimensions"])), _row({}, 0, list(project.regions()))]


def _info(project: Project, quota_id: str) -> Json | None:
    parsed = preferences.parse_id(quota_id)
    if not parsed or not (rows := _rows(project, quota_id, *parsed)):
        return None
    (metric, dimensions), service = parsed, preferences.service_of(quota_id)
    eligible: Json = {"isEligible": True}
    return {
        "name": f"projects/{project.number}/locations/global/services/{service}/quotaInfos/{quota_id}",
        "quotaId": quota_id,
        "metric": f"{service}/{metric.rpartition('/')[2].lower()}",
        "service": service,
        "isPrecise": True,
        "containerType": "PROJECT",
        **({"dimensions": dimensions} if dimensions else {}),
        "metricDisplayName": metric.replace("_", " "),
        "quotaDisplayName": metric.replace("_", " "),
        "metricUnit": "1",
        "quotaIncreaseEligibility": eligible
        if project.quota_eligible
        else {"ineligibilityReason": "NOT_ENOUGH_USAGE_HISTORY"},
        "dimensionsInfos": rows,
    }


@route(f"{ID}.services.quotaInfos.get", "GET", INFOS + "/{name}")
def get_info(call: Call) -> Json:
    if (info := _info(call.project, call.name)) and info["service"] == call.parts["service"]:
        return info
    raise ApiError(404, f"Quota {call.name} was not found for service {call.parts['service']}.")


@route(f"{ID}.services.quotaInfos.list", "GET", INFOS)
def list_infos(call: Call) -> Json:
    ids = {charges.quota_id(metric, "region") for metric in defaults("none", "us-central1")}
    ids |= {charges.quota_id(metric, GLOBAL) for metric in CAPS}
    ids = {each for each in (*ids, *vertex.METRICS) if preferences.service_of(each) == call.parts["service"]}
    infos = [info for each in sorted(ids) if (info := _info(call.project, each))]
    return pages.simple(call.query, "quotaInfos", infos, most=100)


def _render(project: Project, preference: Preference) -> Json:
    config = {
        "preferredValue": preference.preferred and str(preference.preferred),
        "grantedValue": str(preference.granted),  # a wrapper type, so zero is sent
        "stateDetail": preference.detail,
        "annotations": preference.annotations or None,
        "traceId": f"trace-{preference.name}",
    }
    document = {
        "name": f"projects/{project.number}/locations/global/quotaPreferences/{preference.name}",
        "service": preferences.service_of(preference.quota_id),
        "quotaId": preference.quota_id,
        "dimensions": preference.dimensions,
        "quotaConfig": {key: value for key, value in config.items() if value},
        "etag": f"etag-{preference.version}",
        "createTime": utc(preference.created),
        "updateTime": utc(preference.updated),
        "reconciling": preference.reconciling,
        "justification": preference.justification,
    }
    return {key: value for key, value in document.items() if value}


@route(f"{ID}.quotaPreferences.list", "GET", BASE + "/quotaPreferences")
def list_preferences(call: Call) -> Json:
    return pages.simple(call.query, "quotaPreferences", [_render(call.project, p) for p in call.project.preferences])


@route(f"{ID}.quotaPreferences.get", "GET", BASE + "/quotaPreferences/{name}")
def get_preference(call: Call) -> Json:
    if preference := call.project.preferences.get(GLOBAL, call.name):
        return _render(call.project, preference)
    raise ApiError(404, f"Quota preference {call.name} was not found.")


def _new(call: Call, name: str) -> Preference:
    project, body, now = call.project, call.body, call.world.clock.now()
    quota_id, dimensions = body.get("quotaId", ""), body.get("dimensions", {})
    parsed = preferences.parse_id(quota_id)
    if body.get("service") != preferences.service_of(quota_id) or not parsed:
        raise ApiError(400, f"Quota {quota_id} was not found for service {body.get('service')}.")
    known_region = "region" not in dimensions or dimensions["region"] in project.regions()
    has_family = ("gpu_family" in dimensions) == ("gpu_family" in parsed[1])
    if not (set(dimensions) <= set(parsed[1]) and known_region and has_family):
        raise ApiError(400, f"Invalid dimensions {dimensions} for quota {quota_id}, which has {parsed[1]}.")
    if not re.fullmatch(r"[\w-]{1,63}", name):
        raise ApiError(400, f"Invalid quota preference id {name}.")
    for other in project.preferences:
        if other.name == name or (other.quota_id, other.dimensions) == (quota_id, dimensions):
            raise ApiError(409, f"Quota preference {other.name} already exists for this quota and dimensions.")
    return Preference(
        name=name, quota_id=quota_id, dimensions=dimensions, preferred=0, granted=0, created=now, updated=now
    )


def _file(call: Call, old: Preference) -> Json:
    project, body = call.project, call.body
    wanted = integer("quotaConfig.preferredValue", body.get("quotaConfig", {}).get("preferredValue", 0))
    limit = preferences.current(project, old.quota_id, old.dimensions)
    increase = limit != UNLIMITED and (wanted == UNLIMITED or wanted > limit)
    if increase and not body.get("contactEmail"):
        raise ApiError(400, "Contact email must be set in order to increase quota value.")
    if increase and not project.quota_eligible:
        raise ApiError(400, f"Project {project.number} is not eligible for a quota increase at this time.")
    if not increase and wanted != limit:
        used = project.ledger.used(*preferences.ledger_key(old.quota_id, old.dimensions))
        checks = {
            "QUOTA_DECREASE_BELOW_USAGE": wanted < used,
            "QUOTA_DECREASE_PERCENTAGE_TOO_HIGH": limit == UNLIMITED or wanted < 0.9 * limit,
        }
        for check, fails in checks.items():
            if fails and check not in call.query.get("ignoreSafetyChecks", ""):
                raise ApiError(400, f"The quota decrease failed the safety check {check}.")
    changes = {
        "preferred": wanted,
        "granted": limit,
        "reconciling": increase,
        "detail": "",
        "annotations": body.get("quotaConfig", {}).get("annotations", {}),
        "email": body.get("contactEmail", ""),
        "justification": body.get("justification", old.justification),
        "updated": call.world.clock.now(),
        "version": old.version + 1,
    }
    if call.query.get("validateOnly", "").lower() == "true":
        vars(trial := copy.copy(old)).update(changes)
        return _render(project, trial)
    vars(old).update(changes)
    project.preferences.add(GLOBAL, old)
    if not increase:
        preferences.decide(project, old, wanted)
    return _render(project, old)


@route(f"{ID}.quotaPreferences.create", "POST", BASE + "/quotaPreferences")
def create_preference(call: Call) -> Json:
    return _file(call, _new(call, call.query.get("quotaPreferenceId") or f"{next(call.world.ids):x}"))


@route(f"{ID}.quotaPreferences.patch", "PATCH", BASE + "/quotaPreferences/{name}")
def patch_preference(call: Call) -> Json:
    old, body = call.project.preferences.get(GLOBAL, call.name), call.body
    if not old and call.query.get("allowMissing", "").lower() == "true":
        return _file(call, _new(call, call.name))
    if not old:
        raise ApiError(404, f"Quota preference {call.name} was not found.")
    if (body.get("quotaId", old.quota_id), body.get("dimensions", old.dimensions)) != (
        old.quota_id,
        old.dimensions,
    ):
        raise ApiError(400, "The quota id and the dimensions of a quota preference are immutable.")
    if body.get("etag") not in (None, "", f"etag-{old.version}"):
        raise ApiError(409, "The etag does not match that of the quota preference.")
    return _file(call, old)
