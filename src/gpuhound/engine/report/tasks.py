"""The few things most worth doing in a project. Every command that changes something shows its plan and asks."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta

from gpuhound.engine.pricing import idle_cost_per_day
from gpuhound.model.answers.listings import QuotaRow
from gpuhound.model.answers.report import Cell, Task
from gpuhound.model.resources import FutureReservation, Reservation
from gpuhound.model.scope import command_about, command_in
from gpuhound.model.shape import short_gpu
from gpuhound.model.snapshot import Snapshot
from gpuhound.model.text.words import counted, dollars

MOST_TASKS = 5
SOON = timedelta(days=7)
KINDS = ("deadline", "idle", "draft", "quota", "start")
"""The most pressing first."""
FIRST_GPU = "nvidia-l4"


def worth_doing(snapshot: Snapshot, quotas: Iterable[QuotaRow], cells: Sequence[Cell]) -> Iterator[Task]:
    """A reservation that another project shares with this one is its owner's business."""
    for held in snapshot.reservations:
        if held.project == snapshot.project and held.shape.gpu:
            yield from _idle(held, snapshot)
            yield from _expiring(held, snapshot)
    for future in snapshot.future_reservations:
        yield from _undecided(future, snapshot)
    for row in quotas:
        yield from _used_up(row, snapshot)
    yield from _first_gpu(snapshot, cells)


def most_urgent(tasks: Iterable[Task]) -> tuple[Task, ...]:
    """The heaviest of each kind is kept before the second of any, so that no kind crowds out the others."""
    ordered = sorted(tasks, key=lambda task: (KINDS.index(task.kind), -task.weight, task.command))
    turns = [(turn, task) for kind in KINDS for turn, task in enumerate(t for t in ordered if t.kind == kind)]
    kept = [task for _, task in sorted(turns, key=lambda each: each[0])[:MOST_TASKS]]
    return tuple(sorted(kept, key=ordered.index))


def _idle(held: Reservation, snapshot: Snapshot) -> Iterator[Task]:
    if not held.free:
        return
    cost = idle_cost_per_day(held, snapshot)
    why = f"{counted(held.free, 'idle slot')} of {held.shape}: "
    why += f"{dollars(cost)} a day at list prices." if cost else "billed like running VMs."
    if held.dense or held.commitment:  # paid for to the end, whatever is done
        title, command = f"Put {held.name} to use", command_about(held, snapshot, "reservations show")
    elif held.in_use:
        title, command = (
            f"Use or shrink {held.name}",
            command_about(held, snapshot, "reservations resize", vms=held.in_use),
        )
    else:
        title, command = f"Use or delete {held.name}", command_about(held, snapshot, "reservations delete")
    weight = cost or held.free * held.shape.gpu_count
    yield Task(project=held.project, kind="idle", title=title, why=why, command=str(command), weight=weight)


def _expiring(held: Reservation, snapshot: Snapshot) -> Iterator[Task]:
    if held.in_use and held.delete_at and not held.dense and timedelta(0) < held.delete_at - snapshot.taken_at < SOON:
        yield Task(
            project=held.project,
            kind="deadline",
            title=f"Extend {held.name}, if it is still needed",
            why=f"It holds {counted(held.in_use, 'VM')}, and expires in {_days(held.delete_at - snapshot.taken_at)}.",
            command=str(command_about(held, snapshot, "reservations extend", for_="14d")),
            weight=-held.delete_at.timestamp(),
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
            weight=-future.start.timestamp(),
        )
    elif future.status == "APPROVED" and future.lock_at and timedelta(0) < future.lock_at - now < SOON:
        yield Task(
            project=future.project,
            kind="deadline",
            title=f"Confirm or cancel {future.name}",
            why=f"It locks in {_days(future.lock_at - now)}. After that it cannot be cancelled.",
            command=str(command_about(future, snapshot, "future show")),
            weight=-future.lock_at.timestamp(),
        )


def _used_up(row: QuotaRow, snapshot: Snapshot) -> Iterator[Task]:
    """Where idle reservations hold some of it, using those comes first."""
    if row.gpu and row.limit and row.room == 0 and row.idle_reserved == 0:
        gpu, spot = short_gpu(row.gpu), row.pool == "spot"
        yield Task(
            project=row.project,
            kind="quota",
            title=f"Ask for more {gpu}{' Spot' * spot} quota in {row.region}",
            why=f"Running VMs take the whole limit of {counted(row.limit, 'GPU')}.",
            command=str(command_in(snapshot, "quota request", gpu, more=row.limit, region=row.region, spot=spot)),
            weight=row.limit,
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
