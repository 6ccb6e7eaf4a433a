"""Reservations, on demand and for the future."""

from collections.abc import Iterator
from datetime import timedelta

from msgspec.structs import replace

from gpuhound.dialects.terraform import schema
from gpuhound.dialects.terraform.changes import Entry, Holding, changed
from gpuhound.dialects.terraform.context import Context, count, lacks
from gpuhound.dialects.terraform.plan import Action, Resource
from gpuhound.dialects.terraform.resources.machines import shape_of, template_named
from gpuhound.dialects.terraform.schema import one
from gpuhound.dialects.terraform.spelling import FUTURE, RESERVATION, Spelling
from gpuhound.model.places import Places
from gpuhound.model.text.times import parse_time
from gpuhound.model.workload import Booking, Release, Setting, Workload


def reservation(context: Context, resource: Resource) -> Iterator[Entry]:
    future = resource.type == "google_compute_future_reservation"

    def holding(old: bool) -> Holding:
        values = context.before(resource, schema.Reservation) if old else context.after(resource, schema.Reservation)
        project, zone = context.project(resource, values), context.place(resource, values.zone, "zone")
        block = "specific_sku_properties" if future else "specific_reservation"
        reserved = one(getattr(values, block), schema.Reserved)
        if not (vms := count(reserved.total_count if future else reserved.count)) and not old:
            raise lacks(resource, "number of VMs")
        if reserved.instance_properties:
            hardware = _hardware(reserved.instance_properties[0])
        else:
            link, path = reserved.source_instance_template, (block, "source_instance_template")
            template = template_named(context, resource, link, path, project, old=old).workload or Workload()
            hardware = Workload(shape=template.shape, template=template.template)
        workload = replace(
            hardware,
            vms=vms,
            places=Places(zones=(zone,)),
            external_address=False,
            planned=frozenset({Setting.NAME} if context.frees_name(resource, values, zone) else ()),
            booking=_future(values) if future else _on_demand(values),
        )
        entry = Entry(workload=workload, spelling=Spelling(resource.address, FUTURE if future else RESERVATION))
        # A future reservation holds nothing until it starts.
        return Holding(
            project, (values.name, zone), [] if future and old and resource.action is not Action.UPDATE else [entry]
        )

    return changed(resource, holding, _amended if future else _resized)


def _hardware(properties: schema.Properties) -> Workload:
    gpus = (
        schema.Accelerator(each.accelerator_type, each.accelerator_count)
        for each in properties.guest_accelerators or ()
    )
    ssds = [schema.ScratchDisk(each.interface, each.disk_size_gb) for each in properties.local_ssds or ()]
    return Workload(shape=shape_of(properties.machine_type, tuple(gpus), properties.min_cpu_platform, ssds))


def _on_demand(values: schema.Reservation) -> Booking:
    consumers = one(values.share_settings, schema.Sharing).project_map or ()
    return Booking(
        name=values.name,
        specific=bool(values.specific_reservation_required),
        expires=bool(values.delete_at_time or values.delete_after_duration),
        shared_with=tuple(each.id for each in consumers if each.id),
    )


def _future(values: schema.Reservation) -> Booking:
    window = one(values.time_window, schema.Window)
    start = parse_time(window.start_time) if window.start_time else None
    end = parse_time(window.end_time) if window.end_time else None
    if start and (seconds := count(one(window.duration, schema.Seconds).seconds)):
        end = start + timedelta(seconds=seconds)
    return replace(
        _on_demand(values),
        future=True,
        calendar=values.reservation_mode == "CALENDAR",
        start=start,
        end=end,
        expires=bool(values.auto_delete_auto_created_reservations),
        draft=values.planning_status != "SUBMITTED",
    )


def _resized(was: Entry, entry: Entry) -> Iterator[Entry]:
    old, new = was.workload, entry.workload
    if old and new and new.booking and old.vms != new.vms:
        slots = replace(new, vms=abs(new.vms - old.vms), booking=replace(new.booking, resize=True))
        yield (
            replace(entry, workload=slots)
            if new.vms > old.vms
            else replace(entry, workload=None, releases=Release(slots))
        )


def _amended(was: Entry, entry: Entry) -> Iterator[Entry]:
    yield entry
