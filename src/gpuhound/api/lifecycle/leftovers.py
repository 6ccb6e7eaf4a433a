"""Telling what still bills, and how to remove it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from gpuhound.api.lifecycle.traces import SOURCE, Traces
from gpuhound.cloud.compute.changing import storage
from gpuhound.cloud.compute.changing.storage import Stored
from gpuhound.cloud.source import Source
from gpuhound.engine.pricing import monthly_storage_price
from gpuhound.model import codes
from gpuhound.model.answers.plans import Leftover, Outcome
from gpuhound.model.findings import Finding, error, note, unique, warning
from gpuhound.model.places import GLOBAL
from gpuhound.model.text.commands import Command, gcloud, gpuhound
from gpuhound.model.text.words import dollars
from gpuhound.model.vm import VmDetail


def priced(source: Source, items: Sequence[Stored]) -> tuple[Leftover, ...]:
    prices = source.prices() if items else None
    return tuple(
        Leftover(
            kind=each.kind,
            name=each.name,
            zone=None if each.zone == GLOBAL else each.zone,
            vm=next(iter(each.users), None),
            size_gb=each.billed_gb,
            usd_per_month=monthly_storage_price(each.type, each.billed_gb, each.region, prices),
        )
        for each in items
    )


def monthly(leftovers: tuple[Leftover, ...]) -> str:
    size, prices = f"{sum(each.size_gb for each in leftovers):g} GB", [each.usd_per_month for each in leftovers]
    return size if None in prices else f"{size}, {dollars(sum(filter(None, prices)))} a month at list prices"


def delete_command(project: str, item: Stored) -> Command:
    return gcloud(f"compute {item.kind}s delete", item.name, zone=item.zone != GLOBAL and item.zone, project=project)


def with_leftovers(source: Source, outcome: Outcome, traces: Traces) -> Outcome:
    """Only the original of a copy that is known to hold all its data gets a command that deletes it."""
    findings: list[Finding] = []
    leftovers: list[Leftover] = []
    commands, done = dict(outcome.commands), outcome.done
    for original in traces.originals:
        snapshots = [each for each in traces.made_from(original) if each.zone == GLOBAL]
        left = priced(source, [*storage.disks_of(source.compute, original), *snapshots])
        leftovers += left
        copy = next(iter(traces.copies_of(original)), None)
        kept = f"The original is kept as {original.name} in {original.zone}. What is left bills: {monthly(left)}."
        if not copy:
            findings.append(warning(codes.LEFT_BEHIND, f"{kept} {traces.name} is not a copy of it."))
        elif cautions := list(_against_deleting(source.project, original, copy, traces)):
            findings += [note(codes.LEFT_BEHIND, kept), *cautions]
            done = False if done and original.holds_hardware and copy.holds_hardware else done
        else:
            findings.append(note(codes.LEFT_BEHIND, kept))
            delete = gpuhound("delete", original.name, all_disks=True, zone=original.zone, project=source.project)
            commands["clean_up"] = str(delete)
    reported = {vm.id for vm in traces.originals}
    loose = [
        each
        for each in traces.stored
        if not (each.users or (each.zone == GLOBAL and each.labels.get(SOURCE) in reported))
    ]
    for item in loose:
        used = ", and a VM has run on it" * item.ever_attached
        message = f"The {item.kind} {item.name} is left from a move{used}."
        findings.append(warning(codes.LEFT_BEHIND, message, delete_command(source.project, item)))
    return replace(
        outcome,
        done=done,
        leftovers=(*leftovers, *priced(source, loose)),
        findings=unique([*outcome.findings, *findings]),
        commands=commands,
    )


def _against_deleting(project: str, original: VmDetail, copy: VmDetail, traces: Traces) -> Iterator[Finding]:
    if original.holds_hardware and copy.holds_hardware:
        message = f"{original.name} in {original.zone} has been started, and runs beside its copy in {copy.zone}."
        yield error(codes.START_BARRED, message, gpuhound("stop", original.name, zone=original.zone, project=project))
    if traces.has_run_since(original):
        yield warning(codes.NOT_COPIED, f"{original.name} has run since it was copied, and may hold newer data.")
    if original.ssd_saved:
        yield warning(codes.LOCAL_SSD, f"Only {original.name} has what was saved of the local SSD, which bills too.")
