"""How time and memory grow at ten times the input."""

import json

from benchmarks.cases import job
from benchmarks.timing import Timing, heading, row, serving


def main() -> None:
    heading("Command", "Input", "Seconds", "MB", "Ten times: seconds", "MB")
    project_lines = (
        "find t4",
        "find h100",
        "vms",
        "vms h100",
        "reservations",
        "snapshot saved.json",
        "report page.html",
    )
    _compare("2,000 VMs, 200 reservations", project_lines, ("large", 2_000, 200), ("large", 20_000, 2_000))
    _compare("2,000 VMs, no reservations", ("find t4",), ("large", 2_000, 0), ("large", 20_000, 0))
    many_lines = [
        f"{line} --all-projects" for line in ("find h100", "vms", "quota", "reservations", "report page.html")
    ]
    _compare("100 projects, cold", many_lines, ("many", 100), ("many", 1000), cold=True)
    _compare("100 projects, warm", many_lines[:1], ("many", 100), ("many", 1000))
    with serving("small") as bench:
        for suffix, dump in (("json", lambda data: json.dumps(data, indent=2)), ("yaml", _yaml)):
            timings = []
            for tasks in (750, 7_500):
                (bench.folder / f"job.{suffix}").write_text(dump(job(tasks)))
                timings.append(bench.gpuhound(f"check job.{suffix} --diff", 3))
            _report(f"check job.{suffix} --diff", "750 task environments", *timings)


def _compare(size: str, lines: list[str] | tuple[str, ...], *scenarios: tuple, cold: bool = False) -> None:
    timings: dict[str, list[Timing]] = {line: [] for line in lines}
    for scenario in scenarios:
        with serving(*scenario) as bench:
            for line in lines:
                timings[line].append(bench.gpuhound(line, 1 if scenario[0] == "many" else 3, cold=cold))
    for line, pair in timings.items():
        _report(line, size, *pair)


def _report(line: str, size: str, once: Timing, tenfold: Timing) -> None:
    row(f"`{line}`", size, once.seconds, round(once.megabytes), tenfold.seconds, round(tenfold.megabytes))


def _yaml(data: object) -> str:
    import yaml

    return yaml.safe_dump(data)
