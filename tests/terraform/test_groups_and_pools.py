"""Managed instance groups, clusters and node pools in a plan."""

import pytest

from tests.terraform.support import CLUSTER, GROUP, POOL, REGIONAL_GROUP, VM, A, B, change, plan

MAIN, SERVE = f"{CLUSTER}.main", f"{REGIONAL_GROUP}.serve"


def alone(check, name, address, *others):
    return check(plan(name, address, *others))[address]


@pytest.mark.parametrize(("limit", "verdict"), [(16, "fits"), (8, "blocked")])
def test_a_group_is_followed_to_its_template(check, project, limit, verdict):
    """GoogleCloudPlatform/llm-pipeline-examples#87"""
    project.set_family_quota("NVIDIA_H100", limit)
    train = alone(check, "groups", f"{GROUP}.train")
    assert (train["verdict"], train["vms"], train["options"][0]["gpu_count"]) == (verdict, 2, 8)
    assert [each["needed"] for each in train.findings("quota-short")] == [16] * (verdict == "blocked")


def test_a_groups_fix_goes_to_its_template(check, roomy):
    remedy = alone(check, "groups", f"{GROUP}.unscheduled").finding("maintenance-policy")["remedy"]
    assert remedy.startswith(
        "In google_compute_region_instance_template.unscheduled, set scheduling.on_host_maintenance"
    )


def test_versions_share_the_group(check, roomy):
    answer = check(plan("groups", f"{GROUP}.canary"))
    found = {address: (each["vms"], each["options"][0]["machine_type"]) for address, each in answer.items()}
    assert found == {
        f"{GROUP}.canary.version[0]": (3, "g2-standard-4"),
        f"{GROUP}.canary.version[1]": (2, "a2-highgpu-1g"),
    }


def test_a_template_outside_the_plan_is_read_and_standby_vms_only_warn(check, project):
    address = f"{GROUP}.existing_template"
    assert alone(check, "groups", address).finding("not-found")["severity"] == "error"
    project.add_template("existing", {"machineType": "g2-standard-4", "scheduling": {"onHostMaintenance": "TERMINATE"}})
    project.set_quota("NVIDIA_L4_GPUS", 2)
    group = alone(check, "groups", address)
    assert (group["verdict"], group.finding("quota-short")["needed"]) == ("fits", 3)


@pytest.mark.parametrize(
    ("limit", "verdict", "code"), [(3, "blocked", "quota-short"), (6, "fits", "group-maximum"), (10, "fits", None)]
)
def test_an_autoscalers_minimum_must_fit_and_its_maximum_warns(check, project, limit, verdict, code):
    project.set_quota("NVIDIA_L4_GPUS", limit)
    serve = alone(check, "groups", SERVE, "google_compute_region_autoscaler")
    assert (serve["verdict"], serve["vms"], serve.codes - {"no-nat"}) == (verdict, 4, {code} - {None})
    assert {each["zone"] for each in serve["options"]} == {A, B}


def test_only_an_even_group_needs_every_zone(check, roomy):
    answer = check(plan("groups", f"{REGIONAL_GROUP}.shaped"))
    even = f'{REGIONAL_GROUP}.shaped["EVEN"]'
    assert answer[even].finding("not-offered")["remedy"] == f'Set distribution_policy_zones = ["{A}"].'
    assert (answer[even]["verdict"], answer[f'{REGIONAL_GROUP}.shaped["ANY"]']["verdict"]) == ("blocked", "fits")


def test_an_even_group_whose_zones_google_picks(check, roomy):
    document = plan("groups", f'{REGIONAL_GROUP}.shaped["EVEN"]')
    change(document, f'{REGIONAL_GROUP}.shaped["EVEN"]')["after"]["distribution_policy_zones"] = None
    (even,) = check(document).values()
    assert even["verdict"] == "unknown" and "us-central1-c" in even.finding("random-zones")["remedy"]


def test_an_uneven_group_takes_the_slots_of_several_zones(check, project):
    address = f'{REGIONAL_GROUP}.shaped["ANY"]'
    document = plan("groups", address)
    change(document, address)["after"]["distribution_policy_zones"] = [A, B]
    for zone in (A, B):
        project.add_reservation("pool", zone, "g2-standard-4")
    assert check(document).verdicts == ["reserved"]


def test_a_flexible_group_takes_the_first_machine_that_fits(check, project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    flexible = alone(check, "groups", f"{REGIONAL_GROUP}.flexible")
    assert (flexible["verdict"], flexible["options"][0]["machine_type"]) == ("fits", "g2-standard-8")


def test_a_resize_request_is_flex_start_for_its_group(check, project):
    project.set_quota("PREEMPTIBLE_NVIDIA_H100_GPUS", 16)
    answer = check(plan("groups", f"{GROUP}.queue", "google_compute_resize_request"))
    short = answer['google_compute_resize_request.burst["planned"]'].finding("quota-short")
    assert (short["metric"], short["needed"]) == ("PREEMPTIBLE_NVIDIA_H100_GPUS", 24)
    assert answer['google_compute_resize_request.burst["elsewhere"]'].codes == {"not-understood"}
    assert len(answer) == 2


def test_an_instance_overrides_its_template(check, roomy):
    larger = alone(check, "groups", f"{VM}_from_template.larger")
    assert (larger["verdict"], larger["options"][0]["gpu_count"]) == ("fits", 2)


def test_a_pool_is_multiplied_by_its_clusters_zones(check, project):
    """kaiwaehner/hivemq-mqtt-tensorflow-kafka-realtime-iot-machine-learning-training-inference#48"""
    project.set_quota("CPUS", 24)
    project.set_quota("IN_USE_ADDRESSES", 8)
    short = alone(check, "gke", f"{POOL}.cpu", MAIN).findings("quota-short")
    assert {each["metric"]: each["needed"] for each in short} == {"CPUS": 72, "IN_USE_ADDRESSES": 9}


@pytest.mark.parametrize(("addresses", "blocked"), [(3, []), (2, [MAIN, f"{POOL}.l4"])])
def test_a_default_pool_that_is_removed_needs_its_quota_only_briefly(check, roomy, addresses, blocked):
    roomy.set_quota("IN_USE_ADDRESSES", addresses)
    answer = check(plan("gke", MAIN, f"{POOL}.l4"))
    assert [address for address, each in answer.items() if each["verdict"] == "blocked"] == blocked


def test_zones_of_an_existing_cluster_that_lack_the_gpu(check, roomy):
    """terraform-google-modules/terraform-google-kubernetes-engine#263"""
    roomy.add_cluster("existing", "us-east1")
    address = f"{POOL}.existing_cluster"
    found = alone(check, "gke", address).findings("not-offered")[0]
    assert "us-east1-d" in found["message"]
    assert found["remedy"] == 'Set node_locations = ["us-east1-b"].'


def test_a_gpu_with_no_machine_type(check, roomy):
    """hashicorp/terraform-provider-google#8387"""
    found = alone(check, "gke", f"{POOL}.no_machine", MAIN).finding("invalid-shape")
    assert "e2-medium" in found["message"] and 'Set node_config.machine_type = "n1-standard-' in found["remedy"]


def test_queued_provisioning_must_opt_out_of_reservations(check, roomy):
    """hashicorp/terraform-provider-google#18341"""
    remedy = alone(check, "gke", f"{POOL}.queued", MAIN).finding("reservation-model")["remedy"]
    assert remedy == 'Set node_config.reservation_affinity.consume_reservation_type = "NO_RESERVATION".'


def test_a_block_of_a_reservation_needs_the_long_form(check, project):
    """GoogleCloudPlatform/cluster-toolkit#5043"""
    project.add_reservation("lab", B, "a2-highgpu-1g", count=4, specific=True)
    pool = alone(check, "gke", f'{POOL}.reserved["block"]', MAIN)
    assert pool["options"][0]["reservation"] == "lab"
    assert (
        '["projects/acme-ml/reservations/lab/reservationBlocks/lab-block-0001"]'
        in pool.finding("apply-fails")["remedy"]
    )


@pytest.mark.parametrize(("slots", "verdict"), [(2, "blocked"), (4, "reserved")])
def test_nodes_are_compared_with_free_slots(check, project, slots, verdict):
    """GoogleCloudPlatform/cluster-toolkit#4372"""
    project.add_reservation("lab", B, "a2-highgpu-1g", count=slots, specific=True)
    pool = alone(check, "gke", f'{POOL}.reserved["plain"]', MAIN)
    assert (pool["verdict"], "reservation-full" in pool.codes) == (verdict, verdict == "blocked")


def test_a_pool_that_starts_empty_warns_of_its_maximum(check, project):
    project.set_quota("PREEMPTIBLE_NVIDIA_T4_GPUS", 5)
    pool = alone(check, "gke", f"{POOL}.scaled", MAIN)
    assert (pool["verdict"], pool["vms"], pool.finding("gke-maximum")["needed"]) == ("fits", 0, 8)


def test_two_counts_are_refused(check, roomy):
    assert alone(check, "gke", f"{POOL}.two_counts", MAIN).finding("apply-fails")["severity"] == "error"


def test_a_zonal_cluster_adds_its_own_zone_and_autopilot_needs_nothing(check, roomy):
    roomy.set_quota("IN_USE_ADDRESSES", 0)
    answer = check(plan("gke", f"{CLUSTER}.zonal", f"{CLUSTER}.autopilot"))
    assert [(address, each["verdict"], each["vms"]) for address, each in answer.items()] == [
        (f"{CLUSTER}.zonal", "fits", 4)
    ]


def test_a_clusters_project_is_its_providers(check, cloud, roomy):
    cloud.add_project("acme-lab")
    document = plan("gke", f"{CLUSTER}.zonal")
    document["variables"]["project"]["value"] = "acme-lab"
    assert check(document)[f"{CLUSTER}.zonal"]["project"] == "acme-lab"
    document["configuration"]["provider_config"]["google"]["expressions"]["project"] = {"references": ["local.project"]}
    assert check(document)[f"{CLUSTER}.zonal"].codes == {"not-understood"}
