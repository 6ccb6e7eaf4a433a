"""A VM as the gcloud command that creates it."""

from gpuhound.model.places import region_of
from gpuhound.model.setup import DEFAULT_ACCOUNT, Nic
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.times import duration_text
from gpuhound.model.vm import VmSpec


def emit_command(spec: VmSpec) -> list[str]:
    """What is gcloud's default is left out."""
    shape, settings = spec.shape, spec.settings
    verb = ["create", *spec.names]
    if bulk := len(spec.names) > 1:
        names, count = ",".join(spec.names), len(spec.names)
        verb = ["bulk", "create", f"--predefined-names={names}", f"--count={count}", f"--min-count={count}"]
    policy = f"projects/{spec.project}/regions/{region_of(spec.zone)}/resourcePolicies/{shape.placement}"
    flags = {
        "project": spec.project,
        "zone": spec.zone,
        "machine-type": shape.machine_type,
        "accelerator": f"type={shape.gpu},count={shape.gpu_count}" if spec.attach_gpu else None,
        "min-cpu-platform": shape.min_cpu_platform,
        "resource-policies": policy if shape.placement else None,
        "on-host-maintenance" if bulk else "maintenance-policy": "TERMINATE",
        "provisioning-model": spec.model.value if spec.model is not Provisioning.STANDARD else None,
        "instance-termination-action": spec.termination_action,
        "max-run-duration": spec.run_for and duration_text(spec.run_for),
        "discard-local-ssds-at-termination-timestamp": "true" if spec.discard_local_ssd else None,
        "reservation-affinity": "specific" if spec.reservation else None if spec.any_reservation else "none",
        "reservation": spec.reservation,
        "metadata": _dictionary(settings.metadata),
        **_interface(spec.nic or Nic()),
        "tags": ",".join(settings.tags),
        "labels": _dictionary(settings.labels),
        "shielded-secure-boot": settings.secure_boot,
        "service-account": settings.service_account not in (DEFAULT_ACCOUNT, "none") and settings.service_account,
        "no-service-account": settings.service_account == "none",
        "no-scopes": settings.service_account == "none",
    }
    if boot := spec.boot_disk:
        path = boot.image.split("/")
        flags |= {
            "image-project": path[1],
            "image-family" if path[-2] == "family" else "image": path[-1],
            "boot-disk-size": f"{boot.size_gb}GB",
            "boot-disk-type": boot.type,
            "boot-disk-kms-key": settings.kms_key,
        }
    words = [f"--{name}" if value is True else f"--{name}={value}" for name, value in flags.items() if value]
    for disk in spec.data_disks:
        words.append(
            "--create-disk="
            + _pairs({"size": f"{disk.size_gb}GB", "type": disk.type, "name": disk.name, "kms-key": settings.kms_key})
        )
    words += (
        "--disk=" + _pairs({"name": disk.source, "mode": disk.read_only and "ro"}) for disk in settings.existing_disks
    )
    ssds = [f"--local-ssd=interface={shape.local_ssd_interface}"] * shape.local_ssds
    return ["gcloud", "compute", "instances", *verb, *words, *ssds]


def _interface(nic: Nic) -> dict[str, object]:
    """Only --network-interface sets a type, and it rules out the separate flags."""
    flags: dict[str, object] = {"network": nic.network, "subnet": nic.subnet, "no-address": not nic.external_address}
    return {"network-interface": _pairs({"nic-type": nic.type, **flags})} if nic.type else flags


def _dictionary(values: dict[str, str]) -> str:
    """Where a value has a comma, gcloud is told of another delimiter."""
    pairs = list(map("=".join, values.items()))
    if "," not in (text := "".join(pairs)):
        return ",".join(pairs)
    delimiter = next(f"~{number}~" for number in range(len(text)) if f"~{number}" not in text)
    return f"^{delimiter}^{delimiter.join(pairs)}"


def _pairs(values: dict[str, object]) -> str:
    return ",".join(key if value is True else f"{key}={value}" for key, value in values.items() if value)
