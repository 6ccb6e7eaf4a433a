"""Google's refusals, in both of their forms: an HTTP error, and the error inside an operation."""

from datetime import datetime
from http import HTTPStatus
from typing import Any

Json = dict[str, Any]

# HTTP status: Compute's reason, and the status name of the newer APIs.
_NAMES = {
    400: ("invalid", "INVALID_ARGUMENT"),
    401: ("authError", "UNAUTHENTICATED"),
    403: ("forbidden", "PERMISSION_DENIED"),
    404: ("notFound", "NOT_FOUND"),
    409: ("alreadyExists", "ALREADY_EXISTS"),
    412: ("conditionNotMet", "FAILED_PRECONDITION"),
    429: ("rateLimitExceeded", "RESOURCE_EXHAUSTED"),
    503: ("backendError", "UNAVAILABLE"),
    504: ("backendError", "DEADLINE_EXCEEDED"),
}


class ApiError(Exception):
    def __init__(self, status: int, message: str, reason: str = "", info: Json | None = None) -> None:
        super().__init__(message)
        self.status, self.message, self.reason, self.info = status, message, reason, info

    def document(self, compute: bool) -> Json:
        reason, name = _NAMES.get(self.status, ("backendError", "INTERNAL"))
        reason = self.reason or reason
        error: Json = {"code": self.status, "message": self.message}
        if compute:
            domain = "usageLimits" if reason.endswith(("Exceeded", "NotConfigured")) else "global"
            error["errors"] = [{"message": self.message, "domain": domain, "reason": reason}]
        if self.info or not compute or self.status == 401:
            error["status"] = name
        if self.info:
            kind = "type.googleapis.com/google.rpc.ErrorInfo"
            error["details"] = [{"@type": kind, "domain": "googleapis.com", **self.info}]
        return {"error": error}


class Refusal(ApiError):
    """A request that was accepted and then failed."""

    def __init__(self, status: int, code: str, message: str, details: list[Json] | None = None) -> None:
        reasons = {"QUOTA_EXCEEDED": "quotaExceeded"}
        super().__init__(status, message, reasons.get(code, code if status == 503 else ""))
        self.code, self.details = code, details

    def operation_fields(self) -> Json:
        error: Json = {"code": self.code, "message": self.message}
        if self.details:
            error["errorDetails"] = self.details
        return {
            "error": {"errors": [error]},
            "httpErrorStatusCode": self.status,
            "httpErrorMessage": HTTPStatus(self.status).phrase.upper(),
        }


class ReservationRefusal(Refusal):
    def __init__(self, message: str) -> None:
        super().__init__(400, "INVALID_USAGE", message)


class Violations(Refusal):
    """Broken organization policies. The message is the first, and `errors` lists them all."""

    def __init__(self, messages: list[str]) -> None:
        super().__init__(412, "CONDITION_NOT_MET", messages[0])
        self.messages = messages

    def document(self, compute: bool) -> Json:
        return {"error": self._with_all(super().document(compute)["error"])}

    def operation_fields(self) -> Json:
        fields = super().operation_fields()
        return fields | {"error": self._with_all(fields["error"])}

    def _with_all(self, error: Json) -> Json:
        return error | {"errors": [error["errors"][0] | {"message": message} for message in self.messages]}


def billing_disabled(number: object) -> ApiError:
    return ApiError(
        403,
        f"This API method requires billing to be enabled. Please enable billing on project #{number} by visiting "
        f"https://console.developers.google.com/billing/enable?project={number} then retry.",
    )


def invalid(field: str, value: object, why: str) -> ApiError:
    return ApiError(400, f"Invalid value for field '{field}': '{value}'. {why}")


def not_found(path: str) -> ApiError:
    return ApiError(404, f"The resource '{path}' was not found")


def exists(path: str) -> ApiError:
    return ApiError(409, f"The resource '{path}' already exists")


def api_disabled(api: str, number: object) -> ApiError:
    service = f"{api}.googleapis.com"
    titles = {
        "compute": "Compute Engine",
        "cloudquotas": "Cloud Quotas",
        "cloudbilling": "Cloud Billing",
        "cloudresourcemanager": "Cloud Resource Manager",
    }
    message = (
        f"{titles.get(api, api.title())} API has not been used in project {number} before or it is disabled. "
        f"Enable it by visiting https://console.developers.google.com/apis/api/{service}/overview"
        f"?project={number} then retry. If you enabled this API recently, wait a few minutes for the action "
        "to propagate to our systems and retry."
    )
    info = {"reason": "SERVICE_DISABLED", "metadata": {"service": service, "consumer": f"projects/{number}"}}
    return ApiError(403, message, "accessNotConfigured", info)


def unauthenticated() -> ApiError:
    return ApiError(
        401,
        "Request had invalid authentication credentials. Expected OAuth 2 access token, login cookie or "
        "other valid authentication credential.",
    )


def integer(field: str, value: Any) -> int:
    """Read a number that may come as a string, as int64 does."""
    try:
        return int(value)
    except (TypeError, ValueError):
        raise invalid(field, value, "Must be an integer.") from None


def moment(field: str, value: Any) -> datetime:
    try:
        parsed = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        parsed = None
    if parsed is None or parsed.tzinfo is None:
        raise invalid(field, value, "Must be an RFC 3339 timestamp.")
    return parsed
