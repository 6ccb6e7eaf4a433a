"""An answer gives the real cause, says each thing once, and prints commands that can be copied and that work."""

import json
from pathlib import Path

import pytest

from fakecloud import scenarios
from tests.support import PROJECT, T4

POLICY = {"machineType": "n1-standard-8", "accelerators": [{"type": T4, "count": 1}]}
JOB = {
    "taskGroups": [{"taskSpec": {"runnables": [{"script": {"text": "true"}}]}}],
    "allocationPolicy": {"instances": [{"installGpuDrivers": True, "policy": POLICY}]},
    "logsPolicy": {"destination": "CLOUD_LOGGING"},
}


@pytest.fixture
def demo(cloud, monkeypatch):
    monkeypatch.setenv("CLOUDSDK_CORE_PROJECT", PROJECT)
    return scenarios.demo(cloud)


def commands(result):
    """Those that have lines to themselves, without the program's name."""
    lines = (" ".join(line.split()) for line in result.out.replace("\\\n", " ").splitlines())
    return [line.removeprefix("gpuhound ") for line in lines if line.startswith("gpuhound ")]


@pytest.mark.parametrize("default", ['regions = ["asia-*"]', 'zones = ["asia-east1-a"]'])
def test_a_default_hides_nothing_that_bills(cli, demo, default):
    demo.add_job("stuck", "us-central1", JOB, "QUEUED")
    Path("gpuhound.toml").write_text(f"[defaults]\n{default}\n")
    for line, name in {"vms": "llm-eval", "reservations": "t4-pool", "future": "b200-sprint", "jobs": "stuck"}.items():
        assert name in cli(line).out
        assert name not in cli(f"{line} --region asia-east1").out


def test_the_price_is_named_where_it_is_what_blocks(cli, demo):
    assert "the price is not within --max-price" in cli("find 24gb --max-price 2").text
    assert cli("find h100-80gb:1 --flex-start --max-price 2").out.startswith("No: nothing that fits is within")


@pytest.mark.parametrize(("price", "ways"), [(50, ["--flex-start"]), (2, ["--spot"]), (1, [])])
def test_a_smaller_machine_is_offered_only_within_the_price(cli, demo, price, ways):
    found = cli.json(f"find h100-80gb --max-price {price}").findings("smaller-machine")
    assert [each["command"][3] for each in found] == ways


def test_the_next_step_does_not_presume_a_specific_reservation(cli, demo):
    assert "if t4-pool is yours to use" in cli("find t4").text
    assert "yours" not in cli("find t4 --use-reservation t4-pool").text


def test_a_zone_without_the_gpu_is_told_of_only_if_it_is_the_cause(cli, demo):
    assert "does not offer" not in cli("find l4 --region us-east1").text
    assert "does not offer" in cli("find l4 --zone us-east1-d").text


def test_a_priced_spot_row_takes_one_line(cli, demo):
    rows = cli("find l4 --spot --prices", terminal=True).out.split("\n\n")[1].splitlines()
    assert all(row.startswith("fits") and row.endswith(" min") for row in rows[1:4])


def test_one_remedy_for_several_findings_is_told_once_and_can_be_copied(cli, demo):
    (command,) = commands(cli("why vm sweep-1", terminal=True))
    assert cli(command).out.startswith("a100-lab in us-central1-c")


@pytest.mark.parametrize("name", ["t4-pool", "l4-serving"])
def test_a_reservation_shows_the_launch_that_consumes_it(cli, demo, name):
    (command,) = commands(cli(f"reservations show {name}", terminal=True))
    assert cli.json(f"{command} --yes").json["instances"][0]["reservation"] == name


def test_a_stuck_job_names_the_idle_reservation_that_holds_its_quota(cli, demo):
    demo.add_job("stuck", "us-central1", JOB, "QUEUED")
    assert "Idle reservation t4-pool holds quota" in cli("jobs").text


def test_a_fix_that_changes_nothing_says_so(cli, demo):
    Path("job.json").write_text(json.dumps(JOB))
    line = "check job.json --location us-central1 --fix"
    assert "--fix changed nothing in job.json" in cli(line).text
    assert "changed nothing" not in cli(f"{line} --use-reservation t4-pool").text


def test_a_line_in_a_loop_is_told_once_for_each_outcome(cli, demo):
    create = "gcloud compute instances create w-$i --zone us-west1-a --machine-type g2-standard-24"
    script = f"for i in 1 2 3; do {create} --maintenance-policy TERMINATE; done"
    lines = cli("check -", stdin=script).out.splitlines()
    assert [line.endswith(", 2 times") for line in lines if line.startswith(("fits", "blocked"))] == [True, False]


@pytest.mark.parametrize("line", ["vms", "reservations"])
def test_a_list_without_prices_says_how_to_get_them(cli, demo, line):
    assert "--prices shows what they cost" in cli(line).text
    assert "--prices" not in cli(f"{line} --prices").text


def test_unused_default_quota_does_not_bury_what_is_in_use(cli, cloud):
    line = f"quota --project {scenarios.small(cloud).id}"
    rows = [row.split() for row in cli(line, terminal=True).out.splitlines()]
    assert len(rows) < 24
    assert ["l4", "us-central1", "standard"] in [row[:3] for row in rows]
    assert "asia-east1" in cli(line).out
    assert "asia-east1" in cli(f"{line} l4", terminal=True).out


@pytest.mark.parametrize("command", ["quota", "vms"])
def test_a_list_takes_gpu_as_other_commands_do(cli, command):
    assert cli(f"{command} --gpu l4 --demo").out == cli(f"{command} l4 --demo").out != cli(f"{command} --demo").out
    assert cli(f"{command} t4 --gpu l4 --demo").status == 2


def test_doctor_leads_with_the_answer(cli, demo):
    assert cli("doctor").out.startswith("Needs attention: regional quota.")
    demo.quota_warning_regions.clear()
    assert cli("doctor").out.startswith("Nothing is wrong")


def test_a_stockout_leads_to_the_other_places(cli, demo):
    demo.set_stock("*", "l4", 0)
    (command,) = commands(cli("launch x --gpu l4 --region us-central1 --max-price 3 --yes", terminal=True))
    assert "--max-price 3" in command
    assert "europe-west4" in cli(command).out
