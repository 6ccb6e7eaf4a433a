"""The largest VM that each rule allows, and the smallest that it refuses."""

import json

import pytest

from gpuhound.model.hardware import architecture_of
from gpuhound.model.hardware_table import IMAGES, SERIES
from tests.support import T4

ZONE = "us-central1-a"
CREATE = f"check -- gcloud compute instances create vm --zone={ZONE} --maintenance-policy=TERMINATE"
V100 = "nvidia-tesla-v100"


def refused(result):
    return any(each["severity"] == "error" for each in result.findings("invalid-shape"))


@pytest.mark.parametrize(
    ("gpu", "count", "vcpus", "memory_gb"), [(T4, 1, 48, 312), (T4, 2, 48, 312), (V100, 1, 12, 78), (V100, 2, 24, 156)]
)
def test_an_n1_machine_is_limited_in_vcpus_and_in_memory_by_its_gpus(cli, project, gpu, count, vcpus, memory_gb):
    def is_refused(vcpus, memory_mb):
        machine = f"custom-{vcpus}-{memory_mb}-ext"
        return refused(cli.json(f"{CREATE} --machine-type={machine} --accelerator=type={gpu},count={count}"))

    assert not is_refused(vcpus, memory_gb * 1024)
    assert is_refused(vcpus, memory_gb * 1024 + 256)
    assert is_refused(vcpus + 2, memory_gb * 1024)


@pytest.mark.parametrize(("count", "sold"), [(1, True), (2, True), (3, False), (4, True), (8, False)])
def test_gpus_come_only_in_certain_counts(cli, project, count, sold):
    result = cli.json(f"{CREATE} --machine-type=n1-standard-8 --accelerator=type={T4},count={count}")
    assert refused(result) is not sold


@pytest.mark.parametrize(("machine", "most"), [("g2-standard-8", 1), ("g2-standard-24", 2), ("g2-standard-48", 4)])
def test_a_g2_machine_takes_one_local_ssd_for_each_gpu(cli, project, machine, most):
    lines = (f"{CREATE} --machine-type={machine}{' --local-ssd=interface=NVME' * count}" for count in (most, most + 1))
    assert [refused(cli.json(line)) for line in lines] == [False, True]


@pytest.mark.parametrize(
    ("group", "cpu_milli", "memory_mib", "vms"),
    [
        ({"taskCount": 20}, 100, 100, 1),
        ({"taskCount": 21}, 100, 100, 2),
        ({"taskCount": 200}, 100, 100, 10),
        ({"taskCount": 8}, 1000, 100, 1),
        ({"taskCount": 9}, 1000, 100, 2),
        ({"taskCount": 2}, 100, 16384, 1),
        ({"taskCount": 2}, 100, 16385, 2),
        ({"taskCount": 7, "taskCountPerNode": 3}, 100, 100, 3),
        ({"taskCount": 200, "parallelism": 21}, 100, 100, 2),
        ({"taskCount": 200, "schedulingPolicy": "IN_ORDER"}, 8000, 100, 1),
        ({"taskCount": 5001, "taskCountPerNode": 1}, 100, 100, 5000),
    ],
)
def test_how_many_vms_a_batch_job_runs_on(cli, project, tmp_path, group, cpu_milli, memory_mib, vms):
    task = {
        "runnables": [{"script": {"text": "nvidia-smi"}}],
        "computeResource": {"cpuMilli": cpu_milli, "memoryMib": memory_mib},
    }
    instance = {"policy": {"machineType": "g2-standard-8"}, "installGpuDrivers": True}
    job = {"taskGroups": [group | {"taskSpec": task}], "allocationPolicy": {"instances": [instance]}}
    (path := tmp_path / "job.json").write_text(json.dumps(job))
    assert cli.json("check --location us-central1", path).json["vms"] == vms


@pytest.mark.parametrize("series", SERIES, ids=lambda series: series.name)
def test_a_series_own_image_is_of_its_architecture(series):
    assert ("arm64" in IMAGES[series.image]) == (architecture_of(series.machines) == "ARM64")
