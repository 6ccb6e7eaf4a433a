"""Planning a launch."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import replace

from gpuhound.actions import searching, vm_settings
from gpuhound.actions.action import Action, blockers, cost_of, foregone, refused
from gpuhound.actions.hunt import Hunt
from gpuhound.actions.route import Candidate
from gpuhound.actions.vms import QUEUE_GRACE, VmQuarry
from gpuhound.cloud import store, vm_requests
from gpuhound.cloud.compute import Listed
from gpuhound.cloud.source import Source
from gpuhound.cloud.wave import Pending
from gpuhound.model.errors import CloudError, InputError
from gpuhound.model.findings import Assessment, Finding, Severity, error, unique, warning
from gpuhound.model.hardware import series_of
from gpuhound.model.names import resource_name
from gpuhound.model.patterns import require_one_gpu, split_count
from gpuhound.model.places import region_of
from gpuhound.model.plans import Plan
from gpuhound.model.resources import Vm
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning, short_gpu
from gpuhound.model.snapshot import Snapshot
from gpuhound.model.times import duration_text, local_and_utc
from gpuhound.model.vm import DEFAULT_BOOT_DISK_GB, VmSettings
from gpuhound.model.words import counted, some
from gpuhound.rules.alternatives import advice
from gpuhound.rules.blueprint import FLEX_START_RUN, blueprint, default_image, driver_findings, vm_names
from gpuhound.rules.choices import default_shapes
from gpuhound.rules.search import find

LONGEST_QUEUE = timedelta(hours=2)
SHORTEST_QUEUE = timedelta(seconds=90)
_MAY_CLEAR_UP = ("quota-short", "reservation-full", "reservation-not-ready", "zone-down")


class Timing(Struct, frozen=True, kw_only=True):
    run_for: timedelta | None = None
    until: datetime | None = None
    keep: bool = False
    wait: timedelta | None = None

    def length(self, now: datetime) -> timedelta | None:
        return self.run_for or (self.until - now if self.until else None)


def plan_launch(source: Source, name: str, search: Search, settings: VmSettings, timing: Timing) -> Action:
    names = vm_names(name, search.like.vms)
    resource_name(name, "a VM")
    resource_name(names[-1], "a VM")
    _check_timing(timing, search.like.model, source.clock.now())
    places = searching.bounded(source, search.like.places)
    intent = store.digest(search, places, settings, timing.run_for, timing.until)
    quarry = VmQuarry(source, name, intent, names)
    first_look = None if source.saved or quarry.journal.read() else Pending(quarry.search)
    survey = Pending(lambda: searching.survey_for(source, replace(search, like=replace(search.like, places=places))))
    settings = vm_settings.regional_subnets(source, vm_settings.checked_settings(source, settings))
    base = vm_settings.base_workload(source, settings)
    like = replace(
        search.like,
        places=places,
        shape=replace(base.shape, machine_type=search.like.shape.machine_type),
        disks=base.disks,
        external_address=base.external_address,
        template=base.template,
    )
    snapshot = survey.result()
    search = replace(search, like=like, take_specific=False)
    search = replace(search, gpus=tuple(_pinned(text, search, snapshot) for text in search.gpus))
    return _Launch(source, quarry, search, settings, timing).plan(snapshot, first_look)


def _check_timing(timing: Timing, model: Provisioning, now: datetime) -> None:
    length = timing.length(now)
    if length is not None and not timedelta(seconds=30) <= length <= timedelta(days=120):
        raise InputError("A VM's time limit is from 30 seconds to 120 days from now.")
    if model is Provisioning.FLEX_START and not (length and FLEX_START_RUN[0] <= length <= FLEX_START_RUN[1]):
        raise InputError("A flex-start VM needs --for or --until, from 10 minutes to 7 days.")
    if timing.wait and not (length or timing.keep):
        raise InputError("--wait needs --for, --until or --keep, since nobody may be watching when it succeeds.")


def _pinned(text: str, search: Search, snapshot: Snapshot) -> str:
    """One GPU type with a count, so that no reservation's shape brings more GPUs than were meant."""
    pattern, count = split_count(text)
    gpu, like = require_one_gpu(pattern, snapshot.gpu_zones), search.like
    if count is None and not like.reservation:
        count = default_shapes(gpu, None, like, snapshot)[0].gpu_count
        if count > 1 and not like.shape.machine_type:
            message = f"The smallest {like.model.label} VM with {gpu} has {count} GPUs."
            raise InputError(message, f"Pass --gpu {short_gpu(gpu)}:{count} if that is what you want.")
    return f"{gpu}:{count}" if count else gpu


class _Launch:
    def __init__(self, source: Source, quarry: VmQuarry, search: Search, settings: VmSettings, timing: Timing) -> None:
        self.source = source
        self.quarry = quarry
        self.search = search
        self.settings = settings
        self.timing = timing
        self.gpus = [split_count(text) for text in search.gpus]
        self.planned_at = source.clock.now()
        quarry.differs = self._differs
        quarry.ends_at = lambda: timing.until or (source.clock.now() + timing.run_for if timing.run_for else None)

    def plan(self, snapshot: Snapshot, first_look: Pending[Listed[Vm]] | None) -> Action:
        source, like, timing = self.source, self.search.like, self.timing
        answer = self._assess(snapshot)
        candidates = self._candidates(answer)
        # The VM of an earlier run may be what fills the quota, so look for it before calling it blocked.
        if first_look and (found := _items(first_look)):
            return foregone(self.quarry.already_there(found))
        unsettled = not source.saved and not first_look
        if not (candidates or unsettled or (timing.wait and _may_clear_up(answer))):
            reasons = [*blockers(answer), *advice(self.search, answer, snapshot), *self._unreached(answer)]
            return refused(source, f"{self.quarry.name} cannot be created in {like.places}.", reasons, answer.verdict)
        options = tuple(candidate.option for candidate in candidates)
        plan = Plan(
            project=source.project,
            title=f"Launch {some(self.quarry.names)} in {source.project}",
            facts=self._facts(candidates),
            options=options,
            requests=tuple(candidate.call for candidate in candidates[:1]),
            findings=unique(self._cautions(answer, candidates, unsettled)),
        )
        wait = timing.wait
        if wait and timing.until:  # a VM that stops at once is of no use
            wait = min(wait, timing.until - self.planned_at - FLEX_START_RUN[0])
        spread = self.search.order == "room" and all(option.obtainability is None for option in options)
        return Action(plan, Hunt(self.quarry, candidates, self._fresh, wait=wait, spread=spread).run)

    def _assess(self, snapshot: Snapshot) -> Assessment:
        return searching.with_spot_odds(self.source, self.search, find(self.search, snapshot))

    def _fresh(self) -> list[Candidate]:
        return self._candidates(self._assess(searching.survey_for(self.source, self.search)))

    def _candidates(self, answer: Assessment) -> list[Candidate]:
        like, timing, now = self.search.like, self.timing, self.source.clock.now()
        options = [
            each for each in searching.worth_trying(answer) if vm_settings.reaches(region_of(each.zone), self.settings)
        ]
        run_for, until, queue_for = timing.run_for, timing.until, timedelta(0)
        if like.model is Provisioning.FLEX_START:
            run_for, until = timing.length(now), None
            # With one place to go and no fixed end, its queue is the best place to wait.
            if len(options) == 1 and timing.wait and not timing.until:
                left = min(self.planned_at + timing.wait - now, LONGEST_QUEUE)
                queue_for = left if left >= SHORTEST_QUEUE else queue_for
            self.quarry.queue_for, self.quarry.patience = queue_for, queue_for + 5 * QUEUE_GRACE
        preference = [gpu for gpu, _ in self.gpus]
        candidates = []
        for option in options:
            spec = blueprint(
                option,
                self.quarry.names,
                self.settings,
                any_reservation=like.any_reservation,
                run_for=run_for,
                until=until,
                queue_for=queue_for,
            )
            call = vm_requests.create_call(self.source.compute, spec)
            candidates.append(Candidate(option, call, preference.index(option.gpu or "")))
        return sorted(candidates, key=lambda each: (each.option.verdict.rank, each.preference))

    def _differs(self, vm: Vm) -> str | None:
        like, shape = self.search.like, vm.shape
        gpu = shape.gpu or series_of(shape.machine_type).gpu
        if not any(gpu == wanted and count in (None, shape.gpu_count) for wanted, count in self.gpus):
            return f"is {shape}"
        if like.shape.machine_type not in (None, shape.machine_type):
            return f"is {shape.machine_type}"
        if vm.model is not like.model and (vm.model.preemptible or like.model.preemptible):
            return f"is {vm.model.label}"
        if like.reservation and not (vm.consumes and fnmatchcase(vm.consumes.name, like.reservation.name)):
            return f"is outside {like.reservation.name}"
        return None if like.places.allows(vm.zone) else f"is outside {like.places}"

    def _facts(self, candidates: list[Candidate]) -> dict[str, str]:
        like, timing, settings = self.search.like, self.timing, self.settings
        options = [candidate.option for candidate in candidates]
        images = sorted({default_image(option.machine_type) for option in options})
        facts = {"Buys": counted(like.vms, f"{(options[0].provisioning_model if options else like.model).label} VM")}
        if settings.template:
            facts["Template"] = settings.template
        if settings.image or (images and not settings.template):
            names = [image.rpartition("/")[2] for image in ([settings.image] if settings.image else images)]
            facts["Boot disk"] = f"{settings.boot_disk_gb or DEFAULT_BOOT_DISK_GB} GB, {' or '.join(names)}"
        if timing.run_for or timing.until:
            when = (
                f"at {local_and_utc(timing.until)}"
                if timing.until
                else f"after {duration_text(timing.run_for or timedelta())}"
            )
            facts["Stops"] = f"{when}; the boot disk is kept, local SSD is not"
        else:
            facts["Stops"] = "never by itself: it bills until you stop or delete it"
        facts["Cost"] = cost_of(options, like.vms, timing.length(self.planned_at))
        if timing.wait:
            facts["Keeps trying"] = f"for {duration_text(timing.wait)}, in {like.places}"
        return facts

    def _cautions(self, answer: Assessment, candidates: list[Candidate], unsettled: bool) -> Iterator[Finding]:
        if unsettled:
            yield warning("outcome-unknown", "An earlier run left a request open. It is settled first.")
        yield from answer.findings if candidates else blockers(answer)
        yield from (
            each for option in answer.options for each in option.findings if each.code == "reservation-not-named"
        )
        for option in (candidate.option for candidate in candidates):
            yield from (each for each in option.findings if each.severity is Severity.WARNING)
            yield from driver_findings(option.shape, self.settings)

    def _unreached(self, answer: Assessment) -> Iterator[Finding]:
        if regions := sorted({region_of(option.zone) for option in searching.worth_trying(answer)}):
            yield error(
                "subnet", f"The subnet or template does not reach {some(regions)}.", "Add --subnet REGION=NAME."
            )


def _items(look: Pending[Listed[Vm]]) -> list[Vm]:
    """A failure here decides nothing: the search is made again, under the lock."""
    try:
        return look.result().items
    except CloudError:
        return []


def _may_clear_up(answer: Assessment) -> bool:
    def passing(findings: tuple[Finding, ...]) -> bool:
        return all(each.code in _MAY_CLEAR_UP for each in findings if each.severity is Severity.ERROR)

    blocked = (option for option in answer.options if not option.verdict.usable)
    return passing(answer.findings) and any(passing(option.findings) for option in blocked)
