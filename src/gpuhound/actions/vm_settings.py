"""Checking a launch's image, template and network before any create is spent on them."""

import contextlib
import re

from msgspec.structs import replace

from gpuhound.cloud import instances
from gpuhound.cloud.source import Source
from gpuhound.model.errors import CloudError, InputError
from gpuhound.model.shape import last_segment
from gpuhound.model.vm import DEFAULT_BOOT_DISK_GB, MOST_METADATA_BYTES, VmSettings
from gpuhound.model.workload import Workload
from gpuhound.rules.blueprint import plain_vm, subnet_in


def checked_settings(source: Source, settings: VmSettings) -> VmSettings:
    """With the image and template as full paths, and a boot disk that the image fits on."""
    for key, value in settings.labels.items():
        if not key[:1].isalpha() or not all(
            text == text.lower() and re.fullmatch(r"[\w-]{0,63}", text) for text in (key, value)
        ):
            raise InputError(
                f"{key}={value} is not a valid label.", "Use up to 63 lower-case letters, digits, _ and -."
            )
    for key, value in settings.metadata.items():
        if len(value.encode(errors="replace")) > MOST_METADATA_BYTES:
            raise InputError(f"The metadata value {key} is over 256 KB, which is the most that Google takes.")
    if settings.template:
        settings = replace(settings, template=_path(settings.template, "instanceTemplates", source))
    if not settings.image:
        return settings
    image, wanted = _path(settings.image, "images", source), settings.boot_disk_gb
    size: int | None = 0
    if not source.saved:
        with contextlib.suppress(CloudError):  # one may be allowed to use an image but not to read it
            size = instances.image_size_gb(source.compute, image)
    if size is None:
        raise InputError(f"There is no image {image}.", "gcloud compute images list")
    if wanted and wanted < size:
        raise InputError(f"The image needs a boot disk of at least {size} GB, not {wanted}.")
    return replace(settings, image=image, boot_disk_gb=wanted or size or DEFAULT_BOOT_DISK_GB)


def base_workload(source: Source, settings: VmSettings) -> Workload:
    """What every VM of the launch takes, whatever its machine."""
    plain = plain_vm(settings)
    if not settings.template:
        return plain
    template = instances.read_template(source.live("instance templates"), settings.template)
    own_disk = settings.image or settings.boot_disk_gb
    if own_disk and (template.shape.local_ssds or len(template.disks) > 1):
        raise InputError("An image or disk size would replace all of the template's disks.", "Set it in the template.")
    return replace(
        plain,
        template=settings.template,
        shape=replace(template.shape, machine_type=None, gpu=None, gpu_count=0),
        disks=plain.disks if own_disk else template.disks,
        external_address=settings.external_address and template.external_address,
    )


def regional_subnets(source: Source, settings: VmSettings) -> VmSettings:
    """Ties a subnet or network that is named for every region to the regions that have it."""
    bare = [name for name in settings.subnets if subnet_in("", VmSettings(subnets=(name,)))]
    if source.saved or not (bare or (settings.network and not settings.subnets)) or "/" in (settings.network or ""):
        return settings
    try:
        listed = instances.list_subnets(source.compute)
    except CloudError:
        return settings
    if listed.unreachable is not None:
        return settings
    network = last_segment(settings.network or "")
    found = [
        f"{region}={name}"
        for region, owner, name in listed.items
        if name in (bare or [name]) and network in ("", owner)
    ]
    if not found:
        raise InputError(
            f"{source.project} has no subnet {bare[0] if bare else f'in network {network}'}.",
            "gcloud compute networks subnets list",
        )
    if not bare and len({each.partition("=")[0] for each in found}) < len(found):
        return settings  # a region has several, and which one is meant is not ours to guess
    return replace(settings, subnets=(*(name for name in settings.subnets if name not in bare), *found))


def reaches(region: str, settings: VmSettings) -> bool:
    template_region = re.search(r"regions/([^/]+)/", settings.template or "")
    if template_region and template_region[1] != region:
        return False
    return not settings.subnets or subnet_in(region, settings) is not None


def _path(reference: str, collection: str, source: Source) -> str:
    project, path = instances.split_path(reference, source.project)
    return f"projects/{project}/" + (path if f"/{collection}/" in path else f"global/{collection}/{path}")
