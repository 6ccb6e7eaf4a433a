"""The Cloud Quotas API: limits that Compute Engine does not report, and requests for more."""

import re
from datetime import datetime

import msgspec

from gpuhound.cloud.client.transport import Transport
from gpuhound.cloud.client.wire import Paged, Wire, quota_limit
from gpuhound.model.answers.plans import Call
from gpuhound.model.project.resources import LimitRule, QuotaRequest
from gpuhound.model.project.vertex_quota import VERTEX
from gpuhound.model.shape import last_segment

SERVICE = "compute.googleapis.com"
_LIMIT_BEFORE = "gpuhound-limit-before"
_LONGEST_ID = 63
_INELIGIBILITY = {
    "NO_VALID_BILLING_ACCOUNT": "it has no valid billing account",
    "NOT_ENOUGH_USAGE_HISTORY": "it has too little usage history",
    "NOT_SUPPORTED": "Google takes no requests for this quota",
}
READ_PERMISSION = "cloudquotas.quotas.get"
_UPDATE = "cloudquotas.quotas.update"


class _Details(Wire):
    value: int = 0  # proto3 JSON leaves out a zero


class _DimensionsInfo(Wire):
    dimensions: dict[str, str] = {}
    details: _Details = msgspec.field(default_factory=_Details)
    applicable_locations: tuple[str, ...] = ()


class _Eligibility(Wire):
    is_eligible: bool = False
    ineligibility_reason: str | int = ""


class QuotaInfo(Wire):
    quota_id: str = ""
    metric: str = ""
    dimensions_infos: list[_DimensionsInfo] = []
    quota_increase_eligibility: _Eligibility | None = None

    @property
    def rules(self) -> tuple[LimitRule, ...]:
        return tuple(
            LimitRule(
                quota_limit(row.details.value),
                row.dimensions.get("region"),
                row.dimensions.get("gpu_family"),
                row.applicable_locations,
            )
            for row in self.dimensions_infos
        )

    @property
    def why_ineligible(self) -> str | None:
        eligibility = self.quota_increase_eligibility
        if eligibility is None or eligibility.is_eligible:
            return None
        reason = str(eligibility.ineligibility_reason or "no reason given")
        return f"{_INELIGIBILITY[reason]} ({reason})" if reason in _INELIGIBILITY else reason


class _Infos(Paged):
    quota_infos: list[QuotaInfo] = []


class _Config(Wire):
    preferred_value: int = 0
    granted_value: int | None = None
    state_detail: str = ""
    annotations: dict[str, str] = {}

    @property
    def answer(self) -> str:
        """A refusal leaves the old limit as the granted value, so by the numbers alone it looks like a partial grant.

        What tells them apart is the old limit, where we noted it with the request, and else Google's own words.
        With neither, only the shortfall is known.
        """
        granted, before = self.granted_value or 0, self.annotations.get(_LIMIT_BEFORE, "")
        if granted < 0 or 0 <= self.preferred_value <= granted:
            return "granted"
        if re.fullmatch("[0-9]{1,19}", before):
            return "partly granted" if granted > int(before) else "denied"
        words = self.state_detail.lower()
        if granted and re.search(r"\bpart(?:ly|ial)|\bin part\b", words):
            return "partly granted"
        refused = not granted or re.search("denied|declined|rejected|unable to grant", words)
        return "denied" if refused else "not fully granted"


class Preference(Wire):
    name: str
    service: str = ""
    quota_id: str = ""
    dimensions: dict[str, str] = {}
    quota_config: _Config = msgspec.field(default_factory=_Config)
    reconciling: bool = False
    etag: str = ""
    update_time: datetime | None = None

    def request(self) -> QuotaRequest:
        config, metric = self.quota_config, self.quota_id.partition("-per-")[0].replace("-", "_")
        return QuotaRequest(
            id=last_segment(self.name),
            metric=metric if self.service == SERVICE else f"{self.service}/{self.quota_id}",
            region=self.dimensions.get("region") or self.dimensions.get("zone"),
            family=self.dimensions.get("gpu_family") or self.dimensions.get("vm_family"),
            requested=config.preferred_value,
            granted=config.granted_value,
            state="pending" if self.reconciling else config.answer,
            detail=config.state_detail,
            updated_at=self.update_time,
            etag=self.etag,
        )


class _Preferences(Paged):
    quota_preferences: list[Preference] = []


def quota_id(metric: str) -> str:
    return metric.replace("_", "-") + ("-per-project" if "ALL_REGIONS" in metric else "-per-project-region")


def _service_and_id(quota: str) -> tuple[str, str]:
    """A quota is named by its metric in Compute Engine, and as SERVICE/ID elsewhere."""
    service, _, name = quota.rpartition("/")
    return (service, name) if service else (SERVICE, quota_id(name))


def dimensions(region: str | None, family: str | None) -> dict[str, str]:
    return {key: value for key, value in (("region", region), ("gpu_family", family)) if value}


class CloudQuotas:
    def __init__(self, transport: Transport, project: str) -> None:
        self._transport = transport
        self._project = project
        self._base = f"{transport.settings.endpoint('cloudquotas')}/projects/{project}/locations/global"

    def info(self, quota: str) -> QuotaInfo:
        """Empty where Google has no quota of that id: most ids are inferred from a pattern."""
        service, name = _service_and_id(quota)
        call = Call("GET", f"{self._base}/services/{service}/quotaInfos/{name}")
        found = self._transport.send_or_none(call, QuotaInfo, project=self._project, permission=READ_PERMISSION)
        return found or QuotaInfo()

    def infos(self, service: str) -> list[QuotaInfo]:
        query = {"pageSize": "1000", "fields": "quotaInfos(quotaId,metric,dimensionsInfos),nextPageToken"}
        call = Call("GET", f"{self._base}/services/{service}/quotaInfos", query)
        pages = self._transport.pages(call, _Infos, project=self._project, permission=READ_PERMISSION)
        return [info for page in pages for info in page.quota_infos]

    def requests(self) -> list[QuotaRequest]:
        call = Call("GET", f"{self._base}/quotaPreferences", {"pageSize": "500"})
        pages = self._transport.pages(call, _Preferences, project=self._project, permission=READ_PERMISSION)
        return [
            each.request() for page in pages for each in page.quota_preferences if each.service in (SERVICE, VERTEX)
        ]

    def request_call(
        self,
        quota: str,
        where: dict[str, str],
        value: int,
        existing: QuotaRequest | None,
        *,
        limit: int | None,
        email: str,
        reason: str,
    ) -> Call:
        """A new preference gets an id made from its subject, so that repeating the call cannot add another."""
        noted = {"annotations": {_LIMIT_BEFORE: str(limit)}} if limit is not None else {}
        service, name = _service_and_id(quota)
        body = {
            "service": service,
            "quotaId": name,
            "dimensions": where,
            "quotaConfig": {"preferredValue": str(value), **noted},
            "justification": reason,
            "contactEmail": email,
        }
        if existing:
            url = f"{self._base}/quotaPreferences/{existing.id}"
            return Call("PATCH", url, body=body | ({"etag": existing.etag} if existing.etag else {}))
        short = last_segment(quota).removesuffix("PerProjectPerRegion").replace("CustomModel", "vertex-")
        subject = f"gh-{where.get('gpu_family', short)}".lower().replace("_", "-").replace("nvidia-", "")
        region = where.get("region", "global")
        preference_id = f"{subject[: _LONGEST_ID - 1 - len(region)]}-{region}"
        return Call("POST", f"{self._base}/quotaPreferences", {"quotaPreferenceId": preference_id}, body)

    def file(self, call: Call, not_after: datetime) -> QuotaRequest:
        filed = self._transport.send(call, Preference, project=self._project, permission=_UPDATE, not_after=not_after)
        return filed.request()
