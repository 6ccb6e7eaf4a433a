"""The VMs that a launch is after."""

from collections.abc import Callable
from datetime import datetime, timedelta

from gpuhound.actions import sending
from gpuhound.actions.hunt import Quarry
from gpuhound.actions.route import Candidate
from gpuhound.cloud import instances, vm_requests
from gpuhound.cloud.compute import Listed
from gpuhound.cloud.source import Source
from gpuhound.cloud.wave import each
from gpuhound.model.errors import UndecidedError
from gpuhound.model.failures import Cause, Failure
from gpuhound.model.findings import Finding, error, warning
from gpuhound.model.plans import Instance, Outcome
from gpuhound.model.resources import Vm
from gpuhound.model.words import some

QUEUE_GRACE = timedelta(minutes=3)
_ON_ITS_WAY = ("PROVISIONING", "STAGING", "RUNNING")


class VmQuarry(Quarry[Vm]):
    collection = "instances"

    def __init__(self, source: Source, name: str, intent: str, names: tuple[str, ...]) -> None:
        super().__init__(source, name, intent)
        self.names = names
        self.queue_for: timedelta | None = None
        """Set for flex-start, whose requests wait for stock."""
        self.differs: Callable[[Vm], str | None] = lambda vm: None
        self.ends_at: Callable[[], datetime | None] = lambda: None

    def search(self) -> Listed[Vm]:
        pattern = self.name if len(self.names) == 1 else f"{self.name}-[0-9]+"
        listed = instances.vms_named(self.source.compute, pattern)
        return Listed([vm for vm in listed.items if vm.name in self.names], listed.unreachable)

    def read(self, zone: str) -> list[Vm]:
        return [vm for vm in each(lambda name: instances.read_vm(self.source.compute, zone, name), self.names) if vm]

    def already_there(self, found: list[Vm]) -> Outcome:
        faults = [f"{vm.name} {fault}" for vm in found if (fault := self.differs(vm))]
        faults += [f"{vm.name} is {vm.status}" for vm in found if vm.status != "RUNNING"]
        zones = sorted({vm.zone for vm in found})
        if len(found) != len(self.names) or len(zones) > 1:
            faults.append(f"{len(self.names)} should be in one zone, and {len(found)} are in {some(zones)}")
        message = f"{self._subject(found)} already in {some(zones)}, so nothing was created."
        advice = "Start or delete it, or choose another name."
        findings = [error("already-exists", f"It is not what was asked for: {some(faults)}.", advice)] if faults else []
        return self._outcome(found, not faults, message, findings)

    def created(self, candidate: Candidate) -> Outcome | Failure:
        option, clock = candidate.option, self.source.clock
        deadline = clock.now() + (self.queue_for or timedelta(0)) + QUEUE_GRACE
        found = self.read(option.zone)
        queued = False
        while any(vm.status == "PENDING" for vm in found):
            if clock.now() > deadline and self.withdraw(option.zone):
                return Failure(cause=Cause.STOCKOUT, message="The request was still queued, and was withdrawn.")
            clock.sleep(5)
            found, queued = self.read(option.zone), True
        if queued and not found:
            return Failure(cause=Cause.STOCKOUT, message="The request ran out of time in the queue.")
        if len(found) != len(self.names):
            message = f"Google reports success in {option.zone}, but {len(found)} of {len(self.names)} VMs are there."
            raise UndecidedError(message, f"Look in {option.zone}, or run the same command again.")
        findings = []
        if halted := [vm for vm in found if vm.status not in _ON_ITS_WAY]:
            findings.append(error("vm-not-running", f"{halted[0].name} is {halted[0].status}; its disk still bills."))
        if (outside := sum(not vm.consumes for vm in found)) > max(0, len(found) - option.reserved_vms):
            message = f"Google shows {outside} of the VMs outside {option.reservation}: they may bill on demand."
            findings.append(warning("paying-twice", message, f"gpuhound why vm {found[-1].name}"))
        message = f"{self._subject(found)} created in {option.zone}: {option.shape}."
        return self._outcome(found, not halted, message, findings, self.ends_at())

    def withdraw(self, zone: str) -> bool:
        """Deletes only VMs that are all still queued, which hold nothing of the user's yet."""
        found = self.read(zone) if self.queue_for is not None else []
        if not found or any(vm.status != "PENDING" for vm in found):
            return False
        for vm in found:
            sending.change(self.source, zone, vm_requests.delete_call(self.source.compute, zone, vm.name))
        return True

    @staticmethod
    def _subject(found: list[Vm]) -> str:
        return f"{found[0].name} is" if len(found) == 1 else f"{some([vm.name for vm in found])} are"

    def _outcome(
        self, found: list[Vm], done: bool, message: str, findings: list[Finding], ends_at: datetime | None = None
    ) -> Outcome:
        first = found[0]
        where = f"--zone {first.zone} --project {self.source.project}"
        names = " ".join(vm.name for vm in found if vm.zone == first.zone)
        tunnel = "" if first.external_address else " --tunnel-through-iap"
        return Outcome(
            project=self.source.project,
            done=done,
            message=message,
            findings=tuple(findings),
            instances=tuple(map(_instance, found)),
            ends_at=ends_at,
            commands={
                "connect": f"gcloud compute ssh {first.name} {where}{tunnel}",
                "delete": f"gcloud compute instances delete {names} {where}",
            },
        )


def _instance(vm: Vm) -> Instance:
    return Instance(
        name=vm.name,
        zone=vm.zone,
        status=vm.status,
        machine_type=vm.shape.machine_type,
        gpu=vm.shape.gpu,
        gpu_count=vm.shape.gpu_count,
        provisioning_model=vm.model,
        reservation=vm.consumes.name if vm.consumes else None,
    )
