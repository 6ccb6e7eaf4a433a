"""Plain text for a terminal: columns, wrapping and colour.

Whatever a project or a file supplies passes through `plain`, so it cannot move the cursor.
"""

import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

import click

from gpuhound.model.text.commands import Command, Remedy

Lines = list[str]
_CONTROL = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"
_CODE = re.compile("`[^`]+`")
_ENDS_IN_COMMAND = re.compile(r"(.*:) `((?:gpuhound|gcloud) [^`]+)`\.")
_COLOURS = {
    "green": ("reserved", "fits", "ok", "granted"),
    "yellow": (
        "unknown",
        "warning",
        "idle",
        "partly used",
        "differs",
        "pending",
        "partly granted",
        "not fully granted",
    ),
    "red": ("blocked", "error", "failed", "denied"),
    "cyan": ("note",),
}
_COLOUR_OF = {word: colour for colour, words in _COLOURS.items() for word in words}
_GAP = 2
_FEWEST_COLUMNS = 2
UNWRAPPED = sys.maxsize
"""The width of a pipe."""


class Screen(NamedTuple):
    width: int = 80
    height: int = 24
    everything: bool = False
    """List what is otherwise summed up."""


def plain(text: object) -> str:
    text = str(text)
    return text if text.isprintable() else re.sub(_CONTROL, lambda match: " " if match[0].isspace() else "?", text)


def coloured(word: str, like: str | None = None) -> str:
    """In its own colour, or in that of the word `like`."""
    colour = _COLOUR_OF.get(like or word.strip())
    return click.style(word, fg=colour) if colour else word


def bold(text: str) -> str:
    return click.style(plain(text), bold=True)


def wrapped(text: object, screen: Screen, indent: int = 0, lead: str = "") -> Lines:
    """`lead` starts the first line. It is our own text, and may be styled."""
    hang = " " * (indent + min(len(click.unstyle(lead)), 2))
    first = " " * (indent + len(click.unstyle(lead)))
    # A command in backticks breaks only before a flag, and with a backslash: half of one would lack its project.
    # \0 is a space that does not break, and \1\1 keeps room for the backslash.
    kept = _CODE.sub(lambda code: re.sub(" (?!--)", "\0", code[0]).replace(" ", "\1\1 "), plain(text))
    lines = textwrap.wrap(
        kept,
        screen.width,
        initial_indent=first,
        subsequent_indent=hang,
        break_long_words=False,
        break_on_hyphens=False,
    )
    lines = [re.sub("\1\1$", r" \\", line).replace("\1", "").replace("\0", " ") for line in lines]
    return [" " * indent + lead + lines[0].lstrip(), *lines[1:]] if lines else [" " * indent + lead]


def command(text: str, screen: Screen, indent: int = 0) -> Lines:
    """Broken before flags and with backslashes, so that it can be pasted."""
    first, *flags = re.findall(r"(?:'[^']*'|\"[^\"]*\"|(?! --).)+| --(?:'[^']*'|\"[^\"]*\"|(?! --).)*", plain(text))
    lines = [" " * indent + first]
    for flag in flags:
        if len(lines[-1]) + len(flag) + 2 > screen.width:
            lines[-1] += " \\"
            lines.append(" " * (indent + 1))
        lines[-1] += flag
    return lines


def remedy(step: Remedy, screen: Screen, indent: int = 2) -> Lines:
    if isinstance(step, Command):
        return command(str(step), screen, indent)
    if ending := _ENDS_IN_COMMAND.fullmatch(step):  # on a line of its own, it can be copied whole
        return wrapped(ending[1], screen, indent) + command(ending[2], screen, max(indent, 2))
    return wrapped(step, screen, indent) if step else []


def table(head: Sequence[str], rows: Iterable[Sequence[object]], width: int, indent: int = 0) -> list[Lines]:
    """The lines of the heading, then of each row.

    Empty columns are dropped, and wide ones wrap between words. The last ones go under their row if there is no room.
    """
    cells = _cells(head, rows)
    widths = _widths(list(zip(*cells, strict=True)), width - indent)
    fit, kept = len(widths), len(cells[0])
    if fit < min(kept, _FEWEST_COLUMNS):
        return [[], *(_labelled(cells[0], row, width, indent) for row in cells[1:])]
    heading, *body = [_aligned(row[:fit], widths, indent) for row in cells]
    if fit < kept:
        for lines, row in zip(body, cells[1:], strict=True):
            lines += _labelled(cells[0][fit:], row[fit:], width, indent + 2)
    return [[click.style(line, bold=True) for line in heading], *body]


def fits(head: Sequence[str], rows: Iterable[Sequence[object]], screen: Screen) -> bool:
    """Whether each row of the table takes one line."""
    columns = zip(*_cells(head, rows), strict=True)
    return _total([max(map(len, column)) for column in columns]) <= screen.width


def flat_table(head: Sequence[str], rows: Iterable[Sequence[object]], width: int, indent: int = 0) -> Lines:
    return [line for row in table(head, rows, width, indent) for line in row]


def _cells(head: Sequence[str], rows: Iterable[Sequence[object]]) -> list[list[str]]:
    """The heading and the rows, without the columns that are empty."""
    cells = [["" if value is None else plain(value) for value in row] for row in rows]
    kept = [index for index in range(len(head)) if any(row[index] for row in cells)]
    return [[row[index] for index in kept] for row in [list(head), *cells]]


def _total(widths: list[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _widths(columns: list[tuple[str, ...]], room: int) -> list[int]:
    """Of as many of the columns as fit."""
    widths = [max(map(len, column)) for column in columns]
    if _total(widths) <= room:
        return widths
    least = [max(len(piece.rstrip()) for cell in set(column) for piece in _pieces(cell)) for column in columns]
    while least and _total(least) > room:
        least.pop()
        widths.pop()
    for _ in range(_total(widths) - room):
        slack = [have - need for have, need in zip(widths, least, strict=True)]
        widths[slack.index(max(slack))] -= 1
    return widths


def _pieces(cell: str) -> list[str]:
    """A cell may break after a space, or between the words of a list; never in a name, `4 VMs` or `8 x l4`."""
    return re.split(r"(?<= )(?<! x )(?!x |VMs?$|min$|\$/H$)|(?<=,)(?=[a-z]{4})", cell)


def _filled(pieces: Iterable[str], width: int) -> Lines:
    lines = [""]
    for piece in pieces:
        if lines[-1] and len(lines[-1]) + len(piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.strip() for line in lines]


def _aligned(cells: list[str], widths: list[int], indent: int) -> Lines:
    parts = [
        [cell] if len(cell) <= width else _filled(_pieces(cell), width)
        for cell, width in zip(cells, widths, strict=True)
    ]
    lines = []
    for texts in zip_longest(*parts, fillvalue=""):
        padded = (coloured(text) + " " * (width - len(text)) for text, width in zip(texts, widths, strict=True))
        lines.append((" " * indent + (" " * _GAP).join(padded)).rstrip())
    return lines


def _labelled(head: list[str], cells: list[str], width: int, indent: int) -> Lines:
    """For a screen too narrow for columns: each cell with its heading."""
    room = width - indent - 2
    pairs = [f"{name.lower()}: {cell}  " for name, cell in zip(head, cells, strict=True) if cell]
    first, *rest = _filled((part for pair in pairs for part in ([pair] if len(pair) <= room else _pieces(pair))), room)
    return [" " * indent + first, *(" " * (indent + 2) + line for line in rest)] if pairs else []


def blocks(*parts: Lines) -> Lines:
    """Those that are not empty, with a blank line between them."""
    return [line for part in parts if part for line in ("", *part)][1:]


def facts(pairs: dict[str, str], screen: Screen) -> Lines:
    return [line for name, value in pairs.items() for line in wrapped(value, screen, 2, bold(f"{name}: "))]


def minute(moment: datetime | None) -> str | None:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else None


def local_times(screen: Screen) -> Lines:
    return wrapped(f"Times are {datetime.now().astimezone():%Z}.", screen)
