import json
import os
import sys

import pytest


@pytest.fixture
def project(project):
    """With quota for L4 and T4 in every region."""
    project.set_quota("NVIDIA_L4_GPUS", 8)
    project.set_quota("NVIDIA_T4_GPUS", 8)
    return project


@pytest.fixture
def workspace(cloud, project, tmp_path, monkeypatch):
    """A `wb` on PATH, whose workspace is another project than gcloud's, in us-east4."""
    described = {"googleProjectId": "wb-lab", "properties": {"terra-default-location": "us-east4"}}
    script = tmp_path / "wb"
    script.write_text(f"#!{sys.executable}\nprint({json.dumps(described)!r})\n")
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    lab = cloud.add_project("wb-lab")
    lab.set_quota("NVIDIA_L4_GPUS", 8)
    return lab
