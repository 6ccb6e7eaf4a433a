"""Compute Engine's URLs and lists, for one project."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import Any, Generic, TypeVar
from urllib.parse import quote

import msgspec

from gpuhound.cloud.client.transport import Transport
from gpuhound.cloud.client.wave import each
from gpuhound.cloud.client.wire import Paged, Wire
from gpuhound.model.answers.plans import Call
from gpuhound.model.shape import last_segment

T = TypeVar("T")
W = TypeVar("W", bound=Wire)
PAGE_SIZE = 500
# Every name ends in one part's characters, and counters and random suffixes spread evenly over them. There are no
# more parts because each costs a unit of the quota for filtered lists, 75 a minute, for 10,000 items left out.
_NAME_ENDINGS = ("0aku", "1blv", "2cmw", "3dnx", "4eoy", "5fpz", "6gq", "7hr", "8is", "^0-8a-ik-su-z")
_DATA_MISSING = ("UNREACHABLE", "PARTIAL_SUCCESS")


class ApiWarning(Wire):
    code: str = ""
    message: str = ""


class _Page(Paged, Generic[T], gc=True):
    items: T | None = None
    unreachables: list[str] = []
    warning: ApiWarning = msgspec.field(default_factory=ApiWarning)


class Listed(msgspec.Struct, Generic[T]):
    items: list[T]
    unreachable: tuple[str, ...] | None = None
    """None if the list is whole; else the places that it lacks, or () where Google does not say."""


class Compute:
    def __init__(self, transport: Transport, project: str) -> None:
        self.transport = transport
        self.project = project

    def of(self, project: str) -> "Compute":
        return Compute(self.transport, project)

    def url(self, path: str = "") -> str:
        resource = quote(f"{self.project}/{path}".rstrip("/"), "/:")
        return f"{self.transport.settings.endpoint('compute')}/projects/{resource}"

    def send(self, call: Call, kind: type[T], *, not_after: datetime | None = None) -> T:
        return self.transport.send(call, kind, project=self.project, not_after=not_after)

    def get(self, path: str, kind: type[W]) -> W:
        return self.send(self._get_call(path, kind), kind)

    def get_or_none(self, path: str, kind: type[W]) -> W | None:
        return self.transport.send_or_none(self._get_call(path, kind), kind, project=self.project)

    def list(self, path: str, kind: type[W], where: str = "", **params: str) -> list[W]:
        call = self._list_call(path, f"items({field_mask(kind)}),nextPageToken", where, params)
        permission = f"compute.{last_segment(path.removesuffix('/listUsable'))}.list"
        pages = self.transport.pages(call, _Page[list[kind]], project=self.project, permission=permission)  # type: ignore[valid-type]
        return [item for page in pages for item in page.items or ()]

    def aggregated(
        self,
        collection: str,
        kind: type[W],
        convert: Callable[[str, W], T | None],
        where: str = "",
        *,
        prefix: str = "",
        **params: str,
    ) -> Listed[T]:
        """`convert` gets each item with its zone or region, and may drop it.

        Pages come one after another, so a long list is read again in parts, side by side, unless it has a `where`.
        In its place, `prefix` keeps the names that begin so and go on.
        """
        fields = f"items/*/{collection}({field_mask(kind)}),items/*/warning,nextPageToken,unreachables,warning"
        page_type: Any = _Page[dict[str, _scope_type(collection, kind)]]  # type: ignore[misc]
        permission = f"compute.{collection}.list"

        def pages(condition: str) -> Iterator[_Page[Any]]:
            call = self._list_call(f"aggregated/{collection}", fields, condition, params)
            return self.transport.pages(call, page_type, project=self.project, permission=permission)

        if where:  # Google's text contradicts itself on whether two patterns go together
            return _gathered(pages(where), convert)
        if short := _if_short(pages(f"name eq {prefix}.+" if prefix else "")):
            return _gathered(short, convert)
        return _joined(each(lambda ending: _gathered(pages(f"name eq {prefix}.*[{ending}]"), convert), _NAME_ENDINGS))

    def _get_call(self, path: str, kind: type[Wire]) -> Call:
        return Call("GET", self.url(path), {"fields": field_mask(kind), "prettyPrint": "false"})

    def _list_call(self, path: str, fields: str, where: str, more: dict[str, str]) -> Call:
        params = {"fields": fields, "maxResults": str(PAGE_SIZE), "prettyPrint": "false", **more}
        return Call("GET", self.url(path), params | ({"filter": where} if where else {}))


def _if_short(pages: Iterable[_Page[Any]]) -> list[_Page[Any]] | None:
    """None once a page's worth has come and more is to follow. Even an empty page may have a next one."""
    read, count = [], 0
    for page in pages:
        read.append(page)
        count += sum(len(content.items) for content in (page.items or {}).values())
        if page.next_page_token and count >= PAGE_SIZE:
            return None
    return read


def _gathered(pages: Iterable[_Page[Any]], convert: Callable[[str, W], T | None]) -> Listed[T]:
    items: list[T] = []
    unreachable: set[str] = set()
    partial = False
    for page in pages:
        unreachable.update(map(last_segment, page.unreachables))
        partial |= page.warning.code in _DATA_MISSING
        for scope, content in (page.items or {}).items():
            place = last_segment(scope)
            if content.warning and content.warning.code in _DATA_MISSING:
                unreachable.add(place)
            items += (item for wire in content.items if (item := convert(place, wire)) is not None)
    return Listed(items, tuple(sorted(unreachable)) if unreachable or partial else None)


def _joined(parts: Iterable[Listed[T]]) -> Listed[T]:
    whole: Listed[T] = Listed([])
    for part in parts:
        whole.items += part.items
        if part.unreachable is not None:
            whole.unreachable = tuple(sorted({*(whole.unreachable or ()), *part.unreachable}))
    return whole


@cache
def _scope_type(collection: str, kind: type[Wire]) -> type[msgspec.Struct]:
    fields: list[Any] = [("items", list[kind], []), ("warning", ApiWarning | None, None)]  # type: ignore[valid-type]
    return msgspec.defstruct("Scope", fields, rename={"items": collection})


def field_mask(kind: type[Wire]) -> str:
    """Asks for only what is decoded, so that VM metadata and scripts never leave Google."""
    return ",".join(kind.__struct_encode_fields__)
