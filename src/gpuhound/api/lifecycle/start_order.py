"""What a start asks for."""

from dataclasses import dataclass

from gpuhound.api.launching.vm_order import Timing
from gpuhound.cloud.compute.changing import vm_changes
from gpuhound.cloud.compute.changing.vm_changes import Json
from gpuhound.model.places import Places
from gpuhound.model.project.resources import TimeLimit, Vm
from gpuhound.model.workload import ReservationRef


@dataclass(frozen=True)
class StartOrder:
    name: str
    timing: Timing
    move_to: Places | None = None
    subnets: tuple[str, ...] = ()
    reservation: ReservationRef | None = None
    """For the copy to name."""

    @property
    def sets_limit(self) -> bool:
        return self.timing.limited or self.timing.keep

    def limit_for(self, vm: Vm) -> TimeLimit | None:
        timing = self.timing
        if not self.sets_limit:
            return vm.limit
        return TimeLimit(timing.run_for, timing.until, deletes=False) if timing.limited else None

    def timing_for(self, vm: Vm) -> Timing:
        """The user's, or else with the VM's own limit."""
        if self.sets_limit or not vm.limit:
            return self.timing
        return Timing.of(vm.limit, self.timing.wait)

    def scheduling_for(self, vm: Vm, scheduling: Json) -> Json:
        return vm_changes.with_limit(scheduling, vm, self.limit_for(vm)) if self.sets_limit else scheduling
