"""How a VM that is there already differs from what a launch asks for."""

from collections.abc import Iterator
from datetime import timedelta
from fnmatch import fnmatchcase

from gpuhound.api.launching.vm_order import Timing, VmOrder
from gpuhound.cloud.compute.changing.vm_requests import scope_urls
from gpuhound.model.places import region_of
from gpuhound.model.shape import Provisioning, last_segment
from gpuhound.model.text.patterns import split_count
from gpuhound.model.text.words import some
from gpuhound.model.vm import VmDetail, VmSettings

# A run time counts from the start, which comes some minutes after it was worked out from an end time.
_START_DELAY = timedelta(minutes=10)


def differences(order: VmOrder, vm: VmDetail) -> list[str]:
    """Each is the end of a sentence about the VM. A setting that the command leaves out is not compared."""
    return [*_hardware(order, vm), *_end(order, vm), *_settings(order.given or order.settings, vm)]


def _hardware(order: VmOrder, vm: VmDetail) -> Iterator[str]:
    like, shape = order.search.like, order.complete(vm.shape)
    wanted = map(split_count, order.search.gpus)
    right_gpu = any(shape.gpu == gpu and count in (None, shape.gpu_count) for gpu, count in wanted)
    if not right_gpu or like.shape.machine_type not in (None, shape.machine_type):
        yield f"is {shape}"
    if vm.model is not like.model and (vm.model.preemptible or like.model.preemptible):
        yield f"is {vm.model.label}"
    held = vm.consumes or vm.targets
    if like.reservation and not (held and fnmatchcase(held.name, like.reservation.name)):
        yield f"is outside {like.reservation.name}"
    if held and not (like.any_reservation or like.reservation):
        yield f"is in reservation {held.name}"
    if not like.places.allows(vm.zone):
        yield f"is outside {like.places}"


def _end(order: VmOrder, vm: VmDetail) -> Iterator[str]:
    wanted = order.limit
    if vm.limit is None:
        if wanted.limited:
            yield "has no time limit"
        return
    actual = Timing.of(vm.limit)
    if order.timing.keep and vm.model is not Provisioning.RESERVATION_BOUND:
        yield "has a time limit"
    elif wanted.limited and not _end_alike(actual, wanted, vm):
        yield f"ends {actual.when}, not {wanted.when}"


def _end_alike(actual: Timing, wanted: Timing, vm: VmDetail) -> bool:
    start = vm.started_at or vm.created_at
    ours, theirs = (start and each.end(start) for each in (actual, wanted))
    slack = timedelta(minutes=1) if bool(actual.until) == bool(wanted.until) else _START_DELAY
    return bool(ours and theirs and abs(ours - theirs) <= slack)


def _settings(settings: VmSettings, vm: VmDetail) -> Iterator[str]:
    nic = settings.nic.in_region(region_of(vm.zone))
    if vm.external_address and not settings.external_address:
        yield "has an external address"
    if settings.boot_disk_gb and vm.boot_disk_gb < settings.boot_disk_gb:
        yield f"has a boot disk of {vm.boot_disk_gb} GB"
    if settings.network and last_segment(settings.network) != vm.network:
        yield f"is in network {vm.network}"
    elif settings.subnets and last_segment((nic and nic.subnet) or "") != vm.subnet:
        yield f"is in subnet {vm.subnet}"
    account = vm.service_account or "none"
    usual = account.endswith("-compute@developer.gserviceaccount.com")
    if settings.service_account not in (None, account, "default" if usual else account):
        yield f"runs as {account}" if vm.service_account else "has no service account"
    elif settings.scopes and scope_urls(settings.scopes) != vm.scopes:
        yield "has other scopes"
    if lacking := [f"{key}={value}" for key, value in settings.labels.items() if vm.labels.get(key) != value]:
        yield f"lacks the label {some(lacking)}"
