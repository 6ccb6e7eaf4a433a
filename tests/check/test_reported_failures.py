"""Failures that people have reported in public: each is foreseen where it can be, and explained afterwards."""

import pytest

from tests.check.inputs import CREATE, DAY, REGION, T4_FLAGS, TARGET, ZONE, job, t4_pool, verdict
from tests.support import L4, NOW, T4

GPU_VM = f"check -- {CREATE} --maintenance-policy=TERMINATE"
SHARED = f"check -- {CREATE} {T4_FLAGS} {TARGET}"


def explained(cli, text):
    (found,) = cli.json("why error", text).findings()
    return found


def test_stock_is_unproven_and_a_stockout_points_to_the_zones_that_google_names(cli, project):
    project.set_quota("NVIDIA_T4_GPUS", 1)
    assert "if there is stock" in cli(f"check -- {CREATE} {T4_FLAGS}").text
    found = explained(cli, "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS zonesAvailable: us-east1-c,us-east1-d")
    assert (found["code"], "us-east1-c, us-east1-d" in found["remedy"]) == ("stockout", True)


def test_a_stockout_without_a_hint_says_nothing_of_quota_and_points_to_a_fallback(cli):
    found = explained(cli, "ZONE_RESOURCE_POOL_EXHAUSTED attachment: nvidia-l4:1 zone: us-west1-b zonesAvailable: ''")
    assert ("does not show that quota is fine" in found["message"], "launch" in found["remedy"]) == (True, True)


def test_quota_in_one_region_leaves_the_others_with_a_request(cli, project):
    project.set_quota("NVIDIA_A100_80GB_GPUS", 1, REGION)
    result = cli.json(f"{GPU_VM} --machine-type=a2-ultragpu-1g")
    assert {each["zone"][:-2] for each in result.json["options"] if each["verdict"] == "fits"} == {REGION}
    assert any("--region us-east4" in each["remedy"] for each in result.findings("quota-short"))


def test_a_dense_reservation_decides_the_model(cli, project):
    project.add_future_reservation("block", "us-central1-b", "a4-highgpu-8g", 1, NOW - DAY, NOW + 9 * DAY, True)
    result = cli.json(f"{GPU_VM} --zone=us-central1-b --machine-type=a4-highgpu-8g {TARGET}=block")
    assert (result.status, result.codes, result.json["fixed_verdict"]) == (1, {"reservation-model"}, "reserved")
    assert "--provisioning-model=RESERVATION_BOUND" in result.json["fixed_command"]
    assert explained(cli, "DENSE ones must use provisioningModel RESERVATION_BOUND.")["code"] == "reservation-model"


def test_an_automatic_reservation_loses_its_name(cli, project):
    project.add_reservation("auto", ZONE, "n2-standard-2")
    result = cli.json(f"check -- {CREATE} --zone={ZONE} --machine-type=n2-standard-2 {TARGET}=auto")
    assert (result.status, result.codes) == (1, {"reservation-not-targetable"})
    assert verdict(cli.json("check --", *result.json["fixed_command"])) == (0, "reserved")
    assert explained(cli, "Specified reservations [auto] can not be targeted")["code"] == "reservation-not-targetable"


def test_a_shared_reservation_needs_its_owners_path_and_a_place_on_the_share_list(cli, cloud, project):
    project.set_quota("NVIDIA_T4_GPUS", 1)
    t4_pool(cloud.add_project("the-owner"), shared_with=[project.id])
    t4_pool(cloud.add_project("a-stranger"))
    assert "projects/OWNER/" in cli.json(SHARED, "pool").findings("reservation-not-found")[0]["remedy"]
    assert verdict(cli.json(SHARED, "projects/the-owner/reservations/pool")) == (0, "reserved")
    (found,) = cli.json(SHARED, "projects/a-stranger/reservations/pool").findings("reservation-mismatch")
    assert found["field"] == "project"
    assert explained(cli, "reservation 'pool' not found in 'acme-ml'.")["code"] == "reservation-not-found"


def test_a_shared_reservation_that_cannot_be_read_is_unverified_and_stops_nothing(cli, submit, cloud, project):
    project.set_quota("NVIDIA_T4_GPUS", 1)
    t4_pool(cloud.add_project("the-owner"), shared_with=[project.id])
    cloud.fail("compute.reservations.*", "permission", where="the-owner")
    path = "projects/the-owner/reservations/pool"
    result = cli.json(SHARED, path)
    assert (result.status, "unverified" in result.out, "compute.reservations." in result.out) == (3, True, True)
    policy = {"machineType": "n1-highcpu-8", "accelerators": [{"type": T4, "count": 1}], "reservation": path}
    assert (submit(job(policy)).status, project.jobs["train"].state) == (0, "RUNNING")


@pytest.mark.parametrize(("regional", "metrics"), [(1, set()), (0, {"NVIDIA_T4_GPUS"})])
def test_a_global_limit_of_zero_blocks_and_is_named_beside_the_regional_one(cli, project, regional, metrics):
    project.set_quota("NVIDIA_T4_GPUS", regional)
    project.set_quota("GPUS_ALL_REGIONS", 0)
    result = cli.json(f"check -- {CREATE} {T4_FLAGS}")
    assert {each["metric"] for each in result.findings("quota-short")} == {"GPUS_ALL_REGIONS", *metrics}
    assert "No zone can work" in explained(cli, "Quota 'GPUS_ALL_REGIONS' exceeded. Limit: 0.0 globally.")["message"]


def test_b200_shows_both_limits_and_the_other_ways_to_buy_it(cli, project):
    project.set_quota("GPUS_ALL_REGIONS", 1)
    result = cli.json(f"{GPU_VM} --zone=us-central1-b --machine-type=a4-highgpu-8g")
    assert {each["metric"] for each in result.findings("quota-short")} == {"GPUS_ALL_REGIONS", "GPUS_PER_GPU_FAMILY"}
    remedy = result.findings("model-unsupported")[0]["remedy"]
    assert ("Spot" in remedy, "future reservation" in remedy) == (True, True)


def test_a_zone_without_the_gpu_and_a_pair_that_cannot_be(cli, project):
    project.set_quota("NVIDIA_T4_GPUS", 1)
    assert "not-offered" in cli.json(f"{GPU_VM} --zone={ZONE} --machine-type=g2-standard-4").codes
    assert "invalid-shape" in cli.json(f"check -- {CREATE} {T4_FLAGS} --machine-type=n2d-highmem-8").codes
    assert explained(cli, f"The resource 'zones/{ZONE}/acceleratorTypes/{L4}' was not found")["code"] == "not-offered"


def test_b200_spot_is_checked_by_the_live_catalogue(cli, project):
    result = cli.json(f"{GPU_VM} --zone=us-central1-b --machine-type=a4-highgpu-8g --provisioning-model=SPOT")
    assert not result.codes & {"not-offered", "invalid-shape", "model-unsupported"}
    assert result.option("us-central1-b")["gpu_count"] == 8


@pytest.mark.parametrize("flag", ["", "--maintenance-policy=MIGRATE"])
def test_built_in_gpus_cannot_live_migrate_either(cli, project, flag):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    result = cli.json(f"check -- {CREATE} --zone=us-central1-a --machine-type=g2-standard-4 {flag}")
    assert (result.status, result.codes) == (1, {"maintenance-policy"})
    assert result.json["fixed_command"][-1] == "--maintenance-policy=TERMINATE"
    assert explained(cli, "Such instances do not support live migration.")["code"] == "maintenance-policy"


@pytest.mark.parametrize("policy", [None, {"machineType": "g2-standard-4"}, {"machineType": "a2-highgpu-1g"}])
def test_a_gpu_job_gets_its_driver_whether_the_gpu_is_attached_or_built_in(check, cli, policy):
    assert "batch-drivers" in check(job(policy, zones=(), drivers=None)).codes
    assert "batch-drivers" not in check(flags="--fix").codes
    assert explained(cli, 'docker: could not select device driver ""')["code"] == "batch-drivers"


def test_drivers_that_are_turned_off_on_purpose_stay_off(check):
    assert "batch-drivers" in check(job(drivers=False), "--fix").codes


def test_four_l4s_need_the_machine_that_has_four(check, cli):
    policy = {"machineType": "g2-standard-8", "accelerators": [{"type": L4, "count": 4}]}
    assert "invalid-shape" in check(job(policy, zones=())).codes
    assert explained(cli, "INVALID_ARGUMENT: Accelerator field is invalid.")["code"] == "invalid-shape"


def test_a_family_limit_of_zero_is_known_before_any_create(cli, project):
    project.set_family_quota("NVIDIA_H100", 8, "us-east4")
    result = cli.json(f"{GPU_VM} --zone=us-central1-a --machine-type=a3-highgpu-8g")
    (short,) = result.findings("quota-short")
    assert (result.status, short["metric"], short["limit"]) == (1, "GPUS_PER_GPU_FAMILY", 0)
    log = "ZONE_RESOURCE_POOL_EXHAUSTED\nQuota 'GPUS_PER_GPU_FAMILY' exceeded.  Limit: 0.0 in region us-west1."
    assert explained(cli, log)["code"] == "quota-short"
