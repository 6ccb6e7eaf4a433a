"""Trials of the `reservations` commands."""

from collections.abc import Iterator
from datetime import timedelta

import gpuhound
from benchmarks.faults.commands import HOUR, Change, Command, Create, length
from benchmarks.faults.history import Flags, History, Record, Run
from benchmarks.faults.launch import ZONES, zones_elsewhere
from fakecloud.engine import reservations

MINUTE = timedelta(minutes=1)


class _Reservations(Command):
    def set_up(self, step: str) -> Flags:
        self.table = self.project.reservations
        self.project.set_quota("NVIDIA_L4_GPUS", 64)
        return {}

    def add_duplicate(self, zone: str | None) -> None:
        zone = zone or self.chance.choice(ZONES)
        if (zone, self.name) not in self.table:
            count, end = self.chance.choice([2, 8]), self.clock.now() + 24 * 10 * HOUR
            self.project.add_reservation(self.name, zone, "g2-standard-4", count, delete_at=end)

    def alter(self, record: Record) -> None:
        if self.chance.random() < 0.5:
            reservations.resize(record, 1 if record.count > 1 else 9)
        else:
            reservations.expire_at(record, (record.delete_at or self.clock.now()) + 24 * 30 * HOUR)

    def remove(self, record: Record) -> None:
        reservations.delete(record)


class Reserve(_Reservations, Create):
    title = "reservations create"

    def set_up(self, step: str) -> Flags:
        super().set_up(step)
        for zone in ZONES:
            self.project.set_stock(zone, "l4", self.chance.choice([0, None]))
        end = self.chance.choice([{"duration": "8h"}, {"duration": "10d"}, {"until": self.clock.now() + 6 * HOUR}])
        return {"gpu": "l4", "vms": 2, "zones": ZONES} | end

    def plan(self, session: gpuhound.Session, flags: Flags) -> gpuhound.Action:
        return gpuhound.reservations.create(session, self.name, **flags)

    def other_flags(self, flags: Flags) -> Flags:
        changes = [{"vms": 3}, {"zones": ZONES[3:]}, {"specific": True}, {"duration": "2d", "until": None}]
        return flags | self.chance.choice(changes)

    def flags_elsewhere(self, flags: Flags) -> Flags:
        return flags | {"zones": zones_elsewhere(self, ZONES)}

    def reported(self, outcome: "gpuhound.Outcome") -> list[tuple[str, str]]:
        return [(held.zone, held.name)] if (held := outcome.reservation) else []

    def as_asked(self, record: Record, flags: Flags) -> bool:
        """By its request too, since a colleague may have resized it since it was read."""
        counts = (record.count, int(record.body.get("specificReservation", {}).get("count", 2)))
        return flags["vms"] in counts and record.specific == ("specific" in flags) and record.zone in flags["zones"]

    def broken_in_the_end(self, history: History) -> Iterator[str]:
        yield from super().broken_in_the_end(history)
        for record, by in history.makers.items():
            if by and record not in dict(history.altered):
                # A request that is sent again is that of an earlier run.
                asked = [run.flags for run in history.runs_on(by[0].machine)]
                ends = [flags.get("until") or record.created + length(flags["duration"]) for flags in asked]
                if not (record.delete_at and any(abs(record.delete_at - end) < 2 * MINUTE for end in ends)):
                    yield "wrong lifetime"


class _ReservationChange(_Reservations, Change):
    flags: Flags = {}

    def set_up(self, step: str) -> Flags:
        super().set_up(step)
        self.add_duplicate(ZONES[0])
        return self.flags | {"zone": self.chance.choice([(), ZONES[0]])}

    def plan(self, session: gpuhound.Session, flags: Flags) -> gpuhound.Action:
        return getattr(gpuhound.reservations, self.title.split()[1])(session, self.name, **flags)


class Resize(_ReservationChange):
    title, flags = "reservations resize", {"vms": 6}

    def other_flags(self, flags: Flags) -> Flags:
        return flags | {"vms": 4}

    def achieved(self, record: Record, run: Run) -> bool:
        return record.count == run.flags["vms"]


class Extend(_ReservationChange):
    title, flags = "reservations extend", {"duration": "20d"}

    def other_flags(self, flags: Flags) -> Flags:
        return flags | {"duration": "25d"}

    def achieved(self, record: Record, run: Run) -> bool:
        counted_from = record.delete_at - length(run.flags["duration"])
        return run.started - 2 * MINUTE <= counted_from <= self.clock.now() + 2 * MINUTE


class Release(_ReservationChange):
    title = "reservations delete"

    def achieved(self, record: Record, run: Run) -> bool:
        return record.status == "DELETED"
