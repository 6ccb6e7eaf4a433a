import pytest

from fakecloud.engine import vms

HOME = "us-central1-a"


@pytest.fixture
def trainer(project, cloud):
    """A stopped L4 VM that has run, with a data disk that outlives it."""
    project.set_quota("NVIDIA_L4_GPUS", 4)
    project.disabled_apis.add("cloudbilling")  # the price list is slow to fetch
    vm = project.add_vm("trainer", HOME, "g2-standard-4", disk_gb=100, labels={"team": "vision"})
    project.attach(vm, project.add_disk("data", HOME, 200, "pd-ssd"), "checkpoints")
    vms.run(vm)
    vms.stop(vm)
    cloud.clock.sleep(60)
    return vm


@pytest.fixture
def stranded(project, trainer):
    """Only us-central1-c and us-east4-a have stock."""
    project.set_stock("*", "l4", 0)
    project.set_stock("us-central1-c", "l4", 1)
    project.set_stock("us-east4-a", "l4", 1)
    return trainer


@pytest.fixture
def start(cli):
    return lambda flags="": cli.json(f"start trainer --yes {flags}")
