"""A remedy answers the question that was asked, and an answer names the right thing."""

import re

import pytest

from tests.check.inputs import REGION, job, saved, t4_pool, verdict
from tests.remedies.printed import flag


@pytest.mark.parametrize(
    "constraints",
    [
        "--no-reservation --max-price 5",
        "--machine-type g2-standard-8 --region 'us-*' --sort price",
        "--spot --zone us-central1-a,us-central1-b",
        "--emit batch",
    ],
)
def test_an_alternative_changes_one_thing(cli, constraints):
    remedies = [each["remedy"] for each in cli.json(f"find l4 --vms 100 {constraints} --demo").findings("alternative")]
    assert any(re.fullmatch(r"gpuhound find l4 (--spot )?--vms \d+ .*--demo", each) for each in remedies)
    assert all(word in remedies[-1].split() for word in constraints.split())


def test_an_alternative_keeps_the_owners_of_shared_reservations(cli, cloud, project):
    cloud.add_project("owner")
    project.set_quota("NVIDIA_L4_GPUS", 1, REGION)
    (found,) = cli.json("find l4 --vms 2 --reservation-project owner").findings("alternative")
    assert flag(found["remedy"], "--reservation-project") == "owner"


def test_the_alternative_to_a_launch_is_about_the_gpu_that_would_fit(cli, project):
    project.set_quota("NVIDIA_L4_GPUS", 1, "us-west1")
    (found,) = cli.json(f"launch x --gpu t4 --gpu l4 --region {REGION} --yes").findings("alternative")
    assert found["command"][2] == "nvidia-l4:1"


def test_a_machine_that_is_booked_ahead_is_booked_for_the_workspace(cli, project):
    line = (
        "reservations create r --gpu b200 --workbench --workspace-region us-central1 --project acme-ml --for 1d --yes"
    )
    (found,) = cli.json(line).findings("model-unsupported")
    assert flag(found["remedy"], "--workspace-region") == "us-central1"


def test_a_reservation_that_no_app_can_use_is_replaced_once(cli, project):
    t4_pool(project, local_ssds=1)
    app = "wb app create gcp --id=a --machine-type=n1-highcpu-8 --accelerator-type=nvidia-tesla-t4"
    result = cli(f"check --workspace-region us-east1 -- {app} --reservation-uri=pool --zone=us-east1-c")
    assert result.text.count("gpuhound reservations create") == 1
    assert "gpuhound reservations delete" in result.text.partition("gpuhound reservations create")[0]


def test_a_blocked_launch_names_the_idle_slot_that_holds_its_quota(cli):
    assert "pass --use-reservation t4-pool" in cli(f"launch x --gpu t4 --region {REGION} --demo --dry-run").text


@pytest.mark.parametrize("default", [None, "us-east1", REGION])
def test_a_named_reservation_says_where_to_launch(cli, project, monkeypatch, default):
    t4_pool(project)
    if default:
        monkeypatch.setenv("CLOUDSDK_COMPUTE_REGION", default)
    assert cli("launch x --gpu t4 --use-reservation pool --yes").status == 0
    assert project.vms["x"].zone == "us-central1-f"


@pytest.mark.parametrize("flags", ["t4 --region us-east1", "t4:2", "l4", "t4 --spot"])
def test_use_reservation_is_not_advised_to_someone_who_passed_it(cli, project, flags):
    t4_pool(project)
    result = cli.json(f"launch x --gpu {flags} --use-reservation pool --yes")
    remedies = [each["remedy"] for each in result.findings() if each["severity"] == "error"]
    assert remedies and not any("--use-reservation pool" in each for each in remedies)


def test_each_count_of_free_slots_stands_with_its_own_reservation(cli, project, tmp_path):
    for number in range(1, 6):
        project.add_reservation(f"pool-{number}", "us-east4-a", "g2-standard-4", count=number, specific=number == 5)
    text = cli("find l4").text
    assert "4 free slots, already paid for: pool-4 (automatic) 3 free slots, already paid for: pool-3" in text
    assert "and 6 free slots in 2 other reservations" in text
    assert "5 free slots, already paid for: pool-5 (specific)" in cli("find l4 --all").text
    cli("report", tmp_path / "page.html")
    page = re.sub("<.*?>", "", (tmp_path / "page.html").read_text("utf-8"))
    assert re.findall(r"(\d+) free slots? in acme-ml/pool-(\d)", page) == [(each, each) for each in "43215"]


@pytest.mark.parametrize(
    ("constraint", "hint"),
    [
        ("constraints/compute.vmExternalIpAccess", "--no-address"),
        ("constraints/compute.managed.vmExternalIpAccess", "--no-address"),
        ("constraints/compute.trustedImageProjects", "image"),
        ("constraints/compute.requireShieldedVm", "Secure Boot"),
        ("constraints/gcp.restrictNonCmekServices", "KMS"),
        ("constraints/compute.restrictSharedVpcSubnetworks", "--subnet"),
        ("constraints/compute.somethingNew", "compute.somethingNew"),
        ("customConstraints/custom.onlySmallVms", "custom.onlySmallVms"),
    ],
)
def test_each_constraint_gets_its_own_hint(cli, constraint, hint):
    (found,) = cli.json("why error", f"Constraint {constraint} violated for project 123.").findings("org-policy")
    assert hint in found["remedy"]
    assert ("--no-address" in found["remedy"]) == (hint == "--no-address")


def test_several_constraints_get_a_hint_each(cli):
    text = " ".join(
        f"Constraint constraints/compute.{name} violated." for name in ("requireOsLogin", "requireShieldedVm")
    )
    assert re.search("enable-oslogin.*Secure Boot", cli("why error", text).text)


@pytest.mark.parametrize(
    ("disk", "expected", "warned"),
    [(None, (0, "fits"), True), ("pd-balanced", (1, "blocked"), False), ("hyperdisk-balanced", (0, "fits"), False)],
)
def test_batchs_default_boot_disk_is_only_a_warning(cli, project, tmp_path, disk, expected, warned):
    project.set_family_quota("NVIDIA_RTX_PRO_6000", 1, REGION)
    policy = {"machineType": "g4-standard-48"} | ({"bootDisk": {"type": disk}} if disk else {})
    result = cli.json(f"check --location {REGION}", saved(tmp_path, job(policy, zones=())))
    assert (verdict(result), "batch-boot-disk" in result.codes) == (expected, warned)


def test_flex_start_is_emitted_for_the_api_that_every_project_may_call(cli):
    result = cli.json("find h100-80gb --flex-start --emit gcloud --demo")
    assert result.json["emitted"].startswith("gcloud compute instances create")
    assert "gcloud-version" in result.codes
