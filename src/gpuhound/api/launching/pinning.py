"""From what was asked for to single GPU types with counts, so that no launch buys more GPUs than were meant."""

from msgspec.structs import replace

from gpuhound.engine.search.choices import default_shapes
from gpuhound.engine.search.ranking import price_key
from gpuhound.engine.search.search import find
from gpuhound.engine.search.smaller import smaller_machines
from gpuhound.engine.search.wanted import wanted_gpus
from gpuhound.engine.sizes import is_oversized
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Verdict
from gpuhound.model.hardware import series_of
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.search import ANY_GPU, Search
from gpuhound.model.shape import Shape, short_gpu
from gpuhound.model.text.patterns import require_one_gpu, split_count


def pinned(search: Search, snapshot: Snapshot) -> Search:
    try:
        if search.gpu_memory:
            return replace(search, gpus=_cheapest_first(search, search.gpu_memory, snapshot))
        if search.gpus == (ANY_GPU,):
            return replace(search, gpus=(_of_reservation(search, snapshot),))
        return replace(search, gpus=tuple(_one(text, search, snapshot) for text in search.gpus))
    except InputError as error:
        smaller = (each.message for each in smaller_machines(search, snapshot))
        raise InputError(" ".join([error.message, *smaller]), error.next_step) from None


def _one(text: str, search: Search, snapshot: Snapshot) -> str:
    pattern, count = split_count(text)
    gpu, like = require_one_gpu(pattern, snapshot.gpu_zones), search.like
    if count is None and not (like.reservation or _is_fraction(search)):
        count = default_shapes(gpu, None, like, snapshot)[0].gpu_count
        if count > 1 and not like.shape.machine_type:
            raise _too_many(gpu, count, search)
    return f"{gpu}:{count}" if count else gpu


def _of_reservation(search: Search, snapshot: Snapshot) -> str:
    (_, gpu, _), *others = wanted_gpus(search, snapshot)
    if others:
        raise InputError(f"No one GPU follows from the reservation {search.like.reservation}.", "Pass <--gpu> too.")
    return gpu


def _cheapest_first(search: Search, memory: int, snapshot: Snapshot) -> tuple[str, ...]:
    """A machine of which half would do is left out: a stockout must not lead to eight GPUs where one was meant."""
    like = search.like
    chosen = like.reservation or like.shape.machine_type or all(split_count(text)[1] for text in search.gpus)
    wanted = [(gpu, count) for _, gpu, count in wanted_gpus(search, snapshot)]
    modest = [
        (gpu, count)
        for gpu, count in wanted
        if chosen or not is_oversized(Shape(gpu=gpu, gpu_count=count or 1), memory)
    ]
    if not modest:
        raise _too_many(wanted[0][0], wanted[0][1] or 1, search)
    options = sorted(
        find(search, snapshot).options, key=lambda each: (each.verdict is Verdict.BLOCKED, price_key(each))
    )
    order = [(each.gpu, each.gpu_count) for each in options]
    modest.sort(key=lambda each: order.index(each) if each in order else len(order))
    return tuple(_one(f"{gpu}:{count}" if count else gpu, search, snapshot) for gpu, count in modest)


def _is_fraction(search: Search) -> bool:
    return search.like.shape.machine_type in series_of(search.like.shape.machine_type).fractions


def _too_many(gpu: str, count: int, search: Search) -> InputError:
    message = f"The smallest {search.like.model.label} VM with {gpu} has {count} GPUs."
    return InputError(message, f"Pass <--gpu {short_gpu(gpu)}:{count}> if that is what you want.")
