"""How a create is decided."""

import uuid

import pytest

ZONE = "zones/us-central1-a"
SPOT = {"provisioningModel": "SPOT"}
FLEX = {
    "scheduling": {
        "provisioningModel": "FLEX_START",
        "maxRunDuration": {"seconds": "3600"},
        "instanceTerminationAction": "STOP",
    },
    "params": {"requestValidForDuration": {"seconds": "600"}},
}


def test_usage_follows_the_vm(api):
    metrics = ("NVIDIA_L4_GPUS", "INSTANCES", "IN_USE_ADDRESSES", "SSD_TOTAL_GB", "CPUS")
    assert api.create("a") == "ok"
    assert [api.usage(metric) for metric in metrics] == [1, 1, 1, 50, 0]
    assert api.outcome("POST", f"{ZONE}/instances/a/stop") == "ok"
    assert [api.usage(metric) for metric in metrics] == [0, 1, 0, 50, 0]
    assert api.outcome("POST", f"{ZONE}/instances/a/start") == "ok"
    assert api.get(f"{ZONE}/instances/a")["status"] == "RUNNING"
    assert api.outcome("DELETE", f"{ZONE}/instances/a") == "ok"
    assert not any(api.usage(metric) for metric in metrics)


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        (
            {"machine": "a3-highgpu-8g"},
            "Quota 'GPUS_PER_GPU_FAMILY' exceeded.  Limit: 0.0 in region us-central1.",
        ),
        ({"machine": "g2-standard-96"}, "Quota 'NVIDIA_L4_GPUS' exceeded"),
        ({"machine": "a3-highgpu-1g"}, "does not have enough resources"),
        ({"machine": "a4-highgpu-8g", "zone": "us-central1-b"}, "does not support provisioning model"),
        ({"machine": "a4-highgpu-8g"}, "does not exist in zone"),
        ({"machine": "n1-standard-64", "t4": 1}, "at most 48 vCPUs"),
        ({"machine": "n1-standard-4", "t4": 3}, "must be one of"),
        ({"machine": "n2-standard-4", "t4": 1}, "not compatible"),
        ({"scheduling": {"onHostMaintenance": "MIGRATE"}}, "do not support live migration"),
        ({"scheduling": {"maxRunDuration": {"seconds": "600"}}}, "termination action is required"),
        (
            {"disks": [{"boot": True, "initializeParams": {"diskType": f"{ZONE}/diskTypes/pd-standard"}}]},
            "cannot be used",
        ),
        ({"networkInterfaces": [{"subnetwork": "regions/us-east1/subnetworks/default"}]}, "same region"),
        ({"named": "nothing"}, "do not exist"),
    ],
)
def test_refusals(api, project, fields, text):
    assert text in api.create("a", **fields)
    assert not project.vms


def test_empty_values_count_as_unset(api):
    empty = {"provisioningModel": "", "onHostMaintenance": "", "nodeAffinities": [None]}
    assert "do not support live migration" in api.create("a", scheduling=empty)
    assert api.create("a", scheduling=empty | {"preemptible": True}) == "ok"
    scheduling = api.get(f"{ZONE}/instances/a")["scheduling"]
    assert scheduling["onHostMaintenance"] == "TERMINATE" and "nodeAffinities" not in scheduling


def test_the_global_cap_and_the_location_policy(api, project):
    project.set_quota("GPUS_ALL_REGIONS", 0)
    assert api.create("a").endswith("Limit: 0.0 globally.")
    project.denied_locations.add("us-central1")
    assert "gcp.resourceLocations" in api.create("a")


def test_spot_falls_back_only_where_there_is_no_spot_quota(api, project):
    assert api.create("a", scheduling=SPOT) == "ok"
    assert api.usage("NVIDIA_L4_GPUS") == 1
    project.set_quota("PREEMPTIBLE_NVIDIA_L4_GPUS", 1)
    assert api.create("b", scheduling=SPOT) == "ok"
    assert "PREEMPTIBLE_NVIDIA_L4_GPUS" in api.create("c", scheduling=SPOT)


@pytest.mark.parametrize(("hints", "zones"), [(True, "us-central1-c"), (False, "")])
def test_a_stockout_names_the_zones_that_have_stock(api, project, hints, zones):
    project.hints = hints
    project.set_stock("us-central1-a", "nvidia-l4", 1)
    project.set_stock("us-central1-b", "nvidia-l4", 0)
    assert api.create("a") == "ok"
    assert "enough resources" in api.create("b")
    assert api.operation["error"]["errors"][0]["errorDetails"][1]["errorInfo"]["metadatas"]["zonesAvailable"] == zones


def test_a_request_id_acts_once_and_finds_its_operation(api, cloud, project):
    cloud.operation_seconds, cloud.list_pending, request_id = 30, False, str(uuid.uuid4())
    first, second = (api.call("POST", f"{ZONE}/instances", api.vm("a"), requestId=request_id) for _ in range(2))
    assert first == second and len(project.vms) == 1
    assert not api.listed("instances")
    assert "already exists" in api.create("a")
    cloud.clock.sleep(30)
    (found,) = api.get(f"{ZONE}/operations", filter=f'clientOperationId = "{request_id}"')["items"]
    assert found["status"] == "DONE" and api.listed("instances")


def test_bulk_gives_the_least_count_or_nothing(api, project):
    properties = api.vm("") | {"machineType": "g2-standard-4"}
    body = {"count": "5", "namePattern": "vm-##", "instanceProperties": properties}
    assert "Quota" in api.outcome("POST", f"{ZONE}/instances/bulkInsert", body)
    assert not project.vms and api.usage("NVIDIA_L4_GPUS") == 0
    assert api.outcome("POST", f"{ZONE}/instances/bulkInsert", body | {"minCount": "2"}) == "ok"
    assert [(vm.name, vm.status) for vm in project.vms] == [(f"vm-0{n}", "RUNNING") for n in (1, 2, 3, 4)]


def test_a_template_gives_what_the_request_does_not(api, project):
    project.add_template("t", api.vm("") | {"machineType": "g2-standard-8"})
    template = "global/instanceTemplates/t"
    assert api.outcome("POST", f"{ZONE}/instances", {"name": "a"}, sourceInstanceTemplate=template) == "ok"
    assert project.vms["a"].machine_type == "g2-standard-8"


def test_flex_start_waits_for_stock_and_stops_on_time(api, cloud, project):
    project.set_stock("*", "l4", 0)
    api.call("POST", f"{ZONE}/instances", api.vm("a", **FLEX))
    cloud.clock.sleep(300)
    assert api.get(f"{ZONE}/instances/a")["status"] == "PENDING"
    project.set_stock("*", "l4", 1)
    cloud.clock.sleep(60)
    assert project.vms["a"].status == "RUNNING"
    cloud.clock.sleep(3600)
    assert project.vms["a"].status == "TERMINATED"


def test_flex_start_ends_by_withdrawal_or_at_the_deadline(api, cloud, project):
    project.set_quota("NVIDIA_L4_GPUS", 0)
    names = [api.call("POST", f"{ZONE}/instances", api.vm(name, **FLEX))["name"] for name in "ab"]
    assert api.outcome("DELETE", f"{ZONE}/instances/a") == "ok"
    cloud.clock.sleep(600)
    codes = [api.get(f"{ZONE}/operations/{name}")["error"]["errors"][0]["code"] for name in names]
    assert codes == ["OPERATION_CANCELED_BY_USER", "QUOTA_EXCEEDED"] and not project.vms
