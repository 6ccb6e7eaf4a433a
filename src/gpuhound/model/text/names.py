"""Names and numbers that users give, checked before they reach a URL, a filter or a command."""

import re

from gpuhound.model.errors import InputError
from gpuhound.model.text.commands import gcloud

NAME_RULE = "Use up to 63 lower-case letters, digits and hyphens; start with a letter and do not end with a hyphen."
LABEL_RULE = "Use up to 63 lower-case letters, digits, _ and -, and start the key with a letter."
MOST_VMS = 5000
NEW_NAME = "gpu-vm"
"""What a printed command calls the thing that it makes."""


def is_resource_name(name: str) -> bool:
    return bool(re.fullmatch(r"[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?", name))


def is_label(key: str, value: str) -> bool:
    return key[:1].isalpha() and all(
        text == text.lower() and re.fullmatch(r"[\w-]{0,63}", text) for text in (key, value)
    )


def resource_name(name: str, what: str) -> str:
    if not is_resource_name(name):
        raise InputError(f"{name!r} is not a valid name for {what}.", NAME_RULE)
    return name


def project_id(project: str) -> str:
    if not re.fullmatch(r"(?:[a-z][a-z0-9.-]{0,99}:)?[a-z0-9][a-z0-9-]{0,62}", project):
        raise InputError(f"{project!r} is not a project id.", gcloud("projects list", project=None))
    return project


def region_name(region: str) -> str:
    if not re.fullmatch(r"[a-z]+-[a-z]+[0-9]+", name := region.strip().lower()):
        raise InputError(f"{region!r} is not the name of a region, such as us-central1.")
    return name


def vm_count(vms: int) -> int:
    if not 1 <= vms <= MOST_VMS:
        raise InputError(f"The number of VMs is from 1 to {MOST_VMS}, not {vms}.")
    return vms


def machine_name(machine_type: str | None) -> str | None:
    if machine_type is None:
        return None
    if not re.fullmatch(r"[a-z][a-z0-9]*(?:-[a-z0-9]+){1,6}", name := machine_type.strip().lower()):
        raise InputError(f"{machine_type!r} is not the name of a machine type, such as g2-standard-8.")
    return name
