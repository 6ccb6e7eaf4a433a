"""The checks that only a custom job needs."""

from collections.abc import Iterator

from gpuhound.engine.checks.offering import gpu_zones
from gpuhound.engine.checks.quota import shortage
from gpuhound.engine.interface import AnswerCase, CapacityCase, RequestCase, check
from gpuhound.engine.reservations.targeting import meant_by
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, Verdict, error, note, warning
from gpuhound.model.hardware import GPUS
from gpuhound.model.places import region_of
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.model.workload import NO_RESERVATION, Setting
from gpuhound.services.vertex.job import job_of
from gpuhound.services.vertex.quota import gpu_pool

_TOO_SMALL_FOR_A_GPU = ("n1-standard-1", "n1-standard-2")


@check(RequestCase)
def pool_is_sound(case: RequestCase) -> Iterator[Finding]:
    workload, shape, job = case.workload, case.workload.shape, job_of(case.workload)
    if shape.gpu and shape.machine_type in _TOO_SMALL_FOR_A_GPU:
        message = f"Vertex AI puts no GPU on {shape.machine_type}."
        edits = (Edit(Setting.MACHINE_TYPE, "n1-standard-4", safe=False),)
        yield error(codes.INVALID_SHAPE, message, setting=Setting.MACHINE_TYPE, edits=edits)
    if shape.gpu and workload.stated and Setting.GPU not in workload.stated:
        message = f"{shape.machine_type} comes with GPUs, and Vertex AI may refuse a pool that does not state them."
        stating = Edit(Setting.GPU, shape.gpu, safe=False), Edit(Setting.GPU_COUNT, shape.gpu_count, safe=False)
        yield warning(codes.VERTEX_INVALID, message, setting=Setting.GPU, edits=stating)
    if workload.model is Provisioning.FLEX_START and workload.any_reservation:
        message = "A flex-start job cannot have a reservation affinity."
        edits = (Edit(Setting.RESERVATION, NO_RESERVATION),)
        yield error(codes.RESERVATION_MODEL, message, setting=Setting.RESERVATION, edits=edits)
    for zone in (zone for zone in workload.places.zones if region_of(zone) != job.region):
        message = f"The reservation is in {zone}, but the job is submitted to {job.region}."
        yield error(codes.VERTEX_INVALID, message, f"Submit it to {region_of(zone)}.", setting=Setting.RESERVATION)


@check(RequestCase, applies=lambda workload: workload.reservation and not workload.places.zones)
def names_the_whole_path(case: RequestCase) -> Iterator[Finding]:
    ref = case.workload.reservation
    if ref and (meant := meant_by(case.workload, ref, case.snapshot)):
        edits = (Edit(Setting.RESERVATION, f"projects/{meant.project}/zones/{meant.zone}/reservations/{meant.name}"),)
        message = "Vertex AI's guide names a reservation with its project and zone, and a shorter name may be refused."
        yield warning(codes.VERTEX_INVALID, message, setting=Setting.RESERVATION, reservation=meant.name, edits=edits)


@check(CapacityCase)
def has_quota_beside_its_slots(case: CapacityCase) -> Iterator[Finding]:
    for demand in case.demands if case.claim.prepaid >= case.workload.vms else ():
        needed, name = demand.per_vm * case.workload.vms, case.claim.reservations[0].name
        if demand.pool.room is not None and demand.pool.room < needed:
            message = f"Google does not say whether a job in {name} needs quota too. {shortage(demand.pool, needed)}"
            remedy = "If the job is refused for quota, ask for it."
            yield warning(codes.VERTEX_QUOTA, message, remedy, metric=demand.pool.metric, reservation=name)


@check(AnswerCase, applies=lambda workload: workload.shape.gpu)
def what_else_has_quota(case: AnswerCase) -> Iterator[Finding]:
    workload, best, region = case.workload, case.options[0], region_of(case.options[0].zone)
    if best.verdict is Verdict.FITS:
        message = f"Compute Engine has this GPU in {region}. No API tells whether Vertex AI offers it there too."
        yield note(codes.VERTEX_AVAILABILITY, message)
    if not any(each.code == codes.QUOTA_SHORT and each.setting is Setting.GPU for each in best.findings):
        return
    offered = [gpu for gpu in GPUS if region in map(region_of, gpu_zones(gpu, case.snapshot))]
    others = [
        f"{room} x {short_gpu(gpu)}{' as Spot or flex-start' * preemptible}"
        for preemptible in (False, True)
        for gpu in offered
        if (gpu, preemptible) != (workload.shape.gpu, workload.model.preemptible)
        and not (pool := gpu_pool(gpu, region, case.ledger, preemptible=preemptible)).gap
        and (room := "any number" if pool.room is None else pool.room)
    ]
    if others:
        yield note(codes.ALTERNATIVE, f"Vertex AI's quota in {region} has room for {', '.join(others)}.")


CHECKS = (pool_is_sound, names_the_whole_path, has_quota_beside_its_slots, what_else_has_quota)
