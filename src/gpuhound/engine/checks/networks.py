"""Does each interface have a network, and a subnet with room in the region?"""

from collections.abc import Iterator

from gpuhound.engine import subnets
from gpuhound.engine.interface import Case, RequestCase, Unread, ZoneCase, check
from gpuhound.engine.subnets import nics_in
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, error, warning
from gpuhound.model.places import region_of
from gpuhound.model.project.environment import NATS, NETWORKS, SHARED_VPC_HOST, SUBNETS, USABLE_SUBNETS, Subnet
from gpuhound.model.project.needs import Needs
from gpuhound.model.setup import split_path
from gpuhound.model.shape import last_segment
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.words import counted, some
from gpuhound.model.workload import Setting, Workload


def on_a_network(workload: Workload) -> bool:
    """That exists already."""
    return bool(workload.vm_setup.nics) and Setting.NETWORK not in workload.planned


def _own_networks(workload: Workload) -> Needs:
    names_one = any(nic.network or not (nic.subnet or nic.subnets) for nic in workload.vm_setup.nics)
    return (
        Needs.of(NETWORKS, workload.project) if names_one and workload.project in subnets.owners(workload) else Needs()
    )


@check(
    RequestCase,
    reads=_own_networks,
    also=subnets.alternatives_needs,
    unread=Unread.NOTE,
    about=[Setting.NETWORK],
    applies=on_a_network,
    per_kind=True,
    forceable=True,
)
def network_exists(case: RequestCase) -> Iterator[Finding]:
    for nic in case.workload.vm_setup.nics:
        names_subnet, name = nic.subnet or nic.subnets, last_segment(nic.network or "default")
        owner = split_path(nic.network or "", case.snapshot.project)[0]
        modes = case.snapshot.entry(NETWORKS, owner)
        if modes is None or (names_subnet and not nic.network):
            continue
        if name not in modes:
            yield _blocked(f"{owner} has no network {name}.", case)
        elif not (modes[name] or names_subnet):
            yield _blocked(f"The network {name} is in custom mode, so a subnet has to be named.", case, network=name)


@check(
    RequestCase,
    reads=[SHARED_VPC_HOST],
    unread=Unread.NOTE,
    about=[Setting.NETWORK],
    applies=lambda workload: on_a_network(workload) and subnets.hosts(workload),
    per_kind=True,
    forceable=True,
)
def attached_to_the_host(case: RequestCase) -> Iterator[Finding]:
    snapshot, host = case.snapshot, case.snapshot.entry(SHARED_VPC_HOST)
    for named in sorted(subnets.hosts(case.workload) - {host}):
        if not (snapshot.is_self(named) or (host and named.isdecimal())):  # a number may be the host's
            message = f"{named} is not the Shared VPC host of {snapshot.project}" + (f"; {host} is." if host else ".")
            attach = gcloud(
                "compute shared-vpc associated-projects add", snapshot.project, host_project=named, project=named
            )
            remedy = f"Use another subnet, or ask a Shared VPC administrator to run `{attach}`."
            yield error(codes.SUBNET, message, remedy, setting=Setting.NETWORK)


@check(ZoneCase, about=[Setting.NETWORK], applies=lambda workload: workload.setup, per_kind=True)
def subnet_is_in_the_region(case: ZoneCase) -> Iterator[Finding]:
    region = region_of(case.zone)
    for nic in case.workload.vm_setup.nics:
        if not nic.in_region(region):
            outside = f"The subnet {last_segment(nic.subnet or '')} is not in {region}."
            yield _blocked(outside if nic.subnet else f"No subnet is named for {region}.", case)


def _subnet_lists(workload: Workload) -> Needs:
    own = Needs.of(SUBNETS, workload.project) if workload.project in subnets.owners(workload) else Needs()
    return Needs.union([own, *(Needs.of(USABLE_SUBNETS, host) for host in subnets.hosts(workload))])


@check(ZoneCase, reads=_subnet_lists, unread=Unread.NOTE, about=[Setting.NETWORK], applies=on_a_network, forceable=True)
def subnet_has_room(case: ZoneCase) -> Iterator[Finding]:
    snapshot, region, vms = case.snapshot, region_of(case.zone), case.workload.fewest_vms
    for nic in nics_in(case.workload, case.zone):
        owner, name = subnets.owner_of(nic, snapshot.project), last_segment(nic.subnet or nic.network or "default")
        if not (nic.subnet or (snapshot.entry(NETWORKS, owner) or {}).get(name)):
            continue  # the fault is the network's
        subnet = subnets.subnet_of(nic, region, snapshot)
        if not subnet:
            if not snapshot.gap(SUBNETS, region, owner):
                yield _blocked(f"{owner} has no subnet {name} in {region}.", case, name=name)
        elif not subnet.for_vms:
            yield _blocked(f"The subnet {name} is set aside for another purpose than VMs.", case)
        elif not subnets.in_its_network(subnet, nic, snapshot):
            message = f"The subnet {name} belongs to the network {subnet.network} of {owner}, not the one named."
            yield error(codes.SUBNET, message, "Name the subnet alone.", setting=Setting.NETWORK)
        elif not subnets.has_room(subnet, needed := vms + case.ledger.addresses[subnet.path]):
            yield _full(subnet, needed)


def _full(subnet: Subnet, vms: int) -> Finding:
    free = f"{subnet.free_addresses} free {'address' if subnet.free_addresses == 1 else 'addresses'}"
    message = f"The subnet {subnet.name} in {subnet.region} has {free}, for {counted(vms, 'VM')}."
    expand = gcloud(
        "compute networks subnets expand-ip-range",
        subnet.name,
        prefix_length="LENGTH",
        region=subnet.region,
        project=subnet.project,
    )
    remedy = f"Use another subnet, delete stopped VMs, which keep their addresses, or run `{expand}`."
    return error(codes.SUBNET, message, remedy, setting=Setting.NETWORK, needed=vms)


def _blocked(cause: str, case: Case, *, network: str | None = None, name: str | None = None) -> Finding:
    """With the subnets that would do. Those of this `network`, or with this `name`, are what was meant."""
    workload, snapshot, region = case.workload, case.snapshot, case.place and region_of(case.place)
    host = subnets.unread_host(snapshot)
    if workload.only_asked_about and host and host not in subnets.hosts(workload):
        listing = gcloud("compute networks subnets list-usable", format="get(subnetwork)", project=host)
        message = f"{cause} Its Shared VPC host {host} may have a subnet to give with --subnet."
        return warning(codes.UNREADABLE, message, listing, setting=Setting.NETWORK)
    regions = {region} if region else {region_of(zone) for zone in snapshot.known_zones if workload.places.allows(zone)}
    anywhere = subnets.usable(snapshot, workload.fewest_vms)
    found = [each for each in anywhere if each.region in regions]
    found = [each for each in found if each.network == network or each.name == name] or found
    if names := list(dict.fromkeys(subnets.reference(each, snapshot) for each in found)):
        edits = (Edit(Setting.NETWORK, names[0] if len(names) == 1 else "SUBNET", safe=False),)
        return error(codes.SUBNET, f"{cause} Usable subnets: {some(names)}.", setting=Setting.NETWORK, edits=edits)
    if elsewhere := sorted({each.region for each in anywhere}):
        cause += f" There are usable subnets in {some(elsewhere)}."
    owner = snapshot.entry(SHARED_VPC_HOST) or snapshot.project
    create = gcloud(
        "compute networks subnets create",
        "NAME",
        network=network or "NETWORK",
        range="RANGE",
        region=next(iter(regions)) if len(regions) == 1 else "REGION",
        project=owner,
    )
    remedy = f"Name a subnet of the VM's region with --subnet, or ask a network administrator to run `{create}`."
    return error(codes.SUBNET, cause, remedy, setting=Setting.NETWORK)


@check(
    ZoneCase,
    reads=lambda workload: Needs.of(NATS, *subnets.owners(workload)),
    unread=Unread.NOTE,
    about=[Setting.NETWORK],
    applies=lambda workload: (
        on_a_network(workload)
        and not (workload.vm_setup.partial or workload.external_address or Setting.ADDRESS in workload.planned)
    ),
    per_kind=True,
    forceable=True,
)
def has_a_way_out(case: ZoneCase) -> Iterator[Finding]:
    snapshot, region = case.snapshot, region_of(case.zone)
    # The default route is that of the first interface.
    for nic in nics_in(case.workload, case.zone)[:1]:
        subnet = subnets.subnet_of(nic, region, snapshot)
        gateways = snapshot.entry(NATS, subnet.project) if subnet else None
        if subnet and gateways is not None and not any(each.serves(subnet) for each in gateways):
            message = (
                f"The VM has no external address, and {subnet.name} in {region} has no Cloud NAT. Unless there is a "
                "proxy or a VPN, downloads of drivers and packages will hang."
            )
            create = gcloud(
                "compute routers nats create",
                "nat",
                router="ROUTER",
                auto_allocate_nat_external_ips=True,
                nat_all_subnet_ip_ranges=True,
                region=region,
                project=subnet.project,
            )
            remedy = f"Use an image that has all you need, or ask a network administrator to run `{create}`."
            yield warning(codes.NO_NAT, message, remedy, setting=Setting.ADDRESS)
