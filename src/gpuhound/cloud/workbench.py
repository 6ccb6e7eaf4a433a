"""The Verily Workbench workspace, as `wb` describes it."""

import re

from msgspec import Struct

from gpuhound.cloud.client import programs


class _Property(Struct, frozen=True):
    key: str
    value: object = None


class Workspace(Struct, frozen=True, rename="camel"):
    google_project_id: str | None = None
    properties: dict[str, object] | list[_Property] | None = None
    """A map in wb's output, and a list in that of the API behind it."""

    @property
    def region(self) -> str | None:
        """None where the workspace's location is wider than a region."""
        given = self.properties or {}
        properties = given if isinstance(given, dict) else {each.key: each.value for each in given}
        location = str(properties.get("terra-default-location") or "us-central1").lower()
        region = re.match(r"[a-z]+-[a-z]+[0-9]+", location)
        return region[0] if region else None


def describe_workspace(workspace_id: str | None = None) -> Workspace | None:
    """None where `wb` is not installed."""
    if not programs.installed("wb"):
        return None
    arguments = ["workspace", "describe", *([f"--workspace={workspace_id}"] if workspace_id else [])]
    remedy = "Run `wb auth login` and `wb workspace set`, or pass <--project> and <--workspace-region>."
    return programs.ask("wb", arguments, Workspace, remedy)
