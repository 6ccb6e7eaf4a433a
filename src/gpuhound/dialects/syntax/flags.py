"""The words of a command as flags and operands, to be read, and changed in place."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gpuhound.dialects.syntax.common import excerpt, placeholder_in, whole_number
from gpuhound.model.errors import InputError
from gpuhound.model.text.flag_values import key_values, size_in_mebibytes

_USUAL_SWITCH = re.compile(r"-[qh]|--(?:(?:no|enable)-.+|help|quiet|version)")
FILL_IN = "Write the value, set it to a literal above, or give the command after `--` for your shell to expand."
_NO_TABLE: Mapping[str, bool] = {}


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
    def parts(self) -> list[tuple[str, str | None]]:
        return key_values(self.value or "")

    @property
    def pairs(self) -> dict[str, str]:
        """A key decides, so it has to be known. Placeholders in values are left to the reader."""
        return {filled(self.name, key): value or "" for key, value in self.parts}


class Flags:
    """Where several names are given, they are spellings of one flag, and the first is the usual one."""

    def __init__(self, words: Sequence[str], switches: Mapping[str, bool] = _NO_TABLE) -> None:
        """`switches` says whether a flag stands alone. One that it lacks mostly owns the word after it."""
        self.words, self._switches = tuple(words), switches
        self.operands: list[str] = []
        self.operands_together = 0
        """How many of the last operands have no flag between them."""
        self.all = list(self._scan())
        self._by_name: dict[str, list[Flag]] = {}
        for flag in self.all:
            self._by_name.setdefault(flag.name, []).append(flag)

    def _scan(self) -> Iterator[Flag]:
        words, index, after_operand = self.words, 0, 0
        while index < len(words):
            start, index = index, index + 1
            name, equals, value = str(words[start]).partition("=")
            if not _is_flag(name):
                self.operands.append(words[start])
                self.operands_together = self.operands_together + 1 if start == after_operand else 1
                after_operand = index
            elif equals or self._is_switch(name) or index == len(words) or _is_flag(words[index].partition("=")[0]):
                yield Flag(name, value if equals else None, start, index)
            else:
                index += 1
                yield Flag(name, str(words[start + 1]), start, index)

    def _is_switch(self, name: str) -> bool:
        return self._switches[name] if name in self._switches else _USUAL_SWITCH.fullmatch(name) is not None

    def every(self, *names: str) -> list[Flag]:
        return sorted((flag for name in names for flag in self._by_name.get(name, ())), key=lambda flag: flag.start)

    def last(self, *names: str) -> Flag | None:
        """The one that counts."""
        return next(reversed(self.every(*names)), None)

    def text(self, *names: str) -> str | None:
        return flag.text if (flag := self.last(*names)) else None

    def value(self, *names: str) -> str | None:
        """As it was written, which may be with a placeholder."""
        return flag.value if (flag := self.last(*names)) else None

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
        valued = [flag for flag in present or self.all if flag.value is not None]
        apart = bool(valued) and all(flag.end - flag.start == 2 for flag in valued)
        new = [word for value in values for word in ([model.name, value] if apart else [f"{model.name}={value}"])]
        dropped = {index for flag in present for index in range(flag.start, flag.end)}
        before = [word for index, word in enumerate(self.words[: model.start]) if index not in dropped]
        return Flags([*before, *new, *self.words[model.end :]], self._switches)

    def with_switch(self, *names: str) -> "Flags":
        """Each once, at the end."""
        return Flags([*self.without(*names).words, *names], self._switches) if names else self

    def without(self, *names: str) -> "Flags":
        return self.with_values([], *names)


def _is_flag(word: str) -> bool:
    return re.match(r"--|-[A-Za-z]", word) is not None and " " not in word


def filled(name: str, value: str) -> str:
    if placeholder := placeholder_in(value):
        message = f"{name} holds the unfilled placeholder {placeholder}."
        raise InputError(message, FILL_IN)
    return str(value)


def count(name: str, text: str) -> int:
    number = whole_number(filled(name, text))
    if number is None or number < 0:
        raise InputError(f"{name} needs a whole number, not {excerpt(text)}.")
    return number


def mebibytes(name: str, text: str) -> int:
    """A size such as 200GB or 1TB. Without a unit it is in GB."""
    if (size := size_in_mebibytes(filled(name, text))) is not None:
        return size
    raise InputError(f"{name} needs a size such as 200GB, not {excerpt(text)}.")


def gigabytes(name: str, text: str | None, default: int) -> int:
    return -(-mebibytes(name, text) // 1024) if text else default
