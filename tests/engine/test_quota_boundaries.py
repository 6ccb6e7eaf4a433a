"""Which quota a VM is charged to, and the last unit of it that still fits."""

import pytest

from tests.support import L4, T4

REGION, ZONE = "us-central1", "us-central1-a"
CREATE = f"check -- gcloud compute instances create vm --zone={ZONE} --maintenance-policy=TERMINATE"


def short(result):
    return {each["metric"] for each in result.findings("quota-short") if each["severity"] == "error"}


@pytest.mark.parametrize(
    ("metric", "needed"),
    [
        ("NVIDIA_T4_GPUS", 2),
        ("GPUS_ALL_REGIONS", 2),
        ("CPUS", 8),
        ("CPUS_ALL_REGIONS", 8),
        ("INSTANCES", 1),
        ("IN_USE_ADDRESSES", 1),
        ("SSD_TOTAL_GB", 100),
        ("LOCAL_SSD_TOTAL_GB", 375),
    ],
)
def test_a_limit_that_is_met_exactly_fits_and_one_less_does_not(cli, project, metric, needed):
    line = f"{CREATE} --machine-type=n1-standard-8 --accelerator=type={T4},count=2"
    line += " --boot-disk-type=pd-ssd --boot-disk-size=100GB --local-ssd=interface=NVME"
    project.set_quota("NVIDIA_T4_GPUS", 2)
    project.set_quota(metric, needed)
    assert cli.json(line).json["verdict"] == "fits"
    project.set_quota(metric, needed - 1)
    assert short(cli.json(line)) == {metric}


@pytest.mark.parametrize(("spot_limit", "standard_vms", "spot_vms"), [(0, 1, 1), (8, 2, 0), (32, 2, 3)])
def test_a_running_spot_vm_uses_standard_quota_only_where_spot_has_none(
    cli, project, spot_limit, standard_vms, spot_vms
):
    project.set_quota("GPUS_ALL_REGIONS", 128)
    project.set_family_quota("NVIDIA_H100", 16, REGION)
    project.set_quota("PREEMPTIBLE_NVIDIA_H100_GPUS", spot_limit, REGION)
    project.add_vm("sweep", ZONE, "a3-highgpu-8g", model="SPOT")
    line = f"find h100-80gb --machine-type a3-highgpu-8g --zone {ZONE}"
    room = [cli.json(f"{line} {flag}").option(ZONE)["max_vms"] for flag in ("", "--spot")]
    assert room == [standard_vms, spot_vms]


@pytest.mark.parametrize(
    ("flags", "metric"),
    [
        ("", "NVIDIA_L4_GPUS"),
        ("--provisioning-model=SPOT", "PREEMPTIBLE_NVIDIA_L4_GPUS"),
        ("--max-run-duration=1h --instance-termination-action=DELETE", "NVIDIA_L4_GPUS"),
        ("--max-run-duration=1h --instance-termination-action=STOP --reservation-affinity=none", "NVIDIA_L4_GPUS"),
        (
            "--max-run-duration=1h --instance-termination-action=DELETE --reservation-affinity=none",
            "PREEMPTIBLE_NVIDIA_L4_GPUS",
        ),
    ],
)
def test_only_spot_and_short_lived_vms_are_charged_to_preemptible_quota(cli, project, flags, metric):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    project.set_quota("PREEMPTIBLE_NVIDIA_L4_GPUS", 1)
    assert short(cli.json(f"{CREATE} --machine-type=g2-standard-24 {flags}")) == {metric}


@pytest.mark.parametrize(("status", "vms"), [("RUNNING", 1), ("TERMINATED", 2), ("SUSPENDED", 2)])
def test_a_stopped_vm_holds_no_gpu_quota(cli, project, status, vms):
    project.set_quota("GPUS_ALL_REGIONS", 128)
    project.set_family_quota("NVIDIA_H100", 16, REGION)
    project.add_vm("train", ZONE, "a3-highgpu-8g", status=status)
    assert cli.json(f"find h100-80gb --zone {ZONE}").option(ZONE)["max_vms"] == vms


@pytest.mark.parametrize(
    ("metric", "limit", "needed_again"),
    [
        ("INSTANCES", 1, False),
        ("SSD_TOTAL_GB", 10, False),
        ("NVIDIA_L4_GPUS", 0, True),
        ("GPUS_ALL_REGIONS", 0, True),
        ("IN_USE_ADDRESSES", 0, True),
    ],
)
def test_a_restart_needs_only_the_quota_that_stopping_gave_back(cli, project, metric, limit, needed_again):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    project.add_vm("notebook", ZONE, "g2-standard-4", gpu=L4, gpu_count=1, status="TERMINATED", disk_gb=10)
    project.set_quota(metric, limit)
    assert short(cli.json("why vm notebook")) == ({metric} if needed_again else set())
    assert metric in short(cli.json(f"{CREATE} --machine-type=g2-standard-4"))


def test_each_interface_with_an_external_address_counts(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    nics = ["network=default", "subnet=one", "subnet=two,no-address"]
    for name in ("one", "two"):
        project.add_subnet(name, REGION, network=name)
    line = f"{CREATE} --machine-type=g2-standard-8 --network-interface={' --network-interface='.join(nics)}"
    project.set_quota("IN_USE_ADDRESSES", 2)
    assert cli.json(line).json["verdict"] == "fits"
    project.set_quota("IN_USE_ADDRESSES", 1)
    assert short(cli.json(line)) == {"IN_USE_ADDRESSES"}
