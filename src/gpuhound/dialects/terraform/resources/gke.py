"""GKE clusters and node pools."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.dialects.terraform import schema
from gpuhound.dialects.terraform.changes import Entry, Holding, changed
from gpuhound.dialects.terraform.context import NEW, Context, count
from gpuhound.dialects.terraform.plan import Action, Resource
from gpuhound.dialects.terraform.resources.machines import require_written_out, shape_of, with_affinity
from gpuhound.dialects.terraform.resources.setup import planned_settings
from gpuhound.dialects.terraform.schema import one
from gpuhound.dialects.terraform.spelling import POOL, Spelling, literal
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error, warning
from gpuhound.model.hardware import series_of
from gpuhound.model.places import is_zone
from gpuhound.model.project.clusters import Cluster
from gpuhound.model.setup import DEFAULT_ACCOUNT, Nic, VmSetup
from gpuhound.model.shape import Provisioning, last_segment
from gpuhound.model.text.times import run_duration
from gpuhound.model.workload import Disk, Setting, Workload
from gpuhound.services.gke.pool import DEFAULT_DISK_GB, pool_of
from gpuhound.services.gke.service import NodePool

CLUSTERS = ("google_container_cluster",)
POOLS = ("google_container_node_pool",)
_CLUSTER_PATH = re.compile(r"projects/([^/]+)/(?:locations|zones)/([^/]+)/clusters/([^/]+)")


def cluster(context: Context, resource: Resource) -> Iterator[Entry]:
    def holding(old: bool) -> Holding:
        values = context.before(resource, schema.Cluster) if old else context.after(resource, schema.Cluster)
        project, location = (
            context.project(resource, values),
            context.place(resource, values.location, "zone", "region"),
        )
        home = NodePool(cluster=values.name or "", location=location, new_cluster=_as_planned(values, location))
        # The state lists every pool, also those that are resources of their own.
        pools = [
            each
            for each in values.node_pool or ()
            if (resource.action in NEW and not old)
            or not context.named(each.name or "", POOLS, project, location, old=True)
        ]
        is_default = not (values.node_pool or values.enable_autopilot) and resource.action in NEW and not old
        if is_default:
            if not (values.node_config or values.remove_default_node_pool):
                require_written_out(context, resource, "node_pool")
            pools = [
                schema.Pool(name="default-pool", node_config=values.node_config, node_count=values.initial_node_count)
            ]
        if (
            resource.action is Action.UPDATE
            and context.before(resource, schema.Cluster).node_locations
            != context.planned(resource, schema.Cluster).node_locations
        ):
            pools = [replace(each, node_locations=None) for each in pools]  # the cluster's new zones replace theirs
        entries = []
        for number, pool in enumerate(() if values.enable_autopilot else pools):
            part = f"node_pool[{literal(pool.name or number)}]"
            entry = _pool(
                context, resource, pool, home, resource.address if is_default else f"{resource.address}.{part}", old=old
            )
            entries.append(replace(entry, part=part, temporary=is_default and bool(values.remove_default_node_pool)))
        return Holding(project, (values.name, location), entries)

    return changed(resource, holding)


def node_pool(context: Context, resource: Resource) -> Iterator[Entry]:
    def holding(old: bool) -> Holding:
        values = context.before(resource, schema.Pool) if old else context.after(resource, schema.Pool)
        project, home = _cluster_of(context, resource, values, old=old)
        config = one(values.node_config, schema.NodeConfig)
        if resource.action is Action.UPDATE and series_of(config.machine_type).gpu:
            # The plan keeps the GPUs of the old machine type.
            values = replace(values, node_config=(replace(config, guest_accelerator=None),))
        entry = _pool(context, resource, values, home, resource.address, old=old)
        return Holding(project, (values.name, home.key), [entry])

    return changed(resource, holding)


def _cluster_of(context: Context, resource: Resource, values: schema.Pool, *, old: bool) -> tuple[str | None, NodePool]:
    if not values.cluster:
        planned: Resource | None = context.linked(resource, ("cluster",), CLUSTERS, lambda each: each)
        project, location, name = None, None, ""
    else:
        if path := _CLUSTER_PATH.search(values.cluster):
            project, location, name = path.groups()
        else:
            project, location, name = context.project(resource, values), values.location, values.cluster
        planned = None if old else context.named(name, CLUSTERS, project, location)
    if planned and planned.action is not Action.NONE:
        its = context.planned(planned, schema.Cluster)
        needed = ("project", "location", "node_locations", "private_cluster_config")
        if late := [each for each in context.unknowns.deciding(planned, its) if each[0] in needed]:
            raise context.late(planned, *late)
        location = context.place(planned, its.location, "zone", "region")
        home = NodePool(cluster=its.name or name, location=location)
        is_new = planned.action in NEW
        return context.project(planned, its), replace(home, new_cluster=_as_planned(its, location) if is_new else None)
    return project, NodePool(cluster=name, location=context.place(resource, location, "zone", "region"))


def _as_planned(values: schema.Cluster, location: str) -> Cluster:
    zones = [each for each in values.node_locations or () if each]
    scaling = one(values.cluster_autoscaling, schema.ClusterAutoscaling)
    limits = (scaling.resource_limits or ()) if scaling.enabled else ()
    return Cluster(
        # Unlike gcloud's flag, the attribute leaves out a zonal cluster's own zone.
        zones=tuple(sorted({*zones, location} if is_zone(location) else zones)),
        private_nodes=bool(one(values.private_cluster_config, schema.Privacy).enable_private_nodes),
        autopilot=bool(values.enable_autopilot),
        limits={each.resource_type: count(each.maximum) for each in limits if each.resource_type and each.maximum},
    )


def _pool(context: Context, resource: Resource, pool: schema.Pool, home: NodePool, address: str, *, old: bool) -> Entry:
    config, scaling = one(pool.node_config, schema.NodeConfig), one(pool.autoscaling, schema.Autoscaling)
    upgrades, boot = one(pool.upgrade_settings, schema.Upgrades), one(config.boot_disk, schema.NodeDisk)
    service = replace(
        home,
        name=pool.name or "",
        zones=tuple(sorted(each for each in pool.node_locations or () if each)),
        min_nodes=count(scaling.min_node_count),
        max_nodes=count(scaling.max_node_count) or None,
        total_max_nodes=count(scaling.total_max_node_count) or None,
        max_surge=count(upgrades.max_surge, home.max_surge),
        max_unavailable=count(upgrades.max_unavailable),
        blue_green=upgrades.strategy == "BLUE_GREEN",
        queued=bool(one(pool.queued_provisioning, schema.Enabled).enabled),
        private_nodes=one(pool.network_config, schema.Privacy).enable_private_nodes,
    )
    nvme = (config.ephemeral_storage_local_ssd_config or ()) + (config.local_nvme_ssd_block_config or ())
    ssds = sum(count(each.local_ssd_count) for each in nvme)
    shape = replace(
        shape_of(config.machine_type, config.guest_accelerator, config.min_cpu_platform),
        local_ssds=ssds or count(config.local_ssd_count),
        local_ssd_interface="NVME" if ssds else "SCSI" if count(config.local_ssd_count) else None,
        placement=last_segment(one(pool.placement_policy, schema.Placement).policy_name or "") or None,
    )
    is_spot = config.spot or config.preemptible
    workload = Workload(
        service=service,
        planned=frozenset({Setting.NAME} if context.named(pool.name or "", POOLS, None, old=True) else ()),
        shape=shape,
        vms=count(pool.initial_node_count if pool.node_count is None else pool.node_count),
        model=Provisioning.SPOT if is_spot else Provisioning.FLEX_START if config.flex_start else Provisioning.STANDARD,
        disks=(
            Disk(count(boot.size_gb or config.disk_size_gb, DEFAULT_DISK_GB), boot.disk_type or config.disk_type, True),
        ),
    )
    affinity = one(config.reservation_affinity, schema.NodeAffinity)
    is_new = resource.action in NEW and not old
    block = ("node_pool",) * (address != resource.address) + ("node_config",)
    if is_new and resource.type in POOLS and not pool.node_config:
        require_written_out(context, resource, *block)
    if is_new and not shape.gpu and series_of(shape.machine_type).name == "N1":
        require_written_out(context, resource, *block, "guest_accelerator")
    findings = (
        tuple(_refusals(pool, affinity, address, context.planned(resource, schema.Named).project)) if is_new else ()
    )
    if is_new:
        workload = _with_setup(context, resource, workload, config, block)
    entry = Entry(workload=workload, findings=findings, spelling=Spelling(address, POOL))
    path = (*block, "reservation_affinity", "values")
    return with_affinity(context, resource, entry, affinity.consume_reservation_type, affinity, path)


def _with_setup(
    context: Context, resource: Resource, workload: Workload, config: schema.NodeConfig, block: tuple[str, ...]
) -> Workload:
    """A pool that is a resource of its own is in its cluster's subnet, which is checked with the cluster."""
    is_late, unknown, nics = context.unknowns.is_late, set[Setting](), list[Nic]()
    if resource.type in CLUSTERS:
        values = context.planned(resource, schema.Cluster)
        nics.append(Nic(network=values.network or None, subnet=values.subnetwork or None))
        if not values.network or (not values.subnetwork and is_late(resource, ("subnetwork",), link=True)):
            unknown.add(Setting.NETWORK)
    if not config.service_account and is_late(resource, (*block, "service_account"), link=True):
        unknown.add(Setting.ACCOUNT)
    setup = VmSetup(nics=tuple(nics), service_account=config.service_account or DEFAULT_ACCOUNT, partial=True)
    workload = replace(workload, setup=setup, unknown=frozenset(unknown), run_for=run_duration(config.max_run_duration))
    project = context.planned(resource, schema.Named).project
    planned = planned_settings(context, workload, project, pool_of(workload).region)
    return replace(workload, planned=workload.planned.union(planned))


def _refusals(pool: schema.Pool, affinity: schema.NodeAffinity, address: str, project: str | None) -> Iterator[Finding]:
    if count(pool.node_count) and count(pool.initial_node_count):
        message = "The provider refuses a pool with both node_count and initial_node_count."
        yield error(codes.APPLY_FAILS, message, f"In {address}, remove one of them.")
    name = next(iter(affinity.values or ()), None) or ""
    if "/reservationBlocks/" in name and not name.startswith("projects/"):
        path = literal([f"projects/{project or 'PROJECT'}/reservations/{name}"])
        message = "GKE may not find a reservation's block unless its project is named too."
        yield warning(
            codes.APPLY_FAILS, message, f"In {address}, set node_config.reservation_affinity.values = {path}."
        )
