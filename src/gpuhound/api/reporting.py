"""Reading the projects for the report, and writing its page."""

import re
import threading
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import asdict, replace

from gpuhound.api.session import Session
from gpuhound.api.team.locating import team_settings
from gpuhound.api.vm_list import survey_with_disk_prices
from gpuhound.cloud.files import Output
from gpuhound.cloud.source import Source
from gpuhound.engine.report.cells import standing
from gpuhound.engine.report.overview import NEEDS, combined, project_report
from gpuhound.engine.runner import check_needs
from gpuhound.engine.search.settings import with_only_choices
from gpuhound.model.answers.report import CellKey, Report, Standing
from gpuhound.model.findings import Answer, Verdict, unique, worst_verdict
from gpuhound.model.project.needs import Needs
from gpuhound.model.vm import VmSettings
from gpuhound.services.compute import plain_vm, with_placing_settings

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
    team = team_settings().defaults  # a cell's command takes these
    vm = with_placing_settings(plain_vm(), VmSettings(network=team.get("network"), subnets=team.get("subnets", ())))

    def read(source: Source) -> None:
        like = replace(vm, project=source.project)
        snapshot = survey_with_disk_prices(source, Needs.union([NEEDS, *check_needs(like)]))
        with lock:  # threads would not compute faster, and each would hold its own options
            report = project_report(snapshot, with_only_choices(like, snapshot)[0], "gcloud", shown)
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
