"""The GPU types and counts that a search is about."""

from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.engine.checks.shapes import gpu_counts
from gpuhound.engine.lookup import reservations_matching
from gpuhound.engine.search.choices import can_adopt, default_shapes, is_sold
from gpuhound.engine.sizes import gpu_memory
from gpuhound.model.errors import InputError, UndecidedError
from gpuhound.model.hardware import gpu_facts, series_of, series_with
from gpuhound.model.project.snapshot import Part, Snapshot
from gpuhound.model.scope import command_in
from gpuhound.model.search import ANY_GPU, Search
from gpuhound.model.shape import Shape
from gpuhound.model.text.patterns import require_gpus, split_count


def wanted_gpus(search: Search, snapshot: Snapshot) -> list[tuple[int, str, int | None]]:
    """Preference, GPU and count. Of several that match, those that cannot be meant are dropped."""
    wanted: dict[tuple[str, int | None], int] = {}
    for preference, gpu, asked in _named(search, snapshot):
        for count in _counts_that_reach(search, gpu, asked, snapshot) if search.gpu_memory else [asked]:
            wanted.setdefault((gpu, count), preference)
    if search.gpu_memory and not wanted:
        if gap := snapshot.gap(Part.MACHINE_TYPES):
            raise UndecidedError(gap.finding().message, gap.finding().next_step)
        which = "VM" if search.gpus == (ANY_GPU,) and not search.like.shape.machine_type else "such VM"
        raise InputError(f"No {which} has {search.gpu_memory} GB of GPU memory.", command_in(snapshot, "types"))
    return [(preference, gpu, count) for (gpu, count), preference in wanted.items()]


def unmeasured(search: Search, snapshot: Snapshot) -> list[str]:
    """The GPUs that a search by memory leaves out, because theirs is not known."""
    return [gpu for _, gpu, _ in _named(search, snapshot) if not gpu_facts(gpu).memory_gb]


def _named(search: Search, snapshot: Snapshot) -> Iterator[tuple[int, str, int | None]]:
    like, machine = search.like, search.like.shape.machine_type
    brought = snapshot.complete(Shape(machine_type=machine)).gpu
    named = {each.shape.gpu for each in reservations_matching(like.reservation, snapshot)}
    for preference, text in enumerate(search.gpus):
        pattern, count = split_count(text)
        gpus = require_gpus(pattern, snapshot.gpu_zones)
        gpus = [gpu for gpu in gpus if not gpu_facts(gpu).retired(snapshot.taken_at.date())] or gpus
        carried = [gpu for gpu in gpus if gpu == brought or (machine and series_of(machine) in series_with(gpu))]
        for gpu in carried or [gpu for gpu in gpus if gpu in named] or gpus:
            yield preference, gpu, count


def _counts_that_reach(search: Search, gpu: str, asked: int | None, snapshot: Snapshot) -> list[int | None]:
    """The fewest that are sold that way, since more only cost more, and the count of each idle reservation."""
    like, least = search.like, search.gpu_memory or 0
    reserved = reservations_matching(like.reservation, snapshot) if like.reservation else snapshot.reservations
    held = [
        each.shape.gpu_count
        for each in reserved
        if (like.reservation or (each.idle and like.may_consume and search.take_specific))
        and like.places.allows(each.zone)
        and can_adopt(each, gpu, asked, like)
        and (gpu_memory(each.shape) or 0) >= least
    ]
    fixed = asked or (like.shape.machine_type and not gpu_facts(gpu).n1)
    counts = [asked] if fixed else list[int | None](gpu_counts(gpu, snapshot))
    shapes = {count: default_shapes(gpu, count, like, snapshot)[0] for count in counts}
    enough = [count for count, shape in shapes.items() if (gpu_memory(replace(shape, gpu=gpu)) or 0) >= least]
    fewest = [count for count in enough if is_sold(shapes[count].machine_type, like)][:1] or enough[:1]
    return [*held] if held and like.reservation else [*fewest, *held]
