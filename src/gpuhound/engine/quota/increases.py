"""Which limits are too low for some more GPUs, and what to raise them to."""

import math
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.engine.checks.offering import gpu_zones
from gpuhound.engine.interface import RequestCase, Service, service_of
from gpuhound.engine.quota.ledger import Ledger, Pool
from gpuhound.engine.runner import Runner
from gpuhound.engine.search.choices import default_shapes
from gpuhound.model import codes
from gpuhound.model.errors import UndecidedError
from gpuhound.model.findings import Finding, Severity, error, note, warning
from gpuhound.model.places import GLOBAL, region_of
from gpuhound.model.project.resources import LimitRule, QuotaRequest, rule_in_force
from gpuhound.model.project.snapshot import Gap, Part, Snapshot
from gpuhound.model.scope import command_in
from gpuhound.model.shape import Provisioning, Shape, short_gpu
from gpuhound.model.workload import Setting, Workload


class Wish(Struct, frozen=True, kw_only=True):
    gpu: str
    more: int
    """GPUs beyond those in use."""
    region: str
    spot: bool = False
    machine_type: str | None = None
    gpus_per_vm: int | None = None
    service: Service | None = None
    """The one whose quota it is, if not Compute Engine's."""

    def workload(self, snapshot: Snapshot) -> Workload:
        model = Provisioning.SPOT if self.spot else Provisioning.STANDARD
        like = Workload(service=self.service, shape=Shape(machine_type=self.machine_type), model=model)
        shape = default_shapes(self.gpu, self.gpus_per_vm, like, snapshot)[0]
        return replace(like, shape=shape, vms=math.ceil(self.more / (shape.gpu_count or 1)))


class Increase(Struct, frozen=True):
    pool: Pool
    target: int
    earlier: QuotaRequest | None
    """The preference for this very quota, which is updated since there can be only one."""

    @property
    def subject(self) -> str:
        return self.pool.label if self.pool.region == GLOBAL else f"{self.pool.label} in {self.pool.region}"

    def under_way(self, requests: Iterable[QuotaRequest], rules: Iterable[LimitRule]) -> Finding | None:
        """Why nothing is to be filed: the new figure would lower a request, or a limit that we read too low."""
        pool, earlier = self.pool, self.earlier
        everywhere = (each for each in requests if (each.metric, each.family, each.region) == self._in_every_region)
        request = earlier or next(everywhere, None)
        if request and request.state == "pending" and self._is_met_by(request.requested):
            return note(codes.QUOTA_REQUESTED, f"{self.subject}: a request for {request.requested} is pending already.")
        rule = rule_in_force(rules, pool.family, pool.region)
        if (rule and self._is_met_by(rule.limit)) or (earlier and self._is_met_by(earlier.granted or 0)):
            message = f"{self.subject}: enough is granted, though the limit still reads {pool.limit}."
            return note(codes.QUOTA_REQUESTED, message, "A new limit can take some minutes to apply.")
        return None

    @property
    def _in_every_region(self) -> tuple[str, str | None, None]:
        return self.pool.requested_as, self.pool.family, None

    def _is_met_by(self, limit: int | None) -> bool:
        return limit is None or not 0 <= limit < self.target


def increases(wish: Wish, snapshot: Snapshot) -> list[Increase]:
    ledger, workload, found = Ledger(snapshot), wish.workload(snapshot), []
    for demand in service_of(workload).demands(workload, wish.region, ledger):
        if not (demand.binding and demand.reservable):
            continue
        pool = _after_fallback(wish, ledger) if demand.pool.instead_of else demand.pool
        _require_read(pool.limit_gap if pool.limit is None else pool.gap)
        needed = wish.more if demand.setting is Setting.GPU else demand.per_vm * workload.vms
        if pool.limit is not None and pool.limit < pool.usage + needed:
            _require_read(snapshot.gap(Part.QUOTA_REQUESTS))
            earlier = next(filter(pool.is_subject_of, snapshot.quota_requests), None)
            found.append(Increase(pool, pool.usage + needed, earlier))
    return found


def _after_fallback(wish: Wish, ledger: Ledger) -> Pool:
    """The Spot pool, with the Spot and flex-start GPUs that run on standard quota until it has a limit."""
    pool = ledger.spot(wish.gpu, wish.region)
    running, gap = ledger.count(wish.gpu, wish.region, preemptible=True)
    return replace(pool, usage=max(pool.usage, running), usage_gap=pool.usage_gap or gap)


def cautions(wish: Wish, snapshot: Snapshot) -> Iterator[Finding]:
    offered = any(region_of(zone) == wish.region for zone in gpu_zones(wish.gpu, snapshot))
    if not offered and not snapshot.gap(Part.GPU_TYPES):
        zones = command_in(snapshot, "zones", short_gpu(wish.gpu))
        yield error(codes.NOT_OFFERED, f"{wish.region} does not offer {wish.gpu}.", zones)
    ledger, workload = Ledger(snapshot), wish.workload(snapshot)
    for finding in Runner(workload, snapshot).run(RequestCase(workload, ledger)):
        # Standard quota serves Spot VMs too, so it is worth having even for a machine that is sold only so.
        yield replace(finding, severity=Severity.WARNING) if finding.code == codes.MODEL_UNSUPPORTED else finding
    spot = ledger.spot(wish.gpu, wish.region)
    falls_back = service_of(workload).demands(workload, wish.region, ledger)[0].pool.instead_of
    if falls_back and not any(map(spot.is_subject_of, snapshot.quota_requests)):
        message = "This is a first request for Spot quota. After it, Spot VMs can never again use standard quota."
        yield warning(codes.SPOT_FALLBACK_ENDS, message, "Without --spot, one standard limit serves both.")


def _require_read(gap: Gap | None) -> None:
    if gap:
        raise UndecidedError(f"Nothing was filed. {gap.finding().message}", gap.finding().next_step)
