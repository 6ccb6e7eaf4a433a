"""What the rules answer."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.model import codes
from gpuhound.model.codes import Code
from gpuhound.model.result import Result
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.text.commands import Command, Remedy
from gpuhound.model.workload import ReservationRef, Setting

NO_SUCH_VM = (codes.INVALID_SHAPE, codes.MODEL_UNSUPPORTED)
"""The codes of errors that no quota would fix."""


class Verdict(StrEnum):
    """From best to worst."""

    RESERVED = "reserved"
    FITS = "fits"
    UNKNOWN = "unknown"
    BLOCKED = "blocked"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def usable(self) -> bool:
        return self in (Verdict.RESERVED, Verdict.FITS)


_RANKS = {verdict: rank for rank, verdict in enumerate(Verdict)}


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


_SEVERITY_RANK = {severity: rank for rank, severity in enumerate(Severity)}
_FLAGS = {
    Setting.BOOT_DISK_SIZE: "--boot-disk-size={}GB",
    Setting.NETWORK: "--subnet={}",
    Setting.ACCOUNT: "--service-account={}",
    Setting.KMS_KEY: "--boot-disk-kms-key={}",
}


class Edit(Struct, frozen=True):
    """A change to a workload, in no dialect's terms. A safe one changes neither hardware, zone nor cost."""

    setting: Setting
    value: str | int | bool | None
    safe: bool = True

    def __str__(self) -> str:
        """A VM's settings are given as the flags that gcloud and `launch` share."""
        match self.setting, self.value:
            case Setting.IMAGE, str(path) if family := re.fullmatch(r"projects/(.+)/global/images/family/(.+)", path):
                return f"Set --image-project={family[1]} --image-family={family[2]}"
            case Setting.ADDRESS, False:
                return "Add --no-address"
            case Setting.SECURE_BOOT, True:
                return "Add --shielded-secure-boot"
            case setting, value if value and setting in _FLAGS:
                return f"Set {_FLAGS[setting].format(value)}"
        what = self.setting.replace("_", " ")
        return f"Remove the {what}" if self.value is None else f"Set the {what} to {self.value}"


def instructions(edits: Iterable[Edit], spell: Callable[[Edit], str] = str) -> str:
    return " ".join(f"{text}." for text in dict.fromkeys(map(spell, edits)))


class Finding(Result, frozen=True, omit_defaults=True):
    code: Code
    severity: Severity
    message: str
    remedy: str
    setting: Setting | None = None
    line: int | None = None
    edits: tuple[Edit, ...] = ()
    project: str | None = None
    reservation: str | None = None
    vm: str | None = None
    region: str | None = None
    metric: str | None = None
    family: str | None = None
    limit: int | None = None
    usage: int | None = None
    needed: int | None = None
    request: str | None = None
    """The state of an earlier request for more of this quota."""
    requested: int | None = None
    """The limit that it asked for."""
    constraint: str | None = None
    """Of organization policy, without `constraints/`."""
    field: str | None = None
    wanted: str | int | None = None
    reserved: str | int | None = None
    command: tuple[str, ...] | None = None
    """The words of the remedy, where that is one command."""

    @property
    def next_step(self) -> Remedy:
        """The remedy, as a command where it is one."""
        return Command(self.command) if self.command else self.remedy

    @property
    def awaits_quota(self) -> bool:
        """A pending request would end this shortage. One below zero asks for no limit."""
        return self.request == "pending" and not 0 <= (self.requested or 0) < (self.usage or 0) + (self.needed or 0)


def graded(code: Code, severity: Severity, message: str, remedy: Remedy = "", **facts: Any) -> Finding:
    """The remedy of a finding with `edits` is those edits, which the input's dialect puts in its own words."""
    finding = Finding(code, severity, message, "", **facts)
    return with_remedy(finding, remedy or instructions(finding.edits))


def with_remedy(finding: Finding, remedy: Remedy) -> Finding:
    return replace(finding, remedy=str(remedy), command=tuple(remedy) if isinstance(remedy, Command) else None)


def error(code: Code, message: str, remedy: Remedy = "", **facts: Any) -> Finding:
    return graded(code, Severity.ERROR, message, remedy, **facts)


def warning(code: Code, message: str, remedy: Remedy = "", **facts: Any) -> Finding:
    return graded(code, Severity.WARNING, message, remedy, **facts)


def note(code: Code, message: str, remedy: Remedy = "", **facts: Any) -> Finding:
    return graded(code, Severity.NOTE, message, remedy, **facts)


def unique(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Each once, the gravest first."""
    found = dict.fromkeys(findings)
    return tuple(sorted(found, key=lambda finding: _SEVERITY_RANK[finding.severity]) if len(found) > 1 else found)


def worst_verdict(findings: Iterable[Finding]) -> Verdict | None:
    """What these findings rule out. An `unreadable` note is about something that does not decide."""
    verdict = None
    for finding in findings:
        if finding.severity is Severity.ERROR:
            return Verdict.BLOCKED
        if finding.code in codes.UNDECIDED and finding.severity is Severity.WARNING:
            verdict = Verdict.UNKNOWN
    return verdict


class Option(Shape, Result, frozen=True, kw_only=True):
    """One shape in one zone, and its verdict."""

    project: str
    zone: str
    verdict: Verdict
    provisioning_model: Provisioning = Provisioning.STANDARD
    reservation: str | None = None
    reservation_project: str | None = None
    """The owner, where that is another project."""
    specific: bool = False
    """The VM must name the reservation."""
    reserved_vms: int = 0
    """Free slots that it would take."""
    free_slots: dict[str, int] = {}
    """How many of those each reservation has, in the order in which they fill."""
    specific_reservations: tuple[str, ...] = ()
    """Those among them that a VM has to name."""
    named_slots: dict[str, int] = {}
    """How many of the VMs have to name each specific reservation."""
    max_vms: int | None = None
    """Free slots and free quota together; None when unknown or unlimited."""
    gpu_memory_gb: int | None = None
    """Of one VM, over all its GPUs."""
    vcpus: int | None = None
    ram_gb: float | None = None
    usd_per_hour: float | None = None
    """List price of one VM."""
    obtainability: float | None = None
    expected_uptime_seconds: int | None = None
    findings: tuple[Finding, ...] = ()

    @property
    def shape(self) -> Shape:
        return Shape(**{name: getattr(self, name) for name in Shape.__struct_fields__})

    @property
    def offered(self) -> bool:
        return all(finding.code != codes.NOT_OFFERED for finding in self.findings)

    @property
    def target(self) -> ReservationRef | None:
        """The reservation that a VM here has to name."""
        if self.specific and self.reservation:
            return ReservationRef(self.reservation, self.reservation_project)
        return None


class Answer(Result, frozen=True, kw_only=True):
    """What every answer says about where it came from."""

    project: str
    """Several are joined by commas."""
    demo: bool = False
    snapshot_taken_at: datetime | None = None
    """Set when the answer comes from a saved snapshot."""
    findings: tuple[Finding, ...] = ()


class Assessment(Answer, frozen=True, kw_only=True):
    verdict: Verdict
    vms: int = 1
    options: tuple[Option, ...] = ()
    """Best first, blocked zones included."""
    split: bool = False
    """The VMs are split over the options, as a node pool's are, so all have to fit. The worst is then first."""

    @property
    def best(self) -> Option | None:
        return self.options[0] if self.options else None

    @property
    def deciding_findings(self) -> tuple[Finding, ...]:
        """Those about the whole request and those about the best option."""
        return unique(self.findings + (self.best.findings if self.best else ()))

    def with_each_finding(self, change: Callable[[Finding], Finding]) -> Self:
        options = (replace(option, findings=tuple(map(change, option.findings))) for option in self.options)
        return replace(self, findings=tuple(map(change, self.findings)), options=tuple(options))
