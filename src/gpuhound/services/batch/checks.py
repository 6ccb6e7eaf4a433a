"""The checks that only a Batch job needs."""

import re
from collections.abc import Iterator

from gpuhound.engine.checks.names import name_taken, names_are_new
from gpuhound.engine.checks.quota import shortage
from gpuhound.engine.interface import AnswerCase, CapacityCase, RequestCase, Unread, check
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, error, warning
from gpuhound.model.hardware import series_of
from gpuhound.model.project.environment import JOB_NAMES
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.resources import MachineType
from gpuhound.model.project.snapshot import Part
from gpuhound.model.setup import place_in, split_path
from gpuhound.model.shape import Provisioning, last_segment
from gpuhound.model.text.words import counted
from gpuhound.model.vm import image_of
from gpuhound.model.workload import NO_RESERVATION, SKIP_QUOTA_LABEL, Setting, Workload
from gpuhound.services.batch.job import (
    BatchJob,
    SkipLabel,
    cannot_boot_from_default,
    job_of,
    location_regions,
    queues_like_flex_start,
    tasks_per_vm,
)

_IMAGE_GB = 30
_ADD_LABEL = Edit(Setting.SKIP_QUOTA_CHECK, True)


@check(RequestCase, reads=[Part.MACHINE_TYPES], unread=Unread.PARTIAL)
def job_is_sound(case: RequestCase) -> Iterator[Finding]:
    workload, job = case.workload, job_of(case.workload)
    yield from _locations(job)
    yield from _tasks(job, case.snapshot.machine(workload.shape.machine_type))
    yield from _model(workload, job)
    shape = workload.shape
    if shape.gpu and not job.install_drivers:
        on_purpose = job.custom_image or job.install_drivers is False
        yield warning(
            codes.BATCH_DRIVERS,
            "The job has GPUs but installs no driver" + (", so its image or script has to." if on_purpose else "."),
            setting=Setting.DRIVERS,
            edits=(Edit(Setting.DRIVERS, True, safe=not on_purpose),),
        )
    if cannot_boot_from_default(job, shape.machine_type):
        series = series_of(shape.machine_type)
        message = f"The job sets no boot disk type, and {series.name} machines cannot boot from Batch's default."
        remedy = f"Set policy.bootDisk.type to {series.disks[0]}."
        yield warning(codes.BATCH_BOOT_DISK, message, remedy, setting=Setting.DISKS)
    if shape.placement and workload.reservation:
        message = "A job with compact placement cannot consume a reservation."
        yield error(codes.BATCH_PLACEMENT, message, "Remove allocationPolicy.placement.", setting=Setting.PLACEMENT)


def _tasks(job: BatchJob, machine: MachineType | None) -> Iterator[Finding]:
    if job.in_order and (job.parallelism or 1) > 1:
        message = f"Tasks that run IN_ORDER cannot have a parallelism of {job.parallelism}."
        yield error(codes.BATCH_INVALID, message, "Set parallelism: 1.", setting=Setting.PARALLELISM)
    usual = BatchJob()  # Google's own samples run tasks of the default size on smaller machines.
    if machine and (
        job.cpu_milli > max(machine.vcpus * 1000, usual.cpu_milli)
        or job.memory_mib > max(machine.memory_mb, usual.memory_mib)
    ):
        message = (
            f"A task asks for {job.cpu_milli / 1000:g} vCPUs and {job.memory_mib} MiB, "
            f"but {machine.name} has {machine.vcpus} and {machine.memory_mb}."
        )
        remedy = "Lower computeResource, or choose a larger machine."
        yield warning(codes.BATCH_TASK_SIZE, message, remedy, setting=Setting.MACHINE_TYPE)


def _locations(job: BatchJob) -> Iterator[Finding]:
    def problem(message: str, remedy: str) -> Finding:
        return error(codes.BATCH_LOCATION, message, remedy, setting=Setting.ZONE)

    regions = location_regions(job)
    if malformed := [entry for entry in job.allowed_locations if not re.fullmatch("(regions|zones)/[a-z0-9-]+", entry)]:
        yield problem(f"{malformed[0]!r} is not an allowed location.", "Write regions/REGION or zones/ZONE.")
    elif len(regions) > 1:
        yield problem(f"allowedLocations spans {' and '.join(regions)}.", "Use only one region.")
    elif regions and job.region not in (None, regions[0]):
        message = f"allowedLocations is in {regions[0]}, but the job is submitted to {job.region}."
        yield problem(message, f"Submit it with --location {regions[0]}.")


def _model(workload: Workload, job: BatchJob) -> Iterator[Finding]:
    model, named = workload.model, workload.reservation
    if model is Provisioning.FLEX_START and workload.any_reservation and not named:
        yield error(
            codes.RESERVATION_MODEL,
            "A flex-start job has to opt out of reservations.",
            setting=Setting.MODEL,
            edits=(Edit(Setting.RESERVATION, NO_RESERVATION),),
        )
    if job.machine_choices and (named or model in (Provisioning.FLEX_START, Provisioning.RESERVATION_BOUND)):
        message = "Instance flexibility rules out flex-start, reservation-bound VMs and named reservations."
        yield error(codes.RESERVATION_MODEL, message, "Name one machine type in its place.", setting=Setting.MODEL)
    if queues_like_flex_start(workload):
        message = "An A3 job that opts out of reservations queues like flex-start, for 7 days at most, at full price."
        yield warning(codes.BATCH_IMPLICIT_FLEX, message, "Set provisioningModel: FLEX_START.", setting=Setting.MODEL)


@check(CapacityCase)
def can_consume_shared(case: CapacityCase) -> Iterator[Finding]:
    for name in (each.name for each in case.claim.reservations if each.shared_with):
        message = f"{name} is a shared reservation, and Google's pages disagree on whether Batch can consume one."
        yield warning(codes.BATCH_SHARED_RESERVATION, message, "Try a small job first.", reservation=name)


@check(CapacityCase, unread=Unread.PARTIAL)
def passes_quota_precheck(case: CapacityCase) -> Iterator[Finding]:
    """Batch wants free quota even for VMs whose reservation already holds it."""
    workload, job, claim = case.workload, job_of(case.workload), case.claim
    per_vm = tasks_per_vm(job, case.snapshot.machine(workload.shape.machine_type))
    if not claim.prepaid or job.skip_label is SkipLabel.SET:
        return
    name, covered = claim.reservations[0].name, claim.slots >= workload.vms
    remedy = f'Add the top-level label {SKIP_QUOTA_LABEL}: "true" (--fix does).'
    if not covered:
        remedy = (
            f"Set parallelism: {claim.slots * per_vm}, so that the job fits its {counted(claim.slots, 'free slot')}; "
            f"only then add the label {SKIP_QUOTA_LABEL}."
        )
    facts = {"reservation": name, "setting": Setting.RESERVATION, "edits": (_ADD_LABEL,) if covered else ()}
    for demand in case.demands:
        pool, needed = demand.pool, demand.per_vm * workload.vms
        if not (demand.reservable and demand.binding):
            continue
        if pool.gap:
            message = f"Batch holds the job unless quota is free beside {name}, and that could not be read."
            yield warning(codes.BATCH_QUOTA_PRECHECK, message, remedy, **facts)
        elif pool.room is not None and pool.room < needed:
            # Google shows the fault with GPU quota only, and does not say whether it asks for one VM or all.
            # Nor does it say whether Batch wants quota for calendar mode, which needs none.
            bound = workload.model is Provisioning.RESERVATION_BOUND
            certain = pool.room < demand.per_vm and demand.setting is Setting.GPU and not bound
            outcome = "will wait forever" if certain else "may wait forever"
            message = (
                f"The job {outcome}: Batch counts its own reservation, {name}, against it. {shortage(pool, needed)}"
            )
            numbers = {"metric": pool.metric, "limit": pool.limit, "usage": pool.usage, "needed": needed}
            yield (error if certain else warning)(codes.BATCH_QUOTA_PRECHECK, message, remedy, **facts, **numbers)


@check(AnswerCase, reads=[Part.RESERVATIONS], unread=Unread.PARTIAL)
def runs_as_meant(case: AnswerCase) -> Iterator[Finding]:
    workload, job, options, snapshot = case.workload, job_of(case.workload), case.options, case.snapshot
    best, per_vm = options[0], tasks_per_vm(job, snapshot.machine(workload.shape.machine_type))
    covered = best.reserved_vms >= workload.vms
    # The label is right for a job that its reservation will cover, once others have left it.
    awaits_slots = any(each.code == codes.RESERVATION_FULL and each.usage for each in best.findings)
    label, gpu = {"setting": Setting.SKIP_QUOTA_CHECK}, workload.shape.gpu
    reserved = workload.reservation or any(each.shape.gpu == gpu for each in snapshot.reservations)
    if gpu and reserved and not workload.shape.machine_type:
        message = "The job leaves the machine type to Batch, so no reservation can be promised to match."
        yield warning(codes.BATCH_MACHINE_TYPE, message, "Set policy.machineType.", setting=Setting.GPU)
    if job.skip_label in (SkipLabel.NOT_A_STRING, SkipLabel.MISPLACED):
        fault = "is not a string, which gcloud rejects" if job.skip_label is SkipLabel.NOT_A_STRING else "is misplaced"
        edits = (_ADD_LABEL,) if covered else ()
        message = f'The label {SKIP_QUOTA_LABEL} {fault}. It counts only at the top level, as the string "true".'
        yield warning(codes.BATCH_SKIP_LABEL, message, "Move it there, or remove it.", edits=edits, **label)
    elif job.skip_label is SkipLabel.SET and not (covered or awaits_slots or snapshot.gap(Part.RESERVATIONS)):
        behind = f"only {best.reserved_vms} of its {workload.vms} VMs have" if best.reserved_vms else "it has no"
        message = (
            f"The job skips Batch's quota check, but {behind} reserved slots: it may fail where it would have waited."
        )
        yield warning(codes.BATCH_SKIP_LABEL, message, f"Remove the label {SKIP_QUOTA_LABEL}.", **label)
    if best.verdict.usable and best.max_vms is not None and best.max_vms < workload.vms:
        message = f"Only {best.max_vms} of the job's {workload.vms} VMs fit at once."
        yield warning(
            codes.BATCH_PARTIAL_FIT,
            message,
            f"Set parallelism: {best.max_vms * per_vm}.",
            setting=Setting.PARALLELISM,
        )
    if best.reserved_vms and not best.specific and len(options) > 1:
        message = f"The job may run in other zones than {best.zone}, where {best.reservation} is."
        remedy = f"Allow only zones/{best.zone}; --use-reservation {best.reservation} does."
        yield warning(codes.BATCH_ZONE_UNPINNED, message, remedy, setting=Setting.ZONE, reservation=best.reservation)


@check(RequestCase)
def uses_what_batch_can_reach(case: RequestCase) -> Iterator[Finding]:
    workload, job = case.workload, job_of(case.workload)
    owner = split_path(workload.template or "", workload.project)[0]
    if not (case.snapshot.is_self(owner) or owner.isdecimal()):
        message = f"The instance template is in {owner}, and Batch takes only those of the job's project."
        yield error(codes.BATCH_INVALID, message, f"Copy the template to {workload.project}.")
    for disk in workload.disks:
        if (
            disk.boot
            and disk.sized
            and not image_of(disk, workload)
            and disk.size_gb < _IMAGE_GB
            and not workload.template
        ):
            message = f"Batch's images need a boot disk of at least {_IMAGE_GB} GB, not {disk.size_gb}."
            edits = (Edit(Setting.BOOT_DISK_SIZE, _IMAGE_GB, safe=False),)
            yield error(codes.IMAGE, message, setting=Setting.DISKS, edits=edits)
    allowed = {entry for entry in job.allowed_locations if entry.startswith("zones/")}
    for source in (disk.source for disk in workload.vm_setup.existing_disks):
        if "zones/" in source and allowed != {f"zones/{(zone := place_in(source))}"}:
            message = f"The disk {last_segment(source)} is in {zone}, so allowedLocations has to be that zone alone."
            yield error(
                codes.BATCH_LOCATION, message, setting=Setting.ZONE, edits=(Edit(Setting.ZONE, zone, safe=False),)
            )


def _job_keys(workload: Workload) -> list[str]:
    return [f"{job_of(workload).region}/{name}" for name in workload.names]


@check(
    RequestCase,
    reads=lambda workload: Needs.of(JOB_NAMES, *_job_keys(workload)),
    unread=Unread.NOTE,
    applies=lambda workload: workload.names and names_are_new(workload),
)
def job_name_is_free(case: RequestCase) -> Iterator[Finding]:
    for region, _, name in (
        key.partition("/") for key in _job_keys(case.workload) if case.snapshot.entry(JOB_NAMES, key)
    ):
        yield name_taken(f"{region} already has a job named {name}.")


CHECKS = (
    job_is_sound,
    uses_what_batch_can_reach,
    job_name_is_free,
    can_consume_shared,
    passes_quota_precheck,
    runs_as_meant,
)
