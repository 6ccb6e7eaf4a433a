"""Public and custom images, and which of them a machine can boot."""

import re
from functools import cache

from fakecloud import catalog
from fakecloud.catalog import Machine
from fakecloud.engine import hardware
from fakecloud.engine.assets import Image
from fakecloud.errors import ApiError, invalid, not_found
from fakecloud.world import ProjectState, World

FIELD = "resource.disks[0].initializeParams.sourceImage"
URL = r"(?:projects/([^/]+)/)?(?:(global/images/family|zones/[^/]+/imageFamilyViews)|global/images)/([^/]+)$"
BUILDS = {None: "20261201", "DEPRECATED": "20260301", "OBSOLETE": "20240601"}


@cache
def _public(project: str) -> list[Image]:
    row = catalog.data("images").get(project, {})
    return [
        Image(
            project,
            f"{family}-v{build}",
            family,
            row["size_gb"],
            "ARM64" if "arm64" in family else "X86_64",
            state=state,
        )
        for state, build in BUILDS.items()
        for family in row.get((state or "current").lower(), ())
    ]


def of(world: World, project: str) -> list[Image]:
    """Newest first."""
    owner = world.find(project)
    if not owner and not _public(project):
        raise not_found(f"projects/{project}")
    return [*(reversed(owner.images) if owner else ()), *_public(project)]


def find(world: World, project: str, name: str, family: bool) -> Image:
    """A family stands for its newest image that is not deprecated."""
    for candidate in of(world, project):
        if (candidate.family == name and not candidate.state) if family else candidate.name == name:
            return candidate
    raise not_found(f"projects/{project}/global/images/{'family/' * family}{name}")


def source(project: ProjectState, url: str) -> Image:
    """The image that a new disk is made from."""
    parts = re.search(URL, url)
    if not parts:
        raise invalid(FIELD, url, "The URL is malformed.")
    image = find(project.world, parts[1] or project.id, parts[3], bool(parts[2]))
    if image.state in ("OBSOLETE", "DELETED"):
        raise ApiError(400, f"The resource '{image.path}' is obsolete. New uses are not allowed.")
    return image


def require_bootable(image: Image, machine: Machine, nic_type: str | None, secure_boot: bool) -> None:
    own = "ARM64" if machine.series in hardware.ARM else "X86_64"
    if image.architecture not in (None, own):
        why = (
            f"Requested boot disk architecture ({image.architecture}) is not compatible with "
            f"machine type architecture ({own})."
        )
        raise invalid(FIELD, image.path, why)
    if "GVNIC" in (nic_type, hardware.series(machine).nic) and "GVNIC" not in image.features:
        why = "NetworkInterface NicType can only be set to GVNIC on instances with GVNIC GuestOsFeature."
        raise invalid("resource.networkInterfaces[0].nicType", "GVNIC", why)
    if secure_boot and "UEFI_COMPATIBLE" not in image.features:
        why = "Shielded VM Config can only be set when using a UEFI-compatible disk."
        raise invalid("resource.shieldedInstanceConfig", "", why)
