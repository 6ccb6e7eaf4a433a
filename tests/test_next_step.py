"""The command that ends an answer of `find`."""

from pathlib import Path

import pytest

import gpuhound
from tests.remedies.printed import flag, on_screen
from tests.support import T4

ASK = "quota request l4 --more 1 --region us-west1 --email me@example.com --yes"


def step(cli, line):
    return cli.json(line).json["next_step"]["remedy"]


def follow(cli, line):
    return cli(step(cli, line).removeprefix("gpuhound "), "--yes")


@pytest.mark.parametrize(
    ("asked", "made"),
    [
        ("l4", [("g2-standard-4", "STANDARD", None)]),
        ("t4", [("n1-highcpu-8", "STANDARD", "pool")]),
        ("48gb", [("g2-standard-24", "STANDARD", None)]),
        ("l4 --spot --vms 2 --machine-type g2-standard-8", [("g2-standard-8", "SPOT", None)] * 2),
        ("l4 --flex-start", [("g2-standard-4", "FLEX_START", None)]),
    ],
)
def test_it_launches_the_best_option(cli, project, asked, made):
    project.set_quota("NVIDIA_L4_GPUS", 2, "us-east4")
    project.add_reservation("pool", "us-central1-f", "n1-highcpu-8", gpu=T4, gpu_count=1, specific=True)
    assert on_screen(cli(f"find {asked}").out)[-1] == step(cli, f"find {asked}")
    assert follow(cli, f"find {asked}").status == 0
    assert [(vm.machine_type, vm.model, vm.reservation) for vm in project.vms] == made


def test_it_keeps_the_users_constraints(cli, cloud, project):
    cloud.add_project("owner")
    project.set_quota("NVIDIA_L4_GPUS", 1)
    given = "--zone us-east4-c --no-reservation --no-address --max-price 2 --boot-disk-size 200GB --labels team=a"
    command = step(cli, f"find l4 {given} --reservation-project owner")
    assert set(f"{given} --reservation-project owner --project acme-ml".split()) <= set(command.split())
    assert "--region" not in command


def test_it_brings_back_no_default_that_was_turned_off_and_keeps_within_the_limits(cli, project):
    Path("gpuhound.toml").write_text('[defaults]\nspot = true\n[limits]\nmax_duration = "4h"\n')
    project.set_quota("NVIDIA_L4_GPUS", 1)
    assert follow(cli, "find l4 --no-spot").status == 0
    assert [vm.model for vm in project.vms] == ["STANDARD"]


def test_it_is_in_the_project_that_has_the_best_place(cli, cloud, project):
    cloud.add_project("other").set_quota("NVIDIA_L4_GPUS", 1, "us-east4")
    assert flag(step(cli, "find l4 --project acme-ml,other"), "--project") == "other"


def test_what_launch_cannot_create_is_written_out(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 2, "us-east4")
    project.add_reservation("pool", "us-east4-a", "g2-standard-4", specific=True)
    assert flag(step(cli, "find l4 --vms 2"), "--emit") == "gcloud"
    assert flag(step(cli, "find l4 --workspace-region us-east4 --project acme-ml"), "--emit") == "wb"


def test_gclouds_region_wins_among_equal_places(session, project, monkeypatch):
    monkeypatch.setenv("CLOUDSDK_COMPUTE_ZONE", "us-west1-b")
    project.set_quota("NVIDIA_L4_GPUS", 1)
    assert flag(gpuhound.find(session, "l4").next_step.remedy, "--region") == "us-west1"


def test_one_quota_request_is_advised_in_gclouds_region_until_it_is_filed(cli, project, monkeypatch):
    monkeypatch.setenv("CLOUDSDK_COMPUTE_REGION", "us-west1")
    project.set_quota("GPUS_ALL_REGIONS", 0)
    (command,) = on_screen(cli("find l4").out)
    assert command.startswith("gpuhound quota request l4 --more 1 --region us-west1")
    cli(ASK)
    assert on_screen(cli("find l4").out) == ["gpuhound quota requests --project acme-ml"]
    assert step(cli, "find l4 --vms 2").startswith("gpuhound quota request l4 --more 2 --region us-west1")


def test_without_a_default_region_it_asks_where_the_project_works(cli, project):
    assert flag(step(cli, "find l4"), "--region") == "us-central1"
    project.add_vm("web", "europe-west4-a", "n1-standard-4")
    assert flag(step(cli, "find l4"), "--region") == "europe-west4"
    assert flag(step(cli, "find l4 --region 'asia-*'"), "--region").startswith("asia-")


@pytest.mark.parametrize(("asked", "advised"), [("", "l4"), ("16gb", "l4"), ("t4 l4", "t4")])
def test_quota_for_an_old_gpu_is_advised_only_to_someone_who_names_it(cli, project, asked, advised):
    project.disabled_apis.add("cloudbilling")
    assert step(cli, f"find {asked}").startswith(f"gpuhound quota request {advised} ")


def test_no_quota_request_is_advised_where_it_would_not_help(cli, project):
    assert on_screen(cli("find l4 --max-price 0.1").out) == []


def test_a_region_where_the_request_is_enough_comes_first(cli, project):
    project.set_quota("SSD_TOTAL_GB", 0, "us-central1")
    assert flag(step(cli, "find l4"), "--region") != "us-central1"
    assert flag(step(cli, "find l4 --region us-central1"), "--region") == "us-central1"


def test_an_unknown_answer_has_one_request_too(cli):
    assert cli("find 48gb --vms 50 --demo").text.count("gpuhound quota request") == 1


def test_blocked_places_take_a_line_when_something_fits(cli):
    lines = cli("find t4 --region 'us-*' --demo").out.splitlines()
    assert [line for line in lines if "quota" in line] == [
        "blocked in 11 other zones: not enough T4 quota (see --all)."
    ]
