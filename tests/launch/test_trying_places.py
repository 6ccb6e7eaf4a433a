from datetime import timedelta
from itertools import pairwise

import pytest

import gpuhound
from benchmarks import launch_stock
from tests.launch.helpers import creates, places, tried
from tests.support import NOW, T4, changes, sent


def test_the_result_says_what_and_where_and_how_to_go_on(cli, l4):
    result = cli("launch vm --gpu l4 --region us-east4 --for 8h --yes")
    assert result.status == 0 and places(l4) == [("vm", "us-east4-a")]
    assert "Created vm in us-east4-a: g2-standard-4 + 1 x l4." in result.text and "Reservation: none" in result.text
    assert "gpuhound ssh vm --zone us-east4-a --project acme-ml" in result.text
    assert "gpuhound delete vm --zone us-east4-a --project acme-ml" in result.text


@pytest.mark.parametrize(
    ("flags", "how", "status"), [("", {}, 2), ("--dry-run", {}, 0), ("", {"stdin": "n\n", "terminal": True}, 1)]
)
def test_nothing_is_sent_without_a_yes(cli, cloud, l4, flags, how, status):
    assert cli(f"launch vm --gpu l4 --region us-east4 {flags}", **how).status == status
    assert changes(cloud) == []


@pytest.mark.usefixtures("zone_by_zone")
def test_a_stockout_goes_straight_to_the_zone_that_google_names(launch, l4):
    l4.set_stock("us-central1-a", "l4", 0)
    l4.set_stock("us-central1-b", "l4", 0)
    result = launch()
    assert tried(result) == [("us-central1-a", "stockout"), ("us-central1-c", "created")]
    assert "Google suggests us-central1-c" in result.err


def test_a_hint_outside_the_allowed_places_is_told_but_not_followed(launch, l4):
    l4.set_stock("us-central1-a", "l4", 0)
    result = launch(where="--zone us-central1-a")
    assert (result.status, result.json["instances"], tried(result)) == (1, [], [("us-central1-a", "stockout")])
    assert "us-central1-b" in result.findings("stockout")[0]["remedy"]


@pytest.mark.parametrize("flags", ["", "--spot"])
@pytest.mark.usefixtures("zone_by_zone")
def test_without_hints_it_spreads_over_regions_and_tries_each_zone_once(launch, cloud, l4, flags):
    l4.set_stock("*", "l4", 0)
    zones = [zone for zone, _ in tried(launch(flags))]
    assert len({zone[:-2] for zone in zones[:3]}) == 3
    assert len(zones) == len(set(zones)) == len({each.query["requestId"] for each in creates(cloud)}) == 7


def test_gpus_are_an_order_of_preference(launch, l4):
    l4.set_quota("NVIDIA_T4_GPUS", 99, "us-west1")
    l4.set_stock("*", "l4", 0)
    result = launch(gpu="l4 --gpu t4")
    assert [each["machine_type"] for each in result.json["attempts"]] == ["g2-standard-4"] * 7 + ["n1-standard-4"]
    assert result.json["instances"][0]["gpu"] == T4


def test_unknown_places_come_last(launch, l4):
    l4.quota_warning_regions.add("us-central1")
    l4.set_stock("*", "l4", 0)
    zones = [zone for zone, _ in tried(launch(where="--region us-central1,us-east4"))]
    assert zones[:2] == ["us-east4-a", "us-east4-c"] and len(zones) == 5


@pytest.mark.parametrize("direct", [False, True])
@pytest.mark.usefixtures("zone_by_zone")
def test_a_quota_error_drops_the_region_and_a_global_one_ends_the_run(session, l4, direct):
    l4.direct_errors = direct
    regional, capped = (gpuhound.launch(session, name, "l4", regions="us-*") for name in ("one", "two"))
    l4.set_quota("NVIDIA_L4_GPUS", 0, "us-central1")
    assert [each.zone for each in regional.apply().attempts] == ["us-central1-a", "us-east4-a"]
    l4.set_quota("GPUS_ALL_REGIONS", 0)
    outcome = capped.apply()
    assert (outcome.done, len(outcome.attempts), outcome.findings[0].metric) == (False, 1, "GPUS_ALL_REGIONS")


@pytest.mark.usefixtures("zone_by_zone")
def test_a_forbidden_region_is_dropped_for_good(launch, l4):
    l4.denied_locations.add("us-central1")
    l4.set_stock("*", "l4", 0)
    outcomes = [outcome for _, outcome in tried(launch("--wait 5m --keep"))]
    assert outcomes.count("location-policy") == 2 and outcomes.count("stockout") > 5


@pytest.mark.parametrize(
    ("fault", "text", "regions"), [(400, "request is invalid", 2), ("permission", "instances.create", 1), (418, "", 2)]
)
@pytest.mark.usefixtures("zone_by_zone")
def test_what_would_fail_anywhere_stops_once_that_is_known(launch, cloud, l4, fault, text, regions):
    cloud.fail("compute.instances.insert", fault)
    result = launch("--wait 6h --keep")
    assert (result.status, len(creates(cloud))) == (4, regions)
    assert len({each.path.split("/")[-2][:-2] for each in creates(cloud)}) == regions
    assert text in result.json["error"]["message"] and result.json["error"]["remedy"]


def test_limits_that_can_be_read_cost_no_create(launch, cloud, project):
    project.set_quota("GPUS_ALL_REGIONS", 0)
    result = launch(gpu="h100-80gb:8")
    assert (result.status, result.json["instances"], result.json["attempts"], creates(cloud)) == (1, [], [], [])
    assert {each["metric"] for each in result.findings("quota-short")} == {"GPUS_ALL_REGIONS", "GPUS_PER_GPU_FAMILY"}


def test_the_plan_warns_of_a_single_usable_region(launch, project):
    project.set_quota("NVIDIA_A100_80GB_GPUS", 1, "us-central1")
    assert "single-region" in launch("--dry-run", gpu="a100-80gb").codes


def test_several_vms_come_in_one_zone_or_not_at_all(launch, cloud, l4):
    l4.set_stock("*", "l4", 2)
    assert (launch("--vms 3").status, places(l4)) == (1, [])
    l4.set_stock("us-east4-c", "l4", 3)
    assert [each["name"] for each in launch("--vms 3").json["instances"]] == ["vm-1", "vm-2", "vm-3"]
    assert {vm.zone for vm in l4.vms} == {"us-east4-c"} and not sent(cloud, "instances.insert")


def test_many_vms_are_read_back_in_one_list(launch, cloud, project):
    for metric in ("NVIDIA_L4_GPUS", "IN_USE_ADDRESSES", "SSD_TOTAL_GB", "INSTANCES"):
        project.set_quota(metric, 9999, "us-east4")
    assert len(launch("--vms 40").json["instances"]) == 40
    assert sent(cloud, "instances.get") == []


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        ("--gpu h100-80gb --region us-*", "--gpu h100-80gb:8"),
        ("--gpu 80gb --region us-*", "a100-80gb"),
        ("--gpu l4", "--region"),
        ("--gpu l4 --region us-* --wait 1h", "--keep"),
        ("--gpu l4 --region us-* --flex-start --keep", "10 minutes to 7 days"),
        ("--gpu l4 --region us-* --for 200d", "120 days"),
        ("--gpu l4 --region us-* --labels Team=a", "valid label"),
        ("--gpu l4 --region us-* --create-disk type=pd-ssd", "size=SIZE"),
        ("--gpu l4 --region us-* --disk name=data,boot=yes", "name=NAME"),
        ("--gpu l4 --region us-* --boot-disk-kms-key ours", "cryptoKeys"),
        ("--gpu l4 --region us-* --tags Web", "network tag"),
        ("--gpu l4 --region us-* --metadata a=\udcff", "UTF-8"),
    ],
)
def test_bad_input_is_named_before_anything_is_sent(cli, cloud, l4, flags, text):
    l4.set_quota("NVIDIA_T4_GPUS", 1)
    result = cli(f"launch vm --yes {flags}")
    assert (result.status, changes(cloud)) == (2, []) and text in result.text


@pytest.mark.parametrize(
    ("flags", "text"),
    [("--image nope", "no image"), ("--subnet nope", "no subnet nope"), ("--boot-disk-size 20GB", "at least 100 GB")],
)
def test_what_is_missing_is_named_before_anything_is_sent(cli, cloud, l4, flags, text):
    l4.set_quota("NVIDIA_T4_GPUS", 1)
    result = cli(f"launch vm --yes --gpu t4 --region us-* {flags}")
    assert (result.status, changes(cloud)) == (1, []) and text in result.text


def test_a_wait_surveys_afresh_and_takes_what_turns_up(launch, cloud, l4):
    l4.set_stock("*", "l4", 0)
    cloud.clock.after(600, lambda: (l4.set_quota("NVIDIA_L4_GPUS", 1, "us-west4"), l4.set_stock("us-west4-a", "l4", 1)))
    result = launch("--wait 6h --for 1h")
    assert (result.status, places(l4)) == (0, [("vm", "us-west4-a")])
    assert "Round 2: 14 attempts so far. Next in" in result.err


def test_a_wait_backs_off_ends_on_time_and_folds_its_attempts(cli, cloud, l4):
    l4.set_stock("*", "l4", 0)
    times = []
    cloud.on_request = lambda each: times.append(cloud.clock.now()) if each.name.endswith(".insert") else None
    result = cli("launch vm --gpu l4 --zone us-east4-a --wait 1h --keep --yes --refresh")
    pauses = [(later - earlier).total_seconds() for earlier, later in pairwise(times)][:-1]
    assert result.status == 1 and times[-1] == NOW + timedelta(minutes=59, seconds=50)
    assert 22 <= pauses[0] <= 38 and 225 <= pauses[-1] <= 375 and len(set(pauses)) == len(pauses)
    assert f"us-east4-a g2-standard-4 stockout {len(times)}" in result.text
    assert len(sent(cloud, "instances.aggregatedList")) == len(times) + 1
    assert len(sent(cloud, "acceleratorTypes.aggregatedList")) == 1


@pytest.mark.parametrize(("calls", "fault"), [("*", 503), ("*.insert", "rate_limit"), ("*Operations.*", "drop")])
def test_ten_bad_minutes_do_not_end_a_wait(launch, cloud, l4, calls, fault):
    cloud.operation_seconds = 5
    l4.set_stock("*", "l4", 0)
    cloud.clock.after(20, lambda: (cloud.fail(calls, fault), l4.set_stock("*", "l4", 9)))
    cloud.clock.after(620, cloud.faults.clear)
    result = launch("--wait 2h --for 1d", where="--zone us-east4-a")
    assert (result.status, len(l4.vms), tried(result)[-1][1]) == (0, 1, "created")
    assert "Round ended early" in result.err


def test_a_token_that_expires_in_a_wait_is_renewed(launch, cloud, l4, monkeypatch, tmp_path):
    def issue(token):
        cloud.tokens = {token}
        (tmp_path / "token").write_text(token)

    monkeypatch.delenv("CLOUDSDK_AUTH_ACCESS_TOKEN")
    monkeypatch.setenv("CLOUDSDK_AUTH_ACCESS_TOKEN_FILE", str(tmp_path / "token"))
    issue("first")
    l4.set_stock("*", "l4", 0)
    cloud.clock.after(600, lambda: issue("second"))
    cloud.clock.after(1200, lambda: l4.set_stock("*", "l4", 1))
    assert launch("--wait 1h --keep", where="--zone us-east4-a").status == 0
    assert creates(cloud)[-1].headers["authorization"] == "Bearer second"


def test_a_token_that_cannot_be_renewed_ends_a_wait(launch, cloud, l4):
    l4.set_stock("*", "l4", 0)
    cloud.clock.after(60, lambda: setattr(cloud, "tokens", set()))
    assert launch("--wait 6h --keep").status == 4
    assert cloud.clock.now() < NOW + timedelta(minutes=5)


@pytest.mark.parametrize("seed", range(4))
def test_no_failed_create_could_have_been_foreseen(cloud, seed):
    scene = launch_stock.scene(cloud, seed, everywhere=False, hints=True)
    outcomes = launch_stock.by_launch(cloud, *scene)
    assert outcomes and set(outcomes) <= {"stockout", "created"}
