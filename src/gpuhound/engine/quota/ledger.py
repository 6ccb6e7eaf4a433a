"""Which quota a resource is charged to, and how much of it is left."""

import copy
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.model.hardware import FAMILY_METRIC, Gpu, gpu_facts
from gpuhound.model.places import GLOBAL, region_of
from gpuhound.model.project.resources import LimitRule, QuotaRequest, Reservation, Vm, rule_in_force
from gpuhound.model.project.snapshot import Gap, Part, Snapshot
from gpuhound.model.refusals.remedies import quota_page
from gpuhound.model.shape import Shape


class Pool(Struct, frozen=True, kw_only=True):
    metric: str
    region: str
    family: str | None = None
    quota_id: str | None = None
    """SERVICE/ID, for a quota that is not Compute Engine's."""
    limit: int | None = None
    """None is unlimited, unless there is a `limit_gap`."""
    usage: int = 0
    planned: int = 0
    """What the earlier workloads of the same input take."""
    refused: int = 0
    """What those that are blocked would take."""
    limit_gap: Gap | None = None
    usage_gap: Gap | None = None
    """With one, `usage` is only the part that could be counted."""
    instead_of: str | None = None
    """The preemptible metric whose limit of zero sends the charge here."""
    alternative: "Pool | None" = None
    """Another quota that may be the one in force, and has less room."""

    @property
    def room(self) -> int | None:
        return None if self.limit is None else max(0, self.limit - self.usage - self.planned)

    @property
    def gap(self) -> Gap | None:
        return self.limit_gap or self.usage_gap

    @property
    def key(self) -> tuple[str, str | None, str]:
        return self.metric, self.family, self.region

    @property
    def label(self) -> str:
        return f"{self.metric} ({self.family})" if self.family else self.metric

    @property
    def requested_as(self) -> str:
        return self.quota_id or self.metric

    def is_subject_of(self, request: QuotaRequest) -> bool:
        subject = request.metric, request.family, request.region or GLOBAL
        return subject == (self.requested_as, self.family, self.region)


class Ledger:
    """A project's quotas and slots, less what the workloads so far have taken."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        """With the reservations as those workloads leave them."""
        self.names: set[tuple[str, str]] = set()
        """The zone and name of each of their VMs."""
        self.disks: dict[tuple[str, str], bool] = {}
        """The existing disks that they attach, by zone and name, and whether only for reading."""
        self.addresses: Counter[str] = Counter()
        """The internal addresses that they take, by a subnet's path."""
        self.deleted: frozenset[tuple[str, str]] = frozenset()
        """The zone and name of each of the project's VMs whose quota they have given back."""
        self._counts = cache(partial(_count_gpus, snapshot))
        self._uncharged: dict[tuple[str, str, str | None, str, bool], Pool] = {}
        self._planned: Counter[tuple[str, str | None, str]] = Counter()
        self._refused: Counter[tuple[str, str | None, str]] = Counter()

    def trial(self) -> Self:
        """A copy, whose charges leave this one as it is."""
        other = copy.copy(self)
        other._planned, other._refused = self._planned.copy(), self._refused.copy()
        other.names, other.disks, other.addresses = self.names.copy(), self.disks.copy(), self.addresses.copy()
        return other

    def charge(self, pool: Pool, amount: int, *, refused: bool = False) -> None:
        """A negative amount gives quota back."""
        (self._refused if refused else self._planned)[pool.key] += amount

    def replace_reservation(self, old: Reservation | None, new: Reservation | None) -> None:
        """Its quota is charged apart."""
        kept = (each for each in self.snapshot.reservations if each is not old)
        self.snapshot = replace(self.snapshot, reservations=(*kept, new) if new else tuple(kept))

    def reported(self, metric: str, region: str) -> Pool | None:
        """A row of Compute Engine's own. None if the place was read and has no such row."""
        if quota := self.snapshot.quotas.get(region, {}).get(metric):
            return self.with_charges(Pool(metric=metric, region=region, limit=quota.limit, usage=quota.usage))
        part = Part.GLOBAL_QUOTA if region == GLOBAL else Part.REGIONAL_QUOTA
        if region in self.snapshot.quotas:
            return None
        gap = self.snapshot.gap(part, region) or Gap(part, "Google lists none.", "Try again.", (region,))
        return Pool(metric=metric, region=region, limit_gap=gap)

    def preferring(self, preemptible_metric: str, metric: str, region: str) -> Pool | None:
        """The preemptible quota where the project has some, else the standard one."""
        pool = self.reported(preemptible_metric, region)
        return pool if pool and pool.limit != 0 else self.reported(metric, region)

    def charged(self, gpu: str, region: str, *, preemptible: bool) -> Pool:
        if not preemptible:
            return self.standard(gpu, region)
        spot = self.spot(gpu, region)
        return replace(self.standard(gpu, region), instead_of=spot.metric) if spot.limit == 0 else spot

    def spot(self, gpu: str, region: str) -> Pool:
        return self._by_metric(gpu, _facts(gpu).spot_metric, region, preemptible=True)

    def standard(self, gpu: str, region: str) -> Pool:
        facts = _facts(gpu)
        if facts.quota == "family":
            return self._counted(gpu, FAMILY_METRIC, facts.metric, region, preemptible=False)
        regional = self._by_metric(gpu, facts.standard_metric, region, preemptible=False)
        rule = self._rule(FAMILY_METRIC, facts.metric, region) if facts.quota == "either" else None
        unread = facts.quota == "either" and self.snapshot.gap(Part.CLOUD_QUOTAS, key=FAMILY_METRIC)
        if unread and regional.limit == 0:  # the family's limit may be the one in force
            return Pool(metric=regional.metric, region=region, limit_gap=unread)
        if not rule or rule.family is None:
            return regional
        family = self._counted(gpu, FAMILY_METRIC, facts.metric, region, preemptible=False)
        if regional.limit_gap:
            return regional if region not in self.snapshot.quotas else family
        larger, tighter = sorted([regional, family], key=lambda pool: -(1e18 if pool.room is None else pool.room))
        return replace(larger, alternative=tighter)

    def idle_gpus(self, gpu: str | None, region: str) -> int | None:
        """GPUs that reservations hold with no VM on them; of any type for None."""
        if self.snapshot.gap(Part.RESERVATIONS, None if region == GLOBAL else region, self.snapshot.project):
            return None
        return self._counts()["idle", gpu, region]

    def _by_metric(self, gpu: str, metric: str, region: str, *, preemptible: bool) -> Pool:
        reported = self.reported(metric, region)
        if reported and not (reported.limit_gap and self._rule(metric, None, region)):
            return reported
        return self._counted(gpu, metric, None, region, preemptible=preemptible)

    def _counted(self, gpu: str, metric: str, family: str | None, region: str, *, preemptible: bool) -> Pool:
        key = gpu, metric, family, region, preemptible
        if not (pool := self._uncharged.get(key)):
            pool = self._uncharged[key] = self._from_rule(gpu, metric, family, region, preemptible=preemptible)
        return pool if pool.limit_gap else self.with_charges(pool)

    def _from_rule(self, gpu: str, metric: str, family: str | None, region: str, *, preemptible: bool) -> Pool:
        """Cloud Quotas gives a limit and no usage."""
        snapshot = self.snapshot
        pool = Pool(metric=metric, region=region, family=family)
        if not (rule := self._rule(metric, family, region)):
            unsourced = Gap(
                Part.CLOUD_QUOTAS,
                f"no API gives {pool.label}.",
                f"Look it up at {quota_page(snapshot.project)}",
            )
            return replace(pool, limit_gap=snapshot.gap(Part.CLOUD_QUOTAS, key=metric) or unsourced)
        usage, gap = self.count(gpu, region, preemptible=preemptible)
        return replace(pool, limit=rule.limit, usage=usage, usage_gap=gap)

    def with_charges(self, pool: Pool) -> Pool:
        if not (self._planned or self._refused):
            return pool
        return replace(pool, planned=self._planned[pool.key], refused=self._refused[pool.key])

    def count(self, gpu: str, region: str, *, preemptible: bool) -> tuple[int, Gap | None]:
        """Usage from reservations and VMs, and what may be missing from it."""
        snapshot = self.snapshot
        gap = snapshot.gap(Part.VMS, region) or (
            snapshot.machine_gap(None) if self._counts()["unsized", gpu, region] else None
        )
        usage = self._counts()["preemptible" if preemptible else "standard", gpu, region]
        if not preemptible:
            gap = gap or snapshot.gap(Part.RESERVATIONS, region, snapshot.project)
            if spot_usage := self._counts()["preemptible", gpu, region]:
                spot = self.spot(gpu, region)
                usage += spot_usage if spot.limit == 0 else 0
                gap = gap or spot.limit_gap
        return usage, gap

    def _rule(self, metric: str, family: str | None, region: str) -> LimitRule | None:
        return rule_in_force(self.snapshot.limits.get(metric, ()), family, region)


def _count_gpus(snapshot: Snapshot) -> Counter[tuple[str, str | None, str]]:
    """GPUs by what holds them, type and region."""
    counts: Counter[tuple[str, str | None, str]] = Counter()
    own = [each for each in snapshot.reservations if each.project == snapshot.project]
    for held in own:
        gpu, count, region = held.shape.gpu, held.shape.gpu_count, region_of(held.zone)
        if gpu and not held.dense:
            counts["standard", gpu, region] += held.count * count
            counts["idle", gpu, region] += held.idle * count
            counts["idle", None, GLOBAL] += held.idle * count
            counts["unsized", gpu, region] += not count
    for vm in _charged_vms(own, snapshot):
        counts[_pool_of(vm), vm.shape.gpu, region_of(vm.zone)] += vm.shape.gpu_count
        counts["unsized", vm.shape.gpu, region_of(vm.zone)] += not vm.shape.gpu_count
    return counts


def _charged_vms(own: list[Reservation], snapshot: Snapshot) -> Iterator[Vm]:
    """The VMs that hold GPUs outside the project's own single-project reservations."""
    prepaid = {(each.zone, each.name): each for each in own if each.dense or not each.shared_with}
    unclaimed: Counter[tuple[str, Shape]] = Counter()
    for held in prepaid.values():
        unclaimed[held.zone, held.shape] += 0 if held.specific else held.in_use
    running = [vm for vm in snapshot.vms if vm.shape.gpu and vm.holds_hardware]
    # Those that name their reservation go first. Slots in use that are then left over hold matching VMs that do not.
    for vm in sorted(running, key=lambda vm: vm.consumes is None):
        slot = vm.consumes
        if slot and snapshot.owner_of(slot) == snapshot.project and (inside := prepaid.get((vm.zone, slot.name))):
            unclaimed[vm.zone, inside.shape] -= not inside.specific
        elif not slot and vm.any_reservation and not vm.model.preemptible and unclaimed[vm.zone, vm.shape] > 0:
            unclaimed[vm.zone, vm.shape] -= 1
        else:
            yield vm


def _pool_of(vm: Vm) -> str:
    if vm.model.preemptible or (vm.deleted_on_time and not vm.any_reservation):
        return "preemptible"
    return vm.model.lower()


def _facts(gpu: str) -> Gpu:
    """A GPU that the table lacks may still have a regional row under the usual name."""
    facts = gpu_facts(gpu)
    return facts if facts.metric else replace(facts, metric=gpu.upper().replace("-", "_"))
