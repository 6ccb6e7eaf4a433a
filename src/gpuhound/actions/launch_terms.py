"""What a launch commits to, as its plan shows it."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from gpuhound.actions.action import cost_of
from gpuhound.actions.vm_order import VmOrder
from gpuhound.model.findings import Assessment, Finding, Option, Severity
from gpuhound.model.shape import Provisioning, last_segment
from gpuhound.model.times import duration_text, local_and_utc
from gpuhound.model.vm import DEFAULT_BOOT_DISK_GB
from gpuhound.model.words import counted, either
from gpuhound.rules.blueprint import default_image, driver_findings


def facts(order: VmOrder, options: Sequence[Option], now: datetime) -> dict[str, str]:
    like, settings = order.search.like, order.settings
    model = options[0].provisioning_model if options else like.model
    images = {settings.image or default_image(option.shape): None for option in options}
    own_disk = images and (settings.image or not settings.template)
    size = settings.boot_disk_gb or DEFAULT_BOOT_DISK_GB
    wait = order.timing.useful_wait(now)
    told = {
        "Buys": counted(like.vms, f"{model.label} VM") + (", all in one zone or none" if like.vms > 1 else ""),
        "Template": settings.template,
        "Boot disk": f"{size} GB, {either(map(last_segment, images))}" if own_disk else None,
        "Stops": _end(order, model),
        "Cost": cost_of(options, like.vms, order.timing.length(now)) if options else None,
        "Keeps trying": f"for {duration_text(wait)}, in {like.places}" if wait else None,
    }
    return {name: text for name, text in told.items() if text}


def _end(order: VmOrder, model: Provisioning) -> str:
    timing, kept = order.timing, "the boot disk is kept, local SSD is not"
    if timing.until:
        return f"at {local_and_utc(timing.until)}; {kept}"
    if timing.run_for:
        return f"after {duration_text(timing.run_for)}; {kept}"
    if order.search.like.template and order.search.like.time_limited:
        return "as the template says"
    if model is Provisioning.RESERVATION_BOUND:
        return f"when the reservation ends; {kept}"
    when = "only if it is preempted" if model is Provisioning.SPOT else "never by itself"
    return f"{when}; it bills until you stop or delete it"


def cautions(order: VmOrder, answer: Assessment, options: Sequence[Option]) -> Iterator[Finding]:
    yield from answer.findings
    for option in answer.options:
        yield from (each for each in option.findings if each.code == "reservation-not-named")
    for option in options:
        yield from (each for each in option.findings if each.severity is Severity.WARNING)
        yield from driver_findings(option.shape, order.settings)
