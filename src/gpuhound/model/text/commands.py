"""Commands that gpuhound prints for people to paste. Every one is built here, so that none lacks its project."""

import shlex
from collections.abc import Iterator


class Command(tuple[str, ...]):
    """The words of a command. As a string it is quoted for a shell."""

    __slots__ = ()

    def __str__(self) -> str:
        return shlex.join(self)


Remedy = str | Command
"""A sentence takes a command by its value too: f"Run `{command}` first."."""


def gpuhound(verb: str, *operands: object, project: str | None, **flags: object) -> Command:
    """`project` is None only for a command that concerns no project."""
    return _command("gpuhound", verb, operands, flags | {"project": project})


def gcloud(verb: str, *operands: object, project: str | None, **flags: object) -> Command:
    return _command("gcloud", verb, operands, flags | {"project": project})


def _command(program: str, verb: str, operands: tuple[object, ...], flags: dict[str, object]) -> Command:
    options = (word for name, value in flags.items() for word in _flag(name, value))
    return Command((program, *verb.split(), *map(str, operands), *options))


def _flag(keyword: str, value: object) -> Iterator[str]:
    """`for_="7d"` is `--for 7d`, True is a switch, a tuple takes commas, and what is unset is left out."""
    if value is None or value is False or value in ((), ""):
        return
    yield "--" + keyword.rstrip("_").replace("_", "-")
    if value is not True:
        yield ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
