"""What a VM, an instance template and a reservation say alike about a machine."""

from datetime import timedelta

import msgspec

from gpuhound.cloud.client.wire import Wire
from gpuhound.model.project.resources import AttachedDisk, TimeLimit
from gpuhound.model.shape import Provisioning, Shape, cpu_platform, last_segment, policy_names
from gpuhound.model.text.times import parse_time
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


class Seconds(Wire):
    seconds: int = 0


class _Scheduling(Wire):
    provisioning_model: str = "STANDARD"
    preemptible: bool = False
    on_host_maintenance: str | None = None
    instance_termination_action: str | None = None
    max_run_duration: Seconds | None = None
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


class WireNic(Wire):
    network: str = ""
    subnetwork: str = ""
    nic_type: str | None = None
    network_ip: str | None = msgspec.field(default=None, name="networkIP")
    access_configs: list[_Access] = []


class WireAccount(Wire):
    email: str = ""
    scopes: list[str] = []


class _Item(Wire):
    key: str
    value: str = ""


class WireMetadata(Wire):
    items: list[_Item] = []

    @property
    def pairs(self) -> dict[str, str]:
        return {item.key: item.value for item in self.items}


class VmProperties(Wire, kw_only=True):
    machine_type: str = ""
    guest_accelerators: list[WireAccelerator] = []
    min_cpu_platform: str = ""
    disks: list[_Disk] = []
    network_interfaces: list[WireNic] = []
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
