"""Everything about a project at once, as a snapshot."""

import os
from pathlib import Path

from gpuhound.api.session import Session
from gpuhound.cloud.compute.catalog import OTHER_N1_MACHINES
from gpuhound.cloud.snapshot_file import save_snapshot
from gpuhound.cloud.source import Source
from gpuhound.engine.quota.needs import quota_needs
from gpuhound.engine.report.listings import unread
from gpuhound.engine.report.vms import disk_price_needs
from gpuhound.model.findings import Answer
from gpuhound.model.hardware import GPUS
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Part, Snapshot


def snapshot(session: Session, path: str | os.PathLike[str]) -> Answer:
    """Saves all that the rules read. The answer's findings say what could not be."""
    taken = read_everything(session.source())
    save_snapshot(taken, Path(path))
    return session.with_provenance(Answer(project=taken.project, findings=unread(taken, *Part)))


def read_everything(source: Source) -> Snapshot:
    every_read = Needs.union(Needs.of(read.part, *read.sample) for read in source.reads)
    other_n1 = Needs.of(Part.MACHINE_TYPES, *OTHER_N1_MACHINES)
    return source.survey(every_read | other_n1 | Needs.vms([".*"]) | quota_needs(GPUS) | disk_price_needs())
