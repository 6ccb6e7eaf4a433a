"""Write the snapshot behind --demo from fakecloud's demo project: python -m scripts.make_demo"""

import os
import tempfile
from datetime import UTC, datetime

from msgspec.structs import replace

from fakecloud import FakeCloud, scenarios
from gpuhound import Session
from gpuhound.api.overview import read_everything
from gpuhound.cloud.snapshot_file import DEMO, save_snapshot


def main() -> None:
    with FakeCloud(now=datetime(2027, 1, 4, 12, tzinfo=UTC)) as cloud, tempfile.TemporaryDirectory() as home:
        os.environ.update(cloud.env(), CLOUDSDK_CONFIG=home, GPUHOUND_HOME=home)
        session = Session(scenarios.demo(cloud).id, prices=True, clock=cloud.clock)
        save_snapshot(replace(read_everything(session.source()), demo=True), DEMO)


if __name__ == "__main__":
    main()
