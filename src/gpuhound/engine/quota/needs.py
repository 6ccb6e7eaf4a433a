"""What has to be read to know a GPU's quota."""

from collections.abc import Iterable

from msgspec import Struct

from gpuhound.model.hardware import FAMILY_METRIC, gpu_facts, series_with
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Part, Snapshot


def quota_needs(gpus: Iterable[str]) -> Needs:
    """What Compute Engine's regions may not tell of these GPUs' quota: limits, and the VMs that use them."""
    each_gpu = [_quota_needs(gpu) for gpu in gpus]
    return Needs.union(each_gpu) if each_gpu else Needs.of(Part.CLOUD_QUOTAS, optional=True)


def _quota_needs(gpu: str) -> Needs:
    facts = gpu_facts(gpu)
    family = [FAMILY_METRIC] if facts.quota != "region" else []
    if facts.quota == "family" or (facts.metric and gpu.endswith("-vws") and not facts.n1):
        limits = Needs.of(Part.CLOUD_QUOTAS, facts.spot_metric, *(family or [facts.standard_metric]))
        needs = limits | Needs.of(Part.QUOTA_REQUESTS, optional=True) | vms_with(gpu)
    else:
        needs = Needs.of(Part.CLOUD_QUOTAS, *family, optional=True)
    return needs | Needs(then=(_VmsIfFamilyLimited(gpu),)) if facts.quota == "either" else needs


class _VmsIfFamilyLimited(Struct, frozen=True):
    """The VMs of a GPU with two kinds of limit are listed only once Cloud Quotas turns out to hold one for it."""

    gpu: str

    def __call__(self, snapshot: Snapshot) -> Needs:
        families = {rule.family for rule in snapshot.limits.get(FAMILY_METRIC, ()) if rule.limit != 0}
        return vms_with(self.gpu) if gpu_facts(self.gpu).metric in families else Needs()


def vms_with(*gpus: str) -> Needs:
    return Needs.vms(series.machines for gpu in gpus for series in series_with(gpu))
