"""One HTTP exchange. No other module knows which library makes it."""

import threading
from datetime import timedelta
from functools import partial
from pathlib import Path

from msgspec import Struct
from pyreqwest.client import SyncClient, SyncClientBuilder
from pyreqwest.proxy import ProxyBuilder
from pyreqwest.request import SyncRequestBuilder

from gpuhound.cloud.client.settings import Settings
from gpuhound.cloud.client.wave import MOST_THREADS, Pending, interruptibly
from gpuhound.model.answers.plans import Params
from gpuhound.model.errors import InputError


class Reply(Struct, frozen=True):
    status: int
    body: bytes
    date: str


class NoReplyError(Exception):
    def __init__(self, reason: str, *, reached: bool, timed_out: bool) -> None:
        super().__init__(reason)
        self.reached = reached
        """Whether the request may have arrived."""
        self.timed_out = timed_out


class Http:
    """Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._client: SyncClient | None = None

    def prepare(self) -> None:
        """Loads the certificates on another core. If that fails, the first exchange fails in the same way."""
        Pending(self._connected)

    def exchange(
        self,
        method: str,
        url: str,
        params: Params,
        headers: dict[str, str],
        body: bytes | None,
        timeout: timedelta,
    ) -> Reply:
        query = [(key, one) for key, value in params.items() for one in ([value] if isinstance(value, str) else value)]
        try:
            request = self._connected().request(method, url).query(query).headers(headers).timeout(timeout)
            if body is not None:
                # The library leaves out the length of an empty body, and Google then answers 411.
                request = request.body_bytes(body).header("Content-Length", str(len(body)))
            return interruptibly(partial(_send, request))
        except Exception as error:
            from pyreqwest.exceptions import PyreqwestError, RequestTimeoutError  # these import json, which is slow

            if not isinstance(error, PyreqwestError | ValueError):
                raise
            causes = getattr(error, "details", {}).get("causes") or [{"message": str(error)}]
            # ConnectError is also raised for a connection lost after sending, so only its cause tells.
            reached = not any(cause["message"] == "client error (Connect)" for cause in causes)
            timed_out = isinstance(error, RequestTimeoutError)
            raise NoReplyError(causes[-1]["message"], reached=reached, timed_out=timed_out) from None

    def _connected(self) -> SyncClient:
        with self._lock:
            self._client = self._client or self._build()
            return self._client

    def _build(self) -> SyncClient:
        # Google compresses only for a user agent that mentions gzip.
        builder = SyncClientBuilder().user_agent("gpuhound (gzip)").gzip(True).follow_redirects(False)
        builder = builder.max_connections(MOST_THREADS)
        if proxy := self._settings.proxy():
            builder = builder.proxy(ProxyBuilder.all(proxy))
        bundle = self._settings.get("core/custom_ca_certs_file")
        try:
            return (builder.add_root_certificate_pem(Path(bundle).read_bytes()) if bundle else builder).build()
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot set up TLS (core/custom_ca_certs_file is {bundle}): {error}") from None


def _send(request: SyncRequestBuilder) -> Reply:
    response = request.build().send()
    return Reply(response.status, response.bytes().to_bytes(), response.get_header("date") or "")
