"""Named things by zone or region."""

from collections.abc import Iterator
from typing import Generic, Protocol, TypeVar


class Named(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T", bound=Named)


class Table(Generic[T]):
    """Iterates over its records. Index it by name, by `(place, name)` or by position."""

    def __init__(self) -> None:
        self.places: dict[str, dict[str, T]] = {}

    def add(self, place: str, record: T) -> T:
        self.places.setdefault(place, {})[record.name] = record
        return record

    def discard(self, place: str, record: T) -> None:
        if self.get(place, record.name) is record:
            del self.places[place][record.name]

    def get(self, place: str, name: str) -> T | None:
        return self.places.get(place, {}).get(name)

    def within(self, place: str) -> list[T]:
        return list(self.places.get(place, {}).values())

    def values(self) -> list[T]:
        return [record for place in list(self.places) for record in self.within(place)]

    def __iter__(self) -> Iterator[T]:
        return iter(self.values())

    def __len__(self) -> int:
        return sum(map(len, self.places.values()))

    def __contains__(self, key: str | tuple[str, str]) -> bool:
        return bool(self._matching(key))

    def __getitem__(self, key: int | str | tuple[str, str]) -> T:
        if isinstance(key, int):
            return self.values()[key]
        found = self._matching(key)
        if len(found) != 1:
            raise KeyError(f"{len(found)} records match {key!r}")
        return found[0]

    def __eq__(self, other: object) -> bool:
        return self.values() == other

    def __repr__(self) -> str:
        return repr(self.values())

    def _matching(self, key: str | tuple[str, str]) -> list[T]:
        keys = [key] if isinstance(key, tuple) else [(place, key) for place in self.places]
        return [record for place, name in keys if (record := self.get(place, name))]
