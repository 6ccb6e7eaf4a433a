"""The settings that gpuhound takes unasked, because nothing else is allowed and they cost nothing."""

from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.engine import subnets
from gpuhound.engine.checks.images import with_image_sizes
from gpuhound.engine.checks.policies import may_have_address
from gpuhound.engine.interface import service_of
from gpuhound.model import codes
from gpuhound.model.findings import Finding, note
from gpuhound.model.places import region_of
from gpuhound.model.project.environment import NATS, NETWORKS, POLICIES, SHARED_VPC_HOST, SUBNETS, Subnet
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.policy import Constraint, Policy
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.setup import Nic
from gpuhound.model.shape import last_segment
from gpuhound.model.text.words import some
from gpuhound.model.workload import Workload


def choice_needs(project: str) -> Needs:
    """What the checks will read if the external address is dropped."""
    return Needs.of(NATS, project, optional=True)


def with_only_choices(workload: Workload, snapshot: Snapshot) -> tuple[Workload, list[Finding]]:
    """For a VM with one interface, and a note for each choice. What a template says is left as it is."""
    workload = with_image_sizes(workload, snapshot)
    if workload.template or not workload.setup:
        return workload, []
    setup, (nic,), said = workload.setup, workload.setup.nics, []
    zones = [zone for zone in snapshot.known_zones if workload.places.allows(zone)]

    def policy(constraint: Constraint) -> Policy:
        return snapshot.entry(POLICIES, constraint) or Policy()

    if policy(Constraint.SHIELDED_VM).enforced and service_of(workload).direct and not setup.secure_boot:
        setup = replace(setup, secure_boot=True)
        said.append("Secure Boot is on, as organization policy requires.")
    somewhere = any(may_have_address(workload, zone, policy(Constraint.EXTERNAL_ADDRESS)) for zone in zones)
    if nic.external_address and (policy(Constraint.MANAGED_EXTERNAL_ADDRESS).enforced or (zones and not somewhere)):
        nic = replace(nic, external_address=False)
        said.append("There is no external address, since organization policy forbids one.")
    regions = sorted(set(map(region_of, snapshot.known_zones if workload.only_asked_about else zones)))
    if only := list(_only_subnets(nic, regions, workload, snapshot)):
        nic = replace(nic, subnets=(*(each.path for each in only), *nic.subnets))
        places = [f"{subnets.reference(each, snapshot)} in {each.region}" for each in only]
        said.append(f"The subnet is the only usable one in its region: {some(places)}.")
    chosen = replace(workload, setup=replace(setup, nics=(nic,)), external_address=nic.external_address)
    return chosen, [note(codes.SETTING_CHOSEN, message) for message in said]


def _only_subnets(nic: Nic, regions: list[str], workload: Workload, snapshot: Snapshot) -> Iterator[Subnet]:
    """In each region where the interface has none as it stands. A list that may lack one proves nothing.

    For a VM that is only asked about, the first will do: the user sees it in the command before anything is made.
    """
    any_will_do = workload.only_asked_about
    network = last_segment(nic.network or "default")
    modes = snapshot.entry(NETWORKS, subnets.owner_of(nic, snapshot.project))
    if not nic.subnets and (modes is None or modes.get(network)):
        return
    if not any_will_do and (snapshot.gap(SHARED_VPC_HOST) or subnets.unread_host(snapshot)):
        return
    usable = [each for each in subnets.usable(snapshot, workload.vms) if subnets.in_its_network(each, nic, snapshot)]
    for region in regions:
        placed = nic.in_region(region)
        if not placed or snapshot.gap(SUBNETS, region, snapshot.project):
            continue
        if placed.subnet and subnets.subnet_of(placed, region, snapshot):
            continue
        # A bare name that the project lacks may be its host's.
        found = [each for each in usable if each.region == region and placed.subnet in (None, each.name)]
        if len(found) == 1 or (found and any_will_do):
            yield found[0]
