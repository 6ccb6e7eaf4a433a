"""From an option to a VM that is right by construction, for `launch` and for `find --emit gcloud` alike."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from gpuhound.engine.reservations.match import is_attached
from gpuhound.model import codes
from gpuhound.model.findings import Finding, Option, note, warning
from gpuhound.model.hardware import gpu_facts, series_of
from gpuhound.model.places import region_of
from gpuhound.model.setup import DEFAULT_ACCOUNT, VmSetup
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.vm import DEFAULT_BOOT_DISK_GB, BootDisk, VmSettings, VmSpec, default_image
from gpuhound.model.workload import PREFERRED_DISK, PREFERRED_IMAGE, Disk, Purpose, ReservationRef, Workload

# Google's images come with NVIDIA's open kernel modules. Branch 580 is the last for the GPUs that those do not drive.
CLOSED_DRIVER_SCRIPT = (
    "nvidia-smi || { apt-get update && DEBIAN_FRONTEND=noninteractive apt-get -y -o DPkg::Lock::Timeout=600 install "
    "linux-headers-$(uname -r) nvidia-driver-580-server && modprobe nvidia; }"
)


def plain_vm() -> Workload:
    """What a VM takes beside its machine, when nothing else is said of it."""
    disks = (Disk(DEFAULT_BOOT_DISK_GB, PREFERRED_DISK, boot=True),)
    return Workload(disks=disks, termination_action="STOP", time_limited=True, purpose=Purpose.SEARCH)


def with_settings(workload: Workload, settings: VmSettings) -> Workload:
    boot = Disk(
        settings.boot_disk_gb or DEFAULT_BOOT_DISK_GB,
        settings.boot_disk_type,
        boot=True,
        image=settings.image or PREFERRED_IMAGE,
        sized=bool(settings.boot_disk_gb or not settings.image),
    )
    setup = VmSetup(
        nics=(settings.nic,),
        existing_disks=settings.existing_disks,
        service_account=None if settings.service_account == "none" else settings.service_account or DEFAULT_ACCOUNT,
        secure_boot=settings.secure_boot,
        metadata=settings.metadata,
        labels=settings.labels,
        tags=settings.tags,
    )
    disks = (
        replace(each, type=each.type or PREFERRED_DISK, kms_key=settings.kms_key)
        for each in (boot, *settings.data_disks)
    )
    return replace(workload, disks=tuple(disks), setup=setup, external_address=settings.external_address)


def with_placing_settings(workload: Workload, settings: VmSettings) -> Workload:
    """Only those that decide where it can run: its subnet, and the quota of its disks. The rest take many reads."""
    disks = tuple(replace(disk, image=None) for disk in with_settings(workload, settings).disks)
    return replace(workload, disks=disks, setup=VmSetup(nics=(settings.nic,), service_account=None, partial=True))


def settings_of(workload: Workload) -> VmSettings:
    """The reverse of `with_settings`."""
    if not (setup := workload.setup):
        return VmSettings(external_address=workload.external_address)
    (boot, *data), (nic,) = workload.disks, setup.nics
    return VmSettings(
        image=None if boot.image == PREFERRED_IMAGE else boot.image,
        boot_disk_gb=boot.size_gb,
        boot_disk_type=boot.type,
        kms_key=boot.kms_key,
        data_disks=tuple(data),
        existing_disks=setup.existing_disks,
        secure_boot=setup.secure_boot,
        tags=setup.tags,
        network=nic.network,
        subnets=nic.subnets,
        external_address=nic.external_address,
        service_account=setup.service_account or "none",
        labels=setup.labels,
        metadata=setup.metadata,
    )


def vm_names(name: str, vms: int) -> tuple[str, ...]:
    return (name,) if vms == 1 else tuple(f"{name}-{number}" for number in range(1, vms + 1))


def vm_spec(
    option: Option,
    names: tuple[str, ...],
    settings: VmSettings,
    *,
    any_reservation: bool = True,
    run_for: timedelta | None = None,
    until: datetime | None = None,
    queue_for: timedelta = timedelta(0),
) -> VmSpec:
    shape, model = option.shape, option.provisioning_model
    series = series_of(shape.machine_type)
    timed = bool(run_for or until)
    stops = timed or model is not Provisioning.STANDARD
    own_disk = not settings.template or settings.image

    def disk_type(asked: str | None) -> str | None:
        return next(iter(series.disks), None) if asked in (None, PREFERRED_DISK) else asked

    boot_disk = BootDisk(
        settings.image or default_image(shape, secure_boot=settings.secure_boot),
        settings.boot_disk_gb or DEFAULT_BOOT_DISK_GB,
        disk_type(settings.boot_disk_type),
    )
    nic = replace(settings.nic.in_region(region_of(option.zone)) or settings.nic, type=series.nic)
    return VmSpec(
        project=option.project,
        zone=option.zone,
        names=names,
        shape=shape,
        attach_gpu=is_attached(shape) or bool(settings.template),  # else the template's GPUs would stay
        model=model,
        reservation=option.target,
        any_reservation=any_reservation and not model.preemptible,
        termination_action="STOP" if stops else None,
        run_for=run_for,
        until=until,
        discard_local_ssd=(timed or model is Provisioning.RESERVATION_BOUND)
        and bool(series.bundled_ssd or shape.local_ssds),
        queue_for=queue_for if model is Provisioning.FLEX_START else None,
        boot_disk=boot_disk if own_disk else None,
        data_disks=tuple(replace(disk, type=disk_type(disk.type)) for disk in settings.data_disks),
        nic=nic if not settings.template or settings.describes_nic else None,
        settings=replace(settings, metadata=settings.metadata | _driver_script(shape, settings)),
    )


def driver_findings(shape: Shape, settings: VmSettings) -> Iterator[Finding]:
    if settings.image or settings.template or not shape.gpu:
        return
    if _driver_script(shape, settings):
        message = f"{shape} needs NVIDIA's proprietary driver, which a script installs on first boot."
        yield note(
            codes.IMAGE_DRIVER, message, "Allow a few minutes and a route to Ubuntu's packages, or pass --image."
        )
    elif _needs_grid(shape) or gpu_facts(shape.gpu).closed_driver:
        driver = "vGPU (GRID)" if _needs_grid(shape) else "proprietary"
        message = f"{shape} needs NVIDIA's {driver} driver, which the default image may lack."
        yield warning(codes.IMAGE_DRIVER, message, "If nvidia-smi fails, install that driver, or pass --image.")


def _needs_grid(shape: Shape) -> bool:
    return (shape.gpu or "").endswith("-vws") or shape.machine_type in series_of(shape.machine_type).fractions


def _driver_script(shape: Shape, settings: VmSettings) -> dict[str, str]:
    """Metadata that fixes the default image's driver, under a key that the user has left free."""
    if settings.image or settings.template or _needs_grid(shape) or not gpu_facts(shape.gpu).closed_driver:
        return {}
    if not any(key.startswith("startup-script") for key in settings.metadata):
        return {"startup-script": CLOSED_DRIVER_SCRIPT}
    return {} if "user-data" in settings.metadata else {"user-data": f"#!/bin/sh\n{CLOSED_DRIVER_SCRIPT}\n"}


def split_by_reservation(option: Option, name: str, vms: int) -> Iterator[tuple[Option, tuple[str, ...]]]:
    """One request names one reservation at most. Those that name none come last."""
    names = vm_names(name, vms)
    if option.provisioning_model is Provisioning.FLEX_START:  # gcloud's `bulk create` lacks this model
        yield from ((option, (each,)) for each in names)
        return
    for path, count in option.named_slots.items():
        ref = ReservationRef.parse(path)
        yield replace(option, reservation=ref.name, reservation_project=ref.project, specific=True), names[:count]
        names = names[count:]
    if names:
        yield replace(option, specific=False) if option.named_slots else option, names


def emitted_specs(option: Option, workload: Workload, name: str) -> Iterator[VmSpec]:
    """The requests that `find --emit` writes out. A flex-start VM gets a day."""
    run_for = timedelta(days=1) if option.provisioning_model is Provisioning.FLEX_START else None
    for part, names in split_by_reservation(option, name, workload.vms):
        yield vm_spec(part, names, settings_of(workload), any_reservation=workload.any_reservation, run_for=run_for)
