"""What `find`, `emit` and `launch` are asked for, as a search."""

import re
from typing import TypedDict

from msgspec.structs import replace

from gpuhound.api.session import Names, Session
from gpuhound.model.errors import InputError
from gpuhound.model.hardware import series_of
from gpuhound.model.places import Places, split_list
from gpuhound.model.search import ANY_GPU, Order, Search, default_order
from gpuhound.model.shape import Provisioning, Shape, short_gpu
from gpuhound.model.text.names import machine_name, vm_count
from gpuhound.model.text.patterns import did_you_mean, memory_asked
from gpuhound.model.vm import VmSettings
from gpuhound.model.workload import ReservationRef
from gpuhound.services.compute import plain_vm


class Wanted(TypedDict, total=False):
    """The keyword arguments that `find`, `emit` and `launch` share."""

    gpu_memory: int | None
    vms: int
    spot: bool
    flex_start: bool
    machine_type: str | None
    regions: Names
    zones: Names
    use_reservation: str | None
    no_reservation: bool
    max_price: float | None
    sort: Order | None


def search_for(session: Session, gpu: Names, wanted: Wanted, settings: VmSettings) -> Search:
    for name in wanted.keys() - Wanted.__annotations__.keys():
        hint = did_you_mean(name, ["gpu", *Wanted.__annotations__])
        hint = " It belongs in settings=VmSettings(...)." if name in VmSettings.__struct_fields__ else hint
        raise TypeError(f"Unexpected keyword argument {name!r}.{hint}")
    spot, flex_start, named = wanted.get("spot"), wanted.get("flex_start"), wanted.get("use_reservation")
    max_price, order = wanted.get("max_price"), wanted.get("sort")
    gpus, memory = _gpus_and_memory(gpu, wanted.get("gpu_memory"))
    machine_type = machine_name(wanted.get("machine_type"))
    if len(gpus) == 1 and not machine_type and series_of(gpus[0]).gpu:  # a machine type, in the GPU's place
        machine_type, gpus = machine_name(gpus[0]), ()
    gpus = gpus or (short_gpu(series_of(machine_type).gpu or ANY_GPU),)
    if spot and flex_start:
        raise InputError("Give <--spot> or <--flex-start>, not both.")
    if named is not None and (wanted.get("no_reservation") or not named.strip()):
        raise InputError("<--use-reservation> takes a name, and does not go with <--no-reservation>.")
    if max_price is not None and not max_price > 0:
        raise InputError("<--max-price> is in dollars an hour for one VM, and above zero.")
    if max_price or order == "price":
        session.want_prices()
    like = replace(
        plain_vm(),
        shape=Shape(machine_type=machine_type),
        vms=vm_count(wanted.get("vms", 1)),
        places=Places.asked(wanted.get("regions", ()), wanted.get("zones", ())),
        model=Provisioning.SPOT if spot else Provisioning.FLEX_START if flex_start else Provisioning.STANDARD,
        reservation=ReservationRef.parse(named.strip()) if named else None,
        any_reservation=not wanted.get("no_reservation"),
        external_address=settings.external_address,
    )
    return Search(
        gpus=gpus,
        like=like,
        max_price=max_price,
        order=order or default_order(gpus, memory),
        gpu_memory=memory,
        home_region=session.transport.settings.region,
        settings=settings,
    )


def _gpus_and_memory(gpu: Names, memory: int | None) -> tuple[tuple[str, ...], int | None]:
    """An amount of memory may stand among the GPUs. A comma parts them, but not in a regular expression."""
    given = [gpu] if isinstance(gpu, str) else gpu
    texts = [text for each in given for text in ([each] if re.search(r"[{\[(]", each) else split_list(each) or [each])]
    for count in filter(re.compile("[0-9]|16").fullmatch, texts):  # as a pattern, 2 would match the H200
        raise InputError(f"{count} is no GPU.", f"Write GPU:{count} for so many in one VM, or give <--vms> for VMs.")
    amounts = {memory, *map(memory_asked, texts)} - {None}
    if len(amounts) > 1:
        raise InputError("Give one amount of GPU memory.")
    memory = next(iter(amounts), None)
    if memory is not None and not memory > 0:
        raise InputError("The GPU memory is in GB, and above zero.")
    return tuple(dict.fromkeys(text for text in texts if memory_asked(text) is None)), memory
