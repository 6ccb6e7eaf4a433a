"""`launch`: creating VMs wherever a search finds stock."""

from typing import Unpack

from gpuhound.api.common import searching
from gpuhound.api.common.planning import ahead_of, ending, present, with_provenance
from gpuhound.api.finding.question import Wanted, search_for
from gpuhound.api.launching.plan import plan_launch
from gpuhound.api.launching.vm_order import Timing
from gpuhound.api.session import Names, Session
from gpuhound.changes.action import Action
from gpuhound.model.errors import InputError
from gpuhound.model.scope import command_in
from gpuhound.model.search import ANY_GPU
from gpuhound.model.text.commands import gpuhound
from gpuhound.model.text.times import Duration, Time, parse_duration
from gpuhound.model.vm import VmSettings


def launch(
    session: Session,
    name: str,
    gpu: Names = (),
    *,
    settings: VmSettings | None = None,
    duration: Duration | None = None,
    until: Time | None = None,
    keep: bool = False,
    wait: Duration | None = None,
    force: bool = False,
    **wanted: Unpack[Wanted],
) -> Action:
    """Plans a launch. Several GPUs are an order of preference."""
    source, settings = ahead_of(session.source(), until), settings or VmSettings()
    search = search_for(session, gpu, wanted, settings)
    if search.gpus == (ANY_GPU,) and not (search.gpu_memory or search.like.reservation):
        choices = command_in(source.saved, "find") if source.saved else gpuhound("find", project=source.project)
        raise InputError("Say which GPU, or how much GPU memory. This lists those that the project can have:", choices)
    search = searching.in_reserved_zones(source, search)
    run_for, end = ending(present(source), duration, until, keep)
    timing = Timing(run_for=run_for, until=end, keep=keep, wait=None if wait is None else parse_duration(wait))
    return with_provenance(session, plan_launch(source, name, search, settings, timing, force=force))
