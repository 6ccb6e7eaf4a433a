"""The snapshots, static addresses, resource policies and node groups that a resource names."""

from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.dialects.terraform.changes import Entry
from gpuhound.dialects.terraform.context import Context
from gpuhound.dialects.terraform.plan import Resource
from gpuhound.dialects.terraform.schema import Referring
from gpuhound.model.shape import last_segment
from gpuhound.model.workload import Unverified

_TYPES = {
    Unverified.SNAPSHOT: ("google_compute_snapshot",),
    Unverified.STATIC_ADDRESS: ("google_compute_address",),
    Unverified.RESOURCE_POLICY: ("google_compute_resource_policy",),
    Unverified.NODE_GROUP: ("google_compute_node_group",),
}


def with_unverified(context: Context, resource: Resource, entry: Entry, *, old: bool = False) -> Entry:
    """Less those that the plan itself has."""
    values = context.before(resource, Referring) if old else context.planned(resource, Referring)
    found = tuple(
        (kind, last_segment(name))
        for kind, name in _named(values)
        if name and not context.named(name, _TYPES[kind], None)
    )
    return replace(entry, workload=replace(entry.workload, unverified=found)) if found and entry.workload else entry


def _named(values: Referring) -> Iterator[tuple[Unverified, str | None]]:
    yield Unverified.SNAPSHOT, values.snapshot or values.source_snapshot
    yield Unverified.STATIC_ADDRESS, values.nat_ip or values.network_ip
    yield Unverified.NODE_GROUP, values.node_group
    for name in (*(values.resource_policies or ()), values.policy_name):
        yield Unverified.RESOURCE_POLICY, name
    for affinity in values.node_affinities or ():
        yield from ((Unverified.NODE_GROUP, name) for name in affinity.values or ())
    for block in values.blocks:
        yield from _named(block)
