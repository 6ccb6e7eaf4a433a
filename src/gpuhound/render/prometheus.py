"""Gauges for the node exporter's textfile collector. A value that is unknown has no sample."""

import math
from collections.abc import Callable
from typing import Any

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from gpuhound.model.answers.listings import Listing
from gpuhound.model.findings import Severity
from gpuhound.render.text.layout import plain

_Gauges = dict[str, tuple[str, Callable[[Any], float | None]]]
_QUOTA: _Gauges = {
    "limit": ("GPUs allowed", lambda row: math.inf if row.unlimited else row.limit),
    "usage": ("GPUs in use or reserved", lambda row: row.usage),
    "room": ("GPUs left", lambda row: math.inf if row.unlimited else row.room),
    "idle_reserved": ("GPUs in reservations with no VM", lambda row: row.idle_reserved),
    "usd_per_gpu_hour": ("List price of one GPU", lambda row: row.usd_per_gpu_hour),
}
_RESERVATION: _Gauges = {
    "slots": ("VMs reserved", lambda row: row.count),
    "slots_in_use": ("Slots that hold a VM", lambda row: row.in_use),
    "slots_idle": ("Usable slots with no VM", lambda row: row.free),
    "idle_usd_per_day": ("List price of the idle slots", lambda row: row.idle_usd_per_day),
    "expiry_timestamp_seconds": ("When it is deleted", lambda row: row.delete_at and row.delete_at.timestamp()),
}
_VM: _Gauges = {
    "gpus": ("GPUs that it holds", lambda row: (row.gpu_count or None) if row.active else 0),
    "up_seconds": ("How long it has run since its last start", lambda row: row.up_seconds),
    "usd_per_hour": ("List price, less disks", lambda row: row.usd_per_hour),
    "end_timestamp_seconds": ("When its time limit ends the run", lambda row: row.ends_at and row.ends_at.timestamp()),
    "outside_idle_reservation": ("1 if it runs beside an idle reservation", lambda row: bool(row.idle_reservation)),
    "disk_gb": ("Size of its persistent disks", lambda row: row.disk_gb if row.disks else None),
    "disks_usd_per_month": ("List price of a stopped VM's disks", lambda row: row.disks_usd_per_month),
}
_FAMILIES = {
    "instances": ("vm", ("project", "name", "zone", "machine_type", "gpu", "provisioning_model"), _VM),
    "quotas": ("quota", ("project", "gpu", "region", "pool"), _QUOTA),
    "reservations": ("reservation", ("project", "name", "zone", "machine_type", "gpu"), _RESERVATION),
}


def listing_metrics(listing: Listing[Any], key: str) -> str:
    family, labels, gauges = _FAMILIES[key]
    registry = CollectorRegistry()
    for name, (meaning, read) in gauges.items():
        gauge = Gauge(f"gpuhound_{family}_{name}", meaning, labels, registry=registry)
        for row in listing.rows:
            if (value := read(row)) is not None:
                gauge.labels(*(plain(getattr(row, label) or "") for label in labels)).set(value)
    failed = Gauge(
        f"gpuhound_{family}_failed_reads", "Reads that failed, so that samples may be missing", registry=registry
    )
    failed.set(sum(finding.severity is Severity.WARNING for finding in listing.findings))
    return generate_latest(registry).decode().removesuffix("\n")
