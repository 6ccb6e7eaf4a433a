"""Networks, subnets, Cloud NAT and Shared VPC."""

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.project import Compute, Listed
from gpuhound.model.project.environment import Nat, Subnet
from gpuhound.model.setup import place_in
from gpuhound.model.shape import last_segment


class _Network(Wire):
    name: str
    auto_create_subnetworks: bool = False


class _Range(Wire):
    range_name: str = ""
    total_free_ip: int | None = None


class _Utilization(Wire):
    ipv4_utilizations: list[_Range] = []


class _AnySubnet(Wire):
    network: str = ""
    purpose: str = "PRIVATE"

    def subnet(self, project: str, region: str, name: str, free: int | None = None) -> Subnet:
        for_vms = self.purpose in ("PRIVATE", "PRIVATE_RFC_1918")
        return Subnet(project, region, name, last_segment(self.network), for_vms, free)


class _Subnet(_AnySubnet, kw_only=True):
    name: str
    utilization_details: _Utilization | None = None


class _UsableSubnet(_AnySubnet, kw_only=True):
    subnetwork: str


class _Named(Wire):
    name: str = ""


class _Gateway(Wire):
    type: str = "PUBLIC"
    endpoint_types: list[str] = []
    source_subnetwork_ip_ranges_to_nat: str = ""
    subnetworks: list[_Named] = []


class _Router(Wire):
    network: str = ""
    nats: list[_Gateway] = []


def network_modes(compute: Compute) -> dict[str, bool]:
    return {each.name: each.auto_create_subnetworks for each in compute.list("global/networks", _Network)}


def list_subnets(compute: Compute) -> Listed[Subnet]:
    def convert(region: str, wire: _Subnet) -> Subnet:
        ranges = wire.utilization_details.ipv4_utilizations if wire.utilization_details else ()
        free = next((each.total_free_ip for each in ranges if not each.range_name), None)  # of the primary range
        return wire.subnet(compute.project, region, wire.name, free)

    return compute.aggregated("subnetworks", _Subnet, convert, views="WITH_UTILIZATION")


def usable_subnets(compute: Compute, owner: str) -> list[Subnet]:
    """Those of `owner` on which the caller has compute.subnetworks.use."""
    params = {} if owner == compute.project else {"serviceProject": compute.project}
    listed = compute.of(owner).list("aggregated/subnetworks/listUsable", _UsableSubnet, **params)
    return [each.subnet(owner, place_in(each.subnetwork) or "", last_segment(each.subnetwork)) for each in listed]


def shared_vpc_host(compute: Compute) -> str | None:
    return compute.get("getXpnHost", _Named).name or None


def list_nats(compute: Compute) -> Listed[Nat]:
    """The gateways that take VMs to the internet."""

    def convert(region: str, router: _Router) -> Nat | None:
        public = [each for each in router.nats if each.type == "PUBLIC"]
        gateways = [each for each in public if "ENDPOINT_TYPE_VM" in each.endpoint_types or not each.endpoint_types]
        for_all = any(each.source_subnetwork_ip_ranges_to_nat.startswith("ALL_SUBNETWORKS") for each in gateways)
        names = tuple(last_segment(subnet.name) for each in gateways for subnet in each.subnetworks)
        return Nat(region, last_segment(router.network), None if for_all else names) if gateways else None

    return compute.aggregated("routers", _Router, convert)
