"""Google's quota metrics in ordinary words."""

import re

from gpuhound.model.project.vertex_quota import TRAINING

_KINDS = {
    "GPUS": "GPU",
    "CPUS": "CPU",
    "LOCAL_SSD": "local SSD",
    "SSD_TOTAL": "SSD disk",
    "DISK": "disk",
    "ADDRESSES": "IP address",
    "INSTANCES": "VM",
}


def quota_name(metric: str | None, *families: str | None) -> str:
    """Such as "L4 quota" or "Spot CPU quota"; plain "quota" for a metric that is not known."""
    metric = metric or ""
    if metric.startswith(TRAINING):
        return f"Vertex AI {quota_name(metric.removeprefix(f'{TRAINING}_').upper())}"
    kind = next((word for part, word in _KINDS.items() if part in metric), "")
    gpus = [re.search(r"NVIDIA_(\w+?)(?:_GPUS)?$", each or metric) for each in families or [None]]
    if kind == "GPU":
        kind = " or ".join(gpu[1].replace("_", " ") for gpu in gpus if gpu) or kind
    spot = "Spot" if metric.startswith("PREEMPTIBLE") else ""
    return " ".join(filter(None, [spot, kind, "quota"]))
