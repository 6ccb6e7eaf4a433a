"""What has to be read before a question can be answered."""

from collections.abc import Sequence

from msgspec.structs import replace

from gpuhound.engine.interface import service_of
from gpuhound.engine.quota.needs import vms_with
from gpuhound.engine.runner import check_needs
from gpuhound.model.hardware import gpu_facts
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import CATALOG, Part
from gpuhound.model.search import Search
from gpuhound.model.text.names import project_id
from gpuhound.model.text.patterns import matching_gpus, split_count
from gpuhound.model.workload import Workload


def workload_needs(workload: Workload) -> Needs:
    """What its zones and reservations are found from, and what its service and its checks read."""
    service, ref = service_of(workload), workload.reservation
    needs = Needs(
        parts=CATALOG | {Part.RESERVATIONS, Part.FUTURE_RESERVATIONS},
        # Bookings only add a caution to a plain VM's answer.
        optional=frozenset(() if ref or workload.booking else {Part.FUTURE_RESERVATIONS}),
        machine_types=service.machine_types(workload),
        owners=(project_id(ref.project),) if ref and ref.project else (),
    )
    return Needs.union([needs, service.needs(workload), *check_needs(workload)])


def search_needs(search: Search) -> Needs:
    like = search.like
    gpus: Sequence[str | None] = [gpu for text in search.gpus for gpu in matching_gpus(split_count(text)[0])] or [
        like.shape.gpu
    ]
    needs = Needs.union([workload_needs(replace(like, shape=replace(like.shape, gpu=gpu))) for gpu in gpus])
    if needs.vm_machines:  # VMs are listed anyway, so these need no second wave
        needs |= vms_with(*(gpu for gpu in gpus if gpu and gpu_facts(gpu).quota == "either"))
    return needs | Needs.of(Part.QUOTA_REQUESTS, optional=True)  # so that none is advised twice
