"""Google's own clients read from the stand-in and create through it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import discovery


@pytest.fixture
def connect(cloud, monkeypatch):
    from google.oauth2.credentials import Credentials

    for name, value in cloud.env().items():
        monkeypatch.setenv(name, value)

    def connect(client):
        credentials = Credentials("made-up", quota_project_id="acme")
        return client(transport="rest", credentials=credentials, client_options={"api_endpoint": cloud.url})

    return connect


def test_the_compute_client(connect, api, project):
    from google.cloud import compute_v1 as compute

    assert len(list(connect(compute.RegionsClient).list(project="acme"))) == 43
    where, instances = {"project": "acme", "zone": "us-central1-a"}, connect(compute.InstancesClient)
    vm = compute.Instance.from_json(json.dumps(api.vm("a")))
    # The plain insert() returns a future that polls Google itself, whatever the endpoint.
    operation = instances.insert_unary(**where, instance_resource=vm)
    done = connect(compute.ZoneOperationsClient).wait(**where, operation=operation.name)
    assert done.status == compute.Operation.Status.DONE and not done.error.errors
    (found,) = (vm for _, scope in instances.aggregated_list(project="acme") for vm in scope.instances)
    assert found.guest_accelerators[0].accelerator_count == 1


def test_the_quotas_client(connect, project):
    from google.cloud import cloudquotas_v1 as quotas

    client, parent = connect(quotas.CloudQuotasClient), "projects/acme/locations/global"
    quota = "NVIDIA-L4-GPUS-per-project-region"
    info = client.get_quota_info(name=f"{parent}/services/compute.googleapis.com/quotaInfos/{quota}")
    assert info.dimensions_infos[0].details.value == 4
    preference = quotas.QuotaPreference(
        service="compute.googleapis.com",
        quota_id=quota,
        dimensions={"region": "us-east4"},
        quota_config={"preferred_value": 8},
        contact_email="me@example.com",
    )
    assert client.create_quota_preference(parent=parent, quota_preference=preference).reconciling


def test_the_batch_client(connect, project):
    from google.cloud import batch_v1 as batch

    job = batch.Job(
        task_groups=[{"task_spec": {"runnables": [{"script": {"text": "true"}}]}, "task_count": 3}],
        allocation_policy={"instances": [{"policy": {"machine_type": "g2-standard-4", "provisioning_model": "SPOT"}}]},
    )
    client = connect(batch.BatchServiceClient)
    made = client.create_job(parent="projects/acme/locations/us-central1", job=job, job_id="j")
    assert client.get_job(name=made.name).status.state == batch.JobStatus.State.RUNNING
    assert [vm.model for vm in project.vms] == ["SPOT", "SPOT"]


def test_the_billing_client(connect):
    from google.cloud import billing_v1 as billing

    skus = connect(billing.CloudCatalogClient).list_skus({"parent": "services/6F81-5844-456A", "page_size": 10})
    assert next(iter(skus)).pricing_info[0].pricing_expression.tiered_rates


@pytest.fixture
def gcloud(cloud, tmp_path):
    if not shutil.which("gcloud"):
        pytest.skip("gcloud is not installed")
    env = os.environ | cloud.env() | {"CLOUDSDK_CONFIG": str(tmp_path), "CLOUDSDK_CORE_PROJECT": "acme"}

    def gcloud(command):
        words = [shutil.which("gcloud"), "--quiet", "--format=json", *command.split()]
        done = subprocess.run(words, env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return gcloud


def test_gcloud(gcloud, cloud, project):
    shape = "--zone us-central1-a --machine-type g2-standard-4"
    project.add_reservation("r", "us-central1-a", "g2-standard-4")
    (vm,) = gcloud(f"compute instances create a {shape} --maintenance-policy TERMINATE")
    assert vm["status"] == "RUNNING" and project.vms["a"].reservation == "r"
    bulk = gcloud(f"compute instances bulk create --predefined-names b,c {shape} --on-host-maintenance TERMINATE")
    assert bulk["createdInstanceCount"] == 2
    for request in cloud.requests:
        discovery.check_request(request)
    rows = {region["name"]: region["quotas"] for region in gcloud("compute regions list")}
    assert {"metric": "NVIDIA_L4_GPUS", "limit": 4, "usage": 3} in rows["us-central1"]


def test_gcloud_in_an_organization(gcloud, cloud, project):
    host = cloud.add_project("host")
    host.default_network, project.shared_vpc_host = False, "host"
    subnet, account = host.add_subnet("lab", "us-central1", "vpc"), project.add_account("lab")
    project.add_disk("data", "us-central1-a")
    project.set_policy("compute.requireShieldedVm")
    project.set_policy("compute.vmExternalIpAccess")
    rules = gcloud("org-policies describe compute.vmExternalIpAccess --effective --project acme")["spec"]["rules"]
    assert rules == [{"denyAll": True}]
    (usable,) = gcloud("compute networks subnets list-usable --project host")
    assert usable["subnetwork"].endswith(subnet.path)
    (vm,) = gcloud(
        f"compute instances create a --zone us-central1-a --subnet {subnet.path} --no-address --shielded-secure-boot "
        f"--service-account {account} --disk name=data --create-disk name=scratch,size=20"
    )
    assert [disk["source"].rpartition("/")[2] for disk in vm["disks"]] == ["a", "data", "scratch"]


def test_the_command_prints_what_to_export():
    command = [sys.executable, "-m", "fakecloud", "--scenario", "many", "--projects", "3"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True) as server:
        try:
            exported = {}
            while (line := server.stdout.readline()).startswith("export"):
                exported.update([shlex.split(line)[1].split("=", 1)])
            assert exported["CLOUDSDK_CORE_PROJECT"] == "team-0000"
            assert not any(Path(exported["CLOUDSDK_CONFIG"]).iterdir())
        finally:
            server.terminate()
