"""Bounds on the work that a script can cause, and the error that names a line."""

from collections.abc import Iterator
from contextlib import contextmanager

from gpuhound.model.errors import InputError

MAX_CHARACTERS = 1024 * 1024
MAX_DEPTH = 56
MAX_STEPS = 200_000
_CHARACTERS_A_STEP = 64


class LineError(InputError):
    """Whoever knows the name of the file adds it."""

    def __init__(self, line: int, cause: str, remedy: str = "") -> None:
        super().__init__(f"Line {line}: {cause}", remedy)
        self.line, self.cause = line, cause


class Budget:
    def __init__(self) -> None:
        self.line = 1
        self._steps = self._depth = 0

    def spend(self, steps: int = 1, characters: int = 0) -> None:
        self._steps += steps + characters // _CHARACTERS_A_STEP
        if self._steps > MAX_STEPS:
            cause = f"the script takes more than {MAX_STEPS:,} steps to follow."
            raise LineError(self.line, cause, "Check a part of it.")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise LineError(self.line, f"the script nests more than {MAX_DEPTH} levels deep.", "Check a part of it.")
        yield
        self._depth -= 1
