"""All that the rules read about one project at one moment."""

import re
from enum import StrEnum
from functools import cached_property
from typing import Any, Generic, Self, TypeVar, cast

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gpuhound.model import codes
from gpuhound.model.findings import Finding, Severity
from gpuhound.model.hardware import series_of
from gpuhound.model.places import region_of
from gpuhound.model.project.prices import PriceList
from gpuhound.model.project.resources import (
    FutureReservation,
    LimitRule,
    MachineType,
    Quota,
    QuotaRequest,
    Reservation,
    Vm,
)
from gpuhound.model.shape import Shape
from gpuhound.model.team import Limits
from gpuhound.model.text.commands import Command, Remedy
from gpuhound.model.text.times import Moment
from gpuhound.model.workload import ReservationRef

T = TypeVar("T")

CUSTOM_MACHINE = re.compile(r"(?:([a-z0-9]+)-)?custom-([0-9]{1,4}|micro|small|medium)-([0-9]{1,9})(?:-ext)?")
_N1_MACHINE = re.compile(r"n1-(standard|highmem|highcpu)-([0-9]{1,3})")
_N1_MB_PER_VCPU = {"standard": 3840, "highmem": 6656, "highcpu": 921.6}


class Part(StrEnum):
    """The parts that have a field of their own in a snapshot. Their values are stored in files."""

    ZONES = "zones"
    GPU_TYPES = "GPU types"
    MACHINE_TYPES = "machine types"
    REGIONAL_QUOTA = "regional quota"
    GLOBAL_QUOTA = "project-wide quota"
    CLOUD_QUOTAS = "Cloud Quotas limits"
    QUOTA_REQUESTS = "quota requests"
    RESERVATIONS = "reservations"
    FUTURE_RESERVATIONS = "future reservations"
    VMS = "VMs"


class Entries(str, Generic[T]):
    """A part that needs no field: its name, which is stored in files, and the type of its values, kept by key."""

    kind: type[T]

    def __new__(cls, name: str, kind: type[T]) -> Self:
        part = super().__new__(cls, name)
        part.kind = kind
        return part


class Gap(Struct, frozen=True, omit_defaults=True):
    """Why a part, or some of it, was not read."""

    part: str
    reason: str
    remedy: str = ""
    places: tuple[str, ...] = ()
    """Zones or regions; empty means everywhere."""
    key: str | None = None
    """What it is limited to, such as a quota metric, the owner of reservations or a pattern of machine types."""
    command: tuple[str, ...] | None = None
    """The words of the remedy, where that is one command."""
    disabled_api: str | None = None
    """The API that is turned off, where that is the reason."""

    @classmethod
    def explained(cls, part: str, reason: str, remedy: Remedy, key: str | None = None) -> "Gap":
        command = tuple(remedy) if isinstance(remedy, Command) else None
        return cls(str(part), reason, str(remedy), key=key, command=command)

    @classmethod
    def left_out(cls, part: str, places: tuple[str, ...], key: str | None = None) -> "Gap":
        """For a list that came back without these places."""
        return cls(str(part), "Google's response did not include it.", "Try again in a moment.", places, key)

    def covers(self, place: str) -> bool:
        return not self.places or any(
            place in (hole, region_of(hole)) or region_of(place) == hole for hole in self.places
        )

    def finding(self, severity: Severity = Severity.WARNING) -> Finding:
        owner = f" of {self.key}" if self.key and self.part == Part.RESERVATIONS else ""
        where = f" in {', '.join(self.places)}" if self.places else ""
        message = f"Could not read the {self.part}{owner}{where}: {self.reason}"
        return Finding(codes.UNREADABLE, severity, message, self.remedy, command=self.command)


TYPES = frozenset({Part.GPU_TYPES, Part.MACHINE_TYPES})
"""These are cached, so on most days they cost no round trip."""
CATALOG = TYPES | {Part.ZONES}
QUOTA = frozenset({Part.REGIONAL_QUOTA, Part.GLOBAL_QUOTA, Part.CLOUD_QUOTAS, Part.RESERVATIONS})
VERDICT = CATALOG | QUOTA | {Part.FUTURE_RESERVATIONS}
# A file that does not list its parts has these, whatever parts are added later.
_FIRST_PARTS = VERDICT | {Part.QUOTA_REQUESTS, Part.VMS}


class Snapshot(Struct, frozen=True, kw_only=True, dict=True):
    project: str
    taken_at: Moment
    project_number: str | None = None
    project_ids: dict[str, str] = {}
    """The ids of other projects that were named by number."""
    global_dns: bool = False
    """Whether VMs get global DNS names, unless metadata says otherwise."""
    demo: bool = False
    team_limits: Limits | msgspec.UnsetType = msgspec.UNSET
    """Those of whoever asks. They are never saved."""
    team_defaults: frozenset[str] | msgspec.UnsetType = msgspec.UNSET
    """Likewise, the keys of the defaults that a printed command would take."""
    parts: frozenset[str] = _FIRST_PARTS
    """What was read, or tried. Nothing is known of any other part."""
    zones: dict[str, bool] = {}
    """Whether each is up."""
    gpu_zones: dict[str, dict[str, int]] = {}
    """GPU, then zone, then the most cards on one VM."""
    machine_types: dict[str, MachineType] = {}
    scanned: tuple[str, ...] = ()
    """Patterns of the machine types that were looked for."""
    quotas: dict[str, dict[str, Quota]] = {}
    """Region or "global", then metric."""
    limits: dict[str, tuple[LimitRule, ...]] = {}
    """Cloud Quotas rows by metric."""
    quota_requests: tuple[QuotaRequest, ...] = ()
    reservations: tuple[Reservation, ...] = ()
    future_reservations: tuple[FutureReservation, ...] = ()
    vms: tuple[Vm, ...] = ()
    owners: tuple[str, ...] = ()
    """Other projects whose reservations were asked for."""
    entries: dict[str, dict[str, Any]] = {}
    """The parts that are `Entries`: by part and key, as in JSON."""
    gaps: tuple[Gap, ...] = ()
    """The reads that failed, or came back incomplete."""
    prices: PriceList | None = None

    def gap(self, part: str, place: str | None = None, key: str | None = None) -> Gap | None:
        """What hides this part here. With no place or no key, a gap in any of them counts."""
        for gap in self.gaps:
            if gap.part == part and (not place or gap.covers(place)) and (not key or gap.key in (None, key)):
                return gap
        return None if self._has(part, key) else Gap(str(part), "that read was not made.")

    def gaps_in(self, *parts: str) -> list[Gap]:
        """Every gap in these parts, with one for each that was not read at all."""
        failed = [gap for gap in self.gaps if gap.part in parts]
        return failed + [gap for part in sorted(parts) if (gap := self.gap(part)) and gap not in failed]

    def entry(self, part: Entries[T], key: str = "") -> T | None:
        """None with no gap means that Google has no such thing."""
        if (part, key) not in self._decoded:
            value = self.entries.get(part, {}).get(key)
            self._decoded[part, key] = None if value is None else msgspec.convert(value, part.kind)
        return cast("T | None", self._decoded[part, key])

    def with_entries(self, part: str, values: dict[str, Any]) -> Self:
        merged = self.entries.get(part, {}) | {str(key): msgspec.to_builtins(value) for key, value in values.items()}
        return replace(self, entries=self.entries | {str(part): merged})

    def with_entry(self, part: str, key: str, value: object) -> Self:
        return self.with_entries(part, {key: value})

    def machine_gap(self, name: str | None, zone: str | None = None) -> Gap | None:
        for gap in self.gaps_in(Part.MACHINE_TYPES):
            concerned = not zone or gap.covers(zone)
            if concerned and (not name or re.fullmatch(gap.key or ".*", listed_twin(name))):
                return gap
        if name and not self.machine(name) and not self._was_scanned(listed_twin(name)):
            return Gap(Part.MACHINE_TYPES, f"{name} is not in this snapshot.", "Run it without --snapshot or --demo.")
        return None

    def id_of(self, project: str) -> str:
        return self.project if self.is_self(project) else self.project_ids.get(project, project)

    def is_self(self, project: str | None) -> bool:
        return project in (None, self.project, self.project_number)

    def refers_to(self, ref: ReservationRef, reservation: Reservation) -> bool:
        return ref.name == reservation.name and reservation.project == self.owner_of(ref)

    def owner_of(self, ref: ReservationRef) -> str:
        """Google names projects by number too. While ours is unknown, one that was not read as another's is ours."""
        project = self.id_of(ref.project or self.project)
        unplaced = project.isdecimal() and not self.project_number and project not in self.owners
        return self.project if unplaced else project

    def machine(self, name: str | None) -> MachineType | None:
        """The listed machine type, or one whose name spells out its size."""
        if not name or name in self.machine_types:
            return self.machine_types.get(name or "")
        if custom := CUSTOM_MACHINE.fullmatch(name):
            twin, vcpus, memory_mb = listed_twin(name), int(custom[2]) if custom[2].isdecimal() else 2, int(custom[3])
        elif (n1 := _N1_MACHINE.fullmatch(name)) and not self._was_scanned(name):
            twin, vcpus, memory_mb = "n1-standard-4", int(n1[2]), round(int(n1[2]) * _N1_MB_PER_VCPU[n1[1]])
        else:
            return None
        listed = self.machine_types.get(twin)
        return listed and replace(listed, name=name, vcpus=vcpus, memory_mb=memory_mb)

    def complete(self, shape: Shape) -> Shape:
        """Add the GPUs and drop the local SSDs that come with the machine type, so that shapes compare."""
        series, machine = series_of(shape.machine_type), self.machine(shape.machine_type)
        if not shape.gpu and (gpu := (machine and machine.gpu) or series.gpu):
            shape = replace(shape, gpu=gpu, gpu_count=machine.gpu_count if machine else 0)
        if shape.local_ssd_interface and (series.bundled_ssd or not shape.local_ssds):
            shape = replace(shape, local_ssds=0, local_ssd_interface=None)
        if shape.machine_type and shape.machine_type.startswith("n1-custom-"):
            shape = replace(shape, machine_type=shape.machine_type.removeprefix("n1-"))
        return shape

    @cached_property
    def known_zones(self) -> list[str]:
        """Every zone that any part mentions, so that one failed read hides none."""
        offered = (zone for zones in self.gpu_zones.values() for zone in zones)
        hosts = (zone for machine in self.machine_types.values() for zone in machine.zones)
        return sorted({*self.zones, *offered, *hosts, *self.reservations_by_zone})

    @cached_property
    def reservations_by_zone(self) -> dict[str, list[Reservation]]:
        by_zone: dict[str, list[Reservation]] = {}
        for reservation in self.reservations:
            by_zone.setdefault(reservation.zone, []).append(reservation)
        return by_zone

    @cached_property
    def reservations_by_shape(self) -> dict[Shape, dict[str, list[Reservation]]]:
        """And then by zone. Thousands of reservations have few of either."""
        by_shape: dict[Shape, dict[str, list[Reservation]]] = {}
        for zone, here in self.reservations_by_zone.items():
            for reservation in here:
                by_shape.setdefault(reservation.shape, {}).setdefault(zone, []).append(reservation)
        return by_shape

    @cached_property
    def vms_by_reservation(self) -> dict[tuple[str, str], list[Vm]]:
        """By their zone, and the name of the reservation that they consume."""
        found: dict[tuple[str, str], list[Vm]] = {}
        for vm in self.vms:
            if vm.consumes:
                found.setdefault((vm.zone, vm.consumes.name), []).append(vm)
        return found

    @cached_property
    def _decoded(self) -> dict[tuple[str, str], object]:
        return {}

    def _has(self, part: str, key: str | None) -> bool:
        if not isinstance(part, Entries):
            return part in self.parts
        return key in self.entries.get(part, {}) if key else part in self.entries

    def _was_scanned(self, name: str) -> bool:
        return any(re.fullmatch(pattern, name) for pattern in self.scanned)


def listed_twin(machine_type: str) -> str:
    """The predefined type that shows where a custom one is offered, and with which GPUs."""
    if not (custom := CUSTOM_MACHINE.fullmatch(machine_type)):
        return machine_type
    prefix = custom[1] or "n1"
    return f"{prefix}-standard-{custom[2] if series_of(machine_type).gpu else 4}"
