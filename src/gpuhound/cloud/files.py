"""Reading and replacing users' files, with errors that name the cause."""

import errno
import os
import stat
from pathlib import Path

from gpuhound.cloud.store import write_atomically
from gpuhound.model.errors import InputError


def read_file(path: Path, most_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > most_bytes:
        raise InputError(f"{path} is larger than {most_bytes / 2**20:g} MB, the most that is read.")
    return data


def write_file(path: Path, data: bytes) -> None:
    """Atomic. A link is followed, and a file that is there keeps its permissions."""
    if str(path) == "-":
        raise InputError("This is written to a file, and - is none.", "Give a file's name.")
    try:
        if not path.exists():
            write_atomically(path.resolve(), data)
        elif not os.access(path, os.W_OK):  # a rename would get round the file's protection
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        elif path.is_file():
            mode = stat.S_IMODE(path.stat().st_mode)
            write_atomically(path.resolve(), data, mode)
            path.chmod(mode)
        else:
            path.write_bytes(data)  # a pipe or device must not be replaced
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
