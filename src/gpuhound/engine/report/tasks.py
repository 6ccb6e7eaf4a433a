"""What is worth doing in a project. Every command that changes something shows its plan and asks."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta

from gpuhound.engine.pricing import future_cost, idle_cost_per_day
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.reservations.claims import origins
from gpuhound.model.answers.listings import QuotaRow, VmRow
from gpuhound.model.answers.report import Cell, Task, idle_weight
from gpuhound.model.project.resources import FutureReservation, Reservation, holding
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.scope import command_about, command_in
from gpuhound.model.shape import short_gpu
from gpuhound.model.text.words import counted, dollars

SOON = timedelta(days=7)
KINDS = ("deadline", "idle", "outside", "draft", "quota", "start")
"""The most pressing first."""
FIRST_GPU = "nvidia-l4"


def worth_doing(
    ledger: Ledger, quotas: Iterable[QuotaRow], vms: Iterable[VmRow], cells: Sequence[Cell]
) -> Iterator[Task]:
    """A reservation that another project shares with this one is its owner's business."""
    snapshot = ledger.snapshot
    for held in snapshot.reservations:
        if held.project == snapshot.project and held.shape.gpu:
            yield from _idle(held, snapshot)
            yield from _expiring(held, snapshot)
    for future in snapshot.future_reservations:
        yield from _undecided(future, snapshot)
    for row in quotas:
        yield from _used_up(row, ledger)
    for vm in vms:
        yield from _outside(vm, snapshot)
    yield from _first_gpu(snapshot, cells)


def in_order(tasks: Iterable[Task]) -> tuple[Task, ...]:
    """Every deadline first. Then the heaviest of each kind before the second of any, so that no kind is buried."""
    ordered = sorted(sorted(tasks, key=lambda task: task.command), key=lambda task: task.weight, reverse=True)
    turns = [
        (0 if task.due else turn, task)
        for kind in KINDS
        for turn, task in enumerate(t for t in ordered if t.kind == kind)
    ]
    return tuple(task for _, task in sorted(turns, key=lambda each: each[0]))


def _is_fixed(held: Reservation, snapshot: Snapshot) -> bool:
    """It is paid for to its end, and Google lets nobody change it."""
    return held.dense or held.commitment or any(each.end > snapshot.taken_at for each in origins(held, snapshot))


def _idle(held: Reservation, snapshot: Snapshot) -> Iterator[Task]:
    if not held.free:
        return
    cost = idle_cost_per_day(held, snapshot)
    why = f"{counted(held.free, 'idle slot')} of {held.shape}: "
    why += f"{dollars(cost)} a day at list prices." if cost else "billed like running VMs."
    if _is_fixed(held, snapshot):
        title, command = f"Put {held.name} to use", command_about(held, snapshot, "reservations show")
    elif held.in_use:
        title, command = (
            f"Use or shrink {held.name}",
            command_about(held, snapshot, "reservations resize", vms=held.in_use),
        )
    else:
        title, command = f"Use or delete {held.name}", command_about(held, snapshot, "reservations delete")
    weight = idle_weight(cost, held.free * held.shape.gpu_count)
    yield Task(project=held.project, kind="idle", title=title, why=why, command=str(command), weight=weight)


def _expiring(held: Reservation, snapshot: Snapshot) -> Iterator[Task]:
    if not (held.in_use and held.delete_at) or _is_fixed(held, snapshot):
        return
    if timedelta(0) < (left := held.delete_at - snapshot.taken_at) < SOON:
        yield Task(
            project=held.project,
            kind="deadline",
            title=f"Extend {held.name}, if it is still needed",
            why=f"It holds {counted(held.in_use, 'VM')}, and expires in {_days(left)}.",
            command=str(command_about(held, snapshot, "reservations extend", for_="14d")),
            due=held.delete_at,
            weight=(-held.delete_at.timestamp(),),
        )


def _undecided(future: FutureReservation, snapshot: Snapshot) -> Iterator[Task]:
    now = snapshot.taken_at
    if future.status == "DRAFTING" and future.start > now:
        yield Task(
            project=future.project,
            kind="draft",
            title=f"Submit or drop {future.name}",
            why=f"Google does not review a draft, and it is meant to start in {_days(future.start - now)}.",
            command=str(command_about(future, snapshot, "future submit")),
            weight=(-future.start.timestamp(),),
        )
    elif (deadline := future.cancellable_until(now)) and deadline - now < SOON:
        total, length = future_cost(future, snapshot), future.end - future.start
        cost = f": {dollars(total)} at list prices" if total else ""
        yield Task(
            project=future.project,
            kind="deadline",
            title=f"Keep or cancel {future.name}",
            why=f"After that it cannot be cancelled, and bills for {holding(future)} for {_days(length)}{cost}.",
            command=str(command_about(future, snapshot, "future cancel")),
            due=deadline,
            weight=(-deadline.timestamp(),),
        )


def _used_up(row: QuotaRow, ledger: Ledger) -> Iterator[Task]:
    """Where idle reservations hold some of it, using those comes first."""
    if not (row.gpu and row.limit and row.room == 0 and row.idle_reserved == 0):
        return
    snapshot, gpu, spot = ledger.snapshot, short_gpu(row.gpu), row.pool == "spot"
    pool = ledger.charged(row.gpu, row.region, preemptible=spot)
    if not any(each.state == "pending" and pool.is_subject_of(each) for each in snapshot.quota_requests):
        yield Task(
            project=row.project,
            kind="quota",
            title=f"Ask for more {gpu}{' Spot' * spot} quota in {row.region}",
            why=f"Running VMs take the whole limit of {counted(row.limit, 'GPU')}.",
            command=str(command_in(snapshot, "quota request", gpu, more=row.limit, region=row.region, spot=spot)),
            weight=(row.limit,),
        )


def _outside(vm: VmRow, snapshot: Snapshot) -> Iterator[Task]:
    if vm.idle_reservation:
        cost = f"for {dollars(vm.usd_per_hour * 24)} a day " if vm.usd_per_hour else ""
        yield Task(
            project=vm.project,
            kind="outside",
            title=f"See why {vm.name} is not in {vm.idle_reservation}",
            why=f"It runs {cost}in {vm.zone}, while that reservation bills for a free slot much like it.",
            command=str(command_in(snapshot, "why vm", vm.name, zone=vm.zone)),
            weight=idle_weight(vm.usd_per_hour, vm.gpu_count),
        )


def _first_gpu(snapshot: Snapshot, cells: Sequence[Cell]) -> Iterator[Task]:
    if not any(cell.best.verdict.usable for cell in cells):
        why = "No GPU is known to fit in any region. This command shows what to request."
        command = command_in(snapshot, "find", short_gpu(FIRST_GPU))
        yield Task(
            project=snapshot.project, kind="start", title="Get quota for a first GPU", why=why, command=str(command)
        )


def _days(span: timedelta) -> str:
    return counted(span.days, "day") if span.days else "less than a day"
