"""Which commands each check applies to, and that only a clear no blocks."""

import threading

import pytest

from gpuhound.model.project.policy import Policy
from tests.check.inputs import job, saved
from tests.preflight.helpers import CREATE, DLVM, KEY, REGION, ZONE, blocked_by, errors, fits
from tests.support import changes

ALL_READS = [
    "compute.images.*",
    "compute.networks.*",
    "compute.subnetworks.*",
    "compute.disks.*",
    "compute.instances.aggregatedList",
    "compute.projects.getXpnHost",
    "cloudresourcemanager.*",
    "orgpolicy.*",
    "iam.*",
    "cloudbilling.*",
]


def spoil_everything(project):
    project.default_network = project.billing_enabled = False
    project.accounts.clear()
    project.add_disk("vm", ZONE)
    project.set_policy("gcp.resourceLocations", allow=["in:eu-locations"])
    project.set_policy("compute.requireShieldedVm")


def test_all_causes_are_named_at_once_each_with_a_remedy(check, project):
    spoil_everything(project)
    project.set_quota("NVIDIA_L4_GPUS", 0)
    found = errors(check("--image=gone"))
    assert all(each["remedy"] for each in found)
    assert sorted(each["code"] for each in found) == [
        "already-exists",
        "billing-disabled",
        "image",
        "location-policy",
        "org-policy",
        "quota-short",
        "service-account",
        "subnet",
    ]


@pytest.mark.parametrize("fault", ["permission", "api_disabled", 503, "html", "html_200"])
def test_what_cannot_be_read_leaves_the_verdict_with_one_note(check, cloud, project, fault):
    spoil_everything(project)
    for name in ALL_READS:
        cloud.fail(name, fault)
    result = check("--image=gone")
    (note,) = result.findings()
    assert (fits(result), note["code"], note["severity"]) == (True, "not-checked", "note")
    assert all(part in note["message"] for part in ("images", "subnets", "organization policies", "your permissions"))


def test_the_note_names_the_permission_or_the_api(check, project):
    project.denied_permissions, project.disabled_apis = {"orgpolicy.*"}, {"iam"}
    (note,) = check().findings("not-checked")
    assert "orgpolicy.policy.get" in note["remedy"] and "iam.googleapis.com" in note["remedy"]


def test_a_project_outside_any_organization_needs_no_policy_api(check, project):
    project.disabled_apis = {"orgpolicy"}
    assert "orgpolicy.googleapis.com" in check().findings("not-checked")[0]["remedy"]
    project.ancestors = []
    assert check().findings() == []


def test_a_region_that_is_missing_from_the_list_of_subnets_is_not_blocked(check, project):
    project.unreachable_regions.add(REGION)
    result = check("--subnet=lab")
    assert fits(result) and "not-checked" in result.codes


def test_the_checks_cost_no_second_round_trip(check, cloud):
    check()
    cloud.requests.clear()
    check()
    everyone = threading.Barrier(len(cloud.requests), timeout=20)
    cloud.on_request = lambda request: everyone.wait() and None
    assert fits(check()) and not everyone.broken


def test_a_missing_permission_warns_in_check_blocks_an_action_and_is_nothing_to_find(
    cli, check, launch, cloud, project, tmp_path
):
    project.denied_permissions = {"*.create"}
    result = check()
    assert (
        fits(result) and "compute.instances.create, compute.disks.create" in result.findings("permission")[0]["message"]
    )
    assert "permission" not in cli.json("find l4").codes
    assert "roles/compute.instanceAdmin.v1" in blocked_by(launch(), "permission")
    reserving = cli.json(f"reservations create pool --gpu l4 --zone {ZONE} --keep --yes")
    assert "compute.reservations.create" in blocked_by(reserving, "permission")
    config = saved(tmp_path, job({"machineType": "g2-standard-4"}, zones=()))
    submitting = cli.json(f"submit train --location {REGION} --yes", "--config", config)
    assert "roles/batch.jobsEditor" in blocked_by(submitting, "permission")
    assert not changes(cloud)


@pytest.mark.parametrize("lacking", ["use*", "useExternalIp"])
def test_a_role_on_one_subnet_is_enough(launch, project, lacking):
    project.denied_permissions = {f"compute.subnetworks.{lacking}"}
    project.add_subnet("lab", REGION, granted=True)
    assert "roles/compute.networkUser" in blocked_by(launch(), "permission")
    assert launch("--subnet lab").status == 0


def test_find_and_report_rank_no_forbidden_region(cli, project, tmp_path):
    project.set_policy("gcp.resourceLocations", allow=["in:us-west1-locations"])
    options = cli.json("find l4").json["options"]
    assert {each["zone"][:-2] for each in options if each["verdict"] == "fits"} == {"us-west1"}
    cli("report", tmp_path / "report.html")
    assert "organization policy forbids this location" in (tmp_path / "report.html").read_text()


def test_find_blocks_only_on_what_no_setting_gets_round(cli, project):
    project.default_network = False
    project.add_subnet("lab", ZONE[:-2], "vpc")
    for constraint in ("compute.vmExternalIpAccess", "compute.requireShieldedVm", "gcp.restrictNonCmekServices"):
        project.set_policy(constraint)
    assert fits(cli.json("find l4"))
    assert "local SSD" in blocked_by(cli.json(f"find h100-80gb:8 --zone {ZONE}"), "org-policy")
    project.billing_enabled = False
    assert "billing projects link" in blocked_by(cli.json(f"find l4 --zone {ZONE}"), "billing-disabled")


def test_find_without_an_address_needs_no_address_quota(cli, project):
    project.set_quota("IN_USE_ADDRESSES", 0)
    assert (cli("find l4").status, cli("find l4 --no-address").status) == (1, 0)
    (elsewhere,) = cli.json("find l4 --no-address --region africa-south1").findings("alternative")
    assert "--no-address" in elsewhere["command"]


def test_a_missing_account_is_one_cause_and_no_gap(check):
    assert check("--service-account=gone@acme-ml.iam.gserviceaccount.com").codes == {"service-account"}


def test_a_shared_reservation_is_denied_by_default(cli, cloud, project):
    command, constraint = (
        f"reservations create pool --gpu l4 --zone {ZONE} --keep --yes",
        "compute.sharedReservationsOwnerProjects",
    )
    project.policies.clear()
    assert f"projects/{project.number}" in blocked_by(cli.json(f"{command} --share-with friend"), "org-policy")
    assert not changes(cloud)
    project.set_policy(constraint, allow=["under:folders/200"])
    assert cli(f"{command} --share-with friend").status == 0


def test_a_tag_that_exempts_the_project_counts(check, project):
    project.set_policy("compute.requireShieldedVm")
    project.exempt_from.add("compute.requireShieldedVm")
    assert fits(check())


def test_a_vm_with_tags_of_its_own_is_only_warned(check, project):
    project.set_policy("compute.managed.vmExternalIpAccess")
    result = check("--resource-manager-tags=tagKeys/1=tagValues/2")
    assert fits(result) and "org-policy" in result.codes


@pytest.mark.parametrize(
    ("policy", "zone", "allowed"),
    [
        (Policy(allowed=("us",)), "us-east1-b", False),
        (Policy(allowed=("in:us-locations",)), "us-east1-b", True),
        (Policy(allowed=("in:eu-locations",)), "europe-west2-a", False),
        (Policy(allowed=("in:europe-west1-locations",)), "europe-west10-a", False),
        (Policy(allowed=("in:us-locations",), denied=("us-east1-b",)), "us-east1-b", False),
        (Policy(allowed=("in:low-carbon-locations",)), "us-east1-b", None),
        (Policy(allowed=("in:asia-locations",)), "asia-southeast3-a", None),
        (Policy(allowed=("low-carbon-locations", "us-west1", "us-west1-a")), "us-east1-b", False),
    ],
)
def test_value_groups(policy, zone, allowed):
    assert policy.allows_zone(zone) is allowed


@pytest.mark.parametrize(
    ("flags", "code", "text"),
    [
        (f"{DLVM} --image=common-gpu-v20240601", "image", "obsolete"),
        ("--image-project=debian-cloud --image-family=debian-12-arm64", "image", "built for ARM64"),
        ("--subnet=projects/acme-ml/regions/us-west1/subnetworks/default", "subnet", "not in us-central1"),
        ("--subnet=projects/stranger/regions/us-central1/subnetworks/default", "subnet", "not the Shared VPC host"),
        ("--subnet=full", "subnet", "expand-ip-range"),
        ("--disk=name=gone", "disk", "no disk gone"),
        ("--disk=name=west", "disk", "us-west1-a"),
        ("--disk=name=busy", "disk", "attached to busy"),
        ("--create-disk=name=idle", "already-exists", "left in us-central1-a"),
        (f"--boot-disk-kms-key={KEY.replace(REGION, 'us-east4')}", "disk", "us-east4"),
        ("--source-instance-template=gone", "not-found", "no instance template gone"),
        ("--metadata=enable-oslogin=FALSE", "org-policy", "OS Login"),
    ],
)
def test_what_a_command_names(check, project, flags, code, text):
    project.add_subnet("full", REGION, free=0)
    project.add_disk("west", "us-west1-a")
    project.add_disk("idle", ZONE)
    project.add_vm("busy", ZONE, "e2-small")
    project.set_policy("compute.requireOsLogin")
    assert text in blocked_by(check(flags), code)


def test_a_deprecated_image_and_a_disabled_account_only_warn(check, project):
    account = project.add_account("off", disabled=True)
    result = check(f"{DLVM} --image=common-cu128-ubuntu-2204-nvidia-570-v20260301 --service-account={account}")
    assert fits(result) and result.codes == {"image", "service-account"}


def test_a_disk_takes_its_images_size_from_the_quota(check, project):
    project.set_quota("SSD_TOTAL_GB", 99)
    assert "100" in blocked_by(check(f"{DLVM} --image-family=common-cu129-ubuntu-2404-nvidia-580"), "quota-short")


def test_a_template_is_checked_as_the_command_would_be(cli, project):
    disks = [{"boot": True, "initializeParams": {"sourceImage": "global/images/gone"}}]
    nics = [{"subnetwork": "regions/us-west1/subnetworks/default"}]
    project.add_template("l4", {"machineType": "g2-standard-4", "disks": disks, "networkInterfaces": nics})
    checked = cli.json(f"check -- {CREATE} --source-instance-template=l4")
    launched = cli.json(f"launch vm --gpu l4 --zone {ZONE} --template l4 --yes")
    for result in (checked, launched):
        assert sorted(each["code"] for each in errors(result)) == ["image", "subnet"]


def test_names_of_reservations_and_jobs(cli, project, tmp_path):
    project.add_reservation("pool", ZONE, "g2-standard-4")
    reserve = f"gcloud compute reservations create pool --zone={ZONE} --machine-type=g2-standard-4 --vm-count=1"
    assert "pool" in blocked_by(cli.json(f"check -- {reserve}"), "already-exists")
    content = job({"machineType": "g2-standard-4"}, zones=())
    project.add_job("train", REGION, content, "SUCCEEDED")
    submit = f"check -- gcloud batch jobs submit train --location={REGION} --config"
    assert "train" in blocked_by(cli.json(submit, saved(tmp_path, content)), "already-exists")


def test_the_commands_of_a_script_share_names_and_addresses(cli, project):
    project.add_subnet("lab", REGION, free=1)

    def verdicts(*commands):
        return [each["verdict"] for each in cli.json("check -", stdin="\n".join(commands)).json["workloads"]]

    other = CREATE.replace(" vm ", " other ")
    assert verdicts(CREATE, other) == ["fits", "fits"]
    assert (
        verdicts(CREATE, CREATE) == verdicts(f"{CREATE} --subnet=lab", f"{other} --subnet=lab") == ["fits", "blocked"]
    )


def test_a_saved_snapshot_has_the_policies_and_notes_what_it_lacks(cli, project, tmp_path):
    project.set_policy("compute.vmExternalIpAccess")
    cli("snapshot", tmp_path / "saved.json")
    result = cli.json(f"check --snapshot {tmp_path / 'saved.json'} -- {CREATE}")
    assert "external addresses" in blocked_by(result, "org-policy")
    assert "VM names" in result.findings("not-checked")[0]["message"]
