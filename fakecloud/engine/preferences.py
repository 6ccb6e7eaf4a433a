"""Cloud Quotas' ids, and what becomes of a request for more."""

import re

from fakecloud.engine import vertex
from fakecloud.engine.ledger import CAPS, FAMILY, GLOBAL, UNLIMITED, defaults
from fakecloud.engine.records import Preference
from fakecloud.world import ProjectState

PER_FAMILY = "GPUS_PER_GPU_FAMILY"


def parse_id(quota_id: str) -> tuple[str, list[str]] | None:
    """The metric and the dimensions of a quota, if there is one with this id."""
    if quota_id in vertex.METRICS:
        return vertex.METRICS[quota_id], ["region"]
    parts = re.fullmatch(r"([A-Z0-9-]+)-per-project(?:-(region|zone))?", quota_id)
    if not parts:
        return None
    metric, place = parts[1].replace("-", "_"), parts[2]
    if not place:
        return (metric, []) if metric in CAPS else None
    if metric == PER_FAMILY:
        return metric, [place, "gpu_family"]
    return (metric, [place]) if metric in defaults("none", "us-central1") else None


def service_of(quota_id: str) -> str:
    return vertex.SERVICE if quota_id in vertex.METRICS else "compute.googleapis.com"


def ledger_key(quota_id: str, dimensions: dict[str, str]) -> tuple[str, str]:
    metric, names = parse_id(quota_id) or ("", [])
    if metric == PER_FAMILY:
        metric = FAMILY + dimensions.get("gpu_family", "")
    return dimensions.get(names[0], "*") if names else GLOBAL, metric


def current(project: ProjectState, quota_id: str, dimensions: dict[str, str]) -> int:
    scope, metric = ledger_key(quota_id, dimensions)
    if quota_id in vertex.METRICS:
        return vertex.limit(project.ledger, scope, metric)
    limit = project.ledger.limit(scope, metric)
    if limit is None:
        return 0 if metric.startswith(FAMILY) else UNLIMITED
    return limit


def decide(project: ProjectState, preference: Preference, granted: int) -> None:
    """Settle a request. A grant at or below the present limit denies an increase, and lowers nothing."""
    before = current(project, preference.quota_id, preference.dimensions)
    if preference.reconciling and granted != UNLIMITED:
        granted = max(granted, before)
    if granted == preference.preferred:
        preference.detail = f"Quota request approved to {granted}"
    elif granted == before:
        preference.detail = "Quota request denied"
    else:
        preference.detail = f"Quota request partially approved to {granted}"
    preference.granted, preference.reconciling = granted, False
    preference.updated = project.world.clock.now()
    preference.version += 1
    project.ledger.set(*ledger_key(preference.quota_id, preference.dimensions), granted)
