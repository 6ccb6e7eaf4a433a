"""From an option to a VM that is right by construction, for `launch` and for `find --emit gcloud` alike."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from gpuhound.model.findings import Finding, Option, warning
from gpuhound.model.hardware import IMAGES, gpu_facts, series_of
from gpuhound.model.places import region_of
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.vm import DEFAULT_BOOT_DISK_GB, BootDisk, Nic, VmSettings, VmSpec
from gpuhound.model.workload import PREFERRED_DISK, Disk, ReservationRef, Workload
from gpuhound.rules.match import is_attached

FLEX_START_RUN = (timedelta(minutes=10), timedelta(days=7))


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


def default_image(machine_type: str | None) -> str:
    return IMAGES[series_of(machine_type).image]


def blueprint(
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
    own_disk = not settings.template or settings.image or settings.boot_disk_gb
    own_nic = not settings.template or settings.network or settings.subnets or not settings.external_address
    boot_disk = BootDisk(
        settings.image or default_image(shape.machine_type),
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
        attach_gpu=is_attached(shape),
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
        nic=nic if own_nic else None,
        settings=settings,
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
    if shape.gpu.endswith("-vws") or shape.machine_type in series_of(shape.machine_type).fractions:
        needs = "NVIDIA's vGPU (GRID) driver"
    elif gpu_facts(shape.gpu).closed_driver:
        needs = "NVIDIA's proprietary kernel module"
    else:
        return
    message = f"{shape} needs {needs}, which the default image may lack."
    yield warning("image-driver", message, "If nvidia-smi fails, install that driver, or pass --image.")


def split_by_reservation(option: Option, name: str, vms: int) -> Iterator[tuple[Option, tuple[str, ...]]]:
    """One request names one reservation at most. Those that name none come last."""
    names = vm_names(name, vms)
    for path, count in option.named_slots.items():
        ref = ReservationRef.parse(path)
        yield replace(option, reservation=ref.name, reservation_project=ref.project, specific=True), names[:count]
        names = names[count:]
    if names:
        yield replace(option, specific=False) if option.named_slots else option, names
