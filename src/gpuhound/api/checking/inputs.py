"""What the caller hands over to be checked, and what its surroundings add to it."""

import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from gpuhound.api.session import Session
from gpuhound.cloud.client.settings import Settings
from gpuhound.cloud.files import read_file
from gpuhound.dialects.interface import Input, Item
from gpuhound.model import codes
from gpuhound.model.findings import note
from gpuhound.model.limits import MOST_INPUT_BYTES
from gpuhound.model.text.names import region_name
from gpuhound.services.workbench import App, Workspace

File = str | os.PathLike[str] | bytes
"""The path of a file, or its content."""


def file_input(file: File, location: str | None = None) -> Input:
    blank = _blank("the job", location, None)
    if isinstance(file, bytes):
        return replace(blank, data=file)
    return replace(blank, name=str(file), path=Path(file), data=read_file(Path(file), MOST_INPUT_BYTES))


def command_input(command: str | Sequence[str], location: str | None, stdin: Callable[[], bytes] | None) -> Input:
    words = (command,) if isinstance(command, str) else tuple(command)
    return replace(_blank("the command", location, stdin), words=words)


def _blank(name: str, location: str | None, stdin: Callable[[], bytes] | None) -> Input:
    return Input(
        name=name,
        location=location and region_name(location),
        include=partial(_included, stdin),
        environment=os.environ.keys(),
        setting=_gcloud_property,
    )


def _gcloud_property(name: str) -> str | None:
    settings = Settings()
    return settings.config_name if name == "active/config_name" else settings.get(name)


def _included(stdin: Callable[[], bytes] | None, name: str) -> Input:
    if name == "-":
        return file_input(stdin() if stdin else b"")
    return file_input(os.path.expanduser(name))  # noqa: PTH111 (never raises)


def locator(session: Session, workspace_region: str | None) -> Callable[[Item], Item]:
    """An app's project and region are its workspace's, which `wb` is asked for once."""
    given = workspace_region and region_name(workspace_region)
    describe = cache(partial(session.workbench, given))

    def locate(item: Item) -> Item:
        workload = item.workload
        if workload and given and not workload.service:
            return replace(item, workload=replace(workload, service=Workspace(region=given)))
        if not (workload and isinstance(app := workload.service, App)):
            return item
        source, region = describe(app.workspace)
        message = "The workspace's region is not known, so the zone was not checked against it."
        doubts = () if region else (note(codes.WORKSPACE_UNKNOWN, message, "Pass --workspace-region REGION."),)
        placed = replace(workload, service=replace(app, region=region))
        return replace(item, workload=placed, project=source.project, findings=item.findings + doubts)

    return locate
