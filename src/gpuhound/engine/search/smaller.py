"""Machines with fewer GPUs, which a search passes over because they are sold only as Spot or flex-start."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.engine.interface import service_of
from gpuhound.engine.pricing import hourly_price
from gpuhound.engine.search.choices import default_shapes, is_sold
from gpuhound.engine.search.commands import find_command
from gpuhound.engine.search.wanted import wanted_gpus
from gpuhound.model import codes
from gpuhound.model.findings import Finding, note
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning, Shape, short_gpu
from gpuhound.model.text.words import dollars

_MODELS = (Provisioning.SPOT, Provisioning.FLEX_START)


def smaller_machines(search: Search, snapshot: Snapshot) -> Iterator[Finding]:
    like = search.like
    if like.model.preemptible or like.shape.machine_type or like.reservation or not service_of(like).chooses_model:
        return
    flex = replace(search, like=replace(like, model=Provisioning.FLEX_START))
    usual = {(gpu, count) for _, gpu, count in wanted_gpus(search, snapshot)}
    for _, gpu, count in wanted_gpus(flex, snapshot):
        shape = default_shapes(gpu, count, flex.like, snapshot)[0]
        larger = any(
            default_shapes(gpu, each, like, snapshot)[0].gpu_count > shape.gpu_count for of, each in usual if of == gpu
        )
        machine = snapshot.machine(shape.machine_type)
        zones = [zone for zone in machine.zones if like.places.allows(zone)] if machine else []
        if larger and zones and not is_sold(shape.machine_type, like):
            prices = {model: _prices(shape, model, zones, snapshot) for model in _MODELS}
            affordable = [model for model in _MODELS if min(prices[model], default=0) <= (search.max_price or math.inf)]
            if not affordable:
                continue
            ways = (_priced(model, prices[model]) for model in _MODELS)
            name = short_gpu(gpu)
            message = f"{shape.gpu_count} x {name} ({shape.machine_type}) is sold only as {' or '.join(ways)}."
            smaller = replace(search, gpus=(f"{name}:{shape.gpu_count}",), gpu_memory=None, order="room")
            command = find_command(replace(smaller, like=replace(like, model=affordable[-1])), snapshot)
            yield note(codes.SMALLER_MACHINE, message, command)


def _prices(shape: Shape, model: Provisioning, zones: list[str], snapshot: Snapshot) -> list[float]:
    return list(filter(None, (hourly_price(shape, model, zone, snapshot) for zone in zones)))


def _priced(model: Provisioning, prices: list[float]) -> str:
    if not prices:
        return model.label
    return f"{model.label} ({'from ' * (min(prices) < max(prices))}{dollars(min(prices))} an hour)"
