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
