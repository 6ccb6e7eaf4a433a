"""When a search finds nothing, or little: what would do better."""

from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.engine.checks.shapes import gpu_counts
from gpuhound.engine.interface import service_of
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.search.commands import find_command
from gpuhound.engine.search.next_step import quota_step
from gpuhound.engine.search.search import find
from gpuhound.engine.search.smaller import smaller_machines
from gpuhound.engine.search.wanted import wanted_gpus
from gpuhound.model import codes
from gpuhound.model.findings import Assessment, Finding, Verdict, note, warning
from gpuhound.model.places import Places, region_of
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.search import ANY_GPU, Search
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.model.text.commands import Command
from gpuhound.model.text.patterns import split_count
from gpuhound.model.text.words import counted, some

_WITHOUT_A_RESERVATION = (Provisioning.STANDARD, Provisioning.SPOT, Provisioning.FLEX_START)


def advice(search: Search, answer: Assessment, snapshot: Snapshot) -> Iterator[Finding]:
    yield from smaller_machines(search, snapshot)
    if search.gpus == (ANY_GPU,) and not search.gpu_memory and answer.verdict.usable:
        yield from _only_as_spot(search, answer, snapshot)
    elif answer.verdict is Verdict.FITS:
        yield from _single_region(search, answer, snapshot)
    elif answer.verdict is Verdict.BLOCKED:
        if not search.take_specific:  # they hold quota, and may be all that is needed
            found_there = (each for option in answer.options for each in option.findings)
            yield from (each for each in found_there if each.code == codes.RESERVATION_NOT_NAMED)
        ledger = Ledger(snapshot)
        for variants in _variants(search, answer, snapshot):
            tried = ((what, variant, find(variant, snapshot, ledger)) for what, variant in variants)
            if found := next((each for each in tried if each[2].verdict.usable), None):
                what, variant, result = found
                yield note(
                    codes.ALTERNATIVE, f"{what} would fit in {_regions(result)}.", _command(variant, result, snapshot)
                )


def _variants(search: Search, answer: Assessment, snapshot: Snapshot) -> Iterator[list[tuple[str, Search]]]:
    """Groups of changed searches, of which the first that fits is worth telling."""
    like = search.like
    models = _WITHOUT_A_RESERVATION if service_of(like).chooses_model else (Provisioning.STANDARD,)
    for model in models:
        if model is not like.model and not like.reservation:
            other = replace(like, model=model, time_limited=True)
            yield [(model.label.capitalize(), replace(search, like=other))]
    if like.reservation:
        yield [("Another reservation, or none,", replace(search, like=replace(like, reservation=None)))]
    most = max((option.max_vms or 0 for option in answer.options), default=0)
    if 0 < most < like.vms:
        yield [(counted(most, "VM"), replace(search, like=replace(like, vms=most)))]
    if like.places and not service_of(like).home_region:
        yield [("Outside the chosen places it", replace(search, like=replace(like, places=Places())))]
    if not (like.shape.machine_type or search.gpu_memory) and any(split_count(text)[1] for text in search.gpus):
        for _, gpu, count in wanted_gpus(search, snapshot):
            others = sorted(set(gpu_counts(gpu, snapshot)) - {count}, key=lambda each: abs(each - (count or 1)))
            yield [(f"{each} x {gpu} a VM", replace(search, gpus=(f"{short_gpu(gpu)}:{each}",))) for each in others]


def _only_as_spot(search: Search, answer: Assessment, snapshot: Snapshot) -> Iterator[Finding]:
    """The other GPUs that the project can have today."""
    like = search.like
    if like.model.preemptible or like.reservation or not service_of(like).chooses_model:
        return
    listed = {option.gpu for option in answer.options if option.verdict.usable}
    others = tuple(gpu for _, gpu, _ in wanted_gpus(search, snapshot) if gpu not in listed)
    spot = replace(search, like=replace(like, model=Provisioning.SPOT))
    options = find(replace(spot, gpus=others), snapshot).options if others else ()
    if gpus := dict.fromkeys(short_gpu(each.gpu or "") for each in options if each.verdict.usable):
        yield note(codes.ALTERNATIVE, f"As Spot, {', '.join(gpus)} would fit too.", find_command(spot, snapshot))


def _single_region(search: Search, answer: Assessment, snapshot: Snapshot) -> Iterator[Finding]:
    usable = {region_of(option.zone) for option in answer.options if option.verdict is not Verdict.BLOCKED}
    elsewhere = (option for option in answer.options if region_of(option.zone) not in usable)
    if len(usable) == 1 and (step := quota_step(search, elsewhere, snapshot)):
        message = f"Only {usable.pop()} is usable, so a stockout leaves nowhere to go. For another, {step.message}."
        yield warning(codes.SINGLE_REGION, message, Command(step.command))


def _regions(answer: Assessment) -> str:
    return some(list(dict.fromkeys(region_of(option.zone) for option in answer.options if option.verdict.usable)))


def _command(search: Search, answer: Assessment, snapshot: Snapshot) -> Command:
    """About the GPU that fits."""
    best = answer.options[0].gpu
    first = next((number for number, gpu, _ in wanted_gpus(search, snapshot) if gpu == best), 0)
    return find_command(replace(search, gpus=search.gpus[first : first + 1]), snapshot)
