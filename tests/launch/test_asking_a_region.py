"""One request for several zones of a region, of which Google chooses one."""

import json
import shlex
import shutil
from datetime import timedelta

import pytest

import gpuhound
from fakecloud.api.operations import render
from fakecloud.engine import vms
from tests import discovery
from tests.launch.helpers import at_first, creates, meaning, open_entries, places, tried
from tests.support import needs_gcloud, sent, spawn

A, B, C = CENTRAL = [f"us-central1-{letter}" for letter in "abc"]
REGIONAL = "compute.regionInstances.bulkInsert"
HERE = "--region us-central1"


@pytest.fixture
def even_odds(l4):
    """Zones whose Spot odds differ are asked one by one, the likeliest first."""
    l4.spot_odds.update(dict.fromkeys(CENTRAL, 0.9))


def asked(cloud):
    """The zones that each create allowed."""

    def zones(request):
        locations = request.body.get("locationPolicy", {}).get("locations", {})
        allowed = [name.removeprefix("zones/") for name, each in locations.items() if each["preference"] == "ALLOW"]
        return allowed or request.path.partition("/zones/")[2].split("/")[:1]

    return [zones(each) for each in creates(cloud)]


def leave_open(launch, cloud, flags=""):
    cloud.operation_seconds, cloud.list_pending = 60, False
    at_first(cloud, REGIONAL, lambda: cloud.fail("compute.regionOperations.*", 503))
    result = launch(flags, where=HERE)
    cloud.faults.clear()
    return result


@pytest.mark.parametrize(("flags", "count"), [("", 1), ("--spot", 1), ("--vms 3", 3)])
def test_one_request_finds_the_zone_that_has_stock(launch, cloud, l4, even_odds, flags, count):
    l4.set_stock(A, "l4", 0)
    l4.set_stock(B, "l4", count - 1)
    result = launch(flags, where=HERE)
    assert (tried(result), asked(cloud), [vm.zone for vm in l4.vms]) == ([(C, "created")], [CENTRAL], [C] * count)
    assert f"in {C}:" in result.json["message"] and C in result.json["commands"]["delete"]


def test_a_region_without_stock_costs_one_request_and_is_an_attempt_for_each_zone(launch, cloud, l4):
    for zone in (*CENTRAL, "us-east4-a"):
        l4.set_stock(zone, "l4", 0)
    assert tried(launch()) == [*((zone, "stockout") for zone in CENTRAL), ("us-east4-c", "created")]
    assert asked(cloud) == [CENTRAL, ["us-east4-a", "us-east4-c"]]


def test_the_plan_shows_the_request_that_is_sent(session, cloud, l4):
    action = gpuhound.launch(session, "vm", "l4", regions="us-*")
    action.apply()
    assert [each.body for each in creates(cloud)] == [action.plan.requests[0].body]


@pytest.mark.parametrize("by", ["flag", "policy"])
def test_every_zone_outside_the_plan_is_denied(launch, cloud, l4, by):
    if by == "policy":
        l4.set_policy("gcp.resourceLocations", deny=[A])
    assert tried(launch(where=f"--zone {B},{C}" if by == "flag" else HERE)) == [(B, "created")]
    assert asked(cloud) == [[B, C]]
    assert set(creates(cloud)[0].body["locationPolicy"]["locations"]) == {f"zones/us-central1-{x}" for x in "abcf"}


def test_a_region_outside_the_teams_limits_is_not_asked(launch, cloud, l4, tmp_path, monkeypatch):
    (tmp_path / "gpuhound.toml").write_text('[limits]\nregions = ["us-east4"]\n')
    monkeypatch.chdir(tmp_path)
    l4.set_stock("*", "l4", 0)
    assert (launch().status, asked(cloud)) == (1, [["us-east4-a", "us-east4-c"]])


@pytest.mark.parametrize("deletable", [True, False])
def test_a_vm_outside_the_allowed_zones_is_never_a_success(launch, cloud, l4, deletable):
    cloud.on_request = lambda each: each.body["locationPolicy"]["locations"].clear() if each.name == REGIONAL else None
    if not deletable:
        cloud.fail("compute.instances.delete", "permission")
    result = launch(where=f"--zone {B},{C}")
    assert (result.status, places(l4)) == ((0, [("vm", B)]) if deletable else (1, [("vm", A)]))
    assert [each["zone"] for each in result.json["instances"]] == [l4.vms[0].zone]


def test_a_slot_is_asked_for_by_itself_and_first(launch, cloud, l4):
    l4.add_reservation("pool", B, "g2-standard-4")
    assert (tried(launch(where=HERE)), asked(cloud)) == ([(B, "created")], [[B]])


@pytest.mark.parametrize("flags", ["--flex-start --for 1h", "--create-disk size=50,name=data"])
def test_what_a_bulk_insert_cannot_say_goes_zone_by_zone(launch, cloud, l4, flags):
    assert (launch(flags, where=HERE).status, asked(cloud)) == (0, [[A]])


@pytest.mark.parametrize(
    "calls", ["zones.list", "regionOperations.get", "regionOperations.list", "zoneOperations.list"]
)
def test_no_region_is_asked_without_the_reads_that_make_it_safe(launch, cloud, l4, calls):
    cloud.fail(f"compute.{calls}", "permission")
    assert (launch(where=HERE).status, asked(cloud)) == (0, [[A]])


@pytest.mark.parametrize("fault", [400, 404, 412, "permission", "rate_limit"])
def test_a_refusal_that_is_not_about_stock_leaves_regions_alone_for_the_run(launch, cloud, l4, fault):
    cloud.fail(REGIONAL, fault)
    l4.set_stock("*", "l4", 0)
    result = launch()
    zonal = [zones[0] for zones in asked(cloud) if len(zones) == 1]
    assert len({each.query["requestId"] for each in sent(cloud, REGIONAL)}) == 1 and len(set(zonal)) == len(zonal) == 7
    assert (result.status, result.codes, len(tried(result))) == (1, {"stockout"}, 10)


def test_a_refusal_about_the_place_affects_only_its_region(session, cloud, l4):
    action = gpuhound.launch(session, "vm", "l4", regions="us-*")
    l4.set_quota("NVIDIA_L4_GPUS", 0, "us-central1")
    assert action.apply().done and asked(cloud) == [CENTRAL, [A], ["us-east4-a", "us-east4-c"]]


def test_a_policy_that_cannot_be_read_costs_no_allowed_zone(launch, l4):
    l4.denied_locations.add(A)
    assert (launch(where=HERE).status, places(l4)) == (0, [("vm", B)])


@pytest.mark.parametrize(("trouble", "outcome"), [("overstated_zones", "stockout"), ("preempting_zones", "preempted")])
def test_a_failure_in_the_chosen_zone_leaves_the_others_to_try(launch, cloud, l4, even_odds, trouble, outcome):
    getattr(l4, trouble).add(A)
    l4.set_stock(A, "l4", 0 if outcome == "stockout" else None)
    assert tried(launch("--spot", where=HERE)) == [(A, outcome), (B, "created")]
    assert (asked(cloud), places(l4), len(l4.disks)) == ([CENTRAL, [B, C]], [("vm", B)], 1)


@pytest.mark.parametrize("after", [False, True])
def test_a_lost_reply_is_asked_again_under_the_same_id(launch, cloud, l4, after):
    cloud.fail(REGIONAL, "drop", times=5, after=after)
    assert tried(launch()) == [(A, "created")]
    assert len({each.query["requestId"] for each in creates(cloud)}) == len(l4.vms) == 1


def test_an_unknown_result_names_every_zone_and_a_rerun_finds_the_vm(launch, cloud, l4):
    l4.set_stock(A, "l4", 0)
    first = leave_open(launch, cloud)
    assert (first.status, tried(first)) == (3, [(zone, "unknown") for zone in CENTRAL])
    assert f"{A}, {B} or {C}" in first.findings("outcome-unknown")[0]["remedy"]
    assert (launch().status, places(l4), len(creates(cloud)), open_entries()) == (0, [("vm", B)], 1, [])


def test_a_rerun_finds_the_vm_after_google_has_forgotten_the_operation(launch, cloud, l4):
    l4.set_stock(A, "l4", 0)
    leave_open(launch, cloud, "--vms 2")
    cloud.clock.sleep(timedelta(days=15).total_seconds())
    l4.operations.places.clear()
    assert [(each["name"], each["zone"]) for each in launch().json["instances"]] == [("vm-1", B), ("vm-2", B)]
    assert len(creates(cloud)) == 1


def test_only_an_entry_without_a_zone_has_a_version_that_the_last_release_stops_at(launch, cloud, l4):
    leave_open(launch, cloud)
    entry = json.loads(open_entries()[0].read_text())
    assert (entry["version"], entry["zone"], entry["among"]) == (2, "us-central1", CENTRAL)


def test_anothers_vm_of_the_name_in_an_allowed_zone_is_neither_claimed_nor_deleted(launch, cloud, l4):
    def replace_it():
        vms.delete(l4.vms["vm"])
        l4.add_vm("vm", A, "g2-standard-4")

    at_first(cloud, "instances.get", replace_it)
    assert (tried(launch(where=HERE)), sent(cloud, "instances.delete")) == ([(A, "already-exists")], [])


def refuse_in(launch, cloud, project, zones):
    for zone in zones:
        project.set_stock(zone, "l4", 0)
        assert launch(where=f"--zone {zone}").status == 1
        project.set_stock(zone, "l4", None)
    cloud.requests.clear()


@pytest.mark.parametrize(
    ("flags", "seconds", "zone"),
    [("", 3500, "us-east4-a"), ("", 3700, A), ("--machine-type g2-standard-8", 0, A), (HERE, 0, A)],
)
def test_zones_that_lately_refused_the_shape_come_last_but_still_come(launch, cloud, l4, flags, seconds, zone):
    refuse_in(launch, cloud, l4, CENTRAL)
    cloud.clock.sleep(seconds)
    assert tried(launch(flags, where="" if flags == HERE else "--region us-*")) == [(zone, "created")]


def test_the_plan_names_them_and_reads_them_once(launch, cloud, l4):
    refuse_in(launch, cloud, l4, [A])
    plan = launch("--dry-run").json
    assert plan["facts"]["Out of stock in the past hour"] == plan["options"][-1]["zone"] == A
    assert len(sent(cloud, "globalOperations.aggregatedList")) == len(sent(cloud, "regions.list")) == 1


@pytest.mark.parametrize("fault", ["permission", 400, 503])
def test_history_that_cannot_be_read_changes_nothing(launch, cloud, l4, fault):
    cloud.fail("compute.globalOperations.aggregatedList", fault)
    result = launch()
    assert (result.status, result.codes, asked(cloud)) == (0, set(), [CENTRAL])


def test_fakeclouds_regional_operation_is_as_google_describes_it(launch, cloud, l4):
    launch()
    (operation,) = l4.operations.within("us-central1")
    discovery.check_reply(REGIONAL, document := render(l4, operation))
    assert document["region"].endswith("/regions/us-central1") and "zone" not in document


@needs_gcloud
def test_gcloud_sends_the_same_for_bulk_create_in_a_region(cli, cloud, l4):
    l4.set_stock(A, "l4", 0)
    question = f"l4 --zone {A},{C} --vms 2"
    ours = cli.json(f"launch gpu-vm --gpu {question} --dry-run").json["requests"][0]
    words = shlex.split(cli.json(f"find {question} --emit gcloud").json["emitted"].replace(f"--zone={A}", HERE))
    policy = f"--location-policy={A}=allow,{B}=deny,{C}=allow,us-central1-f=deny"
    shape = "--target-distribution-shape=ANY_SINGLE_ZONE"
    result = spawn([shutil.which("gcloud"), *words[1:], policy, shape, "--async"])
    assert result.status == 0 and places(l4) == [("gpu-vm-1", C), ("gpu-vm-2", C)], result.err
    (theirs,) = creates(cloud)
    assert ours["url"].endswith(theirs.path.partition("/projects/")[2])
    assert meaning(ours["body"]) == meaning(theirs.body)
