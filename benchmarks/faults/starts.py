"""Trials of `start`, in place and with --move-to."""

from collections.abc import Iterator

import gpuhound
from benchmarks.faults.commands import HOUR, Command
from benchmarks.faults.history import KILLED, Flags, History, Record, Run
from benchmarks.faults.launch import COLLEAGUES, ZONES
from fakecloud.engine import slots, vms
from fakecloud.world import Disk, Snapshot, Vm

HOME, MACHINE = ZONES[0], "g2-standard-4"


class Start(Command):
    title = "start"
    on_two_machines = True

    def set_up(self, step: str) -> Flags:
        project, chance, self.table = self.project, self.chance, self.project.vms
        project.set_quota("NVIDIA_L4_GPUS", chance.choice([1, 16, 16]))
        project.merges_scheduling = chance.random() < 0.5
        project.disabled_apis.add("cloudbilling")  # prices would be cached from one trial to the next
        spot, protected = chance.random() < 0.2, chance.random() < 0.3
        fields = {"labels": {"team": "vision"}, "deletionProtection": protected}
        self.original = vm = project.add_vm(self.name, HOME, MACHINE, model="SPOT" if spot else "STANDARD", **fields)
        for number in range(chance.choice([0, 1, 2])):
            disk = project.add_disk(f"{self.name}-data{number}", HOME, 50, "pd-ssd")
            project.attach(vm, disk, f"data{number}", auto_delete=bool(number))
        vms.run(vm)
        vms.stop(vm)
        self.clock.sleep(3600)
        self.disks = [each.disk for each in vm.disks]
        self.ran_together = self.removed = False
        self.restarted: list[Vm] = []
        flags: Flags = {"duration": "20d", "wait": chance.choice([None, None, "3m", "10m"])}
        if chance.random() < 0.3:
            ended = {"terminationTime": (self.clock.now() - HOUR).isoformat(), "instanceTerminationAction": "STOP"}
            vm.body["scheduling"] |= ended
        elif chance.random() < 0.3:
            flags |= {"duration": None, "keep": True}
        if spot and chance.random() < 0.5:
            project.preempting_zones.add(chance.choice(ZONES))
        self._set_stock()
        return flags | {"zone": chance.choice([(), HOME])}

    def _set_stock(self) -> None:
        self.project.set_stock(HOME, "l4", self.chance.choice([0, None, None]))
        if self.chance.random() < 0.3:
            self.clock.after(self.chance.uniform(30, 600), lambda: self.project.set_stock(HOME, "l4", None))

    def plan(self, session: gpuhound.Session, flags: Flags) -> gpuhound.Action:
        return gpuhound.start(session, self.name, **flags)

    def other_flags(self, flags: Flags) -> Flags:
        return flags | self.chance.choice([{"duration": "5d", "keep": False}, {"wait": None}])

    def add_duplicate(self, zone: str | None) -> None:
        zone = zone or self.chance.choice(ZONES)
        if (zone, self.name) not in self.table and (zone, self.name) not in self.project.disks and self._at_rest():
            self.project.add_vm(self.name, zone, COLLEAGUES, labels={"owner": "colleague"})

    def alter(self, record: Record) -> None:
        if record.status == "RUNNING":
            vms.stop(record)
        elif record.status == "TERMINATED" and self._at_rest(record):
            slots.seat(record, None)
            vms.run(record)
            self.restarted.append(record)

    def remove(self, record: Record) -> None:
        if record.status in ("RUNNING", "TERMINATED") and self._at_rest(record):
            self.removed |= record is self.original
            vms.delete(record)

    def _at_rest(self, vm: Vm | None = None) -> bool:
        """Google would refuse the colleague while it works on the same thing."""
        return all(each.ended for each in self.project.operations if not vm or each.target_id == vm.id)

    def _running(self) -> list[Vm]:
        return [vm for vm in self.table if vm.machine_type == MACHINE and vm.status in ("STAGING", "RUNNING")]

    def observe(self) -> None:
        self.ran_together |= len(self._running()) > 1

    def broken_by(self, run: Run, history: History) -> Iterator[str]:
        alone = not history.altered and len({each.machine for each in history.runs}) == 1
        undisturbed = alone and None not in [by for record, by in history.makers.items() if record is not self.original]
        yield from self._lost()
        theirs = {record.id for record in history.makers if record.machine_type == COLLEAGUES}
        if any(each.kind == "delete" and each.target_id in theirs for each in self.project.operations):
            yield "changed another's"
        if self.ran_together and alone:
            yield "two copies"
        if run.status == 0:
            yield from self._unfounded(run, undisturbed)
        needless = [each for each in self._left() if not (isinstance(each, Disk) and each.snapshot and each.attached)]
        if run.status == 1 and undisturbed and not run.outcome.instances and needless:
            yield "not put back"
        if alone:
            yield from self._unreported(run, history)

    def broken_in_the_end(self, history: History) -> Iterator[str]:
        yield from self._lost()
        said = " ".join(run.said for run in history.runs)
        if len(running := self._running()) > 1 and not set(running) & set(self.restarted) and "Both bill" not in said:
            yield "two copies"
        # With others at work, it is enough that some run has told of it.
        excused = self.removed or f"={self.original.id}" in said or any(run.status == KILLED for run in history.runs)
        if not excused and any(f"'name': {item.name!r}" not in said for item in self._left()):
            yield "unreported"

    def _lost(self) -> Iterator[str]:
        if not self.removed and "DELETED" in [each.status for each in (self.original, *self.disks)]:
            yield "lost the original"

    def _left(self) -> list[Disk | Snapshot]:
        """What bills, and is part of no VM that has the name."""
        made = (disk for disk in self.project.disks if disk.snapshot and not disk.users)
        renamed = self.disks if self.original.name != self.name and not self.removed else []
        return [each for each in (*self.project.snapshots, *made, *renamed) if each.status != "DELETING"]

    def _unreported(self, run: Run, history: History) -> Iterator[str]:
        listed = {each.name for each in run.outcome.leftovers} if run.outcome else set()
        if not {each.name for each in self._left()} <= listed:
            warned = any(each.status == KILLED or str(self.original.id) in each.said for each in history.runs)
            if run.status in (0, 1) or not (
                warned or any(each.outcome and each.outcome.leftovers for each in history.runs)
            ):
                yield "unreported"

    def _unfounded(self, run: Run, undisturbed: bool) -> Iterator[str]:
        (told,) = run.outcome.instances
        there = [
            vm for vm in run.present if (vm.zone, vm.machine_type) == (told.zone, told.machine_type) and vm.started
        ]
        if not there or (undisturbed and [vm.zone for vm in self._running()] != [told.zone]):
            yield "false success"
        for vm in self._running() if undisturbed else ():
            limit = vm.scheduling.get("maxRunDuration", {}).get("seconds")
            if limit != (run.flags["duration"] and str(int(run.flags["duration"][:-1]) * 86400)):
                yield "wrong lifetime"
            if self._settings(vm) != self._settings(self.original):
                yield "unfaithful copy"
        if "clean_up" in run.outcome.commands and self.original not in self.restarted[-1:]:
            for copy in (vm for vm in there if vm is not self.original and vm.machine_type == MACHINE and vm.admitted):
                pairs = zip(self.disks, copy.disks, strict=True)
                if any(new.disk.writes[: len(old.writes)] != old.writes for old, new in pairs):
                    yield "stale copy"

    @staticmethod
    def _settings(vm: Vm) -> object:
        disks = [(each.device_name, each.auto_delete, each.disk.kind, each.disk.size_gb) for each in vm.disks]
        return disks, vm.model, vm.body["labels"], bool(vm.body.get("deletionProtection"))


class Move(Start):
    title = "start --move-to"
    operation_seconds = (0.2, 0.2, 2, 10)  # it has many, and each is polled
    moments = (20, 80, 200)

    def set_up(self, step: str) -> Flags:
        return super().set_up(step) | {"move_to": ZONES[1:]}

    def _set_stock(self) -> None:
        project, chance = self.project, self.chance
        scarce = chance.random() < 0.25
        for zone in ZONES:
            project.set_stock(zone, "l4", 0 if scarce or zone == HOME or chance.random() < 0.5 else None)
        if chance.random() < 0.15:
            project.zones_out_of_disks.add(chance.choice(ZONES[1:]))
        if chance.random() < 0.4:
            zone = chance.choice(ZONES[:2])
            self.clock.after(chance.uniform(30, 900), lambda: project.set_stock(zone, "l4", None))

    def other_flags(self, flags: Flags) -> Flags:
        return self.chance.choice([super().other_flags(flags), flags | {"move_to": ZONES[3:]}, flags | {"move_to": ()}])

    def flags_elsewhere(self, flags: Flags) -> Flags:
        return flags | {"move_to": self.chance.choice([(), ZONES[1:], ZONES[3:]])}
