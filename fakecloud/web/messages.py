"""A request as the log keeps it, and a reply as the server sends it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any


class Headers(dict[str, str]):
    """Keys are lower case, and can be looked up in any case."""

    def __getitem__(self, name: str) -> str:
        return super().__getitem__(name.lower())

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name.lower(), default)


@dataclass(slots=True)
class Request:
    method: str
    path: str
    query: dict[str, str]  # the values of a repeated parameter are joined with commas
    headers: Headers = field(repr=False)
    body: Any = None  # decoded JSON, or the bytes where they are not JSON
    name: str = ""  # the method's id in Google's discovery document
    status: int = 0  # stays 0 if no reply is sent
    time: float = 0  # time.monotonic() on arrival
    reply: bytes = field(default=b"", repr=False)  # kept only while cloud.keep_replies is set


@dataclass(slots=True)
class Reply:
    status: int
    body: bytes
    content_type: str = "application/json; charset=UTF-8"
    cut: bool = False
    date: datetime | None = None
