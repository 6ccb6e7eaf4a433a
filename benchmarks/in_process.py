"""fakecloud in this process, on a frozen clock, for benchmarks that count and do not time."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from unittest import mock

from fakecloud import FakeCloud

NOW = datetime(2027, 1, 4, 12, tzinfo=UTC)


@contextlib.contextmanager
def frozen_cloud() -> Iterator[FakeCloud]:
    """While it is entered, gpuhound sees no other server, and none of this machine's settings."""
    with FakeCloud(now=NOW) as cloud, tempfile.TemporaryDirectory() as home:
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("CLOUDSDK_", "GOOGLE_"))}
        own = {"CLOUDSDK_CONFIG": f"{home}/gcloud", "GPUHOUND_HOME": home}
        with mock.patch.dict(os.environ, kept | cloud.env() | own, clear=True):
            yield cloud
