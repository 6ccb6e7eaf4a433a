"""What the caller may do, and the service accounts that VMs run as."""

import re
from fnmatch import fnmatchcase

from fakecloud.engine.assets import Account, Subnet
from fakecloud.errors import ApiError, Refusal
from fakecloud.world import ProjectState, Vm

CALLER = "user@example.com"
ACT_AS = "iam.serviceAccounts.actAs"


def holds(project: ProjectState, permission: str) -> bool:
    return not any(fnmatchcase(permission, glob) for glob in project.denied_permissions)


def require(project: ProjectState, permission: str, resource: str = "") -> None:
    if holds(project, permission):
        return
    resource = resource or f"projects/{project.id}"
    if permission.startswith("compute."):
        raise ApiError(403, f"Required '{permission}' permission for '{resource}'")
    info = {"reason": "IAM_PERMISSION_DENIED", "metadata": {"permission": permission}}
    raise ApiError(403, f"Permission '{permission}' denied on resource '{resource}'.", info=info)


def holds_on_subnet(owner: ProjectState, subnet: Subnet, permission: str) -> bool:
    return subnet.granted or holds(owner, permission)


def require_for_create(vm: Vm) -> None:
    project, body = vm.project, vm.body
    needed = {
        "create": True,
        "setMetadata": body.get("metadata", {}).get("items"),
        "setLabels": body.get("labels"),
        "setTags": body.get("tags", {}).get("items"),
        "setServiceAccount": body.get("serviceAccounts"),
    }
    for verb in filter(needed.get, needed):
        require(project, f"compute.instances.{verb}", vm.path)
    for each in vm.disks:
        verb = "create" if each.disk.status == "CREATING" else "useReadOnly" if each.read_only else "use"
        require(each.disk.project, f"compute.disks.{verb}", each.disk.path)
    for subnet, interface in zip(vm.subnets, body["networkInterfaces"], strict=True):
        verbs = ("use", "useExternalIp") if interface.get("accessConfigs") else ("use",)
        for verb in () if subnet.granted else verbs:
            require(project.owner_of(subnet.path), f"compute.subnetworks.{verb}", subnet.path)


def account_named(project: ProjectState, email: str) -> tuple[ProjectState, Account | None]:
    """The project that the address belongs to, and the account if there is one."""
    email = project.service_account if email == "default" else email
    named = re.fullmatch(r"(\d+)-compute@developer\.gserviceaccount\.com|.+@(.+)\.iam\.gserviceaccount\.com", email)
    owner = (named and project.world.find(named[1] or named[2])) or project
    return owner, owner.accounts.get(email)


def may_act_as(owner: ProjectState, account: Account) -> bool:
    return account.granted or holds(owner, ACT_AS)


def require_account(project: ProjectState, email: str, by_caller: bool = True) -> None:
    owner, account = account_named(project, email)
    if not account:
        email = project.service_account if email == "default" else email
        message = f"The resource '{email}' of type 'serviceAccount' was not found."
        raise Refusal(400, "EXTERNAL_RESOURCE_NOT_FOUND", message)
    if by_caller and not may_act_as(owner, account):
        message = (
            f"The user does not have access to service account '{account.email}'.  User: '{CALLER}'.  Ask a "
            "project owner to grant you the iam.serviceAccountUser role on the service account"
        )
        raise Refusal(400, "SERVICE_ACCOUNT_ACCESS_DENIED", message)
