"""`find`: the best way to get a GPU in each zone, by the same engine that assesses a fixed workload."""

from msgspec.structs import replace

from gpuhound.engine.assess import conclude, nowhere
from gpuhound.engine.lookup import reservations_matching
from gpuhound.engine.quota.ledger import Ledger
from gpuhound.engine.reservations.targeting import upcoming
from gpuhound.engine.runner import not_checked
from gpuhound.engine.search.finder import Finder
from gpuhound.engine.search.ranking import order_key
from gpuhound.model.findings import Assessment, unique
from gpuhound.model.hardware import gpu_facts
from gpuhound.model.search import Search
from gpuhound.model.shape import Shape
from gpuhound.model.snapshot import Snapshot
from gpuhound.model.text.patterns import require_gpus, split_count


def find(search: Search, snapshot: Snapshot, ledger: Ledger | None = None) -> Assessment:
    search = replace(search, like=replace(search.like, project=snapshot.project))
    like, ledger = search.like, ledger or Ledger(snapshot)
    finders = [
        (preference, Finder(search, gpu, count, ledger)) for preference, gpu, count in wanted_gpus(search, snapshot)
    ]
    ranked = sorted(
        ((preference, assessed) for preference, finder in finders for assessed in finder.best_in_each_zone()),
        key=lambda each: order_key(each[1].option, search.order, each[0]),
    )
    gpus = [finder.gpu for _, finder in finders]
    if ranked:
        # What holds for every shape that was tried is about the whole request.
        generals = {assessed.general for _, assessed in ranked}
        shared = [finding for finding in ranked[0][1].general if all(finding in each for each in generals)]
    else:
        shared = [finding for _, finder in finders for finding in finder.general(finder.default)]
        shared.append(nowhere(" or ".join(gpus), like.places, snapshot))
    options = [
        replace(option, findings=unique([*(each for each in general if each not in shared), *option.findings]))
        for _, (option, general) in ranked
    ]
    shared += not_checked((each for _, finder in finders for each in finder.workloads()), snapshot)
    if like.may_consume:
        shared += upcoming(snapshot, lambda future: future.shape.gpu in gpus and like.places.allows(future.zone))
    return conclude(snapshot, like, shared, options)


def wanted_gpus(search: Search, snapshot: Snapshot) -> list[tuple[int, str, int | None]]:
    """Preference, GPU and count. Of several that match, those that cannot be meant are dropped."""
    like = search.like
    brought = snapshot.complete(Shape(machine_type=like.shape.machine_type)).gpu
    named = {each.shape.gpu for each in reservations_matching(like.reservation, snapshot)}
    wanted: dict[tuple[str, int | None], int] = {}
    for preference, text in enumerate(search.gpus):
        pattern, count = split_count(text)
        gpus = require_gpus(pattern, snapshot.gpu_zones)
        gpus = [gpu for gpu in gpus if not gpu_facts(gpu).retired(snapshot.taken_at.date())] or gpus
        for gpu in [gpu for gpu in gpus if gpu == brought] or [gpu for gpu in gpus if gpu in named] or gpus:
            wanted.setdefault((gpu, count), preference)
    return [(preference, gpu, count) for (gpu, count), preference in wanted.items()]
