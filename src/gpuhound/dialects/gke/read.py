"""What `gcloud container node-pools create` and `clusters create` ask for."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from gpuhound.dialects.call import Call
from gpuhound.dialects.gcloud.setup import Setup
from gpuhound.dialects.syntax.common import machine_named, place_named
from gpuhound.dialects.syntax.flags import Flags, count, filled, gigabytes
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding, error, warning
from gpuhound.model.places import split_list
from gpuhound.model.project.clusters import Cluster
from gpuhound.model.setup import DEFAULT_ACCOUNT, Nic, VmSetup
from gpuhound.model.shape import Provisioning, Shape, cpu_platform, last_segment
from gpuhound.model.workload import Disk, ReservationRef, Setting, Workload
from gpuhound.services.gke.pool import DEFAULT_DISK_GB, DEFAULT_NODES, pool_of
from gpuhound.services.gke.service import NodePool

NVME_FLAGS = ("--ephemeral-storage-local-ssd", "--local-nvme-ssd-block")
MODEL_FLAGS = {
    "--spot": Provisioning.SPOT,
    "--preemptible": Provisioning.SPOT,
    "--flex-start": Provisioning.FLEX_START,
}
SPELLINGS = {
    Setting.MACHINE_TYPE: ("--machine-type", "-m"),
    Setting.GPU: ("--accelerator",),
    Setting.LOCAL_SSD: (*NVME_FLAGS, "--local-ssd-count"),
    Setting.MIN_CPU_PLATFORM: ("--min-cpu-platform",),
    Setting.PLACEMENT: ("--placement-policy",),
    Setting.ZONE: ("--node-locations",),
    Setting.MODEL: tuple(MODEL_FLAGS),
    Setting.RESERVATION: ("--reservation",),
    Setting.NODES: ("--num-nodes",),
    Setting.ACCOUNT: ("--service-account",),
}
_MOST_ZONES = 20
_SIZES = ("--min-nodes", "--max-nodes", "--total-min-nodes", "--total-max-nodes")
_SURGE = ("--max-surge-upgrade", "--max-unavailable-upgrade")


def read_pool(call: Call) -> Workload:
    cluster = call.flags.text("--cluster") or call.setting("container/cluster") or ""
    return _workload(call.flags, replace(_pool(call), name=str(next(iter(call.names), "")), cluster=cluster))


def read_cluster(call: Call) -> Workload:
    flags, pool = call.flags, _pool(call)
    more = _zones(flags, "--additional-zones")
    zones = pool.zones or ((pool.location, *more) if more and pool.location else ())
    cluster = Cluster(zones=zones, private_nodes=bool(pool.private_nodes), limits=_limits(flags))
    return _workload(flags, replace(pool, cluster=str(next(iter(call.names), "")), zones=zones, new_cluster=cluster))


def _pool(call: Call) -> NodePool:
    flags = call.flags
    location = flags.text("--location", "--region", "--zone", "-z")
    least, most, _, most_in_all = (
        flags.count(name) if flags.switch("--enable-autoscaling") else None for name in _SIZES
    )
    surge, unavailable = map(flags.count, _SURGE)
    says_private = flags.last("--enable-private-nodes", "--no-enable-private-nodes")
    return NodePool(
        location=place_named(location or call.setting("compute/zone") or call.setting("compute/region")) or None,
        zones=_zones(flags, "--node-locations"),
        min_nodes=least or 0,
        max_nodes=most,
        total_max_nodes=most_in_all,
        max_surge=1 if surge is None else surge,
        max_unavailable=unavailable or 0,
        blue_green=flags.switch("--enable-blue-green-upgrade"),
        queued=flags.switch("--enable-queued-provisioning"),
        private_nodes=flags.switch("--enable-private-nodes") if says_private else None,
    )


def _zones(flags: Flags, name: str) -> tuple[str, ...]:
    if len(zones := split_list(flags.text(name) or "")) > _MOST_ZONES:
        raise InputError(f"{name} has more than {_MOST_ZONES} zones.", "Name zones of the cluster's region only.")
    return zones


def _workload(flags: Flags, pool: NodePool) -> Workload:
    nodes, named = flags.count("--num-nodes"), flags.text("--reservation")
    affinity = (flags.text("--reservation-affinity") or "").lower()
    disk_gb = gigabytes("--disk-size", flags.text("--disk-size"), DEFAULT_DISK_GB)
    settings = Setup(flags)
    setup, (run_for, _) = _setup(flags, settings, pool), settings.time_limit()
    return Workload(
        service=pool,
        shape=_shape(flags),
        vms=DEFAULT_NODES if nodes is None else nodes,
        model=next((model for name, model in MODEL_FLAGS.items() if flags.switch(name)), Provisioning.STANDARD),
        reservation=ReservationRef.parse(named) if named else None,
        any_reservation=affinity != "none",
        disks=(Disk(disk_gb, flags.text("--disk-type"), boot=True),),
        run_for=run_for,
        setup=setup,
        unknown=frozenset(settings.unknown),
        unverified=settings.unverified(),
        stated={setting: 0 for setting, names in SPELLINGS.items() if flags.last(*names)},
    )


def _setup(flags: Flags, settings: Setup, pool: NodePool) -> VmSetup:
    """A pool that names no subnet is in its cluster's, which exists."""
    interfaces = [dict(flag.parts) for flag in flags.every("--additional-node-network")]
    own = {key: flags.value(f"--{key}") for key in ("network", "subnetwork")}
    if flags.last("--create-subnetwork"):
        settings.unknown.add(Setting.NETWORK)
    elif pool.new_cluster or own["subnetwork"]:
        interfaces.insert(0, own)
    known = partial(settings.known, Setting.NETWORK)
    return VmSetup(
        nics=tuple(
            Nic(network=known(each.get("network")), subnet=known(each.get("subnetwork"))) for each in interfaces
        ),
        service_account=settings.known(Setting.ACCOUNT, flags.value("--service-account")) or DEFAULT_ACCOUNT,
        partial=True,
    )


def _shape(flags: Flags) -> Shape:
    gpus = flag.pairs if (flag := flags.last("--accelerator")) else {}
    gpu = filled("--accelerator", gpus.get("type", ""))
    gpu_count = count("--accelerator", gpus.get("count") or "1") if gpu else 0
    nvme = sum(count(name, each.pairs.get("count") or "0") for name in NVME_FLAGS if (each := flags.last(name)))
    scsi = flags.count("--local-ssd-count") or 0
    return Shape(
        machine_type=machine_named(flags.text(*SPELLINGS[Setting.MACHINE_TYPE])),
        gpu=gpu if gpu_count else None,
        gpu_count=gpu_count,
        local_ssds=nvme + scsi,
        local_ssd_interface="NVME" if nvme else "SCSI" if scsi else None,
        min_cpu_platform=cpu_platform(flags.text("--min-cpu-platform")),
        placement=last_segment(flags.text("--placement-policy") or "") or None,
    )


def _limits(flags: Flags) -> dict[str, int]:
    if not flags.switch("--enable-autoprovisioning"):
        return {}
    limits = {name: limit for name in ("cpu", "memory") if (limit := flags.count(f"--max-{name}")) is not None}
    gpus = flag.pairs if (flag := flags.last("--max-accelerator")) else {}
    return limits | ({gpus["type"]: count("--max-accelerator", gpus.get("count", ""))} if "type" in gpus else {})


def lint(call: Call, workload: Workload) -> Iterator[Finding]:
    flags, named = call.flags, call.flags.text("--reservation")
    specific = (flags.text("--reservation-affinity") or "").lower() == "specific"
    if bool(named) is not specific:
        message = "gcloud takes --reservation and --reservation-affinity=specific only together."
        yield error(codes.COMMAND_INVALID, message, "Give both, or neither.")
    if len(given := [name for name in _SURGE if flags.last(name)]) == 1:
        message = f"gcloud does not take {given[0]} alone."
        yield error(codes.COMMAND_INVALID, message, f"Give both {' and '.join(_SURGE)}.")
    if len({model for name, model in MODEL_FLAGS.items() if flags.switch(name)}) > 1:
        yield error(codes.MODEL_UNSUPPORTED, "A pool cannot be both Spot and flex-start.", "Choose one of them.")
    if not flags.switch("--enable-autoscaling") and (sizes := [name for name in _SIZES if flags.last(name)]):
        message = f"Without --enable-autoscaling, gcloud silently drops {' and '.join(sizes)}."
        yield warning(codes.FLAG_IGNORED, message, "Add --enable-autoscaling.")
    pool = pool_of(workload)
    if pool.max_nodes is not None and pool.total_max_nodes is not None:
        yield error(codes.GKE_INVALID, "--max-nodes and --total-max-nodes exclude each other.", "Keep one of them.")
    if named and "/reservationBlocks/" in named and not named.startswith("projects/"):
        message = "GKE has been seen not to find a reservation's block by this short name."
        yield warning(codes.GKE_INVALID, message, f"Write projects/PROJECT/reservations/{named}.")
