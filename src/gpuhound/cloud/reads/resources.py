"""The reads of what a project is offered, may have and has: the catalogue, quota, reservations and VMs."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from gpuhound.cloud.cloud_quotas import READ_PERMISSION, CloudQuotas
from gpuhound.cloud.compute import catalog, compute_quota, futures, history, instances
from gpuhound.cloud.compute.project import Listed
from gpuhound.cloud.compute.reservations import list_reservations
from gpuhound.cloud.interface import Read, Scope, whole
from gpuhound.model.hardware import ATTACHED_GPUS
from gpuhound.model.places import GLOBAL
from gpuhound.model.project.history import REGIONAL_OPERATIONS, STOCKOUTS
from gpuhound.model.project.resources import FutureReservation, MachineType, Reservation, Vm
from gpuhound.model.project.snapshot import Part, Snapshot, listed_twin

S = TypeVar("S", Reservation, FutureReservation, Vm)


def _completed(snapshot: Snapshot, items: Iterable[S]) -> tuple[S, ...]:
    ordered = sorted(items, key=lambda item: (item.zone, item.name))
    shapes = {shape: snapshot.complete(shape) for shape in {item.shape for item in ordered}}
    return tuple(replace(item, shape=shapes[item.shape]) for item in ordered)


def _store_gpu_types(snapshot: Snapshot, _: str, rows: list[tuple[str, str, int]]) -> Snapshot:
    gpu_zones: dict[str, dict[str, int]] = {}
    for gpu, zone, cards in rows:
        gpu_zones.setdefault(gpu, {})[zone] = cards
    return replace(snapshot, gpu_zones=gpu_zones)


def _machine_patterns(scope: Scope) -> tuple[str, ...]:
    patterns = (*catalog.USUAL_MACHINES, *scope.needs.keys_of(Part.MACHINE_TYPES))
    names = sorted({listed_twin(name) for name in scope.needs.machine_types})
    unusual = [name for name in names if not any(re.fullmatch(pattern, name) for pattern in patterns)]
    return (*patterns, *catalog.patterns_of(unusual))


def _store_machine_types(snapshot: Snapshot, pattern: str, machines: list[MachineType]) -> Snapshot:
    known = snapshot.machine_types | {machine.name: machine for machine in machines}
    return replace(snapshot, machine_types=known, scanned=(*snapshot.scanned, pattern))


def _store_project(snapshot: Snapshot, _: str, project: compute_quota.WireProject) -> Snapshot:
    quotas = snapshot.quotas | {GLOBAL: compute_quota.vm_quotas(project.quotas)}
    return replace(
        snapshot, quotas=quotas, project_number=project.number, global_dns=project.vm_dns_setting == "GLOBAL_DEFAULT"
    )


def _store_reservations(snapshot: Snapshot, owner: str, held: list[Reservation]) -> Snapshot:
    if owner != snapshot.project and snapshot.is_self(owner):
        return snapshot  # the project's own again, by a number that could not be looked up
    return replace(snapshot, reservations=_completed(snapshot, [*snapshot.reservations, *held]))


def _vm_lists(scope: Scope) -> Iterator[str]:
    """A key is ZONE/PATTERN, with no zone for the whole project, or ATTACHED_GPUS. With none, every VM is listed."""
    needs = scope.needs
    yield from needs.keys_of(Part.VMS)
    if needs.vm_machines or not (needs.zone_vms or needs.keys_of(Part.VMS)):
        yield "/" + (".*" if ".*" in needs.vm_machines else "|".join(needs.vm_machines) or ".*")
    yield from map("/".join, needs.zone_vms)


def _fetch_vms(scope: Scope, key: str) -> Listed[Vm]:
    if key == ATTACHED_GPUS:
        return instances.n1_vms_that_may_have_gpus(scope.compute)
    zone, _, pattern = key.partition("/")
    return instances.vms_of_machines(scope.compute, pattern, zone or None)


def _store_vms(snapshot: Snapshot, _: str, vms: list[Vm]) -> Snapshot:
    each_once = {(vm.zone, vm.name): vm for vm in (*snapshot.vms, *vms)}
    return replace(snapshot, vms=_completed(snapshot, each_once.values()))


READS = (
    Read(
        Part.ZONES,
        "compute",
        "compute.zones.list",
        fetch=lambda scope, _: catalog.zones(scope.compute),
        keys=whole,
        store=lambda snapshot, _, zones: replace(snapshot, zones=dict(zones)),
        secondary=True,
    ),
    Read(
        Part.GPU_TYPES,
        "compute",
        "compute.acceleratorTypes.list",
        fetch=lambda scope, _: catalog.gpu_types(scope.compute, scope.refreshed),
        keys=whole,
        store=_store_gpu_types,
        secondary=True,
    ),
    Read(
        Part.MACHINE_TYPES,
        "compute",
        "compute.machineTypes.list",
        fetch=lambda scope, pattern: catalog.machine_types(scope.compute, pattern, scope.refreshed),
        keys=_machine_patterns,
        store=_store_machine_types,
        secondary=True,
    ),
    Read(
        Part.REGIONAL_QUOTA,
        "compute",
        "compute.regions.list",
        fetch=lambda scope, _: compute_quota.regional_quotas(scope.compute),
        keys=whole,
        store=lambda snapshot, _, regions: replace(snapshot, quotas=snapshot.quotas | dict(regions)),
    ),
    Read(
        Part.GLOBAL_QUOTA,
        "compute",
        "compute.projects.get",
        fetch=lambda scope, _: compute_quota.read_project(scope.compute),
        keys=whole,
        store=_store_project,
    ),
    Read(
        Part.CLOUD_QUOTAS,
        "cloudquotas",
        READ_PERMISSION,
        fetch=lambda scope, metric: CloudQuotas(scope.transport, scope.project).info(metric).rules,
        store=lambda snapshot, metric, rules: replace(snapshot, limits=snapshot.limits | {metric: rules}),
    ),
    Read(
        Part.QUOTA_REQUESTS,
        "cloudquotas",
        READ_PERMISSION,
        fetch=lambda scope, _: CloudQuotas(scope.transport, scope.project).requests(),
        keys=whole,
        store=lambda snapshot, _, requests: replace(snapshot, quota_requests=tuple(requests)),
    ),
    Read(
        Part.RESERVATIONS,
        "compute",
        "compute.reservations.list",
        fetch=lambda scope, owner: list_reservations(scope.compute.of(owner), scope.needs.reservation_name),
        keys=lambda scope: (scope.project, *scope.needs.owners),
        store=_store_reservations,
    ),
    Read(
        Part.FUTURE_RESERVATIONS,
        "compute",
        "compute.futureReservations.list",
        fetch=lambda scope, _: futures.list_futures(scope.compute),
        keys=whole,
        store=lambda snapshot, _, booked: replace(snapshot, future_reservations=_completed(snapshot, booked)),
    ),
    Read(Part.VMS, "compute", "compute.instances.list", fetch=_fetch_vms, keys=_vm_lists, store=_store_vms),
    Read(
        STOCKOUTS,
        "compute",
        "compute.globalOperations.list",
        fetch=lambda scope, _: history.recent_stockouts(scope.compute),
        keys=whole,
        secondary=True,
    ),
    Read(
        REGIONAL_OPERATIONS,
        "compute",
        "compute.regionOperations.list",
        fetch=lambda scope, _: history.can_follow_regional(scope.compute),
        keys=whole,
        secondary=True,
    ),
)
