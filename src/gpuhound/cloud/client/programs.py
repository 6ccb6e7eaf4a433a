"""Asking gcloud and wb, which answer in JSON."""

import shutil
from typing import TypeVar

import msgspec

from gpuhound.model.errors import CloudError
from gpuhound.model.text.commands import Remedy

T = TypeVar("T")
PATIENCE_SECONDS = 60


def installed(program: str) -> bool:
    return shutil.which(program) is not None


def ask(program: str, arguments: list[str], kind: type[T], remedy: Remedy) -> T:
    """Standard output never reaches an error message, since it may hold a token."""
    import subprocess

    what = f"`{' '.join([program, *arguments[:2]])}`"
    command = [shutil.which(program) or program, *arguments, "--format=json"]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=PATIENCE_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CloudError(f"{what} did not run: {error}", remedy) from None
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip().partition("\n\n")[0]
        raise CloudError(f"{what} failed: {complaint}", remedy)
    try:
        return msgspec.json.decode(done.stdout, type=kind)
    except ValueError:
        raise CloudError(f"{what} gave an answer that gpuhound cannot read.", remedy) from None
