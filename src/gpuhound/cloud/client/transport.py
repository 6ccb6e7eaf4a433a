"""The one way that requests reach Google: credentials, time-outs, retries and paging."""

import copy
import os
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any, Generic, Self, TypeVar, cast

import msgspec
from msgspec.structs import replace

from gpuhound.cloud.client.clock import GoogleClock
from gpuhound.cloud.client.credentials import Credentials, Token
from gpuhound.cloud.client.http import Http, NoReplyError, Reply
from gpuhound.cloud.client.pacing import BRIEF_PAUSES, PAUSES, Pacer, jittered
from gpuhound.cloud.client.quota_project import QuotaProject
from gpuhound.cloud.client.settings import Settings
from gpuhound.cloud.client.wave import import_meanwhile, meanwhile
from gpuhound.cloud.client.wire import Paged, failure_in_reply, http_date
from gpuhound.model.answers.plans import Call, Event
from gpuhound.model.refusals.failures import ApiError, Cause, Failure
from gpuhound.model.refusals.remedies import remedy
from gpuhound.model.text.times import Clock, parse_duration

T = TypeVar("T")
P = TypeVar("P", bound=Paged)

COMPUTE_API_VERSION = "2026-11-01"
TRIES = 4
FIRST_PAUSE_SECONDS = 0.25
MOST_PAGES = 2000


class TooLateError(ApiError):
    """The call's deadline had passed, so it was not sent at all."""

    def __init__(self) -> None:
        failure = Failure(cause=Cause.TIMED_OUT, message="The deadline passed before the request could be sent.")
        super().__init__(failure, failure.message, "")


class _DeadlineError(Exception):
    pass


class _Sending(msgspec.Struct, Generic[T]):
    """A call, and how its tries have gone."""

    call: Call
    kind: type[T]
    project: str | None
    permission: str | None
    timeout: timedelta
    not_after: datetime | None
    token: Token | None = None
    payer: str | None = None
    error: ApiError | None = None
    timed_out: bool = False
    maybe_applied: bool = False


class Transport:
    """Safe to share between threads."""

    def __init__(self, settings: Settings, clock: Clock, report: Callable[[Event], None]) -> None:
        self.settings = settings
        self.clock = GoogleClock(clock)
        self.credentials = Credentials(settings, clock)
        self.timeout = parse_duration(os.environ.get("GPUHOUND_TIMEOUT") or "15s")
        self._report = report
        self._http = Http(settings)
        self._quota_project = QuotaProject(settings)
        self._pacers: dict[tuple[str, tuple[float, ...]], Pacer] = {}
        self._pauses: tuple[float, ...] = PAUSES
        self._timeout_costs = TRIES // 2

    def prepare(self, *modules: str) -> None:
        """Loads the certificates while the caller imports what it asks with, and `modules` while it waits."""
        self._http.prepare()
        import_meanwhile(*modules)

    def impatient(self) -> Self:
        """For reads that an answer can do without: a third of the time, one time-out, a brief rate limit."""
        impatient = copy.copy(self)
        impatient.timeout, impatient._timeout_costs = self.timeout / 3, TRIES
        impatient._pauses = BRIEF_PAUSES
        return impatient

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
        sending = _Sending(call, kind, project, permission, timeout or self.timeout, not_after)
        meanwhile(_decoder, kind)
        try:
            return self._retrying(sending, tries)
        except _DeadlineError:
            raise sending.error or TooLateError() from None

    def send_or_none(self, call: Call, kind: type[T], *, project: str, permission: str | None = None) -> T | None:
        """None if there is no such thing."""
        try:
            return self.send(call, kind, project=project, permission=permission)
        except ApiError as error:
            if not_found(error):
                return None
            raise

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
            call = replace(call, params={**call.params, "pageToken": page.next_page_token})

    def _retrying(self, sending: _Sending[T], tries: int) -> T:
        attempt, host = partial(self._try, sending), _host(sending.call)
        pacer = self._pacers.setdefault((host, self._pauses), Pacer(host, self.clock.local, self._report, self._pauses))
        spent, renewed, payer_changed = 0, False, False
        while True:
            try:
                return pacer.run(attempt) if tries > 1 else attempt()
            except ApiError as error:
                cause, token = error.failure.cause, sending.token
                spent += self._timeout_costs if sending.timed_out else 1
                if cause is Cause.UNAUTHENTICATED and token and not renewed:
                    renewed = True
                    if self.credentials.token(rejected=token).secret != token.secret:
                        continue
                if not payer_changed and self._quota_project.learn(error.failure, sending.call.url, sending.payer):
                    payer_changed = True
                    continue
                if cause not in (Cause.SERVER, Cause.NETWORK) or spent >= tries:
                    raise
            self.clock.sleep(jittered(FIRST_PAUSE_SECONDS * 2 ** (spent - 1), 0.5, 1.5))

    def _try(self, sending: _Sending[T]) -> T:
        token = sending.token = self.credentials.token()
        if sending.not_after and self.clock.now() > sending.not_after:
            raise _DeadlineError
        sending.timed_out = False
        try:
            reply = self._exchange(sending, token)
        except NoReplyError as error:
            sending.timed_out = error.timed_out
            failure = Failure(cause=Cause.NETWORK, message=f"No answer from {_host(sending.call)}: {error}.")
            raise self._error(sending, token, failure, reached=error.reached) from None
        if refusal := failure_in_reply(reply.status, reply.body, token.secret):
            raise self._error(sending, token, refusal)
        try:
            return cast(T, _decoder(cast(Any, sending.kind)).decode(reply.body))
        except (ValueError, RecursionError) as error:
            message = f"The reply is not what Google's API sends; a proxy may have replaced it ({error})."
            raise self._error(sending, token, Failure(cause=Cause.NETWORK, message=message)) from None

    def _exchange(self, sending: _Sending[T], token: Token) -> Reply:
        call, headers, body = sending.call, {"Authorization": f"Bearer {token.secret}"}, None
        if call.method != "GET":
            headers["Content-Type"] = "application/json"
            body = b"" if call.body is None else msgspec.json.encode(call.body)
        compute = self.settings.endpoint("compute")
        if call.url.startswith(f"{compute}/projects/"):
            headers["X-Goog-Api-Version"] = COMPUTE_API_VERSION
        elif not call.url.startswith(f"{compute.removesuffix('v1')}beta/"):
            sending.payer = self._quota_project.choose(token, call.url, sending.project)
            headers |= {"X-Goog-User-Project": sending.payer} if sending.payer else {}
        started, sent, reply = time.monotonic(), self.clock.local.now(), None
        try:
            reply = self._http.exchange(call.method, call.url, call.params, headers, body, sending.timeout)
        finally:
            took = f"{(time.monotonic() - started) * 1000:.0f} ms"
            line = f"{call.method} {call.url} -> {reply.status if reply else 'no reply'} in {took}, as {token.identity}"
            self._report(Event(line, verbose=True))
        if reply.body.startswith(b"{") and (date := http_date(reply.date)):  # a proxy's page has the proxy's time
            self.clock.correct(date, sent, self.clock.local.now())
        return reply

    def _error(self, sending: _Sending[T], token: Token, failure: Failure, *, reached: bool = True) -> ApiError:
        sending.maybe_applied |= reached and failure.cause in (Cause.SERVER, Cause.NETWORK)
        failure = replace(failure, permission=failure.permission or sending.permission)
        message = failure.message
        advice = self._quota_project.remedy(failure, sending.payer) or remedy(failure, sending.project)
        if failure.cause in (Cause.PERMISSION, Cause.UNAUTHENTICATED):
            message += f" (Acting as {token.identity}.)"
        if failure.cause is Cause.UNAUTHENTICATED and token.renewal:
            advice = token.renewal
        sending.error = ApiError(failure, message, advice, maybe_applied=sending.maybe_applied)
        return sending.error


@cache
def _decoder(kind: Any) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(kind, strict=False)


def _host(call: Call) -> str:
    return "/".join(call.url.split("/")[:3])


def not_found(error: ApiError) -> bool:
    """Google, and not a proxy, says that there is no such thing."""
    return error.failure.status == 404 and error.failure.cause is not Cause.NETWORK
