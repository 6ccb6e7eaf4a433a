"""A default spares a flag, and a flag beats it."""

import click
import pytest

from gpuhound.api.team.reading import DEFAULTS
from gpuhound.cli import cli as root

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
    assert all(flag in result.json["emitted"] for flag in ("--no-address", "--tags=ssh", "team=vision"))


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
