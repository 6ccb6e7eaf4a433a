"""The record of a create that is in progress, and the lock that lets one run at a time write it."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from gpuhound.cloud.client import store
from gpuhound.cloud.compute.operations import Operation
from gpuhound.cloud.source import Source
from gpuhound.model.answers.plans import Call, Event
from gpuhound.model.errors import CloudError, UndecidedError
from gpuhound.model.places import region_of
from gpuhound.model.refusals.failures import Failure
from gpuhound.model.text.times import Moment
from gpuhound.model.text.words import either
from gpuhound.model.vm import Slots

LOCK_PATIENCE_SECONDS = 120
LIST_LAG = timedelta(minutes=10)


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    version: Literal[1, 2] = 1
    """2 only with `among`. A release that would look for such a request in the wrong place stops at the version."""
    zone: str
    """Where its operation is: with `among`, a region."""
    call: Call
    request_id: str
    sent_at: Moment
    intent: str = ""
    """Equal for two runs of the same command."""
    operation: str | None = None
    slots: Slots | None = None
    among: tuple[str, ...] = ()
    """The zones that Google may choose from, for a request to a region."""

    @property
    def zones(self) -> tuple[str, ...]:
        """Where it may have made something."""
        return self.among or (self.zone,)

    @property
    def where(self) -> str:
        return either(self.zones)

    def in_region(self, zones: tuple[str, ...]) -> "Entry":
        return replace(self, version=2, zone=region_of(zones[0]), among=zones)

    def narrowed(self, operation: Operation) -> "Entry":
        """To the zones that Google chose, once its operation names them."""
        return replace(self, among=operation.zones) if self.among and operation.zones else self

    def located(self, failure: Failure) -> Failure:
        """What fails after Google has chosen a zone says nothing of the region's other zones."""
        return replace(failure, zone=self.among[0]) if len(self.among) == 1 else failure


def intent(**choices: object) -> str:
    """Equal for equal choices, in any release: a choice that is not made, like a field at its default, is left out."""

    def stated(value: object) -> object:
        if not isinstance(value, msgspec.Struct):
            return value
        fields = ((field, getattr(value, field.name)) for field in msgspec.structs.fields(value))
        return {field.name: stated(each) for field, each in fields if each not in (field.default, {}, [])}

    made = {name: stated(value) for name, value in choices.items() if value is not None}
    return hashlib.sha256(json.dumps(msgspec.to_builtins(made), sort_keys=True).encode()).hexdigest()[:32]


class Journal:
    def __init__(self, source: Source, collection: str, name: str) -> None:
        self._source = source
        self._name = name
        self._collection = collection
        self._path = self._in_use = self._path_for(source.project)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its holder dies, however it dies."""
        import filelock

        lock = filelock.FileLock(self._path.with_suffix(".lock"))
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except filelock.Timeout:
                self._source.report(Event(f"Waiting for another run on this machine that is creating {self._name}"))
                lock.acquire(timeout=LOCK_PATIENCE_SECONDS)
        except filelock.Timeout:
            message = f"Another run on this machine is still creating {self._name}, so this one sent nothing."
            raise UndecidedError(message, "Wait for it, or stop it.") from None
        except OSError as error:
            raise self._unwritable(error) from None
        try:
            yield
        finally:
            lock.release()

    def read(self) -> Entry | None:
        """Earlier releases filed an entry under the project's number, if that is what they were given."""
        for project in filter(None, (self._source.number, self._source.project)):
            self._in_use = self._path_for(project)
            if entry := self._read(self._in_use):
                return entry
        return None

    def write(self, entry: Entry) -> None:
        try:
            store.write_atomically(self._in_use, msgspec.json.encode(entry), 0o600)
        except OSError as error:
            raise self._unwritable(error) from None

    def clear(self) -> None:
        """An entry that is left behind is only settled once more."""
        with contextlib.suppress(OSError):
            self._in_use.unlink()

    def note_made_in(self, zone: str) -> None:
        store.write_cached(self._path.stem, (zone, self._source.clock.now()))

    def lately_made_in(self) -> str | None:
        """The zone of a create so recent that a list may not show it yet."""
        made = store.read_cached(self._path.stem, tuple[str, Moment])
        return made[0] if made and self._source.clock.now() - made[1] < LIST_LAG else None

    def _read(self, path: Path) -> Entry | None:
        try:
            return msgspec.json.decode(path.read_bytes(), type=Entry)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError) as error:
            message = f"The record of an earlier attempt to create {self._name} cannot be read: {error}."
            raise UndecidedError(message, f"Look for {self._name} in the console, then delete {path}.") from None

    def _path_for(self, project: str) -> Path:
        key = store.digest(self._source.compute.of(project).url())
        return store.folder("state") / f"{self._collection}-{self._name}-{key}.json"

    def _unwritable(self, error: OSError) -> CloudError:
        message = f"Cannot write in {self._path.parent} ({error.strerror}), and a request must be recorded first."
        return CloudError(message, "Free some space, or set GPUHOUND_HOME to a folder that you can write.")
