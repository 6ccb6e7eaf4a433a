"""Values past Google's limits, and what an input names that is not looked up."""

from datetime import timedelta

import pytest

from tests.check.inputs import job, saved
from tests.preflight.helpers import CREATE, REGION, blocked_by, fits

STOP = "--instance-termination-action=STOP"
FLEX = f"{STOP} --provisioning-model=FLEX_START --reservation-affinity=none"


@pytest.mark.parametrize("flag", ["--boot-disk-size={}", "--create-disk=size={},type=pd-balanced"])
def test_a_disk_holds_at_most_64_tb(check, project, flag):
    project.set_quota("SSD_TOTAL_GB", 10**6)
    assert fits(check(flag.format("64TB")))
    assert "not 65,537 GB" in blocked_by(check(flag.format("65537GB")), "invalid-shape")


@pytest.mark.parametrize(
    ("flags", "allowed", "refused"),
    [(STOP, "30 120d", "0s 29s 120d1s 200d 999999999d"), (FLEX, "10m 7d", "599 7d1s")],
)
def test_a_run_duration_has_bounds(check, project, flags, allowed, refused):
    project.set_quota("PREEMPTIBLE_NVIDIA_L4_GPUS", 8)
    for each in allowed.split():
        assert fits(check(f"{flags} --max-run-duration={each}"))
    for each in refused.split():
        assert "time limit is from" in blocked_by(check(f"{flags} --max-run-duration={each}"), "time-limit")


@pytest.mark.parametrize(("days", "verdict"), [(-1, "blocked"), (1, "fits"), (121, "blocked")])
def test_so_has_a_termination_time(check, cloud, days, verdict):
    until = cloud.clock.now() + timedelta(days=days)
    assert check(f"{STOP} --termination-time={until:%Y-%m-%dT%H:%M:%SZ}").json["verdict"] == verdict


def test_a_limit_that_is_not_understood_is_named(check):
    assert "time limit" in check(f"{STOP} --max-run-duration=P200D").findings("not-checked")[0]["message"]


def test_a_templates_limit_counts(cli):
    template = CREATE.replace("instances create vm --zone=us-central1-a", "instance-templates create t")
    script = f"{template} {STOP} --max-run-duration=200d\n{CREATE} --source-instance-template=t"
    assert cli.json("check -", stdin=script).json["workloads"][-1]["verdict"] == "blocked"


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--source-snapshot=nightly", "the snapshot nightly"),
        ("--create-disk=size=10,source-snapshot=projects/p/global/snapshots/data", "the snapshot data"),
        ("--address=front", "the static address front"),
        ("--network-interface=address=front", "the static address front"),
        ("--resource-policies=a,b", "the resource policy a, the resource policy b"),
        ("--node-group=own", "the node group own"),
    ],
)
def test_what_is_not_looked_up_is_named_in_the_one_note(check, flags, named):
    result = check(flags)
    assert fits(result)
    assert [each["message"] for each in result.findings("not-checked")] == [f"Not checked: {named} (not looked up)."]


def test_an_ephemeral_address_and_one_that_the_script_makes_need_no_note(check, cli):
    assert "not-checked" not in check("--network-interface=address=").codes
    script = f"gcloud compute addresses create front --region {REGION}\n{CREATE} --address=front"
    assert "not-checked" not in cli.json("check -", stdin=script).codes


def test_a_jobs_snapshot_is_named(cli, tmp_path):
    content = job({"machineType": "g2-standard-4", "bootDisk": {"snapshot": "nightly"}})
    result = cli.json(f"check --location {REGION}", saved(tmp_path, content))
    assert "the snapshot nightly" in result.findings("not-checked")[0]["message"]
