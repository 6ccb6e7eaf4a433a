"""Names, times and sentences as the page writes them. `Markup` escapes whatever is put into it."""

import re
from datetime import UTC, datetime

from markupsafe import Markup

from gpuhound.model.hardware import gpu_facts
from gpuhound.model.shape import short_gpu
from gpuhound.render.text.layout import plain

# A flag with its value, or a word. A list of projects may break after its commas.
_WORD = re.compile(r"(--[\w-]+ (?!--)[^\s,]+,?|[^\s,]+,?)")


def words(text: object) -> Markup:
    """A browser would break a line at any hyphen, such as those in a zone or a flag."""
    parts = _WORD.split(plain(text))
    return Markup().join(Markup("<span>{}</span>").format(part) if "-" in part else part for part in parts)


def prose(text: str) -> Markup:
    """What a message puts in backticks is code."""
    parts = map(words, re.split("`([^`]*)`", text))
    return Markup().join(Markup("<code>{}</code>").format(each) if at % 2 else each for at, each in enumerate(parts))


def gpu(name: str | None) -> str:
    return short_gpu(name).upper().replace("-", " ") if name else "All GPUs"


def model(name: str) -> str:
    """Without its memory, which a column's heading gives beneath."""
    return re.sub(r" \d+GB$", "", gpu(name))


def memory(name: str) -> str:
    size = gpu_facts(name).memory_gb
    return f"{size} GB" if size else ""


def day(moment: datetime) -> str:
    """In UTC, since the page is read elsewhere."""
    utc = moment.astimezone(UTC)
    return f"{utc.day} {utc:%b %Y}"


def clock(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%H:%M} UTC"


def time(moment: datetime) -> str:
    return f"{day(moment)}, {clock(moment)}"


FILTERS = {each.__name__: each for each in (words, prose, gpu, model, memory, day, clock, time)}
