"""`find`: reading each project, and asking the engine."""

from collections.abc import Callable
from typing import Unpack

from msgspec.structs import replace

from gpuhound.api.common.pipeline import Pipeline
from gpuhound.api.finding.question import Wanted, search_for
from gpuhound.api.session import Names, Session
from gpuhound.cloud.client.wave import import_meanwhile
from gpuhound.cloud.source import Source
from gpuhound.engine.search.settings import with_only_choices
from gpuhound.model.answers.found import Found
from gpuhound.model.places import Places
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.search import Search
from gpuhound.model.vm import VmSettings
from gpuhound.services.compute import with_placing_settings
from gpuhound.services.workbench import App, as_app


def find(
    session: Session,
    gpu: Names = (),
    *,
    no_address: bool = False,
    settings: VmSettings | None = None,
    workspace_region: str | None = None,
    **wanted: Unpack[Wanted],
) -> Found:
    """A verdict for each zone, best first, and the next step, whose VM has `settings`.

    `gpu` is PATTERN[:COUNT], or several in order of preference. With none, any GPU will do.
    """
    settings = settings or VmSettings()
    search = search_for(session, gpu, wanted, replace(settings, external_address=False) if no_address else settings)
    if workspace_region:
        return find_for_app(session, replace(search, like=as_app(search.like)), workspace_region)
    return find_across(session, search, _find_as_launched)


def _find_as_launched(source: Source, search: Search, alone: bool) -> Found:
    """On the network that the VM of its next step would have."""
    pipeline, like = Pipeline(source), with_placing_settings(search.like, search.settings or VmSettings())
    snapshot = pipeline.read_for(replace(search, like=like))
    like, _ = with_only_choices(like, snapshot)
    return answer_from(pipeline, replace(search, like=like), snapshot, alone=alone)


def find_in(source: Source, search: Search, alone: bool = True) -> Found:
    pipeline = Pipeline(source)
    return answer_from(pipeline, search, pipeline.read_for(search), alone=alone)


def answer_from(pipeline: Pipeline, search: Search, snapshot: Snapshot, *, alone: bool) -> Found:
    from gpuhound.api.finding.answers import of_one_project

    return of_one_project(search, pipeline.find(search, snapshot), snapshot, alone=alone)


def find_across(session: Session, search: Search, in_one: Callable[[Source, Search, bool], Found]) -> Found:
    import_meanwhile("api.finding.answers")
    alone = len(session.projects) == 1
    answers, failures = session.across(lambda source: in_one(source, search, alone))
    if alone:
        return session.with_provenance(answers[0])
    from gpuhound.api.finding.answers import of_all_projects

    return session.with_provenance(of_all_projects(search, session.projects, answers, failures))


def find_for_app(session: Session, search: Search, workspace_region: str | None) -> Found:
    source, region = session.workbench(workspace_region)
    like = replace(
        search.like, service=App(region=region), places=search.like.places or Places((region,) if region else ())
    )
    return session.with_provenance(find_in(source, replace(search, like=like)))
