import json

import pytest

CREATE = "gcloud compute instances create {} --machine-type g2-standard-4 --maintenance-policy TERMINATE"


def test_a_fix_never_overwrites_labels_of_the_wrong_kind(cli, project, tmp_path):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    project.add_reservation("pool", "us-east4-a", "g2-standard-4", specific=True)
    instance = {"installGpuDrivers": True, "policy": {"machineType": "g2-standard-4", "reservation": "pool"}}
    text = json.dumps({"taskGroups": [{}], "labels": [{"team": "ml"}], "allocationPolicy": {"instances": [instance]}})
    (path := tmp_path / "job.json").write_text(text)
    result = cli("check --location us-east4 --fix", path)
    assert (result.status, path.read_text()) == (2, text)
    assert "labels is not a mapping" in result.text


def test_a_name_that_is_a_path_gives_the_project_and_zone(cli, cloud, project):
    cloud.add_project("other", limits="recorded")
    answer = cli.json(f"check -- {CREATE.format('projects/other/zones/us-east4-a/instances/vm')}").json
    assert (answer["project"], [each["zone"] for each in answer["options"]]) == ("other", ["us-east4-a"])


@pytest.mark.parametrize(("words", "status"), [("vm", 0), ("Bad_Name", 1), ("vm --configuration prod", 2)])
def test_a_bad_name_blocks_and_another_configuration_is_refused(cli, project, words, status):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    assert cli(f"check -- {CREATE.format(words)} --zone us-east4-a").status == status


def test_a_gpu_count_is_held_to_the_machines_that_have_it(cli, project):
    project.set_family_quota("NVIDIA_H100", 8)
    policy = {"accelerators": [{"type": "nvidia-h100-80gb", "count": 1}]}
    job = json.dumps({"taskGroups": [{}], "allocationPolicy": {"instances": [{"policy": policy}]}})
    assert "model-unsupported" in cli.json("check - --location us-east4", stdin=job).codes


def test_a_job_with_nothing_to_run_is_not_submitted(cli, project):
    result = cli("submit job --config - --location us-east4 --yes", stdin='{"allocationPolicy": {}}')
    assert (result.status, list(project.jobs)) == (2, [])


def test_the_placement_policy_may_be_any_of_several(cli, project):
    project.add_reservation("pool", "us-east4-a", "g2-standard-4", placement="close")
    command = f"check -- {CREATE.format('vm')} --zone us-east4-a --resource-policies"
    assert [cli(f"{command} {policies}").status for policies in ("nightly,close", "nightly")] == [0, 1]


VM = CREATE.format("vm") + " --zone us-east4-a"
BULK = "gcloud compute instances bulk create --machine-type g2-standard-4 --on-host-maintenance TERMINATE"
APP = "wb app create gcp --machine-type n1-standard-4 --zone us-central1-a"


@pytest.mark.parametrize(
    ("text", "status", "cause"),
    [
        (f"{VM} --zone 'us-*'", 2, "not the name of a zone"),
        (f"{VM} --zone us-east4-a,us-east4-c", 2, "not the name of a zone"),
        (f"{BULK} --predefined-names a --region 'us-*'", 2, "not the name of a zone"),
        (f"{APP} --zone 'us-central1-*'", 2, "not the name of a zone"),
        ("gcloud container clusters create c --region 'us-*'", 2, "not the name of a zone"),
        (
            '{"taskGroups": [{}], "allocationPolicy": {"location": {"allowedLocations": ["zones/us-east4-*"]}}}',
            1,
            "not an allowed",
        ),
        (f"{VM} --machine-type zones/us-east4-a/machineTypes/", 2, "names no machine type"),
        (f"{VM} --local-ssd interface=nvm", 1, "no such interface"),
        (f"{VM} --local-ssd size=750", 1, "holds 375 GB"),
        (f"{BULK} --zone us-east4-a --predefined-names a,b --count 1", 1, "--predefined-names has 2"),
        (f"{BULK} --zone us-east4-a --name-pattern a-# --count 1 --min-count 2", 1, "--min-count is 2"),
        (f"{BULK} --zone us-east4-a --name-pattern A_# --count 1", 1, "no valid names"),
        (f"{APP} --acelerator-type nvidia-tesla-t4", 3, "does not know the flag --acelerator-type"),
        (f"{APP} --accelerator-count 8", 3, "does not know the flag --accelerator-count"),
        (f"{VM}\ngcloud compute instances\n  create other", 2, "only the start of a command"),
        (f"alias gcloud='gcloud --project other'\n{VM}", 2, "alias"),
        (f"```sh\n{VM}\n```\n```text\nseq 9 | xargs -I{{}} {CREATE.format('vm-{}')}\n```", 2, "xargs"),
        (f"```sh\n{VM}\n```\n2. `{CREATE.format('other')} --zone us-east4-z`.", 1, "no zone us-east4-z"),
        (f"{VM}\ngcloud compute reservations update r --vm-count 90", 0, "line 2 were not checked"),
        (f"{VM}\ngcloud dataproc clusters create c --worker-machine-type a2-highgpu-8g", 0, "line 2 were not checked"),
    ],
)
def test_what_would_be_refused_or_was_not_read_gets_no_plain_yes(cli, text, status, cause):
    result = cli("check --demo -", stdin=text)
    assert result.status == status and cause in result.text, result.text
