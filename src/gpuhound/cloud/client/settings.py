"""gcloud's properties, read from the environment and its files without starting it."""

import configparser
import os
import re
import shutil
from pathlib import Path
from urllib.parse import quote

from gpuhound.model.errors import InputError
from gpuhound.model.places import region_of
from gpuhound.model.text.commands import gcloud

DEFAULT_UNIVERSE = "googleapis.com"
_HOST = r"[A-Za-z0-9_](?:[-A-Za-z0-9_.]{0,252})"
# proxy/type, and its scheme without and with proxy/rdns.
_PROXY_SCHEMES = {"http": ("http", "http"), "socks4": ("socks4", "socks4a"), "socks5": ("socks5", "socks5h")}


class Settings:
    def __init__(self) -> None:
        self.config_dir = _config_dir()
        self.config_name = os.environ.get("CLOUDSDK_ACTIVE_CONFIG_NAME", "")
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            active = self.config_dir / "active_config"
            if not self.config_name and active.exists():
                self.config_name = active.read_text("utf-8-sig").strip()
            self.config_name = self.config_name or "default"
            own = self.config_dir / "configurations" / f"config_{self.config_name}"
            parser.read([*_installation_properties(), own], "utf-8-sig")
        except (OSError, UnicodeError, configparser.Error) as error:
            message = f"Cannot read gcloud's configuration in {self.config_dir}: {error}"
            raise InputError(message, f"Correct the file, or run `{gcloud('init', project=None)}`.") from None
        self._file = {f"{name}/{key}": value for name, section in parser.items() for key, value in section.items()}

    @property
    def region(self) -> str | None:
        """The default one, or that of the default zone."""
        return self.get("compute/region") or region_of(self.get("compute/zone") or "") or None

    def get(self, name: str) -> str | None:
        """A property such as core/project. A variable beats the files, even an empty one."""
        variable = f"CLOUDSDK_{name.replace('/', '_')}".upper()
        return os.environ.get(variable, self._file.get(name, "")).strip() or None

    def is_on(self, name: str, *, default: bool = False) -> bool:
        value = self.get(name)
        return value.lower() in ("1", "true", "on", "yes", "y") if value else default

    @property
    def universe(self) -> str:
        """The domain of the APIs. A sovereign cloud has its own, and its tokens must go nowhere else."""
        domain = self.get("core/universe_domain") or DEFAULT_UNIVERSE
        if not re.fullmatch(_HOST, domain):
            raise _bad_property("core/universe_domain", f"{domain!r} is not a domain name")
        return domain

    def endpoint(self, api: str, version: str = "v1") -> str:
        """The URL, version included, that the API's paths are added to."""
        override = self.get(f"api_endpoint_overrides/{api}")
        if api == "compute":
            return (override or f"https://compute.{self.universe}/compute/v1").rstrip("/")
        return (override or f"https://{api}.{self.universe}").rstrip("/") + f"/{version}"

    def proxy(self) -> str | None:
        """The URL that the proxy/ properties spell. It may hold a password."""
        kind, address, port = (self.get(f"proxy/{name}") for name in ("type", "address", "port"))
        if not (kind or address or port):
            return None
        if not (kind and address and port):
            advice = "Set all three of them, or none."
            raise InputError("gcloud's proxy/type, proxy/address and proxy/port are only partly set.", advice)
        if kind not in _PROXY_SCHEMES:
            raise _bad_property("proxy/type", f"gpuhound supports {', '.join(_PROXY_SCHEMES)}, not {kind!r}")
        if not re.fullmatch(rf"{_HOST}|\[[0-9A-Fa-f:.]+\]", address):
            raise _bad_property("proxy/address", "it must be a host name or an IP address alone")
        if not (re.fullmatch("[0-9]{1,5}", port) and int(port) < 2**16):
            raise _bad_property("proxy/port", f"{port!r} is not a port")
        user, password = (quote(self.get(f"proxy/{name}") or "", safe="") for name in ("username", "password"))
        login = f"{user}:{password}@" if user or password else ""
        return f"{_PROXY_SCHEMES[kind][self.is_on('proxy/rdns', default=True)]}://{login}{address}:{port}"


def _bad_property(name: str, why: str) -> InputError:
    return InputError(f"gcloud's {name} cannot be used: {why}.", gcloud("config set", name, "VALUE", project=None))


def _config_dir() -> Path:
    if chosen := os.environ.get("CLOUDSDK_CONFIG"):
        return Path(chosen)
    if os.name == "nt" and "APPDATA" in os.environ:
        return Path(os.environ["APPDATA"], "gcloud")
    return Path.home() / ".config" / "gcloud"


def _installation_properties() -> list[Path]:
    """What `gcloud config set --installation` writes, beside the bin folder of the gcloud on PATH."""
    program = shutil.which("gcloud")
    root = Path(program).resolve().parent.parent if program else None
    return [root / "properties"] if root and (root / ".install").is_dir() else []
