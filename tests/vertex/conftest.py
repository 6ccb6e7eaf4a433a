import pytest

from tests.vertex.jobs import REGION


@pytest.fixture
def check(cli, project, tmp_path):
    """Checks a config file, which stays in `check.path`."""

    def run(text, flags=""):
        run.path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return cli.json(f"check --region {REGION} {flags}", run.path)

    run.path = tmp_path / "config.yaml"
    return run
