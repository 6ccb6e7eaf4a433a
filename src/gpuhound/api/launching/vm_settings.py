"""Checking a launch's image, subnets and template before any create is spent on them."""

import contextlib
import re
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from gpuhound.cloud.compute import assets
from gpuhound.cloud.source import Source
from gpuhound.model.errors import CloudError, InputError
from gpuhound.model.findings import Option
from gpuhound.model.hardware import series_of
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning, Shape, last_segment
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.patterns import matching_gpus, split_count
from gpuhound.model.vm import DEFAULT_BOOT_DISK_GB, MOST_METADATA_BYTES, TimeLimit, VmSettings
from gpuhound.model.workload import Workload
from gpuhound.services.compute import default_image, plain_vm, subnet_in

_MODEL_FLAGS = {Provisioning.SPOT: "--spot", Provisioning.FLEX_START: "--flex-start"}


class Setup(msgspec.Struct, frozen=True):
    settings: VmSettings
    """With full paths, and a boot disk that the image fits on."""
    search: Search
    """With the disks and the address that every VM takes."""
    ties: tuple[str, ...] = ()
    """Paths of a template and of what it refers to. A regional one holds the VM to its region."""
    template_limit: TimeLimit | None = None

    def reaches(self, region: str) -> bool:
        if any(tied != region for path in self.ties for tied in re.findall(r"regions/([^/]+)/", path)):
            return False
        return not self.settings.subnets or subnet_in(region, self.settings) is not None


def resolve(source: Source, settings: VmSettings, search: Search) -> Setup:
    _check_text(settings)
    settings = _with_regional_subnets(source, _with_image(source, settings))
    plain = plain_vm(settings)
    like = replace(search.like, disks=plain.disks, external_address=plain.external_address)
    setup = Setup(settings, replace(search, like=like))
    return _with_template(source, setup, settings.template) if settings.template else setup


def check_default_images(source: Source, settings: VmSettings, options: Iterable[Option]) -> None:
    """The default size holds every default image, so only a smaller one costs a read."""
    if not settings.image and (settings.boot_disk_gb or DEFAULT_BOOT_DISK_GB) < DEFAULT_BOOT_DISK_GB:
        for image in {default_image(option.shape) for option in options}:
            _least_disk_gb(source, image, settings.boot_disk_gb)


def _check_text(settings: VmSettings) -> None:
    for key, value in settings.labels.items():
        well_formed = (text == text.lower() and re.fullmatch(r"[\w-]{0,63}", text) for text in (key, value))
        if not (key[:1].isalpha() and all(well_formed)):
            advice = "Use up to 63 lower-case letters, digits, _ and -, and start the key with a letter."
            raise InputError(f"{key}={value} is not a valid label.", advice)
    for key, value in settings.metadata.items():
        if len(value.encode(errors="replace")) > MOST_METADATA_BYTES:
            raise InputError(f"The metadata value {key} is over 256 KB, which is the most that Google takes.")
    try:
        msgspec.json.encode(settings)
    except UnicodeError as error:
        raise InputError(f"A setting holds bytes that are not UTF-8 text: {error}.") from None


def _with_image(source: Source, settings: VmSettings) -> VmSettings:
    if not settings.image:
        return settings
    image = _path(settings.image, "images", source)
    least = _least_disk_gb(source, image, settings.boot_disk_gb)
    return replace(settings, image=image, boot_disk_gb=settings.boot_disk_gb or least or DEFAULT_BOOT_DISK_GB)


def _least_disk_gb(source: Source, image: str, wanted: int | None) -> int:
    size: int | None = 0
    if not source.saved:
        with contextlib.suppress(CloudError):  # one may be allowed to use an image but not to read it
            size = assets.image_size_gb(source.compute, image)
    if size is None:
        raise InputError(f"There is no image {image}.", gcloud("compute images list", project=source.project))
    if wanted and wanted < size:
        raise InputError(f"{last_segment(image)} needs a boot disk of at least {size} GB, not {wanted}.")
    return size


def _with_regional_subnets(source: Source, settings: VmSettings) -> VmSettings:
    """Ties a subnet or network that is named for every region to the regions that have it."""
    bare = [name for name in settings.subnets if subnet_in("", VmSettings(subnets=(name,)))]
    if source.saved or not (bare or (settings.network and not settings.subnets)) or "/" in (settings.network or ""):
        return settings
    try:
        listed = assets.list_subnets(source.compute)
    except CloudError:
        return settings
    if listed.unreachable is not None:
        return settings
    network = settings.network or ""
    found = [
        f"{region}={name}"
        for region, owner, name in listed.items
        if name in (bare or [name]) and network in ("", owner)
    ]
    if not found:
        raise InputError(
            f"{source.project} has no subnet {bare[0] if bare else f'in network {network}'}.",
            gcloud("compute networks subnets list", project=source.project),
        )
    if not bare and len({each.partition("=")[0] for each in found}) < len(found):
        return settings  # a region has several, and which one is meant is not ours to guess
    return replace(settings, subnets=(*(name for name in settings.subnets if name not in bare), *found))


def _with_template(source: Source, setup: Setup, reference: str) -> Setup:
    """A request replaces a template's lists whole, so what a flag touches is carried over from it."""
    compute, path = source.live("instance templates"), _path(reference, "instanceTemplates", source)
    properties = assets.find_template(compute, path).properties
    template = properties.workload()
    settings, like, nics = replace(setup.settings, template=path), setup.search.like, properties.network_interfaces
    _check_template(template, settings, like, len(nics))
    if settings.describes_nic:
        settings = replace(settings, external_address=settings.external_address and template.external_address)
        if nics and not (settings.network or settings.subnets):
            settings = replace(
                settings, network=nics[0].network or None, subnets=tuple(filter(None, [nics[0].subnetwork]))
            )
    settings = replace(
        settings,
        labels=settings.labels and properties.labels | settings.labels,
        metadata=settings.metadata and properties.metadata.pairs | settings.metadata,
    )
    machine, gpus = _machine_from(template.shape, setup.search)
    like = replace(
        like,
        template=path,
        shape=replace(template.shape, machine_type=machine, gpu=None, gpu_count=0),
        disks=like.disks if settings.image else template.disks,
        external_address=settings.external_address and template.external_address,
        any_reservation=like.any_reservation and (template.any_reservation or like.reservation is not None),
    )
    subnets = [] if settings.describes_nic else [nic.subnetwork for nic in nics]
    search = replace(setup.search, like=like, gpus=gpus)
    return Setup(settings, search, (path, *subnets), properties.scheduling.time_limit())


def _machine_from(shape: Shape, search: Search) -> tuple[str | None, tuple[str, ...]]:
    """The template's machine type and GPU count stand if it has the one GPU that is asked for, and no flag differs."""
    like, (pattern, count) = search.like, split_count(search.gpus[0])
    open_to_it = len(search.gpus) == 1 and not (like.shape.machine_type or like.reservation)
    gpu = shape.gpu or series_of(shape.machine_type).gpu
    if open_to_it and gpu in matching_gpus(pattern) and count in (None, shape.gpu_count):
        return shape.machine_type, (f"{pattern}:{shape.gpu_count}" if shape.gpu_count else pattern,)
    return like.shape.machine_type, search.gpus


def _check_template(template: Workload, settings: VmSettings, like: Workload, nics: int) -> None:
    if settings.boot_disk_gb and not settings.image:
        raise InputError("A disk size alone would replace the template's image.", "Name the image too.")
    if settings.image and (template.shape.local_ssds or len(template.disks) > 1):
        raise InputError("An image would replace all of the template's disks.", "Set it in the template.")
    if settings.describes_nic and nics > 1:
        raise InputError("A network option would replace all of the template's interfaces.", "Set it in the template.")
    if template.model in _MODEL_FLAGS and template.model is not like.model:
        message = f"The template is for {template.model.label} VMs."
        raise InputError(message, f"Pass {_MODEL_FLAGS[template.model]} if that is what you want.")
    if template.reservation and not like.reservation:
        message = f"The template names the reservation {template.reservation.name}."
        raise InputError(message, f"If it is yours to use, pass --use-reservation {template.reservation}.")


def _path(reference: str, collection: str, source: Source) -> str:
    project, path = assets.split_path(reference, source.project)
    return f"projects/{project}/" + (path if f"/{collection}/" in path else f"global/{collection}/{path}")
