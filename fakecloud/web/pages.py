"""Lists, a page at a time."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

from fakecloud.catalog import API
from fakecloud.errors import Json, integer, invalid
from fakecloud.web import filters

T = TypeVar("T")
PAGE = 500


@dataclass(frozen=True)
class Listing(Generic[T]):
    """One of Compute's collections."""

    collection: str
    render: Callable[[T, str], Json]  # from a record and its zone or region
    # Fields that a filter can read without the whole document being built.
    cheap: Mapping[str, Callable[[T], Any]]

    def page(self, query: Mapping[str, str], path: str, place: str, records: Sequence[T]) -> Json:
        found, token = self._scan(query, [place], lambda _: records)
        page: Json = {"kind": f"compute#{self.collection[:-1]}List", "id": path, "selfLink": f"{API}/{path}"}
        return page | ({"items": found[place]} if found else {}) | token

    def aggregated(
        self,
        query: Mapping[str, str],
        project: str,
        places: Sequence[str],
        records: Callable[[str], Sequence[T]],
        unreachable: Collection[str] = (),
        scope: str = "zones",
    ) -> Json:
        found, token = self._scan(query, places, lambda place: () if place in unreachable else records(place))
        items = {}
        for place in places:
            name = f"{scope}/{place}"
            if place in found:
                items[name] = {self.collection: found[place]}
            elif place in unreachable:
                items[name] = _warning("UNREACHABLE", f"The scope '{name}' is unreachable.", name)
            else:
                items[name] = _warning("NO_RESULTS_ON_PAGE", f"No results for the scope '{name}'.", name)
        path = f"projects/{project}/aggregated/{self.collection}"
        kind = f"compute#{self.collection[:-1]}AggregatedList"
        page: Json = {"kind": kind, "id": path, "items": items, "selfLink": f"{API}/{path}"}
        if missing := [f"{scope}/{place}" for place in places if place in unreachable]:
            page["unreachables"] = missing
        return page | token

    def _scan(
        self, query: Mapping[str, str], places: Sequence[str], records: Callable[[str], Sequence[T]]
    ) -> tuple[dict[str, list[Json]], Json]:
        size = integer("maxResults", query.get("maxResults", PAGE))
        if not 0 <= size <= PAGE:
            raise invalid("maxResults", size, f"Must be less than or equal to {PAGE}")
        # The token says where to go on, so that no page scans what the earlier ones did.
        token = re.fullmatch(r"(\d+)\.(\d+)", query.get("pageToken") or "0.0")
        if not token:
            raise invalid("pageToken", query["pageToken"], "Supplied page token is invalid.")
        keep = self._predicate(query.get("filter", ""))

        def matching() -> Iterator[tuple[int, int, T]]:
            skip = int(token[2])
            for index in range(int(token[1]), len(places)):
                for offset, record in enumerate(records(places[index])[skip:], skip):
                    if not keep or keep(record, places[index]):
                        yield index, offset, record
                skip = 0

        found: dict[str, list[Json]] = {}
        matches = matching()
        for index, _, record in islice(matches, size or PAGE):
            found.setdefault(places[index], []).append(self.render(record, places[index]))
        following = next(matches, None)
        return found, {"nextPageToken": f"{following[0]}.{following[1]}"} if following else {}

    def _predicate(self, text: str) -> Callable[[T, str], bool] | None:
        parsed = filters.parse(text)
        if not parsed:
            return None
        test = parsed.test
        if not parsed.fields <= self.cheap.keys():
            return lambda record, place: test(self.render(record, place))
        getters = [(name, self.cheap[name]) for name in parsed.fields]
        if len(getters) == 1:
            ((name, get),) = getters
            return lambda record, _: test({name: get(record)})
        return lambda record, _: test({name: get(record) for name, get in getters})


def _warning(code: str, message: str, scope: str) -> Json:
    return {"warning": {"code": code, "message": message, "data": [{"key": "scope", "value": scope}]}}


def window(query: Mapping[str, str], total: int, most: int) -> tuple[slice, Json]:
    """Paging as the newer APIs do it: which items to send, and the token to send with them."""
    start = integer("pageToken", query.get("pageToken") or 0)
    end = start + min(integer("pageSize", query.get("pageSize", 0)) or most, most)
    return slice(start, end), {"nextPageToken": str(end)} if end < total else {}


def simple(query: Mapping[str, str], key: str, items: list[Json], most: int = PAGE) -> Json:
    if parsed := filters.parse(query.get("filter", "")):
        items = [item for item in items if parsed.test(item)]
    part, token = window(query, len(items), most)
    return ({key: items[part]} if items[part] else {}) | token
