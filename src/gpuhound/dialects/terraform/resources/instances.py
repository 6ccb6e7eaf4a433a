"""Single VMs: instances, instances from templates, Workbench instances, and their separate disks."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from gpuhound.dialects.terraform import schema
from gpuhound.dialects.terraform.changes import Entry, Holding, changed, release
from gpuhound.dialects.terraform.context import NEW, Context, count
from gpuhound.dialects.terraform.plan import Action, Resource
from gpuhound.dialects.terraform.resources.machines import (
    disk_of,
    machine,
    require_known_gpus,
    shape_of,
    template_named,
    with_affinity,
)
from gpuhound.dialects.terraform.schema import one
from gpuhound.dialects.terraform.spelling import INSTANCE, NOTEBOOK, Spelling
from gpuhound.model import codes
from gpuhound.model.findings import error
from gpuhound.model.hardware import IMAGE_GB, series_of
from gpuhound.model.places import Places
from gpuhound.model.shape import last_segment
from gpuhound.model.workload import Disk, Release, Setting, Workload
from gpuhound.services.disks import Disks
from gpuhound.services.notebooks import BOOT_DISK, DATA_DISK, DEFAULT_MACHINE, Notebook

_STOPPED = ("TERMINATED", "SUSPENDED", "STOPPED")
_OVERRIDES = {
    "machine_type": (Setting.MACHINE_TYPE,),
    "guest_accelerator": (Setting.GPU,),
    "min_cpu_platform": (Setting.MIN_CPU_PLATFORM,),
    "resource_policies": (Setting.PLACEMENT,),
    "scratch_disk": (Setting.LOCAL_SSD,),
    "scheduling": (Setting.MODEL, Setting.MAINTENANCE, Setting.TERMINATION_ACTION),
    "reservation_affinity": (Setting.RESERVATION,),
    "boot_disk": (Setting.DISKS,),
    "network_interface": (Setting.NETWORK, Setting.ADDRESS),
    "service_account": (Setting.ACCOUNT,),
    "shielded_instance_config": (Setting.SECURE_BOOT,),
}


class Instances:
    """Converts instances that differ only by name and boot disk size once, since a plan may have thousands."""

    def __init__(self) -> None:
        self._converted: dict[tuple[object, ...], Entry] = {}

    def __call__(self, context: Context, resource: Resource) -> Iterator[Entry]:
        if resource.action not in (Action.CREATE, Action.REPLACE, Action.DELETE):
            return instance(context, resource)
        before, after = context.before(resource, schema.Instance), context.planned(resource, schema.Instance)
        (was, old_size), (will_be, size) = _kind_and_size(before), _kind_and_size(after)
        key = (
            context.written_as(resource, schema.Instance),
            resource.change.actions,
            resource.change.replace_paths,
            was,
            will_be,
            context.frees_name(resource, after, after.zone or ""),
        )
        if entry := self._converted.get(key):
            names, old = (after.name,) if after.name else (), entry.releases
            workload = entry.workload and replace(_with_boot_size(entry.workload, size), names=names)
            releases = old and replace(old, workload=_with_boot_size(old.workload, old_size))
            spelling = Spelling(resource.address, INSTANCE)
            return iter([replace(entry, workload=workload, releases=releases, spelling=spelling)])
        entries = list(instance(context, resource))
        if len(entries) == 1 and not (entries[0].findings or context.notes):  # which name the resource
            self._converted[key] = entries[0]
        return iter(entries)


def _kind_and_size(values: schema.Instance) -> tuple[bytes, schema.Number]:
    """All but what is the instance's own, and the size of its new boot disk."""
    boot, size = one(values.boot_disk, schema.BootDisk), None
    if boot.initialize_params:
        size = (new := boot.initialize_params[0]).size
        boot = replace(boot, source=None, initialize_params=(replace(new, size=bool(count(size))),))
    return msgspec.json.encode(replace(values, name=None, self_link=None, boot_disk=(boot,))), size


def _with_boot_size(workload: Workload, size: schema.Number) -> Workload:
    size_gb = count(size)
    return replace(workload, disks=(replace(workload.disks[0], size_gb=size_gb),)) if size_gb else workload


def instance(context: Context, resource: Resource) -> Iterator[Entry]:
    kind = schema.FromTemplate if resource.type.endswith("_from_template") else schema.Instance
    before = context.before(resource, kind)
    after = context.after(resource, kind)
    if resource.action is Action.UPDATE and series_of(before.machine_type).gpu:
        # The plan keeps the GPUs of the old machine type.
        before, after = replace(before, guest_accelerator=None), replace(after, guest_accelerator=None)
    was_stopped = before.current_status in _STOPPED
    is_stopped = after.desired_status in _STOPPED or (was_stopped and not after.desired_status)

    def holding(old: bool) -> Holding:
        values = before if old else after
        project, zone = context.project(resource, values), context.place(resource, values.zone, "zone")
        entry = _instance(context, resource, values, project, zone, old=old)
        # A new VM runs once even if it is then stopped.
        stopped = was_stopped if old else is_stopped and resource.action not in NEW
        return Holding(project, (values.name, zone), [_stopped(entry) if stopped else entry])

    may_not_stop = not (was_stopped or after.allow_stopping_for_update or after.desired_status == "TERMINATED")
    for entry in changed(resource, holding, _restarted):
        if entry.releases and entry.releases.why and resource.action is Action.UPDATE and may_not_stop:
            message = "This change stops the VM, which the provider refuses unless it is allowed to."
            remedy = "Set allow_stopping_for_update = true."
            entry = replace(entry, findings=(*entry.findings, error(codes.APPLY_FAILS, message, remedy)))
        yield entry


def _instance(
    context: Context, resource: Resource, values: schema.Instance, project: str | None, zone: str, *, old: bool
) -> Entry:
    boot = one(values.boot_disk, schema.BootDisk)
    disks = tuple(
        disk_of(each.size, each.type, each.image, boot.kms_key_self_link, boot=True)
        for each in boot.initialize_params or ()
    )
    entry = machine(context, resource, values, disks, values.scratch_disk or ())
    workload = replace(entry.workload or Workload(), places=Places(zones=(zone,)))
    if values.name and not old and resource.action in NEW:
        freed = {Setting.NAME} if context.frees_name(resource, values, zone) else set()
        workload = replace(workload, names=(values.name,), planned=workload.planned | freed)
    if isinstance(values, schema.FromTemplate) and not old and resource.action in NEW:
        source = template_named(
            context, resource, values.source_instance_template, ("source_instance_template",), project
        )
        template = source.workload or Workload()
        stated = {setting: 0 for name, settings in _OVERRIDES.items() if getattr(values, name) for setting in settings}
        workload = replace(workload, stated=stated, template=template.template)
        findings = entry.findings + source.findings * (not values.scheduling)
        entry = replace(entry, findings=findings, template=None if template.template else template)
    elif not old:
        require_known_gpus(context, resource, values)
    return replace(entry, workload=workload, spelling=Spelling(resource.address, INSTANCE))


def _stopped(entry: Entry) -> Entry:
    """It holds only its disks."""
    vm = entry.workload or Workload()
    return replace(entry, workload=Workload(service=Disks(), places=vm.places, disks=vm.disks))


def _restarted(was: Entry, entry: Entry) -> Iterator[Entry]:
    """An update in place. Its disks and its place in the instance quota stay as they are."""

    def running(side: Entry) -> Workload | None:
        vm = side.workload
        return (
            replace(vm, restart=True, disks=(), setup=None, unknown=frozenset())
            if vm and not isinstance(vm.service, Disks)
            else None
        )

    old, new = running(was), running(entry)
    if old and new:
        if (old.shape.machine_type, old.shape.min_cpu_platform) != (new.shape.machine_type, new.shape.min_cpu_platform):
            yield replace(entry, workload=new, releases=Release(old, "It is stopped for a change of machine"))
        elif (old.external_address, old.maintenance) != (new.external_address, new.maintenance):
            yield replace(entry, workload=new, releases=Release(old))
    elif old or new:
        yield replace(entry, workload=new, releases=release(replace(was, workload=old)))


def notebook(context: Context, resource: Resource) -> Iterator[Entry]:
    def holding(old: bool) -> Holding:
        values = context.before(resource, schema.Notebook) if old else context.after(resource, schema.Notebook)
        setup, zone = one(values.gce_setup, schema.NotebookSetup), context.place(resource, values.location, "zone")
        gpus = (
            schema.Accelerator((each.type or "").lower().replace("_", "-"), each.core_count or 1)
            for each in setup.accelerator_configs or ()
        )
        workload = Workload(
            service=Notebook(),
            shape=shape_of(setup.machine_type or DEFAULT_MACHINE, tuple(gpus)),
            places=Places(zones=(zone,)),
            disks=(
                _notebook_disk(one(setup.boot_disk, schema.NotebookDisk), BOOT_DISK),
                _notebook_disk(one(setup.data_disks, schema.NotebookDisk), DATA_DISK),
            ),
            external_address=not setup.disable_public_ip,
        )
        entry = Entry(workload=workload, spelling=Spelling(resource.address, NOTEBOOK))
        affinity = one(setup.reservation_affinity, schema.NodeAffinity)
        path = ("gce_setup", "reservation_affinity", "values")
        entry = with_affinity(context, resource, entry, affinity.consume_reservation_type, affinity, path)
        stopped = values.desired_state in _STOPPED and (old or resource.action not in NEW)
        return Holding(context.project(resource, values), (values.name, zone), [_stopped(entry) if stopped else entry])

    return changed(resource, holding, _restarted)


def _notebook_disk(disk: schema.NotebookDisk, default: Disk) -> Disk:
    kind = (disk.disk_type or "").lower().replace("_", "-")
    return replace(default, size_gb=count(disk.disk_size_gb, default.size_gb), type=kind or default.type)


def disk(context: Context, resource: Resource) -> Iterator[Entry]:
    def holding(old: bool) -> Holding:
        values = context.before(resource, schema.SeparateDisk) if old else context.after(resource, schema.SeparateDisk)
        replicas = [each for each in values.replica_zones or () if each]
        zone = context.place(resource, replicas[0] if replicas else values.zone, "zone")
        # Without a size it takes that of its image or snapshot, which is at least 10 GB.
        copy = Disk(count(values.size, IMAGE_GB), last_segment(values.type or "pd-standard"))
        workload = Workload(service=Disks(), places=Places(zones=(zone,)), disks=(copy,) * (len(replicas) or 1))
        return Holding(context.project(resource, values), (values.name, zone), [Entry(workload=workload)])

    return changed(resource, holding)
