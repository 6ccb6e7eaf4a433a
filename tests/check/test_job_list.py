"""`jobs`, and how `why job` finds a job."""

import shlex

import pytest

import gpuhound
from tests.check.inputs import REGION, T4_POLICY, job, t4_pool
from tests.check.test_why import DELAY, STOCKOUT
from tests.support import sent

EAST = "us-east1"


def anywhere(policy=T4_POLICY):
    body = job(policy)
    body["allocationPolicy"].pop("location", None)
    return body


def causes(result):
    return {row["name"]: row["cause"] for row in result.json["jobs"]}


def test_jobs_of_all_regions_are_grouped_by_their_real_cause(cli, cloud, project):
    t4_pool(project, specific=False)
    for number in range(7):
        project.add_job(f"nf-{number:08x}", REGION, job(T4_POLICY, labels={"task": f"t{number}"}), "QUEUED", [DELAY])
    project.add_job("short", EAST, anywhere(), "QUEUED", [DELAY])
    project.add_job("lost", EAST, anywhere(), "FAILED", ["Task failed with exit code 50001."])
    found = causes(cli.json("jobs"))
    assert (found["nf-00000003"], found["short"], found["lost"]) == ("batch-quota-precheck", "quota-short", "preempted")
    assert (len(sent(cloud, "jobs.list")), len(sent(cloud, "regions.list"))) == (1, 1)
    text = cli("jobs").text
    assert text.startswith("7 queued t4 Nextflow jobs in us-central1 [batch-quota-precheck]")
    assert (text.count("resourceLabels"), "(2 more;" in text, "more;" in cli("jobs --all").text) == (1, True, False)
    assert f"gpuhound why job short --location {EAST} --project acme-ml" in text
    assert "--region us-east1 \\\n" in cli("jobs", terminal=True).out  # a command that is broken can be pasted
    assert set(causes(cli.json("jobs --region 'us-east*'"))) == {"short", "lost"}


def test_only_gpu_jobs_in_trouble_are_listed(session, project):
    project.set_quota("NVIDIA_T4_GPUS", 4)
    project.add_template("gpus", {"machineType": "g2-standard-4"})
    project.add_template("plain", {"machineType": "e2-standard-4"})
    for name in ("gpus", "plain", "deleted"):
        body = anywhere()
        body["allocationPolicy"]["instances"] = [{"instanceTemplate": name}]
        project.add_job(name, REGION, body, "QUEUED")
    project.add_job("cpu", REGION, anywhere({"machineType": "e2-standard-4"}), "FAILED")
    project.add_job("no-stock", REGION, anywhere(), "SCHEDULED", [STOCKOUT])
    for state in ("SCHEDULED", "RUNNING", "SUCCEEDED"):
        project.add_job(state.lower(), REGION, anywhere(), state)
    assert {row.name for row in gpuhound.jobs(session).rows} == {"gpus", "deleted", "no-stock"}


def test_old_failures_are_counted_and_an_old_wait_is_listed(cli, cloud, project):
    project.add_job("failed", REGION, anywhere(), "FAILED")
    project.add_job("stuck", REGION, anywhere(), "QUEUED")
    cloud.clock.sleep(8 * 86400)
    result = cli.json("jobs")
    assert (result.status, set(causes(result)), "1 job that failed over 7d ago" in result.text) == (0, {"stuck"}, True)
    assert len(causes(cli.json("jobs --since 30d"))) == 2


def test_a_silent_region_is_not_an_empty_one(cli, project):
    project.add_job("train", EAST, anywhere(), "QUEUED")
    project.unreachable_regions.add(EAST)
    assert [cli(line).status for line in ("jobs", "why job train", f"jobs --region {REGION}")] == [3, 3, 0]


def test_bad_input(cli, project):
    assert [cli(f"jobs {words}").status for words in ("--demo", "--since soon", "--region us-central1-a")] == [2] * 3


@pytest.mark.parametrize("default", [None, REGION])
def test_why_job_finds_it_by_name_or_uid_and_says_how_to_delete_it(cli, project, monkeypatch, default):
    if default:
        monkeypatch.setenv("CLOUDSDK_BATCH_LOCATION", default)
    uid = project.add_job("train", EAST, anywhere(), "QUEUED", [DELAY]).uid
    delete = f"gcloud batch jobs delete train --location {EAST} --project acme-ml"
    for words in ("train", uid, f"{uid} --location {EAST}"):
        assert cli.json("why job", *shlex.split(words)).json["commands"] == {"delete": delete}
    assert delete in cli("why job train").text
    assert cli(f"why job train --location {REGION}").status == 2


def test_a_name_in_two_regions_is_not_guessed_at(cli, project):
    project.add_job("train", EAST, anywhere(), "FAILED")
    uid = project.add_job("train", REGION, anywhere(), "RUNNING").uid = "train-0a1b2c3d"
    result = cli("why job train")
    assert (result.status, f"in {REGION}, {EAST}" in result.text) == (2, True)
    answer = cli.json("why job", uid).json
    assert (answer["subject"], answer["commands"]) == (f"train in {REGION}", {})
