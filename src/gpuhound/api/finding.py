"""Where a GPU VM can be created, and creating it."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypedDict, Unpack

from msgspec.structs import asdict, replace

from gpuhound.api.common import searching
from gpuhound.api.common.pipeline import Pipeline
from gpuhound.api.session import Names, Session
from gpuhound.cloud.source import Source
from gpuhound.engine.search.alternatives import advice
from gpuhound.engine.search.next_step import next_step
from gpuhound.engine.search.ranking import merged
from gpuhound.engine.search.settings import with_only_choices
from gpuhound.model import codes
from gpuhound.model.answers.found import Found
from gpuhound.model.answers.listings import Emitted
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Assessment, Finding, Option, Severity, Verdict, note, unique, warning, worst_verdict
from gpuhound.model.hardware import series_of
from gpuhound.model.places import Places, is_glob, split_list
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.scope import command_in
from gpuhound.model.search import ANY_GPU, Order, Search, default_order
from gpuhound.model.shape import Provisioning, Shape, short_gpu
from gpuhound.model.text.commands import gpuhound
from gpuhound.model.text.names import NEW_NAME, machine_name, vm_count
from gpuhound.model.text.patterns import did_you_mean, is_card_size, memory_asked
from gpuhound.model.text.times import Duration, Time, parse_duration
from gpuhound.model.vm import VmSettings
from gpuhound.model.workload import ReservationRef, Workload
from gpuhound.services.compute import plain_vm, vm_names, with_placing_settings, with_settings
from gpuhound.services.workbench import App, as_app

if TYPE_CHECKING:
    from gpuhound.changes.action import Action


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
    search = _search(session, gpu, wanted, replace(settings, external_address=False) if no_address else settings)
    if workspace_region:
        return _find_for_app(session, replace(search, like=as_app(search.like)), workspace_region)
    return _find_across(session, search, _find_as_launched)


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
    from gpuhound.dialects import registry

    writer, settings = registry.dialect(dialect), settings or VmSettings()
    search = _search(session, gpu, wanted, settings)
    search = replace(search, like=writer.workload(search.like))
    likes: dict[str, Workload] = {}

    def with_vm_settings(source: Source, search: Search, alone: bool) -> Found:
        pipeline, like = Pipeline(source), replace(search.like, names=vm_names(NEW_NAME, search.like.vms))
        whole, chosen = pipeline.with_only_choices(replace(search, like=writer.workload(with_settings(like, settings))))
        likes[source.project] = whole.like
        return _with_settings_checked(pipeline, search, whole, chosen, alone=alone)

    if isinstance(search.like.service, App):
        answer = _find_for_app(session, search, workspace_region)
    elif workspace_region:
        raise InputError("<--workspace-region> goes with <--emit wb|dialect='wb'>.")
    else:
        answer = _find_across(session, search, with_vm_settings if writer.writes_vm_settings else _find_in)
    best = _emittable(answer)
    text = writer.emit(best, likes.get(best.project, search.like)) if best else None
    if text and dialect == "gcloud" and search.like.model is Provisioning.FLEX_START:
        too_old = note(codes.GCLOUD_VERSION, "gcloud 528 and older lack flex-start.", "Update gcloud, or use `launch`.")
        answer = replace(answer, findings=(*answer.findings, too_old))
    if text and not writer.writes_vm_settings and replace(settings, external_address=True) != VmSettings():
        left_out = warning(
            codes.FLAG_IGNORED,
            f"Of the VM's settings, --emit {dialect} writes only its hardware and zone.",
            "Add the others by hand.",
        )
        answer = replace(answer, findings=(*answer.findings, left_out))
    if answer.verdict.usable:  # what is written out is the next step
        answer = replace(answer, next_step=None)
    return Emitted(**asdict(answer), dialect=dialect, emitted=text)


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
) -> "Action":
    """Plans a launch. Several GPUs are an order of preference."""
    from gpuhound.api.common.planning import ahead_of, ending, present, with_provenance
    from gpuhound.api.launching.plan import plan_launch
    from gpuhound.api.launching.vm_order import Timing

    source, settings = ahead_of(session.source(), until), settings or VmSettings()
    search = _search(session, gpu, wanted, settings)
    if search.gpus == (ANY_GPU,) and not (search.gpu_memory or search.like.reservation):
        choices = command_in(source.saved, "find") if source.saved else gpuhound("find", project=source.project)
        raise InputError("Say which GPU, or how much GPU memory. This lists those that the project can have:", choices)
    search = searching.in_reserved_zones(source, search)
    run_for, end = ending(present(source), duration, until, keep)
    timing = Timing(run_for=run_for, until=end, keep=keep, wait=None if wait is None else parse_duration(wait))
    return with_provenance(session, plan_launch(source, name, search, settings, timing, force=force))


def _search(session: Session, gpu: Names, wanted: Wanted, settings: VmSettings) -> Search:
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
    answer = _answer(pipeline, whole, alone=alone)
    if answer.verdict is Verdict.BLOCKED:
        plain = replace(plain, like=replace(plain.like, external_address=whole.like.external_address))
        if (without := _answer(pipeline, plain, alone=alone)).verdict is not Verdict.BLOCKED:
            there = next((each for each in answer.options if each.zone == without.options[0].zone), None)
            errors = (
                each
                for each in (*answer.findings, *(there.findings if there else ()))
                if each.severity is Severity.ERROR
            )
            chosen = [*chosen, *(replace(each, severity=Severity.WARNING) for each in errors)]
            answer = without
    return replace(answer, findings=unique([*answer.findings, *chosen]))


def _find_in(source: Source, search: Search, alone: bool = True) -> Found:
    return _answer(Pipeline(source), search, alone=alone)


def _find_as_launched(source: Source, search: Search, alone: bool) -> Found:
    """On the network that the VM of its next step would have."""
    pipeline, like = Pipeline(source), with_placing_settings(search.like, search.settings or VmSettings())
    like, _ = with_only_choices(like, pipeline.read_for(replace(search, like=like)))
    return _answer(pipeline, replace(search, like=like), alone=alone)


def _answer(pipeline: Pipeline, search: Search, *, alone: bool) -> Found:
    answer, snapshot = pipeline.find(search), pipeline.read_for(search)
    if alone:
        findings = unique([*answer.findings, *advice(search, answer, snapshot), *_caveats(search, answer, snapshot)])
    else:
        findings = tuple(
            each if each.severity is Severity.NOTE else replace(each, project=snapshot.project)
            for each in answer.findings
        )
    answer = replace(answer, findings=findings)
    dialect = "wb" if isinstance(search.like.service, App) else "gcloud"
    return Found(
        **asdict(answer),
        gpus=tuple(each for each in search.gpus if each != ANY_GPU),
        gpu_memory=search.gpu_memory,
        next_step=next_step(search, answer, snapshot, dialect),
    )


def _caveats(search: Search, answer: Assessment, snapshot: Snapshot) -> Iterator[Finding]:
    """Where the answer is not quite the one that may have been meant."""
    if len(search.gpus) == 1 and is_card_size(size := search.gpus[0]):
        yield note(codes.CARD_SIZE, f"{size} means cards of exactly that size; {size}+ compares all VMs that reach it.")
    if search.gpu_memory and search.order == "price" and answer.verdict.usable and not snapshot.prices:
        yield note(codes.NO_PRICES, "Without prices, the smallest comes first. --prices fetches them.")


def _find_across(session: Session, search: Search, find_in: Callable[[Source, Search, bool], Found]) -> Found:
    alone = len(session.projects) == 1
    answers, failures = session.across(lambda source: find_in(source, search, alone))
    if alone:
        return session.with_provenance(answers[0])
    options = merged([option for answer in answers for option in answer.options], search)
    verdicts = [answer.verdict for answer in answers] + [Verdict.UNKNOWN] * (worst_verdict(failures) is Verdict.UNKNOWN)
    best = next((answer for answer in answers if options and answer.project == options[0].project), answers[0])
    return session.with_provenance(
        replace(
            best,
            project=",".join(session.projects),
            verdict=min(verdicts, key=lambda verdict: verdict.rank),
            options=tuple(options),
            findings=unique([*failures, *(finding for answer in answers for finding in answer.findings)]),
        )
    )


def _find_for_app(session: Session, search: Search, workspace_region: str | None) -> Found:
    source, region = session.workbench(workspace_region)
    like = replace(
        search.like, service=App(region=region), places=search.like.places or Places((region,) if region else ())
    )
    return session.with_provenance(_find_in(source, replace(search, like=like)))
