"""HTTP/1.1 on loopback, a thread for each connection.

http.server would do, but its header parser costs more than most replies, and benchmarks share the cores.
"""

import contextlib
import socket
import threading
import time
import zlib
from collections.abc import Callable
from email.utils import format_datetime
from functools import lru_cache
from http import HTTPStatus
from io import BufferedReader
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec

from fakecloud.web.messages import Headers, Reply, Request

PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Server:
    def __init__(self, port: int, answer: Callable[[Request], Reply | None], latency: Callable[[], float]):
        self._answer, self._latency = answer, latency
        self._listener = socket.create_server(("127.0.0.1", port), backlog=1024)
        self.port: int = self._listener.getsockname()[1]
        self._open: set[socket.socket] = set()
        self._closed = False
        self._thread = threading.Thread(target=self._accept, name="fakecloud", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed = True
        # Closing a listener does not wake accept() everywhere, but a connection does.
        socket.create_connection(("127.0.0.1", self.port)).close()
        self._thread.join()
        self._listener.close()
        for connection in list(self._open):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self._closed:
            with contextlib.suppress(ConnectionError):
                connection, _ = self._listener.accept()
                self._open.add(connection)
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with contextlib.suppress(OSError), connection, connection.makefile("rb") as stream:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (request := _read(stream)) and (reply := self._answer(request)):
                data = _encode(request, reply)
                time.sleep(max(0.0, request.time + self._latency() - time.monotonic()))
                connection.sendall(data)
                if reply.cut or request.headers.get("connection", "").lower() == "close":
                    break
        self._open.discard(connection)


def _read(stream: BufferedReader) -> Request | None:
    words = stream.readline(65536).decode("latin-1").split()
    arrived = time.monotonic()
    if len(words) != 3 or not words[2].startswith("HTTP/"):
        return None
    headers = Headers()
    while line := stream.readline(65536).strip():
        name, _, value = line.decode("latin-1").partition(":")
        headers[name.lower()] = value.strip()
    if headers.get("transfer-encoding") == "chunked":
        data = b""
        while size := int(stream.readline().strip() or b"0", 16):
            data += stream.read(size + 2)[:-2]
        stream.readline()
    else:
        data = stream.read(int(headers.get("content-length", 0)))
    try:
        body = msgspec.json.decode(data) if data else None
    except msgspec.DecodeError:
        body = data
    url = urlsplit(words[1])
    query = {key: ",".join(values) for key, values in parse_qs(url.query, keep_blank_values=True).items()}
    return Request(words[0], unquote(url.path), query, headers, body, time=arrived)


@lru_cache(maxsize=128)
def _gzip(body: bytes) -> bytes:
    return zlib.compress(body, level=1, wbits=31)


def _encode(request: Request, reply: Reply) -> bytes:
    body, head = reply.body, f"HTTP/1.1 {reply.status} {PHRASES.get(reply.status, 'Error')}\r\n"
    # Google compresses only for a client that also says so in its User-Agent.
    if all("gzip" in request.headers.get(name, "") for name in ("accept-encoding", "user-agent")):
        body, head = _gzip(body), head + "Content-Encoding: gzip\r\n"
    if reply.date:
        head += f"Date: {format_datetime(reply.date, usegmt=True)}\r\n"
    head += f"Content-Type: {reply.content_type}\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + (body[: len(body) // 2] if reply.cut else body)
