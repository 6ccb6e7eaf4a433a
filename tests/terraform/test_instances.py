"""New VMs, disks and reservations in a plan."""

import pytest

from tests.support import T4
from tests.terraform.support import RESERVATION, VM, A, change, plan

TRAINERS, CONSUMERS, LAB = f"{VM}.trainer", f"{VM}.consumer", f"{RESERVATION}.lab"


@pytest.mark.parametrize(("limit", "verdicts"), [(3, ["fits"] * 3), (1, ["fits", "blocked", "blocked"])])
def test_the_plan_is_summed(check, project, limit, verdicts):
    project.set_quota("NVIDIA_L4_GPUS", limit)
    answer = check(plan("instances", TRAINERS))
    assert (answer.verdicts, answer.verdict) == (verdicts, verdicts[-1])
    for each in list(answer.values())[limit:]:
        assert "--more 3 " in each.finding("quota-short")["remedy"]


def test_each_project_has_its_own_quota(check, cloud, roomy):
    lab = cloud.add_project("acme-lab")
    document = plan("instances", TRAINERS, f"{VM}.spot")
    assert check(document)[f"{VM}.spot"]["verdict"] == "blocked"
    lab.set_quota("PREEMPTIBLE_NVIDIA_T4_GPUS", 2)
    spot = check(document)[f"{VM}.spot"]
    option = spot["options"][0]
    assert (spot["verdict"], spot["project"], option["zone"]) == ("fits", "acme-lab", "us-east1-c")
    assert (option["gpu"], option["gpu_count"], option["local_ssds"], option["provisioning_model"]) == (
        T4,
        2,
        1,
        "SPOT",
    )


@pytest.mark.parametrize("key", ["bundled", "attached"])
def test_a_gpu_without_scheduling_would_migrate(check, roomy, key):
    """GoogleCloudPlatform/cluster-toolkit#460"""
    address = f'{VM}.unscheduled["{key}"]'
    found = check(plan("instances", address))[address].finding("maintenance-policy")
    assert found["severity"] == "error"
    assert found["remedy"] == 'Set scheduling.on_host_maintenance = "TERMINATE".'


def test_a_spot_vm_must_not_restart(check, cloud):
    cloud.add_project("acme-lab").set_quota("NVIDIA_T4_GPUS", 2)
    document = plan("instances", f"{VM}.spot")
    change(document, f"{VM}.spot")["after"]["scheduling"][0]["automatic_restart"] = True
    assert "automatic_restart = false" in check(document)[f"{VM}.spot"].finding("apply-fails")["remedy"]


def test_what_has_no_gpu_counts_and_is_not_listed(check, roomy):
    document = plan("instances", TRAINERS, f"{VM}.web", "google_compute_disk", "google_compute_region_disk")
    roomy.set_quota("SSD_TOTAL_GB", 3 * 100 + 400 + 2 * 200)
    assert check(document).verdicts == ["fits"] * 3
    roomy.set_quota("SSD_TOTAL_GB", 3 * 100 + 400 + 2 * 200 - 1)
    assert check(document).verdict == "blocked"
    roomy.set_quota("CPUS", 15)
    assert check(document)[f"{VM}.web"].finding("quota-short")["needed"] == 16


def test_a_zone_that_does_not_exist_blocks_only_its_resource(check, roomy):
    document = plan("instances", TRAINERS)
    change(document, f"{TRAINERS}[1]")["after"]["zone"] = "us-central1-z"
    assert sorted(check(document).verdicts) == ["blocked", "fits", "fits"]


def test_a_name_that_is_taken(check, roomy):
    roomy.add_vm("trainer-1", A, "e2-small")
    assert [("already-exists" in each.codes) for each in check(plan("instances", TRAINERS)).values()] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("written", ["acme-ml/ours-7", "acme-ml/ours", "ours-7", "ours", "family/ours", "debian-12"])
def test_an_image_in_each_of_the_providers_spellings(check, roomy, written):
    document = plan("instances", f"{TRAINERS}[0]")
    change(document, f"{TRAINERS}[0]")["after"]["boot_disk"][0]["initialize_params"][0]["image"] = written
    assert check(document).verdict == ("fits" if written == "debian-12" else "blocked")
    roomy.add_image("ours-7", family="ours")
    assert check(document).verdict == "fits"


def test_a_planned_reservation_is_charged_once_and_promises_nothing(check, project):
    """terraform-google-modules/terraform-docs-samples#974"""
    project.set_quota("NVIDIA_L4_GPUS", 2)
    answer = check(plan("reservations", LAB, CONSUMERS))
    assert answer.verdicts == ["fits", "fits", "fits", "blocked"]
    assert answer[f"{CONSUMERS}[0]"]["options"][0]["reservation"] == "lab"
    assert answer[f"{CONSUMERS}[2]"].codes == {"reservation-full"}


def test_what_the_plan_creates_is_not_missing(check, roomy):
    document = plan("reservations", LAB, f"{CONSUMERS}[0]", f"{CONSUMERS}[1]")
    assert [each.codes for each in check(document).values()] == [{"reservation-no-expiry"}, set(), set()]
    document["resource_changes"] = [each for each in document["resource_changes"] if each["type"] == VM]
    missing = {"reservation-not-found", "image", "subnet", "service-account"}
    assert all(each.codes >= missing for each in check(document).values())


def test_a_planned_subnet_in_another_region_is_not_the_one(check, roomy):
    document = plan("reservations", LAB, f"{CONSUMERS}[0]")
    change(document, "google_compute_subnetwork.lab")["after"]["region"] = "us-east1"
    assert "subnet" in check(document)[f"{CONSUMERS}[0]"].codes


def test_a_reservation_that_cannot_be_made_blocks_its_consumers(check, project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    answer = check(plan("reservations", LAB, f"{CONSUMERS}[0]"))
    assert "--more 2 " in answer[LAB].finding("quota-short")["remedy"]
    assert answer[f"{CONSUMERS}[0]"].finding("reservation-not-ready")["remedy"] == f"See {LAB}."


def test_a_reservation_named_by_its_id(check, roomy):
    by_id = check(plan("reservations", LAB, f"{VM}.by_id"))[f"{VM}.by_id"]
    assert (by_id["verdict"], by_id["options"][0]["reservation"]) == ("fits", "lab")
    assert "the reservation's name" in by_id.finding("apply-fails")["remedy"]


def test_a_template_shapes_a_reservation_and_its_vm(check, project):
    project.set_quota("NVIDIA_T4_GPUS", 2)
    answer = check(plan("reservations", f"{RESERVATION}.automatic", f"{VM}_from_template"))
    assert answer.verdicts == ["fits", "fits"]
    assert answer[f"{VM}_from_template.t4"]["options"][0]["reservation"] == "automatic"


def test_a_live_reservation_is_a_promise_and_a_mismatch_is_spelt(check, project):
    project.add_reservation("lab", A, "g2-standard-8", count=1, specific=True)
    document = plan("reservations", CONSUMERS)
    change(document, f"{CONSUMERS}[2]")["after"]["machine_type"] = "g2-standard-4"
    answer = check(document)
    assert answer.verdicts == ["reserved", "blocked", "blocked"]
    remedy = answer[f"{CONSUMERS}[2]"].finding("reservation-mismatch")["remedy"]
    assert remedy == 'Set machine_type = "g2-standard-8".'


def test_an_idle_reservation_is_named_in_terraforms_words(check, roomy):
    roomy.add_reservation("idle", A, "g2-standard-8", count=1, specific=True)
    found = check(plan("instances", f"{TRAINERS}[0]"))[f"{TRAINERS}[0]"]
    assert "paying-twice" in found.codes
    assert (
        'reservation_affinity.specific_reservation.values = ["idle"]'
        in found.finding("reservation-not-named")["remedy"]
    )


def test_a_reservation_that_later_resources_fill_is_not_idle(check, roomy):
    roomy.add_reservation("pool", A, "g2-standard-8", count=2)
    document = plan("instances", TRAINERS)
    change(document, f"{TRAINERS}[0]")["after"]["machine_type"] = "g2-standard-4"
    assert check(document)[f"{TRAINERS}[0]"].codes == set()


def in_two_projects(document):
    for number, name in enumerate(("acme-ml", "acme-lab", "acme-lab")):
        after = change(document, f"{CONSUMERS}[{number}]")["after"]
        after |= {
            "project": name,
            "network_interface": [{"network": "default"}],
            "service_account": [],
            "boot_disk": [],
        }
        after["reservation_affinity"][0]["specific_reservation"][0]["values"] = ["projects/acme-ml/reservations/lab"]
    return document


def test_a_shared_reservation_is_summed_across_projects(check, cloud, roomy):
    cloud.add_project("acme-lab").set_quota("NVIDIA_L4_GPUS", 8)
    roomy.add_reservation("lab", A, "g2-standard-8", count=2, specific=True, shared_with=["acme-lab"])
    assert check(in_two_projects(plan("reservations", CONSUMERS))).verdicts == ["reserved", "reserved", "blocked"]


def test_a_planned_reservation_serves_the_projects_that_it_is_shared_with(check, cloud, roomy):
    cloud.add_project("acme-lab").set_quota("NVIDIA_L4_GPUS", 8)
    document = in_two_projects(plan("reservations", LAB, CONSUMERS))
    change(document, LAB)["after"]["share_settings"] = [{"project_map": [{"id": "acme-lab"}]}]
    assert check(document).verdicts == ["fits", "fits", "fits", "blocked"]


@pytest.mark.parametrize(("start", "verdict"), [("2027-02-01T00:00:00Z", "fits"), ("2027-01-05T00:00:00Z", "blocked")])
def test_a_future_reservation(check, start, verdict):
    """It is in the beta provider, which made none of these plans."""
    after = {
        "name": "sprint",
        "project": "acme-ml",
        "zone": "us-central1-b",
        "reservation_mode": "CALENDAR",
        "planning_status": "SUBMITTED",
        "specific_reservation_required": True,
        "auto_delete_auto_created_reservations": True,
        "time_window": [{"start_time": start, "duration": [{"seconds": "604800"}]}],
        "specific_sku_properties": [{"total_count": "2", "instance_properties": [{"machine_type": "a4-highgpu-8g"}]}],
    }
    kind = "google_compute_future_reservation"
    resource = {"address": f"{kind}.sprint", "mode": "managed", "type": kind, "name": "sprint"}
    answer = check(
        plan("other") | {"resource_changes": [resource | {"change": {"actions": ["create"], "after": after}}]}
    )
    assert (answer.verdict, answer[f"{kind}.sprint"]["vms"]) == (verdict, 2)


def test_a_workbench_instance_draws_on_compute_quota(check, project):
    project.set_quota("NVIDIA_T4_GPUS", 1)
    project.set_quota("SSD_TOTAL_GB", 200)
    project.set_quota("IN_USE_ADDRESSES", 0)
    short = check(plan("other"))["google_workbench_instance.notebook"].findings("quota-short")
    assert {each["metric"] for each in short} == {"NVIDIA_T4_GPUS", "SSD_TOTAL_GB"}


def test_other_resources_with_gpus_are_named(check, roomy):
    answer = check(plan("other"))
    skipped = {address for address, each in answer.items() if "not-understood" in each.codes}
    assert skipped == {'google_cloud_run_v2_service.service["gpu"]', "google_dataproc_cluster.spark"}
    assert (answer.verdict, answer.status, len(answer)) == ("unknown", 3, 3)


@pytest.mark.parametrize(("changed", "verdict"), [("compute.vmExternalIpAccess", "fits"), ("other", "blocked")])
def test_a_policy_that_the_plan_changes_does_not_block(check, roomy, changed, verdict):
    roomy.set_policy("compute.vmExternalIpAccess")
    document, kind = plan("instances", TRAINERS), "google_org_policy_policy"
    after = {"name": f"projects/acme-ml/policies/{changed}"}
    resource = {"address": f"{kind}.open", "mode": "managed", "type": kind, "name": "open"}
    document["resource_changes"].append(resource | {"change": {"actions": ["create"], "after": after}})
    assert check(document).verdict == verdict
