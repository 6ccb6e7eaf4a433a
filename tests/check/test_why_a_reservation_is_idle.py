import json
import re
import shlex
import shutil

import pytest

from tests.check.inputs import LABEL, REGION, T4_POLICY, ZONE, job, t4_pool
from tests.support import T4, changes, needs_gcloud, spawn

NOBODY = "No other VM comes near"


@pytest.mark.parametrize(("name", "setting"), [("train", "--fix"), ("nf-1a2b3c", "resourceLabels")])
def test_a_job_that_is_queued_on_it_is_named_with_the_label(cli, project, name, setting):
    t4_pool(project, specific=False)
    project.add_job(name, REGION, job(T4_POLICY), "QUEUED")
    project.add_job("done", REGION, job(T4_POLICY), "SUCCEEDED")
    project.add_job("cpu", REGION, job({"machineType": "e2-standard-4"}), "QUEUED")
    result = cli.json("why reservation pool")
    (found,) = result.findings()
    assert (found["code"], f"job {name} is QUEUED" in found["message"]) == ("batch-quota-precheck", True)
    assert (LABEL in found["remedy"], setting in found["remedy"], NOBODY in result.out) == (True, True, False)


def test_many_queued_jobs_are_counted(cli, project):
    t4_pool(project)
    for number in range(8):
        project.add_job(f"train-{number}", REGION, job(), "QUEUED")
    assert "3 more queued Batch jobs" in cli("why reservation pool").text


def test_jobs_that_cannot_be_read_are_not_taken_for_none(cli, cloud, project):
    t4_pool(project)
    assert NOBODY in cli("why reservation pool").text
    cloud.fail("batch.*", "permission")
    result = cli("why reservation pool")
    assert ("Could not read the queued Batch jobs" in result.text, NOBODY in result.text) == (True, False)


def test_a_project_without_batch_has_no_jobs(cli, cloud, project):
    t4_pool(project)
    cloud.fail("batch.*", "api_disabled")
    assert cli.json("why reservation pool").findings() == []


def test_settings_that_no_app_can_match_are_named(cli, project):
    t4_pool(project, local_ssds=2, min_cpu_platform="Intel Skylake")
    text = cli("why reservation pool").text
    assert ("extra local SSD and a CPU platform" in text, NOBODY in text) == (True, False)


def test_it_agrees_with_why_vm_about_a_vm_in_another_region(cli, project):
    t4_pool(project)
    project.set_quota("NVIDIA_T4_GPUS", 1, "us-east1")
    project.add_vm("far", "us-east1-c", "n1-highcpu-8", T4, 1)
    for line in ("why vm far", "why reservation pool"):
        (found,) = cli.json(line).findings("reservation-mismatch")
        assert (found["wanted"], found["reserved"]) == ("us-east1-c", ZONE)


@pytest.mark.parametrize("name", ["nf-1a2b3c", "train"])
@pytest.mark.parametrize("change", [{}, {"machineType": "n1-standard-8"}, {"provisioningModel": "SPOT"}])
def test_why_job_advises_no_option_that_it_lacks(cli, project, name, change):
    t4_pool(project)
    project.add_job(name, REGION, job(T4_POLICY | change), "QUEUED")
    result = cli.json(f"why job {name} --location {REGION}")
    prose = [re.sub("`.*?`", "", each["remedy"]) for each in result.findings() if "command" not in each]
    assert prose and not re.search("--fix|--use-reservation", " ".join(prose))


@needs_gcloud
def test_nextflow_gets_the_template_and_the_label_at_once(cli, cloud, project):
    cloud.add_project("batch-custom-image").add_image("batch-cos-1", "batch-cos-stable-official")
    t4_pool(project, local_ssds=1, min_cpu_platform="Intel Skylake")
    project.add_job("nf-1", REGION, job(T4_POLICY), "QUEUED")
    (found,) = cli.json(f"why job nf-1 --location {REGION}").findings("reservation-not-named")
    assert ("template://pool-nextflow" in found["remedy"], LABEL in found["remedy"]) == (True, True)
    spawn([shutil.which("gcloud"), *shlex.split(re.search("`gcloud (.*?)`", found["remedy"])[1])])
    (sent,) = changes(cloud)  # fakecloud makes no templates, so the one that gcloud asked for is put in place
    project.add_template(sent.body["name"], sent.body["properties"])
    instances = [{"instanceTemplate": "pool-nextflow", "installGpuDrivers": True}]
    fixed = job(allocation={"instances": instances}, labels={LABEL: "true"})
    assert cli.json(f"check - --location {REGION}", stdin=json.dumps(fixed)).json["verdict"] == "reserved"
