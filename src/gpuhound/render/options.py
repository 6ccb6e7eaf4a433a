"""The answer of `find`: usable places first, then what blocks the rest, on one screen."""

from collections.abc import Iterable, Sequence

from gpuhound.model.findings import Assessment, Finding, Option, Severity, Verdict, unique
from gpuhound.model.places import GLOBAL, region_of
from gpuhound.model.shape import short_gpu
from gpuhound.model.words import counted, some
from gpuhound.render.findings import finding_lines, provenance
from gpuhound.render.layout import Lines, Screen, coloured, remedy, table, wrapped

FEWEST_ROWS = 5
SHORT_LIST = 10
MOST_CAUSES = 3
MEANINGS = {
    Verdict.RESERVED: "free slots in a reservation cover it",
    Verdict.FITS: "nothing that can be read stands in the way, but stock is unproven",
    Verdict.UNKNOWN: "something that decides it could not be read",
    Verdict.BLOCKED: "it would fail, or wait for ever",
}
_PER_REGION = ("spot-fallback", "quota-short", "ai-zone")


def headline(answer: Assessment, screen: Screen) -> Lines:
    projects = answer.project.split(",")
    where = projects[0] if len(projects) == 1 else counted(len(projects), "project")
    lead = f"{coloured(answer.verdict)} "
    return [*provenance(answer, screen), *wrapped(f"in {where}: {MEANINGS[answer.verdict]}.", screen, lead=lead)]


def find_lines(answer: Assessment, screen: Screen) -> Lines:
    listed = [each for each in answer.options if screen.everything or each.verdict is not Verdict.BLOCKED]
    top = headline(answer, screen)
    reasons = _causes([each for each in answer.options if not each.verdict.usable], screen)
    asides = [each for option in answer.options[:1] if option.verdict.usable for each in option.findings]
    asides += [each for option in answer.options for each in option.findings if each.code == "reservation-not-named"]
    notes = finding_lines(unique([*answer.findings, *asides]), screen)
    # Errors and ways out come first; passing remarks come last.
    bottom = (
        [*notes, *reasons] if answer.verdict is Verdict.BLOCKED and _has_error(answer.findings) else [*reasons, *notes]
    )
    room = None if screen.everything else screen.height - len(top) - len(bottom) - 2
    return [
        *top,
        *([""] if listed or bottom else []),
        *option_lines(listed, screen, room),
        *([""] if listed and bottom else []),
        *bottom,
    ]


def option_lines(options: Sequence[Option], screen: Screen, room: int | None = None) -> Lines:
    """A row for each region's like zones, in at most `room` lines."""
    if not options:
        return []
    groups: dict[tuple[object, ...], list[Option]] = {}
    for option in options:
        cause = _cause_text(option) if screen.everything else ""
        groups.setdefault((region_of(option.zone), cause, *_cells(option)), []).append(option)
    rows = list(groups.values())
    shown = rows if room is None else rows[: max(room, FEWEST_ROWS)]
    several = len({option.project for option in options}) > 1
    head = ["VERDICT", "PROJECT", "ZONES", "MACHINE", "GPUS", "VMS", "LIST $/H", "ODDS", "UPTIME"]
    cells = [(row[0].verdict, row[0].project if several else None, _zones(row), *_cells(row[0])[3:]) for row in shown]
    lines, *body = table(head, cells, screen.width)
    for number, (row, text) in enumerate(zip(shown, body, strict=True)):
        text += _details(row[0], screen)
        last = number == len(rows) - 1
        if room is not None and number >= FEWEST_ROWS and len(lines) + len(text) + (not last) > room:
            break
        lines += text
    else:
        number = len(shown)
    if left := [option for row in rows[number:] for option in row]:
        lines += wrapped(f"... and {counted(len(left), 'more zone')} (--all lists them)", screen)
    return lines


def _cells(option: Option) -> tuple[object, ...]:
    uptime, price, odds = option.expected_uptime_seconds, option.usd_per_hour, option.obtainability
    unbounded = "?" if option.verdict is Verdict.UNKNOWN else "any"
    return (
        option.verdict,
        option.project,
        option.reservation,
        option.machine_type or "?",
        option.gpu and f"{option.gpu_count} x {short_gpu(option.gpu)}",
        unbounded if option.max_vms is None else option.max_vms,
        None if price is None else f"{price:.2f}",
        None if odds is None else f"{odds:.0%}",
        uptime and f"{uptime // 60} min",
    )


def _zones(row: list[Option]) -> str:
    return f"{region_of(row[0].zone)}-{','.join(sorted(option.zone.rpartition('-')[2] for option in row))}"


def _details(option: Option, screen: Screen) -> Lines:
    lines = []
    if option.reserved_vms:
        kind = "specific" if option.specific else "automatic"
        owner = f" of {option.reservation_project}" if option.reservation_project else ""
        slots = counted(option.reserved_vms, "free slot")
        lines += wrapped(f"{slots}, already paid for: {option.reservation}{owner} ({kind})", screen, 10)
    return lines + (wrapped(cause, screen, 10) if screen.everything and (cause := _cause_text(option)) else [])


def _deciding(option: Option) -> list[Finding]:
    if option.verdict is Verdict.UNKNOWN:
        return [each for each in option.findings if each.code == "unreadable"]
    return [each for each in option.findings if each.severity is Severity.ERROR]


def _cause_text(option: Option) -> str:
    return " ".join(finding.message for finding in _deciding(option))


def _has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.severity is Severity.ERROR for finding in findings)


def _causes(options: list[Option], screen: Screen) -> Lines:
    """Each cause once, with the places that it affects and the remedy for the most promising of them."""
    causes: dict[tuple[object, ...], list[tuple[Option, Finding]]] = {}
    for option in options:
        for finding in _deciding(option):
            subject = (finding.metric, finding.limit == 0) if finding.metric else (finding.remedy,)
            causes.setdefault((option.verdict, finding.code, *subject), []).append((option, finding))
    groups = list(causes.values())
    shown = groups if screen.everything else groups[:MOST_CAUSES]
    lines: Lines = []
    for group in shown:
        option, finding = group[0]
        regions = list(dict.fromkeys(region_of(each.zone) for each, _ in group))
        zones = list(dict.fromkeys(each.zone for each, _ in group))
        by_region = finding.metric or len(zones) > 3
        where = "everywhere" if finding.region == GLOBAL else f"in {some(regions if by_region else zones, 1)}"
        lines += wrapped(f"{where}: {_summary(group)}", screen, lead=f"{coloured(option.verdict)} ")
        lines += remedy(finding.remedy, screen)
    if others := [finding.metric or finding.code for (_, finding), *_ in groups[len(shown) :]]:
        lines += wrapped(f"Also in the way: {some(list(dict.fromkeys(others)))} (--all)", screen)
    return lines


def _summary(group: list[tuple[Option, Finding]]) -> str:
    first = group[0][1]
    if first.code != "quota-short" or len({finding.message for _, finding in group}) == 1:
        return first.message.replace(f" in {first.region}:", ":", 1)
    families = sorted({finding.family for _, finding in group if finding.family})
    label = f"{first.metric} ({', '.join(families)})" if families else first.metric
    asked = [
        f"{each.region}: A request{each.message.partition(' A request')[2]}"
        for _, each in group
        if " A request" in each.message
    ]
    return " ".join([f"{label} {'is 0' if first.limit == 0 else 'lacks room'}.", *dict.fromkeys(asked)])
