"""gpuhound's files on disk: a cache that may be lost, and state that may not."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")
CACHE_VERSION = 1


def folder(kind: str) -> Path:
    """The "cache" or the "state" folder."""
    if home := os.environ.get("GPUHOUND_HOME"):
        return Path(home, kind)
    import platformdirs

    return (platformdirs.user_cache_path if kind == "cache" else platformdirs.user_state_path)("gpuhound")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def write_atomically(path: Path, data: bytes, mode: int = 0o666, *, durable: bool = True) -> None:
    """Readers see the old content or the new, never a part. The umask applies to `mode`."""
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def read_cached(name: str, kind: type[T]) -> T | None:
    """None if it is missing or damaged."""
    try:
        return msgspec.json.decode(_cache_path(name).read_bytes(), type=kind)
    except (OSError, ValueError):
        return None


def write_cached(name: str, value: object) -> None:
    """A cache that cannot be written only costs time."""
    path = _cache_path(name)
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, msgspec.json.encode(value), 0o600, durable=False)


def drop_cached(name: str) -> None:
    with contextlib.suppress(OSError):
        _cache_path(name).unlink()


def _cache_path(name: str) -> Path:
    return folder("cache") / f"{name}.v{CACHE_VERSION}.json"
