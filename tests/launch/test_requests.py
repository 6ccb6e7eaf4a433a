import runpy
import shlex
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest

from fakecloud import catalog
from gpuhound.cloud.compute.changing.vm_requests import scope_urls
from gpuhound.model.hardware import IMAGES, series_of
from gpuhound.model.shape import Provisioning
from tests.launch.helpers import creates, meaning, places
from tests.support import T4, needs_gcloud, sent, spawn

MACHINES = {
    "n1-standard-4": "t4",
    "n1-standard-8": "v100",
    "n1-highmem-4": "p4",
    "g2-standard-4": "l4",
    "g4-standard-48": "rtx-pro-6000",
    "g4-standard-12": "rtx-pro-6000",
    "a2-highgpu-1g": "a100-40gb",
    "a2-ultragpu-1g": "a100-80gb",
    "a3-highgpu-1g": "h100-80gb",
    "a3-highgpu-8g": "h100-80gb",
    "a3-edgegpu-8g": "h100-80gb",
    "a3-megagpu-8g": "h100-mega-80gb",
    "a3-ultragpu-8g": "h200",
    "a4-highgpu-8g": "b200",
    "a4x-highgpu-4g": "gb200",
    "a4x-maxgpu-4g-metal": "gb300",
}
FLAGS = {"STANDARD": "", "SPOT": "--spot", "FLEX_START": "--flex-start", "RESERVATION_BOUND": "--use-reservation block"}
SOLD = [(machine, model) for machine in MACHINES for model in FLAGS if series_of(machine).sells(Provisioning(model))]
SCOPES = "https://www.googleapis.com/auth"
TEMPLATE = {
    "machineType": "n1-highmem-8",
    "guestAccelerators": [{"acceleratorType": T4, "acceleratorCount": 2}],
    "disks": [{"boot": True, "initializeParams": {"sourceImage": "global/images/ours", "diskSizeGb": "50"}}],
    "networkInterfaces": [{"subnetwork": "regions/us-west1/subnetworks/lab", "accessConfigs": [{"name": "nat"}]}],
    "metadata": {"items": [{"key": "enable-oslogin", "value": "TRUE"}]},
}


def stocked(project, machine, model):
    """The flags that ask for this machine and model, in a project that has room for it."""
    gpu = MACHINES[machine]
    for name in ("T4", "P4", "V100", "L4", "A100", "A100_80GB"):
        project.set_quota(f"NVIDIA_{name}_GPUS", 64)
    for name in ("H100", "H100_MEGA", "H200", "B200", "RTX_PRO_6000"):
        project.set_family_quota(f"NVIDIA_{name}", 64)
    if model == "RESERVATION_BOUND":
        zone = min(set(catalog.machines()[machine].zones) & set(project.zones()))
        project.add_reservation("block", zone, machine, count=4, dense=True)
    return gpu, f"--machine-type {machine} --region * {FLAGS[model]}"


def properties(request):
    return request.body.get("instanceProperties", request.body)


def by_both(cli, cloud, project, machine, model, vms):
    """What gpuhound would send, and what gcloud sends for the emitted command."""
    gpu, flags = stocked(project, machine, model)
    ending = "--for 1d" if model == "FLEX_START" else ""
    ours = cli.json(f"launch gpu-vm --gpu {gpu} {flags} --vms {vms} {ending} --dry-run").json["requests"][0]
    words = shlex.split(cli.json(f"find {gpu} {flags} --vms {vms} --emit gcloud").json["emitted"])
    track = ["alpha"] if model == "FLEX_START" else []  # gcloud 528 has flex-start only there
    result = spawn([shutil.which("gcloud"), *track, *words[1:], "--quiet"])
    assert result.status == 0 and len(project.vms) == vms, result.err
    (theirs,) = creates(cloud)
    assert ours["url"].endswith(theirs.path.partition("/projects/")[2])
    return meaning(ours["body"]), meaning(theirs.body)


@pytest.mark.parametrize(("machine", "model"), SOLD)
def test_every_series_and_purchase_model_is_accepted_at_the_first_try(cli, cloud, project, machine, model):
    gpu, flags = stocked(project, machine, model)
    vms = 1 + SOLD.index((machine, model)) % 2
    result = cli.json(f"launch vm --gpu {gpu} {flags} --vms {vms} --for 1h --yes")
    assert (result.status, len(creates(cloud))) == (0, 1), result.text
    cloud.clock.sleep(3600)
    assert [(vm.machine_type, vm.model, vm.status) for vm in project.vms] == [(machine, model, "TERMINATED")] * vms


@needs_gcloud
@pytest.mark.usefixtures("zone_by_zone")
@pytest.mark.parametrize(
    ("machine", "model", "vms"),
    [("n1-standard-8", "SPOT", 2), ("a3-highgpu-1g", "FLEX_START", 1), ("a4-highgpu-8g", "RESERVATION_BOUND", 1)],
)
def test_gcloud_sends_the_same_for_the_emitted_command(cli, cloud, project, machine, model, vms):
    ours, theirs = by_both(cli, cloud, project, machine, model, vms)
    assert ours == theirs


def test_flex_start_vms_are_emitted_one_by_one_since_gcloud_has_no_bulk_create_for_them(cli, l4):
    lines = cli.json("find l4 --flex-start --vms 2 --emit gcloud").json["emitted"].splitlines()
    assert [line.split()[1:5] for line in lines] == [["compute", "instances", "create", f"gpu-vm-{n}"] for n in (1, 2)]


@pytest.mark.parametrize(("machine", "model"), [("n1-standard-8", "STANDARD"), ("a3-highgpu-1g", "FLEX_START")])
def test_check_finds_no_fault_with_the_emitted_command(cli, project, machine, model):
    gpu, flags = stocked(project, machine, model)
    emitted = cli.json(f"find {gpu} {flags} --emit gcloud").json["emitted"]
    assert cli.json(f"check -- {emitted}").json["verdict"] == "fits"


def test_the_options_reach_the_request(launch, cloud, l4, tmp_path):
    l4.add_image("ours-1", "ours", size_gb=150)
    account = l4.add_account("lab")
    (tmp_path / "boot.sh").write_bytes(b"echo a,b=c\r\n")
    result = launch(
        f"--image-family ours --no-address --service-account {account} --scopes cloud-platform --labels a=b,c=d "
        f"--metadata list=x,y --startup-script {shlex.quote(str(tmp_path / 'boot.sh'))} --until 2027-01-05T09:00"
    )
    body = properties(creates(cloud)[0])
    assert body["disks"][0]["autoDelete"] and body["disks"][0]["initializeParams"]["diskSizeGb"] == "150"
    assert "accessConfigs" not in body["networkInterfaces"][0]
    assert result.json["instances"][0]["external_ip"] is None
    scopes = ["https://www.googleapis.com/auth/cloud-platform"]
    assert body["serviceAccounts"] == [{"email": account, "scopes": scopes}]
    assert body["labels"] == {"a": "b", "c": "d"}
    assert [each["value"] for each in body["metadata"]["items"]] == ["x,y", "echo a,b=c\n"]
    assert body["scheduling"]["terminationTime"] == "2027-01-05T09:00:00Z"


@pytest.mark.parametrize("flags", ["--subnet lab", "--network ours", "--subnet us-east4=lab,us-west1=lab"])
def test_a_fallback_takes_the_subnet_of_its_region_and_skips_those_without(launch, cloud, l4, flags):
    for region in ("us-east4", "us-west1"):
        l4.add_subnet("lab", region, "ours")
    for zone in ("us-east4-a", "us-east4-c"):
        l4.set_stock(zone, "l4", 0)
    assert launch(flags).status == 0
    subnets = [properties(each)["networkInterfaces"][0]["subnetwork"] for each in creates(cloud)]
    assert subnets == [f"projects/acme-ml/regions/{region}/subnetworks/lab" for region in ("us-east4", "us-west1")]


@pytest.mark.parametrize(
    ("gpu", "flags", "key"),
    [("v100", "", "startup-script"), ("p4", "--metadata startup-script=ls", "user-data"), ("t4", "", None)],
)
def test_old_gpus_get_the_proprietary_driver_and_the_users_script_stays(launch, cloud, project, gpu, flags, key):
    project.set_quota(f"NVIDIA_{gpu.upper()}_GPUS", 1)
    launch(flags, gpu)
    items = {each["key"]: each["value"] for each in properties(creates(cloud)[0]).get("metadata", {}).get("items", ())}
    assert [name for name, value in items.items() if "nvidia-driver-580-server" in value] == [key] * bool(key)
    assert not flags or items["startup-script"] == "ls"


@needs_gcloud
def test_every_name_that_gcloud_has_for_scopes_means_the_same(monkeypatch):
    monkeypatch.setitem(sys.modules, "six", ModuleType("six"))  # only its help text uses it
    source = Path(shutil.which("gcloud")).resolve().parents[1] / "lib/googlecloudsdk/api_lib/compute/constants.py"
    for name, urls in runpy.run_path(str(source))["SCOPES"].items():
        assert scope_urls((name,)) == set(urls), name


@pytest.fixture
def templated(l4):
    l4.set_quota("NVIDIA_T4_GPUS", 4)
    l4.add_image("ours")
    l4.add_subnet("lab", "us-west1")
    l4.add_template("base", TEMPLATE)
    return l4


def test_a_template_gives_machine_disk_and_region(launch, cloud, templated):
    (vm,) = launch("--template base", "t4").json["instances"]
    assert (vm["machine_type"], vm["gpu_count"], vm["zone"]) == ("n1-highmem-8", 2, "us-west1-a")
    assert not {"disks", "networkInterfaces", "serviceAccounts", "metadata"} & set(properties(creates(cloud)[0]))


def test_flags_beside_a_template_keep_the_rest_of_it(launch, cloud, templated):
    (vm,) = launch("--template base --no-address --metadata a=b").json["instances"]
    body = properties(creates(cloud)[0])
    assert (vm["machine_type"], vm["gpu"]) == ("g2-standard-4", "nvidia-l4")
    assert body["networkInterfaces"] == [{"subnetwork": "regions/us-west1/subnetworks/lab"}]
    assert [each["key"] for each in body["metadata"]["items"]] == ["enable-oslogin", "a"]
    assert len(sent(cloud, "instanceTemplates.get")) == 1


@pytest.mark.parametrize(("flag", "gone"), [("--no-address", "accessConfigs"), ("--subnet lab", "networkIP")])
def test_a_network_flag_changes_only_its_own_part_of_the_templates_interface(launch, cloud, templated, flag, gone):
    nic = {
        "nicType": "GVNIC",
        "stackType": "IPV4_IPV6",
        "aliasIpRanges": [{"ipCidrRange": "/24"}],
        "networkIP": "10.0.0.9",
        "accessConfigs": [{"name": "nat", "networkTier": "STANDARD"}],
    }
    disks = [{"boot": True, "initializeParams": {"sourceImage": IMAGES["ubuntu"]}}]
    interfaces = [TEMPLATE["networkInterfaces"][0] | nic]
    templated.add_template("base", TEMPLATE | {"networkInterfaces": interfaces, "disks": disks})
    assert launch(f"--template base {flag}", where="--region us-west1").status == 0
    (asked,) = properties(creates(cloud)[0])["networkInterfaces"]
    assert asked.pop("subnetwork").endswith("/lab") and asked == {key: nic[key] for key in nic if key != gone}


@pytest.mark.parametrize("flag", ["--scopes cloud-platform", "--service-account {other}"])
def test_a_templates_account_and_scopes_are_replaced_only_one_by_one(launch, cloud, templated, flag):
    robot, other, scope = templated.add_account("robot"), templated.add_account("other"), f"{SCOPES}/bigquery"
    templated.add_template("base", TEMPLATE | {"serviceAccounts": [{"email": robot, "scopes": [scope]}]})
    assert launch(f"--template base {flag.format(other=other)}").status == 0
    email, scope = (robot, f"{SCOPES}/cloud-platform") if "--scopes" in flag else (other, scope)
    assert properties(creates(cloud)[0])["serviceAccounts"] == [{"email": email, "scopes": [scope]}]


def test_another_image_keeps_the_key_size_and_type_of_a_templates_boot_disk(launch, cloud, templated):
    key = {"kmsKeyName": "projects/acme-ml/locations/global/keyRings/ring/cryptoKeys/key"}
    params = {"sourceImage": "global/images/ours", "diskSizeGb": "300", "diskType": "pd-ssd"}
    templated.add_image("newer")
    templated.add_template(
        "base", TEMPLATE | {"disks": [{"boot": True, "initializeParams": params, "diskEncryptionKey": key}]}
    )
    assert launch("--template base --image newer").status == 0
    (disk,) = properties(creates(cloud)[0])["disks"]
    made = disk["initializeParams"]
    assert (disk.get("diskEncryptionKey"), made["diskSizeGb"]) == (key, "300")
    assert made["diskType"].endswith("pd-ssd") and made["sourceImage"].endswith("/newer")


def test_another_image_keeps_the_boot_disk_that_a_template_keeps_and_backs_up(launch, cloud, templated):
    params = {"sourceImage": "global/images/ours", "labels": {"team": "ml"}, "resourcePolicies": ["nightly"]}
    templated.add_image("newer")
    templated.add_template("base", TEMPLATE | {"disks": [{"autoDelete": False, "initializeParams": params}]})
    launch("--template base --image newer", where="--zone us-west1-a")
    (disk,) = properties(creates(cloud)[0])["disks"]
    made = disk["initializeParams"]
    assert (disk["autoDelete"], made["labels"]) == (False, {"team": "ml"})
    assert made["resourcePolicies"] == ["projects/acme-ml/regions/us-west1/resourcePolicies/nightly"]


@pytest.mark.parametrize(
    ("extra", "flags", "text"),
    [
        ({"networkInterfaces": [{"ipv6AccessConfigs": [{"type": "DIRECT_IPV6"}]}]}, "--no-address", "external IPv6"),
        ({"disks": [*TEMPLATE["disks"], {"source": "data", "mode": "READ_ONLY"}]}, "--image ours", "template's disks"),
        ({"scheduling": {"preemptible": True}}, "", "--spot"),
        ({"reservationAffinity": {"consumeReservationType": "SPECIFIC_RESERVATION", "values": ["r"]}}, "", "--use-res"),
        ({}, "--boot-disk-size 200", "template's image"),
    ],
)
def test_a_template_changes_nothing_behind_the_users_back(launch, templated, extra, flags, text):
    templated.add_template("base", TEMPLATE | extra)
    result = launch(f"--template base {flags}")
    assert (result.status, places(templated)) == (2, []) and text in result.text
