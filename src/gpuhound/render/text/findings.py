"""Findings as text, and the line that says where an answer came from."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from gpuhound.model import codes
from gpuhound.model.findings import Answer, Finding
from gpuhound.model.text.times import local_text
from gpuhound.render.text.layout import Lines, Screen, coloured, flat_table, remedy, wrapped

MOST_OF_A_KIND = 5


def provenance(answer: Answer, screen: Screen) -> Lines:
    if answer.demo:
        return wrapped("Demo: an invented project on Google's real map of GPU zones.", screen)
    if answer.snapshot_taken_at:
        return wrapped(f"From a snapshot taken {local_text(answer.snapshot_taken_at)}.", screen)
    return []


def finding_lines(findings: Iterable[Finding], screen: Screen) -> Lines:
    """The properties in which one workload differs from one reservation are set side by side."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.reservation, finding.vm) if _differs(finding) else finding, []).append(finding)
    lines: Lines = []
    seen, hidden = Counter[str](), Counter[str]()
    steps: Lines = []
    for group in groups.values():
        first = group[0]
        seen[first.code] += 1
        if seen[first.code] > MOST_OF_A_KIND and not (screen.everything or first.project):
            hidden[first.code] += 1
        else:
            before = steps
            steps = [line for step in dict.fromkeys(each.next_step for each in group) for line in remedy(step, screen)]
            if steps and steps == before:  # one remedy for several findings in a row comes after the last
                del lines[-len(steps) :]
            lines += _mismatch(group, screen) if _differs(first) else _one(first, first.message, screen)
            lines += steps
    for code, count in hidden.items():
        lines += wrapped(f"({count} more {code} findings are in --format json.)", screen)
    return lines


def _one(finding: Finding, message: str, screen: Screen) -> Lines:
    line = f"line {finding.line}: " if finding.line else ""
    project = f"{finding.project}: " if finding.project and finding.project not in message else ""
    return wrapped(f"{line}{project}{message} [{finding.code}]", screen, lead=f"{coloured(finding.severity)}: ")


def _differs(finding: Finding) -> bool:
    return finding.code == codes.RESERVATION_MISMATCH and bool(finding.field)


def _mismatch(group: list[Finding], screen: Screen) -> Lines:
    first = group[0]
    title = f"{first.vm or 'It'} does not match reservation {first.reservation}."
    rows = [(each.field, each.wanted, each.reserved, each.line) for each in group]
    head = ["PROPERTY", "WANTED", "RESERVED", "LINE"]
    return [*_one(replace(first, line=None), title, screen), *flat_table(head, rows, screen.width, 2)]
