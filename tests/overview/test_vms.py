"""`vms`."""

import csv
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

import gpuhound
from tests.support import H100, T4, sent

ZONE = "us-central1-a"


def by_name(result):
    return {row["name"]: row for row in result.json["instances"]}


@pytest.mark.parametrize("word", ["vms", "ls", "status"])
def test_the_demo_shows_the_forgotten_vm(cli, word):
    result = cli(f"{word} --demo")
    assert (
        "llm-eval us-east4-a 8 x h100-80gb 9d5h 88.56 a3-highgpu-8g, standard, no time limit, outside idle"
        in result.text
    )
    assert (result.status, "bastion" in result.out, "disk notebook (200 GB, $" in result.text) == (0, False, True)


def test_the_total_is_that_of_the_running_vms(cli):
    answer = cli.json("vms --demo").json
    prices = [row["usd_per_hour"] for row in answer["instances"]]
    assert prices == sorted(prices, reverse=True) and prices[-1] == 0
    assert answer["totals"]["usd_per_hour"] == pytest.approx(sum(prices))
    assert f"${sum(prices):.2f} an hour" in cli("vms --demo").text


def test_a_vm_with_no_price_is_not_counted_as_free(cli, project):
    project.add_vm("usual", ZONE, "g2-standard-4")
    project.add_vm("custom", ZONE, "custom-4-16384", gpu=T4, gpu_count=1)
    assert by_name(cli.json("vms --prices"))["custom"]["usd_per_hour"] is None
    assert "$0.71 an hour at list prices, not counting 1 VM with no price" in cli("vms").text


def test_time_up_and_the_end_of_the_run(cli, cloud, project):
    limit = {"maxRunDuration": {"seconds": "28800"}, "instanceTerminationAction": "DELETE"}
    project.add_vm("short", ZONE, "g2-standard-4", model="SPOT", scheduling=limit)
    cloud.clock.sleep(timedelta(hours=3, minutes=5).total_seconds())
    assert "3h5m g2-standard-4, Spot, deleted 2027-01-04 20:00" in cli("vms").text


def test_filters_by_gpu_and_place(cli, project):
    project.add_vm("h", ZONE, "a3-highgpu-8g")
    project.add_vm("t", "us-east1-c", "n1-standard-8", gpu=T4, gpu_count=2)
    project.add_vm("v", ZONE, "n1-standard-8", gpu="nvidia-tesla-v100", gpu_count=1)
    project.add_vm("plain", ZONE, "n1-standard-8")
    lines = ("vms", "vms t4", "vms h100", "vms --region us-central1")
    assert [set(by_name(cli.json(line))) for line in lines] == [{"h", "t", "v"}, {"t"}, {"h"}, {"h", "v"}]
    assert [cli(line).status for line in ("vms trainer", "vms --region us-centrl1")] == [2, 2]


def test_only_a_vm_outside_a_free_slot_is_said_to_run_beside_one(session, project):
    project.add_reservation("pool", ZONE, "g2-standard-8", count=2)
    project.add_reservation("full", ZONE, "a2-highgpu-1g")
    for name, machine in {
        "in": "g2-standard-8",
        "out": "g2-standard-4",
        "a": "a2-highgpu-1g",
        "b": "a2-highgpu-2g",
    }.items():
        project.add_vm(name, ZONE, machine)
    project.add_vm("off", ZONE, "g2-standard-4", status="TERMINATED")
    found = {row.name: (row.reservation, row.idle_reservation) for row in gpuhound.vms(session).rows}
    assert found == {
        "in": ("pool", None),
        "out": (None, "pool"),
        "a": ("full", None),
        "b": (None, None),
        "off": (None, None),
    }


def test_other_vms_cost_no_page_and_disks_are_read_only_for_their_price(cli, cloud, project):
    for number in range(501):
        project.add_vm(f"web-{number}", ZONE, "e2-small")
        project.add_vm(f"old-{number}", ZONE, "n1-standard-1")
    off = project.add_vm("off", ZONE, "g2-standard-4", status="TERMINATED", disk_gb=100)
    project.attach(off, project.add_disk("data", ZONE, 1000, "pd-ssd"), "data")
    (row,) = cli.json("vms").json["instances"]
    assert (row["state"], row["disks"], row["disk_gb"], row["disks_usd_per_month"]) == (
        "stopped",
        ["off", "data"],
        1100,
        None,
    )
    assert (len(sent(cloud, "instances.aggregatedList")), sent(cloud, "disks.get")) == (2, [])
    assert by_name(cli.json("vms --prices"))["off"]["disks_usd_per_month"] == pytest.approx(10 + 170, abs=0.1)
    cloud.fail("compute.disks.get", "permission")
    result = cli.json("vms")
    assert (result.status, result.codes, by_name(result)["off"]["disks_usd_per_month"]) == (0, {"no-prices"}, None)


def test_what_could_not_be_read_is_not_an_empty_list(cli, cloud, project, tmp_path):
    project.add_vm("hidden", ZONE, "g2-standard-4")
    project.unreachable_zones.add(ZONE)
    result = cli("vms")
    assert (result.status, "No GPU VMs that could be read" in result.text) == (3, True)
    cli("report", tmp_path / "page.html")
    assert "Some VMs could not be read" in (tmp_path / "page.html").read_text("utf-8")


def test_a_gpu_series_shows_without_the_catalogue(cli, cloud, project):
    project.add_vm("big", ZONE, "a3-highgpu-8g")
    cloud.fail("compute.machineTypes.*", "permission")
    assert by_name(cli.json("vms"))["big"]["gpu"] == H100


def test_many_projects_in_each_format(cli, cloud, project, tmp_path):
    project.add_vm("same", ZONE, "g2-standard-4")
    cloud.add_project("other-team").add_vm("same", ZONE, "a3-highgpu-8g")
    rows = list(csv.DictReader(cli("vms --all-projects --prices --format csv").out.splitlines()))
    assert [(row["project"], row["gpu_count"]) for row in rows] == [("other-team", "8"), ("acme-ml", "1")]
    families = text_string_to_metric_families(cli("vms --all-projects --format prometheus").out)
    gpus = next(family for family in families if family.name == "gpuhound_vm_gpus")
    assert {each.labels["project"]: each.value for each in gpus.samples} == {"other-team": 8, "acme-ml": 1}
    assert "running other-team same" in cli("vms --all-projects").text
    cli("report --all-projects", tmp_path / "page.html")
    assert "Running: 2 VMs with 9 GPUs" in (tmp_path / "page.html").read_text("utf-8")


def test_the_report_has_them(cli, tmp_path):
    cli("report --demo", tmp_path / "page.html")
    section = (tmp_path / "page.html").read_text("utf-8").partition('id="vms"')[2].partition("</section>")[0]
    assert all(text in section for text in ("llm-eval", "$88.56", "<b>h100-train</b> has a free slot", "notebook"))
