"""Planning a launch."""

import contextlib
from datetime import timedelta

from msgspec.structs import replace

from gpuhound.api.common import searching
from gpuhound.api.common.pipeline import Pipeline
from gpuhound.api.launching import launch_terms, pinning, vm_regions, vm_settings, vm_slots
from gpuhound.api.launching.change import VmChange, search_names
from gpuhound.api.launching.vm_order import Timing, VmOrder
from gpuhound.changes import journal
from gpuhound.changes.action import Action, blockers, no_op, over_the_limits, refused
from gpuhound.changes.attempt_log import undecided
from gpuhound.changes.attempt_order import Candidate
from gpuhound.changes.retry_loop import RetryLoop
from gpuhound.cloud.client.wave import Pending
from gpuhound.cloud.compute.project import Listed
from gpuhound.cloud.source import Source
from gpuhound.engine.search.alternatives import advice
from gpuhound.engine.search.commands import find_command
from gpuhound.engine.search.search import find
from gpuhound.model import codes
from gpuhound.model.answers.plans import Plan
from gpuhound.model.errors import CloudError, NoTemplateError, UndecidedError
from gpuhound.model.findings import Finding, error, unique, warning
from gpuhound.model.places import Places
from gpuhound.model.project.history import REGIONAL_OPERATIONS, STOCKOUTS, lately_out_of_stock
from gpuhound.model.project.needs import Needs
from gpuhound.model.search import Search
from gpuhound.model.text.names import resource_name
from gpuhound.model.text.patterns import split_count
from gpuhound.model.text.words import some
from gpuhound.model.vm import VmDetail, VmSettings
from gpuhound.model.workload import Purpose
from gpuhound.services.compute import vm_names

_OPERATIONS = Needs.of(STOCKOUTS, optional=True) | Needs.of(REGIONAL_OPERATIONS, optional=True)


def plan_launch(
    source: Source, name: str, search: Search, settings: VmSettings, timing: Timing, *, force: bool = False
) -> Action:
    names = vm_names(resource_name(name, "a VM"), search.like.vms)
    resource_name(names[-1], "a VM")
    timing.check(search.like.model, source.clock.now())
    like = replace(search.like, places=searching.bounded(source, search.like.places))
    like = replace(like, names=names, purpose=Purpose.ACT, forced=force, run_for=timing.length(source.clock.now()))
    search = replace(search, like=like, take_specific=False)
    intent = journal.intent(
        gpus=(*search.gpus, f"{search.gpu_memory}gb+") if search.gpu_memory else search.gpus,
        vms=like.vms,
        machine_type=like.shape.machine_type,
        model=like.model,
        regions=like.places.regions,
        zones=like.places.zones,
        reservation=like.reservation and str(like.reservation),
        any_reservation=like.any_reservation,
        max_price=search.max_price,
        settings=settings,
        run_for=timing.run_for,
        until=timing.until,
    )

    pipeline = Pipeline(source, _OPERATIONS)
    first_look = Pending(lambda: Listed[VmDetail]([]) if source.saved else search_names(source, names))
    try:
        setup = vm_settings.resolve(source, settings, search)
    except NoTemplateError as missing:
        return refused(
            source, f"{name} cannot be created.", [error(codes.NOT_FOUND, missing.with_flags, missing.next_step)]
        )
    search, chosen = pipeline.with_only_choices(setup.search)
    snapshot = pipeline.read_for(search)
    pinned = pinning.pinned(search, snapshot)
    settings = vm_settings.as_chosen(setup.settings, search.like)
    order = VmOrder(names, pinned, settings, timing, snapshot.complete, setup.template_limit, setup.settings)
    order.check_template_limit(source.clock.now())
    if over := source.limits.too_long(order.limit.length(source.clock.now())):
        return over_the_limits(source, f"{name} was not created", over)
    anywhere = find_command(replace(search, like=replace(search.like, places=Places())), snapshot)
    try:
        return _Launch(VmChange(source, name, intent, order, anywhere), chosen, pipeline).action(first_look)
    except UndecidedError as doubt:
        return no_op(undecided(source.project, doubt))


class _Launch:
    """An order, checked against the latest survey."""

    def __init__(self, change: VmChange, chosen: list[Finding], pipeline: Pipeline) -> None:
        self._change = change
        self._order = change.order
        self._source = change.source
        self._chosen = chosen
        self._wait = change.order.timing.useful_wait(change.source.clock.now())
        self._by_price = change.order.search.order == "price"
        self._assess(pipeline)

    def action(self, first_look: Pending[Listed[VmDetail]]) -> Action:
        change, live = self._change, not self._source.saved
        hopeful = bool(self._options or (self._wait and searching.may_clear_up(self._answer)))
        found = None
        with contextlib.suppress(CloudError):  # that decides nothing: it is looked for again before any create
            found = change.already_there(vms) if (vms := first_look.result().items) else None
        if change.unsettled:
            then = f"If it made nothing, the next try is {launch_terms.scope(self._order)}."
            message = f"An earlier run left a request open. It is settled first. {then}"
            return self._planned(warning(codes.OUTCOME_UNKNOWN, message))
        # Another run's VM may have been half made at the first look, or be what fills the quota now.
        if live and not (found.done if found else hopeful):
            found = change.look()
        if found:
            return no_op(found)
        if hopeful:
            return self._planned()
        message = f"{change.name} cannot be created in {self._order.search.like.places}."
        return refused(self._source, message, self._obstacles(), self._answer.verdict)

    def _planned(self, *warnings: Finding) -> Action:
        source, order, candidates = self._source, self._order, self._candidates()
        options = tuple(candidate.option for candidate in candidates)
        findings, now = launch_terms.cautions(order, self._answer, options), source.clock.now()
        loop = RetryLoop(
            self._change, candidates, self._fresh, wait=self._wait, spread=not self._by_price, obstacles=self._obstacles
        )
        first = loop.first()
        plan = Plan(
            project=source.project,
            title=f"Launch {some(order.names)} in {source.project}",
            facts=launch_terms.facts(order, candidates, now),
            cost=launch_terms.estimate(order, candidates, now).cost,
            ends_at=launch_terms.ends_at(order, candidates, now),
            options=options,
            requests=(self._change.call_for(first, self._queue_for),) if first else (),
            findings=unique(
                [
                    *warnings,
                    *self._chosen,
                    *findings,
                    *self._passed_by,
                    *(self._advice() if options else self._obstacles()),
                ]
            ),
        )
        return Action(plan, loop.run)

    def _assess(self, pipeline: Pipeline) -> None:
        """A reservation's own shape is tried only for a slot that outlasts the run, with the usual one behind it."""
        search, now = self._order.search, self._source.clock.now()
        snapshot = pipeline.read_for(search)
        others, run_ends = vm_slots.other_shapes(search.like, snapshot), self._order.limit.end(now)
        brief = [held for held in others if vm_slots.ends_first(held, run_ends, now)]
        wanted = {split_count(text)[0] for text in search.gpus}
        passed_by = (held for held in brief if held.shape.gpu in wanted and search.like.places.allows(held.zone))
        self._passed_by = list(map(vm_slots.passed_by, passed_by))
        self._snapshot = vm_slots.without(snapshot, brief) if brief else snapshot
        self._answer = pipeline.find(search, self._snapshot)
        options = searching.worth_trying(self._answer)
        if for_slots := {each.zone for each in options if vm_slots.needed(each, search.like, self._snapshot)}:
            listed = {(each.zone, each.shape) for each in options}
            usual = searching.worth_trying(find(search, vm_slots.without(snapshot, others)))
            options += [each for each in usual if each.zone in for_slots and (each.zone, each.shape) not in listed]
        self._options = options

    def _fresh(self) -> list[Candidate]:
        self._assess(Pipeline(self._source, _OPERATIONS))
        return self._candidates()

    @property
    def _queue_for(self) -> timedelta:
        return self._wait if self._wait and len(self._options) == 1 else timedelta(0)

    def _candidates(self) -> list[Candidate]:
        order, snapshot = self._order, self._snapshot
        candidates = (
            Candidate(
                option,
                self._change.call(option, self._queue_for),
                order.preference(option),
                launch_terms.bound_until(option, snapshot),
                vm_slots.needed(option, order.search.like, snapshot),
                not (self._by_price or option.reserved_vms) and lately_out_of_stock(option, snapshot),
                vm_regions.region_zones(option, order, snapshot),
            )
            for option in self._options
        )
        return sorted(
            candidates, key=lambda each: (each.option.verdict.rank, each.preference, each.lately_out_of_stock)
        )

    def _advice(self) -> list[Finding]:
        return list(advice(self._order.search, self._answer, self._snapshot))

    def _obstacles(self) -> list[Finding]:
        return [*blockers(self._answer), *self._chosen, *self._passed_by, *self._advice()]
