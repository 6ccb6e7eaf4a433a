"""Read the gcloud commands that make VMs and reservations."""

import re
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from gpuhound.dialects.call import Call
from gpuhound.dialects.gcloud.setup import Setup
from gpuhound.dialects.syntax.common import excerpt, machine_named, place_named, whole_number
from gpuhound.dialects.syntax.flags import Flag, Flags, count, filled, gigabytes, mebibytes
from gpuhound.model.errors import InputError
from gpuhound.model.hardware import LOCAL_SSD_GB, architecture_of
from gpuhound.model.places import Places, region_of, split_list
from gpuhound.model.shape import Provisioning, Shape, cpu_platform, last_segment, policy_names
from gpuhound.model.text.times import parse_duration, parse_time
from gpuhound.model.workload import Booking, ReservationRef, Setting, Workload
from gpuhound.services.template import Template

CUSTOM_MACHINE = ("--custom-cpu", "--custom-memory", "--custom-vm-type", "--custom-extensions")
SPELLINGS: dict[Setting, tuple[str, ...]] = {
    Setting.MACHINE_TYPE: ("--machine-type", *CUSTOM_MACHINE),
    Setting.GPU: ("--accelerator",),
    Setting.GPU_COUNT: ("--accelerator",),
    Setting.LOCAL_SSD: ("--local-ssd",),
    Setting.MIN_CPU_PLATFORM: ("--min-cpu-platform",),
    Setting.PLACEMENT: ("--resource-policies",),
    Setting.ZONE: ("--zone", "--region", "--location-policy"),
    Setting.MODEL: ("--provisioning-model", "--preemptible"),
    Setting.RESERVATION: ("--reservation-affinity",),
    Setting.MAINTENANCE: ("--maintenance-policy", "--on-host-maintenance"),
    Setting.TERMINATION_ACTION: ("--instance-termination-action",),
    Setting.DISKS: ("--boot-disk-size", "--boot-disk-type", "--create-disk", "--disk"),
    Setting.ADDRESS: ("--no-address", "--address", "--network-interface"),
    Setting.IMAGE: ("--image", "--image-family"),
    Setting.BOOT_DISK_SIZE: ("--boot-disk-size",),
    Setting.NETWORK: ("--subnet", "--network", "--network-interface"),
    Setting.EXISTING_DISKS: ("--disk",),
    Setting.ACCOUNT: ("--service-account", "--no-service-account"),
    Setting.SECURE_BOOT: ("--shielded-secure-boot", "--no-shielded-secure-boot"),
    Setting.KMS_KEY: ("--boot-disk-kms-key",),
    Setting.METADATA: ("--metadata", "--metadata-from-file"),
}
TEMPLATE = "--source-instance-template"
_AFFINITIES = ("ANY", "NONE", "SPECIFIC", "SPECIFIC_THEN_ANY_RESERVATION", "SPECIFIC_THEN_NO_RESERVATION")
_ZONAL_NAME = re.compile(r"(?:^|/)zones/([^/]+)/")
_SPELL_OUT = "Check a command that spells them out instead."


def read_vms(call: Call) -> Workload:
    """`instances create` and `instances bulk create`."""
    flags = call.flags
    predefined = flags.text("--predefined-names") if not flags.last("--count") else flags.value("--predefined-names")
    names = split_list(predefined) if predefined else call.names
    workload = _vm(flags, names)
    vms, fewest = flags.count("--count") or len(names) or 1, flags.count("--min-count") or None
    return replace(workload, vms=vms, min_vms=fewest, places=_places(call))


def read_template(call: Call) -> Workload:
    region = call.flags.text("--instance-template-region")
    workload = replace(_vm(call.flags, call.names), names=())
    return replace(workload, service=Template(), places=Places.parse(place_named(region)))


def _vm(flags: Flags, names: Sequence[str]) -> Workload:
    template = flags.text(TEMPLATE)
    if flags.last("--source-instance", "--network-interface-from-file", "--network-interface-from-json-string"):
        raise InputError("The command takes settings from a VM or a file that gpuhound does not read.", _SPELL_OUT)
    if flags.last("--source-machine-image") and not flags.last(*SPELLINGS[Setting.MACHINE_TYPE]):
        raise InputError("gpuhound cannot read a machine image.", "Add --machine-type and --accelerator.")
    affinity = flags.choice(_AFFINITIES, "--reservation-affinity") or "ANY"
    specific = affinity.startswith("SPECIFIC")
    reservation = flags.text("--reservation")
    model = flags.choice(Provisioning.__members__, "--provisioning-model") or "STANDARD"
    shape, settings = _shape(flags, default_machine=None if template else "n1-standard-1"), Setup(flags)
    disks = settings.disks(default_boot=not template, arm=architecture_of(shape.machine_type or "") == "ARM64")
    setup, known = settings.vm_setup(), [settings.known(Setting.NAME, name) for name in names]
    run_for, until = settings.time_limit()
    return Workload(
        shape=shape,
        model=Provisioning.SPOT if flags.switch("--preemptible") else Provisioning(model),
        reservation=ReservationRef.parse(reservation) if reservation and specific else None,
        any_reservation=affinity not in ("NONE", "SPECIFIC_THEN_NO_RESERVATION"),
        falls_back=affinity.startswith("SPECIFIC_THEN"),
        ignored_reservation=None if specific else reservation,
        maintenance=flags.choice(("MIGRATE", "TERMINATE"), *SPELLINGS[Setting.MAINTENANCE]),
        termination_action=flags.choice(("STOP", "DELETE"), "--instance-termination-action"),
        time_limited=bool(flags.last("--max-run-duration", "--termination-time")),
        run_for=run_for,
        until=until,
        unverified=settings.unverified(),
        disks=disks,
        external_address=any(nic.external_address for nic in setup.nics),
        names=tuple(last_segment(name) for name in known if name),
        setup=setup,
        unknown=frozenset(settings.unknown),
        template=template,
        stated=_stated(flags),
    )


def read_booking(call: Call, *, future: bool) -> Workload:
    """`reservations create` and `future-reservations create`."""
    flags, settings = call.flags, Setup(call.flags)
    name = settings.known(Setting.NAME, next(iter(call.names), None))
    start = _time(flags, "--start-time")
    end = _time(flags, "--end-time" if future else "--delete-at-time")
    if start and (duration := flags.text("--duration")):
        seconds = whole_number(duration)
        end = start + parse_duration(duration if seconds is None else f"{seconds}s")
    deleted = flags.last("--delete-at-time", "--delete-after-duration")
    booking = Booking(
        name=name and last_segment(name),
        future=future,
        specific=flags.switch("--require-specific-reservation"),
        calendar=flags.choice(("CALENDAR", "DEFAULT"), "--reservation-mode") == "CALENDAR",
        start=start,
        end=end,
        expires=bool(deleted) or flags.switch("--auto-delete-auto-created-reservations"),
        draft=future and flags.choice(("DRAFT", "SUBMITTED"), "--planning-status") != "SUBMITTED",
        shared_with=tuple(split_list(flags.value("--share-with") or "")),
    )
    return Workload(
        shape=_shape(flags, default_machine=None),
        vms=flags.count("--total-count" if future else "--vm-count") or 1,
        places=_places(call),
        external_address=False,
        unknown=frozenset(settings.unknown),
        template=flags.text(TEMPLATE),
        stated=_stated(flags),
        booking=booking,
        unverified=settings.unverified(),
    )


def _stated(flags: Flags) -> dict[Setting, int]:
    return {setting: 0 for setting, names in SPELLINGS.items() if flags.last(*names)}


def _shape(flags: Flags, default_machine: str | None) -> Shape:
    gpu, gpu_count = _accelerator(flags.last("--accelerator"))
    ssds = [flag.pairs for flag in flags.every("--local-ssd")]
    policies = flags.text("--resource-policies")
    return Shape(
        machine_type=_machine_type(flags) or default_machine,
        gpu=gpu if gpu_count else None,
        gpu_count=gpu_count,
        local_ssds=sum(map(_partitions, ssds)),
        local_ssd_interface=filled("--local-ssd", ssds[0].get("interface", "SCSI")).upper() if ssds else None,
        min_cpu_platform=cpu_platform(flags.text("--min-cpu-platform")),
        placement=policy_names(entry.rpartition("=")[2] for entry in split_list(policies or "")),
    )


def _machine_type(flags: Flags) -> str | None:
    if named := flags.text("--machine-type"):
        return machine_named(named)
    if not flags.last(*CUSTOM_MACHINE):
        return None
    cpus, memory = flags.count("--custom-cpu"), flags.text("--custom-memory")
    if not cpus or not memory:
        raise InputError("A custom machine type needs both --custom-cpu and --custom-memory.")
    series = (flags.text("--custom-vm-type") or "n1").lower()
    extended = "-ext" if flags.switch("--custom-extensions") else ""
    return f"{series}-custom-{cpus}-{mebibytes('--custom-memory', memory)}{extended}".removeprefix("n1-")


def _accelerator(flag: Flag | None) -> tuple[str | None, int]:
    if flag is None:
        return None, 0
    pairs = flag.pairs
    if not last_segment(pairs.get("type", "")) or pairs.keys() - {"type", "count"}:
        raise InputError(f"--accelerator takes type=TYPE,count=N, not {excerpt(flag.text)}.")
    return last_segment(filled(flag.name, pairs["type"])), count(flag.name, pairs.get("count", "1"))


def _partitions(ssd: dict[str, str]) -> int:
    size_gb = gigabytes("--local-ssd", ssd.get("size"), LOCAL_SSD_GB)
    return count("--local-ssd", ssd.get("count", "1")) * max(size_gb // LOCAL_SSD_GB, 1)


def _places(call: Call) -> Places:
    flags = call.flags
    named = {filled("The name", path[1]) if (path := _ZONAL_NAME.search(name)) else None for name in call.names}
    if len(named) > 1:
        raise InputError("The names may be in several zones.", "Give each zone a command of its own.")
    zone = next(iter(named), None) or flags.text("--zone")
    if zone := zone or (None if flags.last("--region") else call.setting("compute/zone")):
        return Places.parse(zones=place_named(zone))
    region = place_named(flags.text("--region"))
    policy = flag.pairs if (flag := flags.last("--location-policy")) else {}
    # Zones that the policy does not mention stay allowed.
    denied = "".join(zone[-1:] for zone in policy if policy[zone].lower() == "deny" and region_of(zone) == region)
    if region and denied:
        return Places.parse(zones=f"{region}-[!{denied}]")
    return Places.parse(region)


def _time(flags: Flags, name: str) -> datetime | None:
    return parse_time(text) if (text := flags.text(name)) else None
