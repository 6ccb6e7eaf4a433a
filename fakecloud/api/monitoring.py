"""Cloud Monitoring, for the usage of Vertex AI's quotas."""

import re
from datetime import timedelta

from fakecloud.clock import utc
from fakecloud.engine import iam, vertex
from fakecloud.errors import ApiError, Json, moment
from fakecloud.web import pages
from fakecloud.web.routes import Call, route

USAGE = "serviceruntime.googleapis.com/quota/allocation/usage"


@route("monitoring.projects.timeSeries.list", "GET", "/v3/projects/{project}/timeSeries")
def time_series(call: Call) -> Json:
    """Each series has its present value, last written 23 hours ago, after an older one of zero."""
    project, query = call.project, call.query
    iam.require(project, "monitoring.timeSeries.list")
    terms = [re.fullmatch(r'([\w.]+) ?= ?"([^"]*)"', term) for term in query.get("filter", "").split(" AND ")]
    wanted = {term[1].replace(".labels.", ".label."): term[2] for term in terms if term}
    if not all(terms) or "metric.type" not in wanted:
        raise ApiError(400, "Field filter had an invalid value: it must specify a single metric type.")
    start, end = (moment(field, query.get(field, "")) for field in ("interval.startTime", "interval.endTime"))
    written = call.world.clock.now() - timedelta(hours=23)
    found = []
    for region, usage in project.ledger.usage.items():
        for metric in usage.keys() & vertex.METRICS.values():
            place = {"service": vertex.SERVICE, "project_id": project.id, "location": region}
            facts = {"metric.type": USAGE, "resource.type": "consumer_quota", "metric.label.quota_metric": metric}
            facts |= {f"resource.label.{name}": value for name, value in place.items()}
            points = [
                {"interval": {"startTime": utc(at), "endTime": utc(at)}, "value": {"int64Value": str(value)}}
                for at, value in ((written, usage[metric]), (written - timedelta(hours=1), 0))
                if start <= at <= end
            ]
            if points and wanted.items() <= facts.items():
                series = {
                    "metric": {"type": USAGE, "labels": {"quota_metric": metric}},
                    "resource": {"type": "consumer_quota", "labels": place},
                    "metricKind": "GAUGE",
                    "valueType": "INT64",
                }
                found.append(series | {"points": points})
    return pages.simple({key: value for key, value in query.items() if key != "filter"}, "timeSeries", found)
