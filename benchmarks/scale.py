"""How time and memory grow at ten times the input."""

from collections.abc import Sequence

from benchmarks.cases import CASES, DSUB
from benchmarks.inputs import INPUTS, write_input
from benchmarks.timing import Timing, heading, row, serving

_READERS = {
    "job.json": "check job.json --diff",
    "job.yaml": "check job.yaml --diff",
    "vertex.yaml": CASES["check VERTEX"].line,
    "tasks.tsv": f"check -- {DSUB}",
    "team/gpuhound.toml": "find l4",
}


def main() -> None:
    heading("Command or file", "Input", "Seconds", "MB", "Ten times: seconds", "MB")
    one = ("find h100", "find", "vms", "reservations", "snapshot saved.json", "doctor")
    _compare("2,000 VMs, 200 reservations", one, ("large", 2_000, 200), ("large", 20_000, 2_000))
    many = [f"{line} --all-projects" for line in ("find h100", "vms", "quota", "reservations", "report page.html")]
    _compare("10 projects, cold", many, ("many", 10), ("many", 100), cold=True)
    _compare("10 projects", many[:1], ("many", 10), ("many", 100))
    with serving("small") as bench:
        for name, file in INPUTS.items():
            timings = []
            for size in (file.large // 10, file.large):
                write_input(bench.folder, name, size, bench.project)
                timings.append(bench.second_run(_READERS.get(name, f"check {name}"), within=name.rpartition("/")[0]))
            _report(name, f"{file.large // 10:,} {file.unit}", *timings)


def _compare(size: str, lines: Sequence[str], *scenarios: tuple, cold: bool = False) -> None:
    timings: dict[str, list[Timing]] = {line: [] for line in lines}
    for scenario in scenarios:
        with serving(*scenario) as bench:
            for line in lines:
                timings[line].append(bench.second_run(line, cold=cold))
    for line, pair in timings.items():
        _report(line, size, *pair)


def _report(line: str, size: str, once: Timing, tenfold: Timing) -> None:
    row(f"`{line}`", size, once.seconds, round(once.megabytes), tenfold.seconds, round(tenfold.megabytes))
