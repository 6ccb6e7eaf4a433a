import json
import shlex
import subprocess

import pytest

from tests.check.inputs import CREATE, LABEL, T4_FLAGS, TARGET, ZONE, differing, job, saved, t4_pool, verdict
from tests.support import T4, changes, needs_gcloud, spawn

NAMED = f"{CREATE} {T4_FLAGS} {TARGET}=pool"


def test_a_plain_vm_takes_the_slot_that_batch_would_wait_for(cli, cloud, project):
    t4_pool(project)
    result = cli.json(f"check -- {NAMED}")
    assert (*verdict(result), changes(cloud)) == (0, "reserved", [])
    assert not result.json.get("fixed_command")


def test_a_name_without_the_affinity_runs_on_demand_and_is_fixed(cli, project):
    t4_pool(project, spare=1)
    result = cli.json(f"check -- {CREATE} {T4_FLAGS} --reservation=pool --labels=a=b")
    assert verdict(result) == (0, "fits")
    assert {"reservation-ignored", "paying-twice"} <= result.codes
    assert "--labels=a=b" in result.json["fixed_command"]
    assert verdict(cli.json("check --", *result.json["fixed_command"])) == (0, "reserved")


def test_an_ignored_name_hides_no_other_cause(cli, project):
    t4_pool(project, spare=1)
    result = cli.json(f"check -- {CREATE} {T4_FLAGS} --machine-type=n1-standard-8 --reservation=pool")
    assert differing(result) == {"machine_type": ("n1-standard-8", "n1-highcpu-8")}
    assert result.json["fixed_verdict"] == "blocked"
    assert "reservation-not-found" in cli.json(f"check -- {CREATE} {T4_FLAGS} --reservation=poll").codes


def test_the_ignored_name_of_an_automatic_reservation_is_dropped(cli, project):
    t4_pool(project, specific=False)
    result = cli.json(f"check -- {CREATE} {T4_FLAGS} --reservation=pool")
    assert (*verdict(result), result.json["fixed_command"]) == (0, "reserved", shlex.split(f"{CREATE} {T4_FLAGS}"))


def test_opting_out_is_respected(cli, project):
    t4_pool(project, spare=1)
    result = cli.json(f"check -- {CREATE} {T4_FLAGS} --reservation-affinity=none")
    assert ("paying-twice" in result.codes, result.json.get("fixed_command")) == (True, None)


def test_the_commands_own_project_counts(cli, cloud, project):
    t4_pool(cloud.add_project("other-team"))
    result = cli.json(f"check -- {NAMED} --project other-team")
    assert (result.json["project"], result.json["verdict"]) == ("other-team", "reserved")


def test_the_zone_is_gclouds_default_or_is_asked_for(cli, project, monkeypatch):
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-east4")
    line = f"check -- {CREATE} --machine-type=g2-standard-4"
    assert "zone-unstated" in cli.json(line).codes
    monkeypatch.setenv("CLOUDSDK_COMPUTE_ZONE", "us-west1-a")
    assert verdict(cli.json(line)) == (1, "blocked")


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (f"{CREATE} second {T4_FLAGS}", 0),
        (f"{CREATE} second third {T4_FLAGS}", 1),
        (f"gcloud beta compute instances bulk create --name-pattern=v# --count=3 {T4_FLAGS}", 1),
        (f"gcloud compute instances bulk create --name-pattern=v# --count=3 --min-count=2 {T4_FLAGS}", 0),
        (f"{CREATE} --zone={ZONE} --source-instance-template=tpl", 0),
        (f"{CREATE} --zone={ZONE} --source-instance-template=tpl --accelerator=type={T4},count=4", 1),
        (f"gcloud compute reservations create r --zone={ZONE} --source-instance-template=tpl --vm-count=2", 0),
        (f"gcloud compute reservations create r --zone={ZONE} --source-instance-template=tpl --vm-count=3", 1),
    ],
)
def test_every_vm_of_a_command_counts_against_quota(cli, project, command, status):
    project.set_quota("NVIDIA_T4_GPUS", 2)
    cards = [{"acceleratorType": T4, "acceleratorCount": 1}]
    scheduling = {"onHostMaintenance": "TERMINATE"}
    project.add_template("tpl", {"machineType": "n1-standard-4", "guestAccelerators": cards, "scheduling": scheduling})
    result = cli.json(f"check -- {command}")
    assert result.status == status
    assert not status or "quota-short" in result.codes


def test_a_future_reservation_is_checked(cli, project):
    line = (
        "check -- gcloud beta compute future-reservations create f --zone=us-central1-b --machine-type=a4-highgpu-8g "
        "--total-count=1 --reservation-mode=CALENDAR --deployment-type=DENSE --require-specific-reservation "
        "--auto-delete-auto-created-reservations --planning-status=SUBMITTED --duration=604800 --start-time"
    )
    assert [cli(line, start).status for start in ("2027-01-20T00:00:00Z", "2026-01-20T00:00:00Z")] == [0, 1]


def test_a_batch_submission_is_checked_and_fixed_through_its_file(cli, project, tmp_path):
    t4_pool(project)
    path, command = saved(tmp_path, job()), "gcloud batch jobs submit j --location us-central1 --config"
    assert "batch-quota-precheck" in cli.json(f"check -- {command}", path).codes
    assert "machine_type" in differing(cli.json(f"check -- {command}", path, "--machine-type=n1-standard-4"))
    assert verdict(cli.json(f"check --fix -- {command}", path)) == (0, "reserved")
    assert LABEL in path.read_text()


@pytest.mark.parametrize(
    ("text", "source"),
    [
        (NAMED, "the command"),
        (f"\ufeff#!/bin/sh\r\nset -e\r\n\r\n$ {NAMED}\r\n", "the command"),
        (f"cd /tmp && export A=b; sudo /usr/bin/{NAMED} | tee log", "the command"),
        (NAMED.replace(" ", " \\\n  "), "the command"),
        (f"!{NAMED}", "the command"),
        (f"gcloud batch jobs submit j --config - <<EOF\n{json.dumps(job())}\nEOF\n", "the job"),
        (json.dumps(job(group={"taskSpec": {"runnables": [{"script": {"text": NAMED}}]}})), "the job"),
        (
            f"# gcloud batch jobs submit\ntaskGroups:\n- taskSpec:\n    runnables:\n    - script:\n        text: |\n"
            f"          {NAMED}\nallocationPolicy: {json.dumps(job()['allocationPolicy'])}\n",
            "the job",
        ),
    ],
)
def test_standard_input_may_hold_a_command_or_a_job(cli, project, text, source):
    t4_pool(project, spare=1)
    result = cli.json("check -", stdin=text.encode())
    assert (result.json["source"], result.json["verdict"]) == (source, "reserved")


def as_the_shell_reads(printed):
    """The words that a function called gcloud receives."""
    script = f"gcloud() {{ printf '%s\\0' gcloud \"$@\"; }}; NAME='my vm'; {printed[printed.index('gcloud compute') :]}"
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout.split("\0")[:-1]


def test_a_pasted_commands_variables_still_expand_once_it_is_fixed(cli, project):
    pasted = f"""{CREATE} --zone {ZONE} --machine-type g2-standard-4 \\
        --description "for $NAME" --labels 'a=$NAME' --metadata=at=$(echo now)"""
    fixed = as_the_shell_reads(cli("check", pasted).out)
    assert fixed == [*as_the_shell_reads(pasted), "--maintenance-policy=TERMINATE"]
    assert {"for my vm", "a=$NAME", "--metadata=at=now"} <= set(fixed)


def test_words_that_the_shell_has_expanded_come_back_exactly(cli, project):
    script = "--metadata=startup-script=#!/bin/sh\n\techo '$NAME' --x \"y\""
    words = [*CREATE.split(), f"--zone={ZONE}", "--machine-type=g2-standard-4", script, "--description=\x1b[2J'é"]
    printed = cli("check --", *words).out
    assert as_the_shell_reads(printed) == [*words, "--maintenance-policy=TERMINATE"]
    assert "\x1b" not in printed


@needs_gcloud
def test_gcloud_itself_drops_the_name_and_takes_the_fixed_command(cli, project):
    t4_pool(project, spare=1)
    trap = f"{CREATE} {T4_FLAGS} --reservation=pool".split()
    fixed = ["mended" if word == "vm" else word for word in cli.json("check --", *trap).json["fixed_command"]]
    assert [spawn(words).status for words in (trap, fixed)] == [0, 0]
    assert (project.vms["vm"].reservation, project.vms["mended"].reservation) == (None, "pool")


def test_an_affinity_with_a_fallback_runs_outside_a_reservation_that_it_misses(cli, project):
    t4_pool(project, spare=1)
    line = f"check -- {NAMED} --reservation-affinity=specific-then-no-reservation"
    assert verdict(cli.json(line)) == (0, "reserved")
    missing = cli.json(line, "--machine-type=n1-standard-4")
    assert (*verdict(missing), missing.json["fixed_command"]) == (0, "fits", None)
    assert {"reservation-mismatch", "paying-twice"} <= missing.codes
