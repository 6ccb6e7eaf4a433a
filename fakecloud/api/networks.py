"""Networks, subnets, Cloud NAT and Shared VPC."""

from fakecloud import catalog
from fakecloud.api.access import held
from fakecloud.api.places import EPOCH
from fakecloud.catalog import API
from fakecloud.engine import iam, networks
from fakecloud.engine.assets import Nat, Network, Subnet
from fakecloud.errors import Json, not_found
from fakecloud.web.pages import Listing
from fakecloud.web.routes import COMPUTE, REGION, Call, route

SUBNET = REGION + "/subnetworks/{name}"


def _head(call: Call, kind: str, scope: str, name: str) -> Json:
    base = f"{API}/projects/{call.project.id}/{scope}"
    head = {
        "kind": f"compute#{kind}",
        "id": str(catalog.stable_id(scope, name)),
        "creationTimestamp": EPOCH,
        "name": name,
        "selfLink": f"{base}/{kind}s/{name}",
    }
    return head if scope == "global" else head | {"region": base}


def _network_link(call: Call, name: str) -> str:
    return f"{API}/projects/{call.project.id}/global/networks/{name}"


def _all_subnets(call: Call) -> list[Subnet]:
    return [subnet for region in call.project.regions() for subnet in networks.subnets(call.project, region)]


def _networks(call: Call, verb: str) -> Listing[Network]:
    iam.require(call.project, f"compute.networks.{verb}")

    def render(network: Network, _: str) -> Json:
        links = [f"{API}/{subnet.path}" for subnet in _all_subnets(call) if subnet.network == network.name]
        document = _head(call, "network", "global", network.name) | {"autoCreateSubnetworks": network.auto}
        return document | ({"subnetworks": links} if links else {})

    return Listing("networks", render, {})


@route("compute.networks.list", "GET", COMPUTE + "/global/networks")
def list_networks(call: Call) -> Json:
    return _networks(call, "list").page(call.query, call.path, "", list(networks.of(call.project).values()))


@route("compute.networks.get", "GET", COMPUTE + "/global/networks/{name}")
def get_network(call: Call) -> Json:
    listing = _networks(call, "get")
    if network := networks.of(call.project).get(call.name):
        return listing.render(network, "")
    raise not_found(call.path)


def _essentials(call: Call, subnet: Subnet) -> Json:
    return {
        "network": _network_link(call, subnet.network),
        "ipCidrRange": f"10.{catalog.stable_id(subnet.name, subnet.region) % 256}.0.0/20",
        "purpose": subnet.purpose,
        "stackType": "IPV4_ONLY",
    }


def _subnets(call: Call) -> Listing[Subnet]:
    def render(subnet: Subnet, region: str) -> Json:
        document = _head(call, "subnetwork", f"regions/{region}", subnet.name) | _essentials(call, subnet)
        if call.query.get("views") == "WITH_UTILIZATION":
            ranges = [{"totalFreeIp": str(subnet.free)}, {"rangeName": "pods", "totalFreeIp": "1024"}]
            document["utilizationDetails"] = {"ipv4Utilizations": ranges}
        return document | {"privateIpGoogleAccess": subnet.private_access}

    return Listing("subnetworks", render, {})


@route("compute.subnetworks.aggregatedList", "GET", COMPUTE + "/aggregated/subnetworks")
def all_subnets(call: Call) -> Json:
    project = call.project
    iam.require(project, "compute.subnetworks.list")
    return _subnets(call).aggregated(
        call.query,
        project.id,
        list(project.regions()),
        lambda region: networks.subnets(project, region),
        project.unreachable_regions,
        scope="regions",
    )


@route("compute.subnetworks.list", "GET", REGION + "/subnetworks")
def list_subnets(call: Call) -> Json:
    iam.require(call.project, "compute.subnetworks.list")
    return _subnets(call).page(call.query, call.path, call.region, networks.subnets(call.project, call.region))


def _subnet(call: Call) -> Subnet | None:
    return next((each for each in networks.subnets(call.project, call.region) if each.name == call.name), None)


@route("compute.subnetworks.get", "GET", SUBNET)
def get_subnet(call: Call) -> Json:
    subnet = _subnet(call)
    if not (subnet and subnet.granted):
        iam.require(call.project, "compute.subnetworks.get", call.path)
    if not subnet:
        raise not_found(call.path)
    return _subnets(call).render(subnet, call.region)


@route("compute.subnetworks.testIamPermissions", "POST", SUBNET + "/testIamPermissions")
def test_subnet(call: Call) -> Json:
    if not (subnet := _subnet(call)):
        raise not_found(call.path.removesuffix("/testIamPermissions"))
    return held(call, lambda permission: iam.holds_on_subnet(call.project, subnet, permission))


@route("compute.subnetworks.listUsable", "GET", COMPUTE + "/aggregated/subnetworks/listUsable")
def usable_subnets(call: Call) -> Json:
    items = [
        {"subnetwork": f"{API}/{subnet.path}", **_essentials(call, subnet)}
        for subnet in _all_subnets(call)
        if iam.holds_on_subnet(call.project, subnet, "compute.subnetworks.use")
    ]
    return {"kind": "compute#usableSubnetworksAggregatedList"} | ({"items": items} if items else {})


@route("compute.projects.getXpnHost", "GET", COMPUTE + "/getXpnHost")
def get_host(call: Call) -> Json:
    host = call.project.shared_vpc_host
    return {"kind": "compute#project"} | ({"name": host, "xpnProjectStatus": "HOST"} if host else {})


@route("compute.routers.aggregatedList", "GET", COMPUTE + "/aggregated/routers")
def all_routers(call: Call) -> Json:
    project = call.project
    iam.require(project, "compute.routers.list")

    def render(nat: Nat, region: str) -> Json:
        head = _head(call, "router", f"regions/{region}", nat.name)
        gateway: Json = {"name": nat.name, "type": "PUBLIC", "endpointTypes": ["ENDPOINT_TYPE_VM"]}
        ranges = "LIST_OF_SUBNETWORKS" if nat.subnets else "ALL_SUBNETWORKS_ALL_IP_RANGES"
        gateway["sourceSubnetworkIpRangesToNat"] = ranges
        if nat.subnets:
            gateway["subnetworks"] = [{"name": f"{head['region']}/subnetworks/{name}"} for name in nat.subnets]
        return head | {"network": _network_link(call, nat.network), "nats": [gateway]}

    return Listing("routers", render, {}).aggregated(
        call.query, project.id, list(project.regions()), project.nats.within, project.unreachable_regions, "regions"
    )
