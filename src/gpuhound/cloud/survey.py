"""Fills a snapshot with what a question needs, in one concurrent wave of reads."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from gpuhound.cloud import compute_quota, futures, instances
from gpuhound.cloud.catalog import USUAL_MACHINES, Catalog
from gpuhound.cloud.cloud_quotas import CloudQuotas
from gpuhound.cloud.compute import Compute, Listed
from gpuhound.cloud.reservations import list_reservations
from gpuhound.cloud.wave import Pending
from gpuhound.model.failures import ApiError
from gpuhound.model.hardware import FAMILY_METRIC, GPUS, gpu_facts, series_with
from gpuhound.model.places import GLOBAL
from gpuhound.model.resources import FutureReservation, LimitRule, Quota, QuotaRequest, Reservation, Vm
from gpuhound.model.snapshot import CATALOG, Gap, Needs, Part, Snapshot, listed_twin

T = TypeVar("T")
S = TypeVar("S", Reservation, FutureReservation, Vm)
_OTHER_N1 = ("n1-highmem-.*", "n1-highcpu-.*")


def survey(compute: Compute, needs: Needs, *, refresh: bool = False) -> Snapshot:
    """A read that fails becomes a gap. If nothing could be read, its error is raised."""
    compute.transport.credentials.token()  # one clear error, before any thread starts
    return _Survey(compute, needs, refresh).run()


class _Survey:
    def __init__(self, compute: Compute, needs: Needs, refresh: bool) -> None:
        self.compute = compute
        self.needs = needs
        self.catalog = Catalog(compute, refresh=refresh)
        self.cloud_quotas = CloudQuotas(compute.transport, compute.project)
        self.gaps: list[Gap] = []
        self.errors: list[ApiError] = []
        self.read: set[Part] = set()
        self.number: str | None = None
        self.gpus = list(GPUS) if needs.everything else list(needs.gpus)
        self.parts = set(needs.parts)

    def run(self) -> Snapshot:
        compute, needs = self.compute, self.needs
        taken_at = compute.transport.clock.now()
        counted = [gpu for gpu in self.gpus if _only_in_cloud_quotas(gpu)] if Part.CLOUD_QUOTAS in self.parts else []
        vm_machines = _machines_of(counted) + ([] if needs.vm_zones else list(needs.vm_machines))
        if vm_machines or needs.vm_zones:
            self.parts.add(Part.VMS)
        if counted:
            self.parts.add(Part.QUOTA_REQUESTS)
        owners = tuple(owner for owner in needs.owners if owner != compute.project)
        scans = self._machine_scans()

        regional = self._start(Part.REGIONAL_QUOTA, partial(compute_quota.regional_quotas, compute))
        held = [
            self._start(Part.RESERVATIONS, partial(list_reservations, compute.of(owner), needs.reservation_name), owner)
            for owner in (compute.project, *owners)
        ]
        vms = [self._start_vms(vm_machines), *(self._start_vms(needs.vm_machines, zone) for zone in needs.vm_zones)]
        project_wide = self._start(Part.GLOBAL_QUOTA, self._project_quotas)
        booked = self._start(Part.FUTURE_RESERVATIONS, partial(futures.list_futures, compute))
        limits = {key: self._start(Part.CLOUD_QUOTAS, partial(self._limit_rules, key), key) for key in self._metrics()}
        requests = self._start(Part.QUOTA_REQUESTS, self._quota_requests)
        machines = [self._start(Part.MACHINE_TYPES, partial(self.catalog.machine_types, scan), scan) for scan in scans]
        gpu_types = self._start(Part.GPU_TYPES, self.catalog.gpu_types)
        zones = self._start(Part.ZONES, self.catalog.zones)

        gpu_zones: dict[str, dict[str, int]] = {}
        for gpu, zone, cards in gpu_types():
            gpu_zones.setdefault(gpu, {})[zone] = cards
        snapshot = Snapshot(
            project=compute.project,
            taken_at=taken_at,
            zones=dict(zones()),
            gpu_zones=gpu_zones,
            machine_types={machine.name: machine for scan in machines for machine in scan()},
            scanned=scans if Part.MACHINE_TYPES in self.parts else (),
            quotas=dict(regional() + project_wide()),
            limits={metric: tuple(rules()) for metric, rules in limits.items()},
            quota_requests=tuple(requests()),
            owners=owners,
        )
        found = [*{*(vm for listed in vms for vm in listed()), *self._late_vms(snapshot, vm_machines)}]
        snapshot = replace(
            snapshot,
            reservations=_completed(
                snapshot, [each for listed in held for each in listed() if each.project != self.number]
            ),
            future_reservations=_completed(snapshot, booked()),
            vms=_completed(snapshot, found),
        )
        # The catalogue may come from the cache, so it does not show that Google answered.
        if self.errors and not (self.read - CATALOG if self.parts - CATALOG else self.read):
            raise self.errors[0]
        unasked = [Gap(part, "they were not asked for.") for part in Part if part not in self.parts]
        return replace(snapshot, project_number=self.number, gaps=(*self.gaps, *unasked))

    def _start(self, part: Part, read: Callable[[], Listed[T]], key: str | None = None) -> Callable[[], list[T]]:
        """Begins the read. What it returns waits for the items and notes any gap."""
        if part not in self.parts:
            return list
        pending = Pending(read)

        def finish() -> list[T]:
            try:
                listed = pending.result()
            except ApiError as error:
                self.errors.append(error)
                self.gaps.append(Gap(part, error.message, error.remedy, key=key))
                return []
            self.read.add(part)
            if listed.unreachable is not None:
                self.gaps.append(Gap.left_out(part, listed.unreachable, key))
            return listed.items

        return finish

    def _start_vms(self, machines: Iterable[str], zone: str | None = None) -> Callable[[], list[Vm]]:
        pattern = "|".join(dict.fromkeys(machines))
        return (
            self._start(Part.VMS, partial(instances.vms_of_machines, self.compute, pattern, zone)) if pattern else list
        )

    def _late_vms(self, snapshot: Snapshot, listed: list[str]) -> list[Vm]:
        """A disputed GPU's VMs are listed only once Cloud Quotas turns out to hold a limit for it."""
        families = {rule.family for rule in snapshot.limits.get(FAMILY_METRIC, ()) if rule.limit != 0}
        disputed = [gpu for gpu in self.gpus if gpu_facts(gpu).quota == "either" and gpu_facts(gpu).metric in families]
        machines = [pattern for pattern in _machines_of(disputed) if pattern not in listed]
        if not machines:
            return []
        self.parts.add(Part.VMS)
        return self._start_vms(machines)()

    def _machine_scans(self) -> tuple[str, ...]:
        scans = USUAL_MACHINES + (_OTHER_N1 if self.needs.everything else ())
        names = sorted({listed_twin(name) for name in self.needs.machine_types})
        unusual = [name for name in names if not any(re.fullmatch(scan, name) for scan in scans)]
        return (*scans, "|".join(map(machine_pattern, unusual))) if unusual else scans

    def _metrics(self) -> list[str]:
        metrics = []
        for gpu in self.gpus:
            facts = gpu_facts(gpu)
            if facts.quota != "region":
                metrics.append(FAMILY_METRIC)
            if _only_in_cloud_quotas(gpu):
                metrics += [facts.spot_metric] + ([facts.standard_metric] if facts.quota == "region" else [])
        return list(dict.fromkeys(metrics)) if Part.CLOUD_QUOTAS in self.parts else []

    def _project_quotas(self) -> Listed[tuple[str, dict[str, Quota]]]:
        project = compute_quota.read_project(self.compute)
        self.number = project.number
        return Listed([(GLOBAL, compute_quota.vm_quotas(project.quotas))])

    def _limit_rules(self, metric: str) -> Listed[LimitRule]:
        return Listed(list(self.cloud_quotas.info(metric).rules))

    def _quota_requests(self) -> Listed[QuotaRequest]:
        return Listed(self.cloud_quotas.requests())


def machine_pattern(name: str) -> str:
    """Matches that name. Hyphens stay bare, since Google's filters read backslashes themselves."""
    return re.sub(r"[^a-z0-9-]", ".", name)


def _only_in_cloud_quotas(gpu: str) -> bool:
    """Whether a limit may be missing from Compute's regions, so that usage has to be counted."""
    facts = gpu_facts(gpu)
    return facts.quota == "family" or bool(facts.metric and gpu.endswith("-vws") and not facts.n1)


def _machines_of(gpus: list[str]) -> list[str]:
    return [series.machines for gpu in gpus for series in series_with(gpu)]


def _completed(snapshot: Snapshot, items: list[S]) -> tuple[S, ...]:
    shapes = {shape: snapshot.complete(shape) for shape in {item.shape for item in items}}
    ordered = sorted(items, key=lambda item: (item.zone, item.name))
    return tuple(replace(item, shape=shapes[item.shape]) for item in ordered)
