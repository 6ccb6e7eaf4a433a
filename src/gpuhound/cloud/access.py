"""The caller's permissions, service accounts, and whether billing is on."""

import re
from collections.abc import Sequence
from functools import partial
from urllib.parse import quote

from gpuhound.cloud.client.wave import Pending
from gpuhound.cloud.client.wire import Paged, Wire
from gpuhound.cloud.compute.project import Compute
from gpuhound.cloud.policies import manager_url
from gpuhound.model.answers.plans import Call
from gpuhound.model.project.environment import ACT_AS, USE_ADDRESS, ServiceAccount
from gpuhound.model.setup import DEFAULT_ACCOUNT, split_path


class _Held(Wire):
    permissions: list[str] = []


class _Account(Wire):
    email: str
    disabled: bool = False


class _Accounts(Paged):
    accounts: list[_Account] = []


class _Project(Wire):
    default_service_account: str = ""


class _Billing(Wire):
    project_id: str
    billing_enabled: bool = False


def permissions(compute: Compute, wanted: Sequence[str]) -> list[tuple[str, bool]]:
    call = _test(manager_url(compute.transport, compute.project, "testIamPermissions"), wanted)
    held = compute.transport.send(call, _Held, project=compute.project).permissions
    return [(permission, permission in held) for permission in wanted]


def may_act_as(compute: Compute, account: str) -> bool | None:
    """Asked of the account, since the role is often granted on it alone."""
    email = _default_email(compute) if account == DEFAULT_ACCOUNT else account
    return _holds(compute, f"{_account_url(compute, email)}:testIamPermissions", ACT_AS)


def may_use_address(compute: Compute, subnet: str) -> bool | None:
    project, path = split_path(subnet, compute.project)
    return _holds(compute, compute.of(project).url(f"{path}/testIamPermissions"), USE_ADDRESS)


def service_account(compute: Compute, account: str) -> ServiceAccount:
    transport, project = compute.transport, compute.project
    if account != DEFAULT_ACCOUNT:
        email, found = (
            account,
            transport.send_or_none(Call("GET", _account_url(compute, account)), _Account, project=project),
        )
    else:  # a list needs no address, and so does not wait for one
        default = Pending(partial(_default_email, compute))
        call = Call("GET", _accounts_url(compute, project), {"pageSize": "100"})
        try:
            listed = [each for page in transport.pages(call, _Accounts, project=project) for each in page.accounts]
        finally:
            email = default.result()
        found = next((each for each in listed if each.email == email), None)
    return ServiceAccount(email, exists=bool(found), disabled=bool(found and found.disabled))


def billing_enabled(compute: Compute) -> bool:
    url = f"{compute.transport.settings.endpoint('cloudbilling')}/projects/{quote(compute.project, ':')}/billingInfo"
    return compute.transport.send(Call("GET", url), _Billing, project=compute.project).billing_enabled


def _test(url: str, wanted: Sequence[str]) -> Call:
    return Call("POST", url, body={"permissions": list(wanted)})


def _holds(compute: Compute, url: str, permission: str) -> bool | None:
    """None if there is no such resource."""
    held = compute.transport.send_or_none(_test(url, [permission]), _Held, project=compute.project)
    return permission in held.permissions if held else None


def _default_email(compute: Compute) -> str:
    return compute.get("", _Project).default_service_account


def _accounts_url(compute: Compute, project: str) -> str:
    return f"{compute.transport.settings.endpoint('iam')}/projects/{quote(project, ':')}/serviceAccounts"


def _account_url(compute: Compute, email: str) -> str:
    """In the account's own project: under `-`, Google answers 403 for one that is missing."""
    named = re.fullmatch(r"(\d+)-compute@developer\.gserviceaccount\.com|.+@([^.]+)\.iam\.gserviceaccount\.com", email)
    owner = (named[1] or named[2]) if named else compute.project
    return f"{_accounts_url(compute, owner)}/{quote(email, '@')}"
