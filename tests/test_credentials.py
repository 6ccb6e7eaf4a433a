import json
import os
import sqlite3
import stat
import sys
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.support import NOW, needs_gcloud

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in for gcloud is a script")

USER = {"type": "authorized_user", "client_id": "x", "client_secret": "x", "refresh_token": "x"}


class Gcloud:
    """A gcloud that hands out token-1, token-2 and so on, and the configuration beside it."""

    def __init__(self, folder):
        self.config, self.log = Path(os.environ["CLOUDSDK_CONFIG"]), folder / "calls"
        (self.config / "configurations").mkdir(parents=True)
        self.log.touch()
        self.program = folder / "gcloud"
        self.program.write_text(
            f"#!{sys.executable}\nimport json, sys\n"
            f"print(*sys.argv[1:], file=open({str(self.log)!r}, 'a'), flush=True)\n"
            f"token = 'token-%d' % len(open({str(self.log)!r}).readlines())\n"
            f"expiry = '{NOW + timedelta(hours=1):%FT%TZ}'\n"
            "print(json.dumps({'credential': {'access_token': token, 'token_expiry': expiry}}))\n"
        )
        self.program.chmod(0o755)
        self.configure("account = me@example.com")

    def configure(self, core, name="default"):
        (self.config / "configurations" / f"config_{name}").write_text(f"[core]\n{core}\n")

    @property
    def calls(self):
        return self.log.read_text().splitlines()


@pytest.fixture
def gcloud(project, tmp_path, monkeypatch):
    monkeypatch.delenv("CLOUDSDK_AUTH_ACCESS_TOKEN")
    monkeypatch.setenv("PATH", str(tmp_path))
    return Gcloud(tmp_path)


def last_token(cloud):
    return cloud.requests[-1].headers["authorization"].removeprefix("Bearer ")


def cached_tokens():
    return list(Path(os.environ["GPUHOUND_HOME"]).rglob("token-*"))


def test_gcloud_is_started_once_and_its_token_kept_private(cli, cloud, gcloud):
    results = [cli("find t4 --verbose") for _ in range(2)]
    assert (len(gcloud.calls), last_token(cloud)) == (1, "token-1")
    assert [stat.S_IMODE(path.stat().st_mode) for path in cached_tokens()] == [0o600]
    assert "as me@example.com" in results[1].err
    assert "token-1" not in results[0].text


@pytest.mark.parametrize("change", ["account", "configuration", "impersonation", "login", "expiry"])
def test_a_change_of_identity_takes_effect_at_once(cli, cloud, gcloud, monkeypatch, change):
    cli("find t4")
    match change:
        case "account":
            gcloud.configure("account = other@example.com")
        case "configuration":
            gcloud.configure("account = me@example.com", "work")
            (gcloud.config / "active_config").write_text("work\n")
        case "impersonation":
            monkeypatch.setenv("CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT", "robot@example.com")
        case "login":
            (gcloud.config / "credentials.db").write_text("changed")
        case "expiry":
            cloud.clock.sleep(58 * 60)
    cli("find t4")
    assert last_token(cloud) != "token-1"


def test_a_logout_takes_effect_at_once(cli, gcloud):
    cli("find t4")
    gcloud.configure("")
    result = cli.json("find t4")
    assert (result.status, cached_tokens()) == (4, [])
    assert "gcloud auth login" in result.json["error"]["remedy"]


def test_a_rejected_token_is_renewed_once_for_the_whole_wave(cli, cloud, gcloud):
    cloud.tokens = {"token-2"}
    assert cli("find t4").status == 1
    assert [call.split()[2] for call in gcloud.calls] == ["--min-expiry=10m", "--force-auth-refresh"]


def test_a_token_that_stays_rejected_is_not_renewed_for_ever(cli, cloud, gcloud):
    cloud.tokens = set()
    result = cli("find t4")
    assert (result.status, len(gcloud.calls)) == (4, 2)
    assert "me@example.com" in result.text


def test_a_failed_login_is_an_error_and_no_switch_of_identity(cli, cloud, gcloud):
    (gcloud.config / "application_default_credentials.json").write_text("{}")
    gcloud.program.write_text("#!/bin/sh\necho token-out; echo 'Reauthentication failed.' >&2; exit 1\n")
    result = cli("find t4")
    assert (result.status, cloud.requests) == (4, [])
    assert "Reauthentication failed" in result.text
    assert "token-out" not in result.text


def test_a_token_from_the_environment_wins_and_is_never_stored(cli, cloud, gcloud, monkeypatch):
    monkeypatch.setenv("CLOUDSDK_AUTH_ACCESS_TOKEN", "from-env\n")
    cli("find t4")
    assert (last_token(cloud), gcloud.calls, cached_tokens()) == ("from-env", [], [])


def test_application_default_credentials_bring_their_own_project(cli, cloud, gcloud, tmp_path, monkeypatch):
    from cryptography.hazmat.primitives import serialization as pem
    from cryptography.hazmat.primitives.asymmetric import rsa

    class Issuer(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"access_token": "from-key", "expires_in": 86400000}')

    key = rsa.generate_private_key(65537, 2048).private_bytes(
        pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()
    )
    with HTTPServer(("127.0.0.1", 0), Issuer) as issuer:
        threading.Thread(target=issuer.handle_request, daemon=True).start()
        made_up = {"type": "service_account", "project_id": "acme-ml", "client_email": "robot@example.com"}
        made_up |= {"private_key": key.decode(), "token_uri": f"http://127.0.0.1:{issuer.server_port}/"}
        (tmp_path / "key.json").write_text(json.dumps(made_up))
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
        monkeypatch.delenv("CLOUDSDK_CORE_PROJECT")
        gcloud.configure("")
        assert cli.json("find t4").json["project"] == "acme-ml"
    assert last_token(cloud) == "from-key"


def test_the_project_comes_from_the_flag_the_variable_gcloud_and_google_cloud_project(cli, cloud, gcloud, monkeypatch):
    for name in ("flag", "configured", "generic"):
        cloud.add_project(name)
    gcloud.configure("account = me@example.com\nproject = configured")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "generic")
    seen = [cli.json("types --project flag").json["project"], cli.json("types").json["project"]]
    monkeypatch.delenv("CLOUDSDK_CORE_PROJECT")
    seen.append(cli.json("types").json["project"])
    gcloud.configure("account = me@example.com")
    seen.append(cli.json("types").json["project"])
    assert seen == ["flag", "acme-ml", "configured", "generic"]
    monkeypatch.delenv("GOOGLE_CLOUD_PROJECT")
    assert "gcloud config set project" in cli("types").text


@needs_gcloud
def test_real_gcloud_hands_over_its_stored_login(cli, cloud, project, monkeypatch):
    """The login is made up, and its token is stored as fresh so that gcloud has nothing to ask Google."""
    config = Path(os.environ["CLOUDSDK_CONFIG"])
    config.mkdir()
    login = USER | {"token_uri": f"{cloud.url}/token"}
    with sqlite3.connect(config / "credentials.db") as store:
        store.execute("CREATE TABLE credentials (account_id TEXT PRIMARY KEY, value BLOB)")
        store.execute("INSERT INTO credentials VALUES ('me@example.com', ?)", [json.dumps(login)])
    with sqlite3.connect(config / "access_tokens.db") as store:
        columns = (
            "account_id TEXT PRIMARY KEY, access_token TEXT, token_expiry TIMESTAMP, rapt_token TEXT, id_token TEXT"
        )
        store.execute(f"CREATE TABLE access_tokens ({columns})")
        store.execute(
            "INSERT INTO access_tokens VALUES ('me@example.com', 'stored', '2099-01-01 00:00:00', NULL, NULL)"
        )
    monkeypatch.delenv("CLOUDSDK_AUTH_ACCESS_TOKEN")
    monkeypatch.setenv("CLOUDSDK_CORE_ACCOUNT", "me@example.com")
    monkeypatch.setenv("CLOUDSDK_AUTH_TOKEN_HOST", f"{cloud.url}/token")
    assert cli("find t4").status == 1
    monkeypatch.setenv("PATH", "")
    assert (cli("find t4").status, last_token(cloud)) == (1, "stored")


@needs_gcloud
def test_real_gcloud_impersonates_on_top_of_a_given_token(cli, cloud, project, monkeypatch):
    monkeypatch.setenv("CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT", "robot@example.com")
    assert (cli("types").status, last_token(cloud)) == (0, "token-of-robot@example.com")
    assert cloud.requests[0].headers["authorization"] == "Bearer fakecloud-token"


def test_impersonation_follows_the_given_token_and_never_falls_back_on_it(cli, cloud, gcloud, monkeypatch):
    monkeypatch.setenv("CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT", "robot@example.com")
    seen = []
    for given in ("mine", "mine", "theirs"):
        monkeypatch.setenv("CLOUDSDK_AUTH_ACCESS_TOKEN", given)
        cli("quota requests")
        seen.append(last_token(cloud))
    assert seen == ["token-1", "token-1", "token-2"]
    monkeypatch.setenv("CLOUDSDK_AUTH_ACCESS_TOKEN", "new")
    gcloud.program.unlink()
    assert (cli("quota requests").status, len(cloud.requests)) == (4, 3)


def test_the_installations_properties_lie_under_the_configuration(cli, cloud, gcloud, tmp_path, monkeypatch):
    root = tmp_path / "sdk"
    for folder in ("bin", ".install"):
        (root / folder).mkdir(parents=True)
    gcloud.program.symlink_to(gcloud.program.rename(root / "bin/gcloud"))
    (root / "properties").write_text("[core]\nproject = installed\naccount = admin@example.com\n")
    cloud.add_project("installed")
    monkeypatch.delenv("CLOUDSDK_CORE_PROJECT")
    result = cli.json("quota requests --verbose")
    assert (result.json["project"], "as me@example.com" in result.err) == ("installed", True)


@pytest.mark.parametrize("kind", ["login", "key file", "application default"])
def test_no_token_goes_to_another_universe(cli, cloud, gcloud, tmp_path, monkeypatch, kind):
    login = json.dumps(USER | {"universe_domain": "sovereign.example"})
    (tmp_path / "key.json").write_text(login)
    if kind == "login":
        with sqlite3.connect(gcloud.config / "credentials.db") as store:
            store.execute("CREATE TABLE credentials (account_id TEXT PRIMARY KEY, value BLOB)")
            store.execute("INSERT INTO credentials VALUES ('me@example.com', ?)", [login])
    elif kind == "key file":
        monkeypatch.setenv("CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", str(tmp_path / "key.json"))
    else:
        gcloud.configure("universe_domain = sovereign.example")
        (tmp_path / "key.json").write_text(json.dumps(USER))
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
        monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "acme-ml")
        monkeypatch.setattr("google.oauth2.credentials.Credentials.refresh", lambda *_: pytest.fail("refreshed"))
    result = cli("types")
    assert (result.status, cloud.requests, "sovereign.example" in result.text) == (4, [], True)


def test_a_users_application_default_login_names_a_quota_project_except_to_compute(cli, cloud, gcloud, monkeypatch):
    def refresh(self, request):
        self.token = "from-adc"

    gcloud.configure("")
    (gcloud.config / "application_default_credentials.json").write_text(json.dumps(USER))
    monkeypatch.setattr("google.oauth2.credentials.Credentials.refresh", refresh)
    cloud.user_adc_tokens.add("from-adc")
    assert cli("find h100 --all-projects").status == 1
    assert {request.status for request in cloud.requests} <= {200, 404}
    for request in cloud.requests:
        assert ("x-goog-user-project" in request.headers) != request.name.startswith("compute."), request.name


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"CONTEXT_AWARE_USE_CLIENT_CERTIFICATE": "True"}, "device certificate"),
        ({"CORE_UNIVERSE_DOMAIN": "a/b"}, "core/universe_domain"),
        ({"PROXY_ADDRESS": "127.0.0.1"}, "partly set"),
        ({"PROXY_TYPE": "http_no_tunnel", "PROXY_ADDRESS": "127.0.0.1", "PROXY_PORT": "1"}, "proxy/type"),
        ({"PROXY_TYPE": "http", "PROXY_ADDRESS": "127.0.0.1", "PROXY_PORT": "eighty"}, "proxy/port"),
        ({"PROXY_TYPE": "http", "PROXY_ADDRESS": "http://127.0.0.1", "PROXY_PORT": "1"}, "proxy/address"),
    ],
)
def test_a_setting_that_cannot_be_followed_is_refused_before_any_call(cli, cloud, gcloud, monkeypatch, settings, named):
    for name, value in settings.items():
        monkeypatch.setenv(f"CLOUDSDK_{name}", value)
    result = cli("types")
    assert (result.status in (2, 4), cloud.requests, named in result.text) == (True, [], True)
    assert cli("types --demo").status == 0
