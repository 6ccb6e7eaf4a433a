"""The one classifier of Google's errors, whether they come from a reply, an operation or a paste."""

import re
from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from itertools import islice, pairwise
from pathlib import Path
from string import Template

import msgspec
from msgspec import Struct
from msgspec.structs import replace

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
    IMAGE = "image"
    NO_DRIVER = "no-driver"
    SCALE_UP = "scale-up"
    COMMAND_INVALID = "command-invalid"
    BATCH_INVALID = "batch-invalid"
    FREE_TRIAL = "free-trial"
    NO_ACCELERATORS = "no-accelerators"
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


class _Known(Struct, frozen=True, forbid_unknown_fields=True):
    """A row of failures.toml."""

    cause: Cause
    codes: str | None = None
    says: str | None = None
    meaning: str = ""
    fix: str = ""
    everywhere: bool = False
    weak: bool = False

    def seen_in(self, text: str) -> re.Match[str] | None:
        by_code = re.search(self.codes, text) if self.codes else None
        return by_code or (re.search(self.says, text, re.IGNORECASE) if self.says else None)


_BY_STATUS = {
    400: Cause.BAD_REQUEST,
    401: Cause.UNAUTHENTICATED,
    403: Cause.PERMISSION,
    404: Cause.NOT_FOUND,
    408: Cause.SERVER,
    429: Cause.RATE_LIMIT,
}
_REGION = r"[a-z]{2,20}-[a-z]{2,20}[0-9]{1,2}"
_ZONE = rf"{_REGION}-[a-z0-9]{{1,4}}\b"
# What JSON, Python, a web page, a chat, a terminal and Terraform's frame do to a message.
_WRAPPINGS = {
    r"\\u0027|\\'|&#39;|&#x27;|[\u2018\u2019]": "'",
    r'\\"|&quot;|[\u201c\u201d]': '"',
    r"\x1b\[[0-9;]{0,20}m": "",
    r"\\[nr]|[\u2502\u2577\u2575]": " ",
    r"\s+": " ",
}
# Where Google and Terraform repeat what the user wrote, which may be any text.
_ECHOES = (
    r"(Invalid value for field '[^']{1,200}': )'.{0,2000}?'(?=\.(?:[ \"']|$))",
    r"((?:Label|Metadata|Tag) (?:key|value) )'[^']{0,300}'",
    r"( with )(?:module\.|data\.|google_)\S{1,300}",
    r'( in resource )"\w{1,99}" "[\w-]{1,200}"',
    r'([0-9]: resource )"\w{1,99}" "[\w-]{1,200}"',
    r"((?:^| ))(?:module\.|google_)\S{1,300}(?=: (?:Still )?[Cc]reat)",
)
_QUOTA_NAME = (
    r"(?:Quota:? '?|resource:? \")([A-Z][A-Z0-9_]{2,80})\b"
    r"|aiplatform\.googleapis\.com/(\w{1,99}_[cg]pus)\b|\b(CustomModel\w{1,99}PerProjectPerRegion)"
)
MOST_QUOTAS = 20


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
    zone: str | None = None
    gpu: str | None = None
    """As the text spells it, but in lower case and with hyphens."""
    machine_type: str | None = None
    reservation: str | None = None
    image_project: str | None = None
    constraints: tuple[str, ...] = ()
    meaning: str = ""
    fix: str = ""
    """These two are set where the error says more than its cause does."""
    everywhere: bool = False
    """No other place can work."""

    @property
    def transient(self) -> bool:
        """The same request may work in a moment. Never true of a quota error or a stockout."""
        return self.cause in (Cause.RATE_LIMIT, Cause.SERVER, Cause.NETWORK)

    @property
    def unexplained(self) -> bool:
        """Known by little more than its HTTP status, so it may hold everywhere or only in this place."""
        vague = self.cause in (Cause.UNRECOGNISED, Cause.BAD_REQUEST, Cause.NOT_FOUND, Cause.SERVER)
        return not self.meaning and (vague or (self.cause is Cause.PERMISSION and not self.permission))

    @property
    def disabled_api(self) -> str | None:
        return self.service if self.cause is Cause.API_DISABLED else None

    @property
    def global_quota(self) -> bool:
        return self.cause is Cause.QUOTA and self.everywhere


class ApiError(CloudError):
    """A call that failed. `maybe_applied` is true if Google may have acted on it all the same."""

    def __init__(self, failure: Failure, message: str, remedy: Remedy, *, maybe_applied: bool = False) -> None:
        super().__init__(message, remedy)
        self.failure = failure
        self.maybe_applied = maybe_applied


def classify(message: str, *, details: Iterable[str] = (), status: int | None = None) -> Failure:
    """`details` are the codes, reasons and "key: value" pairs that came with the message."""
    text = _googles_words(" ".join([*details, message]))
    known, values = _recognised(text, status)
    hinted = _found(rf"(?:zonesAvailable\W{{1,4}}|request in the )((?:{_ZONE}[, ]{{0,2}}){{1,20}})", text)
    zone = _found(rf"\b(?:[Zz]ones?|ZONE|locations)['\"]?[/: ] ?['\"]?({_ZONE})|in the ({_ZONE}) zone", text)
    region = _found(rf"\b(?:regions?|locations)['\"]?[/: ] ?['\"]?({_REGION})(?![\w-])", text)
    gpu = _found(
        r"(?:acceleratorTypes/|[Aa]ccelerator (?:type )?\"|attachment\W{1,4}|instance with [0-9]{1,2} )"
        r"((?i:nvidia)[\w-]{1,60})",
        text,
    )
    failure = Failure(
        cause=known.cause,
        message=message,
        status=status,
        meaning=known.meaning,
        fix=Template(known.fix).safe_substitute(values),
        everywhere=known.everywhere,
        family=_found(r"gpu_family\W{1,6}(NVIDIA_[A-Z0-9_]{1,40})", text),
        region=region or (zone and region_of(zone)),
        zone=zone,
        zones_available=tuple(re.findall(_ZONE, hinted or "")),
        gpu=gpu and gpu.lower().replace("_", "-"),
        machine_type=_found(
            r"(?:machineTypes/|[Mm]achine type (?:with name )?['\"]|vmType\W{1,4})([a-z0-9-]{1,60})"
            r"|\bAn? ([a-z0-9-]{1,60}) VM instance",
            text,
        ),
        reservation=_found(r"\b[Rr]eservations? ['\"\[]([a-z][\w/.:-]{0,300})['\"\]]", text),
        image_project=_found(r"projects/([\w-]{1,40})/global/images/", text),
        constraints=tuple(dict.fromkeys(re.findall(r"\b(?:customC|c)onstraints/(\w{1,40}(?:\.\w{1,80}){1,2})", text))),
        permission=_found(r"(?:Required|Permission) ['\"]([a-z]{1,40}\.[\w.]{1,99})['\"]", text),
        service=_found(r"(?:service: |/apis/api/)([a-z]{1,40}\.googleapis\.com)", text),
    )
    return _with_quota(failure, text)


def for_each_quota(failure: Failure) -> list[Failure]:
    """One error may name several quotas, each followed by its own figures."""
    text = _googles_words(failure.message)
    starts = [each.start() for each in islice(re.finditer(_QUOTA_NAME, text), MOST_QUOTAS)]
    if len(starts) < 2 or failure.cause not in (Cause.QUOTA, Cause.BATCH_QUOTA_DELAY):
        return [failure]
    each = (_with_quota(failure, text[start:end]) for start, end in pairwise([*starts, len(text)]))
    return list({(one.metric, one.region): one for one in each}.values())


def _with_quota(failure: Failure, text: str) -> Failure:
    def number(pattern: str) -> int | None:
        digits = _found(pattern + "([0-9]{1,15})", text)
        return int(digits) if digits else None

    metric, limit, free = _found(_QUOTA_NAME, text), number(r"(?:[Ll]imit: |has a quota of ')"), number("' with '")
    failure = replace(
        failure,
        metric=metric,
        limit=limit,
        usage=number("usage: ") if limit is None or free is None else limit - free,
        needed=number("(?:wanted: |request requires ')"),
        region=_found(rf"Limit: [0-9.]{{1,20}} in region ({_REGION})", text) or failure.region,
    )
    if failure.cause is not Cause.QUOTA:
        return failure
    is_global = "ALL_REGIONS" in (metric or "") or re.search(r"Limit: [0-9.]{1,20} globally", text)
    return replace(failure, everywhere=bool(is_global))


def _googles_words(text: str) -> str:
    for wrapping, plain in _WRAPPINGS.items():
        text = re.sub(wrapping, plain, text)
    if re.search(r"''\w", text):  # YAML doubles the apostrophes in a quoted string
        text = text.replace("''", "'")
    for echo in _ECHOES:
        text = re.sub(echo, r"\1...", text)
    return text


def _found(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text)
    return match[match.lastindex or 0] if match else None


def _recognised(text: str, status: int | None) -> tuple[_Known, dict[str, str]]:
    """What the error is, and the values that its fix quotes."""
    by_status = _BY_STATUS.get(status or 0, Cause.SERVER if (status or 0) >= 500 else None)
    for known in _known_errors():
        if not (known.weak and by_status) and (match := known.seen_in(text)):
            return known, match.groupdict()
    return _Known(by_status or Cause.UNRECOGNISED), {}


@cache
def _known_errors() -> list[_Known]:
    table = Path(__file__).with_suffix(".toml").read_bytes()
    return msgspec.toml.decode(table, type=dict[str, list[_Known]])["errors"]
