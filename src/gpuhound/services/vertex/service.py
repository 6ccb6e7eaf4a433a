"""Vertex AI, as the maker of a custom job's VMs."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from msgspec.structs import replace

from gpuhound.engine.interface import Check
from gpuhound.engine.quota.demands import Demand
from gpuhound.engine.quota.ledger import Ledger, Pool
from gpuhound.engine.reservations.targeting import bound_if_need_be
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding, Severity, graded, warning
from gpuhound.model.hardware import gpu_facts, series_of
from gpuhound.model.places import Places, region_of
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.resources import Reservation
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.project.vertex_quota import VERTEX_LIMITS, VERTEX_USAGE
from gpuhound.model.shape import Provisioning, Shape, extras
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.names import project_id, region_name
from gpuhound.model.workload import Setting, Workload
from gpuhound.services.vertex import quota
from gpuhound.services.vertex.checks import CHECKS
from gpuhound.services.vertex.job import JobSettings, WorkerPool


class CustomJob(JobSettings, frozen=True, kw_only=True):
    direct: ClassVar[bool] = False
    chooses_zone: ClassVar[bool] = True
    at_compute_prices: ClassVar[bool] = False

    @property
    def checks(self) -> tuple[Check[Any], ...]:
        return CHECKS

    @property
    def home_region(self) -> str | None:
        return self.region

    def with_defaults(self, workload: Workload, setting: Callable[[str], str | None]) -> Workload:
        if not (region := self.region or setting("ai/region")):
            raise InputError("The job's region is not known.", "Pass --region REGION.")
        return replace(workload, service=replace(self, region=region_name(region)))

    def needs(self, workload: Workload) -> Needs:
        owners = (pool.reservation.project for pool in self.pools if pool.reservation)
        # Project-wide quota comes with the project's number, by which reservations are shared.
        number = Needs.of(Part.GLOBAL_QUOTA, optional=True)
        return number | Needs(owners=tuple(project_id(owner) for owner in owners if owner))

    def quota_needs(self, workload: Workload) -> Needs:
        return Needs.union(Needs.of(part, self.region or "") for part in (VERTEX_LIMITS, VERTEX_USAGE))

    def machine_types(self, workload: Workload) -> tuple[str, ...]:
        return tuple(pool.shape.machine_type for pool in self.pools if pool.shape.machine_type)

    def parts(self, workload: Workload, snapshot: Snapshot) -> list[Workload]:
        return [_as_pool(replace(workload, service=replace(self, pools=(pool,))), pool) for pool in self.pools]

    def resolved(self, workload: Workload, snapshot: Snapshot) -> Workload:
        return bound_if_need_be(super().resolved(workload, snapshot), snapshot)

    def demands(self, workload: Workload, region: str, ledger: Ledger) -> list[Demand]:
        return list(quota.demands(workload, self.region or region, ledger))

    def quota_flags(self, workload: Workload, gpu_pool: Pool) -> dict[str, object]:
        return {"vertex": True, "spot": workload.model.preemptible, "machine_type": workload.shape.machine_type}

    def regraded(self, workload: Workload, finding: Finding) -> Finding:
        """How Compute Engine sells a machine, and how large an N1 it allows for each GPU, may not hold here."""
        shape = workload.shape
        attachable = series_of(shape.machine_type).name == "N1" and gpu_facts(shape.gpu).n1
        size = attachable and (finding.code, finding.setting) == (codes.INVALID_SHAPE, Setting.MACHINE_TYPE)
        if (size and not finding.edits) or finding.code == codes.MODEL_UNSUPPORTED:
            message = f"{finding.message} That is Compute Engine's rule, and may be Vertex AI's too."
            return replace(finding, severity=Severity.WARNING, message=message)
        return finding

    def cannot_ask_for(self, shape: Shape) -> list[str]:
        return extras(shape)

    def unusable(
        self, workload: Workload, reservation: Reservation, snapshot: Snapshot, severity: Severity
    ) -> list[Finding]:
        if region_of(reservation.zone) != self.region:  # sharing it would not help
            return []
        name = reservation.name
        facts: dict[str, Any] = {"reservation": name, "setting": Setting.RESERVATION}
        if reservation.open_to_services is None:
            message = f"The snapshot does not say whether {name} is shared with Vertex AI."
            return [warning(codes.UNREADABLE, message, "Run it without --snapshot.", **facts)]
        if reservation.open_to_services:
            return []
        share = gcloud(
            "compute reservations update",
            name,
            zone=reservation.zone,
            reservation_sharing_policy="ALLOW_ALL",
            project=reservation.project,
        )
        return [graded(codes.VERTEX_NOT_SHARED, severity, f"{name} is not shared with Vertex AI.", share, **facts)]


def custom_job(pools: Sequence[WorkerPool], model: Provisioning, region: str | None) -> Workload:
    """Where one shape has to stand for the job, it is that of its first pool with GPUs."""
    job = Workload(service=CustomJob(region=region, pools=tuple(pools)), model=model, external_address=False)
    return _as_pool(job, leading(pools))


def leading(pools: Sequence[WorkerPool]) -> WorkerPool:
    return next((pool for pool in pools if pool.shape.gpu or series_of(pool.shape.machine_type).gpu), pools[0])


def _as_pool(workload: Workload, pool: WorkerPool) -> Workload:
    return replace(
        workload,
        shape=pool.shape,
        vms=pool.replicas,
        places=Places(zones=(pool.reservation_zone,) if pool.reservation_zone else ()),
        reservation=pool.reservation,
        any_reservation=pool.any_reservation,
        stated=pool.stated,
    )
