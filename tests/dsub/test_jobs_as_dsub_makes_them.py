"""What is read from a command is the job that real dsub makes of it.

dsub's pins clash with ours, so .ci/run gives it an environment of its own.
"""

import json
import shlex
from pathlib import Path

import pytest
from msgspec.structs import asdict

from gpuhound.dialects import registry
from gpuhound.dialects.batch.job_file import job_workload
from gpuhound.dialects.interface import Input
from tests.support import spawn

PYTHON = Path(__file__).parents[2] / ".venv-dsub/bin/python"
pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="dsub is not installed in .venv-dsub")
BASE = "dsub --project acme-ml --logging gs://b/logs --image gcr.io/p/i --command true"
T4 = "--accelerator-type nvidia-tesla-t4 --accelerator-count 2"
TASKS = "--env A\n1\n2\n3\n"
FLAGS = [
    "",
    f"{T4} --machine-type n1-highmem-8 --zones us-east1-c us-east1-d --location us-east1 --preemptible",
    f"{T4} --regions europe-west4 --boot-disk-size 80 --disk-size 500 --disk-type pd-ssd --install-gpu-drivers False",
    "--machine-type a2-highgpu-1g --cpu-platform 'Intel Skylake' --boot-disk-size 10 --preemptible 0",
    "--mach=n1-standard-4 --accelerator-t nvidia-tesla-t4 --accelerator-c=1 --use-priv --subnetwork s --network n",
    "--label a=b goog-batch-skip-quota-check=true --label c=d --service-account me@acme-ml.iam.gserviceaccount.com",
    "--tasks tasks.tsv --boot-disk-image projects/p/global/images/i",
    "--tasks tasks.tsv 2-9",
    *(f"--min-cores {cores} --min-ram {ram}" for cores in (0, 1, 3, 8, 31) for ram in (0, 0.5, 6.6, 13.1, 100)),
    "--zones us-central1-a --regions us-central1",
    "--machine-type n1-standard-4 --min-ram 8",
    "--zones 'us-*'",
    "--gpus 1",
    "--command python train.py",
    "--env A=1 B=2 --scopes a b --input C=gs://b/c D=gs://b/d --output E=gs://b/e F=gs://b/f",
    "--use-private-address --image ubuntu",
    "--accelerator nvidia-tesla-t4",
]


def deciding(workload):
    own = asdict(workload.service)
    service = {name: own[name] for name in ("region", "allowed_locations", "install_drivers", "skip_label")}
    return asdict(workload) | {"service": service, "stated": None}


def test_each_command_is_read_as_the_jobs_that_dsub_makes(cli, project, tmp_path):
    project.set_quota("NVIDIA_T4_GPUS", 1)
    (tmp_path / "tasks.tsv").write_text(TASKS)
    commands = [shlex.split(f"{BASE} {flags}") for flags in FLAGS]
    commands.append(shlex.split(cli("find t4 --spot --emit dsub").out.replace("BUCKET", "bucket")))
    stdin = json.dumps([words[1:] for words in commands])
    made = spawn([PYTHON, Path(__file__).with_name("print_jobs.py")], input=stdin, cwd=tmp_path)
    assert made.status == 0, made.err
    assert made.json.count(None) == 7
    for words, requests in zip(commands, made.json, strict=True):
        given = Input(name="command", words=tuple(words), include=lambda name: Input(name=name, data=TASKS.encode()))
        (item,) = registry.read(given).items
        assert (requests is None) is any(each.code == "command-invalid" for each in item.findings), words
        for request in requests or ():
            _, owner, _, region = request["parent"].split("/")
            assert deciding(item.workload) == deciding(job_workload(request["job"], region)), words
            assert (item.project, item.workload.service.task_count) == (owner, len(requests))


TASK_FILES = [
    "A\t--env B\t--input\t--output-recursive C\t--label d-e\r\n1\t\tgs://b/i\tgs://b/o/\tx\r\n",
    '--env A\n"two\nlines"\n3',
    "--env A\r1\r2\r",
    "--env A\n",
    "--env A\n1\n\n",
    "\ufeff--env A\n1\n",
    "--env A,--env B\n1,2\n",
    "--env A\t--env B\n1\n",
    "--env A \n1\n",
    "--envs A\n1\n",
]


def test_each_tasks_file_has_the_jobs_that_dsub_finds_in_it(cli, tmp_path):
    commands = []
    for number, text in enumerate(TASK_FILES):
        (path := tmp_path / f"{number}.tsv").write_bytes(text.encode())
        commands += [shlex.split(f"{BASE} --tasks {path} {span}") for span in ("", "2-")]
    stdin = json.dumps([words[1:] for words in commands])
    made = spawn([PYTHON, Path(__file__).with_name("print_jobs.py")], input=stdin)
    results = (cli.json("check --demo --", *words) for words in commands)
    assert [None if each.status == 2 else each.json["vms"] for each in results] == [
        jobs and len(jobs) for jobs in made.json
    ]
