"""Trials of `submit`."""

import json

import gpuhound
from benchmarks.faults.commands import Create
from benchmarks.faults.history import Flags, Record, Run
from fakecloud.engine import vms

REGION, ZONE, MACHINE = "us-central1", "us-central1-a", "g2-standard-8"


def job(script: str, reservation: str | None = None) -> dict[str, object]:
    policy = {"machineType": MACHINE} | ({"reservation": reservation} if reservation else {})
    return {
        "taskGroups": [{"taskSpec": {"runnables": [{"script": {"text": script}}]}}],
        "allocationPolicy": {
            "instances": [{"policy": policy, "installGpuDrivers": True}],
            "location": {"allowedLocations": [f"zones/{ZONE}"]},
        },
    }


def script_of(record: Record) -> str:
    return record.body["taskGroups"][0]["taskSpec"]["runnables"][0]["script"]["text"]


class Submit(Create):
    title = "submit"

    def set_up(self, step: str) -> Flags:
        project, chance, self.table = self.project, self.chance, self.project.jobs
        flags: Flags = {"script": "train", "reservation": chance.choice([None, "pool"]), "wait": None}
        project.set_quota("NVIDIA_L4_GPUS", chance.choice([1, 16]))
        if flags["reservation"]:
            project.add_reservation("pool", ZONE, MACHINE, specific=True)
            if chance.random() < 0.6:
                holder, flags["wait"] = project.add_vm("holder", ZONE, MACHINE, reservation="pool"), "10m"
                self.clock.after(chance.choice([100, 400, 5000]), lambda: vms.delete(holder))
        return flags

    def plan(self, session: gpuhound.Session, flags: Flags) -> gpuhound.Action:
        config = json.dumps(job(flags["script"], flags["reservation"])).encode()
        return gpuhound.submit(session, self.name, config, location=REGION, wait=flags["wait"])

    def other_flags(self, flags: Flags) -> Flags:
        return flags | {"script": "train --longer"}

    def flags_elsewhere(self, flags: Flags) -> Flags:
        return flags | {"script": "evaluate"}

    def add_duplicate(self, zone: str | None) -> None:
        if self.name not in self.table:
            self.project.add_job(self.name, REGION, job("other"), self.chance.choice(["RUNNING", "SUCCEEDED"]))

    def alter(self, record: Record) -> None:
        self.project.finish_job(record.name)

    def remove(self, record: Record) -> None:
        self.project.finish_job(record.name, "CANCELLED")
        self.table.discard(REGION, record)

    def reported(self, outcome: "gpuhound.Outcome") -> list[tuple[str, str]]:
        named = outcome.job or any(each.code == "already-exists" for each in outcome.findings)
        return [(REGION, self.name)] if named else []

    def place(self, record: Record) -> str:
        return record.region

    def says_it_made(self, run: Run, place: str) -> bool:
        return True

    def as_asked(self, record: Record, flags: Flags) -> bool:
        return script_of(record) == flags["script"]
