"""Random command lines are accepted, refused and read as gcloud's own parser does."""

import json
import random
import shlex
import sys
from pathlib import Path

import pytest

from gpuhound.dialects.gcloud.usage import misuses
from gpuhound.dialects.script.commands import COMMANDS, identify
from gpuhound.model.findings import Severity
from scripts import make_gcloud_flags
from tests.support import needs_gcloud, spawn

SHARED = """--project=p | --quiet | -q | --zone us-east1-b | --zone=us-west1-a | --machine-type g2-standard-4 | --zone
    | --machine_type=x | --description | --description=a=b | --description '-x y' | --min-cpu-platform=Automatic
    | --accelerator=type=t,count=2 | --accelerator type=u,count=1 | --accelerator=typ=t | --acelerator=type=t | extra"""
VM = """--preemptible | --no-preemptible | --preemptible=true | --no-address | --address=1.2.3.4 | --image=i
    | --image-family f | --maintenance-policy=terminate | --maintenance-policy=TERMINAT | --reservation-affinity=any
    | --reservation-affinity=ANY | --provisioning-model=spot | --metadata=a=1 | --metadata a=1,b | --metadata=^:^a=1,2
    | --custom-cpu=2 | --custom-memory=8 | --scopes=s | --no-scopes | --threads-per-core=x | --shielded-secure-boot
    | --boot-disk-kms-keyring=r | --create-disk=size=20,boot=no | --create-disk=sise=20 | -zone=z | --async"""
BOOKING = "--source-instance-template=t | --duration=2d | --require-specific-reservation | --accelerator=type=t"
LINES = {
    "compute instances create vm": f"{SHARED}|{VM}",
    "compute instances create": "a | b c | --async d | --zone z | -q",
    "compute instances bulk create --count=2 --zone=z --name-pattern=v-#": f"{SHARED}|--predefined-names=a|--region=r",
    "compute reservations create r --vm-count=2 --machine-type=m": f"{SHARED}|{BOOKING}",
    "compute reservations create r": "--vm-count=2 | --machine-type=m | --source-instance-template=t | -q",
    "batch jobs submit": "j|j|--config=dev.py|--script-text=x|--network=n|--subnetwork=s|--location l|--confg=c",
}


def random_lines():
    chance = random.Random(12)
    for start, scraps in LINES.items():
        for _ in range(4 * scraps.count("|")):
            yield shlex.split(" ".join([start, *chance.sample(scraps.split("|"), chance.randint(1, 3))]))


@pytest.fixture(scope="module")
def gcloud():
    command = [sys.executable, "-m", "tests.dialects.gcloud_parser"]
    return spawn(command, input=json.dumps(list(random_lines())), cwd=Path(__file__).parents[2]).json


@needs_gcloud
def test_lines_are_refused_and_read_as_gcloud_does(gcloud):
    readings, disagreements = gcloud["readings"], []
    assert 80 < sum(reading is None for reading in readings) < len(readings) - 80
    for words, theirs in zip(random_lines(), readings, strict=True):
        command = identify(["gcloud", *words])
        flags = command.flags
        refused = any(each.severity is Severity.ERROR for each in misuses(command.spec, "ga", flags, command.names))
        if refused != (theirs is None):
            disagreements.append(shlex.join(words))
        if theirs and theirs["instance_names"]:
            gpu = flags.last("--accelerator")
            assert theirs == {
                "instance_names": list(command.names),
                "zone": flags.value("--zone"),
                "machine_type": flags.value("--machine-type"),
                "accelerator": gpu and gpu.pairs | {"count": int(gpu.pairs["count"])},
            }, words
    assert disagreements == []


@needs_gcloud
def test_the_table_is_what_its_script_makes(gcloud):
    table = json.loads(make_gcloud_flags.TABLE.read_text())
    if gcloud["table"]["release"] != table["release"]:
        pytest.skip("another release of gcloud is installed")
    assert gcloud["table"] == table


def test_every_gcloud_command_is_in_the_table():
    ours = {name.removeprefix("gcloud ") for name in COMMANDS if name.startswith("gcloud ")}
    assert ours <= json.loads(make_gcloud_flags.TABLE.read_text())["commands"].keys()
