"""The answer of `find` on one screen: usable places, what blocks the rest, and the next step."""

from collections import Counter

from msgspec.structs import replace

from gpuhound.model import codes
from gpuhound.model.answers.found import Found
from gpuhound.model.findings import NO_SUCH_VM, Assessment, Finding, Option, Severity, Verdict, unique, with_remedy
from gpuhound.model.places import GLOBAL, region_of
from gpuhound.model.shape import short_gpu
from gpuhound.model.text.commands import Command
from gpuhound.model.text.quota_names import quota_name
from gpuhound.model.text.words import counted, some
from gpuhound.render.text.comparison import comparison_lines
from gpuhound.render.text.findings import finding_lines
from gpuhound.render.text.headline import REASONS, headline
from gpuhound.render.text.layout import Lines, Screen, blocks, coloured, remedy, wrapped
from gpuhound.render.text.options import deciding, option_lines

LINES_FOR_PLACES = 8
_UNUSED = (codes.RESERVATION_NOT_NAMED, codes.RESERVATION_IDLE, codes.RESERVATION_NOT_READY)
Cause = list[tuple[Option, Finding]]


def find_lines(answer: Found, screen: Screen) -> Lines:
    listed = [each for each in answer.options if screen.everything or each.verdict is not Verdict.BLOCKED]
    compared = len(answer.gpus) != 1 or bool(answer.gpu_memory) or len({each.gpu for each in answer.options}) > 2
    step, brief = answer.next_step, compared and answer.verdict.usable and not screen.everything
    told = step.command if step else None
    remarks = (with_remedy(each, "") if told and each.command == told else each for each in _remarks(answer, brief))
    top, notes = headline(answer, screen), finding_lines(remarks, screen)
    last = wrapped(f"Next, {step.message}:", screen) + remedy(Command(step.command), screen) if step else []
    # While the request itself is wrong, the quota that it would need is beside the point.
    wrong = any(finding.severity is Severity.ERROR for finding in answer.findings)
    causes = [] if wrong and not screen.everything else _causes(answer.options)
    if screen.everything:
        return blocks(top, option_lines(listed, screen), _cause_lines(causes, screen, None, told) + notes, last)
    if answer.verdict.usable:
        notes = _blocked_in_brief(answer, causes, screen, compared=compared) + notes
        causes = [cause for cause in causes if cause[0][0].verdict is not Verdict.BLOCKED]
    # A zone that lacks the hardware is no news beside one that could be unblocked.
    causes = [cause for cause in causes if cause[0][1].code != codes.NOT_OFFERED] or causes
    room = screen.height - len(top) - len(notes) - len(last) - 2 - bool(last)
    places = comparison_lines(listed, screen) if compared else option_lines(listed, screen, room)
    reasons = _cause_lines(causes, screen, room - min(len(places), LINES_FOR_PLACES), told)
    places = places if compared else option_lines(listed, screen, room - len(reasons))
    return blocks(top, places, reasons + notes, last)


def _blocked_in_brief(answer: Found, causes: list[Cause], screen: Screen, *, compared: bool) -> Lines:
    """Of several GPUs, only those that no place has."""
    open_gpus = {each.gpu for each in answer.options if compared and each.verdict is not Verdict.BLOCKED}
    blocked = [
        (option, finding)
        for cause in causes
        for option, finding in cause
        if option.verdict is Verdict.BLOCKED and option.gpu not in open_gpus
    ]
    if not blocked:
        return []
    if compared:
        what = f"for {some(list(dict.fromkeys(short_gpu(option.gpu or 'GPU') for option, _ in blocked)), 4)}"
    else:
        what = f"in {counted(len({option.zone for option, _ in blocked}), 'other zone')}"
    found = [code for code, _ in Counter(finding.code for _, finding in blocked).most_common()]
    found.sort(key=lambda code: code != codes.OVER_PRICE)  # the one that the user can lift at once
    quota, *other_quotas = {quota_name(each.metric, each.family) for _, each in blocked if each.metric} or {"quota"}
    words = REASONS | {codes.QUOTA_SHORT: f"not enough {'quota' if other_quotas else quota}"}
    text = f"{what}: {', or '.join(words.get(code, code) for code in found[:2])} (see --all)."
    return wrapped(text, screen, lead=f"{coloured(Verdict.BLOCKED)} ")


def _remarks(answer: Assessment, brief: bool) -> tuple[Finding, ...]:
    """`brief` leaves out the reservations that no option uses."""
    about_best = answer.best.findings if answer.best and answer.verdict.usable else ()
    unused = [each for option in answer.options for each in option.findings if _is_unused(each)]
    findings = unique([*answer.findings, *about_best, *unused[: 1 if answer.verdict.usable else 2]])
    causes = (each for option in answer.options if not option.verdict.usable for each in deciding(option))
    reported = {replace(each, severity=severity) for each in set(causes) for severity in Severity}
    return tuple(each for each in findings if each not in reported and not (brief and _is_unused(each)))


def _is_unused(finding: Finding) -> bool:
    return finding.code in _UNUSED and finding.severity is Severity.NOTE


def _causes(options: tuple[Option, ...]) -> list[Cause]:
    causes: dict[tuple[object, ...], Cause] = {}
    for option in options:
        reasons = [] if option.verdict.usable else deciding(option)
        # No quota helps a VM that cannot exist.
        for finding in [each for each in reasons if each.code in NO_SUCH_VM] or reasons:
            subject: object = (finding.metric, finding.limit == 0) if finding.metric else finding.remedy
            if finding.code == codes.SUBNET:  # its remedy names the region
                subject = finding.needed
            causes.setdefault((option.verdict, finding.code, subject), []).append((option, finding))
    # A project-wide limit comes first, since no region can work until it is raised.
    return sorted(causes.values(), key=lambda cause: cause[0][1].region != GLOBAL)


def _cause_lines(causes: list[Cause], screen: Screen, room: int | None, told: tuple[str, ...] | None) -> Lines:
    """Each cause once, as far as `room` goes; the others are counted."""
    lines: Lines = []
    for shown, cause in enumerate(causes):
        text = _described(cause, screen, told)
        if room is not None and shown and len(lines) + len(text) + (shown + 1 < len(causes)) > room:
            return lines + wrapped(f"... and {counted(len(causes) - shown, 'more cause')} (see --all)", screen)
        lines += text
    return lines


def _described(cause: Cause, screen: Screen, told: tuple[str, ...] | None) -> Lines:
    """The remedy is that of the region with the most zones to gain. `told` is the command that ends the answer."""
    regions = [region for region, _ in Counter(region_of(option.zone) for option, _ in cause).most_common()]
    zones = list(dict.fromkeys(option.zone for option, _ in cause))
    option, finding = next(each for each in cause if region_of(each[0].zone) == regions[0])
    places = regions if finding.metric or len(zones) > 1 else zones
    where = "everywhere" if finding.region == GLOBAL else f"in {some(places, 1)}"
    summary = _summary([finding for _, finding in cause], finding)
    # The next step chooses among the quota requests.
    left_out = finding.command and (finding.command == told or (finding.metric and not screen.everything))
    lines = wrapped(f"{where}: {summary}", screen, lead=f"{coloured(option.verdict)} ")
    return lines if left_out else lines + remedy(finding.next_step, screen)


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
