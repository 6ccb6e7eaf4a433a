"""An access token for the identity that gcloud would use."""

import contextlib
import os
import re
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from msgspec import Struct

from gpuhound.cloud.client import programs, store
from gpuhound.cloud.client.settings import DEFAULT_UNIVERSE, Settings
from gpuhound.model.errors import CloudError
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.times import Clock

RENEW_BEFORE = timedelta(minutes=3)
RENEW_AT_MOST_EVERY = timedelta(seconds=20)
_LOGIN = gcloud("auth login", project=None)
_TOKEN_VARIABLE = "CLOUDSDK_AUTH_ACCESS_TOKEN"
_IMPERSONATION = "auth/impersonate_service_account"
_IDENTITY_PROPERTIES = ("core/account", _IMPERSONATION, "auth/credential_file_override")


class Token(Struct, frozen=True):
    secret: str
    identity: str
    expires_at: datetime | None = None
    project: str | None = None
    quota_project: str | None = None
    needs_quota_project: bool = False
    """A user's application default credentials belong to no project."""
    login_key: str | None = None
    renewal: str = ""
    """What to do if Google rejects it, where that is not to log in."""

    def __repr__(self) -> str:
        return f"Token(identity={self.identity!r})"


class _HelperCredential(Struct):
    access_token: str
    token_expiry: datetime | None = None


class _HelperReply(Struct):
    credential: _HelperCredential


class _KeyFile(Struct):
    universe_domain: str = DEFAULT_UNIVERSE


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
        if self._settings.is_on("context_aware/use_client_certificate"):
            message = "gcloud is set to show Google a device certificate, which gpuhound cannot do."
            advice = (
                "If your organization lets you do without, set CLOUDSDK_CONTEXT_AWARE_USE_CLIENT_CERTIFICATE=false."
            )
            raise CloudError(message, advice)
        given = self._given()
        if given and not self._settings.get(_IMPERSONATION):
            return given
        if any(map(self._settings.get, _IDENTITY_PROPERTIES)):
            return self._from_gcloud(renew, given)
        store.drop_cached(self._cache_name)
        return self._from_application_default()

    def _given(self) -> Token | None:
        """A token that the user got elsewhere."""
        if secret := os.environ.get(_TOKEN_VARIABLE, "").strip():
            return Token(secret, _TOKEN_VARIABLE, renewal=f"Renew or unset {_TOKEN_VARIABLE}.")
        if not (path := self._settings.get("auth/access_token_file")):
            return None
        try:
            secret = Path(path).read_text("utf-8-sig").strip()
        except (OSError, UnicodeError):
            raise CloudError(f"Cannot read auth/access_token_file, {path}.", _LOGIN) from None
        return Token(secret, f"the token in {path}", renewal=f"Renew the token in {path}.")

    def _from_gcloud(self, renew: bool, given: Token | None) -> Token:
        """gcloud impersonates on top of a given token too."""
        cached = store.read_cached(self._cache_name, Token)
        if cached and not renew and cached.login_key == self._login_key(given) and not self._expiring(cached):
            return cached
        store.drop_cached(self._cache_name)
        account, impersonated, key_file = map(self._settings.get, _IDENTITY_PROPERTIES)
        identity = (impersonated or "").rpartition(",")[2].strip() or key_file or account or ""
        if not programs.installed("gcloud"):
            message = f"gcloud is set to act as {identity}, but it is not on PATH."
            otherwise = f"unset {_IMPERSONATION}" if impersonated else f"set {_TOKEN_VARIABLE}"
            raise CloudError(message, f"Put gcloud on PATH, or {otherwise}.")
        if not given:
            self._require_universe(key_file or account or "", self._login_universe(account, key_file))
        freshness = "--force-auth-refresh" if renew else "--min-expiry=10m"
        advice = given.renewal if given else _LOGIN
        reply = programs.ask("gcloud", ["config", "config-helper", freshness], _HelperReply, advice).credential
        expiry = reply.token_expiry and reply.token_expiry.replace(tzinfo=reply.token_expiry.tzinfo or UTC)
        token = Token(reply.access_token, identity, expiry, login_key=self._login_key(given))
        if expiry:
            store.write_cached(self._cache_name, token)
        return token

    def _login_universe(self, account: str | None, key_file: str | None) -> str | None:
        """gcloud hands a token over without saying whose universe it is of. None where it has no such login stored."""
        import sqlite3

        with contextlib.suppress(OSError, ValueError, sqlite3.Error):
            if key_file:
                return msgspec.json.decode(Path(key_file).read_bytes(), type=_KeyFile).universe_domain
            logins = (self._settings.config_dir / "credentials.db").resolve().as_uri()
            query = (
                "SELECT json_extract(CAST(value AS TEXT), '$.universe_domain') FROM credentials WHERE account_id = ?"
            )
            with contextlib.closing(sqlite3.connect(f"{logins}?mode=ro", uri=True)) as database:
                for (universe,) in database.execute(query, [account]):
                    return str(universe or DEFAULT_UNIVERSE)
        return None

    def _require_universe(self, whose: str, universe: str | None) -> None:
        if universe not in (None, wanted := self._settings.universe):
            message = f"The credentials of {whose} are for {universe}, but core/universe_domain is {wanted}."
            raise CloudError(
                f"{message} Nothing was sent.", gcloud("config set", "core/universe_domain", universe, project=None)
            )

    def _login_key(self, given: Token | None) -> str:
        """Changes with every setting that decides the identity, and with every login and logout."""
        properties = [self._settings.get(name) for name in _IDENTITY_PROPERTIES]
        stamps = []
        for path in (self._settings.config_dir / "credentials.db", properties[-1]):
            with contextlib.suppress(OSError):
                if path:
                    stats = Path(path).stat()
                    stamps.append((stats.st_mtime_ns, stats.st_size))
        return store.digest(properties, stamps, given and given.secret, self._settings.universe)

    def _from_application_default(self) -> Token:
        stored = self._settings.config_dir / "application_default_credentials.json"
        # Elsewhere google-auth would spend seconds looking for a metadata server.
        if not (os.environ.get("GOOGLE_APPLICATION_CREDENTIALS") or stored.exists() or _on_google_cloud()):
            raise CloudError("No Google Cloud credentials were found.", f"Run `{_LOGIN}`, or try <--demo>.")
        import google.auth
        from google.auth.exceptions import GoogleAuthError
        from google.auth.transport.requests import Request
        from google.oauth2.credentials import Credentials as UserCredentials

        try:
            found, project = google.auth.default(["https://www.googleapis.com/auth/cloud-platform"])
            self._require_universe("the application default login", found.universe_domain)
            request = Request()
            if proxy := self._settings.proxy():
                request.session.proxies, request.session.trust_env = {"http": proxy, "https": proxy}, False
            request.session.verify = self._settings.get("core/custom_ca_certs_file") or True
            found.refresh(request)  # type: ignore[no-untyped-call]
        except GoogleAuthError as error:
            message = f"Application default credentials failed: {error.args[0]}"
            raise CloudError(message, gcloud("auth application-default login", project=None)) from None
        identity = getattr(found, "service_account_email", None) or "application default credentials"
        expiry = found.expiry and found.expiry.replace(tzinfo=UTC)
        is_user = isinstance(found, UserCredentials)
        return Token(found.token or "", identity, expiry, project, found.quota_project_id, needs_quota_project=is_user)


def _on_google_cloud() -> bool:
    if os.environ.get("NO_GCE_CHECK") == "true":
        return False
    with contextlib.suppress(OSError):
        if Path("/sys/class/dmi/id/product_name").read_bytes().startswith(b"Google"):
            return True
    return any(name in os.environ for name in ("GCE_METADATA_HOST", "K_SERVICE", "CLOUD_RUN_JOB"))
