"""`emit`: the best option, written in a dialect."""

from typing import Unpack

from msgspec.structs import asdict, replace

from gpuhound.api.common import searching
from gpuhound.api.common.pipeline import Pipeline
from gpuhound.api.finding.find import answer_from, find_across, find_for_app, find_in
from gpuhound.api.finding.question import Wanted, search_for
from gpuhound.api.session import Names, Session
from gpuhound.cloud.source import Source
from gpuhound.dialects import registry
from gpuhound.model import codes
from gpuhound.model.answers.found import Found
from gpuhound.model.answers.listings import Emitted
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Assessment, Finding, Option, Severity, Verdict, unique, warning
from gpuhound.model.places import is_glob
from gpuhound.model.search import Search
from gpuhound.model.text.names import NEW_NAME
from gpuhound.model.vm import VmSettings
from gpuhound.model.workload import Workload
from gpuhound.services.compute import vm_names, with_settings
from gpuhound.services.workbench import App


def emit(
    session: Session,
    gpu: Names = (),
    dialect: str = "gcloud",
    *,
    settings: VmSettings | None = None,
    workspace_region: str | None = None,
    **wanted: Unpack[Wanted],
) -> Emitted:
    """As `find`, with the best option written as a gcloud or wb command, or as part of a Batch job.

    It has `settings`, and those that `launch` would choose.
    """
    writer, settings = registry.dialect(dialect), settings or VmSettings()
    search = search_for(session, gpu, wanted, settings)
    search = replace(search, like=writer.workload(search.like))
    written = VmSettings(**{name: getattr(settings, name) for name in (*writer.vm_settings, "external_address")})
    likes: dict[str, Workload] = {}

    def with_vm_settings(source: Source, search: Search, alone: bool) -> Found:
        pipeline, like = Pipeline(source), replace(search.like, names=vm_names(NEW_NAME, search.like.vms))
        whole, chosen = pipeline.with_only_choices(replace(search, like=writer.workload(with_settings(like, written))))
        likes[source.project] = whole.like
        return _with_settings_checked(pipeline, search, whole, chosen, alone=alone)

    if isinstance(search.like.service, App):
        answer = find_for_app(session, search, workspace_region)
    elif workspace_region:
        raise InputError("<--workspace-region> goes with <--emit wb|dialect='wb'>.")
    else:
        answer = find_across(session, search, with_vm_settings if writer.vm_settings else find_in)
    best = _emittable(answer)
    text = writer.emit(best, likes.get(best.project, search.like)) if best else None
    if text:
        answer = replace(answer, findings=(*answer.findings, *writer.cautions(search.like)))
    if text and (left_out := [name for name, value in asdict(settings).items() if value != getattr(written, name)]):
        message = f"--emit {dialect} does not write these settings: {', '.join(left_out).replace('_', ' ')}."
        answer = replace(answer, findings=(*answer.findings, warning(codes.FLAG_IGNORED, message, "Add them by hand.")))
    if answer.verdict.usable:  # what is written out is the next step
        answer = replace(answer, next_step=None)
    return Emitted(**asdict(answer), dialect=dialect, emitted=text)


def _emittable(answer: Assessment) -> Option | None:
    """The best option, unless it rests on a reservation that could not be read."""
    best = next(iter(searching.worth_trying(answer)), None)
    if best is None or best.reserved_vms:
        return best
    sold_only_reserved = any(each.code == codes.MODEL_UNSUPPORTED for each in answer.deciding_findings)
    name_or_zone_unknown = best.specific and (is_glob(best.reservation or "") or len(answer.options) > 1)
    return None if sold_only_reserved or name_or_zone_unknown else best


def _with_settings_checked(
    pipeline: Pipeline, plain: Search, whole: Search, chosen: list[Finding], *, alone: bool
) -> Found:
    """What only the VM's settings block everywhere does not block a search: it is a warning beside what is emitted."""
    answer = answer_from(pipeline, whole, pipeline.read_for(whole), alone=alone)
    if answer.verdict is Verdict.BLOCKED:
        plain = replace(plain, like=replace(plain.like, external_address=whole.like.external_address))
        without = answer_from(pipeline, plain, pipeline.read_for(plain), alone=alone)
        if without.verdict is not Verdict.BLOCKED:
            there = next((each for each in answer.options if each.zone == without.options[0].zone), None)
            errors = (
                each
                for each in (*answer.findings, *(there.findings if there else ()))
                if each.severity is Severity.ERROR
            )
            chosen = [*chosen, *(replace(each, severity=Severity.WARNING) for each in errors)]
            answer = without
    return replace(answer, findings=unique([*answer.findings, *chosen]))
