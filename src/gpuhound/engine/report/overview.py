"""The report of one project, by the same engine as `find`, and the report of several."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.quota.needs import quota_needs, vms_with
from gpuhound.engine.report import tasks
from gpuhound.engine.report.cells import best_cells, project_cells
from gpuhound.engine.report.listings import quota_rows, reservation_rows, unread
from gpuhound.engine.report.vms import in_order, vm_needs, vm_rows
from gpuhound.engine.runner import Runner, not_checked
from gpuhound.engine.search.ranking import each_once
from gpuhound.model.answers.report import CellKey, Report, Standing
from gpuhound.model.findings import unique
from gpuhound.model.hardware import GPUS, base_gpu
from gpuhound.model.places import Places
from gpuhound.model.project.environment import BILLING, POLICIES
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.policy import Constraint
from gpuhound.model.project.snapshot import VERDICT, Part, Snapshot
from gpuhound.model.workload import Workload

NEEDS = (
    Needs(parts=VERDICT)
    | quota_needs(gpu for gpu in GPUS if gpu == base_gpu(gpu))
    | vm_needs()
    # Naming these too spares the second wave that a GPU with two kinds of limit would need.
    | vms_with(*(gpu for gpu in GPUS if GPUS[gpu].quota == "either"))
    | Needs.of(POLICIES, Constraint.LOCATIONS, Constraint.CMEK, optional=True)
    | Needs.of(BILLING, optional=True)
    | Needs.of(Part.QUOTA_REQUESTS, optional=True)
)


def project_report(snapshot: Snapshot, like: Workload, dialect: str, shown: Mapping[CellKey, Standing]) -> Report:
    """`like` is the VM to ask about, but for its GPU, and `dialect` the one that a cell's command may write it in.

    `shown` has the best of the other projects in each cell. Of an offer that it beats, only the room counts.
    """
    ledger = Ledger(snapshot)
    quotas, _ = quota_rows(None, Places(), snapshot, everything=False)
    cells, vms = tuple(project_cells(ledger, like, dialect, shown)), tuple(vm_rows((), Places(), snapshot))
    own = [each for each in snapshot.reservations if each.project == snapshot.project]
    gaps = unread(snapshot, *Part)
    return Report(
        project=snapshot.project,
        findings=(*gaps, *not_checked([Runner(like, snapshot)], snapshot)),
        taken_at=snapshot.taken_at,
        read=(snapshot.project,),
        incomplete=(snapshot.project,) if gaps else (),
        prices_at=snapshot.prices.fetched_at if snapshot.prices else None,
        cells=cells,
        quotas=tuple(row for row in quotas if row.limit is not None or row.unlimited),
        reservations=tuple(reservation_rows(Places(), snapshot)),
        all_reservations=not snapshot.gap(Part.RESERVATIONS),
        unready_gpus=sum((each.idle - each.free) * each.shape.gpu_count for each in own if not each.dense),
        idle_dense_gpus=sum(each.free * each.shape.gpu_count for each in own if each.dense),
        futures=snapshot.future_reservations,
        all_futures=not snapshot.gap(Part.FUTURE_RESERVATIONS),
        vms=vms,
        all_vms=not snapshot.gap(Part.VMS),
        tasks=tasks.in_order(tasks.worth_doing(ledger, quotas, vms, cells)),
    )


def combined(reports: Sequence[Report]) -> Report:
    """The result can be combined again, so that memory need not hold every project's cells."""
    cells = tuple(best_cells(cell for each in reports for cell in each.cells))
    started = any(cell.rooms for cell in cells)
    return replace(
        reports[0],
        findings=unique(finding for each in reports for finding in each.findings),
        taken_at=min(each.taken_at for each in reports),
        read=tuple(sorted(project for each in reports for project in each.read)),
        incomplete=tuple(project for each in reports for project in each.incomplete),
        cells=cells,
        quotas=tuple(row for each in reports for row in each.quotas),
        reservations=each_once(row for each in reports for row in each.reservations),
        all_reservations=all(each.all_reservations for each in reports),
        unready_gpus=sum(each.unready_gpus for each in reports),
        idle_dense_gpus=sum(each.idle_dense_gpus for each in reports),
        futures=tuple(row for each in reports for row in each.futures),
        all_futures=all(each.all_futures for each in reports),
        vms=in_order(row for each in reports for row in each.vms),
        all_vms=all(each.all_vms for each in reports),
        tasks=tasks.in_order(task for each in reports for task in each.tasks if not (started and task.kind == "start")),
    )
