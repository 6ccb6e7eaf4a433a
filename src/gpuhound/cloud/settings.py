"""gcloud's properties, read from the environment and its files without starting it."""

import configparser
import os
from pathlib import Path

from gpuhound.model.errors import InputError


class Settings:
    def __init__(self) -> None:
        self.config_dir = _config_dir()
        self.config_name = os.environ.get("CLOUDSDK_ACTIVE_CONFIG_NAME", "")
        self._file = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            active = self.config_dir / "active_config"
            if not self.config_name and active.exists():
                self.config_name = active.read_text("utf-8-sig").strip()
            self.config_name = self.config_name or "default"
            self._file.read(self.config_dir / "configurations" / f"config_{self.config_name}", "utf-8-sig")
        except (OSError, UnicodeError, configparser.Error) as error:
            message = f"Cannot read gcloud's configuration in {self.config_dir}: {error}"
            raise InputError(message, "Mend the file, or run `gcloud init`.") from None

    def get(self, name: str) -> str | None:
        """A property such as core/project. A variable beats the file, even an empty one."""
        section, _, key = name.partition("/")
        in_file = self._file.get(section, key, fallback="")
        return os.environ.get(f"CLOUDSDK_{section}_{key}".upper(), in_file).strip() or None

    def endpoint(self, api: str) -> str:
        """The URL, version included, that the API's paths are added to."""
        override = self.get(f"api_endpoint_overrides/{api}")
        if api == "compute":
            return (override or "https://compute.googleapis.com/compute/v1").rstrip("/")
        return (override or f"https://{api}.googleapis.com").rstrip("/") + "/v1"


def _config_dir() -> Path:
    if chosen := os.environ.get("CLOUDSDK_CONFIG"):
        return Path(chosen)
    if os.name == "nt" and "APPDATA" in os.environ:
        return Path(os.environ["APPDATA"], "gcloud")
    return Path.home() / ".config" / "gcloud"
