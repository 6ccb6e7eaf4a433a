"""What has to be read before a question can be answered, and whether its places exist."""

import re
from fnmatch import fnmatchcase

from gpuhound.model.errors import InputError
from gpuhound.model.hardware import series_of, series_with
from gpuhound.model.names import project_id
from gpuhound.model.patterns import did_you_mean, matching_gpus, split_count
from gpuhound.model.places import Places, region_of
from gpuhound.model.search import Search
from gpuhound.model.snapshot import VERDICT, Needs, Part, Snapshot
from gpuhound.model.workload import Kind, Workload


def workload_needs(workload: Workload, gpus: tuple[str, ...] = ()) -> Needs:
    shape, ref = workload.shape, workload.reservation
    machines = tuple(filter(None, [shape.machine_type, *(workload.batch.machine_choices if workload.batch else ())]))
    gpus = tuple(filter(None, {*gpus, shape.gpu, *(series_of(name).gpu for name in machines)}))
    absorbs = workload.kind is Kind.RESERVATION and workload.booking and not workload.booking.specific
    hosts = [series_of(name) for name in machines] or [series for gpu in gpus for series in series_with(gpu)]
    return Needs(
        parts=VERDICT,
        gpus=tuple(sorted(gpus)),
        machine_types=machines,
        owners=(project_id(ref.project),) if ref and ref.project else (),
        vm_machines=tuple(series.machines for series in hosts) if absorbs else (),
    )


def search_needs(search: Search) -> Needs:
    gpus = tuple(gpu for text in search.gpus for gpu in matching_gpus(split_count(text)[0]))
    return workload_needs(search.like, gpus)


def require_places(places: Places, snapshot: Snapshot) -> None:
    """A mistyped place is bad input, not a verdict."""
    if snapshot.gap(Part.ZONES):
        return
    zones = snapshot.known_zones
    regions = sorted(set(map(region_of, zones)))
    for what, wanted, known in (("region", places.regions, regions), ("zone", places.zones, zones)):
        for pattern in wanted:
            hidden_ai_zone = what == "zone" and re.search(r"-ai[0-9]", pattern) and region_of(pattern) in regions
            if not hidden_ai_zone and not any(fnmatchcase(name, pattern) for name in known):
                other = "zone" if pattern in zones else "region" if pattern in regions else None
                hint = f" It is a {other}: use --{other}." if other else did_you_mean(pattern, known)
                raise InputError(f"No {what} matches {pattern!r}.{hint}")
