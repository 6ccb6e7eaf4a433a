"""Values as people write them: placeholders, numbers and names."""

import re
from collections.abc import Iterable

from gpuhound.model.errors import InputError
from gpuhound.model.shape import Provisioning, last_segment
from gpuhound.model.text.names import is_resource_name

_PLACEHOLDER = re.compile(
    r"""\$\{[^}\n]{0,100}\}? | \$\([^)\n]{0,100}\)? | \$\w{1,100} | \$[@*\#?] | `[^`\n]{1,100}`?
    | <[A-Za-z][^<>\n]{0,100}> | \{\{[^{}\n]{1,100}\}\} | %[A-Z][A-Z_0-9]{2,100}%""",
    re.X,
)


def placeholder_in(value: object) -> str | None:
    """The first thing that a shell, a template engine or a person was meant to fill in."""
    found = _PLACEHOLDER.search(value) if isinstance(value, str) else None
    return found[0] if found else None


def near_miss(word: str, choices: Iterable[str]) -> str | None:
    """The choice that the word is a misspelling of: at most one slip in a short word, and two in a long one."""
    from difflib import SequenceMatcher, get_close_matches

    folded = {choice.lower().replace("_", "-"): choice for choice in choices}
    word = word.lower().replace("_", "-")
    for near in get_close_matches(word[:100], folded, cutoff=0.7):
        kept = sum(block.size for block in SequenceMatcher(None, word, near).get_matching_blocks())
        if max(len(word), len(near)) - kept <= (1 if len(near) < 10 else 2):
            return folded[near]
    return None


def is_text(text: str) -> bool:
    """False for what cannot be printed or sent: stray bytes in an argument, or half of an escaped pair."""
    return not re.search("[\ud800-\udfff]", text)


def excerpt(value: object) -> str:
    """A value as a message can afford to show it."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def whole_number(value: object) -> int | None:
    """An int64, given as a number or in digits."""
    if isinstance(value, str) and re.fullmatch(r"\s*[-+]?[0-9]{1,19}\s*", value):
        value = int(value)
    return value if type(value) is int and abs(value) < 2**63 else None


def machine_named(text: str | None) -> str | None:
    """From a name or a URL."""
    name = last_segment(text or "")
    if text and not name:
        raise InputError(f"{excerpt(text)} names no machine type.")
    if re.search(r"custom-(?:0+-|[0-9]{1,9}-0+\b)", name):
        raise InputError(f"The machine type {excerpt(name)} has no vCPUs or no memory.")
    return name or None


def place_named(text: str | None) -> str:
    """From a name or a URL. Unlike gpuhound's own options, Google takes no glob and no list."""
    name = last_segment(text or "")
    if text and not is_resource_name(name):
        raise InputError(f"{excerpt(text)} is not the name of a zone or a region.")
    return name


def provisioning_named(name: str) -> Provisioning | None:
    name = name.upper().replace("-", "_")
    return Provisioning.SPOT if name == "PREEMPTIBLE" else Provisioning.__members__.get(name)
