"""The rows of `types`, `zones`, `quota`, `reservations` and `future`."""

from collections.abc import Collection, Iterator

from gpuhound.engine.checks.offering import gpu_zones
from gpuhound.engine.checks.shapes import gpu_counts
from gpuhound.engine.pricing import future_cost, gpu_price, idle_cost_per_day
from gpuhound.engine.quota.ledger import Ledger, Pool
from gpuhound.engine.reservations.claims import is_shared_with
from gpuhound.model.answers.listings import FutureRow, GpuRow, QuotaRow, ReservationRow, ZoneRow
from gpuhound.model.findings import Finding, Severity, unique
from gpuhound.model.hardware import GLOBAL_GPU_METRIC, GPUS, base_gpu, gpu_facts, series_with
from gpuhound.model.places import GLOBAL, Places, region_of
from gpuhound.model.project.resources import FutureReservation, Reservation
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.text.patterns import require_gpus

_SOLD_AS = {"standard": Provisioning.STANDARD, "spot": Provisioning.SPOT}


def listed_gpus(pattern: str | None, snapshot: Snapshot) -> list[str]:
    """Without a pattern: what is offered today, less the workstation types."""
    if pattern:
        return require_gpus(pattern, snapshot.gpu_zones)
    names = sorted(name for name in {*GPUS, *snapshot.gpu_zones} if name == base_gpu(name))
    current = [name for name in names if not gpu_facts(name).retired(snapshot.taken_at.date())]
    return current if snapshot.gap(Part.GPU_TYPES) else [name for name in current if gpu_zones(name, snapshot)]


def has_one_of(shape: Shape, gpus: Collection[str]) -> bool:
    """With no `gpus`, any shape does. A GPU stands for its virtual workstation type too."""
    return not gpus or (shape.gpu is not None and (shape.gpu in gpus or base_gpu(shape.gpu) in gpus))


def unread(snapshot: Snapshot, *parts: str) -> tuple[Finding, ...]:
    return unique(gap.finding() for gap in snapshot.gaps_in(*parts))


def gpu_rows(pattern: str | None, snapshot: Snapshot) -> Iterator[GpuRow]:
    for name in sorted(listed_gpus(pattern, snapshot), key=lambda name: gpu_facts(name).memory_gb or 0):
        facts, series = gpu_facts(name), series_with(name)
        retired = facts.retired(snapshot.taken_at.date())
        yield GpuRow(
            name=name,
            memory_gb=facts.memory_gb,
            series=tuple(dict.fromkeys(each.name for each in series)),
            counts=tuple(gpu_counts(name, snapshot)),
            models=tuple(model for model in Provisioning if any(each.sells(model) for each in series)),
            retires=facts.retires,
            retired=retired,
            zone_count=0 if retired else len(gpu_zones(name, snapshot)),
        )


def zone_rows(pattern: str, places: Places, snapshot: Snapshot) -> Iterator[ZoneRow]:
    for gpu in listed_gpus(pattern, snapshot):
        facts = gpu_facts(gpu)
        machines = sorted(
            (each for each in snapshot.machine_types.values() if each.gpu == base_gpu(gpu)),
            key=lambda each: each.vcpus,
        )
        for zone, cards in sorted(gpu_zones(gpu, snapshot).items()):
            if places.allows(zone) and not facts.retired(snapshot.taken_at.date()):
                names = ("n1-*",) if facts.n1 else tuple(each.name for each in machines if zone in each.zones)
                up = snapshot.zones.get(zone)
                yield ZoneRow(zone=zone, region=region_of(zone), gpu=gpu, max_cards=cards, machine_types=names, up=up)


def quota_rows(
    pattern: str | None, places: Places, snapshot: Snapshot, *, everything: bool
) -> tuple[list[QuotaRow], list[Finding]]:
    ledger, rows, findings = Ledger(snapshot), [], []

    def add(gpu: str | None, name: str, pool: Pool | None) -> None:
        if pool and (everything or not gpu or pool.limit != 0 or pool.usage):
            idle = ledger.idle_gpus(gpu, pool.region) if name == "standard" else 0
            price = gpu_price(gpu, _SOLD_AS[name], pool.region, snapshot.prices) if gpu and name in _SOLD_AS else None
            rows.append(_quota_row(snapshot.project, gpu, name, pool, idle, price))
            if pool.gap:  # a limit that no API gives is no failure of this run
                findings.append(pool.gap.finding(Severity.WARNING if pool.gap in snapshot.gaps else Severity.NOTE))

    for gpu in listed_gpus(pattern, snapshot):
        offering = gpu_zones(gpu, snapshot)
        zones = snapshot.known_zones if everything or snapshot.gap(Part.GPU_TYPES) else offering
        for region in sorted({region_of(zone) for zone in zones if places.allows(zone)}):
            add(gpu, "standard", ledger.standard(gpu, region))
            add(gpu, "spot", ledger.spot(gpu, region))
            if everything:
                add(gpu, "committed", ledger.reported(f"COMMITTED_{gpu_facts(gpu).standard_metric}", region))
    add(None, "standard", ledger.reported(GLOBAL_GPU_METRIC, GLOBAL))
    return rows, [*findings, *unread(snapshot, Part.RESERVATIONS, Part.GPU_TYPES)]


def _quota_row(project: str, gpu: str | None, name: str, pool: Pool, idle: int | None, price: float | None) -> QuotaRow:
    return QuotaRow(
        project=project,
        gpu=gpu,
        region=pool.region,
        pool=name,
        metric=pool.metric,
        family=pool.family,
        limit=pool.limit,
        usage=None if pool.gap else pool.usage,
        room=None if pool.gap else pool.room,
        unlimited=pool.limit is None and not pool.limit_gap,
        idle_reserved=idle,
        usd_per_gpu_hour=price,
    )


def reservation_rows(places: Places, snapshot: Snapshot, gpus: Collection[str] = ()) -> Iterator[ReservationRow]:
    for each in snapshot.reservations:
        if places.allows(each.zone) and has_one_of(each.shape, gpus) and is_shared_with(each, snapshot) is not False:
            yield _reservation_row(each, snapshot)


def _reservation_row(reservation: Reservation, snapshot: Snapshot) -> ReservationRow:
    shape = reservation.shape
    return ReservationRow(
        project=reservation.project,
        name=reservation.name,
        zone=reservation.zone,
        machine_type=shape.machine_type,
        gpu=shape.gpu,
        gpu_count=shape.gpu_count,
        local_ssds=shape.local_ssds,
        min_cpu_platform=shape.min_cpu_platform,
        specific=reservation.specific,
        status=reservation.status,
        count=reservation.count,
        in_use=reservation.in_use,
        free=reservation.free,
        degraded=reservation.status == "DEGRADED" or (reservation.ready and reservation.usable < reservation.count),
        shared_with=reservation.shared_with,
        delete_at=reservation.delete_at,
        idle_usd_per_day=idle_cost_per_day(reservation, snapshot),
    )


def future_row(future: FutureReservation, snapshot: Snapshot) -> FutureRow:
    return FutureRow(
        project=future.project,
        name=future.name,
        zone=future.zone,
        machine_type=future.shape.machine_type,
        gpu=future.shape.gpu,
        gpu_count=future.shape.gpu_count,
        count=future.count,
        mode="calendar" if future.calendar else "request",
        status=future.status,
        state=future.state,
        start=future.start,
        end=future.end,
        lock_at=future.lock_at,
        auto_delete=future.auto_delete,
        delivered=future.delivered,
        usd_total=future_cost(future, snapshot),
    )
