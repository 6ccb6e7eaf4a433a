"""A plan as items, in the order in which they draw on quota and reservations."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import msgspec
from msgspec.structs import replace

from gpuhound.dialects.interface import Input, Item
from gpuhound.dialects.terraform.changes import Converter, Entry
from gpuhound.dialects.terraform.context import NEW, Context, NotAssessedError, not_understood
from gpuhound.dialects.terraform.plan import Action, MalformedPlanError, Plan, Resource
from gpuhound.dialects.terraform.resources import gke, instances, reservations
from gpuhound.dialects.terraform.resources.groups import ADDITIONS, AUTOSCALERS, GROUPS, Groups
from gpuhound.dialects.terraform.resources.machines import TEMPLATES
from gpuhound.dialects.terraform.resources.setup import DISKS
from gpuhound.dialects.terraform.resources.unverified import with_unverified
from gpuhound.dialects.terraform.schema import Named
from gpuhound.dialects.terraform.spelling import Spelling
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit, Finding, error, warning
from gpuhound.model.hardware import series_of
from gpuhound.model.text.names import project_id

# These mention GPUs, and run none.
_DESCRIPTIONS = (
    *TEMPLATES,
    "google_colab_runtime_template",
    "google_compute_node_template",
    "google_compute_region_commitment",
    "google_dataproc_workflow_template",
)
_MAY_NAME_OTHERS = ("google_compute_instance", "google_compute_instance_from_template", *gke.CLUSTERS, *gke.POOLS)
_GPU = re.compile(rb'"(?:accelerator\w{0,20}|type)":\s*"[^"]{0,200}?(?:nvidia|NVIDIA)')
_MACHINE = re.compile(rb'"machine_type(?:_uri)?":\s*"(?:[^"]{0,200}/)?([a-z0-9-]{1,40})"')


@dataclass(frozen=True)
class PlanDocument:
    items: Sequence[Item]
    written: Input

    def edited(self, edits: Mapping[str, Sequence[Edit]]) -> Self:
        raise InputError("A Terraform plan cannot be edited.", "Change the configuration as each finding says.")


def read_plan(given: Input) -> PlanDocument:
    context = Context(Plan(given.data, given.name if given.path else None))
    given = replace(given, data=b"", name=given.name if given.path else "the plan")
    groups = Groups(context)
    converters: dict[str, Converter] = {
        "google_compute_instance": instances.Instances(),
        "google_compute_instance_from_template": instances.instance,
        "google_workbench_instance": instances.notebook,
        "google_compute_reservation": reservations.reservation,
        "google_compute_future_reservation": reservations.reservation,
        "google_container_cluster": gke.cluster,
        "google_container_node_pool": gke.node_pool,
        **dict.fromkeys(DISKS, instances.disk),
        **dict.fromkeys(GROUPS, groups.group),
        **dict.fromkeys(AUTOSCALERS, groups.autoscaler),
        **dict.fromkeys(ADDITIONS, groups.addition),
    }
    items = [
        item
        for each in context.plan.resources
        if each.is_managed and (each.action is not Action.NONE or each.type in GROUPS)
        for item in _items(context, each, converters.get(each.type, _other))
    ]
    if not context.plan.complete:
        message = "The plan is partial, as with -target. What it leaves out was not counted."
        partial = warning(codes.PLAN_PARTIAL, message, "Check the next plan too.")
        items.append(Item(address=given.name, workload=None, dialect=Spelling("", {}), findings=(partial,)))
    return PlanDocument(_in_order(items), given)


def _items(context: Context, resource: Resource, convert: Converter) -> Iterator[Item]:
    context.notes.clear()
    try:
        entries = list(convert(context, resource))
        if resource.action in NEW and resource.type in _MAY_NAME_OTHERS:
            entries = [with_unverified(context, resource, entry) for entry in entries]
        for entry in entries:
            _require_project_ids(entry)
    except NotAssessedError as skipped:
        entries = _unconverted(context, resource, skipped.finding)
    except MalformedPlanError:
        raise
    except InputError as wrong:
        entries = _unconverted(context, resource, error(codes.APPLY_FAILS, wrong.message, wrong.remedy))
    address = resource.address + (f" (deposed {resource.deposed})" if resource.deposed else "")
    for entry in entries:
        yield Item(
            address=f"{address}.{entry.part}" if entry.part and len(entries) > 1 else address,
            workload=entry.workload,
            releases=entry.releases,
            template=entry.template,
            temporary=entry.temporary,
            project=entry.project,
            dialect=(entry.spelling or Spelling(resource.address, {})).under(resource.address),
            findings=(*entry.findings, *context.notes) if entry.workload or not entry.releases else (),
        )


def _unconverted(context: Context, resource: Resource, why: Finding) -> list[Entry]:
    """A deletion that is not understood frees nothing, which errs on the safe side."""
    project = context.planned(resource, Named).project
    return [] if resource.action is Action.DELETE else [Entry(findings=(why,), project=project)]


def _require_project_ids(entry: Entry) -> None:
    named = entry.workload.reservation if entry.workload else None
    for project in filter(None, (entry.project, named.project if named else None)):
        project_id(project)


def _other(context: Context, resource: Resource) -> Iterator[Entry]:
    """Its attributes are searched and not decoded, since any of them may be a secret."""
    if resource.type.startswith("google_") and resource.type not in _DESCRIPTIONS:
        after = memoryview(resource.change.after)
        machines = (series_of(name.decode()) for name in _MACHINE.findall(after))
        if _GPU.search(after) or any(each.gpu for each in machines) or resource.type.endswith("_from_machine_image"):
            raise not_understood(
                f"It may use GPUs, and gpuhound does not check a {resource.type}.", "Check its quota yourself."
            )
    return iter(())


def _in_order(items: list[Item]) -> list[Item]:
    """Those that differ only by name stand together, where they are assessed at once."""
    alike: dict[bytes, list[Item]] = {}
    for item in sorted(items, key=_order):
        unnamed = item.workload and replace(item.workload, names=())
        alike.setdefault(msgspec.msgpack.encode((_order(item), item.project, unnamed, item.releases)), []).append(item)
    return list(chain(*alike.values()))


def _order(item: Item) -> int:
    """Deletions first, VMs before the reservations that they are in. Then reservations, before what consumes them."""
    workload = item.workload
    if not workload:
        return 6 if not item.releases else 1 if item.releases.workload.booking else 0
    if workload.booking:
        return 2
    return 3 if item.releases or item.temporary else 4 if workload.reservation else 5
