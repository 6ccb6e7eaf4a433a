"""Google's answers as people have reported them, and those that nobody has."""

import pytest

import gpuhound
from tests.launch.helpers import at_first, creates, places, tried
from tests.support import sent

PREEMPTED = [("us-central1-a", "preempted"), ("us-east4-a", "created")]


@pytest.mark.parametrize("stock", [0, 2])
@pytest.mark.usefixtures("zone_by_zone")
def test_a_bulk_insert_without_enough_stock_moves_on(launch, cloud, l4, stock):
    cloud.operation_seconds = 10
    l4.set_stock("us-central1-a", "l4", stock)
    result = launch("--vms 3")
    assert [outcome for _, outcome in tried(result)] == ["stockout", "created"]
    assert (len(creates(cloud)), len(l4.vms)) == (2, 3) and not sent(cloud, "instances.delete")
    codes = [each.error.code for each in l4.operations if each.error and each.kind == "bulkInsert"]
    assert codes == (["VM_MIN_COUNT_NOT_REACHED"] if stock else [])


def test_a_bulk_insert_into_a_full_reservation_is_a_no(launch, cloud, l4):
    l4.add_reservation("pool", "us-west1-b", "g2-standard-4", count=2, specific=True)
    at_first(cloud, "bulkInsert", lambda: l4.add_vm("other", "us-west1-b", "g2-standard-4", reservation="pool"))
    result = launch("--vms 2 --use-reservation pool")
    assert (result.status, tried(result), len(creates(cloud))) == (1, [("us-west1-b", "reservation-full")], 1)


@pytest.mark.parametrize(("in_use", "verdict"), [(False, "unknown"), (True, "fits")])
def test_dammam_is_a_yes_only_for_a_project_that_uses_it(cli, project, in_use, verdict):
    project.set_quota("NVIDIA_L4_GPUS", 1, "me-central2")
    if in_use:
        project.add_vm("web", "me-central2-b", "e2-standard-4")
    result = cli.json("find l4 --region me-central2")
    assert result.json["verdict"] == verdict and ("dammam-region-access" in result.text) != in_use


@pytest.mark.usefixtures("zone_by_zone")
def test_a_refusal_in_dammam_rules_out_only_that_place(launch, l4):
    l4.set_quota("NVIDIA_L4_GPUS", 9, "me-central2")
    l4.quota_warning_regions.add("us-west1")
    outcomes = tried(launch(where="--region me-central2,us-west1"))
    assert outcomes == [("me-central2-a", "location-policy"), ("us-west1-a", "created")]


def test_a_spot_vm_that_is_preempted_as_it_boots_leaves_nothing_behind(launch, l4):
    l4.preempting_zones.add("us-central1-a")
    result = launch("--spot", where="--zone us-central1-a,us-east4-a")
    assert (tried(result), places(l4), len(l4.disks)) == (PREEMPTED, [("vm", "us-east4-a")], 1)


def test_a_preempted_vm_that_cannot_be_deleted_is_reported(launch, cloud, l4):
    l4.preempting_zones.add("us-central1-a")
    cloud.fail("compute.instances.delete", "permission")
    result = launch("--spot", where="--zone us-central1-a,us-east4-a")
    assert (result.status, [each["status"] for each in result.json["instances"]]) == (1, ["TERMINATED"])
    assert len(creates(cloud)) == 1 and "delete" in result.json["commands"]


def test_a_rerun_clears_away_a_vm_that_was_preempted_unseen(launch, cloud, l4):
    l4.preempting_zones.add("us-central1-a")
    cloud.operation_seconds = 60
    cloud.fail("compute.zoneOperations.get", 503)
    assert launch("--spot", where="--zone us-central1-a").status == 3
    cloud.faults.clear()
    cloud.clock.sleep(3000)
    assert (launch("--spot", where="--zone us-east4-a").status, places(l4)) == (0, [("vm", "us-east4-a")])


@pytest.mark.parametrize("status", [400, 404, 412])
@pytest.mark.usefixtures("zone_by_zone")
def test_an_unrecognised_refusal_is_tried_in_one_other_region(launch, cloud, l4, status):
    cloud.fail("compute.instances.insert", status, where="us-central1")
    assert [zone for zone, _ in tried(launch())] == ["us-central1-a", "us-east4-a"]
    assert places(l4) == [("vm", "us-east4-a")]


@pytest.mark.usefixtures("zone_by_zone")
def test_an_unrecognised_refusal_with_nowhere_else_to_go_is_an_error(session, cloud, l4):
    cloud.fail("compute.instances.insert", 412)
    with pytest.raises(gpuhound.GpuhoundError, match="request is invalid"):
        gpuhound.launch(session, "vm", "l4", regions="us-central1").apply()
    assert len(creates(cloud)) == 1
