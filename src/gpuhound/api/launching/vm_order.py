"""What a launch asks for, and the request that would meet it in a place."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from msgspec import Struct

from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding, Option, error
from gpuhound.model.project.resources import TimeLimit
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.text.patterns import split_count
from gpuhound.model.text.times import duration_text, local_and_utc
from gpuhound.model.vm import ANY_RUN, FLEX_START_RUN, VmSettings, VmSpec
from gpuhound.services.compute import vm_spec

SHORTEST_QUEUE, LONGEST_QUEUE = timedelta(seconds=90), timedelta(hours=2)
_ONE_ROUND = timedelta(minutes=2)


class Timing(Struct, frozen=True, kw_only=True):
    run_for: timedelta | None = None
    until: datetime | None = None
    keep: bool = False
    wait: timedelta | None = None

    @classmethod
    def of(cls, limit: TimeLimit, wait: timedelta | None = None) -> Self:
        return cls(run_for=limit.run_for, until=limit.until, wait=wait)

    @property
    def limited(self) -> bool:
        return bool(self.run_for or self.until)

    @property
    def when(self) -> str:
        return (
            f"at {local_and_utc(self.until)}" if self.until else f"after {duration_text(self.run_for or timedelta(0))}"
        )

    def length(self, now: datetime) -> timedelta | None:
        return self.run_for or (self.until - now if self.until else None)

    def end(self, now: datetime, bound_until: datetime | None = None) -> datetime | None:
        """A VM that is bound to a reservation ends with it at the latest."""
        return min(filter(None, [now + self.run_for if self.run_for else self.until, bound_until]), default=None)

    def last_start(self, model: Provisioning) -> datetime | None:
        """After it, even the shortest run that Google sells would pass the end."""
        return self.until and self.until - (FLEX_START_RUN if model is Provisioning.FLEX_START else ANY_RUN)[0]

    def passed(self, model: Provisioning, now: datetime) -> Finding | None:
        if now <= (self.last_start(model) or now):
            return None
        message = f"It was to end {self.when}, which leaves no time to run."
        return error(codes.PLAN_OUTDATED, message, "Pass a later --until, or --for.")

    def useful_wait(self, now: datetime) -> timedelta | None:
        """A VM that would stop within minutes is not worth waiting for, beyond the time to try each place."""
        if self.wait and self.until:
            return min(self.wait, max(self.until - now - FLEX_START_RUN[0], _ONE_ROUND))
        return self.wait

    def check(self, model: Provisioning, now: datetime) -> None:
        length = self.length(now)
        if model is Provisioning.FLEX_START and not (length and FLEX_START_RUN[0] <= length <= FLEX_START_RUN[1]):
            raise InputError("A flex-start VM needs <--for> or <--until>, from 10 minutes to 7 days.")
        if length is not None and not ANY_RUN[0] <= length <= ANY_RUN[1]:
            raise InputError("A VM's time limit is from 30 seconds to 120 days from now.")
        if self.wait and not (length or self.keep):
            raise InputError(
                "<--wait> needs <--for>, <--until> or <--keep>, since nobody may be watching when it succeeds."
            )


@dataclass(frozen=True)
class VmOrder:
    names: tuple[str, ...]
    search: Search
    """Each of its GPUs is one type, by its full name."""
    settings: VmSettings
    timing: Timing
    complete: Callable[[Shape], Shape]
    """Fills in what a machine type brings."""
    template_limit: TimeLimit | None = None
    given: VmSettings | None = None
    """The settings before gpuhound chose any."""

    @property
    def limit(self) -> Timing:
        """The user's, or else the template's."""
        theirs = self.template_limit
        return Timing.of(theirs) if theirs and not self.timing.limited else self.timing

    def check_template_limit(self, now: datetime) -> None:
        """A request is merged into its template, so it can change a limit but not remove one."""
        theirs, ours, model = self.template_limit, self.timing, self.search.like.model
        if theirs is None:
            return
        when = Timing.of(theirs).when
        effect = f"{'deletes' if theirs.deletes else 'stops'} its VMs {when}"
        sends_until = ours.until and model is not Provisioning.FLEX_START
        if ours.keep or (ours.limited and bool(sends_until) != bool(theirs.until)):
            flag = "<--until>, except for flex-start" if theirs.until else "<--for>"
            advice = f"Use a template without a limit, or change it with {flag}."
            raise InputError(f"The template {effect}, and a request cannot remove that limit.", advice)
        if not ours.limited and self.limit.passed(model, now):
            raise InputError(f"The template {effect}, which leaves no time to run.", "Pass a later <--until>.")

    def preference(self, option: Option) -> int:
        counts = [split_count(text) for text in self.search.gpus]
        exact = (option.gpu, option.gpu_count)
        return counts.index(exact) if exact in counts else [gpu for gpu, _ in counts].index(option.gpu or "")

    def spec(self, option: Option, now: datetime, queue_for: timedelta) -> VmSpec:
        run_for, until, queued = self.timing.run_for, self.timing.until, timedelta(0)
        if option.provisioning_model is Provisioning.FLEX_START:
            # Its run time counts from its start, so a fixed end rules out the queue.
            if queue_for >= SHORTEST_QUEUE and not until:
                queued = min(queue_for, LONGEST_QUEUE)
            run_for, until = max(self.timing.length(now) or timedelta(0), FLEX_START_RUN[0]), None
        return vm_spec(
            option,
            self.names,
            self.settings,
            any_reservation=self.search.like.any_reservation,
            run_for=run_for,
            until=until,
            queue_for=queued,
        )
