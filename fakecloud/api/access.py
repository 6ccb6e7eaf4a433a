"""The caller's permissions, service accounts, and a project's billing."""

import re
from collections.abc import Callable

from fakecloud import catalog
from fakecloud.engine import iam
from fakecloud.engine.assets import Account
from fakecloud.errors import ApiError, Json
from fakecloud.web import pages
from fakecloud.web.routes import Call, route

PROJECT = "/v1/projects/{project}"
ACCOUNT = PROJECT + "/serviceAccounts/{name}"


def held(call: Call, holds: Callable[[str], bool]) -> Json:
    """The answer of any testIamPermissions. One name that is no permission fails the whole call."""
    asked = call.body.get("permissions", [])
    for permission in asked:
        if not re.fullmatch(r"[a-z]+\.[a-zA-Z]+\.[a-zA-Z]+", permission):
            raise ApiError(400, f"Permission {permission} is not valid for this resource.")
    granted = list(filter(holds, asked))
    return {"permissions": granted} if granted else {}


@route("cloudresourcemanager.projects.testIamPermissions", "POST", PROJECT + ":testIamPermissions")
def test_project(call: Call) -> Json:
    return held(call, lambda permission: iam.holds(call.project, permission))


def _account(call: Call) -> Account:
    if account := call.project.accounts.get(call.name):
        return account
    iam.require(call.project, "iam.serviceAccounts.get")
    raise ApiError(404, f"Unknown service account {call.name}")


def _render(call: Call, account: Account) -> Json:
    document = {
        "name": f"projects/{call.project.id}/serviceAccounts/{account.email}",
        "projectId": call.project.id,
        "uniqueId": str(10**20 + catalog.stable_id(account.email)),
        "email": account.email,
    }
    return document | ({"disabled": True} if account.disabled else {})


@route("iam.projects.serviceAccounts.get", "GET", ACCOUNT)
def get_account(call: Call) -> Json:
    account = _account(call)
    if not account.granted:
        iam.require(call.project, "iam.serviceAccounts.get")
    return _render(call, account)


@route("iam.projects.serviceAccounts.list", "GET", PROJECT + "/serviceAccounts")
def list_accounts(call: Call) -> Json:
    iam.require(call.project, "iam.serviceAccounts.list")
    return pages.simple(call.query, "accounts", [_render(call, each) for each in call.project.accounts.values()], 100)


@route("iam.projects.serviceAccounts.testIamPermissions", "POST", ACCOUNT + ":testIamPermissions")
def test_account(call: Call) -> Json:
    account = _account(call)
    return held(call, lambda permission: account.granted or iam.holds(call.project, permission))


@route("cloudbilling.projects.getBillingInfo", "GET", PROJECT + "/billingInfo")
def get_billing(call: Call) -> Json:
    """A free trial looks like any other account."""
    project = call.project
    iam.require(project, "resourcemanager.projects.get")
    linked = {"billingAccountName": "billingAccounts/000000-000000-000000", "billingEnabled": True}
    document = {"name": f"projects/{project.id}/billingInfo", "projectId": project.id}
    return document | (linked if project.billing_enabled else {})
