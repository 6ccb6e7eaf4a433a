"""Reading VMs."""

from fakecloud.api import zonal
from fakecloud.catalog import API, last, region_of, stable_id
from fakecloud.clock import pacific, utc
from fakecloud.engine import iam, specs
from fakecloud.engine.assets import Subnet
from fakecloud.errors import Json, not_found
from fakecloud.web.pages import Listing
from fakecloud.web.routes import REGION, ZONE, Call, route
from fakecloud.world import Vm

ONE = ZONE + "/instances/{name}"


def _machine_url(vm: Vm) -> str:
    return f"{API}/projects/{vm.project.id}/zones/{vm.zone}/machineTypes/{vm.shape.machine.name}"


def _scheduling(vm: Vm) -> Json:
    standard = vm.model == "STANDARD"
    return {
        "onHostMaintenance": "MIGRATE" if standard and not vm.shape.gpu else "TERMINATE",
        "automaticRestart": standard,
        "preemptible": vm.model == "SPOT",
        **vm.scheduling,
        "provisioningModel": vm.model,
    }


def render(vm: Vm, _: str = "") -> Json:
    head, shape = zonal.head(vm), vm.shape
    affinity: Json = {"consumeReservationType": vm.affinity}
    if vm.target:
        affinity |= {"key": specs.AFFINITY_KEY, "values": [vm.target]}
    document: Json = {
        **{key: value for key, value in vm.body.items() if value and key not in ("params", "resourceManagerTags")},
        **head,
        "machineType": _machine_url(vm),
        "status": vm.status,
        "labelFingerprint": label_fingerprint(vm),
        "cpuPlatform": (shape.min_cpu_platform or "Intel Cascade Lake") if vm.holds else "Unknown CPU Platform",
        "disks": _disks(vm),
        "networkInterfaces": _interfaces(vm),
        "metadata": {"kind": "compute#metadata", **vm.body.get("metadata", {})},
        "scheduling": _scheduling(vm),
        "reservationAffinity": affinity,
    }
    base = f"{API}/projects/{vm.project.id}/regions/{region_of(vm.zone)}"
    cards = {"acceleratorType": f"{head['zone']}/acceleratorTypes/{vm.gpu}", "acceleratorCount": vm.gpu_count}
    status = {
        "reservationConsumptionInfo": vm.consumed and {"consumedReservation": vm.consumed.path},
        "scheduling": vm.deadline and {"terminationTimestamp": utc(vm.deadline)},
    }
    optional = {
        "guestAccelerators": vm.gpu and [cards],
        "minCpuPlatform": shape.min_cpu_platform,
        "resourcePolicies": shape.placement and [f"{base}/resourcePolicies/{shape.placement}"],
        "resourceStatus": {key: value for key, value in status.items() if value},
        "lastStartTimestamp": vm.started and pacific(vm.started),
        "lastStopTimestamp": vm.stopped and pacific(vm.stopped),
    }
    return document | {key: value for key, value in optional.items() if value}


def label_fingerprint(vm: Vm) -> str:
    return f"{stable_id(sorted((vm.body.get('labels') or {}).items())):012x}"[:12]


def _disks(vm: Vm) -> list[Json]:
    disks: list[Json] = [
        {
            "type": "PERSISTENT",
            "source": each.disk.link,
            "deviceName": each.device_name,
            "mode": "READ_ONLY" if each.read_only else "READ_WRITE",
            "boot": index == 0,
            "autoDelete": each.auto_delete,
            "interface": each.interface,
            "diskSizeGb": str(each.disk.size_gb),
        }
        | ({"diskEncryptionKey": key} if (key := each.disk.key_as_read) else {})
        for index, each in enumerate(vm.disks)
    ]
    scratch = {
        "type": "SCRATCH",
        "autoDelete": True,
        "interface": vm.shape.ssd_interface,
        "diskSizeGb": "375",
    } | ({"savedState": "PRESERVED"} if vm.ssd_saved and not vm.holds else {})
    disks += [{**scratch, "deviceName": f"local-ssd-{index}"} for index in range(vm.shape.local_ssds)]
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
            given_access = (asked.get("accessConfigs") or [{}])[0]  # an address that it names is static
            interface["accessConfigs"] = [{"type": "ONE_TO_ONE_NAT", "name": "external-nat", **address, **given_access}]
        found.append(interface)
    return found


CHEAP = {
    "scheduling": _scheduling,
    "name": lambda vm: vm.name,
    "status": lambda vm: vm.status,
    "machineType": _machine_url,
}
zonal.serve_reads(Listing[Vm]("instances", render, CHEAP), lambda project: project.vms)


@route("compute.instances.listReferrers", "GET", ONE + "/referrers")
def referrers(call: Call) -> Json:
    iam.require(call.project, "compute.instances.listReferrers", call.path)
    vm = zonal.find(call, call.project.vms)
    reference = {"kind": "compute#reference", "referenceType": "MEMBER_OF", "target": vm.link}
    items = [reference | {"referrer": f"{zonal.head(vm)['zone']}/instanceGroups/{group}"} for group in vm.groups]
    return {"kind": "compute#instanceListReferrers"} | ({"items": items} if items else {})


@route("compute.instances.getIamPolicy", "GET", ONE + "/getIamPolicy")
def iam_policy(call: Call) -> Json:
    iam.require(call.project, "compute.instances.getIamPolicy", call.path)
    vm = zonal.find(call, call.project.vms)
    return {"etag": "ACAB"} | ({"version": 1, "bindings": vm.bindings} if vm.bindings else {})


@route("compute.resourcePolicies.get", "GET", REGION + "/resourcePolicies/{name}")
def resource_policy(call: Call) -> Json:
    if call.name not in call.project.resource_policies:
        raise not_found(call.path)
    return {"kind": "compute#resourcePolicy", "name": call.name, **call.project.resource_policies[call.name]}
