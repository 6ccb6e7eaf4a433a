"""Would GKE make this node pool, in these zones?"""

from collections.abc import Iterator

from gpuhound.engine.checks.spread import lacks, region_zones
from gpuhound.engine.interface import RequestCase, Unread, WholeCase, check
from gpuhound.engine.search.choices import default_shapes
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, error, warning
from gpuhound.model.places import is_glob, is_zone, region_of
from gpuhound.model.project.clusters import CLUSTERS
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import CATALOG
from gpuhound.model.scope import command_in
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.words import counted
from gpuhound.model.workload import NO_RESERVATION, Setting, Workload
from gpuhound.services.gke.pool import DEFAULT_MACHINE, pool_of


def _cluster_needs(workload: Workload) -> Needs:
    return Needs.of(CLUSTERS, pool_of(workload).key)


def _cluster_findings(case: RequestCase) -> Iterator[Finding]:
    pool, snapshot = pool_of(case.workload), case.snapshot
    if not (cluster := pool.cluster_in(snapshot)):
        message = f"{snapshot.project} has no cluster {pool.cluster} in {pool.location}."
        yield error(codes.NOT_FOUND, message, gcloud("container clusters list", project=snapshot.project))
    elif cluster.autopilot:
        message = f"{pool.cluster} is an Autopilot cluster, which takes no node pools."
        yield error(codes.GKE_INVALID, message, "Ask for the GPU in the pod's manifest.")
    elif pool.name in cluster.pools and Setting.NAME not in case.workload.planned:
        message = f"{pool.cluster} already has a node pool {pool.name}."
        yield error(codes.ALREADY_EXISTS, message, "Choose another name, or delete that pool first.")


def _joins_a_cluster(workload: Workload, *, own_zones: bool) -> bool:
    pool = pool_of(workload)
    return not pool.new_cluster and bool(pool.zones) is own_zones


# A pool that names its zones can be checked without its cluster.
cluster_takes_it = check(
    RequestCase, reads=_cluster_needs, unread=Unread.NOTE, applies=lambda each: _joins_a_cluster(each, own_zones=True)
)(_cluster_findings)
cluster_gives_its_zones = check(
    RequestCase, reads=_cluster_needs, applies=lambda each: _joins_a_cluster(each, own_zones=False)
)(_cluster_findings)


@check(RequestCase)
def pool_is_sound(case: RequestCase) -> Iterator[Finding]:
    workload, pool = case.workload, pool_of(case.workload)
    if outside := [zone for zone in pool.zones if region_of(zone) != pool.region or is_glob(zone)]:
        message = f"{', '.join(outside)}: a node pool's zones must be zones of its cluster's region, {pool.region}."
        yield error(codes.GKE_INVALID, message, f"Choose zones of {pool.region}.", setting=Setting.ZONE)
    own = pool.new_cluster.zones if pool.new_cluster else ()
    if own and is_zone(pool.location or "") and pool.location not in own:
        message = f"The zones of a zonal cluster must include its own, {pool.location}."
        yield error(codes.GKE_INVALID, message, "Add it, or make the cluster in one of them.", setting=Setting.ZONE)
    if pool.queued and workload.model is Provisioning.SPOT:
        message = "Queued provisioning does not go with Spot VMs."
        yield error(codes.MODEL_UNSUPPORTED, message, "Choose one of them.", setting=Setting.MODEL)
    if workload.model is not Provisioning.FLEX_START:
        return
    kind = "queued provisioning" if pool.queued else "flex-start"
    if workload.any_reservation and not workload.reservation:
        message = f"A pool with {kind} has to opt out of reservations."
        edits = (Edit(Setting.RESERVATION, NO_RESERVATION),)
        yield error(codes.RESERVATION_MODEL, message, setting=Setting.MODEL, edits=edits)
    if workload.vms or pool.min_nodes or not pool.autoscaled:
        message = f"GKE may refuse a pool with {kind} unless it starts with no nodes and autoscales from zero."
        remedy = "Start it with 0 nodes, and give it a maximum."
        yield warning(codes.GKE_INVALID, message, remedy, setting=Setting.NODES)


@check(WholeCase, reads=CATALOG, unread=Unread.PARTIAL)
def every_zone_has_it(case: WholeCase) -> Iterator[Finding]:
    workload, pool, snapshot = case.parts[0].workload, pool_of(case.workload), case.snapshot
    shape = workload.shape
    if shape.gpu and not case.workload.shape.machine_type:
        machine = default_shapes(shape.gpu, shape.gpu_count, case.workload, snapshot)[0].machine_type
        message = f"The pool has no machine type, and GKE's default, {DEFAULT_MACHINE}, takes no GPU."
        edits = (Edit(Setting.MACHINE_TYPE, machine, safe=False),) if machine else ()
        yield error(codes.INVALID_SHAPE, message, setting=Setting.MACHINE_TYPE, edits=edits)
    if not (known := pool.known_zones(snapshot)) and not pool.cluster_in(snapshot):
        return
    region = region_zones(pool.region, snapshot)
    lacking = [zone for zone in known or region if zone in region and lacks(zone, shape, snapshot)]
    if not lacking:
        return
    having = [zone for zone in region if not lacks(zone, shape, snapshot)]
    if not having:
        zones = command_in(snapshot, "zones", short_gpu(shape.gpu)) if shape.gpu else "Use another machine type."
        yield error(codes.NOT_OFFERED, f"No zone of {pool.region} offers {shape}.", zones, setting=Setting.ZONE)
        return
    better = [zone for zone in known if zone in having] or having[: len(case.parts)]
    edits = (Edit(Setting.ZONE, ",".join(better), safe=False),)
    message = f"{shape} is not offered in {', '.join(lacking)}"
    if known or len(having) < len(case.parts):
        message += ", and every zone of a node pool must have it."
        yield error(codes.NOT_OFFERED, message, setting=Setting.ZONE, edits=edits)
    else:
        message += f", and GKE picks the cluster's {counted(len(case.parts), 'zone')} at random."
        yield warning(codes.RANDOM_ZONES, message, setting=Setting.ZONE, edits=edits)


CHECKS = (cluster_takes_it, cluster_gives_its_zones, pool_is_sound, every_zone_has_it)
