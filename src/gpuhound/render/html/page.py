"""The report as one page. It has no script, and Jinja escapes all that a project supplies."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import jinja2

from gpuhound.model import codes
from gpuhound.model.answers.listings import VmTotals
from gpuhound.model.answers.report import Report
from gpuhound.model.shape import short_gpu
from gpuhound.model.text.commands import Command, Remedy, gpuhound
from gpuhound.model.text.times import age_text
from gpuhound.model.text.words import counted, dollars, some
from gpuhound.render.html import charts
from gpuhound.render.text.layout import plain
from gpuhound.render.text.vms import total_sentences

SIGNS = {"reserved": "★", "fits": "✓", "unknown": "?", "blocked": "✕"}
MEANINGS = {
    "reserved": "at least one has a free slot",
    "fits": "quota allows it; stock is not confirmed",
    "unknown": "something could not be read",
    "blocked": "it would fail",
}


def report_page(report: Report) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if hasattr(value, "__html__") else plain(value),
    )
    pages.filters |= {"gpu": _gpu, "counted": counted, "dollars": dollars, "some": some, "day": _day, "time": _time}
    pages.filters["age"] = age_text
    pages.filters["flags"] = re.compile(" (?=--)").split  # so that a command wraps only before a flag
    pages.tests["command"] = lambda step: isinstance(step, Command)
    pages.globals |= {
        "report": report,
        "several": "," in report.project,
        "signs": SIGNS,
        "meanings": MEANINGS,
        "grids": charts.grids(report.cells),
        "bars": charts.bars(report.quotas),
        "timeline": charts.timeline(report.futures, report.taken_at),
        "totals": charts.totals(report),
        "reservations": sorted(
            report.reservations, key=lambda row: (not row.free, -(row.idle_usd_per_day or 0), row.name, row.project)
        ),
        "vm_totals": total_sentences(VmTotals.of(report.vms)),
        "skipped": [each.message for each in report.findings if each.code == codes.PROJECT_SKIPPED],
        "problems": _problems(report),
        "listing": partial(_listing, report),
    }
    return pages.get_template("report.html.jinja").render()


def _problems(report: Report) -> list[tuple[str, Remedy, Sequence[str]]]:
    """Each message and remedy once, with the projects that it is about."""
    projects: dict[tuple[str, Remedy], list[str]] = {}
    for each in (each for each in report.findings if each.code != codes.PROJECT_SKIPPED):
        named = [each.project] if each.project and each.project not in each.message else []
        projects.setdefault((each.message, each.next_step), []).extend(named)
    return [(*problem, names) for problem, names in projects.items()]


def _listing(report: Report, verb: str) -> str:
    """The command that lists what the page leaves out."""
    return str(gpuhound(verb, demo=report.demo, project=None if report.demo else ",".join(report.read)))


def _gpu(name: str | None) -> str:
    return short_gpu(name).upper().replace("-", " ") if name else "All GPUs"


def _day(moment: datetime) -> str:
    """In UTC, since the page is read elsewhere."""
    utc = moment.astimezone(UTC)
    return f"{utc.day} {utc:%b %Y}"


def _time(moment: datetime) -> str:
    return f"{_day(moment)}, {moment.astimezone(UTC):%H:%M} UTC"
