"""How a read is declared. `reads/` lists the package's own, and `survey.py` runs them."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct

from gpuhound.cloud.client.transport import Transport
from gpuhound.cloud.compute.project import Compute
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Snapshot


class Scope(Struct, frozen=True):
    """The project that a read is made in, and what the question needs of it."""

    transport: Transport
    project: str
    needs: Needs
    refreshed: set[str] | None = None
    """If given, a cached list is read again unless it is among these, which it then joins."""

    @property
    def compute(self) -> Compute:
        return Compute(self.transport, self.project)


class Read(Struct, frozen=True):
    """Where one part of a snapshot comes from. It is fetched once for each key, all keys side by side."""

    part: str
    """A `Part`, or an `Entries`."""
    api: str
    """As in NAME.googleapis.com."""
    permission: str
    fetch: Callable[[Scope, str], object]
    """The value for one key. Of a `Listed`, the items are kept, and the places that it lacks become a gap."""
    keys: Callable[[Scope], Iterable[str]] | None = None
    """By default, the keys that the needs name for this part. A read that takes none gives `whole`."""
    store: Callable[[Snapshot, str, Any], Snapshot] | None = None
    """Puts a key's value in a field of the snapshot. By default it becomes an entry."""
    sample: tuple[str, ...] = ()
    """The keys with which `doctor` tries it."""
    secondary: bool = False
    """Alone it answers no question, so a survey in which all the other reads fail has failed."""


def whole(scope: Scope) -> Iterable[str]:
    """The one key of a read that takes no parameter."""
    return ("",)
