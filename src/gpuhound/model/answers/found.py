"""The answer of `find`."""

from typing import Self

from gpuhound.model.findings import Assessment
from gpuhound.model.result import Result
from gpuhound.model.text.commands import Command


class NextStep(Result, frozen=True):
    message: str
    remedy: str
    """The command, quoted for a shell."""
    command: tuple[str, ...]

    @classmethod
    def of(cls, message: str, command: tuple[str, ...]) -> Self:
        return cls(message, str(Command(command)), tuple(command))


class Found(Assessment, frozen=True, kw_only=True):
    gpus: tuple[str, ...] = ()
    """The patterns that were asked for. None of them means any GPU."""
    gpu_memory: int | None = None
    next_step: NextStep | None = None
    """None where no one command helps. The findings then say what to change."""
