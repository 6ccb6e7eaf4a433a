"""The report as one page. Jinja escapes all that a project supplies."""

import base64
import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import jinja2

from gpuhound.model import codes
from gpuhound.model.answers.listings import VmTotals
from gpuhound.model.answers.report import Report
from gpuhound.model.text.commands import Command, Remedy, gpuhound
from gpuhound.model.text.times import age_text
from gpuhound.model.text.words import counted, dollars, some
from gpuhound.render.html import charts, grid, holdings, text
from gpuhound.render.text.layout import plain
from gpuhound.render.text.vms import total_sentences

TEMPLATES = Path(__file__).with_name("templates")
SIGNS = {"reserved": "★", "fits": "✓", "unknown": "?", "blocked": "✕"}
MEANINGS = {
    "reserved": "a reservation has a free slot",
    "fits": "quota allows it; stock is not confirmed",
    "unknown": "could not be checked",
    "blocked": "it would fail",
}


def report_page(report: Report) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if hasattr(value, "__html__") else plain(value),
    )
    pages.filters |= {"counted": counted, "dollars": dollars, "some": some, "age": age_text} | text.FILTERS
    pages.tests["command"] = lambda step: isinstance(step, Command)
    several, script = "," in report.project, (TEMPLATES / "report.js").read_text("utf-8")
    running = VmTotals.of(report.vms)
    pages.globals |= {
        "report": report,
        "several": several,
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "signs": SIGNS,
        "meanings": MEANINGS,
        "grid": grid.grid(report.cells),
        "groups": grid.groups,
        # The unused limits of many projects run to thousands, and the grid shows what they allow.
        "bars": charts.bars(row for row in report.quotas if row.usage != 0 or not several),
        "timeline": charts.timeline(report.futures, report.taken_at),
        "projects": holdings.by_project(report),
        "reservations": holdings.most_idle_first(report.reservations),
        "reserved": holdings.reserved(report.reservations),
        "borrowed": holdings.reserved([row for row in report.reservations if row.project not in report.read]),
        "running": running,
        "vm_totals": total_sentences(running),
        "prices_failed": any(each.code == codes.NO_PRICES for each in report.findings),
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


def _listing(report: Report, verb: str, project: str | None = None) -> Command:
    """The command that lists what the page leaves out, for one project or for all of the report's."""
    return gpuhound(verb, demo=report.demo, project=None if report.demo else project or ",".join(report.read))
