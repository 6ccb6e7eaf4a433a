"""The answer of `find` on one screen: usable places first, then what blocks the rest."""

from collections import Counter

from gpuhound.model import codes
from gpuhound.model.findings import NO_SUCH_VM, Assessment, Finding, Option, Severity, Verdict, unique
from gpuhound.model.places import GLOBAL, region_of
from gpuhound.model.text.quota_names import quota_name
from gpuhound.model.text.words import some
from gpuhound.render.text.findings import finding_lines
from gpuhound.render.text.headline import headline
from gpuhound.render.text.layout import Lines, Screen, blocks, coloured, remedy, wrapped
from gpuhound.render.text.options import deciding, option_lines

LINES_FOR_PLACES = 8
_UNUSED = (codes.RESERVATION_NOT_NAMED, codes.RESERVATION_IDLE, codes.RESERVATION_NOT_READY)
Cause = list[tuple[Option, Finding]]


def find_lines(answer: Assessment, screen: Screen) -> Lines:
    listed = [each for each in answer.options if screen.everything or each.verdict is not Verdict.BLOCKED]
    top, notes = headline(answer, screen), finding_lines(_remarks(answer), screen)
    # While the request itself is wrong, the quota that it would need is beside the point.
    wrong = any(finding.severity is Severity.ERROR for finding in answer.findings)
    causes = [] if wrong and not screen.everything else _causes(answer.options)
    if screen.everything:
        return blocks(top, option_lines(listed, screen), _cause_lines(causes, screen, None) + notes)
    room = screen.height - len(top) - len(notes) - 2
    reasons = _cause_lines(causes, screen, room - min(len(option_lines(listed, screen, room)), LINES_FOR_PLACES))
    return blocks(top, option_lines(listed, screen, room - len(reasons)), reasons + notes)


def _remarks(answer: Assessment) -> tuple[Finding, ...]:
    about_best = answer.best.findings if answer.best and answer.verdict.usable else ()
    unused = [
        each
        for option in answer.options
        for each in option.findings
        if each.code in _UNUSED and each.severity is Severity.NOTE
    ]
    findings = unique([*answer.findings, *about_best, *unused[: 1 if answer.verdict.usable else 2]])
    reported = {each.message for option in answer.options if not option.verdict.usable for each in deciding(option)}
    return tuple(each for each in findings if each.message not in reported)


def _causes(options: tuple[Option, ...]) -> list[Cause]:
    causes: dict[tuple[object, ...], Cause] = {}
    for option in options:
        reasons = [] if option.verdict.usable else deciding(option)
        # No quota helps a VM that cannot exist.
        for finding in [each for each in reasons if each.code in NO_SUCH_VM] or reasons:
            subject = (finding.metric, finding.limit == 0) if finding.metric else (finding.remedy,)
            causes.setdefault((option.verdict, finding.code, *subject), []).append((option, finding))
    # A project-wide limit comes first, since no region can work until it is raised.
    return sorted(causes.values(), key=lambda cause: cause[0][1].region != GLOBAL)


def _cause_lines(causes: list[Cause], screen: Screen, room: int | None) -> Lines:
    """Each cause once, as far as `room` goes; the others are named."""
    lines: Lines = []
    for shown, cause in enumerate(causes):
        text = _described(cause, screen)
        if room is not None and shown and len(lines) + len(text) + (shown + 1 < len(causes)) > room:
            others = dict.fromkeys(each[0][1].metric or each[0][1].code for each in causes[shown:])
            return lines + wrapped(f"Also blocked by (--all): {some(list(others), 1)}", screen)
        lines += text
    return lines


def _described(cause: Cause, screen: Screen) -> Lines:
    """The remedy is that of the region with the most zones to gain."""
    regions = [region for region, _ in Counter(region_of(option.zone) for option, _ in cause).most_common()]
    zones = list(dict.fromkeys(option.zone for option, _ in cause))
    option, finding = next(each for each in cause if region_of(each[0].zone) == regions[0])
    places = regions if finding.metric or len(zones) > 1 else zones
    where = "everywhere" if finding.region == GLOBAL else f"in {some(places, 1)}"
    summary = _summary([finding for _, finding in cause], finding)
    return wrapped(f"{where}: {summary}", screen, lead=f"{coloured(option.verdict)} ") + remedy(
        finding.next_step, screen
    )


def _summary(findings: list[Finding], example: Finding) -> str:
    if example.code != codes.QUOTA_SHORT:
        return example.message
    families = sorted({each.family for each in findings if each.family})
    label = f"{quota_name(example.metric, *families)} ({example.metric})"
    figures = {(each.limit, each.usage, each.needed) for each in findings}
    if example.limit == 0:
        state = f"No {label}: limit 0."
    elif len(figures) == 1:
        state = f"Not enough {label}: limit {example.limit}, {example.usage} in use, {example.needed} needed."
    else:
        state = f"Not enough {label}."
    requests = dict.fromkeys(f"The request for {each.region} is {each.request}." for each in findings if each.request)
    return " ".join([state, *requests])
