"""Each command takes, of the options that commands share, only those that change its answer or what it reads."""

import json
import re

import click
import pytest

from fakecloud import scenarios
from gpuhound.cli import cli as root
from tests.support import PROJECT

JOB = {
    "taskGroups": [{"taskSpec": {"runnables": [{"script": {"text": "true"}}]}}],
    "allocationPolicy": {"instances": [{"installGpuDrivers": True, "policy": {"machineType": "g2-standard-4"}}]},
}
ALWAYS_PRICED = {"future submit"}
LINES = {
    "find": "l4",
    "launch": "new --gpu l4 --region us --for 1h",
    "vms": "",
    "start": "notebook",
    "stop": "serve-1",
    "delete": "serve-1 --keep-disks --yes",
    "ssh": "serve-1",
    "check": "job.json --location us-west1",
    "submit": "new --config job.json --location us-west1",
    "jobs": "",
    "why NAME": "serve-1",
    "why vm": "llm-eval",
    "why job": "stuck",
    "why reservation": "a100-lab",
    "why error": "ZONE_RESOURCE_POOL_EXHAUSTED",
    "reservations list": "",
    "reservations show": "a100-lab",
    "reservations create": "new --gpu l4 --region us --for 1h",
    "reservations resize": "l4-serving --vms 5",
    "reservations extend": "h100-train --for 30d",
    "reservations share": "t4-pool --add owner",
    "reservations delete": "t4-pool",
    "future list": "",
    "future show": "b200-sprint",
    "future slots": "h100-80gb --duration 7d --region us-central1",
    "future create": "new --gpu h100-80gb:8 --zone us-east4-a --start 2027-06-01T09:00 --duration 30d --mode request",
    "future submit": "h100-next",
    "future cancel": "b200-sprint",
    "future delete": "h100-next",
    "quota list": "l4",
    "quota request": "l4 --more 40 --region us-east4 --email me@example.com",
    "quota requests": "",
    "types": "",
    "zones": "l4",
    "report": "out",
    "snapshot": "out",
    "doctor": "",
}


def commands(group=root, path=""):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from commands(command, f"{name} ") if isinstance(command, click.Group) else [(path + name, command)]


@pytest.mark.parametrize(("name", "command"), list(commands()), ids=[name for name, _ in commands()])
def test_a_shared_option_does_something(cli, cloud, monkeypatch, tmp_path, name, command):
    monkeypatch.setenv("CLOUDSDK_CORE_PROJECT", PROJECT)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.json").write_text(json.dumps(JOB))
    flags = {flag for param in command.params for flag in param.opts}
    line = f"{name} {LINES[name]}" + " --dry-run" * ("--dry-run" in flags and "--yes" not in LINES[name])

    def effects(option=""):
        """What it printed or wrote, less ids, and what it read."""
        if not cloud.requests or "--yes" in line:
            cloud.reset()
            scenarios.demo(cloud).add_job("stuck", "us-west1", JOB, "QUEUED")
            cloud.add_project("owner")
        before = len(cloud.requests)
        result = cli(f"{line} {option}")
        assert result.status != 2, result.text
        shown = result.out + "".join(path.read_text("utf-8") for path in tmp_path.glob("out"))
        read = {request.path for request in list(cloud.requests)[before:] if "/operations" not in request.path}
        return re.sub(r"[-0-9a-f]{16,}", "", shown), read

    effects()  # fills the cache
    shown, read = effects()
    if "--reservation-project" in flags:
        assert effects("--reservation-project owner")[1] > read
    if "--prices" in flags:
        assert effects("--prices")[0] != shown or name in ALWAYS_PRICED
    if "--refresh" in flags:
        assert effects("--refresh" + " --prices" * ("--prices" in flags))[1] > read
