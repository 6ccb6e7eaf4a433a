import pytest


@pytest.fixture
def l4(project):
    """Room for L4 VMs in us-central1 (a, b, c), us-east4 (a, c) and us-west1 (a, b), in that order."""
    for region, limit in (("us-central1", 8), ("us-east4", 6), ("us-west1", 4)):
        project.set_quota("NVIDIA_L4_GPUS", limit, region)
    return project


@pytest.fixture
def launch(cli):
    return lambda flags="", gpu="l4", where="--region us-*": cli.json(f"launch vm --gpu {gpu} {where} --yes {flags}")


@pytest.fixture
def zone_by_zone(cloud):
    """The caller may not read regional operations, so no region is asked at once."""
    cloud.fail("compute.regionOperations.*", "permission")
