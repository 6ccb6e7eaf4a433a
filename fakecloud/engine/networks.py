"""Networks, subnets and Shared VPC: where a VM's interface ends up."""

import re

from fakecloud.catalog import last
from fakecloud.engine.assets import Network, Subnet
from fakecloud.errors import Json, Refusal, invalid
from fakecloud.world import ProjectState, Vm

FIELD = "resource.networkInterfaces[0]"


def of(project: ProjectState) -> dict[str, Network]:
    default = {"default": Network("default", auto=True)} if project.default_network else {}
    return default | project.networks


def subnets(project: ProjectState, region: str) -> list[Subnet]:
    """An auto mode network has a subnet of its own name in every region."""
    automatic = {
        name: project.auto_subnets.setdefault((region, name), Subnet(project.id, name, region, name))
        for name, network in of(project).items()
        if network.auto
    }
    return list((automatic | {subnet.name: subnet for subnet in project.subnets.within(region)}).values())


def for_vms(subnet: Subnet) -> bool:
    return subnet.purpose in ("PRIVATE", "PRIVATE_RFC_1918")


def resolve(project: ProjectState, region: str, interface: Json) -> Subnet:
    url, network = interface.get("subnetwork"), interface.get("network")
    if network or not url:
        network = network or "global/networks/default"
        known = of(_owner(project, "network", network)).get(last(network))
        if not known:
            raise invalid(f"{FIELD}.network", network, "The referenced network resource cannot be found.")
        if not url and not known.auto:
            why = "Network interface must specify a subnet if the network resource is in custom subnet mode."
            raise invalid(FIELD, network, why)
    field = f"{FIELD}.subnetwork"
    if url and (named := re.search(r"regions/([^/]+)/", url)) and named[1] != region:
        raise invalid(field, url, f"Subnetwork should be in the same region as the instance: {region}.")
    reference = str(url or network)
    present = subnets(_owner(project, "subnetwork", reference), region)
    subnet = next((each for each in present if each.name == last(reference)), None)
    if not subnet:
        raise invalid(field, reference, "The referenced subnetwork resource cannot be found.")
    if network and (project.owner_of(network).id, last(network)) != (subnet.project, subnet.network):
        raise invalid(field, reference, "Subnetwork does not belong to the network specified in the interface.")
    if not for_vms(subnet):
        raise invalid(field, reference, f"A subnetwork with purpose {subnet.purpose} cannot be used by instances.")
    return subnet


def _owner(project: ProjectState, field: str, reference: str) -> ProjectState:
    owner = project.owner_of(reference)
    if owner.id not in (project.id, project.shared_vpc_host):
        raise invalid(f"{FIELD}.{field}", reference, "Cross-project references for this resource are not allowed.")
    return owner


def require_addresses(vm: Vm) -> None:
    for subnet in vm.subnets:
        if subnet.free < 1:
            raise Refusal(400, "IP_SPACE_EXHAUSTED", f"IP space of '{subnet.path}' is exhausted.")
