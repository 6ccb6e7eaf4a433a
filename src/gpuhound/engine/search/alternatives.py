"""When a search finds nothing, or little: what would do better."""

from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.engine.checks.shapes import gpu_counts
from gpuhound.engine.interface import service_of
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.search.commands import find_command
from gpuhound.engine.search.search import find, wanted_gpus
from gpuhound.model import codes
from gpuhound.model.findings import Assessment, Finding, Verdict, note, warning
from gpuhound.model.places import Places, region_of
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.model.snapshot import Snapshot
from gpuhound.model.text.commands import Command
from gpuhound.model.text.patterns import split_count
from gpuhound.model.text.words import counted, some


def advice(search: Search, answer: Assessment, snapshot: Snapshot) -> Iterator[Finding]:
    if answer.verdict is Verdict.FITS:
        yield from _single_region(answer)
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
    models = list(Provisioning)[:3] if service_of(like).chooses_model else [Provisioning.STANDARD]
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
    if not like.shape.machine_type and any(split_count(text)[1] for text in search.gpus):
        for _, gpu, count in wanted_gpus(search, snapshot):
            others = sorted(set(gpu_counts(gpu, snapshot)) - {count}, key=lambda each: abs(each - (count or 1)))
            yield [(f"{each} x {gpu} a VM", replace(search, gpus=(f"{short_gpu(gpu)}:{each}",))) for each in others]


def _single_region(answer: Assessment) -> Iterator[Finding]:
    usable = {region_of(option.zone) for option in answer.options if option.verdict is not Verdict.BLOCKED}
    lacking = [
        (region_of(option.zone), finding)
        for option in answer.options
        for finding in option.findings
        if finding.code == codes.QUOTA_SHORT and region_of(option.zone) not in usable
    ]
    if len(usable) == 1 and lacking:
        regions = list(dict.fromkeys(region for region, _ in lacking))
        message = f"Only {usable.pop()} is usable, so a stockout leaves nowhere to go."
        message += f" Ask for quota in {some(regions)}."
        yield warning(codes.SINGLE_REGION, message, lacking[0][1].next_step)


def _regions(answer: Assessment) -> str:
    return some(list(dict.fromkeys(region_of(option.zone) for option in answer.options if option.verdict.usable)))


def _command(search: Search, answer: Assessment, snapshot: Snapshot) -> Command:
    """`find` takes one GPU, so it is given the one that fits."""
    best = answer.options[0].gpu
    first = next((number for number, gpu, _ in wanted_gpus(search, snapshot) if gpu == best), 0)
    return find_command(replace(search, gpus=search.gpus[first:]), snapshot)
