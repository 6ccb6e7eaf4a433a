import os

# google-auth reads this when it is imported, and would otherwise probe the metadata server.
os.environ["NO_GCE_CHECK"] = "true"

import time

import pytest
from hypothesis import settings

from fakecloud import FakeCloud
from gpuhound import Session
from tests import discovery
from tests.support import NOW, PROJECT, Cli

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def _server():
    with FakeCloud(now=NOW) as server:
        yield server


@pytest.fixture(autouse=True)
def _isolated(_server, monkeypatch, tmp_path_factory):
    """No test sees this machine's gcloud, credentials, settings, cache or time zone, or any other server."""
    for name in list(os.environ):
        if name.startswith(("CLOUDSDK_", "GOOGLE_", "GCLOUD_", "GCE_", "GPUHOUND_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    (home / "work" / ".git").mkdir(parents=True)  # where the search for gpuhound.toml ends
    monkeypatch.chdir(home / "work")
    own = {
        "CLOUDSDK_CONFIG": home / "gcloud",
        "GPUHOUND_HOME": home / "gpuhound",
        "XDG_CONFIG_HOME": home / "config",
        "APPDATA": home / "config",
        "TZ": "UTC",
        "COLUMNS": 80,
        "LINES": 24,
    }
    for name, value in (_server.env() | own).items():
        monkeypatch.setenv(name, str(value))
    if hasattr(time, "tzset"):
        time.tzset()


@pytest.fixture
def cloud(_server):
    """An empty cloud with a frozen clock. Every request that gpuhound sends it is checked against Google's schemas."""
    _server.reset()
    yield _server
    for request in list(_server.requests):
        if "gpuhound" in request.headers.get("user-agent", ""):
            discovery.check_request(request)


@pytest.fixture
def project(cloud, monkeypatch):
    """The default project, with no GPU quota."""
    monkeypatch.setenv("CLOUDSDK_CORE_PROJECT", PROJECT)
    return cloud.add_project(PROJECT)


@pytest.fixture
def session(cloud, project):
    return Session(clock=cloud.clock)


@pytest.fixture
def cli(cloud):
    return Cli(cloud.clock)
