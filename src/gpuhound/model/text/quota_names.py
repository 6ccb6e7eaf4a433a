"""Google's quota metrics in ordinary words."""

import re

_KINDS = {
    "GPUS": "GPU",
    "CPUS": "CPU",
    "LOCAL_SSD": "local SSD",
    "SSD_TOTAL": "SSD disk",
    "DISK": "disk",
    "ADDRESSES": "IP address",
    "INSTANCES": "VM",
}


def quota_name(metric: str | None, family: str | None = None) -> str:
    """Such as "L4 quota" or "Spot CPU quota"; plain "quota" for a metric that is not known."""
    metric = metric or ""
    kind = next((word for part, word in _KINDS.items() if part in metric), "")
    if kind == "GPU" and (gpu := re.search(r"NVIDIA_(\w+?)(?:_GPUS)?$", family or metric)):
        kind = gpu[1].replace("_", " ")
    spot = "Spot" if metric.startswith("PREEMPTIBLE") else ""
    return " ".join(filter(None, [spot, kind, "quota"]))
