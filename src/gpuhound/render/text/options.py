"""Options as a table, with one row for the zones of a region that have the same answer."""

from collections.abc import Sequence
from itertools import accumulate, islice

from gpuhound.model import codes
from gpuhound.model.findings import Finding, Option, Severity, Verdict
from gpuhound.model.places import region_of
from gpuhound.model.shape import short_gpu
from gpuhound.model.text.words import counted
from gpuhound.model.workload import ReservationRef
from gpuhound.render.text.layout import Lines, Screen, fits, table, wrapped

FEWEST_ROWS = 3
SHORT_LIST = 10
MOST_RESERVATIONS = 3
SIZE_HEAD = ["GPU GB", "VCPUS", "RAM GB"]
_HEAD = ["VERDICT", "PROJECT", "ZONES", "MACHINE", "GPUS", *SIZE_HEAD, "ROOM", "LIST $/H", "ODDS", "UPTIME"]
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
    most = len(rows) if room is None else _most_rows(rows, screen, room)
    # Each count is laid out anew, so that a row which is left out does not widen the columns.
    layouts = (_first_rows(rows, count, screen, many_projects) for count in range(most, FEWEST_ROWS, -1))
    fitting = (lines for lines in layouts if room is None or len(lines) <= room)
    return next(fitting, None) or _first_rows(rows, FEWEST_ROWS, screen, many_projects)


def _most_rows(rows: list[list[Option]], screen: Screen, room: int) -> int:
    """Were each one line, under the heading and with its details. The last line counts the rest, if there is any."""
    ends = accumulate(1 + len(_details(row[0], screen)) for row in rows[: max(room, 0)])
    return sum(1 + end + (count < len(rows)) <= room for count, end in enumerate(ends, 1))


def _first_rows(rows: list[list[Option]], count: int, screen: Screen, many_projects: bool) -> Lines:
    shown = rows[:count]

    def cells(*, sized: bool) -> list[tuple[object, ...]]:
        return [
            (row[0].verdict, row[0].project if many_projects else None, _zones(row), *_figures(row[0], sized=sized))
            for row in shown
        ]

    sized = fits(_HEAD, cells(sized=True), screen)
    lines, *body = table(_HEAD, cells(sized=sized), screen.width)
    for row, text in zip(shown, body, strict=True):
        lines += text + _details(row[0], screen)
    if left := sum(map(len, rows[count:])):
        lines += wrapped(f"... and {counted(left, 'more zone')} (`find --all` lists them)", screen)
    key = dict.fromkeys(line for row in shown if not sized for line in _size_lines(row[0], screen))
    return [*lines, *key]


def deciding(option: Option) -> list[Finding]:
    """The findings that keep it from being usable."""
    if option.verdict is Verdict.UNKNOWN:
        return [each for each in option.findings if each.code in codes.UNDECIDED]
    return [each for each in option.findings if each.severity is Severity.ERROR]


def gpus_text(option: Option) -> str | None:
    return option.gpu and f"{option.gpu_count} x {short_gpu(option.gpu)}"


def price_text(option: Option) -> str | None:
    return None if option.usd_per_hour is None else f"{option.usd_per_hour:.2f}"


def sizes(option: Option) -> tuple[int | None, ...]:
    return option.gpu_memory_gb, option.vcpus, (option.ram_gb and round(option.ram_gb)) or None


def _size_lines(option: Option, screen: Screen) -> Lines:
    """For under a table that has no room for these columns."""
    units = zip(sizes(option), ("GB of GPU memory", "vCPUs", "GB of RAM"), strict=True)
    known = ", ".join(f"{size} {unit}" for size, unit in units if size)
    return wrapped(f"{option.machine_type}: {known}", screen) if known and option.machine_type else []


def _figures(option: Option, *, sized: bool = False) -> tuple[object, ...]:
    uptime, odds = option.expected_uptime_seconds, option.obtainability
    unbounded = "?" if option.verdict is Verdict.UNKNOWN else "any"
    return (
        option.machine_type or "?",
        gpus_text(option),
        *(size if sized else None for size in sizes(option)),
        unbounded if option.max_vms is None else counted(option.max_vms, "VM"),
        price_text(option),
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
