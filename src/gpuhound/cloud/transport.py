"""The one way that requests reach Google: credentials, time-outs, retries and paging."""

import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace
from pyreqwest.client import SyncClient, SyncClientBuilder
from pyreqwest.exceptions import PyreqwestError, RequestTimeoutError
from pyreqwest.request import SyncRequestBuilder

from gpuhound.cloud.clock import GoogleClock
from gpuhound.cloud.credentials import Credentials, Token
from gpuhound.cloud.settings import Settings
from gpuhound.cloud.wave import interruptibly
from gpuhound.cloud.wire import Paged, failure_from_reply, http_date
from gpuhound.model.errors import InputError
from gpuhound.model.failures import ApiError, Cause, Failure
from gpuhound.model.plans import Call, Event
from gpuhound.model.remedies import remedy
from gpuhound.model.times import Clock, parse_duration

T = TypeVar("T")
P = TypeVar("P", bound=Paged)

COMPUTE_API_VERSION = "2026-11-01"
TRIES = 4
FIRST_PAUSE_SECONDS = 0.25
MOST_PAGES = 2000
MOST_CONNECTIONS = 100  # macOS lets a process open 256 files


class TooLateError(ApiError):
    """The call's deadline had passed, so it was not sent at all."""

    def __init__(self) -> None:
        failure = Failure(cause=Cause.TIMED_OUT, message="The deadline passed before the request could be sent.")
        super().__init__(failure, failure.message, "")


class _TryError(Exception):
    def __init__(self, failure: Failure, *, reached: bool = True, timed_out: bool = False) -> None:
        self.failure = failure
        self.ambiguous = reached and failure.cause in (Cause.SERVER, Cause.NETWORK)
        self.timed_out = timed_out


class Transport:
    """Safe to share between threads."""

    def __init__(self, settings: Settings, clock: Clock, report: Callable[[Event], None]) -> None:
        self.settings = settings
        self.clock = GoogleClock(clock)
        self.credentials = Credentials(settings, clock)
        self.timeout = parse_duration(os.environ.get("GPUHOUND_TIMEOUT") or "15s")
        self._report = report
        self._lock = threading.Lock()
        self._client: SyncClient | None = None

    def send(
        self,
        call: Call,
        kind: type[T],
        *,
        project: str | None = None,
        permission: str | None = None,
        tries: int = TRIES,
        timeout: timedelta | None = None,
        not_after: datetime | None = None,
    ) -> T:
        """Retries what is transient, so a call that changes something must be safe to repeat.

        `permission` is what the call needs, for the remedy when Google does not name it.
        No try is sent after `not_after`: the error is then that of the last try, or TooLateError if there was none.
        """
        token = self.credentials.token()
        spent, renewed, maybe_applied = 0, False, False
        last: ApiError = TooLateError()
        while not_after is None or self.clock.now() <= not_after:
            try:
                return self._try(call, kind, token, project, timeout or self.timeout)
            except _TryError as error:
                failure = error.failure
                maybe_applied |= error.ambiguous
                spent += 2 if error.timed_out else 1
            failure = replace(failure, permission=failure.permission or permission)
            last = self._error(failure, token, project, maybe_applied)
            if failure.cause is Cause.UNAUTHENTICATED and not renewed:
                rejected, token, renewed = token, self.credentials.token(rejected=token), True
                if token.secret != rejected.secret:
                    continue
            if not failure.transient or spent >= tries:
                break
            self.clock.sleep(FIRST_PAUSE_SECONDS * 2 ** (spent - 1) * random.uniform(0.5, 1.5))
        raise last

    def pages(
        self,
        call: Call,
        kind: type[P],
        *,
        project: str | None = None,
        permission: str | None = None,
        timeout: timedelta | None = None,
    ) -> Iterator[P]:
        seen: set[str] = set()
        while True:
            page = self.send(call, kind, project=project, permission=permission, timeout=timeout)
            yield page
            if not page.next_page_token:
                return
            if page.next_page_token in seen or len(seen) >= MOST_PAGES:
                failure = Failure(cause=Cause.SERVER, message="The list's pages do not end.")
                raise ApiError(failure, failure.message, remedy(failure))
            seen.add(page.next_page_token)
            call = replace(call, params=call.params | {"pageToken": page.next_page_token})

    def _try(self, call: Call, kind: type[T], token: Token, project: str | None, timeout: timedelta) -> T:
        started, sent, status = time.monotonic(), self.clock.local.now(), None
        try:
            request = self._http().request(call.method, call.url).query(call.params).timeout(timeout)
            request = request.bearer_auth(token.secret).headers(self._headers(call, token, project))
            if call.method != "GET":
                request = request.body_bytes(b"" if call.body is None else msgspec.json.encode(call.body))
            status, body, date = interruptibly(partial(_exchange, request))
        except (PyreqwestError, ValueError) as error:
            causes = getattr(error, "details", {}).get("causes") or [{"message": str(error)}]
            host = "/".join(call.url.split("/")[:3])
            failure = Failure(cause=Cause.NETWORK, message=f"No answer from {host}: {causes[-1]['message']}.")
            # ConnectError is also raised for a connection lost after sending, so only its cause tells.
            reached = not any(cause["message"] == "client error (Connect)" for cause in causes)
            raise _TryError(failure, reached=reached, timed_out=isinstance(error, RequestTimeoutError)) from None
        finally:
            took = f"{(time.monotonic() - started) * 1000:.0f} ms"
            line = f"{call.method} {call.url} -> {status or 'no reply'} in {took}, as {token.identity}"
            self._report(Event(line, verbose=True))
        if body.startswith(b"{") and (moment := http_date(date)):  # a proxy's own page does not tell Google's time
            self.clock.correct(moment, sent, self.clock.local.now())
        if status >= 300:
            raise _TryError(failure_from_reply(status, body.replace(token.secret.encode(), b"[token]")))
        try:
            return msgspec.json.decode(body, type=kind, strict=False)
        except (ValueError, RecursionError) as error:
            message = f"The reply is not what Google's API sends; a proxy may have replaced it ({error})."
            raise _TryError(Failure(cause=Cause.NETWORK, message=message)) from None

    def _headers(self, call: Call, token: Token, project: str | None) -> dict[str, str]:
        headers = {} if call.method == "GET" else {"Content-Type": "application/json"}
        if call.url.startswith(f"{self.settings.endpoint('compute')}/projects/"):
            headers["X-Goog-Api-Version"] = COMPUTE_API_VERSION
        elif "/locations/global/" in call.url and (payer := self._quota_project(token, project)):
            headers["X-Goog-User-Project"] = payer  # Cloud Quotas refuses users' tokens without it
        return headers

    def _quota_project(self, token: Token, project: str | None) -> str | None:
        chosen = self.settings.get("billing/quota_project") or ""
        # Upper-case values, such as CURRENT_PROJECT, are gcloud's modes and not projects.
        return chosen if chosen and not chosen.isupper() else token.quota_project or project

    def _error(self, failure: Failure, token: Token, project: str | None, maybe_applied: bool) -> ApiError:
        message, advice = failure.message, remedy(failure, project)
        if failure.cause in (Cause.PERMISSION, Cause.UNAUTHENTICATED):
            message += f" (Acting as {token.identity}.)"
        if failure.cause is Cause.UNAUTHENTICATED and token.identity == "CLOUDSDK_AUTH_ACCESS_TOKEN":
            advice = "Renew or unset CLOUDSDK_AUTH_ACCESS_TOKEN."
        if failure.service == "cloudquotas.googleapis.com":
            advice = remedy(failure, self._quota_project(token, project))
        return ApiError(failure, message, advice, maybe_applied=maybe_applied)

    def _http(self) -> SyncClient:
        with self._lock:
            if self._client is None:
                # Google compresses only for a user agent that mentions gzip.
                builder = SyncClientBuilder().user_agent("gpuhound (gzip)").gzip(True).follow_redirects(False)
                builder = builder.max_connections(MOST_CONNECTIONS)
                bundle = self.settings.get("core/custom_ca_certs_file")
                try:
                    if bundle:
                        builder = builder.add_root_certificate_pem(Path(bundle).read_bytes())
                    self._client = builder.build()
                except (OSError, ValueError) as error:
                    raise InputError(f"Cannot set up TLS (core/custom_ca_certs_file is {bundle}): {error}") from None
            return self._client


def _exchange(request: SyncRequestBuilder) -> tuple[int, bytes, str]:
    response = request.build().send()
    return response.status, response.bytes().to_bytes(), response.get_header("date") or ""
