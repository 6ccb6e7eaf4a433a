"""Files of every kind that gpuhound reads, at any size."""

import json
from collections.abc import Callable
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from benchmarks.plans import MACHINES, ZONES, large_plan

HERE = "us-central1"


def job(tasks: int) -> dict[str, Any]:
    """A job for the reservation `bench`. Written out with indents, 7,500 tasks make 1 MB."""
    policy = {
        "machineType": "n1-highcpu-4",
        "accelerators": [{"type": "nvidia-tesla-t4", "count": 1}],
        "reservation": "bench",
    }
    group = {
        "taskSpec": {"runnables": [{"script": {"text": "nvidia-smi"}}]},
        "parallelism": 1,
        "taskEnvironments": [{"variables": {"SAMPLE": _sample(task), "SHARD": str(task)}} for task in range(tasks)],
    }
    location = {"allowedLocations": [f"zones/{HERE}-f"]}
    return {"taskGroups": [group], "allocationPolicy": {"instances": [{"policy": policy}], "location": location}}


def _sample(number: int) -> str:
    return f"gs://bucket/samples/{number:07}.bam"


def _script(creates: int, _: str) -> str:
    steps = (
        f'NAME="$PREFIX-{number}"\necho "Creating $NAME"\n'
        f'gcloud compute instances create "$NAME" --zone {zone} --machine-type {machine} \\\n'
        f"  --maintenance-policy TERMINATE --boot-disk-size {100 + number}GB --labels shard={number}\n"
        for number, (zone, machine) in enumerate(islice(cycle(product(ZONES, MACHINES)), creates))
    )
    return "#!/bin/bash\nset -euo pipefail\nPREFIX=trainer\n" + "".join(steps)


def _node_pools(pools: int, _: str) -> str:
    return "#!/bin/bash\n" + "".join(
        f"gcloud container node-pools create pool-{number} --cluster bench --region {HERE} --num-nodes {number % 3}"
        f" --machine-type g2-standard-8 --accelerator type=nvidia-l4,count=1 --disk-size {100 + number}\n"
        for number in range(pools)
    )


def _vertex_job(arguments: int, _: str) -> str:
    pool = {
        "machineSpec": {"machineType": "g2-standard-8", "acceleratorType": "NVIDIA_L4", "acceleratorCount": 1},
        "replicaCount": 1,
        "containerSpec": {"imageUri": "us-docker.pkg.dev/lab/train", "args": list(map(_sample, range(arguments)))},
    }
    return yaml.safe_dump({"workerPoolSpecs": [pool]})


def _settings(regions: int, _: str) -> str:
    patterns = json.dumps([*(f"planned-{number}-*" for number in range(regions - 1)), "us-*"])
    return f'[defaults]\nregions = ["us-*"]\nno_address = true\n[limits]\nregions = {patterns}\nmax_duration = "3d"\n'


class Input(NamedTuple):
    text: Callable[[int, str], str]
    """For a size and a project."""
    large: int
    unit: str


INPUTS = {
    "job.json": Input(lambda tasks, _: json.dumps(job(tasks), indent=2), 7_500, "task environments"),
    "job.yaml": Input(lambda tasks, _: yaml.safe_dump(job(tasks)), 7_500, "task environments"),
    "create.sh": Input(_script, 200, "creates, each different"),
    "pools.sh": Input(_node_pools, 200, "node pools, each different"),
    "plan.json": Input(lambda vms, project: json.dumps(large_plan(vms, [project])), 5_000, "VMs of 20 kinds"),
    "varied.json": Input(
        lambda vms, project: json.dumps(large_plan(vms, [project], disk_sizes=range(100, 100 + vms))),
        1_000,
        "VMs, each different",
    ),
    "vertex.yaml": Input(_vertex_job, 20_000, "arguments"),
    "tasks.tsv": Input(lambda rows, _: "\n".join(["--input BAM", *map(_sample, range(rows))]), 20_000, "tasks"),
    "team/gpuhound.toml": Input(_settings, 200, "region patterns"),
}


def write_input(folder: Path, name: str, size: int, project: str) -> None:
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(INPUTS[name].text(size, project))
