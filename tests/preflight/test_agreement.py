"""Random organizations and VMs: the verdict against what fakecloud, by its own rules, does with the create."""

import json
import random
from dataclasses import dataclass

import pytest

from tests.check.inputs import job, saved
from tests.check.test_agreement import SEEDS, post
from tests.preflight.helpers import KEY, REGION, ZONE
from tests.support import PROJECT, changes

DEBIAN = "projects/debian-cloud/global/images/family/debian-12"
DLVM = "projects/deeplearning-platform-release/global/images"
IMAGES = [
    f"{DLVM}/family/common-cu129-ubuntu-2404-nvidia-580",
    f"{DLVM}/family/pytorch-latest-gpu",
    f"{DLVM}/common-gpu-v20240601",
    f"{DLVM}/common-cu128-ubuntu-2204-nvidia-570-v20260301",
    f"{DEBIAN}-arm64",
    *[f"projects/{PROJECT}/global/images/{name}" for name in ("ours", "ours", "family/lab", "gone")],
]
PERMISSIONS = [
    *(f"compute.instances.{verb}" for verb in ("create", "setTags", "setServiceAccount")),
    *("compute.disks.create", "compute.subnetworks.use*", "compute.subnetworks.useExternalIp"),
    *("iam.serviceAccounts.actAs", "batch.jobs.create"),
]


@dataclass(frozen=True)
class Wish:
    machine: str
    image: str | None
    disk_gb: int | None
    network: str | None
    subnet: str | None
    address: bool
    account: str | None
    secure_boot: bool
    key: str | None
    tags: bool
    disk: str | None


def random_case(cloud, project, chance):
    """Each thing is seldom amiss, so that about half of the creates succeed."""

    def seldom(*values, otherwise=None, odds=0.12):
        return chance.choice(values) if chance.random() < odds else otherwise

    host = cloud.add_project("net-host")
    host.denied_permissions = seldom({"*"}, otherwise=set(), odds=0.5)
    project.shared_vpc_host = seldom(host.id, odds=0.7)
    shared = host.add_subnet("shared", REGION, "vpc", granted=chance.random() < 0.8)
    project.default_network = chance.random() < 0.9
    project.add_subnet(
        "lab",
        seldom("us-west1", otherwise=REGION),
        seldom("default", otherwise="vpc"),
        seldom(0, otherwise=9),
        granted=chance.random() < 0.3,
    )
    project.add_image(
        "ours",
        "lab",
        50,
        seldom("ARM64", None, otherwise="X86_64"),
        seldom((), ["GVNIC"], ["UEFI_COMPATIBLE"], otherwise=["GVNIC", "UEFI_COMPATIBLE"], odds=0.4),
        seldom("DEPRECATED", "OBSOLETE"),
    )
    account = project.add_account("lab", granted=chance.random() < 0.5)
    project.add_disk("data", seldom("us-central1-b", otherwise=ZONE))
    project.denied_permissions = set(seldom(*([each] for each in PERMISSIONS), otherwise=[], odds=0.2))
    project.expands_locations = chance.random() < 0.5
    policies = {
        "gcp.resourceLocations": [
            ["in:us-locations"],
            ["in:eu-locations"],
            ["us"],
            [ZONE],
            ["in:us-central1-locations"],
        ],
        "compute.vmExternalIpAccess": [[], [f"projects/{PROJECT}/zones/{ZONE}/instances/vm"]],
        "compute.managed.vmExternalIpAccess": [[]],
        "compute.requireShieldedVm": [[]],
        "compute.trustedImageProjects": [
            ["projects/debian-cloud", "projects/batch-custom-image"],
            [f"projects/{PROJECT}"],
        ],
        "gcp.restrictNonCmekServices": [["compute.googleapis.com"]],
        "compute.restrictSharedVpcSubnetworks": [[shared.path], ["under:projects/net-host"], ["under:projects/other"]],
    }
    for constraint, values in policies.items():
        if chance.random() < 0.1:
            project.set_policy(constraint, **{chance.choice(["allow", "allow", "deny"]): chance.choice(values)})
            project.exempt_from |= seldom({constraint}, otherwise=set())
    mishaps = [
        project.accounts.clear,
        lambda: project.add_network("default", auto=False),
        lambda: project.add_vm("vm", chance.choice([ZONE, "us-central1-b"]), "e2-small"),
        lambda: setattr(project, "billing_enabled", False),
    ]
    seldom(*mishaps, otherwise=list)()
    return Wish(
        machine=seldom("a3-highgpu-8g", otherwise="g2-standard-4", odds=0.25),
        image=seldom(*IMAGES, odds=0.4),
        disk_gb=seldom(30, 50, 200, odds=0.4),
        network=seldom("default", "vpc", "gone"),
        subnet=seldom("lab", "lab", "gone", shared.path, shared.path, odds=0.4),
        address=chance.random() < 0.6,
        account=seldom(account, account, None, account.replace("lab", "gone"), otherwise="default", odds=0.3),
        secure_boot=chance.random() < 0.4,
        key=seldom(KEY, KEY, KEY.replace(REGION, "us"), KEY.replace(REGION, "us-east4"), odds=0.4),
        tags=chance.random() < 0.3,
        disk=seldom("data", "data", "gone"),
    )


def flags_for(wish):
    """As both gcloud and `launch` spell them."""
    flags = {
        "machine-type": wish.machine,
        "image": wish.image,
        "boot-disk-size": wish.disk_gb and f"{wish.disk_gb}GB",
        "network": wish.network,
        "subnet": wish.subnet,
        "no-address": not wish.address,
        "service-account": wish.account != "default" and wish.account,
        "no-service-account": not wish.account,
        "shielded-secure-boot": wish.secure_boot,
        "boot-disk-kms-key": wish.key,
        "tags": wish.tags and "gpu",
        "disk": wish.disk and f"name={wish.disk}",
        "zone": ZONE,
    }
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in flags.items() if value]


def interface_for(wish):
    subnet = wish.subnet and (wish.subnet if "/" in wish.subnet else f"regions/{REGION}/subnetworks/{wish.subnet}")
    named = {"network": wish.network and f"global/networks/{wish.network}", "subnetwork": subnet}
    return {key: value for key, value in named.items() if value}


def instance_for(wish):
    params = {"sourceImage": wish.image or DEBIAN, "diskSizeGb": wish.disk_gb}
    boot = {"boot": True, "initializeParams": params, "diskEncryptionKey": wish.key and {"kmsKeyName": wish.key}}
    return {
        "name": "vm",
        "machineType": f"zones/{ZONE}/machineTypes/{wish.machine}",
        "disks": [boot] + [{"source": f"zones/{ZONE}/disks/{wish.disk}"}] * bool(wish.disk),
        "networkInterfaces": [interface_for(wish) | {"accessConfigs": [{}] * wish.address}],
        "serviceAccounts": [{"email": wish.account}] * bool(wish.account),
        "shieldedInstanceConfig": {"enableSecureBoot": wish.secure_boot},
        "tags": {"items": ["gpu"] * wish.tags},
        "scheduling": {"onHostMaintenance": "TERMINATE"},
    }


def job_for(wish):
    boot = {"image": wish.image, "sizeGb": wish.disk_gb}
    policy = {"machineType": wish.machine, "bootDisk": {key: value for key, value in boot.items() if value}}
    allocation = {"network": {"networkInterfaces": [interface_for(wish) | {"noExternalIpAddress": not wish.address}]}}
    if wish.account not in (None, "default"):
        allocation["serviceAccount"] = {"email": wish.account}
    return job(policy, zones=[ZONE], allocation=allocation)


def would_work(result):
    """In `check`, the caller's own missing permission is only a warning."""
    warned = {each["code"] for each in result.findings() if each["severity"] == "warning"}
    assert result.status in (0, 1), result.text
    return result.status == 0 and not warned & {"permission", "service-account"}


def gpu_vms(project):
    return [vm for vm in project.vms if vm.gpu]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_verdict_on_a_command_is_what_then_happens(cli, cloud, project, seed):
    wish = random_case(cloud, project, random.Random(seed))
    words = [*flags_for(wish), "--maintenance-policy=TERMINATE"] + ["--no-scopes"] * (not wish.account)
    result = cli.json("check -- gcloud compute instances create vm", *words)
    post(cloud, f"/compute/v1/projects/{PROJECT}/zones/{ZONE}/instances", instance_for(wish))
    assert would_work(result) == bool(gpu_vms(project)), (wish, result.findings(), project.operations)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_verdict_on_a_job_is_what_then_happens(cli, cloud, project, tmp_path, seed):
    wish = random_case(cloud, project, random.Random(f"job {seed}"))
    project.policies.pop("compute.requireShieldedVm", None)  # what Batch does about it is not known
    project.world.find("net-host").denied_permissions = set()  # Batch's agent may use what the caller cannot see
    path = saved(tmp_path, job_for(wish))
    result = cli.json(f"check --location {REGION}", path)
    post(cloud, f"/v1/projects/{PROJECT}/locations/{REGION}/jobs?jobId=j", json.loads(path.read_text()))
    assert would_work(result) == bool(gpu_vms(project)), (wish, result.findings(), project.jobs)


@pytest.mark.parametrize("seed", SEEDS)
def test_launch_sends_only_what_works_and_refuses_only_what_google_would(cli, cloud, project, seed):
    wish = random_case(cloud, project, random.Random(f"launch {seed}"))
    command = f"launch vm --yes --gpu {'l4' if wish.machine.startswith('g2') else 'h100-80gb:8'}"
    result = cli.json(command, *flags_for(wish))
    assert (result.status, len(gpu_vms(project)), len(changes(cloud))) in [(0, 1, 1), (1, 0, 0)], (wish, result.text)
    if result.status:
        cli.json(f"{command} --force", *flags_for(wish))
        assert not gpu_vms(project), (wish, result.findings())
