"""The one classifier of Google's errors, whether they come from a reply, an operation or a paste."""

import re
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from gpuhound.model.codes import Code
from gpuhound.model.errors import CloudError
from gpuhound.model.places import region_of
from gpuhound.model.text.commands import Remedy


class Cause(StrEnum):
    """The values are finding codes."""

    QUOTA = "quota-short"
    BATCH_QUOTA_DELAY = "batch-quota-precheck"
    STOCKOUT = "stockout"
    NOT_OFFERED = "not-offered"
    LIVE_MIGRATION = "maintenance-policy"
    RESERVATION_FULL = "reservation-full"
    RESERVATION_MISMATCH = "reservation-mismatch"
    RESERVATION_MISSING = "reservation-not-found"
    RESERVATION_NOT_READY = "reservation-not-ready"
    RESERVATION_NOT_TARGETABLE = "reservation-not-targetable"
    RESERVATION_MODEL = "reservation-model"
    LOCATION_POLICY = "location-policy"
    ORG_POLICY = "org-policy"
    SUBNET = "subnet"
    ALREADY_EXISTS = "already-exists"
    BATCH_LOCATION = "batch-location"
    BATCH_DRIVERS = "batch-drivers"
    BATCH_AGENT = "batch-agent"
    PREEMPTED = "preempted"
    VM_LOST = "vm-lost"
    TIMED_OUT = "timed-out"
    INVALID_SHAPE = "invalid-shape"
    SERVICE_ACCOUNT = "service-account"
    API_DISABLED = "api-disabled"
    BILLING_DISABLED = "billing-disabled"
    RATE_LIMIT = "rate-limit"
    UNAUTHENTICATED = "unauthenticated"
    PERMISSION = "permission"
    NOT_FOUND = "not-found"
    BAD_REQUEST = "bad-request"
    SERVER = "server-error"
    NETWORK = "network"
    UNRECOGNISED = "unrecognised"

    @property
    def code(self) -> Code:
        return Code(self.value)


# The first that matches wins, so what is particular comes before what is general.
# Case matters in signs of one word: messages quote users' names, which are lower case.
_SIGNS = {
    Cause.BATCH_QUOTA_DELAY: r"decide[sd] to delay scheduling|inadequate quotas",
    Cause.RATE_LIMIT: r"(?-i:[Rr]ateLimitExceeded)|RATE_LIMIT_EXCEEDED|RATE_EXCEEDED|Rate Limit Exceeded"
    r"|Quota exceeded for quota (?:metric|group).{0,200} per (?:minute|100 seconds)",
    Cause.QUOTA: r"QUOTA_EXCEEDED|(?-i:quotaExceeded)|QUOTA_ERROR"
    r"|Quota '?\w{1,80}'? exceeded|Insufficient \w{1,9} quota",
    Cause.RESERVATION_NOT_TARGETABLE: r"can ?not be targeted",
    Cause.RESERVATION_MODEL: r"must use provisioningModel RESERVATION_BOUND",
    Cause.RESERVATION_MISMATCH: r"No available resources in specified reservations",
    Cause.RESERVATION_FULL: r"reservation.{0,300} (?:does not have (?:available|enough) resources|is insufficient"
    r"|does not have sufficient capacity)",
    Cause.RESERVATION_MISSING: r"Specified reservations?.{0,300} do(?:es)? not exist"
    r"|reservation '[^']{1,99}' not found",
    Cause.RESERVATION_NOT_READY: r"requires reservation to be in READY",
    Cause.NOT_OFFERED: r"configuration_availability|does not exist in zone"
    r"|/(?:accelerator|machine)Types/[\w-]{1,80}' was not found",
    Cause.STOCKOUT: r"RESOURCE_POOL_EXHAUSTED|INSUFFICIENT_?CAPACITY|RESERVATION_CAPACITY_LIMIT"
    r"|(?-i:STOCKOUT)|reason\W{1,4}stockout"
    r"|does not have enough resources available|is currently unavailable in the|currently have sufficient capacity"
    r"|(?:resource_|reason\W{1,4}\w{1,40}_)availability\b",
    Cause.LIVE_MIGRATION: r"do not support live migration",
    Cause.LOCATION_POLICY: r"gcp\.resourceLocations|LOCATION_POLICY_VIOLATED"
    r"|Permission denied on 'locations/[\w-]{1,40}'",
    Cause.ORG_POLICY: r"constraints/\w{1,40}\.\w",
    Cause.SUBNET: r"IP_SPACE_EXHAUSTED|/subnetworks/[\w-]{1,80}'? (?:was not found|is not ready)"
    r"|subnetwork resource cannot be found|No default subnetwork",
    Cause.ALREADY_EXISTS: r"already[_ ]exists|(?-i:alreadyExists)",
    Cause.BATCH_LOCATION: r"allowed locations must be in the same region",
    Cause.BATCH_DRIVERS: r"could not select device driver",
    Cause.BATCH_AGENT: r"No VM has agent reporting",
    Cause.PREEMPTED: r"exit code:? 50001|failed to start due to preemption",
    Cause.VM_LOST: r"exit code:? 5000[234]",
    Cause.TIMED_OUT: r"exit code:? 50005",
    Cause.INVALID_SHAPE: r"Accelerator field is i|disk type cannot be used|not compatible for creating instance",
    Cause.SERVICE_ACCOUNT: r"SERVICE_ACCOUNT_(?:ACCESS_DENIED|MISMATCH)|iam\.serviceAccountUser",
    Cause.API_DISABLED: r"SERVICE_DISABLED|(?-i:accessNotConfigured)|has not been used in project",
    Cause.BILLING_DISABLED: r"BILLING_DISABLED|requires billing to be enabled",
}
# These say little, so they count only when nothing above does.
_WEAK_SIGNS = {
    Cause.PERMISSION: r"Required '[\w.]{1,99}' permission|PERMISSIONS?_(?:DENIED|ERROR)"
    r"|Permission '[\w.]{1,99}' denied",
    Cause.UNAUTHENTICATED: r"(?-i:UNAUTHENTICATED)|invalid authentication credentials",
    Cause.NOT_FOUND: r"NOT_FOUND|(?-i:notFound)|was not found",
    Cause.BAD_REQUEST: r"BAD_REQUEST|(?-i:badRequest)|INVALID_(?:ARGUMENT|FIELD_VALUE)|Invalid value for field",
}
_BY_STATUS = {
    400: Cause.BAD_REQUEST,
    401: Cause.UNAUTHENTICATED,
    403: Cause.PERMISSION,
    404: Cause.NOT_FOUND,
    408: Cause.SERVER,
    429: Cause.RATE_LIMIT,
}
_ZONE = r"[a-z]{2,20}-[a-z]{2,20}[0-9]{1,2}-[a-z0-9]{1,4}\b"
# How an apostrophe comes out of JSON, Python, a web page or a chat.
_DISGUISED_QUOTE = re.compile(r"\\u0027|\\'|&#39;|&#x27;|[\u2018\u2019]")
_NUMBER = r"([0-9]{1,15})"


class Failure(Struct, frozen=True, kw_only=True):
    cause: Cause
    message: str
    """Google's own text."""
    status: int | None = None
    metric: str | None = None
    family: str | None = None
    limit: int | None = None
    usage: int | None = None
    needed: int | None = None
    region: str | None = None
    zones_available: tuple[str, ...] = ()
    permission: str | None = None
    service: str | None = None

    @property
    def transient(self) -> bool:
        """The same request may work in a moment. Never true of a quota error or a stockout."""
        return self.cause in (Cause.RATE_LIMIT, Cause.SERVER, Cause.NETWORK)

    @property
    def unexplained(self) -> bool:
        """Known by little more than its HTTP status, so it may hold everywhere or only in this place."""
        vague = self.cause in (Cause.UNRECOGNISED, Cause.BAD_REQUEST, Cause.NOT_FOUND, Cause.SERVER)
        return vague or (self.cause is Cause.PERMISSION and not self.permission)

    @property
    def global_quota(self) -> bool:
        return self.cause is Cause.QUOTA and ("ALL_REGIONS" in (self.metric or "") or "globally" in self.message)


class ApiError(CloudError):
    """A call that failed. `maybe_applied` is true if Google may have acted on it all the same."""

    def __init__(self, failure: Failure, message: str, remedy: Remedy, *, maybe_applied: bool = False) -> None:
        super().__init__(message, remedy)
        self.failure = failure
        self.maybe_applied = maybe_applied


def classify(message: str, *, details: Iterable[str] = (), status: int | None = None) -> Failure:
    """`details` are the codes, reasons and "key: value" pairs that came with the message."""
    text = " ".join(_DISGUISED_QUOTE.sub("'", " ".join([*details, message])).split())

    def found(pattern: str) -> str | None:
        match = re.search(pattern, text)
        return match[1] if match else None

    def number(pattern: str) -> int | None:
        digits = found(pattern + _NUMBER)
        return int(digits) if digits else None

    hinted = found(rf"(?:zonesAvailable\W{{1,4}}|request in the )((?:{_ZONE}[, ]{{0,2}}){{1,20}})")
    zone = found(f"({_ZONE})")
    return Failure(
        cause=_cause(text, status),
        message=message,
        status=status,
        metric=found(r"(?:Quota:? '?|resource \")([A-Z][A-Z0-9_]{2,80})\b"),
        family=found(r"gpu_family\W{1,6}(NVIDIA_[A-Z0-9_]{1,40})"),
        limit=number(r"[Ll]imit: "),
        usage=number("usage: "),
        needed=number("wanted: "),
        region=found(r"region:? ([a-z]{2,20}-[a-z]{2,20}[0-9]{1,2})\b") or (zone and region_of(zone)),
        zones_available=tuple(re.findall(_ZONE, hinted or "")),
        permission=found(r"(?:Required|Permission) '([a-z]{1,40}\.[\w.]{1,99})'"),
        service=found(r"(?:service: |/apis/api/)([a-z]{1,40}\.googleapis\.com)"),
    )


def _cause(text: str, status: int | None) -> Cause:
    # Google's rate limits also speak of quota, and its quota errors may come with a rate limit's reason.
    allocation = re.search(r"Quota '[A-Z0-9_]{3,80}' exceeded", text)
    for cause, sign in _SIGNS.items():
        if re.search(sign, text, re.IGNORECASE) and not (allocation and cause is Cause.RATE_LIMIT):
            return cause
    if status and (status >= 500 or status in _BY_STATUS):
        return _BY_STATUS.get(status, Cause.SERVER)
    weak = (cause for cause, sign in _WEAK_SIGNS.items() if re.search(sign, text, re.IGNORECASE))
    return next(weak, Cause.UNRECOGNISED)
