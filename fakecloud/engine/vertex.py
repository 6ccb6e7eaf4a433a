"""Vertex AI's training quotas. They stand in the project's ledger, under their full metric names."""

from fakecloud.engine.ledger import Ledger

SERVICE = "aiplatform.googleapis.com"
PREFIX = f"{SERVICE}/custom_model_training_"
_GPUS = ("t4", "p4", "v100", "l4", "a100", "a100_80gb", "h100", "h100_mega", "h200", "b200")
_CPUS = {"cpus": "CPUs", "preemptible_cpus": "PreemptibleCPUs"} | {
    f"{family}_cpus": f"{family.upper()}CPUs" for family in ("a2", "a3", "g2", "n2")
}
_STEMS = _CPUS | {
    f"{model and f'{model}_'}nvidia_{gpu}_gpus": f"{model.title()}{gpu.replace('_', '').upper()}GPUs"
    for model in ("", "preemptible")
    for gpu in _GPUS
}
METRICS = {f"CustomModelTraining{stem}PerProjectPerRegion": PREFIX + name for name, stem in _STEMS.items()}
"""By quota id."""


def limit(ledger: Ledger, region: str, metric: str) -> int:
    """Unless it was set: no GPUs, and ample CPUs."""
    changed = ledger.limit(region, metric)
    return changed if changed is not None else 0 if metric.endswith("_gpus") else 2200
