"""The settings that instances and templates share, as a workload."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from gpuhound.dialects.syntax.common import machine_named, provisioning_named
from gpuhound.dialects.terraform import schema
from gpuhound.dialects.terraform.changes import Entry
from gpuhound.dialects.terraform.context import NEW, Context, NotAssessedError, count, lacks, not_understood
from gpuhound.dialects.terraform.plan import Action, Resource
from gpuhound.dialects.terraform.references import Path
from gpuhound.dialects.terraform.resources.setup import with_setup
from gpuhound.dialects.terraform.resources.unverified import with_unverified
from gpuhound.dialects.terraform.schema import Blocks, Texts, one
from gpuhound.dialects.terraform.spelling import TEMPLATE, Spelling
from gpuhound.model import codes
from gpuhound.model.findings import Finding, error, warning
from gpuhound.model.hardware import BLANK_DISK_GB, IMAGE_GB, LOCAL_SSD_GB, series_of
from gpuhound.model.setup import split_path
from gpuhound.model.shape import Provisioning, Shape, cpu_platform, last_segment, policy_names
from gpuhound.model.text.times import run_duration, termination_time
from gpuhound.model.workload import NO_RESERVATION, Disk, ReservationRef, Workload

TEMPLATES = ("google_compute_instance_template", "google_compute_region_instance_template")
RESERVATIONS = ("google_compute_reservation",)
_AFFINITIES = (
    *("UNSPECIFIED", "ANY_RESERVATION", NO_RESERVATION, "SPECIFIC_RESERVATION"),
    *("SPECIFIC_THEN_ANY_RESERVATION", "SPECIFIC_THEN_NO_RESERVATION"),
    *("RESERVATION_UNSPECIFIED", "RESERVATION_ANY", "RESERVATION_NONE", "RESERVATION_SPECIFIC"),  # Workbench's
)


def shape_of(
    machine_type: str | None,
    accelerators: Blocks[schema.Accelerator],
    platform: str | None = None,
    ssds: Sequence[schema.ScratchDisk] = (),
    policies: Texts = None,
) -> Shape:
    gpu = next((each for each in accelerators or () if each.type and count(each.count)), schema.Accelerator())
    return Shape(
        machine_type=machine_named(machine_type),
        gpu=gpu.type and last_segment(gpu.type),
        gpu_count=count(gpu.count),
        local_ssds=sum(max(count(each.size) // LOCAL_SSD_GB, 1) for each in ssds),
        local_ssd_interface=(ssds[0].interface or "SCSI") if ssds else None,
        min_cpu_platform=cpu_platform(platform),
        placement=policy_names(filter(None, policies or ())),
    )


def disk_of(size: schema.Number, kind: str | None, image: str | None, key: str | None, *, boot: bool) -> Disk:
    size_gb = count(size) or (IMAGE_GB if boot or image else BLANK_DISK_GB)
    return Disk(
        size_gb,
        last_segment(kind or "") or None,
        boot,
        image=image or None,
        kms_key=key or None,
        sized=bool(count(size)),
    )


def with_affinity(
    context: Context, resource: Resource, entry: Entry, kind: str | None, target: schema.Target, path: Path
) -> Entry:
    """`path` is that of the reservation's name."""
    workload = entry.workload or Workload()
    if kind and kind not in _AFFINITIES:
        raise not_understood("gpuhound does not know its type of reservation affinity.", "Upgrade gpuhound.")
    if "SPECIFIC" not in (kind or ""):
        opts_out = kind in (NO_RESERVATION, "RESERVATION_NONE")
        return replace(entry, workload=replace(workload, any_reservation=not opts_out))
    findings, project = entry.findings, context.planned(resource, schema.Named).project
    if not (name := target.values[0] if target.values else None):
        held = context.linked(resource, path, RESERVATIONS, lambda each: context.planned(each, schema.Named))
        if not held.name:
            raise context.late(resource, path)
        is_own = held.project in (None, project)
        name = str(ReservationRef(held.name, None if is_own else held.project))
        message = "The reservation is named by its id or link, which has a zone in it. Google documents no such form."
        remedy = f"In {resource.address}, set {'.'.join(path)} to the reservation's name."
        findings += (warning(codes.APPLY_FAILS, message, remedy),)
    elif (new := context.named(name.partition("/reservationBlocks/")[0], RESERVATIONS, project)) and new.action in NEW:
        context.after(new, schema.Reservation)  # what is unknown about it is unknown here too
    falls_back = (kind or "").startswith("SPECIFIC_THEN")
    workload = replace(workload, reservation=ReservationRef.parse(name), falls_back=falls_back)
    return replace(
        entry, workload=replace(workload, any_reservation="NO_RESERVATION" not in (kind or "")), findings=findings
    )


def machine(
    context: Context,
    resource: Resource,
    values: schema.Machine,
    disks: tuple[Disk, ...],
    ssds: Sequence[schema.ScratchDisk],
) -> Entry:
    """One VM with these settings, in no place yet."""
    scheduling, affinity = one(values.scheduling, schema.Scheduling), one(values.reservation_affinity, schema.Affinity)
    model = provisioning_named(scheduling.provisioning_model or "STANDARD")
    if model is None:
        raise not_understood(
            "gpuhound does not know its scheduling.provisioning_model.", "Correct it, or upgrade gpuhound."
        )
    if scheduling.preemptible and model is Provisioning.STANDARD:
        model = Provisioning.SPOT
    shape = shape_of(
        values.machine_type, values.guest_accelerator, values.min_cpu_platform, ssds, values.resource_policies
    )
    seconds = one(scheduling.max_run_duration, schema.Seconds).seconds
    workload = Workload(
        shape=shape,
        model=model,
        # Unlike gcloud, the provider leaves this to Google, whose default is to migrate.
        maintenance=scheduling.on_host_maintenance or ("MIGRATE" if model is Provisioning.STANDARD else None),
        termination_action=scheduling.instance_termination_action or None,
        time_limited=bool(scheduling.max_run_duration or scheduling.termination_time)
        or _ends_later(resource, scheduling),
        run_for=None if seconds is None else run_duration(str(seconds)),
        until=termination_time(scheduling.termination_time),
        disks=disks,
        external_address=any(each.access_config for each in values.network_interface or ()),
    )
    entry = Entry(
        workload=with_setup(context, resource, workload, values), findings=tuple(_spot(resource, model, scheduling))
    )
    target = one(affinity.specific_reservation, schema.Target)
    return with_affinity(
        context, resource, entry, affinity.type, target, ("reservation_affinity", "specific_reservation", "values")
    )


def require_written_out(context: Context, resource: Resource, *path: str) -> None:
    """For a block that decides, and that the plan shows as left out."""
    if context.unknowns.may_be_dynamic(resource, path):
        name = ".".join(path)
        message = f"Its {name} is either left out, or a dynamic block that is not known until apply."
        remedy = f"In {resource.address}, write {name} as a plain block, or apply what the plan waits for first."
        raise NotAssessedError(warning(codes.UNKNOWN_UNTIL_APPLY, message, remedy))


def require_known_gpus(context: Context, resource: Resource, values: schema.Machine) -> None:
    """A plan shows no GPUs where their count is unknown, and no block where a dynamic block's for_each is."""
    if not values.machine_type:
        raise lacks(resource, "machine_type")
    series = series_of(values.machine_type)
    if not values.scheduling and (values.guest_accelerator or series.gpu or series.name == "N1"):
        require_written_out(context, resource, "scheduling")
    if values.guest_accelerator or resource.action not in NEW or series.name != "N1":
        return
    if "guest_accelerator" in context.plan.declared(resource).expressions:
        if context.unknowns.is_late(resource, ("guest_accelerator", "count")):
            raise context.late(resource, ("guest_accelerator", "count"))
    elif any(each.on_host_maintenance == "TERMINATE" or each.preemptible for each in values.scheduling or ()):
        require_written_out(context, resource, "guest_accelerator")


def template_named(
    context: Context, resource: Resource, link: str | None, path: Path, project: str | None, *, old: bool = False
) -> Entry:
    """One VM from the template, which is in the plan or else is read from the project."""
    if not link:
        found: list[Entry] = []

        def settings(template: Resource) -> Workload | None:
            found.append(_template(context, template))
            return found[-1].workload

        context.linked(resource, path, TEMPLATES, settings)
        return found[0]
    if template := context.named(link, TEMPLATES, project, old=old):
        return _template(context, template, old=old)
    owner, rest = split_path(link.partition("?")[0], "")
    name = f"projects/{owner}/{rest}" if owner else rest
    return Entry(workload=Workload(template=name), spelling=Spelling(f"the template {last_segment(name)}", TEMPLATE))


def _template(context: Context, resource: Resource, *, old: bool = False) -> Entry:
    values = context.before(resource, schema.Template) if old else context.after(resource, schema.Template)
    if not old:
        require_known_gpus(context, resource, values)
    disks, ssds = [], []
    for number, disk in enumerate(values.disk or ()):
        if disk.type == "SCRATCH" or disk.disk_type == "local-ssd":
            ssds.append(schema.ScratchDisk(disk.interface, disk.disk_size_gb))
        elif not disk.source:
            boot = number == 0 if disk.boot is None else disk.boot
            key = one(disk.disk_encryption_key, schema.Key).kms_key_self_link
            disks.append(disk_of(disk.disk_size_gb, disk.disk_type, disk.source_image, key, boot=boot))
    entry = replace(
        machine(context, resource, values, tuple(disks), ssds), spelling=Spelling(resource.address, TEMPLATE)
    )
    return with_unverified(context, resource, entry, old=old)


def _ends_later(resource: Resource, scheduling: schema.Scheduling) -> bool:
    """Its termination time is worked out at apply."""
    if not scheduling.instance_termination_action or resource.action is Action.DELETE:
        return False
    marks = resource.unknown.get("scheduling")
    return isinstance(marks, list) and any(isinstance(each, dict) and each.get("termination_time") for each in marks)


def _spot(resource: Resource, model: Provisioning, scheduling: schema.Scheduling) -> Iterator[Finding]:
    if model is Provisioning.SPOT and (scheduling.automatic_restart or not scheduling.preemptible):
        remedy = f"In {resource.address}, set scheduling.preemptible = true and scheduling.automatic_restart = false."
        if scheduling.automatic_restart:
            yield error(
                codes.APPLY_FAILS, "A Spot VM cannot restart automatically, as the provider asks by default.", remedy
            )
        else:
            yield warning(codes.APPLY_FAILS, "The provider expects a Spot VM to be marked preemptible too.", remedy)
