from datetime import timedelta

import pytest

from gpuhound.cloud.compute import advice
from tests.support import L4, T4, sent

ZONES = ["us-central1-a", "us-central1-b", "us-central1-c"]


@pytest.fixture
def spot(project):
    project.set_quota("PREEMPTIBLE_NVIDIA_L4_GPUS", 4, "us-central1")
    project.spot_odds.update(zip(ZONES, [0.2, 0.5, 0.9], strict=True))
    return project


def fitting(result):
    return [each for each in result.json["options"] if each["verdict"] == "fits"]


def test_only_places_with_quota_are_asked_about_and_the_likeliest_is_first(cli, cloud, spot):
    options = fitting(cli.json("find l4 --spot"))
    assert [each["zone"] for each in options] == ZONES[::-1]
    assert (options[0]["obtainability"], options[0]["expected_uptime_seconds"]) == (0.9, 3600)
    assert len(sent(cloud, "advice.capacity")) == 3
    assert "90%" in cli("find l4 --spot").text


def test_standard_vms_ask_for_no_advice(cli, cloud, spot):
    spot.set_quota("NVIDIA_L4_GPUS", 4)
    assert cli("find l4").status == 0
    assert not sent(cloud, "advice.capacity")


def test_launch_tries_the_likeliest_zone_first(cli, spot):
    result = cli.json("launch vm --gpu l4 --spot --region us-central1 --for 1h --yes")
    assert [each["zone"] for each in result.json["attempts"]] == ["us-central1-c"]


def test_better_odds_do_not_outrank_the_preferred_gpu(cli, spot):
    spot.set_quota("PREEMPTIBLE_NVIDIA_T4_GPUS", 4, "us-west1")
    spot.spot_odds.update({"us-west1-a": 0.1, "us-west1-b": 0.1})
    plan = cli.json("launch vm --gpu t4 --gpu l4 --spot --region 'us-*' --for 1h --dry-run").json
    assert [each["gpu"] for each in plan["options"]] == [T4, T4, L4, L4, L4]


@pytest.mark.parametrize("fault", ["permission", "stall", "html_200", 404, 500])
def test_the_answer_stands_without_advice(cli, cloud, spot, monkeypatch, fault):
    monkeypatch.setattr(advice, "ODDS_PATIENCE", timedelta(seconds=0.2))
    cloud.fail("*.advice.capacity", fault, times=None)
    result = cli.json("find l4 --spot")
    assert [(each["zone"], each["obtainability"]) for each in fitting(result)] == [(zone, None) for zone in ZONES]
    assert (result.status, [each["severity"] for each in result.findings("no-odds")]) == (0, ["note"])


def test_one_refusal_costs_only_its_own_odds(cli, cloud, spot):
    cloud.fail("*.advice.capacity", "permission", times=1)
    assert sum(each["obtainability"] is None for each in fitting(cli.json("find l4 --spot"))) == 1


def test_several_projects_ask_about_a_place_once(cli, cloud, spot):
    cloud.add_project("other").set_quota("PREEMPTIBLE_NVIDIA_L4_GPUS", 4, "us-central1")
    options = fitting(cli.json("find l4 --spot --all-projects"))
    assert (len(options), len(sent(cloud, "advice.capacity"))) == (6, 3)
    assert all(each["obtainability"] for each in options)
