"""Effective organization policies, and the folders and organization above a project."""

from collections.abc import Callable
from urllib.parse import quote

import msgspec

from gpuhound.cloud.client.transport import Transport
from gpuhound.cloud.client.wave import each
from gpuhound.cloud.client.wire import Wire
from gpuhound.model.answers.plans import Call
from gpuhound.model.project.policy import Constraint, Policy
from gpuhound.model.refusals.failures import ApiError

PERMISSION = "orgpolicy.policy.get"


class _Values(Wire):
    all_values: str = ""
    allowed_values: list[str] = []
    denied_values: list[str] = []


class _Boolean(Wire):
    enforced: bool = False


class _Classic(Wire):
    boolean_policy: _Boolean = msgspec.field(default_factory=_Boolean)
    list_policy: _Values = msgspec.field(default_factory=_Values)


class _Rule(Wire):
    enforce: bool = False
    allow_all: bool = False
    deny_all: bool = False
    values: _Values = msgspec.field(default_factory=_Values)


class _Spec(Wire):
    rules: list[_Rule] = []


class _Evaluated(Wire):
    spec: _Spec = msgspec.field(default_factory=_Spec)


class _ResourceId(Wire):
    type: str
    id: str


class _Ancestor(Wire):
    resource_id: _ResourceId


class _Ancestry(Wire):
    ancestor: list[_Ancestor]


def effective_policy(transport: Transport, project: str, constraint: Constraint) -> Policy:
    """Organization Policy evaluates tags, so its answer counts. It is often off, so both APIs are asked at once."""
    readers = (_evaluated, _if_unmanaged if constraint.managed else _classic)

    def attempt(read: Callable[[Transport, str, Constraint], Policy | None]) -> Policy | ApiError | None:
        try:
            return read(transport, project, constraint)
        except ApiError as error:
            return error

    answers = list(each(attempt, readers))
    if policy := next((answer for answer in answers if isinstance(answer, Policy)), None):
        return policy
    raise [answer for answer in answers if isinstance(answer, ApiError)][0 if constraint.managed else -1]


def ancestry(transport: Transport, project: str) -> tuple[str, ...]:
    """The project, then its folders and its organization, as policies spell them."""
    call = Call("POST", manager_url(transport, project, "getAncestry"), body={})
    found = transport.send(call, _Ancestry, project=project, permission="resourcemanager.projects.get")
    return tuple(f"{one.resource_id.type}s/{one.resource_id.id}" for one in found.ancestor)


def manager_url(transport: Transport, project: str, method: str) -> str:
    return f"{transport.settings.endpoint('cloudresourcemanager')}/projects/{quote(project, ':')}:{method}"


def _if_unmanaged(transport: Transport, project: str, _: Constraint) -> Policy | None:
    """Resource Manager knows no managed constraints, but a project outside any organization has none."""
    return Policy() if len(ancestry(transport, project)) == 1 else None


def _classic(transport: Transport, project: str, constraint: Constraint) -> Policy:
    url, body = manager_url(transport, project, "getEffectiveOrgPolicy"), {"constraint": f"constraints/{constraint}"}
    found = transport.send(Call("POST", url, body=body), _Classic, project=project, permission=PERMISSION)
    values = found.list_policy
    rule = _Rule(found.boolean_policy.enforced, values.all_values == "ALLOW", values.all_values == "DENY", values)
    return _policy([rule])


def _evaluated(transport: Transport, project: str, constraint: Constraint) -> Policy:
    root = transport.settings.endpoint("orgpolicy", "v2")
    call = Call("GET", f"{root}/projects/{quote(project, ':')}/policies/{constraint}:getEffectivePolicy")
    return _policy(transport.send(call, _Evaluated, project=project, permission=PERMISSION).spec.rules)


def _policy(rules: list[_Rule]) -> Policy:
    allowed = (
        []
        if any(rule.allow_all for rule in rules)
        else [value for rule in rules for value in rule.values.allowed_values]
    )
    denied = [value for rule in rules for value in rule.values.denied_values]
    return Policy(
        any(rule.enforce or rule.deny_all for rule in rules),
        tuple(value.removeprefix("is:") for value in allowed),
        tuple(value.removeprefix("is:") for value in denied),
    )
