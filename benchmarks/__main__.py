"""Run the benchmarks and print their tables as Markdown."""

import argparse
import os
import platform
from importlib import import_module

SUITES = ("peers", "commands", "scale", "faults", "start_faults", "launch_stock")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python dev.py bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}; all by default")
    suites = parser.parse_args().suites or SUITES
    if unknown := set(suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()}, Python {platform.python_version()}")
    for suite in suites:
        print(f"\n## {suite}\n", flush=True)
        import_module(f"benchmarks.{suite}").main()


if __name__ == "__main__":
    main()
