"""Reading the projects for the report, and writing its page."""

import re
import threading
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import asdict, replace

from gpuhound.api.session import Session
from gpuhound.api.vm_list import survey_with_disk_prices
from gpuhound.cloud.files import Output
from gpuhound.cloud.source import Source
from gpuhound.engine.report.cells import standing
from gpuhound.engine.report.overview import NEEDS, combined, project_report
from gpuhound.model.answers.report import CellKey, Report, Standing
from gpuhound.model.findings import Answer, Verdict, unique, worst_verdict
from gpuhound.services.compute import plain_vm

COMBINED_AT_ONCE = 16
# How every release's page opens. The group is atomic, so the brand counts only straight after the first </head>.
_OPENING = re.compile(
    rb'\s*<!doctype html>\s*<html lang="en">(?>.*?</head>)\s*<body>\s*<header>\s*<p class="brand">gpuhound[ <]',
    re.DOTALL,
)
_PAGE = Output("report", lambda data: bool(_OPENING.match(data)))


def write_report(session: Session, path: Path, render: Callable[[Report], str]) -> Answer:
    _PAGE.require_replaceable(path)  # before the reads too, which may take a while
    report = read_report(session)
    _PAGE.write(path, render(report).encode(errors="replace"))
    return Answer(**{name: value for name, value in asdict(report).items() if name in Answer.__struct_fields__})


def read_report(session: Session) -> Report:
    reports: list[Report] = []
    shown: dict[CellKey, Standing] = {}
    lock = threading.Lock()

    def read(source: Source) -> None:
        snapshot = survey_with_disk_prices(source, NEEDS)
        with lock:  # threads would not compute faster, and each would hold its own options
            report = project_report(snapshot, plain_vm(), "gcloud", shown)
            for cell in report.cells:
                own = standing(cell.best)
                shown[cell.key] = min(own, shown.get(cell.key, own))
            reports.append(replace(report, findings=session.labelled(report.findings, source)))
            if len(reports) >= COMBINED_AT_ONCE:
                reports[:] = [combined(reports)]

    _, failures = session.across(read)
    whole, missed = combined(reports), worst_verdict(failures) is Verdict.UNKNOWN
    return session.with_provenance(
        replace(
            whole,
            project=",".join(session.projects),
            findings=unique([*failures, *sorted(whole.findings, key=lambda finding: finding.project or "")]),
            all_reservations=whole.all_reservations and not missed,
            all_futures=whole.all_futures and not missed,
            all_vms=whole.all_vms and not missed,
        )
    )
