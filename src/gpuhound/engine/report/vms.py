"""The rows of `vms`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from gpuhound.engine.explain import unreported_users
from gpuhound.engine.pricing import hourly_price, monthly_storage_price
from gpuhound.engine.quota.needs import vms_with
from gpuhound.engine.report.listings import has_one_of
from gpuhound.engine.reservations.claims import has_slot
from gpuhound.engine.reservations.near_misses import nearest_reservations
from gpuhound.model import codes
from gpuhound.model.answers.listings import VmRow
from gpuhound.model.findings import Finding, note
from gpuhound.model.hardware import ATTACHED_GPUS, gpu_facts, series_with
from gpuhound.model.places import Places, region_of
from gpuhound.model.project.environment import DISK_TYPES
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.resources import Reservation, Vm
from gpuhound.model.project.snapshot import CATALOG, Part, Snapshot
from gpuhound.model.shape import Shape
from gpuhound.model.text.words import status_text
from gpuhound.model.workload import Workload

# Wider than the hardware table, so that a VM of a series that is newer than it still shows.
_WITH_GPUS = "a[2-9].*|g[2-9]-.*"


def vm_needs(gpus: Sequence[str] = ()) -> Needs:
    """Google cannot filter by GPU, so it is asked for the series that can have one."""
    attached = [gpu for gpu in gpus if gpu_facts(gpu).n1]
    needs = Needs(parts=CATALOG | {Part.RESERVATIONS})
    if not gpus or not all(map(series_with, gpus)):
        return needs | Needs.vms([_WITH_GPUS]) | Needs.of(Part.VMS, ATTACHED_GPUS)
    needs |= vms_with(*(gpu for gpu in gpus if gpu not in attached))
    return needs | Needs.of(Part.VMS, ATTACHED_GPUS) if attached else needs


def disk_price_needs() -> Needs:
    """A second wave, if any GPU VM is stopped."""
    return Needs(then=(_stopped_disks,))


def vm_rows(gpus: Sequence[str], places: Places, snapshot: Snapshot) -> Iterator[VmRow]:
    """With no `gpus`, those with any."""
    inferred, undecided = _unreported(snapshot)
    idle = replace(snapshot, reservations=tuple(held for held in snapshot.reservations if has_slot(held, snapshot)))

    @cache
    def idle_beside(shape: Shape, zone: str) -> Reservation | None:
        return next(iter(nearest_reservations(Workload(shape=shape, places=Places(zones=(zone,))), idle)), None)

    for vm in filter(_has_gpus, snapshot.vms):
        if places.allows(vm.zone) and has_one_of(vm.shape, gpus):
            key = vm.zone, vm.name
            consumed = (vm.consumes.name if vm.consumes else inferred.get(key)) if vm.holds_hardware else None
            outside = vm.holds_hardware and not consumed and key not in undecided
            yield _row(vm, consumed, idle_beside(vm.shape, vm.zone) if outside else None, snapshot)


def in_order(rows: Iterable[VmRow]) -> tuple[VmRow, ...]:
    """Active ones first, and of those the most expensive."""
    return tuple(
        sorted(rows, key=lambda row: (not row.active, -(row.usd_per_hour or 0), -row.gpu_count, row.project, row.name))
    )


def unpriced_disks(snapshot: Snapshot) -> list[Finding]:
    gaps = [gap for gap in snapshot.gaps if gap.part == DISK_TYPES][:1]
    return [note(codes.NO_PRICES, f"Some disks have no price: {gap.reason}", gap.finding().next_step) for gap in gaps]


def _has_gpus(vm: Vm) -> bool:
    return bool(vm.shape.gpu or re.fullmatch(_WITH_GPUS, vm.shape.machine_type or ""))


def _stopped_disks(snapshot: Snapshot) -> Needs:
    """A VM does not tell its disks' types, on which their price depends."""
    stopped = (vm for vm in snapshot.vms if not vm.holds_hardware and _has_gpus(vm))
    keys = [f"{vm.zone}/{disk.name}" for vm in stopped for disk in vm.disks if not disk.regional]
    return Needs.of(DISK_TYPES, *keys, optional=True) if keys else Needs()


def _unreported(snapshot: Snapshot) -> tuple[dict[tuple[str, str], str], set[tuple[str, str]]]:
    """By zone and name: the reservations of VMs that do not report theirs, and the VMs that may be in one."""
    inferred: dict[tuple[str, str], str] = {}
    undecided: set[tuple[str, str]] = set()
    for held in snapshot.reservations:
        if held.in_use and held.shape.gpu:
            candidates, slots = unreported_users(held, snapshot)
            keys = [(vm.zone, vm.name) for vm in candidates]
            if len(candidates) <= slots:
                inferred |= dict.fromkeys(keys, held.name)
            else:
                undecided.update(keys)
    return inferred, undecided


def _row(vm: Vm, consumed: str | None, idle: Reservation | None, snapshot: Snapshot) -> VmRow:
    active, since = vm.holds_hardware, vm.started_at or vm.created_at
    return VmRow(
        project=snapshot.project,
        name=vm.name,
        zone=vm.zone,
        status=vm.status,
        state=status_text(vm.status),
        active=active,
        machine_type=vm.shape.machine_type,
        gpu=vm.shape.gpu,
        gpu_count=vm.shape.gpu_count,
        provisioning_model=vm.model,
        up_seconds=max(0, int((snapshot.taken_at - since).total_seconds())) if active and since else None,
        stopped_at=None if active else vm.stopped_at,
        ends_at=vm.ends_at,
        time_limited=vm.time_limited,
        deleted_at_end=vm.deleted_on_time,
        reservation=consumed,
        idle_reservation=idle.name if idle else None,
        usd_per_hour=hourly_price(vm.shape, vm.model, vm.zone, snapshot) if active else 0.0,
        disks=tuple(disk.name for disk in vm.disks),
        disk_gb=sum(disk.size_gb for disk in vm.disks),
        disks_usd_per_month=None if active else _disk_price(vm, snapshot),
        local_ssd_saved=vm.ssd_saved,
    )


def _disk_price(vm: Vm, snapshot: Snapshot) -> float | None:
    total = 0.0
    for disk in vm.disks:
        kind = None if disk.regional else snapshot.entry(DISK_TYPES, f"{vm.zone}/{disk.name}")
        price = monthly_storage_price(kind, disk.size_gb, region_of(vm.zone), snapshot.prices) if kind else None
        if price is None:
            return None
        total += price
    return round(total, 2) if vm.disks else None
