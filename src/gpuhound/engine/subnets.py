"""Which subnet an interface ends up in, which ones a project could use, and what has to be read to tell."""

from gpuhound.model.places import region_of
from gpuhound.model.project.environment import (
    ANCESTRY,
    NATS,
    NETWORKS,
    PERMISSIONS,
    POLICIES,
    SHARED_VPC_HOST,
    SUBNETS,
    USABLE_SUBNETS,
    USE_SUBNET,
    Subnet,
)
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.policy import Constraint
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.setup import Nic, split_path
from gpuhound.model.shape import last_segment
from gpuhound.model.workload import Workload


def nics_in(workload: Workload, zone: str) -> list[Nic]:
    return [placed for nic in workload.vm_setup.nics if (placed := nic.in_region(region_of(zone)))]


def owner_of(nic: Nic, project: str) -> str:
    return split_path(nic.subnet or nic.network or "", project)[0]


def owners(workload: Workload) -> set[str]:
    """The projects whose networks it names."""
    named = (each for nic in workload.vm_setup.nics for each in nic.subnets or [nic.subnet or nic.network or ""])
    return {split_path(each.rpartition("=")[2], workload.project)[0] for each in named}


def hosts(workload: Workload) -> set[str]:
    return owners(workload) - {workload.project}


def host_needs(*projects: str) -> Needs:
    """A role in a service project gives no rights in its host, so any of these may be refused."""
    of_each = (
        Needs.of(part, project, optional=True)
        for project in projects
        for part in (USABLE_SUBNETS, SUBNETS, NETWORKS, NATS, ANCESTRY)
    )
    policy = Needs.of(POLICIES, Constraint.SHARED_SUBNETS, optional=True) if projects else Needs()
    return Needs.union([*of_each, policy])


def alternatives_needs(workload: Workload) -> Needs:
    """What `usable` reads. The subnets of a host that is not named take a second round trip."""
    own = Needs.of(SUBNETS, workload.project) | Needs.of(SHARED_VPC_HOST)
    then = _of_the_host_without_default if workload.only_asked_about else _of_the_host
    return own | host_needs(*hosts(workload)) | Needs(then=(then,))


def _of_the_host(snapshot: Snapshot) -> Needs:
    host = snapshot.entry(SHARED_VPC_HOST)
    return host_needs(host) if host else Needs()


def _of_the_host_without_default(snapshot: Snapshot) -> Needs:
    """A search spares that round trip where the default network serves."""
    return Needs() if (snapshot.entry(NETWORKS, snapshot.project) or {}).get("default") else _of_the_host(snapshot)


def unread_host(snapshot: Snapshot) -> str | None:
    """The Shared VPC host, if nothing is known of its subnets."""
    host = snapshot.entry(SHARED_VPC_HOST)
    return host if host and not known(host, snapshot) and snapshot.gap(SUBNETS, key=host) else None


def subnet_of(nic: Nic, region: str, snapshot: Snapshot) -> Subnet | None:
    """With none named, it is the one that an auto mode network has under its own name."""
    wanted = region, last_segment(nic.subnet or nic.network or "default")
    return next(
        (each for each in known(owner_of(nic, snapshot.project), snapshot) if (each.region, each.name) == wanted), None
    )


def known(project: str, snapshot: Snapshot) -> tuple[Subnet, ...]:
    return snapshot.entry(SUBNETS, project) or snapshot.entry(USABLE_SUBNETS, project) or ()


def usable(snapshot: Snapshot, vms: int) -> list[Subnet]:
    """The project's own, and those of its Shared VPC host, for which nothing known is in the way."""
    host = snapshot.entry(SHARED_VPC_HOST)
    return [
        subnet
        for subnet in (*known(snapshot.project, snapshot), *(known(host, snapshot) if host else ()))
        if subnet.for_vms and has_room(subnet, vms)
        if may_use(subnet, snapshot) is not False and policy_allows(subnet.path, snapshot) is not False
    ]


def in_its_network(subnet: Subnet, nic: Nic, snapshot: Snapshot) -> bool:
    """True if the interface names none. A network's bare name is the VM's project's, even beside a host's subnet."""
    project, name = split_path(nic.network or "", snapshot.project)
    same_project = snapshot.id_of(project) == snapshot.id_of(subnet.project) or project.isdecimal()
    return not nic.network or (same_project and last_segment(name) == subnet.network)


def has_room(subnet: Subnet, vms: int) -> bool:
    return subnet.free_addresses is None or subnet.free_addresses >= vms


def may_use(subnet: Subnet, snapshot: Snapshot) -> bool | None:
    """The role may be granted on the project or on the one subnet."""
    if snapshot.is_self(subnet.project) and snapshot.entry(PERMISSIONS, USE_SUBNET):
        return True
    listed = snapshot.entry(USABLE_SUBNETS, subnet.project)
    return None if listed is None else any(each.path == subnet.path for each in listed)


def policy_allows(path: str, snapshot: Snapshot) -> bool | None:
    """The constraint does not bind a project's own subnets."""
    project, policy = split_path(path, "")[0], snapshot.entry(POLICIES, Constraint.SHARED_SUBNETS)
    if snapshot.is_self(project):
        return True
    return policy.allows(path, snapshot.entry(ANCESTRY, project)) if policy else None


def reference(subnet: Subnet, snapshot: Snapshot) -> str:
    """As --subnet takes it."""
    return subnet.name if snapshot.is_self(subnet.project) else subnet.path
