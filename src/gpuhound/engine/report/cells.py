"""The cells of the report's grid: what `find` answers for each GPU, region and purchase model."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from gpuhound.engine.checks.offering import gpu_zones
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.report.listings import listed_gpus
from gpuhound.engine.search.commands import slots_command
from gpuhound.engine.search.next_step import next_step
from gpuhound.engine.search.search import find
from gpuhound.model import codes
from gpuhound.model.answers.found import NextStep
from gpuhound.model.answers.report import Cell, CellKey, Offer, Room, Standing
from gpuhound.model.findings import NO_SUCH_VM, Assessment, Option, Severity, Verdict, with_remedy
from gpuhound.model.hardware import series_of
from gpuhound.model.places import Places, region_of
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.model.text.words import either
from gpuhound.model.workload import ReservationRef, Workload

_RULED_OUT = (*NO_SUCH_VM, codes.NOT_OFFERED, codes.LOCATION_POLICY)
"""After these errors, neither the quota nor the price matters."""


def project_cells(ledger: Ledger, like: Workload, dialect: str, shown: Mapping[CellKey, Standing]) -> Iterator[Cell]:
    for model in (Provisioning.STANDARD, Provisioning.SPOT):
        for gpu in listed_gpus(None, ledger.snapshot):
            if not _adds_nothing(gpu, model, ledger, shown):
                yield from _cells(gpu, replace(like, model=model), ledger, dialect, shown)


def standing(best: Option | Offer) -> Standing:
    return Room.of(best).rank, best.project


def best_cells(cells: Iterable[Cell]) -> Iterator[Cell]:
    """One for each place. Room is not added up: a VM belongs to one project."""
    same: dict[CellKey, list[Cell]] = {}
    for cell in cells:
        same.setdefault(cell.key, []).append(cell)
    for alike in same.values():
        best = min(alike, key=lambda cell: standing(cell.best))
        yield replace(best, rooms={project: room for cell in alike for project, room in cell.rooms.items()})


def _adds_nothing(gpu: str, model: Provisioning, ledger: Ledger, shown: Mapping[CellKey, Standing]) -> bool:
    """Most projects have neither quota nor a reservation for most GPUs, and assessing those is most of the work."""
    snapshot = ledger.snapshot
    if snapshot.gap(Part.RESERVATIONS) or snapshot.gap(Part.GPU_TYPES):
        return False
    blocked = Room(Verdict.BLOCKED, 0).rank, snapshot.project
    return all(each.shape.gpu != gpu for each in snapshot.reservations) and all(
        shown.get((gpu, region, model), blocked) < blocked
        and ledger.charged(gpu, region, preemptible=model.preemptible).limit == 0
        for region in set(map(region_of, gpu_zones(gpu, snapshot)))
    )


def _cells(gpu: str, like: Workload, ledger: Ledger, dialect: str, shown: Mapping[CellKey, Standing]) -> Iterator[Cell]:
    def beaten(option: Option) -> bool:
        """By another project, so that the page will show only its room."""
        other = shown.get((gpu, region_of(option.zone), like.model))
        return other is not None and other < standing(option)

    answer = find(Search(gpus=(gpu,), like=like), ledger.snapshot, ledger, beaten)
    general = tuple(finding for finding in answer.findings if finding.severity is not Severity.NOTE)
    regions: dict[str, list[Option]] = {}
    for option in answer.options:
        regions.setdefault(region_of(option.zone), []).append(option)
    for region, options in regions.items():
        there = replace(answer, verdict=options[0].verdict, findings=general, options=tuple(options))
        offer = _offer(there)
        if not beaten(options[0]):
            search = Search(gpus=(short_gpu(gpu),), like=replace(like, places=Places((region,))))
            if offer.verdict.usable:
                offer = replace(offer, step=next_step(search, there, ledger.snapshot, dialect))
            else:
                offer = _with_what_helps(offer, search.like, ledger.snapshot)
        rooms = {offer.project: offer.room} if offer.verdict.usable else {}
        yield Cell(gpu=gpu, region=region, model=like.model, best=offer, rooms=rooms)


def _offer(answer: Assessment) -> Offer:
    best = answer.options[0]
    slots = ((ReservationRef.parse(path), free) for path, free in best.free_slots.items())
    worth = [(each.verdict, each.machine_type, each.max_vms, each.free_slots, each.findings) for each in answer.options]
    return Offer(
        project=best.project,
        zones=tuple(option.zone for option, own in zip(answer.options, worth, strict=True) if own == worth[0]),
        shape=best.shape,
        vcpus=best.vcpus,
        ram_gb=best.ram_gb,
        verdict=best.verdict,
        max_vms=best.max_vms,
        free_slots={f"{ref.project or best.project}/{ref.name}": free for ref, free in slots if free},
        usd_per_hour=best.usd_per_hour,
        reasons=answer.deciding_findings,
        step=None,
    )


def _with_what_helps(offer: Offer, like: Workload, snapshot: Snapshot) -> Offer:
    series = series_of(offer.shape.machine_type)
    final = [each for each in offer.reasons if each.code in _RULED_OUT and each.severity is Severity.ERROR]
    if not final:
        return offer
    offer = replace(offer, usd_per_hour=None, reasons=tuple(final))
    if "calendar" not in series.bookings or {each.code for each in final} != {codes.MODEL_UNSUPPORTED}:
        return offer
    ways = either([*(each.label for each in series.models), "a future reservation"])
    windows = slots_command(replace(like, shape=offer.shape), snapshot)
    return replace(
        offer,
        reasons=tuple(with_remedy(each, f"Use {ways}.") for each in final),
        step=NextStep.of("list the free dates, each with the command that books it", windows),
    )
