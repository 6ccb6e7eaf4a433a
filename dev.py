"""Set up a virtual environment in this checkout and run a task in it. Needs only Python."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PINS = ROOT / "requirements-dev.txt"
TASKS = {
    "demo": [["gpuhound", "find", "h100", "--demo"]],
    "test": [["pytest", "-n", "auto"]],
    "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]],
    "bench": [["benchmarks"]],
}


def prepare(folder: Path, install: list[str]) -> Path:
    """Return the environment's Python, installing again only when the pins have changed."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp = folder / "installed-from"
    wanted = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        print(f"Setting up {folder.name} ...", file=sys.stderr)
        if Path(sys.prefix).resolve() != folder:  # an environment cannot be rebuilt by its own Python
            venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *install, "-e", ROOT], check=True)
        stamp.write_bytes(wanted)
    return python


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("extra", nargs=argparse.REMAINDER, help="passed on to the task")
    args = parser.parse_args()
    if args.task == "demo":
        python = prepare(ROOT / ".venv-demo", ["--constraint", str(PINS)])
    else:
        python = prepare(ROOT / ".venv", ["--requirement", str(PINS)])
    for command in TASKS[args.task]:
        if status := subprocess.run([python, "-m", *command, *args.extra], cwd=ROOT).returncode:
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
