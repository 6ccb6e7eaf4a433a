"""Asking for every quota that stands between a project and more GPUs."""

from gpuhound.actions.action import Action, foregone, refused
from gpuhound.cloud.cloud_quotas import CloudQuotas, dimensions
from gpuhound.cloud.source import Source
from gpuhound.cloud.wave import each
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.failures import ApiError
from gpuhound.model.findings import Verdict, error, note, unique, worst_verdict
from gpuhound.model.places import GLOBAL
from gpuhound.model.plans import Call, Outcome, Plan
from gpuhound.model.resources import QuotaRequest
from gpuhound.model.snapshot import Snapshot
from gpuhound.model.words import counted
from gpuhound.rules.increases import Increase, Wish, cautions, increases


def plan_request(source: Source, wish: Wish, snapshot: Snapshot, *, email: str, reason: str) -> Action:
    findings = unique(cautions(wish, snapshot))
    if worst_verdict(findings) is Verdict.BLOCKED:
        return refused(source, "No quota was requested.", findings)
    short = increases(wish, snapshot)
    wanted = [each for each in short if not each.already_asked]
    asked = [
        note("quota-requested", f"{each.subject}: {each.earlier.requested} is pending already.")
        for each in short
        if each.already_asked and each.earlier
    ]
    if not wanted:
        message = "Enough is requested already." if short else f"There is room for {wish.more} more already."
        return foregone(Outcome(project=source.project, done=True, message=message, findings=tuple(asked)))
    api = CloudQuotas(source.transport, source.project)
    infos = [] if source.saved else list(each(lambda increase: api.info(increase.pool.metric), wanted))
    ineligible = [
        error("quota-ineligible", f"{source.project} is not eligible for more {increase.subject}: {why}.", _ELIGIBILITY)
        for increase, info in zip(wanted, infos, strict=False)
        if (why := info.why_ineligible)
    ]
    if ineligible:
        return refused(source, "No quota was requested.", ineligible)
    calls = [_call(api, increase, email, reason) for increase in wanted]
    plan = Plan(
        project=source.project,
        title=f"Ask for {wish.more} more {wish.gpu} in {wish.region}",
        facts={
            each.subject: f"limit {each.pool.limit}, {each.pool.usage} in use; ask for {each.target}" for each in wanted
        }
        | {"Contact": email},
        findings=unique([*findings, *asked]),
        requests=tuple(calls),
    )

    def run() -> Outcome:
        filed: list[QuotaRequest] = []
        for increase, call in zip(wanted, calls, strict=True):
            try:
                filed.append(_file(api, increase, call))
            except ApiError as failure:
                kind = UndecidedError if failure.maybe_applied else CloudError
                before = f" Filed before it: {', '.join(each.metric for each in filed)}." if filed else ""
                raise kind(f"{increase.subject}: {failure.message}{before}", failure.remedy) from None
        return Outcome(
            project=source.project,
            done=True,
            message=f"Filed {counted(len(filed), 'request')}.",
            quota_requests=tuple(filed),
            commands={"follow": f"gpuhound quota requests --project {source.project}"},
        )

    return Action(plan, run)


_ELIGIBILITY = "Free trials and new projects cannot ask; link a paid billing account or contact Google's sales team."


def _call(api: CloudQuotas, increase: Increase, email: str, reason: str) -> Call:
    pool = increase.pool
    where = dimensions(None if pool.region == GLOBAL else pool.region, pool.family)
    return api.request_call(pool.metric, where, increase.target, increase.earlier, email=email, reason=reason)


def _file(api: CloudQuotas, increase: Increase, call: Call) -> QuotaRequest:
    try:
        return api.file(call)
    except ApiError as failure:
        # A retry after a lost reply is refused as a duplicate, or for its stale etag.
        if failure.maybe_applied or failure.failure.status == 409:
            for request in api.requests():
                if increase.pool.is_subject_of(request) and request.requested >= increase.target:
                    return request
        raise
