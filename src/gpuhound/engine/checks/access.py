"""May the caller create it, can it run as its service account, and is billing on?"""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from gpuhound.engine import subnets
from gpuhound.engine.checks.networks import on_a_network
from gpuhound.engine.interface import Case, RequestCase, Unread, ZoneCase, check, service_of
from gpuhound.engine.subnets import nics_in
from gpuhound.model import codes
from gpuhound.model.codes import Code
from gpuhound.model.findings import Edit, Finding, Severity, error, graded, warning
from gpuhound.model.hardware import GLOBAL_GPU_METRIC
from gpuhound.model.places import GLOBAL, Places, region_of
from gpuhound.model.project.environment import (
    ACCOUNTS,
    ACT_AS,
    BILLING,
    INELIGIBILITY,
    MAY_ACT_AS,
    MAY_USE_ADDRESS,
    PERMISSIONS,
    SHARED_VPC_HOST,
    SUBNETS,
    USABLE_SUBNETS,
    USE_ADDRESS,
    USE_SUBNET,
)
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.setup import DEFAULT_ACCOUNT, Nic
from gpuhound.model.shape import last_segment
from gpuhound.model.text.commands import Command, gcloud
from gpuhound.model.workload import Purpose, Setting, Workload

_MEMBER = "user:EMAIL"


def _caller_matters(workload: Workload) -> bool:
    return workload.purpose is not Purpose.SEARCH


def _denied(code: Code, message: str, grant: Command, case: Case, **facts: Any) -> Finding:
    """One identity often checks what another will run, so this blocks only a command that is about to act."""
    severity = Severity.ERROR if case.workload.purpose is Purpose.ACT else Severity.WARNING
    return graded(code, severity, message, f"Ask an administrator to run `{grant}`.", **facts)


def _on_the_project(workload: Workload) -> list[str]:
    """Subnets, disks and accounts can also be granted one by one, and so are not among these."""
    service, setup = service_of(workload), workload.vm_setup
    if workload.booking:
        return [f"compute.{'futureReservations' if workload.booking.future else 'reservations'}.create"]
    if not (service.direct and workload.setup):
        return [service.create_permission[0]] if service.create_permission else []
    needed = {
        "compute.instances.create": True,
        "compute.disks.create": workload.disks,
        "compute.instances.setMetadata": setup.metadata,
        "compute.instances.setLabels": setup.labels,
        "compute.instances.setTags": setup.tags,
        "compute.instances.setServiceAccount": setup.service_account,
    }
    return [permission for permission, why in needed.items() if why]


@check(
    RequestCase,
    reads=lambda workload: Needs.of(PERMISSIONS, *_on_the_project(workload)),
    unread=Unread.NOTE,
    applies=lambda workload: _caller_matters(workload) and _on_the_project(workload),
    per_kind=True,
    forceable=True,
)
def may_create(case: RequestCase) -> Iterator[Finding]:
    project = case.snapshot.project
    if missing := [each for each in _on_the_project(case.workload) if not case.snapshot.entry(PERMISSIONS, each)]:
        _, role = service_of(case.workload).create_permission or ("", "roles/compute.instanceAdmin.v1")
        role = "roles/compute.futureReservationAdmin" if case.workload.booking else role
        grant = gcloud("projects add-iam-policy-binding", project, member=_MEMBER, role=role, project=None)
        yield _denied(codes.PERMISSION, f"You lack {', '.join(missing)} on {project}.", grant, case)


class _SingleSubnets(Struct, frozen=True):
    """Asks the subnets themselves for what the project does not grant."""

    nics: tuple[Nic, ...]
    places: Places

    def __call__(self, snapshot: Snapshot) -> Needs:
        needs = Needs()
        if snapshot.entry(PERMISSIONS, USE_SUBNET) is False:
            needs |= Needs.of(USABLE_SUBNETS, snapshot.project, optional=True)
        if snapshot.entry(PERMISSIONS, USE_ADDRESS) is False:
            regions = {region_of(zone) for zone in snapshot.known_zones if self.places.allows(zone)}
            placed = (
                (nic.in_region(region), region) for nic in self.nics if nic.external_address for region in regions
            )
            found = (subnets.subnet_of(nic, region, snapshot) for nic, region in placed if nic)
            needs |= Needs.of(MAY_USE_ADDRESS, *(subnet.path for subnet in found if subnet), optional=True)
        return needs


def _subnet_needs(workload: Workload) -> Needs:
    then = _SingleSubnets(workload.vm_setup.nics, workload.places)
    return Needs.of(PERMISSIONS, USE_SUBNET, USE_ADDRESS) | Needs(then=(then,))


@check(
    ZoneCase,
    reads=_subnet_needs,
    unread=Unread.NOTE,
    about=[Setting.NETWORK],
    applies=lambda workload: _caller_matters(workload) and on_a_network(workload) and service_of(workload).direct,
    per_kind=True,
    forceable=True,
)
def may_use_the_subnet(case: ZoneCase) -> Iterator[Finding]:
    snapshot, region = case.snapshot, region_of(case.zone)
    for nic in nics_in(case.workload, case.zone):
        owner, subnet = subnets.owner_of(nic, snapshot.project), subnets.subnet_of(nic, region, snapshot)
        name = subnet.name if subnet else last_segment(nic.subnet or "")
        unlisted = (
            not subnet and name and owner == snapshot.entry(SHARED_VPC_HOST) and snapshot.gap(SUBNETS, region, owner)
        )
        if subnet and subnets.may_use(subnet, snapshot) is False:
            message = f"You lack {USE_SUBNET} on the subnet {name} in {region}."
        elif unlisted and snapshot.entry(USABLE_SUBNETS, owner) is not None:
            message = f"{owner} has no subnet {name} in {region} on which you have {USE_SUBNET}."
        elif subnet and nic.external_address and snapshot.entry(MAY_USE_ADDRESS, subnet.path) is False:
            message = f"You lack {USE_ADDRESS} on the subnet {name}, which a VM with an external address needs."
        else:
            continue
        grant = gcloud(
            "compute networks subnets add-iam-policy-binding",
            name,
            member=_MEMBER,
            role="roles/compute.networkUser",
            region=region,
            project=owner,
        )
        yield _denied(codes.PERMISSION, message, grant, case, setting=Setting.NETWORK)


def _runs_as(workload: Workload) -> str:
    """The account, if it should exist already."""
    return (workload.setup and Setting.ACCOUNT not in workload.planned and workload.setup.service_account) or ""


@check(
    RequestCase,
    reads=lambda workload: Needs.of(ACCOUNTS, _runs_as(workload)),
    unread=Unread.NOTE,
    about=[Setting.ACCOUNT],
    applies=_runs_as,
    per_kind=True,
    forceable=True,
)
def account_exists(case: RequestCase) -> Iterator[Finding]:
    named, project = _runs_as(case.workload), case.snapshot.project
    account = case.snapshot.entry(ACCOUNTS, named)
    if account and not account.exists:
        message = f"The {'default ' * (named == DEFAULT_ACCOUNT)}service account {account.email} does not exist."
        message += _without_one(case.workload)
        edits = (Edit(Setting.ACCOUNT, "EMAIL", safe=False),)
        yield error(codes.SERVICE_ACCOUNT, message, setting=Setting.ACCOUNT, edits=edits)
    elif account and account.disabled:
        message = f"The service account {account.email} is disabled, so the VM will get no tokens."
        enable = gcloud("iam service-accounts enable", account.email, project=project)
        yield warning(codes.SERVICE_ACCOUNT, message, enable, setting=Setting.ACCOUNT)


def _without_one(workload: Workload) -> str:
    return " A VM can also run with no account (--no-service-account)." * service_of(workload).direct


def _default_account_alone(snapshot: Snapshot) -> Needs:
    lacking = snapshot.entry(PERMISSIONS, ACT_AS) is False
    return Needs.of(MAY_ACT_AS, DEFAULT_ACCOUNT, optional=True) if lacking else Needs()


def _acting_needs(workload: Workload) -> Needs:
    """The default account's address is not known until the project has been read."""
    if (account := _runs_as(workload)) == DEFAULT_ACCOUNT:
        return Needs.of(PERMISSIONS, ACT_AS) | Needs(then=(_default_account_alone,))
    return Needs.of(MAY_ACT_AS, account)


@check(
    RequestCase,
    reads=_acting_needs,
    unread=Unread.NOTE,
    about=[Setting.ACCOUNT],
    applies=lambda workload: _caller_matters(workload) and _runs_as(workload),
    per_kind=True,
    forceable=True,
)
def may_act_as_it(case: RequestCase) -> Iterator[Finding]:
    snapshot, named = case.snapshot, _runs_as(case.workload)
    if snapshot.entry(MAY_ACT_AS, named) is False:
        email = (
            f"{snapshot.project_number}-compute@developer.gserviceaccount.com" if named == DEFAULT_ACCOUNT else named
        )
        grant = gcloud(
            "iam service-accounts add-iam-policy-binding",
            email,
            member=_MEMBER,
            role="roles/iam.serviceAccountUser",
            project=snapshot.project,
        )
        message = f"You lack {ACT_AS} on {email}.{_without_one(case.workload)}"
        yield _denied(codes.SERVICE_ACCOUNT, message, grant, case, setting=Setting.ACCOUNT)


@check(RequestCase, also=lambda _: Needs.of(BILLING), unread=Unread.NOTE, per_kind=True, forceable=True)
def billing_is_on(case: RequestCase) -> Iterator[Finding]:
    """It needs no note when unread: with billing off, Compute Engine's own reads are expected to fail."""
    project = case.snapshot.project
    if case.snapshot.entry(BILLING) is False:
        link = gcloud("billing projects link", project, billing_account="ACCOUNT", project=None)
        yield error(codes.BILLING_DISABLED, f"Billing is off in {project}.", link)


def _if_no_gpus_at_all(snapshot: Snapshot) -> Needs:
    """That is the one sign of a free trial that can be read."""
    quota = snapshot.quotas.get(GLOBAL, {}).get(GLOBAL_GPU_METRIC)
    return Needs.of(INELIGIBILITY, optional=True) if quota and quota.limit == 0 else Needs()


@check(RequestCase, also=lambda _: Needs(then=(_if_no_gpus_at_all,)), per_kind=True)
def may_ask_for_quota(case: RequestCase) -> Iterator[Finding]:
    if case.workload.shape.gpu and (why := case.snapshot.entry(INELIGIBILITY)):
        message = f"{case.snapshot.project} may not ask for more quota: {why}."
        remedy = "A free trial gets no GPUs: upgrade the billing account. A new project can ask Google's sales team."
        yield warning(codes.QUOTA_INELIGIBLE, message, remedy)
