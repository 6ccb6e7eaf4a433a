"""What a project's own operations tell a launch, and the parts of a snapshot that hold it."""

from datetime import timedelta

from msgspec import Struct

from gpuhound.model.findings import Option
from gpuhound.model.project.snapshot import Entries, Snapshot
from gpuhound.model.text.times import Moment

# Google keeps a finished operation for at least this long.
RECENT = timedelta(hours=1)


class Stockout(Struct, frozen=True):
    zone: str
    machine_type: str
    gpu: str | None
    at: Moment


STOCKOUTS = Entries("recent stockouts", tuple[Stockout, ...])
REGIONAL_OPERATIONS = Entries("regional operations", bool)
"""True if the caller may read them, and those of zones."""


def lately_out_of_stock(option: Option, snapshot: Snapshot) -> bool:
    return any(
        (each.zone, each.machine_type, each.gpu or option.gpu) == (option.zone, option.machine_type, option.gpu)
        and snapshot.taken_at - each.at < RECENT
        for each in snapshot.entry(STOCKOUTS) or ()
    )
