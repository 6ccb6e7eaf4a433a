"""A team's settings: the defaults and the limits of gpuhound.toml."""

from collections.abc import Container, Iterable
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from gpuhound.model import codes
from gpuhound.model.findings import Finding, Severity, error
from gpuhound.model.text.times import duration_text
from gpuhound.model.text.words import dollars

_PLACES = {"regions", "zones"}
PURCHASE = {"spot", "flex_start"}
NETWORK = {"network", "subnets"}
_BOOT = {"shielded_secure_boot", "boot_disk_size", "boot_disk_type", "boot_disk_kms_key"}
# The defaults that an option replaces, beside its own, because it answers the same question.
REPLACES = {
    **dict.fromkeys([*_PLACES, "like", "workbench", "workspace_region"], _PLACES),
    **dict.fromkeys(PURCHASE, PURCHASE),
    **dict.fromkeys(NETWORK, NETWORK),
    **dict.fromkeys(["until", "keep"], frozenset({"duration"})),
    "use_reservation": _PLACES | PURCHASE | {"no_reservation"},
    "template": NETWORK | _BOOT | {"no_address", "tags"},
}
_KEYS = {"for_": "duration"} | {flag: f"{flag}s" for flag in ("region", "zone", "subnet", "reservation_project")}


class Limits(Struct, frozen=True, kw_only=True):
    """Each test gives what is over the limit. What cannot be evaluated is over it."""

    file: str = ""
    regions: tuple[str, ...] = ()
    max_price: float | None = None
    max_duration: timedelta | None = None

    def __str__(self) -> str:
        reported = {
            "regions": ",".join(self.regions),
            "max_price": self.max_price and f"{self.max_price:g}",
            "max_duration": self.max_duration and duration_text(self.max_duration),
        }
        return from_file({name: value for name, value in reported.items() if value}, self.file)

    def outside(self, region: str) -> list[Finding]:
        if any(fnmatchcase(region, pattern) for pattern in self.regions or ["*"]):
            return []
        return self._over("regions", f"The team allows only {', '.join(self.regions)}", "Choose one of those regions")

    def too_expensive(self, what: object, region: str, price: float | None) -> list[Finding]:
        if self.max_price is None or (price is not None and price <= self.max_price):
            return []
        limit = f"the team allows {dollars(self.max_price)} an hour for one VM"
        if price is None:
            message = f"{what} has no known list price in {region}, and {limit}"
            return self._over("max_price", message, "Name a machine type that has a list price")
        message = f"{what} lists at {dollars(price)} an hour, and {limit}"
        return self._over("max_price", message, "Choose a cheaper machine or region, or Spot")

    def too_long(self, length: timedelta | None, setting: str = "--for") -> list[Finding]:
        """`length` is None where there is no end. `setting` is how the user gives one."""
        if self.max_duration is None or (length is not None and length <= self.max_duration):
            return []
        fault = "It has no end" if length is None else f"It could last {duration_text(length)}"
        most = duration_text(self.max_duration)
        return self._over("max_duration", f"{fault}, and the team allows {most}", f"Use {setting} to end it by then")

    def _over(self, limit: str, message: str, remedy: str) -> list[Finding]:
        return [error(codes.TEAM_POLICY, f"{message} ({limit} in {self.file}).", f"{remedy}.", field=limit)]


NO_LIMITS = Limits()


class TeamSettings(Struct, frozen=True, kw_only=True):
    file: str = ""
    defaults: dict[str, Any] = {}
    """By key, each as the command line would give it."""
    limits: Limits = NO_LIMITS


def exactly(defaults: Container[str], **flags: object) -> dict[str, object]:
    """The flags of a printed command, with --ignore-default for each unset one that a default would fill in."""
    keyed = {_KEYS.get(flag, flag): value for flag, value in flags.items()}
    settled = {key for name, value in keyed.items() if value for key in (name, *REPLACES.get(name, ()))}
    return flags | {"ignore_default": tuple(key for key in keyed if key in defaults and key not in settled)}


def over_limits(findings: Iterable[Finding]) -> list[Finding]:
    """The errors that not even --force gets past."""
    return [each for each in findings if each.code == codes.TEAM_POLICY and each.severity is Severity.ERROR]


def from_file(settings: dict[str, Any], file: str) -> str:
    """For a plan. Empty if there are none."""
    reported = (
        name if value is True else f"{name} {','.join(value) if isinstance(value, tuple) else value}"
        for name, value in settings.items()
    )
    return f"{'; '.join(reported)} (from {file})" if settings else ""
