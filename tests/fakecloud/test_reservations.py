"""Reservations, now and in the future."""

from datetime import timedelta

import pytest

A, ZONE, DAY = "us-central1-a", "zones/us-central1-a", 86400


def reserve(api, count, machine="g2-standard-4", **fields):
    sku = {"count": str(count), "instanceProperties": {"machineType": machine}}
    return api.outcome("POST", f"{ZONE}/reservations", {"name": "r", "specificReservation": sku, **fields})


def test_an_automatic_reservation_absorbs_running_vms_and_holds_the_quota(api, cloud, project):
    project.add_vm("old", A, "g2-standard-4")
    assert reserve(api, 3, deleteAfterDuration={"seconds": "600"}) == "ok"
    status = api.get(f"{ZONE}/instances/old")["resourceStatus"]
    assert status["reservationConsumptionInfo"]["consumedReservation"].endswith("/reservations/r")
    assert api.usage("NVIDIA_L4_GPUS") == 3
    assert "can not be targeted" in api.create("a", named="r")
    assert "Quota" in api.outcome("POST", f"{ZONE}/reservations/r/resize", {"specificSkuCount": "5"})
    later = {"deleteAfterDuration": {"seconds": "1200"}}
    assert api.outcome("PATCH", f"{ZONE}/reservations/r", later, paths="deleteAfterDuration") == "ok"
    cloud.clock.sleep(600)
    assert "r" in project.reservations
    cloud.clock.sleep(600)
    assert not project.reservations and api.usage("NVIDIA_L4_GPUS") == 1


def test_a_specific_reservation_takes_only_matching_vms_that_name_it(api, project):
    project.add_reservation("r", A, "g2-standard-4", count=4, specific=True, assured=1)
    assert "Quota" in api.create("a")
    assert "No available resources" in api.create("a", machine="g2-standard-8", named="r")
    assert "No available resources" in api.create("a", named="r", minCpuPlatform="Intel Cascade Lake")
    assert api.create("a", named="r") == "ok"
    assert "enough resources" in api.create("b", named="r")
    assert "already being used" in api.outcome("DELETE", f"{ZONE}/reservations/r")


def test_a_shared_reservation_is_listed_by_its_owner_and_charges_its_consumer(api, cloud, project):
    owner = cloud.add_project("owner")
    owner.add_reservation("r", A, "g2-standard-4", specific=True, shared_with=["acme"])
    assert not api.listed("reservations")
    shared = api.get(f"/compute/v1/projects/owner/{ZONE}/reservations/r")
    assert list(shared["shareSettings"]["projectMap"]) == [project.number]
    assert api.create("a", named="projects/owner/reservations/r") == "ok"
    assert api.usage("NVIDIA_L4_GPUS") == 1
    assert "does not have available" in api.create("b", named="projects/owner/reservations/r")


def test_some_machines_have_no_on_demand_reservations(api):
    assert "not supported" in reserve(api, 1, "a3-highgpu-1g")


def future(cloud, days, **fields):
    start = cloud.clock.now() + timedelta(days=days)
    return {
        "name": "f",
        "timeWindow": {"startTime": start.isoformat(), "duration": {"seconds": str(2 * DAY)}},
        "specificSkuProperties": {"totalCount": "1", "instanceProperties": {"machineType": "a3-highgpu-8g"}},
        **fields,
    }


def state(api, after_days=0):
    api.cloud.clock.sleep(after_days * DAY)
    return api.get(f"{ZONE}/futureReservations/f")["status"]["procurementStatus"]


def test_an_ordinary_request_from_draft_to_delivery(api, cloud, project):
    one = f"{ZONE}/futureReservations/f"
    assert api.outcome("POST", f"{ZONE}/futureReservations", future(cloud, 71)) == "ok"
    assert state(api, 1) == "DRAFTING"
    assert api.outcome("PATCH", one, {"planningStatus": "SUBMITTED"}, updateMask="planningStatus") == "ok"
    assert [state(api, days) for days in (0, 5, 9)] == ["PENDING_APPROVAL", "APPROVED", "PROCURING"]
    assert "cannot be cancelled" in api.outcome("POST", f"{one}/cancel")
    assert "locked" in api.outcome("DELETE", one)
    assert [state(api, days) for days in (55, 1, 3)] == ["PROVISIONING", "FULFILLED", "FULFILLED"]
    assert project.reservations[0].count == 1  # with no auto-delete it stays
    assert api.outcome("DELETE", one) == "ok"


CALENDAR = {
    "reservationMode": "CALENDAR",
    "deploymentType": "DENSE",
    "planningStatus": "SUBMITTED",
    "specificReservationRequired": True,
    "autoDeleteAutoCreatedReservations": True,
    "reservationName": "block",
}


def test_calendar_mode_from_request_to_the_end(api, cloud, project):
    assert "87 hours" in api.outcome("POST", f"{ZONE}/futureReservations", future(cloud, 3, **CALENDAR))
    assert api.outcome("POST", f"{ZONE}/futureReservations", future(cloud, 5, **CALENDAR)) == "ok"
    assert (state(api, 2), project.reservations["block"].count) == ("PROCURING", 0)
    assert "cannot be cancelled" in api.outcome("POST", f"{ZONE}/futureReservations/f/cancel")
    assert state(api, 3) == "FULFILLED"
    assert "RESERVATION_BOUND" in api.create("a", A, "a3-highgpu-8g", named="block")
    bound = {"provisioningModel": "RESERVATION_BOUND", "instanceTerminationAction": "DELETE"}
    assert api.create("a", A, "a3-highgpu-8g", named="block", scheduling=bound) == "ok"
    cloud.clock.sleep(2 * DAY)
    assert not project.vms and not project.reservations


def test_a_fresh_calendar_request_can_be_cancelled(api, cloud, project):
    api.outcome("POST", f"{ZONE}/futureReservations", future(cloud, 10, **CALENDAR))
    cloud.clock.sleep(120)
    assert api.outcome("POST", f"{ZONE}/futureReservations/f/cancel") == "ok"
    assert state(api, 11) == "CANCELLED" and not project.reservations


@pytest.mark.parametrize(("stock", "location"), [(None, "zones/us-central1-b"), (8, None)])
def test_calendar_advice(api, project, stock, location):
    project.set_stock("*", "b200", stock)
    spec = {
        "targetResources": {"specificSkuResources": {"machineType": "a4-highgpu-8g", "instanceCount": "2"}},
        "timeRangeSpec": {"minDuration": "86400s", "maxDuration": "86400s"},
    }
    reply = api.call("POST", "regions/us-central1/advice/calendarMode", {"futureResourcesSpecs": {"s": spec}})
    assert reply["recommendations"][0]["recommendationsPerSpec"]["s"].get("location") == location


def test_spot_advice(api, project):
    project.spot_odds[A] = 0.5
    body = {
        "size": 1,
        "instanceProperties": {"scheduling": {"provisioningModel": "SPOT"}},
        "distributionPolicy": {"zones": [{"zone": ZONE}]},
        "instanceFlexibilityPolicy": {"instanceSelections": {"s": {"machineTypes": ["g2-standard-4"]}}},
    }
    (advice,) = api.call("POST", "regions/us-central1/advice/capacity", body)["recommendations"]
    assert advice["scores"] == {"obtainability": 0.5, "estimatedUptime": "600s"}
