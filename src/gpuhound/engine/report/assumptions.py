"""What only a live project can settle, checked against a snapshot of one."""

from collections.abc import Iterator

from gpuhound.engine.checks.offering import gpu_zones
from gpuhound.engine.lookup import consumers
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.model.answers.listings import Probe
from gpuhound.model.hardware import FAMILY_METRIC, GLOBAL_GPU_METRIC, GPUS, gpu_facts, series_of
from gpuhound.model.places import GLOBAL, region_of
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.text.words import some

_REPORT = "Please report this output."


def assumption_probes(snapshot: Snapshot) -> Iterator[Probe]:
    machines = [each for each in snapshot.machine_types.values() if each.gpu]
    yield _holds("every GPU is in the table", {gpu: gpu in GPUS for gpu in snapshot.gpu_zones})
    yield _holds("series bring their GPU", {each.name: series_of(each.name).gpu == each.gpu for each in machines})
    fractional = [each for each in machines if each.name in series_of(each.name).fractions]
    yield _holds("fractional G4 reports 1 GPU", {each.name: each.gpu_count == 1 for each in fractional})
    yield _holds("each GPU's limits are found", _limits_found(snapshot))
    yield _holds("usage is reservations plus VMs", _usage_adds_up(snapshot))
    own = [
        each
        for each in snapshot.reservations
        if each.project == snapshot.project and each.in_use and not each.shared_with
    ]
    reported = (
        {} if snapshot.gap(Part.VMS) else {each.name: len(consumers(each, snapshot)) == each.in_use for each in own}
    )
    yield _holds("VMs name their reservation", reported)
    rules = snapshot.limits.get(FAMILY_METRIC, ())
    yield _seen("a zero limit is sent empty", any(rule.limit == 0 for rule in rules))
    yield _seen("L4 has a family limit", any(rule.family == "NVIDIA_L4" for rule in rules))
    yield _seen("there is a global GPU cap", GLOBAL_GPU_METRIC in snapshot.quotas.get(GLOBAL, {}))
    yield _seen("the project number is known", snapshot.project_number is not None)


def _holds(assumption: str, cases: dict[str, bool]) -> Probe:
    if broken := [name for name, held in cases.items() if not held]:
        return Probe(assumption, "differs", f"Not for {some(broken, 6)}.", _REPORT)
    return Probe(assumption, "ok", f"{len(cases)} checked") if cases else Probe(assumption, "unseen")


def _seen(fact: str, seen: bool) -> Probe:
    return Probe(fact, "ok" if seen else "unseen")


def _limits_found(snapshot: Snapshot) -> dict[str, bool]:
    ledger, cases = Ledger(snapshot), {}
    for gpu in snapshot.gpu_zones:
        region = region_of(min(gpu_zones(gpu, snapshot)))
        for pool in (ledger.standard(gpu, region), ledger.spot(gpu, region)):
            if pool.limit_gap not in snapshot.gaps:  # a failed read is reported by itself
                cases[pool.label] = pool.limit_gap is None
    return cases


def _usage_adds_up(snapshot: Snapshot) -> dict[str, bool]:
    """Family usage has to be counted. Where Google reports usage, the same count can be checked."""
    ledger, cases = Ledger(snapshot), {}
    if snapshot.gap(Part.VMS) or snapshot.gap(Part.RESERVATIONS):
        return {}
    for gpu in snapshot.gpu_zones:
        metric = gpu_facts(gpu).standard_metric
        for region, quotas in snapshot.quotas.items():
            counted = ledger.count(gpu, region, preemptible=False)[0] if metric in quotas else 0
            if metric in quotas and (counted or quotas[metric].usage):
                cases[f"{metric} in {region}"] = counted == quotas[metric].usage
    return cases
