"""Ways to make a call fail."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from fakecloud import errors
from fakecloud.errors import ApiError
from fakecloud.web.messages import Reply, Request
from fakecloud.web.routes import Call

Fault = int | str

REFUSALS = ("rate_limit", "permission", "api_disabled", "billing_disabled")
REWRITES = ("unknown_fields", "unknown_enums")
NAMES = (*REFUSALS, *REWRITES, "stall", "drop", "cut", "html", "html_200", "error_200", "empty_page")
# Marks the token of an empty page. The request that brings it back is let through, so that paging ends.
RESUME = "resume-"
SIDE_ENUMS = ("architecture", "serviceShareType", "networkTier", "stackType", "containerType", "type")
DECIDING_ENUMS = ("status", "state", "procurementStatus", "provisioningModel", "deploymentType", "shareType")


@dataclass
class Rule:
    glob: str
    fault: Fault
    times: int | None
    after: bool
    where: str | None

    def applies(self, request: Request) -> bool:
        if self.times == 0 or (self.fault == "empty_page" and not takes_empty_page(request)):
            return False
        return fnmatchcase(request.name, self.glob) and (self.where or "") in request.path


def takes_empty_page(request: Request) -> bool:
    return request.name.lower().endswith("list") and not request.query.get("pageToken", "").startswith(RESUME)


def error(fault: Fault, call: Call) -> ApiError:
    api, *_, collection, verb = call.request.name.split(".")
    project = call.world.find(call.parts.get("project") or call.request.headers.get("x-goog-user-project", ""))
    number = project.number if project else "0"
    match fault:
        case "rate_limit":
            return rate_limit(api, number, "Queries")
        case "permission" | 403:
            return _permission(api, collection, verb, call)
        case "api_disabled":
            return errors.api_disabled(api, number)
        case "billing_disabled":
            return errors.billing_disabled(number)
        case 401:
            return errors.unauthenticated()
        case 404:
            return errors.not_found(call.request.path.lstrip("/"))
        case 429:
            return ApiError(429, "Rate Limit Exceeded")
    if int(fault) < 500:
        return ApiError(int(fault), "The request is invalid.")
    return ApiError(int(fault), "Internal error. Please try again or contact Google Support.")


def rate_limit(api: str, number: str, metric: str) -> ApiError:
    message = (
        f"Quota exceeded for quota metric '{metric}' and limit '{metric} per minute' of service "
        f"'{api}.googleapis.com' for consumer 'project_number:{number}'."
    )
    return ApiError(403 if api == "compute" else 429, message, "rateLimitExceeded", {"reason": "RATE_LIMIT_EXCEEDED"})


def _permission(api: str, collection: str, verb: str, call: Call) -> ApiError:
    verbs = {"aggregatedList": "list", "insert": "create", "bulkInsert": "create", "wait": "get"}
    permission = f"{api}.{collection}.{verbs.get(verb, verb)}"
    if api == "cloudquotas":
        permission = f"cloudquotas.quotas.{'get' if call.request.method == 'GET' else 'update'}"
    resource = f"projects/{call.parts.get('project', '-')}"
    if api == "compute":
        return ApiError(403, f"Required '{permission}' permission for '{resource}'")
    info = {"reason": "IAM_PERMISSION_DENIED", "metadata": {"permission": permission}}
    return ApiError(403, f"Permission '{permission}' denied on resource '{resource}'.", info=info)


def html(status: int) -> Reply:
    page = b"<!DOCTYPE html><html><title>Proxy error</title><h1>The server cannot be reached</h1></html>"
    return Reply(status, page, "text/html; charset=UTF-8")


def from_the_future(value: Any, enums: tuple[str, ...]) -> Any:
    """The same reply from a newer API: more fields, another quota metric, other values of these enums."""
    if isinstance(value, list):
        return [from_the_future(item, enums) for item in value]
    if not isinstance(value, dict):
        return value
    changed: dict[str, Any] = {
        key: "SOMETHING_NEW" if key in enums and isinstance(item, str) else from_the_future(item, enums)
        for key, item in value.items()
    }
    if "quotas" in changed:
        changed["quotas"].append({"metric": "SOMETHING_NEW", "limit": 1, "usage": 0})
    if changed.keys() & {"name", "kind", "metric", "items"}:
        changed["somethingNew"] = {"values": [1, "two", None]}
    return changed
