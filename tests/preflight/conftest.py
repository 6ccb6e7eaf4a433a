import pytest

from tests.preflight.helpers import CREATE


@pytest.fixture(autouse=True)
def _ample_quota(project):
    project.set_quota("NVIDIA_L4_GPUS", 100)
    project.set_family_quota("NVIDIA_H100", 100)


@pytest.fixture
def check(cli):
    """Checks the create of one L4 VM. A later flag replaces an earlier one."""
    return lambda flags="": cli.json(f"check -- {CREATE} {flags}")


@pytest.fixture
def launch(cli):
    return lambda flags="", where="--region us-central1": cli.json(f"launch vm --gpu l4 {where} --yes {flags}")


@pytest.fixture
def host(cloud, project):
    """A Shared VPC host in which the caller has no role. Neither project has a network yet."""
    host = cloud.add_project("net-host")
    host.denied_permissions, project.shared_vpc_host = {"*"}, host.id
    host.default_network = project.default_network = False
    return host
