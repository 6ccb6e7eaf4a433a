"""`find`: the best way to get a GPU in each zone, by the same engine that assesses a fixed workload."""

from collections.abc import Callable

from msgspec.structs import replace

from gpuhound.engine.assess import conclude, nowhere
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.reservations.targeting import upcoming
from gpuhound.engine.runner import not_checked
from gpuhound.engine.search.finder import Finder
from gpuhound.engine.search.ranking import order_key
from gpuhound.engine.search.wanted import unmeasured, wanted_gpus
from gpuhound.model import codes
from gpuhound.model.findings import Assessment, Option, note, unique
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.search import ANY_GPU, Search


def find(
    search: Search, snapshot: Snapshot, ledger: Ledger | None = None, beaten: Callable[[Option], bool] | None = None
) -> Assessment:
    """After an option that is `beaten`, the zones of its region that can be no better may be left out."""
    search = replace(search, like=replace(search.like, project=snapshot.project))
    like, ledger = search.like, ledger or Ledger(snapshot)
    finders = [
        (preference, Finder(search, gpu, count, ledger)) for preference, gpu, count in wanted_gpus(search, snapshot)
    ]
    ranked = sorted(
        ((preference, each) for preference, finder in finders for each in finder.best_in_each_zone(beaten)),
        key=lambda each: order_key(each[1].option, search, each[0]),
    )
    any_gpu = ANY_GPU in search.gpus
    if any_gpu:  # a zone that was named is not faulted for each GPU that it lacks
        ranked = [each for each in ranked if each[1].option.offered]
    gpus = [finder.gpu for _, finder in finders]
    if ranked:
        # What holds for every shape that was tried is about the whole request.
        generals = {assessed.general for _, assessed in ranked}
        shared = [finding for finding in ranked[0][1].general if all(finding in each for each in generals)]
    elif any_gpu:
        shared = [nowhere("a GPU", like.places, snapshot)]
    else:
        shared = [finding for _, finder in finders for finding in finder.general(finder.default)]
        shared.append(nowhere(" or ".join(dict.fromkeys(gpus)), like.places, snapshot))
    options = [
        replace(option, findings=unique([*(each for each in general if each not in shared), *option.findings]))
        for _, (option, general) in ranked
    ]
    shared += not_checked([each for _, finder in finders for each in finder.runners()], snapshot)
    if search.gpu_memory and (left_out := unmeasured(search, snapshot)):
        shared.append(note(codes.NOT_CHECKED, f"Not compared: {', '.join(left_out)} (its memory is not known)."))
    if like.may_consume:
        shared += upcoming(snapshot, lambda future: future.shape.gpu in gpus and like.places.allows(future.zone))
    return conclude(snapshot, like, shared, options)
