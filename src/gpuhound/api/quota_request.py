"""Asking for every quota that stands between a project and more GPUs."""

import contextlib
from collections.abc import Iterable
from datetime import datetime

from gpuhound.changes import sending
from gpuhound.changes.action import Action, no_op, refused
from gpuhound.changes.recheck import rechecked
from gpuhound.cloud.client.wave import each
from gpuhound.cloud.cloud_quotas import CloudQuotas, QuotaInfo, dimensions
from gpuhound.cloud.source import Source
from gpuhound.engine.quota.increases import Increase, Wish, cautions, increases
from gpuhound.model import codes
from gpuhound.model.answers.plans import Call, Outcome, Plan
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.findings import Finding, Verdict, error, unique, worst_verdict
from gpuhound.model.places import GLOBAL
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.resources import QuotaRequest
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.refusals.failures import ApiError
from gpuhound.model.text.commands import Command, gpuhound
from gpuhound.model.text.words import counted

_NOTHING_FILED = "No quota was requested."
_ELIGIBILITY = "Free trials and new projects cannot ask; link a paid billing account or contact Google's sales team."


def plan_request(source: Source, wish: Wish, snapshot: Snapshot, needs: Needs, *, email: str, reason: str) -> Action:
    """`needs` is what `snapshot` was read for. A figure below the limit would lower it, so limits are read again."""
    unused = [snapshot]
    return rechecked(
        source, lambda: _plan(source, wish, unused.pop() if unused else source.survey(needs), email, reason)
    )


def _plan(source: Source, wish: Wish, snapshot: Snapshot, email: str, reason: str) -> Action:
    findings = unique(cautions(wish, snapshot))
    if worst_verdict(findings) is Verdict.BLOCKED:
        return refused(source, _NOTHING_FILED, findings)
    api = CloudQuotas(source.transport, source.project)
    wanted, others = _to_file(source, api, wish, snapshot)
    if not wanted:
        return no_op(_without_filing(source, wish, others))
    plan = Plan(
        project=source.project,
        title=f"Ask for {wish.more} more {'Spot ' * wish.spot}{wish.gpu} in {wish.region} ({source.project})",
        facts={
            each.subject: f"limit {each.pool.limit}, {each.pool.usage} in use; ask for {each.target}" for each in wanted
        }
        | {"Contact": email},
        findings=unique([*findings, *others]),
        requests=tuple(_call(api, increase, email, reason) for increase in wanted),
    )

    def run() -> Outcome:
        with sending.on_interrupt(f"A request may have been filed: see `{_follow(source.project)}`."):
            return _file_all(source, api, zip(wanted, plan.requests, strict=True))

    return Action(plan, run, {f"the need for {increase.subject}": increase.target for increase in wanted})


def _to_file(source: Source, api: CloudQuotas, wish: Wish, snapshot: Snapshot) -> tuple[list[Increase], list[Finding]]:
    """The increases to ask for, and why the other short limits are left alone. All or none may be asked for."""
    short = increases(wish, snapshot)
    infos = each(lambda increase: QuotaInfo() if source.saved else api.info(increase.pool.requested_as), short)
    wanted, asked, ineligible = [], [], []
    for increase, info in zip(short, infos, strict=True):
        if under_way := increase.under_way(snapshot.quota_requests, info.rules):
            asked.append(under_way)
        elif why := info.why_ineligible:
            message = f"{source.project} is not eligible for more {increase.subject}: {why}."
            ineligible.append(error(codes.QUOTA_INELIGIBLE, message, _ELIGIBILITY))
        else:
            wanted.append(increase)
    return ([], ineligible) if ineligible else (wanted, asked)


def _without_filing(source: Source, wish: Wish, reasons: list[Finding]) -> Outcome:
    done = worst_verdict(reasons) is not Verdict.BLOCKED
    enough = "Enough quota has been requested already." if reasons else f"There is room for {wish.more} more already."
    return Outcome(
        project=source.project, done=done, message=enough if done else _NOTHING_FILED, findings=unique(reasons)
    )


def _file_all(source: Source, api: CloudQuotas, filings: Iterable[tuple[Increase, Call]]) -> Outcome:
    project, not_after = source.project, source.clock.now() + sending.CHANGE_WITHIN
    filed: list[QuotaRequest] = []
    for increase, call in filings:
        try:
            filed.append(_file(api, increase, call, not_after))
        except ApiError as failure:
            kind = UndecidedError if failure.maybe_applied else CloudError
            before = f" Filed before it: {', '.join(each.metric for each in filed)}." if filed else ""
            raise kind(f"{increase.subject}: {failure.message}{before}", failure.next_step) from None
    return Outcome(
        project=project,
        done=not any(each.state == "denied" for each in filed),
        message=f"Filed {counted(len(filed), 'request')}.",
        quota_requests=tuple(filed),
        commands={"follow": str(_follow(project))},
    )


def _follow(project: str) -> Command:
    return gpuhound("quota requests", project=project)


def _call(api: CloudQuotas, increase: Increase, email: str, reason: str) -> Call:
    pool = increase.pool
    where = dimensions(None if pool.region == GLOBAL else pool.region, pool.family)
    return api.request_call(
        pool.requested_as, where, increase.target, increase.earlier, limit=pool.limit, email=email, reason=reason
    )


def _file(api: CloudQuotas, increase: Increase, call: Call, not_after: datetime) -> QuotaRequest:
    try:
        return api.file(call, not_after)
    except ApiError as failure:
        # A retry after a lost reply is refused as a duplicate, or for its stale etag.
        if failure.maybe_applied or failure.failure.status == 409:
            with contextlib.suppress(CloudError):  # the first failure is the one that says what is in doubt
                for request in api.requests():
                    if increase.pool.is_subject_of(request) and request.requested >= increase.target:
                        return request
        raise
