"""The verdict against what the real provider does with the same plan, and emitted code against the provider."""

import json

import pytest

import gpuhound
from gpuhound.model.workload import Disk
from tests.terraform.provider import INSTALLED, Terraform
from tests.terraform.support import RESERVATION, VM, A

pytestmark = pytest.mark.skipif(not INSTALLED, reason="the Terraform provider is not installed")
SPOT = {"provisioning_model": "SPOT", "preemptible": True}

# Each project has 2 L4s and 2 T4s. Its VMs, its reservations, and how many of them fail.
FIRST = {
    "fits": ({"a": {}, "b": {"machine": "n1-standard-4", "t4": 2}}, {}, 0),
    "summed": ({"a": {}, "b": {}, "c": {}}, {}, 1),
    "migrates": ({"a": {"scheduling": []}}, {}, 1),
    "zone": ({"a": {"zone": "us-central1-f"}}, {}, 1),
    "shape": ({"a": {"machine": "n1-standard-4", "t4": 3}, "b": {"disk_type": "pd-standard"}}, {}, 2),
    "spot": ({"a": {"scheduling": [SPOT | {"automatic_restart": False}]}, "b": {"scheduling": [SPOT]}}, {}, 1),
    "setup": ({"a": {"image": "debian-cloud/debian-3"}, "b": {"subnet": "absent"}, "c": {"disk_gb": 5}}, {}, 3),
    "reserved": ({"a": {"reservation": "r"}, "b": {"reservation": "r"}}, {"r": {"count": 2}}, 0),
    "automatic": ({"a": {}, "b": {}}, {"r": {"count": 2, "specific": False}}, 0),
    "passed-by": ({"a": {}}, {"r": {"count": 2}}, 1),
    "overfull": ({"a": {"reservation": "r"}, "b": {"reservation": "r"}}, {"r": {"count": 1}}, 1),
    "mismatch": ({"a": {"reservation": "r", "machine": "g2-standard-8"}}, {"r": {"count": 1}}, 1),
}
# What some of them then become, and other projects start with.
SECOND = {
    "fits": ({"a": {"script": "replaced"}, "b": {"machine": "n1-standard-4", "t4": 2}, "c": {}}, {}, 0),
    "reserved": ({"a": {"reservation": "r", "script": "replaced"}, "b": {"reservation": "r"}}, {"r": {"count": 2}}, 0),
}
RESERVATIONS = {
    "too-large": ({}, {"r": {"count": 3}}, 1),
    "grows": ({}, {"r": {"count": 2}}, 0),
    "outgrows": ({}, {"r": {"count": 3}}, 1),
}


def compare(check, terraform, cases):
    variables = {
        kind: {f"case-{case}/{name}": each for case, held in cases.items() for name, each in held[number].items()}
        for number, kind in enumerate(("vms", "reservations"))
    }
    (terraform.folder / "terraform.tfvars.json").write_text(json.dumps(variables))
    answer = check(terraform.plan())
    errors = terraform.apply()
    for case, (_, _, failures) in cases.items():
        mine = {address: each for address, each in answer.items() if each["project"] == f"case-{case}"}
        blocked = [address for address, each in mine.items() if each["verdict"] == "blocked"]
        failed = {address: why for address, why in errors.items() if f"case-{case}/" in address}
        assert len(blocked) == len(failed) == failures, (case, failed, mine)
        # Of equal VMs, the provider may make any first.
        assert set(blocked) == set(failed) or case in ("summed", "overfull")
        assert all(each["verdict"] != "unknown" for each in mine.values())
    return answer


def test_the_verdict_is_what_the_apply_does(check, cloud, tmp_path):
    for case in FIRST | RESERVATIONS:
        project = cloud.add_project(f"case-{case}")
        project.set_quota("NVIDIA_L4_GPUS", 2)
        project.set_quota("NVIDIA_T4_GPUS", 2)
    small = dict.fromkeys(("grows", "outgrows"), ({}, {"r": {"count": 1}}, 0))
    terraform = Terraform("applied", tmp_path, cloud)
    compare(check, terraform, FIRST | small)
    # A reservation that fails keeps Terraform from the VMs, so those come last.
    answer = compare(check, terraform, small | SECOND)
    assert answer[f'{VM}.this["case-reserved/a"]']["verdict"] == "reserved"
    answer = compare(check, terraform, {case: (*held[:2], 0) for case, held in SECOND.items()} | RESERVATIONS)
    assert answer[f'{RESERVATION}.this["case-grows/r"]']["vms"] == 1


def test_what_is_emitted_is_formatted_and_applies(cli, session, check, cloud, roomy, tmp_path):
    roomy.add_reservation("held", A, "n1-highmem-4", gpu="t4", gpu_count=1, count=2, specific=True, local_ssds=2)
    searches = {"t4": f"t4 --vms 3 --zone {A}", "spot": "l4 --spot --zone us-central1-b"}
    terraform = Terraform("emitted", tmp_path, cloud, "tofu")
    for name, search in searches.items():
        code = cli(f"find {search} --emit terraform").out
        (terraform.folder / f"{name}.tf").write_text(code.replace('"gpu_vm', f'"{name}'))
    settings = gpuhound.VmSettings(
        data_disks=(Disk(200),), tags=("a",), labels={"team": "x"}, metadata={"note": "${1}"}, external_address=False
    )
    code = gpuhound.emit(session, "l4", "terraform", zones="us-east4-a", vms=2, settings=settings).emitted
    (terraform.folder / "settings.tf").write_text(f"{code}\n")
    terraform.run("fmt", "-check", "-diff")
    assert check(terraform.plan()).verdicts == ["reserved", "reserved", *["fits"] * 4]
    assert terraform.apply() == {}
    assert (len(list(roomy.vms)), roomy.reservations.get(A, "held").in_use) == (6, 2)
    made = roomy.vms.get("us-east4-a", "gpu-vm-2")
    assert (len(made.disks), made.body["metadata"]["items"]) == (2, [{"key": "note", "value": "${1}"}])
