"""Creates that failed for people in public, each with the answer that would have spared them."""

import json

from tests.check.inputs import job
from tests.preflight.helpers import CREATE, DLVM, REGION, ZONE, blocked_by, errors, fits
from tests.support import changes, sent


def test_with_addresses_forbidden_launch_drops_the_address_and_says_that_there_is_no_nat(launch, check, project):
    project.set_policy("compute.vmExternalIpAccess")
    assert "--no-address" in blocked_by(check(), "org-policy")
    assert {"setting-chosen", "no-nat"} <= launch("--dry-run").codes
    project.add_nat(REGION)
    assert "no-nat" not in launch("--dry-run").codes
    assert launch().status == 0 and project.vms["vm"].addresses == 0


def test_two_broken_policies_are_reported_at_once(check, project):
    project.set_policy("compute.requireShieldedVm")
    project.set_policy("compute.vmExternalIpAccess")
    project.add_image("appliance", features=["GVNIC"])
    found = errors(check("--image=appliance"))
    assert sorted(each["setting"] for each in found) == ["external_address", "image", "secure_boot"]
    assert {each["constraint"] for each in found} == {"compute.requireShieldedVm", "compute.vmExternalIpAccess"}


def test_required_secure_boot_is_turned_on(launch, check, project):
    project.set_policy("compute.requireShieldedVm")
    assert "--shielded-secure-boot" in blocked_by(check(), "org-policy")
    assert fits(check("--shielded-secure-boot"))
    assert launch().status == 0 and project.vms["vm"].body["shieldedInstanceConfig"] == {"enableSecureBoot": True}


def test_secure_boot_comes_with_a_signed_driver_and_a_warning(cli, project):
    project.set_quota("NVIDIA_A100_GPUS", 1)
    project.set_policy("compute.requireShieldedVm")
    plan = cli(f"launch vm --gpu a100-40gb --zone {ZONE} --dry-run").text
    assert "ubuntu-accelerator" in plan and "common-cu" not in plan and "only signed kernel modules" in plan


def test_ubuntus_image_is_recommended_only_where_another_is_in_use(check, launch):
    (other,) = check("--shielded-secure-boot").findings("image-driver")
    (ubuntu,) = launch("--shielded-secure-boot --dry-run").findings("image-driver")
    assert ("Ubuntu" in other["remedy"], "Ubuntu" in ubuntu["remedy"]) == (True, False)


def test_a_deleted_default_account_blocks(check, launch, cloud, project):
    del project.accounts[project.service_account]
    assert project.service_account in blocked_by(check(), "service-account")
    assert "--no-service-account" in blocked_by(launch(), "service-account") and not changes(cloud)
    assert launch("--no-service-account").status == 0


def test_a_role_on_one_account_alone_is_enough(launch, project):
    project.denied_permissions = {"iam.*"}
    ours, theirs = project.add_account("ours", granted=True), project.add_account("theirs")
    assert "roles/iam.serviceAccountUser" in blocked_by(launch(f"--service-account {theirs}"), "service-account")
    assert project.service_account in blocked_by(launch(), "service-account")
    assert launch(f"--service-account {ours}").status == 0


def test_a_custom_mode_network_needs_a_subnet_even_if_it_is_called_default(check, launch, project):
    project.add_network("default", auto=False)
    project.add_subnet("lab", REGION)
    assert "--subnet=lab" in blocked_by(check(), "subnet")
    project.add_subnet("office", REGION)
    assert "lab, office" in blocked_by(launch(), "subnet")


def test_with_no_default_network_the_usable_subnets_are_listed(check, project):
    project.default_network = False
    assert "subnets create" in blocked_by(check(), "subnet")
    project.add_subnet("lab", REGION, "vpc")
    project.add_subnet("proxies", REGION, "vpc", purpose="REGIONAL_MANAGED_PROXY")
    project.add_subnet("far", "asia-east1", "vpc")
    assert "no network default. Usable subnets: lab." in blocked_by(check(), "subnet")
    assert fits(check("--subnet=lab"))


def test_a_subnet_that_the_project_lacks_is_looked_for_in_its_host(check, launch, project, host):
    shared = host.add_subnet("lab", REGION, "vpc", granted=True)
    host.add_subnet("other", REGION, "vpc", granted=True)
    assert f"--subnet={shared.path}" in blocked_by(check("--subnet=lab"), "subnet")
    assert fits(check(f"--subnet={shared.path}"))
    assert launch("--subnet lab").status == 0 and project.vms["vm"].subnets == [shared]


def test_a_retired_family_is_answered_with_its_successor(check):
    family = "--image-project=ubuntu-os-accelerator-images --image-family=ubuntu-accelerator-2204-amd64-with-nvidia-5"
    assert f"{family}80" in blocked_by(check(f"{family}70"), "image")
    assert "--image-family=pytorch-2-9-" in blocked_by(check(f"{DLVM} --image-family=pytorch-latest-gpu"), "image")


def test_a_disk_smaller_than_its_image_blocks(check, project):
    project.add_image("ours", size_gb=50)
    assert "--boot-disk-size=50GB" in blocked_by(check("--image=ours --boot-disk-size=30GB"), "image")
    assert fits(check("--image=ours"))


def test_an_image_without_gvnic_blocks_a_machine_that_needs_it(check, project):
    project.add_image("plain", features=["UEFI_COMPATIBLE"])
    assert "GVNIC" in blocked_by(check("--image=plain --machine-type=a3-highgpu-8g"), "image")
    assert fits(check("--image=plain"))


def test_a_name_that_another_run_took_is_not_a_stockout_and_nothing_is_deleted(check, launch, cloud, project):
    def other_run(request):
        if request.name == "compute.instances.insert" and not project.vms:
            project.add_vm("vm", ZONE, "e2-small")

    cloud.on_request = other_run
    result = launch(where=f"--zone {ZONE}")
    assert (result.status, "already-exists" in result.codes, "stockout" in result.out) == (1, True, False)
    assert not sent(cloud, ".delete")
    assert ZONE in blocked_by(check(), "already-exists")


def test_a_gpu_vm_with_no_maintenance_policy_blocks_unless_it_names_a_reservation(cli, project):
    command = "check -- " + CREATE.replace("--maintenance-policy=TERMINATE", "")
    assert "--maintenance-policy=TERMINATE" in blocked_by(cli.json(command), "maintenance-policy")
    project.add_reservation("pool", ZONE, "g2-standard-4", specific=True)
    named = cli.json(f"{command} --reservation-affinity=specific --reservation=pool")
    assert (named.json["verdict"], "maintenance-policy" in named.codes) == ("reserved", True)


def test_a_project_that_may_not_ask_for_quota_is_told_so(check, project):
    project.set_quota("GPUS_ALL_REGIONS", 0)
    assert "quota-ineligible" not in check().codes
    project.quota_eligible = False
    result = check()
    assert result.status == 1 and "free trial" in result.findings("quota-ineligible")[0]["remedy"]


def test_a_command_that_would_fit_as_spot_is_told_so(check, project):
    project.set_quota("NVIDIA_L4_GPUS", 0)
    assert "alternative" not in check().codes
    project.set_quota("PREEMPTIBLE_NVIDIA_L4_GPUS", 1)
    result = check()
    assert result.status == 1 and "--provisioning-model=SPOT" in result.findings("alternative")[0]["remedy"]


def checked_job(cli, tmp_path, content):
    (tmp_path / "job.json").write_text(json.dumps(content))
    return cli.json(f"check --location {REGION}", tmp_path / "job.json")


def test_a_job_with_an_existing_disk_has_to_keep_to_its_zone(cli, project, tmp_path):
    disk = project.add_disk("data", ZONE)
    policy = {"machineType": "g2-standard-4", "disks": [{"deviceName": "data", "existingDisk": disk.path}]}
    assert "batch-location" in {each["code"] for each in errors(checked_job(cli, tmp_path, job(policy, zones=())))}
    assert fits(checked_job(cli, tmp_path, job(policy, zones=[ZONE])))


def test_a_job_cannot_use_the_template_of_another_project(cli, cloud, tmp_path):
    cloud.add_project("other").add_template("l4", {"machineType": "g2-standard-4"})
    instances = [{"installGpuDrivers": True, "instanceTemplate": "projects/other/global/instanceTemplates/l4"}]
    result = checked_job(cli, tmp_path, job(zones=(), allocation={"instances": instances}))
    assert "job's project" in blocked_by(result, "batch-invalid")


def test_a_boot_disk_that_is_too_small_for_batch_blocks(cli, tmp_path):
    policy = {"machineType": "g2-standard-4", "bootDisk": {"image": "batch-debian", "sizeGb": 10}}
    assert "at least 30 GB" in blocked_by(checked_job(cli, tmp_path, job(policy, zones=())), "image")
