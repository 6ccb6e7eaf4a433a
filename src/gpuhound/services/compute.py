"""From an option to a VM that is right by construction, for `launch` and for `find --emit gcloud` alike."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from gpuhound.engine.reservations.match import is_attached
from gpuhound.model import codes
from gpuhound.model.findings import Finding, Option, note, warning
from gpuhound.model.hardware import IMAGES, gpu_facts, series_of
from gpuhound.model.places import region_of
from gpuhound.model.setup import Nic
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.vm import DEFAULT_BOOT_DISK_GB, BootDisk, VmSettings, VmSpec
from gpuhound.model.workload import PREFERRED_DISK, Disk, ReservationRef, Workload

FLEX_START_RUN = (timedelta(minutes=10), timedelta(days=7))
# Google's images come with NVIDIA's open kernel modules. Branch 580 is the last for the GPUs that those do not drive.
CLOSED_DRIVER_SCRIPT = (
    "nvidia-smi || { apt-get update && DEBIAN_FRONTEND=noninteractive apt-get -y -o DPkg::Lock::Timeout=600 install "
    "linux-headers-$(uname -r) nvidia-driver-580-server && modprobe nvidia; }"
)


def plain_vm(settings: VmSettings) -> Workload:
    """What such a VM takes beside its machine. The type of its boot disk follows the series."""
    disk = Disk(settings.boot_disk_gb or DEFAULT_BOOT_DISK_GB, PREFERRED_DISK, boot=True)
    return Workload(
        disks=(disk,),
        external_address=settings.external_address,
        termination_action="STOP",
        time_limited=True,
    )


def vm_names(name: str, vms: int) -> tuple[str, ...]:
    return (name,) if vms == 1 else tuple(f"{name}-{number}" for number in range(1, vms + 1))


def default_image(shape: Shape) -> str:
    """Where the driver may have to be replaced, the image whose driver is a package."""
    return IMAGES["ubuntu" if gpu_facts(shape.gpu).closed_driver else series_of(shape.machine_type).image]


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
    boot_disk = BootDisk(
        settings.image or default_image(shape),
        settings.boot_disk_gb or DEFAULT_BOOT_DISK_GB,
        series.disks[0] if series.disks else None,
    )
    subnet = subnet_in(region_of(option.zone), settings)
    nic = Nic(network=settings.network, subnet=subnet, type=series.nic, external_address=settings.external_address)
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
        nic=nic if not settings.template or settings.describes_nic else None,
        settings=replace(settings, metadata=settings.metadata | _driver_script(shape, settings)),
    )


def subnet_in(region: str, settings: VmSettings) -> str | None:
    """One that is tied to the region comes before one that is named for all."""
    for subnet in settings.subnets:
        if subnet.startswith(f"{region}=") or f"regions/{region}/" in subnet:
            return subnet.removeprefix(f"{region}=")
    return next((subnet for subnet in settings.subnets if "=" not in subnet and "/" not in subnet), None)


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
    """Metadata that mends the default image's driver, under a key that the user has left free."""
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
