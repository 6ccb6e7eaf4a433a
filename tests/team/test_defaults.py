"""A default spares a flag, and a flag beats it."""

import click
import pytest

from gpuhound.api.team.reading import DEFAULTS
from gpuhound.cli import cli as root
from tests.remedies.printed import flag, in_json, on_page

LAUNCH = "launch vm --gpu l4 --dry-run"
FILE = """[defaults]
regions = ["us-east4"]
subnets = ["gpu"]
no_address = true
spot = true
tags = ["ssh"]
labels = { team = "vision", stage = "dev" }
for = "8h"
"""


@pytest.fixture(autouse=True)
def _ready(project, team):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    project.add_subnet("gpu", "us-east4")
    team(FILE)


def request(cli, flags=""):
    result = cli.json(f"{LAUNCH} {flags}")
    assert result.status == 0, result.text
    return result.json["requests"][0]["body"], result.json


def test_they_reach_the_request_and_the_plan_names_them(cli, team):
    sent, plan = request(cli)
    body = sent.get("instanceProperties", sent)  # a region is asked with a bulk insert
    (nic,) = body["networkInterfaces"]
    assert (nic["subnetwork"].endswith("us-east4/subnetworks/gpu"), nic.get("accessConfigs", [])) == (True, [])
    assert (body["tags"]["items"], body["labels"]["team"]) == (["ssh"], "vision")
    assert body["scheduling"]["provisioningModel"] == "SPOT"
    assert all(word in plan["facts"]["Defaults"] for word in ("no_address", "duration 8h", str(team(FILE))))


def test_a_flag_beats_its_default_and_those_that_answer_the_same_question(cli):
    body, plan = request(cli, "--zone us-west1-a --network default --address --no-spot --keep --labels stage=prod")
    assert {each["zone"] for each in plan["options"]} == {"us-west1-a"}
    assert body["networkInterfaces"][0]["accessConfigs"]
    assert (body["labels"]["team"], body["labels"]["stage"]) == ("vision", "prod")
    assert plan["facts"]["Defaults"].startswith("tags ssh; labels team=vision (from")


def test_any_default_can_be_left_out(cli):
    assert "tags" not in request(cli, "--ignore-default tags")[0]
    assert "Defaults" not in request(cli, "--ignore-default all --region us-east4")[1]["facts"]
    assert cli(f"{LAUNCH} --ignore-default tag").status == 2


def test_an_answer_says_that_defaults_narrowed_it_and_emits_them(cli):
    result = cli.json("find l4 --emit gcloud")
    assert {each["zone"][:-2] for each in result.json["options"]} == {"us-east4"}
    assert "Defaults: regions us-east4" in result.text
    assert all(word in result.json["emitted"] for word in ("--no-address", "--tags=ssh", "team=vision"))


def test_spot_does_not_choose_which_quota_is_requested(cli):
    result = cli("quota request t4 --more 1 --region us-east4 --email a@example.com --dry-run")
    assert (result.status, "PREEMPTIBLE" in result.text) == (0, False)


def test_every_key_is_an_option():
    def names(command):
        context = click.Context(command)
        inner = command.list_commands(context) if isinstance(command, click.Group) else ()
        return {each.name for each in command.params}.union(*(names(command.get_command(context, n)) for n in inner))

    assert set(DEFAULTS) <= names(root)


def test_no_printed_command_brings_back_a_default_that_was_turned_off(cli):
    advice = cli.json("find l4 --vms 2 --no-spot --address --ignore-default regions").findings("alternative")
    commands = [each["remedy"] for each in advice if each["remedy"].startswith("gpuhound find")]
    assert commands
    for command in commands:
        taken = cli.json(command.removeprefix("gpuhound")).text.partition("Defaults: ")[2]
        assert not any(key in taken for key in ("spot", "no_address", "regions")), command


def test_a_printed_move_does_what_the_start_would_have(cli, project, team):
    team('[defaults]\nfor = "8h"\nwait = "1h"\n')
    project.add_vm("trainer", "us-east4-a", "g2-standard-4", status="TERMINATED")
    project.set_stock("*", "l4", 0)
    (move,) = in_json(cli.json("start trainer --yes --ignore-default all").out)
    assert "Defaults" not in cli.json(move.removeprefix("gpuhound"), "--dry-run").json["facts"]


@pytest.mark.parametrize(
    ("line", "verb"),
    [
        ("find b200 --no-spot --ignore-default regions", "future slots"),
        ("future slots h100-80gb --for 2d", "future create"),
        ("reservations share pool --add other --dry-run", "reservations create"),
    ],
)
def test_no_default_changes_a_printed_booking(cli, cloud, project, team, line, verb):
    team(f'{FILE}wait = "1h"\n')
    cloud.add_project("other")
    project.add_reservation("pool", "us-west1-a", "g2-standard-4")
    command = next(each for each in in_json(cli.json(line).out) if each.startswith(f"gpuhound {verb}"))
    result = cli(command.removeprefix("gpuhound"), *["--dry-run"] * ("create" in verb))
    assert result.status != 2 and "Defaults" not in result.text, result.text


def test_the_reports_launch_commands_take_the_teams_network(cli, tmp_path):
    cli("report", tmp_path / "page.html")
    launches = [each for each in on_page((tmp_path / "page.html").read_text("utf-8")) if " launch " in each]
    assert launches and {flag(each, "--ignore-default") for each in launches} <= {None, "spot"}
    assert {flag(each, "--region") for each in launches} == {"us-east4"}  # the team's subnet is nowhere else
