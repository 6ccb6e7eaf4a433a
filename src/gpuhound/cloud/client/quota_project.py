"""Which project a call to an API other than Compute Engine is charged to.

Naming one takes a permission that Viewer and the Compute Engine roles lack, so none is named unless it has to be.
"""

from gpuhound.cloud.client.credentials import Token
from gpuhound.cloud.client.settings import Settings
from gpuhound.cloud.client.wire import USE_PROJECT
from gpuhound.model.failures import Cause, Failure
from gpuhound.model.remedies import remedy
from gpuhound.model.text.commands import Remedy, gcloud


class QuotaProject:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._demanded = False

    def choose(self, token: Token, project: str | None) -> str | None:
        chosen = self._settings.get("billing/quota_project") or ""
        if chosen and not chosen.isupper():  # upper-case values, such as CURRENT_PROJECT, are gcloud's modes
            return chosen
        needed = token.needs_quota_project or self._demanded
        return token.quota_project or ((project or self._settings.get("core/project")) if needed else None)

    def learn(self, failure: Failure) -> bool:
        """Whether this refusal of a call that named none asks for one. A bare token shows it in no other way."""
        self._demanded |= failure.permission == USE_PROJECT
        return failure.permission == USE_PROJECT

    def remedy(self, failure: Failure, payer: str | None) -> Remedy:
        """Empty unless the fault lies with the quota project."""
        if failure.permission != USE_PROJECT:
            return remedy(failure, payer) if payer and failure.cause is Cause.API_DISABLED else ""
        choose = gcloud("config set", "billing/quota_project", "PROJECT", project=None)
        if not payer:
            return choose
        return f"Ask for {USE_PROJECT} on {payer}, or name a project where you have it: `{choose}`."
