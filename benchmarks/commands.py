"""Every command, through the CLI and the API, on a small project and on a large one."""

import json

from benchmarks.cases import CASES, job
from benchmarks.timing import heading, row, serving

RUNS = 3


def main() -> None:
    with serving("small") as small, serving("large", 20_000, 2_000) as large:
        for bench, tasks in ((small, 1), (large, 7_500)):
            (bench.folder / "job.json").write_text(json.dumps(job(tasks), indent=2))
        heading("Command", "Small: cold", "warm", "API", "Large: cold", "warm", "API", "MB")
        for name, (line, _) in CASES.items():
            cells: list[object] = []
            for bench in (small, large):
                warm = bench.gpuhound(line, RUNS)
                cells += [bench.gpuhound(line, RUNS, cold=True).seconds, warm.seconds, bench.api(name)]
            row(f"`{name}`", *cells, round(warm.megabytes))
