"""List prices of whole VMs. Where a part is missing there is no price."""

from gpuhound.model.hardware import LOCAL_SSD_GB, series_of
from gpuhound.model.places import region_of
from gpuhound.model.project.prices import CALENDAR, HOURS_PER_MONTH, PriceList, rate_key
from gpuhound.model.project.resources import FutureReservation, Reservation
from gpuhound.model.project.snapshot import CUSTOM_MACHINE, Snapshot
from gpuhound.model.shape import Provisioning, Shape


def hourly_price(shape: Shape, model: str, zone: str, snapshot: Snapshot) -> float | None:
    """US dollars for one VM, less its disks, addresses and licences. `model` may also be CALENDAR."""
    if not snapshot.prices or not (machine := snapshot.machine(shape.machine_type)):
        return None
    series, shape, rates = series_of(machine.name), snapshot.complete(shape), snapshot.prices.rates
    # Custom sizes, fractions of a GPU and the memory-heavy N1 types are billed by other rules.
    special = CUSTOM_MACHINE.fullmatch(machine.name) or machine.name in series.fractions
    special = special or "megamem" in machine.name or "ultramem" in machine.name
    if series.sku is None or special or (shape.gpu and not shape.gpu_count):
        return None
    model = CALENDAR if model == Provisioning.RESERVATION_BOUND else model
    amounts = {rate_key(model, "gpu", shape.gpu or ""): float(shape.gpu_count)}
    if series.sku:
        amounts[rate_key(model, "core", series.sku)] = machine.vcpus
        amounts[rate_key(model, "ram", series.sku)] = machine.memory_mb / 1024
        if series.bundled_ssd and not machine.bundled_ssds:
            return None
        own_ssd_rate = model == Provisioning.SPOT or rate_key(model, "ssd") in rates
        ssd_model = model if own_ssd_rate else Provisioning.STANDARD
        amounts[rate_key(ssd_model, "ssd")] = (machine.bundled_ssds + shape.local_ssds) * LOCAL_SSD_GB
    total = 0.0
    for key, amount in amounts.items():
        rate = rates.get(key, {}).get(region_of(zone))
        if amount and rate is None:
            return None
        total += amount * (rate or 0)
    return round(total, 5)


def slot_price(reservation: Reservation, snapshot: Snapshot) -> float | None:
    model = CALENDAR if reservation.dense else Provisioning.STANDARD
    return hourly_price(reservation.shape, model, reservation.zone, snapshot)


def future_price(future: FutureReservation, snapshot: Snapshot) -> float | None:
    return hourly_price(future.shape, CALENDAR if future.calendar else Provisioning.STANDARD, future.zone, snapshot)


def future_cost(future: FutureReservation, snapshot: Snapshot) -> float | None:
    price, hours = future_price(future, snapshot), (future.end - future.start).total_seconds() / 3600
    return None if price is None or future.came_to_nothing else round(price * future.count * hours, 2)


def gpu_price(gpu: str, model: Provisioning, region: str, prices: PriceList | None) -> float | None:
    return prices.rates.get(rate_key(model, "gpu", gpu), {}).get(region) if prices else None


def idle_cost_per_day(reservation: Reservation, snapshot: Snapshot) -> float | None:
    price = slot_price(reservation, snapshot)
    return None if price is None else round(price * reservation.free * 24, 2)


def monthly_storage_price(kind: str, size_gb: float, region: str, prices: PriceList | None) -> float | None:
    """US dollars for the capacity of a disk of this type, or of a SNAPSHOT. Provisioned IOPS come on top."""
    rate = prices.rates.get(rate_key(Provisioning.STANDARD, "disk", kind), {}).get(region) if prices else None
    return None if rate is None else round(rate * size_gb * HOURS_PER_MONTH, 2)
