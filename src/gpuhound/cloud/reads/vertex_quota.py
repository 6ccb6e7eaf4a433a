"""Vertex AI's training quota: limits from Cloud Quotas, and usage from Cloud Monitoring."""

from datetime import timedelta

from gpuhound.cloud.client.wire import Paged, Wire
from gpuhound.cloud.cloud_quotas import READ_PERMISSION, CloudQuotas
from gpuhound.cloud.interface import Read, Scope
from gpuhound.model.answers.plans import Call
from gpuhound.model.project.resources import rule_in_force
from gpuhound.model.project.vertex_quota import TRAINING, VERTEX, VERTEX_LIMITS, VERTEX_USAGE, VertexLimit
from gpuhound.model.text.times import rfc3339

_USAGE_PERMISSION = "monitoring.timeSeries.list"
_LONGEST_SILENCE = timedelta(hours=25)
"""Usage that does not change is reported once a day."""


class _Value(Wire):
    int64_value: int


class _Point(Wire):
    value: _Value


class _Metric(Wire):
    labels: dict[str, str] = {}


class _Series(Wire):
    metric: _Metric
    points: list[_Point] = []
    """Newest first."""


class _SeriesPage(Paged):
    time_series: list[_Series] = []


def _limits(scope: Scope, region: str) -> dict[str, VertexLimit]:
    """They are listed, because their ids do not follow from their metrics. A region with no row has a limit of 0."""
    infos = CloudQuotas(scope.transport, scope.project).infos(VERTEX)
    rules = ((info, rule_in_force(info.rules, None, region)) for info in infos if info.metric.startswith(TRAINING))
    return {info.metric: VertexLimit(info.quota_id, rule.limit if rule else 0) for info, rule in rules}


def _usage(scope: Scope, region: str) -> dict[str, int]:
    """A metric with no series has not been used."""
    transport, now = scope.transport, scope.transport.clock.now()
    terms = (
        'metric.type="serviceruntime.googleapis.com/quota/allocation/usage"',
        'resource.type="consumer_quota"',
        f'resource.label.service="{VERTEX}"',
        f'resource.label.project_id="{scope.project}"',
        f'resource.label.location="{region}"',
    )
    query = {
        "filter": " AND ".join(terms),
        "interval.startTime": rfc3339(now - _LONGEST_SILENCE),
        "interval.endTime": rfc3339(now),
    }
    call = Call("GET", f"{transport.settings.endpoint('monitoring', 'v3')}/projects/{scope.project}/timeSeries", query)
    usage: dict[str, int] = {}
    for page in transport.pages(call, _SeriesPage, project=scope.project, permission=_USAGE_PERMISSION):
        for series in page.time_series:
            if series.points:  # a long series goes on in the next page, with older points
                usage.setdefault(series.metric.labels.get("quota_metric", ""), series.points[0].value.int64_value)
    return usage


READS = (
    Read(VERTEX_LIMITS, "cloudquotas", READ_PERMISSION, fetch=_limits),
    Read(VERTEX_USAGE, "monitoring", _USAGE_PERMISSION, fetch=_usage),
)
