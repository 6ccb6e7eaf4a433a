"""A launch's settings as its workload, with what its template adds."""

from typing import Any

import msgspec
from msgspec.structs import replace

from gpuhound.cloud.compute import templates
from gpuhound.cloud.compute.vm_properties import WireNic
from gpuhound.cloud.source import Source
from gpuhound.engine.templates import with_template
from gpuhound.model.errors import InputError
from gpuhound.model.hardware import series_of
from gpuhound.model.project.resources import TimeLimit
from gpuhound.model.search import Search
from gpuhound.model.setup import global_path
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.text.names import LABEL_RULE, is_label, resource_name
from gpuhound.model.text.patterns import matching_gpus, split_count
from gpuhound.model.vm import MOST_METADATA_BYTES, VmSettings
from gpuhound.model.workload import Setting, Workload
from gpuhound.services.compute import with_settings

_MODEL_FLAGS = {Provisioning.SPOT: "--spot", Provisioning.FLEX_START: "--flex-start"}


class Setup(msgspec.Struct, frozen=True):
    settings: VmSettings
    """With full paths."""
    search: Search
    template_limit: TimeLimit | None = None


def resolve(source: Source, settings: VmSettings, search: Search) -> Setup:
    _check_text(settings)
    settings = replace(settings, image=settings.image and global_path(settings.image, "images", source.project))
    if settings.template:
        return _with_template(source, settings, search, settings.template)
    return Setup(settings, replace(search, like=with_settings(search.like, settings)))


def as_chosen(settings: VmSettings, like: Workload) -> VmSettings:
    """With what gpuhound chose for the workload: its image's size, and each setting that alone is allowed."""
    if settings.image:
        settings = replace(settings, boot_disk_gb=like.disks[0].size_gb)
    if settings.template:
        return settings
    (nic,), secure_boot = like.vm_setup.nics, like.vm_setup.secure_boot
    return replace(settings, subnets=nic.subnets, external_address=nic.external_address, secure_boot=secure_boot)


def _check_text(settings: VmSettings) -> None:
    for key, value in settings.labels.items():
        if not is_label(key, value):
            raise InputError(f"{key}={value} is not a valid label.", LABEL_RULE)
    for tag in settings.tags:
        resource_name(tag, "a network tag")
    for key, value in settings.metadata.items():
        if len(value.encode(errors="replace")) > MOST_METADATA_BYTES:
            raise InputError(f"The metadata value {key} is over 256 KB, which is the most that Google takes.")
    try:
        msgspec.json.encode(settings)
    except UnicodeError as error:
        raise InputError(f"A setting holds bytes that are not UTF-8 text: {error}.") from None


def _with_template(source: Source, settings: VmSettings, search: Search, reference: str) -> Setup:
    """A request replaces a template's lists whole, so what a flag touches is carried over from it."""
    compute, path = source.live("instance templates"), global_path(reference, "instanceTemplates", source.project)
    found = templates.find_template(compute, path)
    properties = found.properties()
    template = properties.workload()
    settings, like, nics = replace(settings, template=path), search.like, properties.network_interfaces
    _check_template(template, properties, settings, like)
    if settings.describes_nic and nics:
        settings = _with_interface(settings, nics[0], found.whole["networkInterfaces"][0])
    if settings.image and template.disks:
        boot = template.disks[0]
        settings = replace(
            settings,
            boot_disk_gb=settings.boot_disk_gb or (boot.size_gb if boot.sized else None),
            boot_disk_type=settings.boot_disk_type or boot.type,
            kms_key=settings.kms_key or boot.kms_key,
            template_disk=found.whole["disks"][0],
        )
    if (settings.service_account or settings.scopes) and properties.service_accounts:
        account = properties.service_accounts[0]
        settings = replace(
            settings,
            service_account=settings.service_account or account.email or None,
            scopes=settings.scopes or (() if settings.service_account == "none" else tuple(account.scopes)),
        )
    settings = replace(
        settings,
        labels=settings.labels and properties.labels | settings.labels,
        metadata=settings.metadata and properties.metadata.pairs | settings.metadata,
        tags=settings.tags and tuple(dict.fromkeys([*template.vm_setup.tags, *settings.tags])),
    )
    machine, gpus = _machine_from(template.shape, search)
    stated = {
        **dict.fromkeys((Setting.MODEL, Setting.RESERVATION, Setting.MAINTENANCE, Setting.TERMINATION_ACTION), True),
        Setting.DISKS: settings.describes_disks,
        Setting.NETWORK: settings.describes_nic,
        Setting.ACCOUNT: settings.service_account or settings.scopes,
        Setting.SECURE_BOOT: settings.secure_boot,
        Setting.METADATA: settings.metadata,
    }
    own = replace(with_settings(like, settings), stated={setting: 0 for setting, given in stated.items() if given})
    like = replace(
        with_template(own, template),
        template=path,
        shape=replace(template.shape, machine_type=machine, gpu=None, gpu_count=0),
        any_reservation=like.any_reservation and (template.any_reservation or like.reservation is not None),
    )
    return Setup(settings, replace(search, like=like, gpus=gpus), properties.scheduling.time_limit())


def _with_interface(settings: VmSettings, nic: WireNic, whole: dict[str, Any]) -> VmSettings:
    if settings.network or settings.subnets:  # its fixed addresses are of the template's own subnet
        whole = {key: value for key, value in whole.items() if key not in ("networkIP", "ipv6Address")}
    else:
        settings = replace(settings, network=nic.network or None, subnets=tuple(filter(None, [nic.subnetwork])))
    if whole.get("ipv6AccessConfigs") and not settings.external_address:
        raise InputError("<--no-address> would leave the template's external IPv6 address.", "Set it in the template.")
    return replace(
        settings,
        external_address=settings.external_address and bool(nic.access_configs),
        nic_type=nic.nic_type,
        template_nic=whole,
    )


def _machine_from(shape: Shape, search: Search) -> tuple[str | None, tuple[str, ...]]:
    """The template's machine type and GPU count stand if it has the one GPU that is asked for, and no flag differs."""
    like, (pattern, count) = search.like, split_count(search.gpus[0])
    open_to_it = len(search.gpus) == 1 and not (like.shape.machine_type or like.reservation)
    gpu = shape.gpu or series_of(shape.machine_type).gpu
    if open_to_it and gpu in matching_gpus(pattern) and count in (None, shape.gpu_count):
        return shape.machine_type, (f"{pattern}:{shape.gpu_count}" if shape.gpu_count else pattern,)
    return like.shape.machine_type, search.gpus


def _check_template(
    template: Workload, properties: templates.TemplateProperties, settings: VmSettings, like: Workload
) -> None:
    if settings.describes_disks and not settings.image:
        raise InputError("A disk option alone would replace the template's image.", "Name the image too.")
    if settings.image and len(properties.disks) > 1:
        raise InputError("An image would replace all of the template's disks.", "Set it in the template.")
    if settings.describes_nic and len(properties.network_interfaces) > 1:
        raise InputError("A network option would replace all of the template's interfaces.", "Set it in the template.")
    if template.model in _MODEL_FLAGS and template.model is not like.model:
        message = f"The template is for {template.model.label} VMs."
        raise InputError(message, f"Pass {_MODEL_FLAGS[template.model]} if that is what you want.")
    if template.reservation and not like.reservation:
        message = f"The template names the reservation {template.reservation.name}."
        raise InputError(message, f"If it is yours to use, pass <--use-reservation {template.reservation}>.")
