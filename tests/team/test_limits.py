"""Nothing that spends money gets past the team's limits, and no answer hides them."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

import gpuhound
from tests.support import NOW, changes

DAY, ZONE = timedelta(days=1), "us-central1-a"
OVER = {"regions": 'regions = ["europe-*"]', "max_price": "max_price = 0.1", "max_duration": 'max_duration = "1d"'}
WITHIN = 'regions = ["us-*"]\nmax_price = 5\nmax_duration = "400d"'
SUBMIT = "submit job --config job.json --location us-central1 --force"
BOOK = f"future create later --gpu l4 --zone {ZONE} --start 2027-06-01 --duration 30d --mode request"
SPENDING = [
    f"launch vm --gpu l4 --zone {ZONE} --for 2d --force",
    f"launch vm --gpu l4 --zone {ZONE} --for 2d --wait 1h",
    "start asleep --for 2d",
    SUBMIT,
    f"reservations create more --gpu l4 --zone {ZONE} --for 2d",
    "reservations resize pool --vms 3",
    "reservations extend pool --for 9d",
    BOOK,
    "future submit draft --commit",
]
CREATE = f"check -- gcloud compute instances create vm --zone {ZONE} --machine-type g2-standard-8"
CREATE += " --maintenance-policy TERMINATE"


def write_job(policy=None, **task):
    group = {"taskCount": 2, "parallelism": 1, "taskSpec": {"runnables": [{"script": {"text": "true"}}], **task}}
    instance = {"installGpuDrivers": True, "policy": policy or {"machineType": "g2-standard-8"}}
    Path("job.json").write_text(json.dumps({"taskGroups": [group], "allocationPolicy": {"instances": [instance]}}))


@pytest.fixture(autouse=True)
def _ready(cli, cloud, project):
    project.set_quota("NVIDIA_L4_GPUS", 16)
    project.add_reservation("pool", ZONE, "g2-standard-12", 2, delete_at=NOW + 5 * DAY)
    project.add_vm("asleep", ZONE, "g2-standard-4", status="TERMINATED")
    assert cli(f"{BOOK.replace('later', 'draft')} --yes").status == 0
    cloud.requests.clear()
    write_job(maxRunDuration="30000s", maxRetryCount=1)  # 2 tasks, 2 attempts: over a day only together


def broken(result):
    return {each["field"] for each in result.findings("team-policy") if each["severity"] == "error"}


@pytest.mark.parametrize("limit", OVER)
@pytest.mark.parametrize("line", SPENDING)
def test_what_is_over_a_limit_is_refused(cli, cloud, team, line, limit):
    path = team(f"[limits]\n{OVER[limit]}")
    result = cli.json(f"{line} --yes")
    assert (result.status, broken(result), changes(cloud)) == (1, {limit}, [])
    assert str(path) in result.findings("team-policy")[0]["message"]


@pytest.mark.parametrize("line", SPENDING)
def test_what_is_within_them_is_planned_with_their_file(cli, team, line):
    path = team(f"[limits]\n{WITHIN}")
    plan = cli.json(f"{line} --dry-run").json
    assert plan["facts"]["Limits"] == f"regions us-*; max_price 5; max_duration 400d (from {path})"


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        (f"launch vm --gpu l4 --zone {ZONE}", "max_duration"),
        (f"reservations create more --gpu l4 --zone {ZONE} --keep", "max_duration"),
        ("start asleep", "max_duration"),
        ("reservations extend pool --keep", "max_duration"),
        (f"{BOOK} --keep", "max_duration"),
        (f"launch vm --gpu l4 --machine-type g2-custom-4-19456 --zone {ZONE} --for 1h", "max_price"),
    ],
)
def test_what_has_no_end_or_no_price_is_refused(cli, team, line, limit):
    team(f"[limits]\n{WITHIN}")
    assert broken(cli.json(f"{line} --yes")) == {limit}


def test_a_job_without_an_end_or_a_machine_type_is_refused_even_by_force(cli, team):
    team(f"[limits]\n{WITHIN}")
    write_job({"accelerators": [{"type": "nvidia-tesla-t4", "count": 1}]})
    assert broken(cli.json(f"{SUBMIT} --yes")) == {"max_price", "max_duration"}


@pytest.mark.parametrize("line", ["resize pool --vms 1", "extend pool --until 2027-01-07", "delete pool"])
def test_spending_less_is_always_allowed(cli, team, line):
    team("\n".join(["[limits]", *OVER.values()]))
    assert cli(f"reservations {line} --yes").status == 0


def test_a_vm_moves_only_within_them(cli, team):
    team('[limits]\nregions = ["us-west1"]\n[defaults]\nsubnets = ["default"]')
    plan = cli.json("start asleep --move-to 'us-*' --dry-run").json
    assert {each["zone"][:-2] for each in plan["options"]} == {"us-west1"}
    assert "subnets" in plan["facts"]["Defaults"]
    assert "Defaults" not in cli("start asleep --dry-run").text


def test_every_round_of_a_wait_keeps_to_them_in_the_python_api(cloud, project, team):
    team('[limits]\nregions = ["us-west1"]')
    for zone in project.regions()["us-west1"]:
        project.set_stock(zone, "nvidia-l4", 0)
    outcome = gpuhound.launch(
        gpuhound.Session(clock=cloud.clock), "vm", "l4", regions="*", duration="1h", wait="5m"
    ).apply()
    zones = [each.zone for each in outcome.attempts]
    assert (outcome.done, {zone[:-2] for zone in zones}, len(zones) > len(set(zones))) == (False, {"us-west1"}, True)


def test_find_says_yes_only_within_them_and_advises_nothing_outside(cli, team):
    team('[limits]\nregions = ["us-west1"]\nmax_duration = "1d"')
    result = cli.json("find l4")
    assert {each["zone"][:-2] for each in result.json["options"] if each["verdict"] != "blocked"} == {"us-west1"}
    assert {each["field"] for each in result.findings("team-policy")} == {"regions", "max_duration"}
    outside = cli.json("find t4 --region us-east4")
    assert (outside.status, broken(outside), "quota-short" in outside.codes) == (1, {"regions"}, False)


def test_a_refusal_says_in_words_which_limit_it_is(cli, team):
    team(f"[limits]\n{OVER['max_duration']}")
    assert "It has no end, and the team allows 1d" in cli(f"launch vm --gpu l4 --zone {ZONE} --yes").text


@pytest.mark.parametrize(
    ("line", "status", "severities"),
    [
        (f"{CREATE} --max-run-duration 2d --instance-termination-action STOP", 1, {"error"}),
        (f"{CREATE} --max-run-duration 3600 --instance-termination-action STOP", 0, set()),
        (f"{CREATE} --termination-time 2027-01-06T00:00:00Z --instance-termination-action STOP", 1, {"error"}),
        (f"{CREATE} --termination-time 2027-01-05T00:00:00Z --instance-termination-action STOP", 0, set()),
        (CREATE, 0, {"warning"}),
        ("check job.json --location us-central1", 1, {"error"}),
    ],
)
def test_check_compares_a_run_with_the_longest_allowed(cli, team, line, status, severities):
    team(f"[limits]\n{OVER['max_duration']}")
    result = cli.json(line)
    assert (result.status, {each["severity"] for each in result.findings("team-policy")}) == (status, severities)


def test_a_snapshot_does_not_keep_them(cli, team):
    path = team(f"[limits]\n{OVER['regions']}")
    assert cli("snapshot saved.json").status == 0
    assert cli(f"find l4 --zone {ZONE} --snapshot saved.json").status == 1
    path.unlink()
    assert (
        cli(f"find l4 --zone {ZONE} --snapshot saved.json").status,
        "europe-*" in Path("saved.json").read_text(),
    ) == (0, False)
