"""Whatever happens to a read: no crash, no hang, and no promise that the data does not support."""

import os
from pathlib import Path

import pytest

from tests.support import sent

READS = [
    "compute.regions.list",
    "compute.projects.get",
    "compute.zones.list",
    "compute.acceleratorTypes.aggregatedList",
    "compute.machineTypes.aggregatedList",
    "compute.reservations.aggregatedList",
    "compute.futureReservations.aggregatedList",
    "compute.instances.aggregatedList",
    "cloudquotas.*",
]
FAILURES = [401, "permission", 404, 429, 500, "cut", "drop", "html", "html_200", "error_200", "unknown_enums"]
HARMLESS = ["empty_page", "unknown_fields"]


@pytest.fixture
def busy(project):
    """Each read is the only one that rules out some zone."""
    for region in ("us-central1", "us-east4", "us-west1", "europe-west4"):
        project.set_family_quota("NVIDIA_H100", 8, region)
    project.add_vm("fills-the-quota", "us-east4-a", "a3-highgpu-8g")
    project.add_reservation("holds-the-quota", "us-central1-a", "a3-highgpu-8g")
    project.set_quota("SSD_TOTAL_GB", 0, "us-west1")
    project.down_zones.add("europe-west4-b")
    return project


def verdicts(result):
    return {each["zone"]: each["verdict"] for each in result.json.get("options", ())}


@pytest.mark.parametrize("read", READS)
def test_a_failed_read_makes_places_unknown_and_never_wrong(cli, cloud, busy, read):
    truth = verdicts(cli.json("find h100-80gb"))
    assert set(truth.values()) == {"reserved", "fits", "blocked"}
    for fault in FAILURES + HARMLESS:
        cloud.on_request = lambda request, fault=fault: fault if request.name.startswith(read.rstrip("*")) else None
        result = cli.json("find h100-80gb --refresh")
        found = verdicts(result)
        if fault in HARMLESS:
            assert found == truth
        elif fault == "unknown_enums":  # a reservation in a new state is unusable, which may block its zone
            assert all(truth[zone] == found[zone] for zone in found if found[zone] in ("fits", "reserved"))
        else:
            assert all(found[zone] in ("unknown", truth.get(zone, "blocked")) for zone in found), fault
            assert "unreadable" in result.codes, fault


@pytest.mark.parametrize(
    "line", ["types", "quota", "reservations", "future", "why vm fills-the-quota", "quota requests", "doctor"]
)
def test_when_nothing_can_be_read_every_command_fails_plainly(cli, cloud, busy, line):
    for fault in (401, "permission", 503, "cut", "html_200", "api_disabled"):
        cloud.on_request = lambda request, fault=fault: fault
        result = cli(line)
        assert result.status == 4
        assert result.text


def test_a_warm_catalogue_does_not_hide_that_google_is_out_of_reach(cli, cloud, busy):
    cli("find h100")
    cloud.fail("*", "api_disabled")
    result = cli.json("find h100")
    assert result.status == 4
    assert result.json["error"]["remedy"] == "gcloud services enable compute.googleapis.com --project acme-ml"


@pytest.mark.parametrize("fault", [429, 503, "rate_limit", "cut", "drop"])
def test_a_passing_fault_is_retried(cli, cloud, busy, fault):
    cloud.fail("compute.regions.list", fault, times=3)
    assert "unreadable" not in cli.json("find h100").codes


def test_retries_are_bounded_and_a_refusal_gets_none(cli, cloud, busy):
    cloud.fail("compute.regions.list", 503)
    cloud.fail("compute.projects.get", "permission")
    result = cli.json("find t4")
    assert (len(sent(cloud, "regions.list")), len(sent(cloud, "projects.get"))) == (4, 1)
    (denied,) = {
        (each["message"], each["remedy"]) for each in result.findings("unreadable") if "project-wide" in each["message"]
    }
    assert "Acting as CLOUDSDK_AUTH_ACCESS_TOKEN" in denied[0]
    assert "compute.projects.get" in denied[1]


def test_a_stall_times_out(cli, cloud, busy, monkeypatch):
    cli("find h100")
    monkeypatch.setenv("GPUHOUND_TIMEOUT", "1s")
    cloud.fail("compute.instances.aggregatedList", "stall")
    assert cli.json("find h100-80gb").option("us-east4-a")["verdict"] == "unknown"


def test_a_partial_answer_affects_only_its_places(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    project.set_family_quota("NVIDIA_H100", 8)
    project.set_family_quota("NVIDIA_H100", 4, "us-west1")
    cli("types")
    project.quota_warning_regions.add("europe-west4")
    project.unreachable_zones |= {"us-central1-b", "us-west1-b"}
    l4, h100 = verdicts(cli.json("find l4")), verdicts(cli.json("find h100-80gb --no-reservation"))
    assert [l4[zone] for zone in ("europe-west4-a", "us-east4-a", "us-central1-a")] == ["unknown", "fits", "fits"]
    assert [h100[zone] for zone in ("us-central1-a", "us-east4-a", "us-west1-a")] == ["unknown", "fits", "blocked"]


def test_a_free_slot_stands_where_gpu_quota_is_unreadable(cli, busy):
    busy.disabled_apis.add("cloudquotas")
    result = cli.json("find h100-80gb")
    assert (result.status, result.option("us-east4-a")["verdict"]) == (0, "unknown")
    assert "gcloud services enable cloudquotas.googleapis.com" in result.option("us-east4-a")["findings"][0]["remedy"]


def test_short_quota_is_unknown_while_reservations_are_unread(cli, cloud, project):
    cloud.fail("compute.reservations.*", "permission")
    assert [cli(f"find {request}").status for request in ("t4", "b200", "t4 --no-reservation", "t4 --spot")] == [
        3,
        3,
        1,
        1,
    ]


def test_the_catalogue_is_kept_for_a_day_and_refetched_when_damaged(cli, cloud, project):
    def fetches(line="types"):
        cloud.requests.clear()
        assert cli(line).status == 0
        return bool(sent(cloud, "acceleratorTypes.aggregatedList"))

    assert [fetches(), fetches(), fetches("types --refresh")] == [True, False, True]
    cloud.add_project("another")
    assert fetches("types --project another")
    for path in Path(os.environ["GPUHOUND_HOME"]).rglob("catalog-*"):
        path.write_bytes(path.read_bytes()[:40])
    assert [fetches(), fetches()] == [True, False]
    cloud.clock.sleep(86400)
    assert fetches()


def test_a_partial_catalogue_is_not_kept(cli, project):
    project.unreachable_zones.add("us-central1-b")
    assert cli("zones b200").status == 3
    project.unreachable_zones.clear()
    assert "us-central1-b" in cli("zones b200").out


def test_a_cache_that_cannot_be_written_only_costs_time(cli, busy):
    Path(os.environ["GPUHOUND_HOME"]).write_text("a file where the folder should be")
    assert cli("find h100").status == 0


def test_a_proxy_is_used_unless_no_proxy_excepts_the_host(cli, cloud, project, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:9")
    assert cli("types").status == 4
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert cli("types").status == 0
