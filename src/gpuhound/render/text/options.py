"""Options as a table, with one row for the zones of a region that have the same answer."""

from collections.abc import Sequence
from itertools import islice

from gpuhound.model import codes
from gpuhound.model.findings import Finding, Option, Severity, Verdict
from gpuhound.model.places import region_of
from gpuhound.model.shape import short_gpu
from gpuhound.model.text.words import counted
from gpuhound.model.workload import ReservationRef
from gpuhound.render.text.layout import Lines, Screen, table, wrapped

FEWEST_ROWS = 3
SHORT_LIST = 10
MOST_RESERVATIONS = 3
_HEAD = ["VERDICT", "PROJECT", "ZONES", "MACHINE", "GPUS", "VMS", "LIST $/H", "ODDS", "UPTIME"]
_UNDER_ZONES = 10


def option_lines(options: Sequence[Option], screen: Screen, room: int | None = None) -> Lines:
    """In at most `room` lines, unless that leaves too few rows to be of use."""
    if not options:
        return []
    folded: dict[tuple[object, ...], list[Option]] = {}
    for option in options:
        place = (option.project, region_of(option.zone), option.reservation, *option.free_slots.items())
        folded.setdefault((option.verdict, *place, _causes(option, screen), *_figures(option)), []).append(option)
    rows = list(folded.values())
    many_projects = len({option.project for option in options}) > 1
    candidates = rows if room is None else rows[: max(room, FEWEST_ROWS)]
    cells = [
        (row[0].verdict, row[0].project if many_projects else None, _zones(row), *_figures(row[0]))
        for row in candidates
    ]
    lines, *body = table(_HEAD, cells, screen.width)
    shown = 0
    for row, text in zip(candidates, body, strict=True):
        text += _details(row[0], screen)
        more_line = shown + 1 < len(rows)
        if room is not None and shown >= FEWEST_ROWS and len(lines) + len(text) + more_line > room:
            break
        lines += text
        shown += 1
    if left := sum(map(len, rows[shown:])):
        lines += wrapped(f"... and {counted(left, 'more zone')} (`find --all` lists them)", screen)
    return lines


def deciding(option: Option) -> list[Finding]:
    """The findings that keep it from being usable."""
    if option.verdict is Verdict.UNKNOWN:
        return [each for each in option.findings if each.code in codes.UNDECIDED]
    return [each for each in option.findings if each.severity is Severity.ERROR]


def _figures(option: Option) -> tuple[object, ...]:
    uptime, price, odds = option.expected_uptime_seconds, option.usd_per_hour, option.obtainability
    unbounded = "?" if option.verdict is Verdict.UNKNOWN else "any"
    return (
        option.machine_type or "?",
        option.gpu and f"{option.gpu_count} x {short_gpu(option.gpu)}",
        unbounded if option.max_vms is None else option.max_vms,
        None if price is None else f"{price:.2f}",
        None if odds is None else f"{odds:.0%}",
        uptime and f"{uptime // 60} min",
    )


def _zones(row: list[Option]) -> str:
    return f"{region_of(row[0].zone)}-{','.join(sorted(option.zone.rpartition('-')[2] for option in row))}"


def _causes(option: Option, screen: Screen) -> str:
    return " ".join(finding.message for finding in deciding(option)) if screen.everything else ""


def _slots(option: Option, path: str, free: int) -> str:
    ref = ReservationRef.parse(path)
    owner = f" of {ref.project}" if ref.project else ""
    kind = "specific" if path in option.specific_reservations else "automatic"
    return f"{counted(free, 'free slot')}, already paid for: {ref.name}{owner} ({kind})"


def _details(option: Option, screen: Screen) -> Lines:
    texts, most = [_causes(option, screen)], None if screen.everything else MOST_RESERVATIONS
    texts[:0] = (_slots(option, path, free) for path, free in islice(option.free_slots.items(), most))
    if others := list(option.free_slots.values())[len(texts) - 1 :]:
        texts.insert(-1, f"and {counted(sum(others), 'free slot')} in {counted(len(others), 'other reservation')}")
    return [line for text in texts if text for line in wrapped(text, screen, _UNDER_ZONES)]
