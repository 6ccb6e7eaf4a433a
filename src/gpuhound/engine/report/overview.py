"""The report of one project, by the same engine as `find`, and the report of several."""

from collections.abc import Container, Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from gpuhound.engine.checks.offering import gpu_zones
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.quota.needs import quota_needs, vms_with
from gpuhound.engine.report import tasks
from gpuhound.engine.report.listings import listed_gpus, quota_rows, reservation_rows, unread
from gpuhound.engine.report.vms import in_order, vm_needs, vm_rows
from gpuhound.engine.runner import not_checked
from gpuhound.engine.search.commands import find_command
from gpuhound.engine.search.ranking import each_once
from gpuhound.engine.search.search import find
from gpuhound.model.answers.report import Cell, CellKey, Offer, Report
from gpuhound.model.environment import BILLING, POLICIES
from gpuhound.model.findings import Finding, Option, Severity, Verdict, unique
from gpuhound.model.hardware import GPUS, base_gpu
from gpuhound.model.needs import Needs
from gpuhound.model.places import Places, region_of
from gpuhound.model.policy import Constraint
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.model.snapshot import VERDICT, Part, Snapshot
from gpuhound.model.workload import ReservationRef, Workload

MOST_OFFERS = 4
NEEDS = (
    Needs(parts=VERDICT)
    | quota_needs(gpu for gpu in GPUS if gpu == base_gpu(gpu))
    | vm_needs()
    # Naming these too spares the second wave that a GPU with two kinds of limit would need.
    | vms_with(*(gpu for gpu in GPUS if GPUS[gpu].quota == "either"))
    | Needs.of(POLICIES, Constraint.LOCATIONS, Constraint.CMEK, optional=True)
    | Needs.of(BILLING, optional=True)
)


def project_report(snapshot: Snapshot, like: Workload, shown: Container[CellKey] = ()) -> Report:
    """`like` is the VM to ask about, but for its GPU.

    `shown` are the cells that other projects have filled, to which one more blocked project would add nothing.
    """
    ledger = Ledger(snapshot)
    quotas, _ = quota_rows(None, Places(), snapshot, everything=False)
    cells = tuple(
        cell
        for model in (Provisioning.STANDARD, Provisioning.SPOT)
        for gpu in listed_gpus(None, snapshot)
        if not _adds_nothing(gpu, model, ledger, shown)
        for cell in _cells(gpu, replace(like, model=model), ledger)
    )
    return Report(
        project=snapshot.project,
        findings=(*unread(snapshot, *Part), *not_checked([like], snapshot)),
        taken_at=snapshot.taken_at,
        read=(snapshot.project,),
        prices_at=snapshot.prices.fetched_at if snapshot.prices else None,
        cells=cells,
        quotas=tuple(row for row in quotas if row.limit is not None or row.unlimited),
        reservations=tuple(reservation_rows(Places(), snapshot)),
        all_reservations=not snapshot.gap(Part.RESERVATIONS),
        futures=snapshot.future_reservations,
        all_futures=not snapshot.gap(Part.FUTURE_RESERVATIONS),
        vms=tuple(vm_rows((), Places(), snapshot)),
        all_vms=not snapshot.gap(Part.VMS),
        tasks=tasks.most_urgent(tasks.worth_doing(snapshot, quotas, cells)),
    )


def combined(reports: Sequence[Report]) -> Report:
    """The result can be combined again, so that memory need not hold every project's cells."""
    same: dict[CellKey, list[Cell]] = {}
    for cell in chain.from_iterable(each.cells for each in reports):
        same.setdefault(cell.key, []).append(cell)
    cells = tuple(map(_best_of, same.values()))
    started = any(cell.usable_projects for cell in cells)
    return replace(
        reports[0],
        findings=unique(finding for each in reports for finding in each.findings),
        taken_at=min(each.taken_at for each in reports),
        read=tuple(sorted(project for each in reports for project in each.read)),
        cells=cells,
        quotas=tuple(row for each in reports for row in each.quotas),
        reservations=each_once(row for each in reports for row in each.reservations),
        all_reservations=all(each.all_reservations for each in reports),
        futures=tuple(row for each in reports for row in each.futures),
        all_futures=all(each.all_futures for each in reports),
        vms=in_order(row for each in reports for row in each.vms),
        all_vms=all(each.all_vms for each in reports),
        tasks=tasks.most_urgent(
            task for each in reports for task in each.tasks if not (started and task.kind == "start")
        ),
    )


def _adds_nothing(gpu: str, model: Provisioning, ledger: Ledger, shown: Container[CellKey]) -> bool:
    """Most projects have neither quota nor a reservation for most GPUs, and assessing those is most of the work."""
    snapshot = ledger.snapshot
    if snapshot.gap(Part.RESERVATIONS) or snapshot.gap(Part.GPU_TYPES):
        return False
    return all(each.shape.gpu != gpu for each in snapshot.reservations) and all(
        (gpu, region, model) in shown and ledger.charged(gpu, region, preemptible=model.preemptible).limit == 0
        for region in set(map(region_of, gpu_zones(gpu, snapshot)))
    )


def _cells(gpu: str, like: Workload, ledger: Ledger) -> Iterator[Cell]:
    answer = find(Search(gpus=(gpu,), like=like), ledger.snapshot, ledger)
    regions: dict[str, list[Option]] = {}
    for option in answer.options:
        regions.setdefault(region_of(option.zone), []).append(option)
    general = [finding for finding in answer.findings if finding.severity is not Severity.NOTE]
    for region, options in regions.items():
        here = Search(gpus=(short_gpu(gpu),), like=replace(like, places=Places((region,))))
        offer = _offer(options, general, here, ledger.snapshot)
        yield Cell(gpu=gpu, region=region, model=like.model, offers=(offer,), usable_projects=int(offer.verdict.usable))


def _offer(options: list[Option], general: list[Finding], search: Search, snapshot: Snapshot) -> Offer:
    """`options` are those of one region, best first."""

    def worth(option: Option) -> tuple[object, ...]:
        return option.verdict, option.machine_type, option.max_vms, option.free_slots, option.findings

    best = options[0]
    slots = ((ReservationRef.parse(path), free) for path, free in best.free_slots.items())
    return Offer(
        project=best.project,
        zones=tuple(option.zone for option in options if worth(option) == worth(best)),
        shape=best.shape,
        verdict=best.verdict,
        max_vms=best.max_vms,
        reserved_vms=best.reserved_vms,
        reservation=best.reservation and f"{best.reservation_project or best.project}/{best.reservation}",
        free_slots={f"{ref.project or best.project}/{ref.name}": free for ref, free in slots},
        command=str(find_command(search, snapshot, "gcloud")) if best.verdict.usable else None,
        usd_per_hour=best.usd_per_hour,
        reasons=unique([*general, *best.findings]),
    )


def _best_of(cells: list[Cell]) -> Cell:
    """Room is not added up: a VM belongs to one project."""

    def rank(offer: Offer) -> tuple[int, float, str]:
        unbounded = 0 if offer.verdict is Verdict.UNKNOWN else float("inf")
        return offer.verdict.rank, -(unbounded if offer.max_vms is None else offer.max_vms), offer.project

    offers: dict[object, Offer] = {}
    for offer in sorted((offer for cell in cells for offer in cell.offers), key=rank):
        offers.setdefault((offer.reservation, offer.zones) if offer.reserved_vms else offer.project, offer)
    usable = sum(cell.usable_projects for cell in cells)
    return replace(cells[0], offers=tuple(offers.values())[:MOST_OFFERS], usable_projects=usable)
