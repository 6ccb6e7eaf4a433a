"""Which project a call to an API other than Compute Engine is charged to.

Naming one takes a permission that Viewer and the Compute Engine roles lack, so none is named unless it has to be.
"""

from gpuhound.cloud.client.credentials import Token
from gpuhound.cloud.client.settings import Settings
from gpuhound.cloud.client.wire import USE_PROJECT
from gpuhound.model.refusals.failures import Cause, Failure
from gpuhound.model.refusals.remedies import remedy
from gpuhound.model.text.commands import Remedy, gcloud


class QuotaProject:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._learnt: dict[str, bool] = {}
        """By API, whether to name one. What one API demands, another may refuse."""

    def choose(self, token: Token, url: str, project: str | None) -> str | None:
        chosen = self._settings.get("billing/quota_project") or ""
        if chosen and not chosen.isupper():  # upper-case values, such as CURRENT_PROJECT, are gcloud's modes
            return chosen
        as_gcloud = self._is_policy(url) and not token.identity.endswith(".gserviceaccount.com")
        needed = token.needs_quota_project or self._learnt.get(_api(url), as_gcloud)
        return token.quota_project or ((project or self._settings.get("core/project")) if needed else None)

    def learn(self, failure: Failure, url: str, payer: str | None) -> bool:
        """Whether to try the other way. A bare token shows in no other way that it needs one."""
        if failure.permission != USE_PROJECT or (payer and not self._is_policy(url)):
            return False
        self._learnt[_api(url)] = not payer
        return True

    def _is_policy(self, url: str) -> bool:
        """For a user, gcloud names the project to Organization Policy, and tries without it if that is refused."""
        return _api(url) == self._settings.endpoint("orgpolicy", "v2")

    def remedy(self, failure: Failure, payer: str | None) -> Remedy:
        """Empty unless the fault lies with the quota project."""
        if failure.permission != USE_PROJECT:
            return remedy(failure, payer) if payer and failure.cause is Cause.API_DISABLED else ""
        choose = gcloud("config set", "billing/quota_project", "PROJECT", project=None)
        if not payer:
            return choose
        return f"Ask for {USE_PROJECT} on {payer}, or name a project where you have it: `{choose}`."


def _api(url: str) -> str:
    return url.partition("/projects")[0]
