"""The fault trials of `start` and its move. Give seeds to see what happens in those alone."""

import sys

from benchmarks.faults import report
from benchmarks.faults.trial import STARTS, Trial
from benchmarks.in_process import frozen_cloud


def main() -> None:
    report.main(STARTS)


if __name__ == "__main__":
    with frozen_cloud() as cloud:
        for seed in map(int, sys.argv[1:]):
            print(Trial(cloud, seed, STARTS[seed % len(STARTS)]).run())
