"""Sizes, pages, filters, masks and faults."""

import http.client
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fakecloud import catalog, scenarios
from tests import discovery


def test_the_catalogue_has_the_real_sizes(api):
    regions = api.get("regions")["items"]
    assert (len(regions), len(regions[0]["quotas"]), len(catalog.machines())) == (43, 112, 568)
    assert not any("H100" in row["metric"] for row in regions[0]["quotas"])
    assert 40_000 < sum(len(machine.zones) for machine in catalog.machines().values()) < 45_000
    assert "ct5lp" in {each["name"] for each in api.listed("acceleratorTypes")}
    fraction = api.get("zones/us-central1-b/machineTypes/g4-standard-6")
    assert fraction["accelerators"][0]["guestAcceleratorCount"] == 1


def test_ai_zones_and_the_test_region_show_only_when_asked(api, project):
    assert len(api.get("zones")["items"]) == 130
    project.ai_zones = project.test_region = True
    assert {"europe-west4-ai1a", "us-test1-a"} <= {zone["name"] for zone in api.get("zones")["items"]}


def test_pages_hold_500_and_lose_nothing(api, cloud):
    found = api.listed("machineTypes", filter="name eq (g2|g4|a2)-.*")
    wanted = [each for each in catalog.machines().values() if each.series in ("g2", "g4", "a2")]
    expected = sum(len(each.zones.intersection(catalog.zones(ai=False))) for each in wanted)
    assert len({each["selfLink"] for each in found}) == len(found) == expected
    assert len(cloud.requests) == 2
    assert "/projects/acme/" in found[0]["selfLink"]


@pytest.mark.parametrize(
    ("condition", "names"),
    [
        ('machineType eq ".*/g2-.*"', "a"),
        ("machineType eq g2-.*", ""),
        ("(name eq (a|b)) (status ne RUNNING)", "b"),
        ('name = "a" OR name = c', "ac"),
        ("(name != a) AND (scheduling.provisioningModel = SPOT)", "c"),
        ("labels.team:*", "b"),
    ],
)
def test_filters(api, project, condition, names):
    project.add_vm("a", "us-central1-a", "g2-standard-4")
    project.add_vm("b", "us-central1-a", "e2-small", status="TERMINATED", labels={"team": "x"})
    project.add_vm("c", "us-east1-b", "e2-small", model="SPOT")
    assert "".join(vm["name"] for vm in api.listed("instances", filter=condition)) == names


@pytest.mark.parametrize(
    "query", [{"filter": "(name eq a) AND (status = X)"}, {"fields": "items("}, {"maxResults": 501}]
)
def test_bad_list_parameters_are_refused(api, query):
    assert api.send("GET", "aggregated/instances", **query)[0] == 400


def test_a_mask_drops_what_it_does_not_name(api, project):
    project.add_vm("a", "us-central1-a", "e2-small")
    project.unreachable_zones.add("us-east1-b")
    page = api.get("aggregated/instances", fields="items/*/instances(name,scheduling/preemptible)")
    assert page == {
        "items": {"zones/us-central1-a": {"instances": [{"name": "a", "scheduling": {"preemptible": False}}]}}
    }
    assert api.get("aggregated/instances")["unreachables"] == ["zones/us-east1-b"]


def test_every_read_of_the_demo_holds_against_discovery(api, cloud):
    demo = scenarios.demo(cloud)
    demo.add_template("t", {"machineType": "g2-standard-4"}, region="us-east4")
    base = "/compute/v1/projects/acme-ml"
    for path in (
        *(f"/aggregated/{each}" for each in ("instances", "reservations", "futureReservations", "subnetworks")),
        *("", "/regions", "/zones/us-east4-a", "/regions/us-east4/instanceTemplates/t"),
    ):
        api.get(base + path)
    api.get("/compute/v1/projects/debian-cloud/zones/us-east4-a/imageFamilyViews/debian-12")
    assert len(api.get("/v1/projects", filter="lifecycleState:ACTIVE")["projects"]) == 2
    assert "quotas" not in api.get(f"{base}/regions/asia-southeast1")
    for record in (*demo.vms, *demo.reservations, *demo.future_reservations):
        assert record.zone in record.shape.machine.zones
        assert not record.gpu or record.zone in catalog.accelerators()[record.gpu].zones


def test_the_checker_names_every_fault(api, cloud):
    body = api.vm("a", scheduling={"provisioningModel": "CHEAP", "maxRunDuration": {"seconds": 5}}, colour="red")
    api.send("POST", "zones/us-central1-a/instances", body, dryRun="true", fields="nam")
    with pytest.raises(AssertionError) as caught:
        discovery.check_request(cloud.requests[-1])
    assert all(word in str(caught.value) for word in ("CHEAP", "int64", "colour", "dryRun", "fields/nam"))


def test_tokens(api, cloud):
    cloud.tokens = {"another"}
    assert api.send("GET", "zones")[0] == 401


def test_gzip(api):
    plain = api.get("zones")
    api.headers |= {"Accept-Encoding": "gzip", "User-Agent": "test (gzip)"}
    assert api.get("zones") == plain


@pytest.mark.parametrize(
    ("fault", "status", "text"),
    [
        (503, 503, "backendError"),
        ("rate_limit", 403, "rateLimitExceeded"),
        ("permission", 403, "compute.zones.list"),
        ("api_disabled", 403, "SERVICE_DISABLED"),
        ("billing_disabled", 403, "requires billing"),
        ("html", 502, "<html>"),
        ("empty_page", 200, "nextPageToken"),
        ("unknown_fields", 200, "somethingNew"),
        ("unknown_enums", 200, "SOMETHING_NEW"),
    ],
)
def test_a_fault_affects_as_many_replies_as_asked(api, cloud, fault, status, text):
    cloud.fail("compute.zones.*", fault, times=1)
    damaged = api.send("GET", "zones")
    assert damaged[0] == status and text in str(damaged[1])
    assert api.get("zones")["items"]


def test_paging_ends_though_every_page_is_first_empty(api, cloud):
    everything = api.listed("acceleratorTypes")
    cloud.fail("*", "empty_page")
    assert api.listed("acceleratorTypes") == everything


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("fault", ["drop", "cut", "stall"])
def test_a_lost_reply_may_or_may_not_have_acted(api, cloud, project, fault, after):
    cloud.stall_seconds = 0.01
    cloud.on_request = lambda request: (fault, after)
    with pytest.raises(http.client.HTTPException):
        api.create("a")
    assert len(project.vms) == after


def test_latency_is_not_shared_between_connections(api, cloud):
    cloud.latency, began = 0.2, time.monotonic()
    with ThreadPoolExecutor(200) as pool:
        assert {status for status, _ in pool.map(lambda _: api.send("GET", ""), range(200))} == {200}
    assert 0.2 <= time.monotonic() - began < 5
