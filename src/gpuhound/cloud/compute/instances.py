"""Reading VMs."""

import re
from datetime import datetime, timedelta
from functools import partial

import msgspec
from msgspec.structs import asdict

from gpuhound.cloud.client.wire import Wire
from gpuhound.cloud.compute.project import Compute, Listed
from gpuhound.model.hardware import LOCAL_SSD_GB, series_of
from gpuhound.model.project.resources import AttachedDisk, TimeLimit, Vm
from gpuhound.model.setup import DEFAULT_ACCOUNT, ExistingDisk, Nic, VmSetup
from gpuhound.model.shape import Provisioning, Shape, cpu_platform, last_segment, policy_names
from gpuhound.model.text.times import parse_time
from gpuhound.model.vm import VmDetail
from gpuhound.model.workload import Disk, ReservationRef, Workload


class WireAccelerator(Wire):
    accelerator_type: str = ""
    accelerator_count: int = 0


class _DiskParams(Wire):
    disk_size_gb: int = 0
    disk_type: str = ""
    disk_name: str | None = None
    source_image: str | None = None


class _Key(Wire):
    kms_key_name: str | None = None


class _Disk(Wire):
    type: str = "PERSISTENT"
    interface: str = "SCSI"
    boot: bool = False
    disk_size_gb: int = 0
    initialize_params: _DiskParams | None = None
    source: str = ""
    device_name: str = ""
    auto_delete: bool = False
    saved_state: str = ""
    mode: str = "READ_WRITE"
    disk_encryption_key: _Key | None = None

    def new(self, params: _DiskParams) -> Disk:
        return Disk(
            params.disk_size_gb or 10,
            last_segment(params.disk_type) or None,
            self.boot,
            image=params.source_image,
            name=params.disk_name,
            kms_key=self.disk_encryption_key.kms_key_name if self.disk_encryption_key else None,
            sized=bool(params.disk_size_gb),
        )

    def attached(self) -> AttachedDisk:
        return AttachedDisk(
            name=last_segment(self.source),
            device=self.device_name,
            size_gb=self.disk_size_gb,
            boot=self.boot,
            auto_delete=self.auto_delete,
            regional="/regions/" in self.source,
        )


class _Duration(Wire):
    seconds: int = 0


class _Scheduling(Wire):
    provisioning_model: str = "STANDARD"
    preemptible: bool = False
    on_host_maintenance: str | None = None
    instance_termination_action: str | None = None
    max_run_duration: _Duration | None = None
    termination_time: str | None = None

    def time_limit(self) -> TimeLimit | None:
        run_for = timedelta(seconds=self.max_run_duration.seconds) if self.max_run_duration else None
        until = parse_time(self.termination_time) if self.termination_time else None
        return TimeLimit(run_for, until, self.instance_termination_action == "DELETE") if run_for or until else None


class _Affinity(Wire):
    consume_reservation_type: str = "ANY_RESERVATION"
    values: list[str] = []


class _Access(Wire):
    nat_ip: str | None = msgspec.field(default=None, name="natIP")


class _Nic(Wire):
    network: str = ""
    subnetwork: str = ""
    nic_type: str | None = None
    network_ip: str | None = msgspec.field(default=None, name="networkIP")
    access_configs: list[_Access] = []


class _Consumption(Wire):
    consumed_reservation: str = ""


class _Deadline(Wire):
    termination_timestamp: datetime | None = None


class _ResourceStatus(Wire):
    scheduling: _Deadline | None = None
    reservation_consumption_info: _Consumption | None = None


class _Item(Wire):
    key: str
    value: str = ""


class _Metadata(Wire):
    items: list[_Item] = []

    @property
    def pairs(self) -> dict[str, str]:
        return {item.key: item.value for item in self.items}


class _WithMetadata(Wire):
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


class VmProperties(Wire, kw_only=True):
    machine_type: str = ""
    guest_accelerators: list[WireAccelerator] = []
    min_cpu_platform: str = ""
    disks: list[_Disk] = []
    network_interfaces: list[_Nic] = []
    resource_policies: list[str] = []
    scheduling: _Scheduling = msgspec.field(default_factory=_Scheduling)
    reservation_affinity: _Affinity = msgspec.field(default_factory=_Affinity)

    def workload(self) -> Workload:
        scheduling, affinity = self.scheduling, self.reservation_affinity
        scratch = [disk.interface for disk in self.disks if disk.type == "SCRATCH"]
        new_disks = [(disk, disk.initialize_params) for disk in self.disks if disk.type != "SCRATCH"]
        model = Provisioning.__members__.get(scheduling.provisioning_model, Provisioning.STANDARD)
        targeted = affinity.consume_reservation_type.startswith("SPECIFIC") and affinity.values
        return Workload(
            shape=shape_of(
                self.machine_type,
                self.guest_accelerators,
                scratch,
                self.min_cpu_platform,
                self.resource_policies,
            ),
            model=Provisioning.SPOT if scheduling.preemptible and not model.preemptible else model,
            reservation=ReservationRef.parse(affinity.values[0]) if targeted else None,
            any_reservation=affinity.consume_reservation_type != "NO_RESERVATION",
            maintenance=scheduling.on_host_maintenance,
            termination_action=scheduling.instance_termination_action,
            time_limited=bool(scheduling.max_run_duration or scheduling.termination_time),
            disks=tuple(disk.new(params) for disk, params in new_disks if params),
            external_address=any(nic.access_configs for nic in self.network_interfaces),
        )


class _Account(Wire):
    email: str = ""
    scopes: list[str] = []


class _Tags(Wire):
    items: list[str] = []


class _Shielding(Wire):
    enable_secure_boot: bool = False


class TemplateProperties(VmProperties, kw_only=True):
    """With the settings that no list of VMs needs."""

    labels: dict[str, str] = {}
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    tags: _Tags = msgspec.field(default_factory=_Tags)
    service_accounts: list[_Account] = []
    shielded_instance_config: _Shielding = msgspec.field(default_factory=_Shielding)
    confidential_instance_config: dict[str, object] = {}
    resource_manager_tags: dict[str, str] = {}

    def workload(self) -> Workload:
        setup = VmSetup(
            nics=tuple(
                Nic(
                    network=nic.network or None,
                    subnet=nic.subnetwork or None,
                    type=nic.nic_type,
                    external_address=bool(nic.access_configs),
                )
                for nic in self.network_interfaces
            ),
            existing_disks=tuple(
                ExistingDisk(disk.source, disk.boot, disk.mode == "READ_ONLY") for disk in self.disks if disk.source
            ),
            service_account=next((account.email or DEFAULT_ACCOUNT for account in self.service_accounts), None),
            secure_boot=self.shielded_instance_config.enable_secure_boot,
            confidential=any(self.confidential_instance_config.values()),
            metadata=self.metadata.pairs,
            labels=self.labels,
            tags=tuple(self.tags.items),
            resource_tags=bool(self.resource_manager_tags),
        )
        limit = self.scheduling.time_limit() or TimeLimit(None, None, False)
        return msgspec.structs.replace(super().workload(), setup=setup, run_for=limit.run_for, until=limit.until)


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


class _WireDetail(WireInstance):
    service_accounts: list[_Account] = []
    labels: dict[str, str] = {}

    def detail(self, zone: str) -> VmDetail:
        nic, account = next(iter(self.network_interfaces), _Nic()), next(iter(self.service_accounts), _Account())
        return VmDetail(
            **asdict(self.vm(zone)),
            boot_disk_gb=next((disk.disk_size_gb for disk in self.disks if disk.boot), 0),
            network=last_segment(nic.network),
            subnet=last_segment(nic.subnetwork),
            service_account=account.email or None,
            scopes=frozenset(account.scopes),
            labels=self.labels,
        )


def shape_of(
    machine_type: str,
    accelerators: list[WireAccelerator],
    ssds: list[str],
    platform: str,
    policies: list[str],
) -> Shape:
    """`ssds` holds the interface of each local SSD."""
    gpu = next((each for each in accelerators if each.accelerator_count), None)
    return Shape(
        machine_type=last_segment(machine_type) or None,
        gpu=last_segment(gpu.accelerator_type) if gpu else None,
        gpu_count=gpu.accelerator_count if gpu else 0,
        local_ssds=len(ssds),
        local_ssd_interface=ssds[0].upper() if ssds else None,
        min_cpu_platform=cpu_platform(platform),
        placement=policy_names(policies),
    )


def reserved_properties(shape: Shape, *, attach_gpu: bool) -> dict[str, object]:
    """The instanceProperties of a reservation or a future reservation."""
    properties: dict[str, object] = {"machineType": shape.machine_type}
    if attach_gpu:
        properties["guestAccelerators"] = [{"acceleratorType": shape.gpu, "acceleratorCount": shape.gpu_count}]
    if shape.local_ssds:
        disk = {"diskSizeGb": str(LOCAL_SSD_GB), "interface": shape.local_ssd_interface}
        properties["localSsds"] = [disk] * shape.local_ssds
    if shape.min_cpu_platform:
        properties["minCpuPlatform"] = shape.min_cpu_platform
    return properties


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


def vms_named(compute: Compute, pattern: str) -> Listed[VmDetail]:
    def convert(zone: str, wire: _WireDetail) -> VmDetail | None:
        return wire.detail(zone) if re.fullmatch(pattern, wire.name) else None

    return compute.aggregated("instances", _WireDetail, convert, f"name eq {pattern}")


def read_vm(compute: Compute, zone: str, name: str) -> VmDetail | None:
    wire = compute.get_or_none(f"zones/{zone}/instances/{name}", _WireDetail)
    return wire.detail(zone) if wire else None


def read_vm_metadata(compute: Compute, zone: str, name: str) -> dict[str, str]:
    return compute.get(f"zones/{zone}/instances/{name}", _WithMetadata).metadata.pairs


def vms_in(compute: Compute, zone: str, pattern: str) -> list[VmDetail]:
    return [wire.detail(zone) for wire in compute.list(f"zones/{zone}/instances", _WireDetail, f"name eq {pattern}")]
