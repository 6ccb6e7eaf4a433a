"""Lists of VMs."""

import re
from datetime import datetime
from functools import partial

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.project import Compute, Listed
from gpuhound.cloud.compute.vm_properties import VmProperties
from gpuhound.model.hardware import series_of
from gpuhound.model.project.resources import Vm
from gpuhound.model.shape import last_segment
from gpuhound.model.workload import ReservationRef


class _Consumption(Wire):
    consumed_reservation: str = ""


class _Deadline(Wire):
    termination_timestamp: datetime | None = None


class _ResourceStatus(Wire):
    scheduling: _Deadline | None = None
    reservation_consumption_info: _Consumption | None = None


class WireInstance(VmProperties):
    name: str
    id: str = ""
    status: str = ""
    resource_status: _ResourceStatus | None = None
    creation_timestamp: datetime | None = None
    last_start_timestamp: datetime | None = None
    last_stop_timestamp: datetime | None = None
    deletion_protection: bool = False
    start_restricted: bool = False

    def _ends_at(self) -> datetime | None:
        """Google's own figure, or else what follows from the limit."""
        stated = self.resource_status and self.resource_status.scheduling
        if stated and stated.termination_timestamp:
            return stated.termination_timestamp
        if self.status != "RUNNING" or not (limit := self.scheduling.time_limit()):
            return None
        return self.last_start_timestamp + limit.run_for if limit.run_for and self.last_start_timestamp else limit.until

    def vm(self, zone: str) -> Vm:
        workload, nics = self.workload(), self.network_interfaces
        info = self.resource_status and self.resource_status.reservation_consumption_info
        consumed = ReservationRef.parse(info.consumed_reservation) if info and info.consumed_reservation else None
        return Vm(
            zone=zone,
            name=self.name,
            id=self.id,
            status=self.status,
            shape=workload.shape,
            model=workload.model,
            consumes=consumed or (workload.reservation if self.status == "RUNNING" else None),
            targets=workload.reservation,
            any_reservation=workload.any_reservation,
            time_limited=workload.time_limited,
            deleted_on_time=workload.time_limited and workload.termination_action == "DELETE",
            external_address=workload.external_address,
            internal_ip=nics[0].network_ip if nics else None,
            external_ip=next((access.nat_ip for nic in nics for access in nic.access_configs if access.nat_ip), None),
            disks=tuple(disk.attached() for disk in self.disks if disk.type != "SCRATCH"),
            ssd_saved=any(disk.saved_state == "PRESERVED" for disk in self.disks),
            created_at=self.creation_timestamp,
            started_at=self.last_start_timestamp,
            stopped_at=self.last_stop_timestamp,
            ends_at=self._ends_at(),
            limit=self.scheduling.time_limit(),
            protected=self.deletion_protection,
            start_restricted=self.start_restricted,
        )


def vms_of_machines(compute: Compute, pattern: str, only_in: str | None = None) -> Listed[Vm]:
    convert = partial(_if_of, pattern)
    where = "" if pattern == ".*" else f"machineType eq .*/({pattern})"
    if only_in:
        listed = compute.list(f"zones/{only_in}/instances", WireInstance, where)
        return Listed([vm for wire in listed if (vm := convert(only_in, wire))])
    return compute.aggregated("instances", WireInstance, convert, where)


def n1_vms_that_may_have_gpus(compute: Compute) -> Listed[Vm]:
    """A filter cannot reach into the list of GPUs. But a VM that has one cannot migrate, and most others do."""
    convert = partial(_if_of, series_of("n1-standard-1").machines)
    return compute.aggregated("instances", WireInstance, convert, 'scheduling.onHostMaintenance = "TERMINATE"')


def _if_of(pattern: str, zone: str, wire: WireInstance) -> Vm | None:
    return wire.vm(zone) if re.fullmatch(pattern, last_segment(wire.machine_type)) else None
