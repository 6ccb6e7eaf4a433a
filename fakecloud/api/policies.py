"""Effective organization policies, from Resource Manager (v1) and from Organization Policy (v2)."""

from fakecloud.api.access import PROJECT
from fakecloud.engine import iam, policies
from fakecloud.engine.assets import Policy
from fakecloud.errors import ApiError, Json
from fakecloud.web.routes import Call, route


def _admit(call: Call, constraint: str) -> None:
    iam.require(call.project, "orgpolicy.policy.get")
    if constraint not in policies.BOOLEANS + policies.LISTS:
        raise ApiError(404, f"Requested entity constraints/{constraint} was not found.")


def _values(call: Call, constraint: str, policy: Policy) -> Json:
    if constraint == policies.LOCATIONS and call.project.expands_locations:
        policy = policies.expanded(policy)
    values = {"allowedValues": list(policy.allowed), "deniedValues": list(policy.denied)}
    return {key: each for key, each in values.items() if each}


@route("cloudresourcemanager.projects.getEffectiveOrgPolicy", "POST", PROJECT + ":getEffectiveOrgPolicy")
def get_v1(call: Call) -> Json:
    """It knows neither conditions nor managed constraints."""
    name = call.body.get("constraint", "")
    constraint = name.removeprefix("constraints/")
    _admit(call, constraint)
    if constraint == name or ".managed." in constraint:
        raise ApiError(400, "Request contains an invalid argument.")
    policy = policies.as_set(call.project, constraint)
    if constraint in policies.BOOLEANS:
        return {"constraint": name, "booleanPolicy": {"enforced": True} if policy.enforced else {}}
    rule = {"allValues": "DENY"} if policy.enforced else _values(call, constraint, policy)
    return {"constraint": name, "listPolicy": rule or {"allValues": "ALLOW"}}


@route(
    "orgpolicy.projects.policies.getEffectivePolicy", "GET", "/v2/projects/{project}/policies/{name}:getEffectivePolicy"
)
def get_v2(call: Call) -> Json:
    _admit(call, call.name)
    policy = policies.in_effect(call.project, call.name)
    rule: Json
    if call.name in policies.BOOLEANS:
        rule = {"enforce": policy.enforced}
    elif policy.enforced:
        rule = {"denyAll": True}
    else:
        rule = {"values": values} if (values := _values(call, call.name, policy)) else {"allowAll": True}
    return {"name": f"projects/{call.project.number}/policies/{call.name}", "spec": {"rules": [rule]}}


@route("cloudresourcemanager.projects.getAncestry", "POST", PROJECT + ":getAncestry")
def get_ancestry(call: Call) -> Json:
    iam.require(call.project, "resourcemanager.projects.get")
    chain = (each.split("s/") for each in (f"projects/{call.project.id}", *call.project.ancestors))
    return {"ancestor": [{"resourceId": {"type": kind, "id": name}} for kind, name in chain]}
