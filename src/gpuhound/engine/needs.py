"""What has to be read before a question can be answered, and whether its places exist."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec import Struct

from gpuhound.model.errors import InputError
from gpuhound.model.hardware import FAMILY_METRIC, gpu_facts, series_of, series_with
from gpuhound.model.names import project_id
from gpuhound.model.patterns import did_you_mean, matching_gpus, split_count
from gpuhound.model.places import Places, region_of
from gpuhound.model.search import Search
from gpuhound.model.snapshot import VERDICT, Needs, Part, Snapshot
from gpuhound.model.workload import Kind, Workload


def workload_needs(workload: Workload, gpus: tuple[str, ...] = ()) -> Needs:
    shape, ref = workload.shape, workload.reservation
    machines = tuple(filter(None, [shape.machine_type, *(workload.batch.machine_choices if workload.batch else ())]))
    gpus = tuple(filter(None, {*gpus, shape.gpu, *(series_of(name).gpu for name in machines)}))
    absorbs = workload.kind is Kind.RESERVATION and workload.booking and not workload.booking.specific
    hosts = [series_of(name) for name in machines] or [series for gpu in gpus for series in series_with(gpu)]
    # Bookings only add a caution to a plain VM's answer.
    optional = frozenset(() if ref or workload.booking else {Part.FUTURE_RESERVATIONS})
    owners = (project_id(ref.project),) if ref and ref.project else ()
    needs = Needs(parts=VERDICT - {Part.CLOUD_QUOTAS}, optional=optional, machine_types=machines, owners=owners)
    return needs | quota_needs(sorted(gpus)) | Needs.vms(series.machines for series in hosts if absorbs)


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


def search_needs(search: Search) -> Needs:
    gpus = tuple(gpu for text in search.gpus for gpu in matching_gpus(split_count(text)[0]))
    return workload_needs(search.like, gpus)


def require_places(places: Places, snapshot: Snapshot) -> None:
    """A mistyped place is bad input, not a verdict."""
    if snapshot.gap(Part.ZONES):
        return
    zones = snapshot.known_zones
    regions = sorted(set(map(region_of, zones)))
    for what, wanted, known in (("region", places.regions, regions), ("zone", places.zones, zones)):
        for pattern in wanted:
            hidden_ai_zone = what == "zone" and re.search(r"-ai[0-9]", pattern) and region_of(pattern) in regions
            if not hidden_ai_zone and not any(fnmatchcase(name, pattern) for name in known):
                other = "zone" if pattern in zones else "region" if pattern in regions else None
                hint = f" It is a {other}: use --{other}." if other else did_you_mean(pattern, known)
                raise InputError(f"No {what} matches {pattern!r}.{hint}")
