"""What the calls that return an Action have in common."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from gpuhound.api.session import Session
from gpuhound.changes.action import Action
from gpuhound.cloud.source import Source
from gpuhound.model.errors import InputError
from gpuhound.model.places import Places
from gpuhound.model.text.times import Duration, Time, parse_duration, parse_time


def with_provenance(session: Session, action: Action) -> Action:
    """An action on a snapshot says so in its plan, which also keeps it from being applied.

    A plan also names the team's limits.
    """
    plan = action.plan
    if limits := str(session.limits):
        plan = replace(plan, facts=plan.facts | {"Limits": limits})
    return Action(session.with_provenance(plan), lambda: session.with_provenance(action.apply(commit=True)))


def present(source: Source) -> datetime:
    """A plan on a snapshot is made as of that snapshot."""
    return source.saved.taken_at if source.saved else source.clock.now()


def ahead_of(source: Source, moment: Time | None, lead: timedelta = timedelta()) -> Source:
    """The source, with a snapshot set to the present that the user had in mind when they chose this moment.

    That may be the snapshot's or the real one, so it is the later of those that leave the moment ahead.
    """
    if moment is None or not (saved := source.saved):
        return source
    presents = (now for now in (saved.taken_at, source.clock.now()) if now + lead < parse_time(moment, now))
    return replace(source, saved=replace(saved, taken_at=max(presents, default=saved.taken_at)))


def ending(
    now: datetime, duration: Duration | None, until: Time | None, keep: bool = False
) -> tuple[timedelta | None, datetime | None]:
    if sum([duration is not None, until is not None, keep]) > 1:
        raise InputError("Give only one of <--for>, <--until> and <--keep>.")
    end = None if until is None else parse_time(until, now)
    if end and end <= now:
        raise InputError(f"The end, {until}, is not after {now.astimezone():%Y-%m-%d %H:%M %Z}.")
    return None if duration is None else parse_duration(duration), end


def workspace_places(
    session: Session, places: Places, workbench: bool, region: str | None
) -> tuple[Source, str | None, Places]:
    """For Workbench, the workspace's project and region; the region also stands in for missing places."""
    if not (workbench or region):
        return session.source(), None, places
    source, region = session.workbench(region)
    if not region:
        raise InputError("The workspace's region is not known.", "Pass <--workspace-region REGION>, or install wb.")
    return source, region, places or Places((region,))
