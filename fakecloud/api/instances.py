"""Reading, stopping, starting and deleting VMs."""

from fakecloud.api import operations, zonal
from fakecloud.api.operations import mutation
from fakecloud.catalog import API, last, region_of
from fakecloud.clock import pacific
from fakecloud.engine import specs, vms
from fakecloud.engine.assets import Subnet
from fakecloud.engine.records import Operation
from fakecloud.errors import ApiError, Json, Refusal
from fakecloud.web.pages import Listing
from fakecloud.web.routes import ZONE, Call
from fakecloud.world import Vm

ONE = ZONE + "/instances/{name}"


def _machine_url(vm: Vm) -> str:
    return f"{API}/projects/{vm.project.id}/zones/{vm.zone}/machineTypes/{vm.shape.machine.name}"


def render(vm: Vm, _: str = "") -> Json:
    head, shape = zonal.head(vm), vm.shape
    standard = vm.model == "STANDARD"
    affinity: Json = {"consumeReservationType": vm.affinity}
    if vm.target:
        affinity |= {"key": specs.AFFINITY_KEY, "values": [vm.target]}
    document: Json = {
        **{key: value for key, value in vm.body.items() if value and key not in ("params", "resourceManagerTags")},
        **head,
        "machineType": _machine_url(vm),
        "status": vm.status,
        "cpuPlatform": (shape.min_cpu_platform or "Intel Cascade Lake") if vm.holds else "Unknown CPU Platform",
        "disks": _disks(vm),
        "networkInterfaces": _interfaces(vm),
        "metadata": {"kind": "compute#metadata", **vm.body.get("metadata", {})},
        "scheduling": {
            "onHostMaintenance": "MIGRATE" if standard else "TERMINATE",
            "automaticRestart": standard,
            "preemptible": vm.model == "SPOT",
            **vm.scheduling,
            "provisioningModel": vm.model,
        },
        "reservationAffinity": affinity,
    }
    base = f"{API}/projects/{vm.project.id}/regions/{region_of(vm.zone)}"
    cards = {"acceleratorType": f"{head['zone']}/acceleratorTypes/{vm.gpu}", "acceleratorCount": vm.gpu_count}
    optional = {
        "guestAccelerators": vm.gpu and [cards],
        "minCpuPlatform": shape.min_cpu_platform,
        "resourcePolicies": shape.placement and [f"{base}/resourcePolicies/{shape.placement}"],
        "resourceStatus": vm.consumed and {"reservationConsumptionInfo": {"consumedReservation": vm.consumed.path}},
        "lastStartTimestamp": vm.started and pacific(vm.started),
        "lastStopTimestamp": vm.stopped and pacific(vm.stopped),
    }
    return document | {key: value for key, value in optional.items() if value}


def _disks(vm: Vm) -> list[Json]:
    disks: list[Json] = [
        {
            "type": "PERSISTENT",
            "source": each.disk.link,
            "deviceName": each.device_name,
            "mode": "READ_ONLY" if each.read_only else "READ_WRITE",
            "boot": index == 0,
            "autoDelete": each.auto_delete,
            "interface": "SCSI",
            "diskSizeGb": str(each.disk.size_gb),
        }
        for index, each in enumerate(vm.disks)
    ]
    scratch = {
        "type": "SCRATCH",
        "autoDelete": True,
        "interface": vm.shape.ssd_interface,
        "diskSizeGb": "375",
    }
    disks += [scratch] * vm.shape.local_ssds
    return [
        {"kind": "compute#attachedDisk", "index": index, "mode": "READ_WRITE", **disk}
        for index, disk in enumerate(disks)
    ]


def _interfaces(vm: Vm) -> list[Json]:
    found = []
    given: list[Json] = vm.body.get("networkInterfaces") or [{}]
    for index, asked in enumerate(given):
        if vm.subnets:
            subnet = vm.subnets[index]
        else:  # it was put in place, not created
            name, network = (last(asked.get(key, "default")) for key in ("subnetwork", "network"))
            subnet = Subnet(vm.project.id, name, region_of(vm.zone), network)
        interface = {
            **asked,
            "kind": "compute#networkInterface",
            "name": f"nic{index}",
            "network": f"{API}/projects/{subnet.project}/global/networks/{subnet.network}",
            "subnetwork": f"{API}/{subnet.path}",
            "networkIP": f"10.{128 + index}.{vm.id >> 8 & 255}.{vm.id & 255}",
        }
        if index < vm.addresses:
            address = {"natIP": f"203.0.113.{vm.id % 254 + 1}"} if vm.holds else {}
            interface["accessConfigs"] = [{"type": "ONE_TO_ONE_NAT", "name": "external-nat", **address}]
        found.append(interface)
    return found


CHEAP = {"name": lambda vm: vm.name, "status": lambda vm: vm.status, "machineType": _machine_url}
zonal.serve_reads(Listing[Vm]("instances", render, CHEAP), lambda project: project.vms)


@mutation("compute.instances.delete", "DELETE", ONE)
def delete(call: Call) -> Operation:
    vm = zonal.find(call, call.project.vms)
    if vm.body.get("deletionProtection"):
        raise ApiError(400, "Invalid resource usage: 'Resource cannot be deleted if it's protected against deletion.'.")
    if vm.creation and not vm.creation.ended:
        vm.creation.ended = call.world.clock.now()
        vm.creation.error = Refusal(400, "OPERATION_CANCELED_BY_USER", "Operation was canceled by user.")
    vm.status = "STOPPING"
    return operations.conclude(call, operations.begin(call, vm), lambda: vms.delete(vm))


def _settled(call: Call) -> Vm:
    vm = zonal.find(call, call.project.vms)
    if vm.status in ("PENDING", "PROVISIONING", "STAGING", "STOPPING"):
        raise ApiError(400, f"The resource '{vm.path}' is not ready", "resourceNotReady")
    return vm


@mutation("compute.instances.stop", "POST", ONE + "/stop")
def stop(call: Call) -> Operation:
    vm = _settled(call)
    if vm.shape.local_ssds and "discardLocalSsd" not in call.query:
        raise ApiError(400, "VM has a Local SSD attached but an undefined value for `discard-local-ssd`.")
    vm.status = "STOPPING"
    return operations.conclude(call, operations.begin(call, vm), lambda: vms.stop(vm))


@mutation("compute.instances.start", "POST", ONE + "/start")
def start(call: Call) -> Operation:
    vm = _settled(call)
    refusal = None if vm.holds else operations.attempt(call, lambda: vms.acquire(vm))
    if vm.holds and vm.status != "RUNNING":
        vm.status = "STAGING"
    return operations.conclude(
        call, operations.begin(call, vm), lambda: vms.run(vm) if vm.status == "STAGING" else None, refusal
    )
