"""What happens to every request: the log, faults, the token, and then its handler."""

import threading
import traceback
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime

import msgspec

from fakecloud import errors
from fakecloud.errors import ApiError
from fakecloud.web import faults, masks, routes
from fakecloud.web.faults import Fault
from fakecloud.web.limits import RateLimits
from fakecloud.web.messages import Reply, Request
from fakecloud.web.routes import ANY_PROJECT, Call, Handler
from fakecloud.world import World

Hook = Callable[[Request], Fault | tuple[Fault, bool] | None]


class Gateway(World):
    def __init__(self, now: datetime | None) -> None:
        self.requests: list[Request] = []
        self._released = threading.Event()
        super().__init__(now)

    def forget(self) -> None:
        super().forget()
        self.requests.clear()
        self.faults: list[faults.Rule] = []
        self.on_request: Hook | None = None
        self.tokens: Collection[str] | None = None
        self.user_adc_tokens: set[str] = set()
        self.quota_project_apis: set[str] = set()
        self.unusable_quota_projects: set[str] = set()
        self.limits = RateLimits(self.clock)
        self.keep_replies = False
        self.stall_seconds = 300.0
        self.release_stalls()

    def release_stalls(self) -> None:
        self._released.set()
        self._released = threading.Event()

    def answer(self, request: Request) -> Reply | None:
        """None closes the connection with no reply."""
        found = routes.find(request)
        request.name = found[0].name if found else ""
        self.requests.append(request)
        sized = "content-length" in request.headers or "transfer-encoding" in request.headers
        reply: Reply | None
        if request.method == "POST" and not sized:
            reply = Reply(411, b"<!DOCTYPE html><title>Error 411 (Length Required)</title>", "text/html; charset=UTF-8")
        elif found:
            reply = self._with_faults(found[0].handler, Call(self, request, found[1]))
        else:
            reply = Reply(404, b"Not Found", "text/html; charset=UTF-8")
        if reply:
            reply.date = self.clock.now()
            request.status = reply.status
            request.reply = reply.body if self.keep_replies else b""
        return reply

    def _fault_for(self, request: Request) -> tuple[Fault | None, bool]:
        if self.on_request and (chosen := self.on_request(request)):
            return chosen if isinstance(chosen, tuple) else (chosen, False)
        with self.clock.lock:
            for rule in self.faults:
                if rule.applies(request):
                    rule.times = rule.times and rule.times - 1
                    return rule.fault, rule.after
        return None, False

    def _with_faults(self, handler: Handler, call: Call) -> Reply | None:
        request, released = call.request, self._released
        fault, after = self._fault_for(request)
        if fault == "empty_page" and faults.takes_empty_page(request):
            token = faults.RESUME + request.query.get("pageToken", "")
            return Reply(200, masks.encode({"nextPageToken": token}))
        if fault in (None, "empty_page"):
            return self._act(handler, call)
        acts = after or fault in faults.REWRITES or request.method == "GET"
        reply = self._act(handler, call) if acts else Reply(200, b'{"kind": "compute#operation"}')
        match fault:
            case "stall" | "drop":
                released.wait(self.stall_seconds if fault == "stall" else 0)
                return None
            case "cut":
                return replace(reply, cut=True)
            case "html" | "html_200":
                return faults.html(502 if fault == "html" else 200)
            case "error_200":
                return replace(_refuse(request, faults.error(500, call)), status=200)
            case "unknown_fields" | "unknown_enums":
                enums = faults.SIDE_ENUMS if fault == "unknown_fields" else faults.DECIDING_ENUMS
                newer = faults.from_the_future(msgspec.json.decode(reply.body), enums)
                return replace(reply, body=masks.encode(newer))
        return _refuse(request, faults.error(fault or 500, call))

    def _act(self, handler: Handler, call: Call) -> Reply:
        request = call.request
        if request.query.get("pageToken", "").startswith(faults.RESUME):
            token = request.query["pageToken"].removeprefix(faults.RESUME)
            call.request = replace(request, query=request.query | {"pageToken": token})
        with self.clock.lock:
            self.clock.catch_up()
            try:
                self._admit(call)
                mask = masks.parse(request.query.get("fields", ""))
                body = masks.encode(handler(call), mask)
            except ApiError as error:
                return _refuse(request, error)
            except Exception as error:
                # A body of the wrong form, or a bug here. Either way, show it and do not invite a retry.
                traceback.print_exc()
                return _refuse(request, ApiError(400, f"fakecloud could not handle the request: {error!r}"))
            self.clock.catch_up()
        if "project" in call.parts:
            body = body.replace(ANY_PROJECT.encode(), self.project_id(call.parts["project"]).encode())
        if call.parts.get("version") == "beta":
            body = body.replace(b"/compute/v1/", b"/compute/beta/")
        return Reply(200, body)

    def _admit(self, call: Call) -> None:
        headers, api = call.request.headers, call.request.name.partition(".")[0]
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token or (self.tokens is not None and token not in self.tokens):
            raise errors.unauthenticated()
        payer = headers.get("x-goog-user-project")
        if not payer and (api in self.quota_project_apis or (token in self.user_adc_tokens and api != "compute")):
            message = (
                "Your application is authenticating by using local Application Default Credentials. The "
                f"{api}.googleapis.com API requires a quota project, which is not set by default."
            )
            info = {"reason": "SERVICE_DISABLED", "metadata": {"service": f"{api}.googleapis.com"}}
            raise ApiError(403, message, info=info)
        if payer and self.project_id(payer) in self.unusable_quota_projects:
            message = (
                f"Caller does not have required permission to use project {payer}. Grant the caller the "
                "roles/serviceusage.serviceUsageConsumer role, or a custom role with the serviceusage.services.use "
                "permission."
            )
            raise ApiError(403, message, info={"reason": "USER_PROJECT_DENIED"})
        self.limits.charge(call)
        for name in (headers.get("x-goog-user-project", ""), call.parts.get("project", "")):
            project = self.find(name)
            if project and {api, f"{api}.googleapis.com"} & set(project.disabled_apis):
                raise errors.api_disabled(api, project.number)
        project = self.find(call.parts.get("project", ""))
        if project and not project.billing_enabled and api in ("compute", "batch") and call.request.method != "GET":
            raise errors.billing_disabled(project.number)


def _refuse(request: Request, error: ApiError) -> Reply:
    return Reply(error.status, masks.encode(error.document(compute=request.name.startswith("compute."))))
