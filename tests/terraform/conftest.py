import json

import pytest

from tests.terraform.support import Answer


@pytest.fixture
def check(cli, project):
    def run(document, options=""):
        data = document if isinstance(document, bytes) else json.dumps(document)
        return Answer(cli.json(f"check - {options}", stdin=data))

    return run


@pytest.fixture
def roomy(project):
    for gpu in ("T4", "L4", "A100"):
        project.set_quota(f"NVIDIA_{gpu}_GPUS", 64)
    project.set_family_quota("NVIDIA_H100", 64)
    return project
