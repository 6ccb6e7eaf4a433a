"""A VM as the gcloud command that creates it."""

from gpuhound.model import codes
from gpuhound.model.places import region_of
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.times import duration_text
from gpuhound.model.vm import VmSpec


def emit_command(spec: VmSpec) -> list[str]:
    """Describes the place, machine, disk, driver and purchase. Network and account are left to gcloud's defaults."""
    shape = spec.shape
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
        "on-host-maintenance" if bulk else codes.MAINTENANCE_POLICY: "TERMINATE",
        "provisioning-model": spec.model.value if spec.model is not Provisioning.STANDARD else None,
        "instance-termination-action": spec.termination_action,
        "max-run-duration": spec.run_for and duration_text(spec.run_for),
        "discard-local-ssds-at-termination-timestamp": "true" if spec.discard_local_ssd else None,
        "reservation-affinity": "specific" if spec.reservation else None if spec.any_reservation else "none",
        "reservation": spec.reservation,
        "metadata": ",".join(map("=".join, spec.settings.metadata.items())),
        "network-interface": f"nic-type={spec.nic.type}" if spec.nic and spec.nic.type else None,
    }
    if boot := spec.boot_disk:
        path = boot.image.split("/")
        flags |= {
            "image-project": path[1],
            "image-family" if path[-2] == "family" else "image": path[-1],
            "boot-disk-size": f"{boot.size_gb}GB",
            "boot-disk-type": boot.type,
        }
    words = [f"--{name}={value}" for name, value in flags.items() if value]
    ssds = [f"--local-ssd=interface={shape.local_ssd_interface}"] * shape.local_ssds
    return ["gcloud", "compute", "instances", *verb, *words, *ssds]
