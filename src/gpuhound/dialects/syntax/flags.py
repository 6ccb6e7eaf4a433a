"""The words of a command as flags and operands, to be read, and changed in place."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gpuhound.dialects.syntax.common import excerpt, placeholder_in, whole_number
from gpuhound.model.errors import InputError

# Flags that take no value. Any other is taken to own the word after it.
_SWITCH = re.compile(
    r"""-[qh] | --(?: (?:no|enable|shielded(?!-learn))-.+ | async | auto-delete-auto-created-reservations
    | boot-disk-auto-delete | can-ip-forward | confidential-compute | custom-extensions | deletion-protection
    | erase-windows-vss-signature | graceful-shutdown | help | log-http | preemptible | public-dns
    | public-ptr | quiet | require-csek-key-create | require-specific-reservation | restart-on-failure
    | skip-guest-os-shutdown | user-output-enabled | version )""",
    re.X,
)
_SIZE = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?(?:([KMGT])(?:i?B)?)?", re.I)
_MIB = {"K": 1 / 1024, "M": 1, "G": 1024, "T": 1024**2}


class Flag(NamedTuple):
    name: str
    value: str | None
    start: int
    end: int

    @property
    def text(self) -> str:
        """The value of a flag that decides the verdict."""
        if not self.value:
            raise InputError(f"{self.name} needs a value.")
        return filled(self.name, self.value)

    @property
    def pairs(self) -> dict[str, str]:
        """KEY=VALUE,... with gcloud's ^DELIMITER^ prefix. Placeholders are left for the reader to judge."""
        text, delimiter = self.value or "", ","
        if chosen := re.match(r"\^([^^]+)\^", text):
            text, delimiter = text[chosen.end() :], chosen[1]
        parts = [part.partition("=") for part in text.split(delimiter) if part]
        return {filled(self.name, key): value for key, _, value in parts}


class Flags:
    """Where several names are given, they are spellings of one flag, and the first is the usual one."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = tuple(words)
        self.operands: list[str] = []
        self._flags = list(self._scan())

    def _scan(self) -> Iterator[Flag]:
        words, index = self.words, 0
        while index < len(words):
            start, index = index, index + 1
            name, equals, value = words[start].partition("=")
            if not _is_flag(name):
                self.operands.append(words[start])
            elif equals or _SWITCH.fullmatch(name) or index == len(words) or _is_flag(words[index]):
                yield Flag(name, value if equals else None, start, index)
            else:
                index += 1
                yield Flag(name, words[start + 1], start, index)

    def every(self, *names: str) -> list[Flag]:
        return [flag for flag in self._flags if flag.name in names]

    def last(self, *names: str) -> Flag | None:
        """The one that counts."""
        return next(reversed(self.every(*names)), None)

    def text(self, *names: str) -> str | None:
        return flag.text if (flag := self.last(*names)) else None

    def count(self, name: str) -> int | None:
        return None if (text := self.text(name)) is None else count(name, text)

    def choice(self, choices: Iterable[str], *names: str) -> str | None:
        """In capitals and with underscores, however it was typed."""
        if (flag := self.last(*names)) is None:
            return None
        if (chosen := flag.text.upper().replace("-", "_")) not in choices:
            raise InputError(f"{flag.name} cannot be {excerpt(flag.text)}.", f"Use {' or '.join(choices)}.")
        return chosen

    def switch(self, name: str) -> bool:
        flag = self.last(name, f"--no-{name[2:]}")
        return flag is not None and flag.name == name and (flag.value or "").lower() != "false"

    def with_value(self, value: object, *names: str) -> "Flags":
        """Set a flag, or with None remove it."""
        return self.with_values([] if value is None else [str(value)], *names)

    def with_values(self, values: Sequence[str], *names: str) -> "Flags":
        """Give a flag once for each value: where it stands and as it is spelt, or else at the end."""
        present = self.every(*names)
        end = len(self.words)
        model = present[-1] if present else Flag(names[0], None, end, end)
        valued = [flag for flag in present or self._flags if flag.value is not None]
        apart = bool(valued) and all(flag.end - flag.start == 2 for flag in valued)
        new = [word for value in values for word in ([model.name, value] if apart else [f"{model.name}={value}"])]
        dropped = {index for flag in present for index in range(flag.start, flag.end)}
        before = [word for index, word in enumerate(self.words[: model.start]) if index not in dropped]
        return Flags([*before, *new, *self.words[model.end :]])

    def without(self, *names: str) -> "Flags":
        return self.with_values([], *names)


def _is_flag(word: str) -> bool:
    return re.match(r"--|-[A-Za-z]", word) is not None


def filled(name: str, value: str) -> str:
    if placeholder := placeholder_in(value):
        message = f"{name} holds the unfilled placeholder {placeholder}."
        raise InputError(message, "Put the value in its place, or leave it unquoted for your shell to expand.")
    return value


def count(name: str, text: str) -> int:
    number = whole_number(filled(name, text))
    if number is None or number < 0:
        raise InputError(f"{name} needs a whole number, not {excerpt(text)}.")
    return number


def mebibytes(name: str, text: str) -> int:
    """A size such as 200GB or 1TB. Without a unit it is in GB."""
    if size := _SIZE.fullmatch(filled(name, text)):
        return round(float(size[1]) * _MIB[(size[2] or "G").upper()])
    raise InputError(f"{name} needs a size such as 200GB, not {excerpt(text)}.")


def gigabytes(name: str, text: str | None, default: int) -> int:
    return -(-mebibytes(name, text) // 1024) if text else default
