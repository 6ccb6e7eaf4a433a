"""Jobs, commands and projects for the tests of check, why and submit."""

import json
from datetime import timedelta

from tests.support import T4

DAY = timedelta(days=1)
LABEL = "goog-batch-skip-quota-check"
REGION, ZONE = "us-central1", "us-central1-f"
T4_POLICY = {"machineType": "n1-highcpu-8", "accelerators": [{"type": T4, "count": 1}]}
NAMING = T4_POLICY | {"reservation": "pool"}
CREATE = "gcloud compute instances create vm"
T4_FLAGS = f"--zone={ZONE} --machine-type=n1-highcpu-8 --accelerator=type={T4} --maintenance-policy=TERMINATE"
TARGET = "--reservation-affinity=specific --reservation"


def job(policy=None, *, vms=1, zones=(ZONE,), drivers=True, group=None, allocation=None, **top):
    instance = {"policy": policy or NAMING} | ({} if drivers is None else {"installGpuDrivers": drivers})
    tasks = {"taskCount": vms, "taskCountPerNode": 1, "taskSpec": {"runnables": [{"script": {"text": "nvidia-smi"}}]}}
    places = {"location": {"allowedLocations": [f"zones/{zone}" for zone in zones]}} if zones else {}
    return {
        "taskGroups": [tasks | (group or {})],
        "allocationPolicy": {"instances": [instance]} | places | (allocation or {}),
    } | top


def saved(folder, content):
    path = folder / "job.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    return path


def t4_pool(project, count=1, *, spare=0, specific=True, **more):
    """A reservation that holds all of the region's T4 quota but `spare`."""
    project.set_quota("NVIDIA_T4_GPUS", count + spare, REGION)
    return project.add_reservation("pool", ZONE, "n1-highcpu-8", count, T4, 1, specific, **more)


def occupy(project, name="user"):
    return project.add_vm(name, ZONE, "n1-highcpu-8", T4, 1, reservation="pool")


def differing(result):
    return {each["field"]: (each["wanted"], each["reserved"]) for each in result.findings("reservation-mismatch")}


def verdict(result):
    return result.status, result.json["verdict"]
