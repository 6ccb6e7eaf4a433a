"""Trials of the `future` commands."""

from datetime import timedelta

import gpuhound
from benchmarks.faults.commands import Change, Command, Create
from benchmarks.faults.history import Flags, Record, Run
from fakecloud.engine import futures

ZONE, MACHINE = "us-central1-b", "a2-highgpu-1g"
DAY = timedelta(days=1)


class _Futures(Command):
    status = "DRAFTING"

    def set_up(self, step: str) -> Flags:
        self.table = self.project.future_reservations
        self.project.set_quota("NVIDIA_A100_GPUS", 64)
        return {}

    def add_duplicate(self, zone: str | None) -> None:
        if self.name not in self.table:
            start = self.clock.now().replace(microsecond=0) + 200 * DAY
            self.project.add_future_reservation(
                self.name, ZONE, MACHINE, 5, start, start + 30 * DAY, False, self.status
            )

    def alter(self, record: Record) -> None:
        if record.status == "DRAFTING" and self.chance.random() < 0.5:
            futures.enter(record, "PENDING_APPROVAL")
        else:
            record.count += 10

    def remove(self, record: Record) -> None:
        self.table.discard(record.zone, record)


class Book(_Futures, Create):
    title = "future create"

    def set_up(self, step: str) -> Flags:
        super().set_up(step)
        start = self.clock.now() + 20 * DAY
        what = self.chance.choice([{"gpu": "b200"}, {"machine_type": MACHINE, "mode": "request"}])
        return what | {"zone": ZONE, "start": start, "duration": "7d", "vms": 1}

    def plan(self, session: gpuhound.Session, flags: Flags) -> gpuhound.Action:
        return gpuhound.future.create(session, self.name, **flags)

    def other_flags(self, flags: Flags) -> Flags:
        return flags | self.chance.choice([{"vms": 2}, {"start": flags["start"] + DAY}])

    def reported(self, outcome: "gpuhound.Outcome") -> list[tuple[str, str]]:
        return [(future.zone, future.name)] if (future := outcome.future_reservation) else []

    def as_asked(self, record: Record, flags: Flags) -> bool:
        ordered = int(record.body.get("specificSkuProperties", {}).get("totalCount", 0))
        return (ordered, record.start) == (flags["vms"], flags["start"])


class _FutureChange(_Futures, Change):
    def set_up(self, step: str) -> Flags:
        super().set_up(step)
        self.add_duplicate(ZONE)
        return {}

    def plan(self, session: gpuhound.Session, flags: Flags) -> gpuhound.Action:
        return getattr(gpuhound.future, self.title.split()[1])(session, self.name)


class SubmitDraft(_FutureChange):
    title = "future submit"

    def achieved(self, record: Record, run: Run) -> bool:
        return record.status != "DRAFTING"


class Cancel(_FutureChange):
    title, status = "future cancel", "PENDING_APPROVAL"

    def achieved(self, record: Record, run: Run) -> bool:
        return record.status == "CANCELLED"


class DeleteDraft(_FutureChange):
    title = "future delete"

    def achieved(self, record: Record, run: Run) -> bool:
        return record not in self.table.values()
