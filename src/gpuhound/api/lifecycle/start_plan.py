"""Planning a start, and the move that may follow."""

import dataclasses
from collections.abc import Iterator

from msgspec.structs import replace

from gpuhound.api.common import searching
from gpuhound.api.common.pipeline import Pipeline
from gpuhound.api.common.planning import present
from gpuhound.api.common.projects import check_places
from gpuhound.api.lifecycle import outcomes
from gpuhound.api.lifecycle.leftovers import with_leftovers
from gpuhound.api.lifecycle.start_change import StartChange
from gpuhound.api.lifecycle.start_order import StartOrder
from gpuhound.api.lifecycle.traces import Traces, labels_for, read_traces, snapshot_name
from gpuhound.api.lifecycle.waiting import settled_vm
from gpuhound.changes.action import Action, Estimate, blockers, no_op, refused
from gpuhound.changes.attempt_order import Candidate
from gpuhound.changes.retry_loop import RetryLoop
from gpuhound.cloud.compute.changing import vm_changes, vm_copy, vm_definition
from gpuhound.cloud.compute.changing.vm_definition import Definition
from gpuhound.cloud.source import Source
from gpuhound.engine.explain import for_existing_vm, vm_workload
from gpuhound.engine.needs import workload_needs
from gpuhound.engine.stopped import start_findings
from gpuhound.model import codes
from gpuhound.model.answers.plans import Call, Outcome, Plan
from gpuhound.model.findings import (
    Assessment,
    Finding,
    Option,
    Severity,
    Verdict,
    error,
    unique,
    warning,
    worst_verdict,
)
from gpuhound.model.places import GLOBAL, Places, region_of
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.commands import gpuhound
from gpuhound.model.text.times import duration_text
from gpuhound.model.text.words import counted, some
from gpuhound.model.vm import VmDetail
from gpuhound.model.workload import Purpose, Workload


def plan_start(source: Source, order: StartOrder, places: Places) -> Action:
    if source.saved:
        traces = Traces(order.name, [VmDetail.of(vm) for vm in source.saved.vms], [], {})
    else:
        traces = read_traces(source, order.name, moving=bool(order.move_to))
    vm = traces.subject(places)
    if (
        vm.holds_hardware and vm.status != "RUNNING" and not source.saved
    ):  # until it has stopped, it counts against quota
        vm = settled_vm(source, vm.zone, vm.id) or vm
    change = StartChange(source, order, vm, unfinished=traces.unfinished(vm))
    to_settle = traces.unfinished(vm) or change.unsettled
    if vm.status == "RUNNING" and not to_settle:
        return no_op(with_leftovers(source, outcomes.running_already(source.project, vm, order), traces))
    action = _Start(change, traces).action(to_settle)
    earlier = with_leftovers(source, Outcome(project=source.project, done=True, message=""), _without(traces, vm))

    def run() -> Outcome:
        """A change that has moved anything tells all that is left. Otherwise it is what earlier moves have left."""
        outcome = action.apply()
        if any(each.code == codes.LEFT_BEHIND for each in outcome.findings):
            return outcome
        findings, commands = unique([*outcome.findings, *earlier.findings]), outcome.commands | earlier.commands
        return replace(outcome, leftovers=earlier.leftovers, findings=findings, commands=commands)

    return Action(action.plan, run)


def _without(traces: Traces, vm: VmDetail) -> Traces:
    """Less what an unfinished move of this VM has made."""
    own = traces.made_from(vm)
    return dataclasses.replace(traces, stored=[each for each in traces.stored if each not in own])


class _Start:
    """An order, checked against the latest survey."""

    def __init__(self, change: StartChange, traces: Traces) -> None:
        self._change, self._order, self._vm, self._traces = change, change.order, change.original, traces
        self._source = source = change.source
        self._timing = self._order.timing_for(self._vm)
        self._now = present(source)
        self._definition: Definition | None = None
        if self._order.move_to:
            self._definition = vm_definition.read_definition(source.live("a VM's full settings"), self._vm)
        self._assess(Pipeline(change.source), traces)

    def action(self, to_settle: bool) -> Action:
        order, vm, source = self._order, self._vm, self._source
        barred = worst_verdict(self._cautions) is Verdict.BLOCKED
        if not barred:
            self._timing.check(vm.model, self._now)
        wait = None if barred else self._timing.useful_wait(self._now)
        may_work = self._options or (wait and any(map(searching.may_clear_up, self._answers)))
        if not (may_work or to_settle):
            return refused(source, f"{order.name} cannot start.", self._obstacles())
        candidates = self._candidates()
        findings = [
            *self._cautions,
            *self._warnings(),
            *(() if self._options or vm.holds_hardware else self._obstacles()),
        ]
        if to_settle:
            message = (
                f"An earlier run did not finish. It is finished or undone first; the VM in {vm.zone} is {vm.name}."
            )
            findings.append(warning(codes.OUTCOME_UNKNOWN, message))
        plan = Plan(
            project=source.project,
            title=f"Start {order.name} in {vm.zone} ({source.project})",
            facts={name: text for name, text in self._facts() if text},
            cost=self._estimate().cost,
            ends_at=self._timing.end(self._now),
            options=tuple(self._options),
            requests=tuple(self._requests(candidates)),
            findings=unique(findings),
        )
        return Action(plan, RetryLoop(self._change, candidates, self._fresh, wait=wait, obstacles=self._obstacles).run)

    def _assess(self, pipeline: Pipeline, traces: Traces) -> None:
        vm, definition = self._vm, self._definition
        own, copy = pipeline.resolve(vm_workload(vm)), definition and pipeline.resolve(self._copy(definition))
        snapshot = pipeline.read(workload_needs(own) | workload_needs(copy or own))
        at_home = pipeline.assess(own)
        self._cautions = [
            *start_findings(vm, snapshot, self._now, keeps_limit=not self._order.sets_limit),
            *self._source.limits.too_long(self._timing.length(self._now)),
            *self._twins(traces),
            *(vm_definition.obstacles(definition) if definition else ()),
        ]
        self._answers = [at_home.with_each_finding(lambda each: for_existing_vm([each], own, snapshot)[0])]
        if definition and copy:
            check_places(self._source, copy.places, snapshot)
            self._answers.append(self._elsewhere(pipeline, definition, copy, traces))
        found = [option for answer in self._answers for option in searching.worth_trying(answer)]
        self._options = [] if worst_verdict(self._cautions) is Verdict.BLOCKED else found

    def _copy(self, definition: Definition) -> Workload:
        """A specific reservation is of one zone, so the copy names one only if the user does."""
        return replace(
            vm_workload(self._vm),
            places=self._order.move_to or Places(),
            reservation=self._order.reservation,
            restart=False,
            disks=vm_copy.new_disks(definition),
            setup=vm_copy.vm_setup(definition, self._order.subnets),
            purpose=Purpose.ACT,
        )

    def _elsewhere(self, pipeline: Pipeline, definition: Definition, copy: Workload, traces: Traces) -> Assessment:
        answer = pipeline.assess(copy)
        options = list(answer.options)
        # Disks that were restored for an earlier try count against the quota, and make way for the next.
        if held := {each.region for each in traces.made_from(self._vm) if each.zone != GLOBAL}:
            without_disks = pipeline.assess(replace(copy, disks=()))
            options = [each for each in options if region_of(each.zone) not in held]
            options += [each for each in without_disks.options if region_of(each.zone) in held]

        def with_key(option: Option) -> Option:
            if definition.keys_serve(region := region_of(option.zone)):
                return option
            no_key = error(
                codes.NOT_COPIED, f"Its encryption key does not serve {region}.", "Move it within its region."
            )
            return replace(option, verdict=Verdict.BLOCKED, findings=(*option.findings, no_key))

        options = sorted(
            (with_key(each) for each in options if each.zone != self._vm.zone), key=lambda o: o.verdict.rank
        )
        verdict = worst_verdict(answer.findings) or (options[0].verdict if options else Verdict.BLOCKED)
        return replace(answer, verdict=verdict, options=tuple(options))

    def _twins(self, traces: Traces) -> Iterator[Finding]:
        """An original and its copy have the same identity and the same work, so they do not run at once."""
        vm, project = self._vm, self._source.project
        twins = [each for each in traces.twins_of(vm) if each not in traces.copies_of(vm)]  # that ends its move
        if (before := traces.names_before.get(vm.id, traces.name)) != traces.name:
            twins += read_traces(self._source, before, moving=False).twins_of(vm)
        for twin in (each for each in twins if each.holds_hardware):
            message = f"One of {vm.name} and {twin.name} is a copy of the other, and {twin.name} is running."
            yield error(codes.START_BARRED, message, gpuhound("stop", twin.name, zone=twin.zone, project=project))
        others = [each.zone for each in traces.named if each.id != vm.id and each not in traces.copies_of(vm)]
        if others and self._order.move_to:
            message = f"Another VM in {some(others)} is called {traces.name}, and a move needs the name to itself."
            yield error(codes.ALREADY_EXISTS, message, "Rename one of them.")

    def _fresh(self) -> list[Candidate]:
        if self._definition:
            self._traces = self._change.move.traces()
        elif self._traces.stored:  # its original may have been started since
            self._traces = read_traces(self._source, self._order.name, moving=False)
        self._assess(Pipeline(self._source), self._traces)
        return self._candidates()

    def _candidates(self) -> list[Candidate]:
        """Its own zone comes first, even before a reserved slot elsewhere, so the verdicts must not decide."""
        start = vm_changes.start_call(self._source.compute, self._vm)
        return [
            Candidate(
                replace(each, verdict=Verdict.FITS), start, 0 if each.zone == self._vm.zone else 1 + each.verdict.rank
            )
            for each in self._options
        ]

    def _obstacles(self) -> list[Finding]:
        if errors := [each for each in self._cautions if each.severity is Severity.ERROR]:
            return errors
        return [each for answer in self._answers for each in blockers(answer)]

    def _targets(self) -> list[Option]:
        return [each for each in self._options if each.zone != self._vm.zone]

    def _warnings(self) -> Iterator[Finding]:
        vm, limit, targets = self._vm, self._order.limit_for(self._vm), self._targets()
        for answer in self._answers:
            usable = searching.worth_trying(answer)
            yield from answer.findings if usable else ()
            yield from (each for option in usable for each in option.findings if each.severity is Severity.WARNING)
            if self._options and not usable:  # it goes on without these places
                yield from (replace(each, severity=Severity.WARNING) for each in blockers(answer))
        if limit and vm.has_local_ssd:
            yield warning(codes.LOCAL_SSD, "When its time limit stops it, what is on its local SSD is lost.")
        if self._definition:
            leaves = self._timing.wait or any(region_of(each.zone) != region_of(vm.zone) for each in targets)
            yield from vm_definition.differences(self._definition, leaves_region=bool(leaves))
            if vm.targets and not self._order.reservation:
                message = f"The copy does not name the reservation {vm.targets.name}, which goes on billing."
                yield warning(codes.NOT_COPIED, message, "Pass --use-reservation NAME for one in the new zone.")

    def _estimate(self) -> Estimate:
        return Estimate.of(self._options, 1, self._timing.length(self._now))

    def _facts(self) -> Iterator[tuple[str, str | None]]:
        vm, order, timing = self._vm, self._order, self._timing
        wait, limit = timing.useful_wait(self._now), order.limit_for(vm)
        yield "VM", f"{vm.shape}, {vm.model.label}"
        if limit:
            whose = "" if order.sets_limit else ", by its own time limit"
            yield "Is deleted" if limit.deletes else "Stops", f"{timing.when}{whose}"
        else:
            ends = {
                Provisioning.SPOT: "only if it is preempted",
                Provisioning.RESERVATION_BOUND: "with its reservation",
            }
            yield "Stops", f"{ends.get(vm.model, 'never by itself')}; it bills while it runs"
        yield "Cost", str(self._estimate()) if self._options else None
        yield (
            "Keeps trying",
            (wait and f"for {duration_text(wait)}" + f", also in {order.move_to}" * bool(order.move_to)) or None,
        )
        if order.move_to:
            size = sum(disk.size_gb for disk in vm.disks)
            old = vm.name if vm.name != order.name else self._traces.old_name()
            disks = f"{counted(len(vm.disks), 'disk')} ({size} GB)"
            yield (
                "Moves",
                f"if it cannot start in {vm.zone}, from snapshots of its {disks}; between regions, transfer is billed",
            )
            yield (
                "The copy",
                "has the name, and a new id, zonal DNS name and addresses"
                + "; its local SSD is empty" * vm.has_local_ssd,
            )
            yield "The original", f"is kept, stopped, as {old}; its disks and the snapshots bill until you delete them"

    def _requests(self, candidates: list[Candidate]) -> Iterator[Call]:
        """For its own zone, and for the first of the others."""
        vm, order, compute, definition = self._vm, self._order, self._source.compute, self._definition
        if any(each.option.zone == vm.zone for each in candidates):
            if vm.limit != order.limit_for(vm):
                whole = {} if self._source.saved else vm_changes.read_whole(compute, vm_changes.path_of(vm))
                yield vm_changes.scheduling_call(compute, vm, order.scheduling_for(vm, whole.get("scheduling", {})))
            yield vm_changes.start_call(compute, vm)
        if not (definition and (targets := self._targets())):
            return
        labels, snapshots = labels_for(order.name, vm), [(disk, snapshot_name(vm, disk)) for disk in definition.disks]
        yield from (vm_copy.snapshot_call(compute, disk, name, labels) for disk, name in snapshots)
        if vm.name == order.name:
            yield vm_changes.rename_call(compute, vm, self._traces.old_name())
        for disk, name in snapshots:
            yield vm_copy.restore_call(compute, disk, name, targets[0].zone, disk["name"], labels)
        yield self._change.insert_call(vm, definition, targets[0], {disk.name: disk.name for disk in vm.disks})
