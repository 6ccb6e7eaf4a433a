"""An access token for the identity that gcloud would use."""

import contextlib
import os
import re
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec import Struct

from gpuhound.cloud import programs, store
from gpuhound.cloud.settings import Settings
from gpuhound.model.errors import CloudError
from gpuhound.model.times import Clock

RENEW_BEFORE = timedelta(minutes=3)
RENEW_AT_MOST_EVERY = timedelta(seconds=20)
_LOGIN = "gcloud auth login"
_IDENTITY_PROPERTIES = ("core/account", "auth/impersonate_service_account", "auth/credential_file_override")


class Token(Struct, frozen=True):
    secret: str
    identity: str
    expires_at: datetime | None = None
    project: str | None = None
    quota_project: str | None = None
    login_key: str | None = None

    def __repr__(self) -> str:
        return f"Token(identity={self.identity!r})"


class _HelperCredential(Struct):
    access_token: str
    token_expiry: datetime | None = None


class _HelperReply(Struct):
    credential: _HelperCredential


class Credentials:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._cache_name = f"token-{store.digest(str(settings.config_dir), settings.config_name)}"
        self._lock = threading.Lock()
        self._token: Token | None = None
        self._next_renewal = clock.now()

    def token(self, rejected: Token | None = None) -> Token:
        """Calls that are rejected together share one renewal, even if the new token is rejected too."""
        with self._lock:
            now = self._clock.now()
            renew = rejected is not None and rejected is self._token and now >= self._next_renewal
            if renew:
                self._next_renewal = now + RENEW_AT_MOST_EVERY
            if renew or self._token is None or self._expiring(self._token):
                token = self._fetch(renew)
                if not re.fullmatch(r"[!-~]+", token.secret):
                    raise CloudError(f"The token of {token.identity} is not an access token.", _LOGIN)
                self._token = token
            return self._token

    def _expiring(self, token: Token) -> bool:
        return token.expires_at is not None and token.expires_at - self._clock.now() < RENEW_BEFORE

    def _fetch(self, renew: bool) -> Token:
        if secret := os.environ.get("CLOUDSDK_AUTH_ACCESS_TOKEN", "").strip():
            return Token(secret, "CLOUDSDK_AUTH_ACCESS_TOKEN")
        if path := self._settings.get("auth/access_token_file"):
            try:
                return Token(Path(path).read_text("utf-8-sig").strip(), f"the token in {path}")
            except (OSError, UnicodeError):
                raise CloudError(f"Cannot read auth/access_token_file, {path}.", _LOGIN) from None
        if any(map(self._settings.get, _IDENTITY_PROPERTIES)):
            return self._from_gcloud(renew)
        store.drop_cached(self._cache_name)
        return self._from_application_default()

    def _from_gcloud(self, renew: bool) -> Token:
        cached = store.read_cached(self._cache_name, Token)
        if cached and not renew and cached.login_key == self._login_key() and not self._expiring(cached):
            return cached
        store.drop_cached(self._cache_name)
        account, impersonated, key_file = map(self._settings.get, _IDENTITY_PROPERTIES)
        identity = impersonated or key_file or account or ""
        if not programs.installed("gcloud"):
            message = f"gcloud is set to act as {identity}, but it is not on PATH."
            raise CloudError(message, "Put gcloud on PATH, or set CLOUDSDK_AUTH_ACCESS_TOKEN.")
        freshness = "--force-auth-refresh" if renew else "--min-expiry=10m"
        reply = programs.ask("gcloud", ["config", "config-helper", freshness], _HelperReply, _LOGIN).credential
        expiry = reply.token_expiry and reply.token_expiry.replace(tzinfo=reply.token_expiry.tzinfo or UTC)
        token = Token(reply.access_token, identity, expiry, login_key=self._login_key())
        if expiry:
            store.write_cached(self._cache_name, token)
        return token

    def _login_key(self) -> str:
        """Changes with the account, impersonation or key file, and with every login and logout."""
        properties = [self._settings.get(name) for name in _IDENTITY_PROPERTIES]
        stamps = []
        for path in (self._settings.config_dir / "credentials.db", properties[-1]):
            with contextlib.suppress(OSError):
                if path:
                    stats = Path(path).stat()
                    stamps.append((stats.st_mtime_ns, stats.st_size))
        return store.digest(properties, stamps)

    def _from_application_default(self) -> Token:
        stored = self._settings.config_dir / "application_default_credentials.json"
        # Elsewhere google-auth would spend seconds looking for a metadata server.
        if not (os.environ.get("GOOGLE_APPLICATION_CREDENTIALS") or stored.exists() or _on_google_cloud()):
            raise CloudError("No Google Cloud credentials were found.", f"{_LOGIN}   (or try --demo)")
        import google.auth
        from google.auth.exceptions import GoogleAuthError
        from google.auth.transport.requests import Request

        try:
            found, project = google.auth.default(["https://www.googleapis.com/auth/cloud-platform"])
            request = Request()
            request.session.verify = self._settings.get("core/custom_ca_certs_file") or True
            found.refresh(request)  # type: ignore[no-untyped-call]
        except GoogleAuthError as error:
            message = f"Application default credentials failed: {error.args[0]}"
            raise CloudError(message, "gcloud auth application-default login") from None
        identity = getattr(found, "service_account_email", None) or "application default credentials"
        expiry = found.expiry and found.expiry.replace(tzinfo=UTC)
        return Token(found.token or "", identity, expiry, project, found.quota_project_id)


def _on_google_cloud() -> bool:
    if os.environ.get("NO_GCE_CHECK") == "true":
        return False
    with contextlib.suppress(OSError):
        if Path("/sys/class/dmi/id/product_name").read_bytes().startswith(b"Google"):
            return True
    return any(name in os.environ for name in ("GCE_METADATA_HOST", "K_SERVICE", "CLOUD_RUN_JOB"))
