"""Managed instance groups, with their autoscalers and resize requests."""

import math
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from gpuhound.dialects.terraform import schema
from gpuhound.dialects.terraform.changes import Entry, Holding, changed, resized
from gpuhound.dialects.terraform.context import NEW, Context, NotAssessedError, count, lacks, not_understood
from gpuhound.dialects.terraform.plan import Action, Resource
from gpuhound.dialects.terraform.resources.machines import template_named
from gpuhound.dialects.terraform.schema import one
from gpuhound.dialects.terraform.spelling import GROUP, REGIONAL_GROUP
from gpuhound.model.places import Places
from gpuhound.model.shape import Provisioning, last_segment
from gpuhound.model.text.commands import gpuhound
from gpuhound.model.workload import Setting, Workload
from gpuhound.services.groups import ManagedGroup

GROUPS = ("google_compute_instance_group_manager", "google_compute_region_instance_group_manager")
AUTOSCALERS = ("google_compute_autoscaler", "google_compute_region_autoscaler")
ADDITIONS = (
    "google_compute_resize_request",
    "google_compute_region_resize_request",
    "google_compute_per_instance_config",
    "google_compute_region_per_instance_config",
)
_TEMPLATE = ("version", "instance_template")


class Groups:
    def __init__(self, context: Context) -> None:
        self._context = context

    def group(self, context: Context, resource: Resource) -> Iterator[Entry]:
        """Also for one that does not change itself, since its autoscaler may."""
        autoscaler = self._autoscalers.get(resource)
        if resource.action is Action.NONE and (not autoscaler or autoscaler.action is Action.NONE):
            return iter(())
        before, after = context.before(resource, schema.Group), context.after(resource, schema.Group)
        if resource.action is not Action.DELETE and not after.version:
            raise lacks(resource, "version")
        rolls_out = one(after.update_policy, schema.UpdatePolicy).type == "PROACTIVE"
        is_kept = resource.action in (Action.NONE, Action.UPDATE)

        def holding(old: bool) -> Holding:
            values = before if old else after
            scaling = None
            if autoscaler and autoscaler.action is not (Action.CREATE if old else Action.DELETE):
                its = (
                    context.before(autoscaler, schema.Autoscaler)
                    if old
                    else context.after(autoscaler, schema.Autoscaler)
                )
                scaling = one(its.autoscaling_policy, schema.Replicas)
            # Unless it rolls out, VMs keep their template, so only the new ones count and they have the new one.
            if old and is_kept and not rolls_out and count(before.target_size) <= count(after.target_size):
                values, old = replace(before, version=after.version), False
            return _holding(context, resource, values, scaling, old=old)

        def update(was: Entry, entry: Entry) -> Iterator[Entry]:
            old, new = was.workload, entry.workload
            if not (old and new and before.version != after.version and isinstance(new.service, ManagedGroup)):
                return resized(was, entry)
            if not rolls_out and new.vms > old.vms:
                service = replace(new.service, most_vms=new.service.most_vms and new.service.most_vms - old.vms)
                return iter([replace(entry, workload=replace(new, service=service, vms=new.vms - old.vms))])
            if rolls_out:
                entry = replace(entry, workload=replace(new, service=replace(new.service, surge=_surge(after, new))))
            return resized(was, entry)

        return changed(resource, holding, update)

    def autoscaler(self, context: Context, resource: Resource) -> Iterator[Entry]:
        """It is counted with its group. Without one, it cannot be."""
        if resource.action is not Action.DELETE:
            self._scaled_by(resource)
        return iter(())

    def addition(self, context: Context, resource: Resource) -> Iterator[Entry]:
        if resource.action not in NEW:
            return
        values = context.after(resource, schema.GroupAddition)
        attribute = "region_instance_group_manager" if "region_per" in resource.type else "instance_group_manager"
        group = self._group_of(resource, values, attribute)
        its = context.after(group, schema.Group)
        more = schema.Group(project=its.project, zone=its.zone, region=its.region, version=(its.version or ())[:1])
        more = replace(
            more,
            distribution_policy_zones=its.distribution_policy_zones,
            distribution_policy_target_shape="ANY_SINGLE_ZONE",
        )
        held = _holding(context, group, replace(more, target_size=count(values.resize_by, 1)), None, old=False)
        for entry in held.entries:
            workload = entry.workload or Workload()
            if values.requested_run_duration:  # which makes it a flex-start request
                stated = workload.stated | {Setting.MODEL: 0}
                workload = replace(workload, model=Provisioning.FLEX_START, time_limited=True, stated=stated)
            yield replace(entry, workload=workload, project=held.project)

    @cached_property
    def _autoscalers(self) -> dict[Resource, Resource]:
        found = {}
        for each in sorted(self._context.of_type(AUTOSCALERS), key=lambda each: each.action is not Action.DELETE):
            try:
                found[self._scaled_by(each)] = each
            except NotAssessedError:  # which the autoscaler itself reports
                continue
        self._context.notes.clear()
        return found

    def _scaled_by(self, autoscaler: Resource) -> Resource:
        read = self._context.before if autoscaler.action is Action.DELETE else self._context.planned
        return self._group_of(autoscaler, read(autoscaler, schema.Autoscaler), "target")

    def _group_of(self, resource: Resource, values: schema.Placed, attribute: str) -> Resource:
        context = self._context
        if not (link := getattr(values, attribute)):
            return context.linked(resource, (attribute,), GROUPS, lambda group: group)
        if group := context.named(link, GROUPS, values.project, last_segment(values.zone or values.region or "")):
            return group
        message = f"It adds VMs to {last_segment(link)}, a group that is not in the plan, so their kind is not known."
        find = gpuhound("find", "GPU", zone=values.zone, region=values.region, project=values.project or "PROJECT")
        raise not_understood(message, f"Check one such VM with `{find}`.")


def _holding(
    context: Context, resource: Resource, values: schema.Group, scaling: schema.Replicas | None, *, old: bool
) -> Holding:
    project = context.project(resource, values)
    regional = "_region_" in resource.type
    place = context.place(resource, *((values.region, "region") if regional else (values.zone, "zone")))
    zones = (
        sorted(last_segment(each) for each in values.distribution_policy_zones or () if each) if regional else [place]
    )
    size, most = count(values.target_size), None
    if scaling and scaling.mode != "OFF":
        size, most = max(size, count(scaling.min_replicas)), count(scaling.max_replicas)
    standby = count(values.target_stopped_size) + count(values.target_suspended_size)
    selections = one(values.instance_flexibility_policy, schema.Flexibility).instance_selections or ()
    ranked = sorted(selections, key=lambda each: count(each.rank))
    group = ManagedGroup(
        spread=(values.distribution_policy_target_shape or "EVEN") if regional else "ANY_SINGLE_ZONE",
        machine_choices=tuple(last_segment(name) for each in ranked for name in each.machine_types or () if name),
    )
    entries = []
    versions = values.version or ()
    shares = _shares(versions, size)
    for number, (version, vms) in enumerate(zip(versions, shares, strict=True)):
        is_main = not version.target_size or len(versions) == 1
        # A standby VM runs once, though perhaps not all at the same time.
        extra, ceiling = (standby * (not old), most and most - size + vms) if is_main else (0, None)
        if not (vms or extra or ceiling):
            continue
        path = (*_TEMPLATE[:1], str(number), *_TEMPLATE[1:])
        entry = template_named(context, resource, version.instance_template, path, project, old=old)
        workload = replace(
            entry.workload or Workload(),
            service=replace(group, most_vms=ceiling),
            vms=vms + extra,
            min_vms=max(vms, 1) if extra else None,
            places=Places(zones=tuple(zones)) if zones else Places((place,)),
        )
        spelling = entry.spelling and entry.spelling.used_by(resource.address, REGIONAL_GROUP if regional else GROUP)
        entries.append(replace(entry, workload=workload, spelling=spelling, part=f"version[{number}]"))
    return Holding(project, (values.name, place), entries)


def _shares(versions: tuple[schema.Version, ...], size: int) -> list[int]:
    """The version without a size of its own takes the rest."""
    stated: list[int | None] = []
    for version in versions:
        share, left = one(version.target_size, schema.Share), size - sum(filter(None, stated))
        wanted = count(share.fixed) or math.ceil(size * count(share.percent) / 100)
        stated.append(min(wanted, left) if version.target_size and len(versions) > 1 else None)
    return [size - sum(filter(None, stated)) if each is None else each for each in stated]


def _surge(values: schema.Group, workload: Workload) -> int:
    policy = one(values.update_policy, schema.UpdatePolicy)
    if percent := count(policy.max_surge_percent):
        return math.ceil(workload.vms * percent / 100)
    return count(policy.max_surge_fixed, len(workload.places.zones) or 3)
