"""What a launch commits to, as its plan shows it."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from gpuhound.api.launching.vm_order import VmOrder
from gpuhound.changes.action import Estimate
from gpuhound.changes.attempt_order import Candidate
from gpuhound.model import codes
from gpuhound.model.findings import Assessment, Finding, Option, Severity
from gpuhound.model.places import region_of
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.setup import DEFAULT_ACCOUNT
from gpuhound.model.shape import Provisioning, last_segment, short_gpu
from gpuhound.model.text.times import duration_text, local_and_utc
from gpuhound.model.text.words import counted, either, some
from gpuhound.model.vm import DEFAULT_BOOT_DISK_GB, VmSettings, default_image
from gpuhound.model.workload import Workload
from gpuhound.services.compute import driver_findings

_PASSED_BY = (codes.RESERVATION_NOT_NAMED, codes.RESERVATION_IDLE)


def facts(order: VmOrder, candidates: Sequence[Candidate], now: datetime) -> dict[str, str]:
    like, settings, options = order.search.like, order.settings, [each.option for each in candidates]
    model = options[0].provisioning_model if options else like.model
    images = {
        settings.image or default_image(option.shape, secure_boot=settings.secure_boot): None for option in options
    }
    own_disk = images and (settings.image or not settings.template)
    size = settings.boot_disk_gb or DEFAULT_BOOT_DISK_GB
    wait, bound, end = order.timing.useful_wait(now), _bound(candidates), ends_at(order, candidates, now)
    reported = {
        "Buys": counted(like.vms, f"{model.label} VM") + (", all in one zone or none" if like.vms > 1 else ""),
        "Template": settings.template,
        "Boot disk": f"{size} GB, {either(map(last_segment, images))}" if own_disk else None,
        "Data disks": _data_disks(settings),
        **_access(like, options),
        **_end(order, model, bound if end == bound else None),
        "Cost": _cost(options, estimate(order, candidates, now)) if options else None,
        "Out of stock in the past hour": some(
            list(dict.fromkeys(each.option.zone for each in candidates if each.lately_out_of_stock))
        ),
        "Keeps trying": f"for {duration_text(wait)}, {scope(order)}" if wait else None,
    }
    return {name: text for name, text in reported.items() if text}


def ends_at(order: VmOrder, candidates: Sequence[Candidate], now: datetime) -> datetime | None:
    return order.limit.end(now, _bound(candidates))


def estimate(order: VmOrder, candidates: Sequence[Candidate], now: datetime) -> Estimate:
    end = ends_at(order, candidates, now)
    return Estimate.of((each.option for each in candidates), order.search.like.vms, end - now if end else None)


def _bound(candidates: Sequence[Candidate]) -> datetime | None:
    ends = [each.bound_until for each in candidates]
    return max(filter(None, ends), default=None) if all(ends) else None


def _data_disks(settings: VmSettings) -> str:
    new = (f"{disk.size_gb} GB, new and deleted with the VM" for disk in settings.data_disks)
    return "; ".join([*new, *(f"{last_segment(disk.source)}, kept" for disk in settings.existing_disks)])


def _access(like: Workload, options: Sequence[Option]) -> dict[str, str]:
    setup, regions = like.vm_setup, dict.fromkeys(region_of(option.zone) for option in options)
    placed = (nic.in_region(region) for region in regions for nic in setup.nics)
    networks = (
        f"subnet {last_segment(nic.subnet)}" if nic.subnet else last_segment(nic.network or "default")
        for nic in placed
        if nic
    )
    account = setup.service_account or "none"
    return {
        "Network": some(list(dict.fromkeys(networks))) if options else "",
        "Address": "external and internal" if like.external_address else "internal only",
        "Service account": "Compute Engine's default" if account == DEFAULT_ACCOUNT else account,
    }


def scope(order: VmOrder) -> str:
    """What a later survey may lead to."""
    gpus = either(map(short_gpu, order.search.gpus))
    return f"with {gpus} in {order.search.like.places}, also in zones and machine types that are not listed here"


def bound_until(option: Option, snapshot: Snapshot) -> datetime | None:
    """When the reservation ends, for a VM that ends with it."""
    if option.provisioning_model is not Provisioning.RESERVATION_BOUND or not (ref := option.target):
        return None
    here = snapshot.reservations_by_zone.get(option.zone, ())
    return next((each.delete_at for each in here if snapshot.refers_to(ref, each)), None)


def _cost(options: Sequence[Option], cost: Estimate) -> str:
    paid = any(option.reserved_vms and not option.reservation_project for option in options)
    return str(cost) + paid * "; slots of the project's own reservation are paid for already"


def _end(order: VmOrder, model: Provisioning, reservation_ends: datetime | None) -> dict[str, str]:
    """`reservation_ends` is given if that comes first."""
    limit, kept = order.limit, "the boot disk is kept, local SSD is not"
    if reservation_ends:
        return {"Stops": f"when the reservation ends, by {local_and_utc(reservation_ends)}; {kept}"}
    if order.template_limit and not order.timing.limited:
        # For the other models, the request sets the action.
        deleted = order.template_limit.deletes and model is Provisioning.STANDARD
        return {"Is deleted" if deleted else "Stops": f"{limit.when}, as the template says"}
    if limit.limited:
        return {"Stops": f"{limit.when}{', instead of the limit in the template' * bool(order.template_limit)}; {kept}"}
    if model is Provisioning.RESERVATION_BOUND:
        return {"Stops": f"when the reservation ends; {kept}"}
    when = "only if it is preempted" if model is Provisioning.SPOT else "never by itself"
    return {"Stops": f"{when}; it bills until you stop or delete it"}


def cautions(order: VmOrder, answer: Assessment, options: Sequence[Option]) -> Iterator[Finding]:
    yield from answer.findings
    for option in answer.options:
        yield from (each for each in option.findings if each.code in _PASSED_BY)
    for option in options:
        yield from (each for each in option.findings if each.severity is Severity.WARNING)
        yield from driver_findings(option.shape, order.settings)
