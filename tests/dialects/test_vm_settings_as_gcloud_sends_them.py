"""The settings that are read from a command are those of the request that the real gcloud makes of it."""

import shlex

import pytest

from gpuhound import VmSettings, emit
from gpuhound.dialects.interface import Input
from gpuhound.dialects.script.dialect import DIALECT
from tests.support import PROJECT, needs_gcloud, sent, spawn

ZONE = "us-central1-a"
KEY = "--boot-disk-kms-key=k --boot-disk-kms-keyring=r --boot-disk-kms-location=us --boot-disk-kms-project=keys"


def tail(url):
    """What a bare name and its URL have in common."""
    return url and url.rpartition("/")[2]


@needs_gcloud
@pytest.mark.parametrize(
    "flags",
    [
        f"--image-family=debian-12 --image-project=debian-cloud --boot-disk-size=1TB {KEY}"
        " --service-account=run@x.iam.gserviceaccount.com --shielded-secure-boot --metadata=^:^a=1,2:b= --tags=x,y"
        " --disk=name=data,mode=ro --labels=team=ml --subnet=default --no-address",
        "--network-interface=network=default,nic-type=GVNIC --network-interface=subnet=lab,no-address"
        " --create-disk=name=scratch,size=20,type=pd-ssd --no-service-account --no-scopes",
    ],
    ids=["plain flags", "flags with keys"],
)
def test_settings_match_the_request(cloud, project, flags):
    words = shlex.split(f"gcloud compute instances create vm --zone={ZONE} --project={PROJECT} {flags}")
    spawn(words)
    body = sent(cloud, "instances.insert")[0].body
    workload = DIALECT.read(Input(name="the command", words=tuple(words))).items[0].workload
    setup, new = workload.setup, [disk for disk in body["disks"] if "initializeParams" in disk]

    assert workload.names == (body["name"],)
    assert [(nic.subnet or nic.network, nic.type, nic.external_address) for nic in setup.nics] == [
        (tail(nic.get("subnetwork") or nic.get("network")), nic.get("nicType"), bool(nic.get("accessConfigs")))
        for nic in body["networkInterfaces"]
    ]
    assert [(disk.boot, disk.name, disk.sized and disk.size_gb, disk.kms_key) for disk in workload.disks] == [
        (
            disk.get("boot", False),
            disk["initializeParams"].get("diskName"),
            int(disk["initializeParams"].get("diskSizeGb", 0)),
            disk.get("diskEncryptionKey", {}).get("kmsKeyName"),
        )
        for disk in new
    ]
    assert tail(workload.disks[0].image) == tail(new[0]["initializeParams"]["sourceImage"])
    assert [(disk.source, disk.read_only) for disk in setup.existing_disks] == [
        (tail(disk["source"]), disk["mode"] == "READ_ONLY") for disk in body["disks"] if "source" in disk
    ]
    assert setup.service_account == next((each["email"] for each in body.get("serviceAccounts", ())), None)
    assert setup.secure_boot == body.get("shieldedInstanceConfig", {}).get("enableSecureBoot", False)
    assert setup.metadata == {each["key"]: each["value"] for each in body["metadata"].get("items", ())}
    assert (list(setup.tags), setup.labels) == (body.get("tags", {}).get("items", []), body.get("labels", {}))


@needs_gcloud
def test_emitted_metadata_reaches_google_as_it_was_given(cloud, project, session):
    project.set_quota("NVIDIA_L4_GPUS", 1)
    metadata = {"startup-script": "echo a,b=c ~0~ 'd'\n", "note": "~"}
    spawn(shlex.split(emit(session, "l4", settings=VmSettings(metadata=metadata)).emitted))
    items = sent(cloud, "instances.insert")[0].body["metadata"]["items"]
    assert {each["key"]: each["value"] for each in items} == metadata
