"""What all projects share."""

from __future__ import annotations

import itertools
from datetime import datetime
from typing import TYPE_CHECKING

from fakecloud.clock import Clock

if TYPE_CHECKING:
    from fakecloud.engine.records import Reservation
    from fakecloud.project import Project


class World:
    def __init__(self, now: datetime | None) -> None:
        self.clock = Clock(now)
        self.forget()

    def forget(self) -> None:
        self.clock.reset()
        self.operation_seconds: float = 0
        self.list_pending = True
        self.projects: dict[str, Project] = {}
        self.numbered: dict[str, Project] = {}
        # The reservations that a project may use, its own and shared ones, by project, zone and machine type.
        self.usable: dict[tuple[str, str, str], list[Reservation]] = {}
        self.ids = itertools.count(4_100_000_000_000_000_001)

    def find(self, id_or_number: str) -> Project | None:
        return self.projects.get(id_or_number) or self.numbered.get(id_or_number)

    def project_id(self, id_or_number: object) -> str:
        project = self.find(str(id_or_number))
        return project.id if project else str(id_or_number)
