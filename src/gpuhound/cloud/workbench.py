"""The Verily Workbench workspace, as `wb` describes it."""

import re

from msgspec import Struct

from gpuhound.cloud import programs


class Workspace(Struct, frozen=True, rename="camel"):
    google_project_id: str | None = None
    properties: dict[str, str] = {}

    @property
    def region(self) -> str | None:
        """None where the workspace's location is wider than a region."""
        location = self.properties.get("terra-default-location", "us-central1").lower()
        return location if re.fullmatch(r"[a-z]+-[a-z]+[0-9]+", location) else None


def describe_workspace(workspace_id: str | None = None) -> Workspace | None:
    """None where `wb` is not installed."""
    if not programs.installed("wb"):
        return None
    arguments = ["workspace", "describe", *([f"--workspace={workspace_id}"] if workspace_id else [])]
    remedy = "Run `wb auth login` and `wb workspace set`, or pass --project and --workspace-region."
    return programs.ask("wb", arguments, Workspace, remedy)
