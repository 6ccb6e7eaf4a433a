"""Every command, through the CLI and the API, on a small project and on a large one."""

import json
import subprocess
import sys

from benchmarks.cases import CASES
from benchmarks.inputs import INPUTS, write_input
from benchmarks.timing import Timing, heading, row, serving


def main() -> None:
    small, large = _timed("small"), _timed("large")
    heading("Command", "Small: CLI", "API", "Large: CLI", "API", "MB")
    for name in CASES:
        (small_cli, small_api), (large_cli, large_api) = small[name], large[name]
        row(f"`{name}`", small_cli.seconds, small_api, large_cli.seconds, large_api, round(large_cli.megabytes))


def _timed(scenario: str) -> dict[str, tuple[Timing, float]]:
    with serving(scenario) as bench:
        for name, file in INPUTS.items():
            write_input(bench.folder, name, file.large if scenario == "large" else 1, bench.project)
        lines = {name: bench.second_run(case.line, within=case.within) for name, case in CASES.items()}
        words = [sys.executable, "-m", "benchmarks.cases"]
        calls = json.loads(subprocess.check_output(words, env=bench.env, cwd=bench.folder))
    return {name: (lines[name], calls[name]) for name in CASES}
