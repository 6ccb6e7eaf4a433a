"""A classified failure as a finding."""

from gpuhound.model.findings import Finding, error
from gpuhound.model.refusals.failures import Failure
from gpuhound.model.refusals.remedies import meaning, remedy


def failure_finding(failure: Failure, project: str | None = None) -> Finding:
    message, facts = meaning(failure), {}
    if failure.metric:
        facts = {"limit": failure.limit, "usage": failure.usage, "needed": failure.needed}
        place = " across all regions" if failure.global_quota else f" in {failure.region}" if failure.region else ""
        numbers = "".join(f", {name} {value}" for name, value in facts.items() if value is not None)
        message += f" The quota is {failure.metric}{place}{numbers}."
        message += " No zone can work until it is raised." if failure.global_quota else ""
    advice = remedy(failure, project)
    return error(failure.cause.code, message, advice, region=failure.region, metric=failure.metric, **facts)
