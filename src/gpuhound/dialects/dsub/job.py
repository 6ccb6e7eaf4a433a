"""The Batch job that dsub makes of its flags, as far as that bears on a verdict."""

import math
import re
from typing import Any

from gpuhound.dialects.dsub.flags import lists, values
from gpuhound.dialects.syntax.common import excerpt
from gpuhound.dialects.syntax.flags import Flags
from gpuhound.model.errors import InputError
from gpuhound.model.workload import SKIP_QUOTA_LABEL

DEFAULT_REGION = "us-central1"
DISK_TYPE = "pd-standard"
BOOT_DISK_GB, DATA_DISK_GB = 30, 200


def region(flags: Flags) -> str:
    return flags.text("--location") or DEFAULT_REGION


def batch_job(flags: Flags) -> dict[str, Any]:
    """Each task is a job of its own."""
    gpu, drivers = flags.text("--accelerator-type"), flags.choice(("TRUE", "FALSE"), "--install-gpu-drivers")
    image = flags.value("--boot-disk-image") or ("batch-debian" if gpu and gpu.startswith("nvidia") else None)
    boot_gb = max(flags.count("--boot-disk-size") or 0, BOOT_DISK_GB)
    data = {"type": flags.text("--disk-type") or DISK_TYPE, "sizeGb": flags.count("--disk-size") or DATA_DISK_GB}
    policy = {
        "machineType": flags.text("--machine-type") or _machine(flags),
        "provisioningModel": "SPOT" if spot_attempts(flags) else "STANDARD",
        "accelerators": [{"type": gpu, "count": flags.count("--accelerator-count") or 0}] if gpu else [],
        "bootDisk": {"type": DISK_TYPE, "sizeGb": boot_gb, "image": image},
        "disks": [{"newDisk": data}],
    }
    places = [f"{kind}/{name}" for kind in ("regions", "zones") for name in values(flags, f"--{kind}")]
    nic = {
        "network": flags.value("--network"),
        "subnetwork": flags.value("--subnetwork"),
        "noExternalIpAddress": flags.switch("--use-private-address"),
    }
    labels = dict(label.partition("=")[::2] for each in lists(flags, "--label") for label in each)
    return {
        "taskGroups": [{"taskCount": 1, "taskCountPerNode": 1}],
        "allocationPolicy": {
            "instances": [{"policy": policy, "installGpuDrivers": drivers == "TRUE" if drivers else bool(gpu)}],
            "location": {"allowedLocations": places or [f"regions/{region(flags)}"]},
            "network": {"networkInterfaces": [nic]},
            "serviceAccount": {"email": flags.value("--service-account")},
        },
        "labels": {name: value for name, value in labels.items() if name == SKIP_QUOTA_LABEL},
    }


def spot_attempts(flags: Flags) -> float:
    flag = flags.last("--preemptible")
    return 0 if not flag else (flags.count("--preemptible") or 0) if flag.value else math.inf


def _machine(flags: Flags) -> str:
    """A custom N1 has one vCPU or an even number, and 0.9 to 6.5 GB for each in steps of 256 MB."""
    cores, written = flags.count("--min-cores"), flags.text("--min-ram") or "0"
    if not re.fullmatch(r"[0-9]{1,6}(?:\.[0-9]*)?|\.[0-9]+", written):
        raise InputError(f"--min-ram needs a number of GB, not {excerpt(written)}.")
    if not (cores or float(written)):
        return "n1-standard-1"
    steps = math.ceil((float(written) or 3.75) * 4)
    vcpus = max(cores or 1, math.ceil(steps / 4 / 6.5))
    vcpus += vcpus % 2 if vcpus > 1 else 0
    return f"custom-{vcpus}-{256 * max(steps, math.ceil(0.9 * 4 * vcpus))}"
