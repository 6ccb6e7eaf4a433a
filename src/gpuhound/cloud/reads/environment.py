"""The reads of what a create depends on beside quota and stock. None of them decides a verdict by failing."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from gpuhound.cloud import access, policies
from gpuhound.cloud.batch import Batch
from gpuhound.cloud.cloud_quotas import READ_PERMISSION, CloudQuotas
from gpuhound.cloud.compute import images, names, networks
from gpuhound.cloud.compute.project import Compute
from gpuhound.cloud.interface import Read, Scope, whole
from gpuhound.model.hardware import GLOBAL_GPU_METRIC, IMAGES
from gpuhound.model.project import environment as parts
from gpuhound.model.project.policy import Constraint
from gpuhound.model.setup import DEFAULT_ACCOUNT

_side_read = partial(Read, secondary=True)
_ANY_NAME = "gpuhound-doctor"


def _by_project(part: str, api: str, permission: str, fetch: Callable[[Compute, str], object]) -> Read:
    """With no project named, the snapshot's own."""

    def projects(scope: Scope) -> Iterable[str]:
        return scope.needs.keys_of(part) or [scope.project]

    return _side_read(part, api, permission, lambda scope, project: fetch(scope.compute, project), projects)


def _in_one_call(
    part: str, api: str, permission: str, fetch: Callable[[Compute, Sequence[str]], Any], sample: tuple[str, ...]
) -> Read:
    """`fetch` takes all the keys, and pairs each with its value."""
    return _side_read(
        part,
        api,
        permission,
        fetch=lambda scope, _: fetch(scope.compute, scope.needs.keys_of(part)),
        keys=whole,
        store=lambda snapshot, _, pairs: snapshot.with_entries(part, dict(pairs)),
        sample=sample,
    )


def _job_exists(scope: Scope, key: str) -> bool:
    region, _, name = key.partition("/")
    return Batch(scope.transport, scope.project, region).job(name) is not None


READS = (
    _side_read(
        parts.IMAGES,
        "compute",
        "compute.images.get",
        lambda scope, path: images.look_up(scope.compute, path),
        sample=tuple(IMAGES.values()),
    ),
    _by_project(
        parts.NETWORKS, "compute", "compute.networks.list", lambda compute, of: networks.network_modes(compute.of(of))
    ),
    _by_project(
        parts.SUBNETS, "compute", "compute.subnetworks.list", lambda compute, of: networks.list_subnets(compute.of(of))
    ),
    _by_project(parts.USABLE_SUBNETS, "compute", "compute.subnetworks.list", networks.usable_subnets),
    _side_read(
        parts.MAY_USE_ADDRESS,
        "compute",
        "compute.subnetworks.list",
        lambda scope, subnet: access.may_use_address(scope.compute, subnet),
        sample=("regions/us-central1/subnetworks/default",),
    ),
    _by_project(parts.NATS, "compute", "compute.routers.list", lambda compute, of: networks.list_nats(compute.of(of))),
    _side_read(
        parts.SHARED_VPC_HOST,
        "compute",
        "compute.projects.get",
        lambda scope, _: networks.shared_vpc_host(scope.compute),
        whole,
    ),
    _in_one_call(parts.VM_NAMES, "compute", "compute.instances.list", names.vm_zones, (_ANY_NAME,)),
    _in_one_call(parts.DISKS, "compute", "compute.disks.list", names.disks, (_ANY_NAME,)),
    _side_read(
        parts.DISK_TYPES,
        "compute",
        "compute.disks.get",
        lambda scope, key: names.disk_type(scope.compute, *key.split("/")),
        sample=(f"us-central1-a/{_ANY_NAME}",),
    ),
    _side_read(parts.JOB_NAMES, "batch", "batch.jobs.get", _job_exists, sample=(f"us-central1/{_ANY_NAME}",)),
    _side_read(
        parts.POLICIES,
        "orgpolicy",
        policies.PERMISSION,
        lambda scope, name: policies.effective_policy(scope.transport, scope.project, Constraint(name)),
        sample=tuple(map(str, Constraint)),
    ),
    _by_project(
        parts.ANCESTRY,
        "cloudresourcemanager",
        "resourcemanager.projects.get",
        lambda compute, of: policies.ancestry(compute.transport, of),
    ),
    _in_one_call(
        parts.PERMISSIONS,
        "cloudresourcemanager",
        "resourcemanager.projects.get",
        access.permissions,
        parts.CREATE_PERMISSIONS,
    ),
    _side_read(
        parts.ACCOUNTS,
        "iam",
        "iam.serviceAccounts.list",
        lambda scope, account: access.service_account(scope.compute, account),
        sample=(DEFAULT_ACCOUNT,),
    ),
    _side_read(
        parts.MAY_ACT_AS,
        "iam",
        "iam.serviceAccounts.get",
        lambda scope, account: access.may_act_as(scope.compute, account),
        sample=(DEFAULT_ACCOUNT,),
    ),
    _side_read(
        parts.INELIGIBILITY,
        "cloudquotas",
        READ_PERMISSION,
        lambda scope, _: CloudQuotas(scope.transport, scope.project).info(GLOBAL_GPU_METRIC).why_ineligible,
        whole,
    ),
    _side_read(
        parts.BILLING,
        "cloudbilling",
        "resourcemanager.projects.get",
        lambda scope, _: access.billing_enabled(scope.compute),
        whole,
    ),
)
