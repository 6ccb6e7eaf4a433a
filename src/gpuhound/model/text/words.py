"""Small pieces of English that messages share."""

from collections.abc import Iterable, Sequence


def either(choices: Iterable[object]) -> str:
    *others, last = map(str, choices)
    return f"{', '.join(others)} or {last}" if others else last


def some(names: Sequence[str], most: int = 3) -> str:
    """The first few, and how many more there are."""
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most} more"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}"


def status_text(status: str) -> str:
    """A VM's status as the console shows it: the API calls a stopped VM TERMINATED."""
    return "stopped" if status == "TERMINATED" else status.lower().replace("_", " ")
