"""Read the body of a create into a VM or a shape, and refuse what Google refuses at once."""

import re

from fakecloud.catalog import last, region_of
from fakecloud.engine import disks, hardware, iam, images, networks, templates
from fakecloud.engine.records import Shape
from fakecloud.errors import Json, integer, invalid, moment
from fakecloud.world import ProjectState, Vm

NAME = r"[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?"
AFFINITY_KEY = "compute.googleapis.com/reservation-name"


def check_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(NAME, name):
        raise invalid("resource.name", name, f"Must be a match of regex '(?:{NAME})'")
    return name


def read_shape(properties: Json, placement: str | None = None) -> Shape:
    """From the properties of a VM, a template or a reservation."""
    cards = (properties.get("guestAccelerators") or [{}])[0]
    scratch = [disk for disk in properties.get("disks", ()) if disk.get("type") == "SCRATCH"]
    ssds = properties.get("localSsds") or scratch
    return hardware.shape(
        last(properties.get("machineType", "")),
        last(cards.get("acceleratorType", "")) or None,
        integer("resource.guestAccelerators[0].acceleratorCount", cards.get("acceleratorCount", 0)),
        len(ssds),
        ssds[0].get("interface", "SCSI") if ssds else "",
        properties.get("minCpuPlatform"),
        placement or next(iter(properties.get("resourcePolicies", ())), None),
        properties.get("locationHint") or properties.get("scheduling", {}).get("locationHint"),
    )


def reserved_shape(project: ProjectState, zone: str, sku: Json, placement: str | None = None) -> Shape:
    if reference := sku.get("sourceInstanceTemplate"):
        properties = templates.find(project, reference, region_of(zone)).properties
    else:
        properties = sku.get("instanceProperties", {})
        if "/" in properties.get("machineType", ""):
            raise invalid("instanceProperties.machineType", properties["machineType"], "Must be a bare name.")
    shape = read_shape(properties, placement)
    hardware.check(shape, project.id, zone, project.world.clock.now())
    return shape


def read_vm(project: ProjectState, zone: str, name: object, body: Json, by_caller: bool = True) -> Vm:
    shape = read_shape(body)
    hardware.check(shape, project.id, zone, project.world.clock.now())
    scheduling, affinity = body.get("scheduling", {}), body.get("reservationAffinity", {})
    interfaces = body.get("networkInterfaces", [])
    vm = Vm(
        project=project,
        name=check_name(name),
        zone=zone,
        shape=shape,
        status="PROVISIONING",
        body=body,
        model="SPOT" if scheduling.get("preemptible") else scheduling.get("provisioningModel", "STANDARD"),
        affinity=affinity.get("consumeReservationType", "ANY_RESERVATION"),
        target=next(iter(affinity.get("values", ())), None),
        disks=disks.read_attachments(project, zone, str(name), shape, body.get("disks", [])),
        subnets=[networks.resolve(project, region_of(zone), interface) for interface in interfaces],
        by_caller=by_caller,
        addresses=sum(bool(interface.get("accessConfigs")) for interface in interfaces),
    )
    _check_affinity(vm, affinity)
    check_scheduling(vm)
    _check_network(vm, interfaces)
    if 0 < shape.machine.gpu_share < 1 and not any(a.get("scopes") for a in body.get("serviceAccounts", ())):
        raise invalid("resource.serviceAccounts", "", "A fractional GPU needs a service account with scopes.")
    if image := vm.disks[0].disk.image:
        secure_boot = body.get("shieldedInstanceConfig", {}).get("enableSecureBoot")
        images.require_bootable(image, shape.machine, interfaces[0].get("nicType"), secure_boot)
    if by_caller:
        iam.require_for_create(vm)
    return vm


def _check_affinity(vm: Vm, affinity: Json) -> None:
    field, specific = "resource.reservationAffinity", vm.affinity == "SPECIFIC_RESERVATION"
    if vm.affinity not in ("ANY_RESERVATION", "SPECIFIC_RESERVATION", "NO_RESERVATION"):
        raise invalid(f"{field}.consumeReservationType", vm.affinity, "Unknown value.")
    if specific and (affinity.get("key") != AFFINITY_KEY or len(affinity.get("values", ())) != 1):
        raise invalid(f"{field}.key", affinity.get("key", ""), f"Must be {AFFINITY_KEY}, with one value.")
    if specific and vm.model in hardware.PREEMPTIBLE:
        raise invalid(field, vm.target, f"{vm.model} instances cannot consume reservations.")
    if vm.model == "RESERVATION_BOUND" and not specific:
        raise invalid(field, vm.affinity, "RESERVATION_BOUND instances must name a specific reservation.")


def check_scheduling(vm: Vm) -> None:
    field, scheduling = "resource.scheduling", vm.scheduling
    action, duration = scheduling.get("instanceTerminationAction"), scheduling.get("maxRunDuration")
    seconds = integer(f"{field}.maxRunDuration", duration.get("seconds")) if duration else None
    end = scheduling.get("terminationTime")
    ends = bool(duration or end or vm.model == "RESERVATION_BOUND")
    keeps_ssd = vm.shape.local_ssds and not scheduling.get("onInstanceStopAction", {}).get("discardLocalSsd")
    preemptible = vm.model in hardware.PREEMPTIBLE
    rules = {
        "Unknown provisioning model.": vm.model not in ("STANDARD", "RESERVATION_BOUND", *hardware.PREEMPTIBLE),
        "Only one of maxRunDuration and terminationTime can be set.": duration and end,
        "maxRunDuration must be from 30 seconds to 120 days.": duration and not 30 <= (seconds or 0) <= 120 * 86400,
        "terminationTime must be in the future.": end
        and moment(f"{field}.terminationTime", end) <= vm.project.world.clock.now(),
        "FLEX_START needs a run time from 10 minutes to 7 days.": vm.model == "FLEX_START"
        and not end
        and not 600 <= (seconds or 0) <= 7 * 86400,
        "An instance termination action is required.": ends and not action and vm.model != "SPOT",
        "A termination action needs a run time or a provisioning model that ends.": action
        and not (ends or preemptible),
        "Stopping an instance with local SSD needs onInstanceStopAction.discardLocalSsd.": (duration or end)
        and action == "STOP"
        and keeps_ssd,
        "Spot instances cannot restart automatically or migrate.": vm.model == "SPOT"
        and (scheduling.get("automaticRestart") or scheduling.get("onHostMaintenance") == "MIGRATE"),
    }
    for why, broken in rules.items():
        if broken:
            raise invalid(field, vm.model, why)


def _check_network(vm: Vm, interfaces: list[Json]) -> None:
    if not interfaces:
        raise invalid("resource.networkInterfaces", "", "At least one network interface is required.")
    needed, given = hardware.series(vm.shape.machine).nic, interfaces[0].get("nicType")
    if needed and given and given != needed:
        raise invalid("resource.networkInterfaces[0].nicType", given, f"{vm.machine_type} requires {needed}.")
