"""Runs the trials and prints their counts."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence

from benchmarks.faults.commands import Command, Create
from benchmarks.faults.history import INTERRUPTED, KILLED
from benchmarks.faults.trial import COMMANDS, HAZARDS, Trial
from benchmarks.in_process import frozen_cloud

TRIALS = 2000
COLUMNS = ("Trials", "Runs", "Failed calls", "Exit 0", "Exit 3", "Killed", "Ctrl-C", "Both kept", "Promises broken")


def counts(trial: Trial) -> Iterable[int]:
    runs = trial.history.runs
    ends, failed = Counter(run.status for run in runs), sum(run.storm.failed for run in runs if run.storm)
    kept = isinstance(trial.command, Create) and bool(trial.command.duplicates(trial.history))
    return 1, len(runs), failed, ends[0], ends[3], ends[KILLED], ends[INTERRUPTED], int(kept), len(trial.broken)


def main(commands: Sequence[type[Command]] = COMMANDS) -> None:
    titles = [*(f"`{command.title}`" for command in commands), *(f"With: {hazard}" for hazard in HAZARDS), "All"]
    rows: dict[str, Counter[str]] = {title: Counter() for title in titles}
    with frozen_cloud() as cloud:
        for seed in range(TRIALS):
            trial = Trial(cloud, seed, commands[seed % len(commands)]).run()
            if trial.broken:
                print(trial, file=sys.stderr)
            for title in (f"`{trial.command.title}`", *(f"With: {hazard}" for hazard in trial.hazards), "All"):
                rows[title].update(dict(zip(COLUMNS, counts(trial), strict=True)))
    print(f"| | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 1)}|")
    for title, row in rows.items():
        print(f"| {title} | {' | '.join(f'{row[column]:,}' for column in COLUMNS)} |")
    if rows["All"]["Promises broken"]:
        raise SystemExit("Promises were broken.")
