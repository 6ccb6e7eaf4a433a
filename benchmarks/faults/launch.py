"""Trials of `launch`."""

from collections.abc import Iterator
from datetime import timedelta

import gpuhound
from benchmarks.faults.commands import HOUR, Create, length
from benchmarks.faults.history import Flags, History, Record, Run
from fakecloud.engine import vms

ZONES = ("us-central1-a", "us-central1-b", "us-central1-c", "us-east4-a", "us-east4-c")
GPUS = {"l4": "nvidia-l4", "t4": "nvidia-tesla-t4"}
# No launch here picks these two by itself, so a result's machine type shows whose VM it describes.
COLLEAGUES, RESERVED = "g2-standard-16", "g2-standard-12"


def zones_elsewhere(command: Create, same: tuple[str, ...]) -> tuple[str, ...]:
    """Mostly one with stock, and not the first: in one zone, Google itself refuses a second of the name."""
    if command.chance.random() < 0.25:
        return same
    zone = command.chance.choice(ZONES[1:])
    command.project.set_stock(zone, "l4", None)
    return (zone,)


class Launch(Create):
    title = "launch"

    def set_up(self, step: str) -> Flags:
        project, chance, self.table = self.project, self.chance, self.project.vms
        flags: Flags = {"name": self.name, "gpu": "l4", "zones": ZONES, "duration": "20d"}
        flags |= {"vms": chance.choice([1, 1, 3]), "wait": chance.choice([None, None, "3m", "10m"])}
        queued = step == "withdraw" and chance.random() < 0.7
        if queued or chance.random() < 0.1:
            flags |= {"flex_start": True, "vms": 1, "zones": ZONES[:1], "wait": "2m", "duration": "7d"}
        elif chance.random() < 0.15:
            project.add_reservation("pool", ZONES[0], RESERVED, count=flags["vms"])
            flags |= {"use_reservation": "pool"}
        elif chance.random() < 0.15:
            flags |= {"duration": None, "until": self.clock.now() + 6 * HOUR}
        project.set_quota("NVIDIA_L4_GPUS", chance.choice([flags["vms"], 16, 16]))
        project.set_quota("NVIDIA_T4_GPUS", 16)
        scarce = queued or chance.random() < 0.2
        for zone in ZONES:
            project.set_stock(zone, "l4", 0 if scarce or chance.random() < 0.5 else None)
        if chance.random() < 0.2:  # Google chooses it for a request to the region, and only then runs out
            project.overstated_zones.add(chance.choice(ZONES))
        if scarce and chance.random() < 0.6:  # stock comes when nobody may be watching
            self.clock.after(chance.uniform(30, 400), lambda: project.set_stock(ZONES[0], "l4", None))
        return flags

    def plan(self, session: gpuhound.Session, flags: Flags) -> gpuhound.Action:
        return gpuhound.launch(session, **flags)

    def other_flags(self, flags: Flags) -> Flags:
        changes: list[Flags] = [{"settings": gpuhound.VmSettings(external_address=False)}]
        changes += [{"duration": "5d", "until": None}, {"wait": None}]
        if not flags.get("use_reservation"):
            changes += [{"zones": ZONES[3:]}, {"vms": 1 if flags["vms"] > 1 else 3, "flex_start": False}] * 2
            changes += [{"gpu": "t4", "flex_start": False}, {"spot": True, "flex_start": False}]
        return flags | self.chance.choice(changes)

    def flags_elsewhere(self, flags: Flags) -> Flags:
        if flags["vms"] > 1 and self.chance.random() < 0.3:
            flags = flags | {"name": f"{self.name}-1", "vms": 1}
        if flags.get("use_reservation"):
            return flags
        return flags | {"zones": zones_elsewhere(self, flags["zones"])}

    def add_duplicate(self, zone: str | None) -> None:
        name, zone = self.chance.choice([self.name, self.name, f"{self.name}-1"]), zone or self.chance.choice(ZONES)
        if "pool" in self.project.reservations and self.chance.random() < 0.7:
            self.project.add_vm(f"other-{len(self.table)}", ZONES[0], RESERVED)
        if (zone, name) not in self.table:
            limit = {"maxRunDuration": {"seconds": str(20 * 86400)}, "instanceTerminationAction": "STOP"}
            self.project.add_vm(name, zone, self.chance.choice(["e2-small", COLLEAGUES]), scheduling=limit)

    def alter(self, record: Record) -> None:
        if record.status == "RUNNING":
            vms.stop(record)

    def remove(self, record: Record) -> None:
        if record.status in ("RUNNING", "TERMINATED"):
            vms.delete(record)

    def reported(self, outcome: "gpuhound.Outcome") -> list[tuple[str, str]]:
        return [(vm.zone, vm.name) for vm in outcome.instances]

    def count(self, flags: Flags) -> int:
        return flags["vms"]

    def bills(self, record: Record) -> bool:
        return record.status != "STOPPING" and (record.holds or record.status == "PENDING")

    def as_asked(self, record: Record, flags: Flags) -> bool:
        model = "FLEX_START" if flags.get("flex_start") else "SPOT" if flags.get("spot") else "STANDARD"
        limit = timedelta(seconds=int(record.scheduling.get("maxRunDuration", {}).get("seconds", 0)))
        return (
            (record.gpu, record.model) == (GPUS[flags["gpu"]], model)
            and record.zone in flags["zones"]
            and not (flags.get("settings") and record.addresses)
            and not (flags["duration"] and limit > 2 * length(flags["duration"]))
        )

    def broken_by(self, run: Run, history: History) -> Iterator[str]:
        yield from super().broken_by(run, history)
        for vm in run.outcome.instances if run.status == 0 else ():
            if self.says_it_made(run, vm.zone) and vm.machine_type in (COLLEAGUES, "e2-small"):
                yield "claimed another's"
