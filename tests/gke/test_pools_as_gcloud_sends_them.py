"""What is read from a command is what real gcloud sends for it."""

import shlex

import pytest

from gpuhound.dialects import registry
from gpuhound.dialects.interface import Input
from tests.support import needs_gcloud, spawn

pytestmark = needs_gcloud
POOL = "gcloud container node-pools create p --cluster c --location us-central1"
CLUSTER = "gcloud container clusters create c"


def read(command):
    return registry.read(Input(name="command", words=tuple(shlex.split(command)))).items[0]


def request_of(cloud, command):
    """fakecloud makes no nodes, but logs the request."""
    spawn([*shlex.split(command), "--quiet"])
    return next((each for each in cloud.requests if each.method == "POST"), None)


def as_sent(pool, zones):
    config, scaling, upgrade = (pool.get(key, {}) for key in ("config", "autoscaling", "upgradeSettings"))
    affinity, gpus = config.get("reservationAffinity", {}), config.get("accelerators", [{}])[0]
    nvme = config.get("ephemeralStorageLocalSsdConfig", config.get("localNvmeSsdBlockConfig", {}))
    spot = config.get("spot") or config.get("preemptible")
    return {
        "machine": config.get("machineType"),
        "gpus": (gpus.get("acceleratorType"), int(gpus.get("acceleratorCount", 0))),
        "ssds": (nvme.get("localSsdCount", 0), config.get("localSsdCount", 0)),
        "disk": (config.get("diskSizeGb", 100), config.get("diskType")),
        "nodes": (pool["initialNodeCount"], scaling.get("maxNodeCount"), scaling.get("totalMaxNodeCount")),
        "zones": zones,
        "model": "SPOT" if spot else "FLEX_START" if config.get("flexStart") else "STANDARD",
        "queued": pool.get("queuedProvisioning", {}).get("enabled", False),
        "reservation": (affinity.get("values", [None])[0], affinity.get("consumeReservationType") != "NO_RESERVATION"),
        "upgrade": (upgrade["maxSurge"], upgrade.get("maxUnavailable", 0)),
    }


def as_read(workload):
    shape, pool = workload.shape, workload.service
    return {
        "machine": shape.machine_type,
        "gpus": (shape.gpu, shape.gpu_count),
        "ssds": tuple(shape.local_ssds * (shape.local_ssd_interface == kind) for kind in ("NVME", "SCSI")),
        "disk": (workload.disks[0].size_gb, workload.disks[0].type),
        "nodes": (workload.vms, pool.max_nodes, pool.total_max_nodes),
        "zones": sorted(pool.zones),
        "model": workload.model,
        "queued": pool.queued,
        "reservation": (workload.reservation and str(workload.reservation), workload.any_reservation),
        "upgrade": (pool.max_surge, pool.max_unavailable),
    }


@pytest.mark.parametrize(
    "command",
    [
        f"{POOL} --accelerator type=nvidia-l4 --max-nodes 4 --local-ssd-count 2 --preemptible --disk-size 1TB",
        f"{POOL} -m g2-standard-4 --flex-start --enable-queued-provisioning --enable-autoscaling --total-max-nodes 8 "
        "--reservation-affinity none --local-nvme-ssd-block count=1",
        f"{POOL} --machine-type=a3-highgpu-8g --accelerator type=nvidia-h100-80gb,count=8,gpu-driver-version=latest "
        "--num-nodes 2 --node-locations us-central1-b,us-central1-a --reservation-affinity specific "
        "--reservation projects/o/reservations/r --ephemeral-storage-local-ssd count=16 --disk-type pd-ssd "
        "--max-surge-upgrade 0 --max-unavailable-upgrade 1",
        f"{CLUSTER} -z us-central1-a --additional-zones us-central1-b --machine-type n1-standard-8 --spot "
        "--accelerator type=nvidia-tesla-t4,count=2 --enable-autoscaling --min-nodes 0 --max-nodes 4",
    ],
)
def test_the_pool_is_the_one_that_gcloud_sends(cloud, project, command):
    item, request = read(command), request_of(cloud, command)
    holder = request.body.get("nodePool") or request.body["cluster"]
    pool = holder.get("nodePools", [holder])[0]
    assert as_read(item.workload) == as_sent(pool, holder.get("locations", []))
    assert f"/locations/{item.workload.service.location}/clusters" in request.path
    assert "command-invalid" not in {each.code for each in item.findings}


@pytest.mark.parametrize("flags", ["--reservation r", "--reservation-affinity specific", "--max-surge-upgrade 2"])
def test_what_gcloud_refuses_is_an_error(cloud, project, flags):
    assert request_of(cloud, f"{POOL} {flags}") is None
    assert [each.code for each in read(f"{POOL} {flags}").findings] == ["command-invalid"]


def test_gcloud_takes_what_find_emits(cli, cloud, project):
    project.set_quota("NVIDIA_L4_GPUS", 2)
    command = cli("find l4 --flex-start --vms 2 --no-address --emit gke").out
    cloud.requests.clear()
    pool = request_of(cloud, command).body["nodePool"]
    assert as_sent(pool, pool["locations"]) == as_read(read(command).workload)
    assert pool["networkConfig"]["enablePrivateNodes"] and pool["autoscaling"]["totalMaxNodeCount"] == 2
