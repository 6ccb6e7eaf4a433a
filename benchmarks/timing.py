"""Timing whole processes against a served scenario. Peak memory needs a POSIX system."""

import compileall
import contextlib
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
GPUHOUND = str(Path(sys.executable).with_name("gpuhound"))
# A child's peak memory starts at its parent's, so the parent is a bare interpreter.
STOPWATCH = """
import os, sys, time
started = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(child, 0)
print([time.perf_counter() - started, usage.ru_maxrss, os.waitstatus_to_exitcode(status)])
"""


class Timing(NamedTuple):
    seconds: float
    megabytes: float

    @classmethod
    def of(cls, runs: Sequence["Timing"]) -> "Timing":
        """The median time and the highest memory."""
        return cls(statistics.median(each.seconds for each in runs), max(each.megabytes for each in runs))


class Bench:
    def __init__(self, env: dict[str, str], folder: Path) -> None:
        self.folder = folder
        self.project = env["CLOUDSDK_CORE_PROJECT"]
        own = {name: str(folder / name) for name in ("CLOUDSDK_CONFIG", "GPUHOUND_HOME", "XDG_CONFIG_HOME")}
        self.env = os.environ | env | own | {"PYTHONPATH": os.pathsep.join([str(ROOT / "src"), str(ROOT)])}

    def gpuhound(self, line: str, *, cold: bool = False, within: str = ".") -> Timing:
        return self.process([GPUHOUND, *shlex.split(line)], cold=cold, within=within, statuses=(0, 1))

    def second_run(self, line: str, *, cold: bool = False, within: str = ".") -> Timing:
        """The first fills fakecloud's store of replies, and gpuhound's cache unless it is `cold`."""
        self.gpuhound(line, cold=cold, within=within)
        return self.gpuhound(line, cold=cold, within=within)

    def process(
        self, words: list[str], *, cold: bool = False, within: str = ".", statuses: tuple[int, ...] = (0,)
    ) -> Timing:
        env = self.env | ({"GPUHOUND_HOME": tempfile.mkdtemp(dir=self.folder)} if cold else {})
        with tempfile.TemporaryFile() as output:
            stopwatch = [sys.executable, "-S", "-c", STOPWATCH, *words]
            seconds, peak, status = json.loads(
                subprocess.check_output(stopwatch, env=env, cwd=self.folder / within, stderr=output)
            )
            output.seek(0)
            printed = output.read().decode()
        if status not in statuses or "Traceback" in printed:
            raise SystemExit(f"{shlex.join(words)} exited {status}:\n{printed}")
        return Timing(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


@contextlib.contextmanager
def serving(scenario: str, *sizes: int) -> Iterator[Bench]:
    compileall.compile_dir(ROOT / "src", quiet=1)  # as an installed package is
    words = [sys.executable, "-m", "benchmarks.server", scenario, *map(str, sizes)]
    with (
        subprocess.Popen(words, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        assert server.stdout
        yield Bench(json.loads(server.stdout.readline()), Path(folder))


def heading(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
