"""What `launch` and `find --emit` choose, show and send, and what --force passes over."""

import json
import shlex

import pytest

from tests.preflight.helpers import KEY, REGION, ZONE, blocked_by, fits
from tests.support import changes, needs_gcloud, spawn


@pytest.fixture
def strict(project, host):
    """An organization that allows one subnet, no external address, and only Shielded VMs."""
    project.set_policy("compute.vmExternalIpAccess")
    project.set_policy("compute.requireShieldedVm")
    lab, _ = (host.add_subnet(name, "us-east4", "vpc", granted=True) for name in ("lab", "payroll"))
    host.add_subnet("not-ours", "us-east4", "vpc")
    project.set_policy("compute.restrictSharedVpcSubnetworks", deny=[lab.path.replace("lab", "payroll")])
    return lab


def test_launch_takes_what_alone_is_allowed_and_the_plan_says_so(launch, project, strict):
    plan = launch("--dry-run", "--region us-*")
    assert len(plan.findings("setting-chosen")) == 3
    assert {each["zone"][:-2] for each in plan.json["options"]} == {"us-east4"}
    facts = plan.json["facts"]
    assert (facts["Network"], facts["Address"], facts["Service account"]) == (
        "subnet lab",
        "internal only",
        "Compute Engine's default",
    )
    assert launch(where="--region us-*").status == launch(where="--region us-*").status == 0
    assert [(vm.subnets, vm.addresses) for vm in project.vms] == [([strict], 0)]


def test_launch_keeps_an_address_where_the_policy_lists_the_vm(launch, project):
    project.set_policy("compute.vmExternalIpAccess", allow=["projects/acme-ml/zones/us-central1-c/instances/vm"])
    assert launch().status == 0
    assert [(vm.zone, vm.addresses) for vm in project.vms] == [("us-central1-c", 1)]


def test_launch_chooses_no_subnet_while_the_hosts_may_be_others(launch, cloud, project, host):
    project.add_subnet("own", REGION, "vpc")
    cloud.fail("compute.subnetworks.listUsable", 503)
    assert "--subnet=own" in blocked_by(launch(), "subnet")


def test_a_vm_that_is_there_need_not_have_what_would_be_chosen_now(launch, project):
    assert launch().status == 0
    project.set_policy("compute.vmExternalIpAccess")
    assert (launch().status, len(project.vms)) == (0, 1)


@pytest.mark.parametrize("force", ["", "--force"])
def test_a_leftover_disk_is_never_booted(launch, cloud, project, force):
    leftover = project.add_disk("vm", ZONE)
    assert "disks delete vm" in blocked_by(launch(force, f"--zone {ZONE}"), "already-exists") and not changes(cloud)
    assert launch(force).status == 0 and not leftover.users


def test_force_lets_google_decide_and_tries_those_places_last(launch, cloud, project):
    project.disabled_apis = {"orgpolicy"}  # so that the exemption cannot be read
    project.exempt_from.add("gcp.resourceLocations")
    project.set_policy("gcp.resourceLocations", allow=["us-central1-c"])
    project.set_stock("us-central1-c", "l4", 0)
    assert launch().status == 1
    result = launch("--force")
    assert result.json["attempts"][0]["zone"] == "us-central1-c"
    assert result.status == 0


def test_force_does_not_pass_over_quota(launch, cloud, project):
    project.set_quota("NVIDIA_L4_GPUS", 0)
    assert (launch("--force").status, changes(cloud)) == (1, [])


def test_the_flags_for_organizations_reach_the_vm(launch, project):
    project.set_policy("gcp.restrictNonCmekServices", deny=["compute.googleapis.com"])
    kept = project.add_disk("corpus", "us-central1-b")
    flags = "--tags ssh,gpu --boot-disk-type pd-ssd --create-disk size=1TB,name=scratch --disk name=corpus,mode=ro"
    assert "--boot-disk-kms-key" in blocked_by(launch(flags, "--zone us-central1-b"), "org-policy")
    assert launch(f"{flags} --boot-disk-kms-key {KEY}").status == 0
    vm = project.vms["vm"]
    assert (vm.zone, vm.body["tags"]["items"]) == (kept.zone, ["ssh", "gpu"])
    assert [
        (d.disk.name, d.disk.kind, d.disk.size_gb, d.disk.kms_key, d.auto_delete, d.read_only) for d in vm.disks
    ] == [
        ("vm", "pd-ssd", 100, KEY, True, False),
        ("scratch", "pd-balanced", 1024, KEY, True, False),
        ("corpus", "pd-balanced", 10, None, False, True),
    ]


def test_several_vms_share_a_disk_only_to_read_it(launch, project):
    corpus = project.add_disk("corpus", ZONE)
    assert "cannot all write" in blocked_by(launch("--vms 2 --disk name=corpus", f"--zone {ZONE}"), "disk")
    assert launch("--vms 2 --disk name=corpus,mode=ro").status == 0 and len(corpus.users) == 2


@needs_gcloud
@pytest.mark.parametrize("wanted", ["l4", "h100-80gb:8 --vms 2"])
def test_gcloud_creates_what_is_emitted(cli, project, strict, wanted):
    emitted = cli.json(f"find {wanted} --emit gcloud").json["emitted"]
    assert fits(cli.json(f"check -- {emitted}"))
    done = spawn([*shlex.split(emitted), "--quiet"])
    assert done.status == 0, done.err
    assert project.vms and all(vm.subnets == [strict] for vm in project.vms)


def test_an_emitted_job_has_the_same_network(cli, strict):
    policy = json.loads(cli.json("find l4 --emit batch").json["emitted"])["allocationPolicy"]
    assert policy["network"]["networkInterfaces"] == [{"subnetwork": strict.path, "noExternalIpAddress": True}]


def test_a_setting_that_emit_cannot_choose_is_a_warning_beside_the_command(cli, project):
    project.set_policy("gcp.restrictNonCmekServices")
    result = cli.json("find l4 --emit gcloud --no-address")
    (warning,) = result.findings("org-policy")
    assert fits(result) and "--boot-disk-kms-key" in warning["remedy"] and "--no-address" in result.json["emitted"]


def test_a_missing_template_blocks_launch_as_it_does_check(launch, check):
    path = "projects/acme-ml/global/instanceTemplates/gone"
    checked = blocked_by(check(f"--source-instance-template={path}"), "not-found")
    assert blocked_by(launch("--template gone"), "not-found") == checked
