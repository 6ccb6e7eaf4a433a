import json
import os
import re
import shlex

import pytest

from tests.check.inputs import DAY, REGION, differing, verdict
from tests.support import NOW, PROJECT, T4

APP = "wb app create gcp --id=app --app-config=nemo"
T4_APP = f"{APP} --machine-type=n1-standard-8 --accelerator-type={T4} --accelerator-core-count=1 --zone=us-central1-a"
B200_APP = f"{APP} --machine-type=a4-highgpu-8g --accelerator-type=nvidia-b200 --accelerator-core-count=8"
POOL = {"name": "pool", "zone": "us-central1-a", "machine_type": "n1-standard-8", "gpu": T4, "gpu_count": 1}


@pytest.fixture(autouse=True)
def wb(tmp_path, monkeypatch, project):
    """A `wb` that logs its arguments and describes a workspace. Call it to change what it says."""
    script = tmp_path / "wb"
    script.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\ncat {tmp_path}/workspace\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    project.set_quota("NVIDIA_T4_GPUS", 8)

    def describe(**fields):
        (tmp_path / "workspace").write_text(json.dumps({"googleProjectId": PROJECT} | fields))

    describe(properties={"terra-default-location": REGION})
    return describe


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    ("change", "fields", "code"),
    [
        ({"zone": "us-central1-b"}, {"zone"}, "reservation-mismatch"),
        ({"zone": "us-west1-a"}, {"zone"}, "workbench-region"),
        ({"local_ssds": 1}, {"local_ssd"}, "workbench-reservation"),
        ({"min_cpu_platform": "Intel Skylake"}, {"min_cpu_platform"}, "workbench-reservation"),
        ({"machine_type": "n1-highmem-8"}, {"machine_type"}, "reservation-mismatch"),
        ({"gpu": "nvidia-tesla-v100", "gpu_count": 2}, {"gpu", "gpu_count"}, "reservation-mismatch"),
        ({"status": "CREATING"}, set(), "reservation-not-ready"),
    ],
)
def test_each_reason_why_a_reservation_is_not_used(cli, project, named, change, fields, code):
    project.add_reservation(**POOL | change, specific=named)
    result = cli.json(f"check -- {T4_APP}" + " --reservation-uri=pool" * named)
    assert verdict(result) == ((1, "blocked") if named else (0, "fits"))
    assert (differing(result).keys(), code in result.codes) == (fields, True)
    assert ("paying-twice" in result.codes) == bool(fields and not named)


def test_the_command_that_replaces_an_unusable_reservation_works(cli, project):
    project.set_quota("NVIDIA_T4_GPUS", 1, "us-central1")
    project.add_reservation(**POOL, local_ssds=2)
    (found,) = cli.json(f"check -- {T4_APP}").findings("workbench-reservation")
    delete, create = re.findall(r"`gpuhound (.*?)`", found["remedy"])
    assert "--workspace-region us-central1" in create
    assert (cli(delete, "--yes").status, cli(create, "--yes").status) == (0, 0)
    assert cli.json(f"check -- {T4_APP}").json["options"][0]["reservation"] == "pool-wb"


def test_the_machine_type_has_to_take_the_gpu(cli):
    assert "invalid-shape" in cli.json(f"check -- {T4_APP} --machine-type=n2-standard-8").codes


def test_a_specific_reservation_has_to_be_named_and_named_right(cli, project):
    project.add_reservation(**POOL, specific=True)
    unnamed = cli.json(f"check -- {T4_APP}")
    assert unnamed.json["fixed_command"] == [*T4_APP.split(), "--reservation-uri=pool"]
    assert unnamed.json["fixed_verdict"] == "reserved"
    assert "Did you mean pool?" in cli(f"check -- {T4_APP} --reservation-uri=poll").text


def test_an_automatic_reservation_must_not_be_named(cli, project):
    project.add_reservation(**POOL)
    result = cli.json(f"check -- {T4_APP} --reservation-uri=pool")
    assert (result.status, result.json["fixed_command"]) == (1, T4_APP.split())


def test_a_full_reservation_frees_minutes_after_an_app_stops(cli, project):
    project.add_reservation(**POOL, specific=True)
    project.add_vm("other-app", "us-central1-a", "n1-standard-8", T4, 1, reservation="pool")
    (full,) = cli.json(f"check -- {T4_APP} --reservation-uri=pool").findings("reservation-full")
    assert (full["severity"], "minutes after an app stops" in full["remedy"]) == ("error", True)


def test_b200_needs_a_future_reservation_and_takes_it_by_name_alone(cli, cloud, project):
    line = f"check -- {B200_APP} --zone=us-central1-b"
    assert "future reservation" in cli.json(line).findings("model-unsupported")[0]["remedy"]
    project.add_future_reservation("sprint", "us-central1-b", "a4-highgpu-8g", 1, NOW + DAY, NOW + 9 * DAY, True)
    assert len(cli.json(line).findings("reservation-not-ready")) == 1
    assert cli.json(line, "--reservation-uri=sprint").codes == {"reservation-not-ready"}
    cloud.clock.sleep(2 * DAY.total_seconds())
    assert verdict(cli.json(line, "--reservation-uri=sprint")) == (0, "reserved")
    assert cli.json(line).json["fixed_verdict"] == "reserved"


def test_an_app_without_gpus_is_matched_too(cli, project):
    project.add_reservation("cpus", "us-central1-a", "n2-standard-2")
    line = f"check -- {APP} --zone=us-central1-a --machine-type"
    assert verdict(cli.json(line, "n2-standard-2")) == (0, "reserved")
    assert "paying-twice" in cli.json(line, "n2-standard-4").codes


@pytest.mark.parametrize(
    "properties", [{"terra-default-location": "us-west1"}, [{"key": "terra-default-location", "value": "us-west1-b"}]]
)
def test_wb_gives_the_project_and_region_and_is_asked_nothing_else(cli, cloud, wb, tmp_path, properties):
    cloud.add_project("lab-space").set_quota("NVIDIA_T4_GPUS", 1)
    wb(googleProjectId="lab-space", properties=properties)
    result = cli.json(f"check -- {T4_APP}")
    assert (result.json["project"], result.status, "workbench-region" in result.codes) == ("lab-space", 1, True)
    assert cli(f"check --project lab-space --workspace-region {REGION} -- {T4_APP}").status == 0
    assert (tmp_path / "calls").read_text() == "workspace describe --format=json\n"


def test_without_wb_the_region_is_said_to_be_unchecked(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = cli.json(f"check -- {T4_APP}")
    assert (result.status, "workspace-unknown" in result.codes) == (0, True)


def test_a_reservation_for_a_workspace_is_checked_before_it_is_made(cli):
    create = "gcloud compute reservations create r --zone=us-central1-a --vm-count=1 --machine-type=n2-standard-2"
    result = cli.json(f"check --workspace-region {REGION} -- {create} --local-ssd=interface=nvme,size=375")
    assert "workbench-reservation" in result.codes


def test_emit_offers_only_what_an_app_can_use(cli, project):
    project.add_reservation(**POOL | {"name": "with-ssd", "count": 3}, local_ssds=1)
    project.add_reservation(**POOL | {"name": "far", "zone": "us-west1-a", "count": 3})
    project.add_reservation(**POOL, specific=True)
    emitted = cli(f"find t4 --emit wb --workspace-region {REGION}")
    assert "Use a specific reservation: tick it and pick pool" in emitted.text
    assert verdict(cli.json("check --", *shlex.split(emitted.out.replace("\\\n", "")))) == (0, "reserved")
