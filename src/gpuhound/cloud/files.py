"""Reading, editing and replacing users' files, with errors that name the cause."""

import contextlib
import errno
import os
import stat
from collections.abc import Callable, Iterator
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from gpuhound.cloud.client import store
from gpuhound.model.errors import InputError

MOST_OUTPUT_BYTES = 256 * 2**20


def read_file(path: Path, most_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > most_bytes:
        raise InputError(f"{path} is larger than {most_bytes / 2**20:g} MB, the most that is read.")
    return data


class Output(NamedTuple):
    """A kind of file that gpuhound writes. It replaces only an empty file, or another of its kind."""

    noun: str
    recognises: Callable[[bytes], bool]

    def require_replaceable(self, path: Path) -> None:
        if str(path) == "-":
            raise InputError("This needs a file name, and cannot be written to standard output.", "Give a file's name.")
        with _writing(path):
            if not path.parent.is_dir():
                raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
            if path.is_file() and (old := read_file(path, MOST_OUTPUT_BYTES)) and not self.recognises(old):
                message = f"{path} exists and is not a {self.noun} that gpuhound wrote, so it was left alone."
                raise InputError(message, "Choose another name, or delete it first.")

    def write(self, path: Path, data: bytes) -> None:
        """Atomic. A link is followed, and a file that is there keeps its permissions."""
        self.require_replaceable(path)
        with _writing(path):
            if not path.exists():
                store.write_atomically(path.resolve(), data)
            elif not os.access(path, os.W_OK):  # a rename would get round the file's protection
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            elif not path.is_file():
                path.write_bytes(data)  # a pipe or device must not be replaced
            elif not _swapped(path, data):
                edit_file(path, path.read_bytes(), data)


def _swapped(path: Path, data: bytes) -> bool:
    """False where a new file cannot stand in for it: it has other links or another owner, or is a mount point."""
    old = path.stat()
    if old.st_nlink > 1 or (hasattr(os, "geteuid") and old.st_uid != os.geteuid()):
        return False
    try:
        store.write_atomically(path.resolve(), data, stat.S_IMODE(old.st_mode))
    except OSError as error:
        if error.errno == errno.EBUSY:
            return False
        raise
    path.chmod(stat.S_IMODE(old.st_mode))
    return True


def edit_file(path: Path, before: bytes, after: bytes) -> None:
    """Writes into the file itself, so that its owner, links and mounts stay. A copy is on disk meanwhile."""
    with _writing(path), FileIO(path, "r+") as file:
        if file.readall() != before:
            raise InputError(f"{path} changed while it was being checked, so it was left alone.", "Run it again.")
        copy = _back_up(path, before)
        try:
            _overwrite(file, after)
        except BaseException:
            try:
                _overwrite(file, before)
            except OSError as error:
                message = f"Cannot write {path}: {error.strerror}. It may be damaged."
                raise InputError(message, f"Its content is in {copy}.") from None
            copy.unlink()
            raise
        copy.unlink()


def _overwrite(file: FileIO, data: bytes) -> None:
    file.seek(0)
    while file.tell() < len(data):
        file.write(data[file.tell() :])
    file.truncate()
    os.fsync(file.fileno())


def _back_up(path: Path, data: bytes) -> Path:
    """Beside the file, where it would be noticed after a crash. A mounted file's folder may be read-only."""
    folder = path.parent if os.access(path.parent, os.W_OK) else store.folder("state")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    copy = folder / f"{path.name[:40]}.{os.urandom(4).hex()}.gpuhound-backup"
    store.write_atomically(copy, data, 0o600)
    return copy


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
