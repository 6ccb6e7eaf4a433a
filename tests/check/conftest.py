import pytest

from tests.check.inputs import REGION, saved


@pytest.fixture
def check(cli, project, tmp_path):
    """Checks a job, which stays in `check.path`."""

    def run(content=None, flags=""):
        if content is not None:
            saved(tmp_path, content)
        return cli.json(f"check --location {REGION} {flags}", run.path)

    run.path = tmp_path / "job.json"
    return run


@pytest.fixture
def submit(cli, cloud, project, tmp_path):
    """Submits a job, and lets Batch act on it."""

    def run(content, flags="--yes", name="train"):
        result = cli.json(f"submit {name} --location {REGION} {flags}", "--config", saved(tmp_path, content))
        cloud.clock.sleep(1)
        return result

    return run
