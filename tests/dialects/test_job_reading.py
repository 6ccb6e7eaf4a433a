import json
from pathlib import Path

import googleapiclient
import pytest
from google.cloud import batch_v1

from gpuhound.dialects.batch.emit import emit_job
from gpuhound.dialects.batch.job_file import job_workload, read_job
from gpuhound.dialects.batch.schema import MESSAGES
from gpuhound.dialects.syntax.document.nodes import MAX_BYTES
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Option, Verdict
from gpuhound.model.places import Places
from gpuhound.model.setup import VmSetup
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.workload import SKIP_QUOTA_LABEL, Disk, ReservationRef, Setting
from gpuhound.services.batch.job import SkipLabel

TASKS = "taskGroups: [{taskSpec: {runnables: [{script: {text: nvidia-smi}}]}}]\n"
FULL = """\
taskGroups:
- taskCount: "12"
  parallelism: 4
  task_count_per_node: 2
  taskSpec:
    computeResource: {cpuMilli: 4000, memoryMib: 8192, bootDiskMib: 2048}
allocation_policy:
  instances:
  - installGpuDrivers: yes
    policy:
      machine_type: n1-standard-8
      provisioningModel: PREEMPTIBLE
      reservation: projects/owner/reservations/pool
      accelerators:
      - {type: nvidia-tesla-t4, count: "2"}
      disks:
      - newDisk: {type: local-ssd, sizeGb: 400}
      - newDisk: {sizeGb: 100}
      - existingDisk: data
  placement: {collocation: COLLOCATED}
  location:
    allowedLocations: [regions/us-east1, zones/us-east1-c]
  network:
    networkInterfaces: [{noExternalIpAddress: true}]
"""


def read(text):
    return read_job(text if isinstance(text, bytes) else text.encode(), source="job", region="us-east1")


def with_instance(instance):
    return read(f"{TASKS}allocationPolicy:\n  instances:\n  - {instance}\n")


def test_every_part_of_a_job_is_read():
    job = read(FULL)
    workload, batch = job.workload, job.workload.service
    assert job.findings == ()
    assert workload.shape == Shape(
        machine_type="n1-standard-8",
        gpu="nvidia-tesla-t4",
        gpu_count=2,
        local_ssds=2,
        local_ssd_interface="NVME",
        placement="compact",
    )
    assert workload.places == Places(zones=("us-east1-c",))
    assert workload.model is Provisioning.SPOT
    assert workload.reservation == ReservationRef("pool", "owner")
    assert workload.disks == (
        Disk(32, "pd-balanced", boot=True, image="batch-debian", sized=False),
        Disk(100, "pd-standard"),
    )
    assert not workload.external_address
    assert (batch.task_count, batch.parallelism, batch.tasks_per_node, batch.cpu_milli) == (12, 4, 2, 4000)
    assert (batch.region, batch.install_drivers) == ("us-east1", True)
    assert [workload.stated[s] for s in (Setting.MACHINE_TYPE, Setting.LOCAL_SSD, Setting.ZONE)] == [
        11,
        17,
        22,
    ]


def test_a_job_reads_the_same_from_the_api_and_from_its_client_library():
    job = read(FULL)
    as_written_by_client = batch_v1.Job.to_json(batch_v1.Job.from_json(json.dumps(job.body())))
    for other in (job_workload(job.body() | {"uid": "x"}, "us-east1"), read(as_written_by_client).workload):
        for name in ("shape", "model", "places", "disks", "service"):
            assert getattr(other, name) == getattr(job.workload, name)


def test_a_template_brings_no_default_disks():
    workload = with_instance("instanceTemplate: gpu").workload
    assert (workload.template, workload.disks, workload.stated) == ("gpu", (), {})


def test_task_environments_are_counted_and_machine_choices_ranked():
    batch = read("""
        taskGroups: {taskCount: 9, schedulingPolicy: IN_ORDER, taskEnvironments: [{}, {}]}
        allocationPolicy:
          instanceFlexibilityPolicy:
            instanceSelections: {a: {rank: 2, machineTypes: [m2]}, b: {rank: 1, machineTypes: m1}}
    """).workload.service
    assert (batch.task_count, batch.in_order, batch.machine_choices) == (2, True, ("m1", "m2"))


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{\r\n\t"taskGroups": [{"taskCount": 3}]\r\n}',
        '{\n\t# three\n\t"taskGroups": [{"taskCount": 3,},],\n}',
        '{"taskGroups": {"taskCount": 1, "taskCount": "3"}, "labels": {"a": "\\ud83d\\ude00"}}',
        "---\ntaskGroups:\n  <<: {taskCount: 0b11}\n...\n",
    ],
)
def test_what_gcloud_reads_is_read(text):
    assert read(text).workload.service.task_count == 3


def test_the_body_is_normalised():
    job = read("""
        name: old
        priority: 5
        logs_policy:
        task_groups: {task_spec: {max_retry_count: "2", environment: {variables: {task_count: "1", N: x}}}}
    """)
    spec = {"maxRetryCount": 2, "environment": {"variables": {"task_count": "1", "N": "x"}}}
    assert job.body() == {"priority": "5", "taskGroups": [{"taskSpec": spec}]}


@pytest.mark.parametrize("extra", ["priority: ${P}", "labels: {a: 1}", "labels: {a: 2027-01-01}", "labels: {a: n}"])
def test_the_body_is_refused_where_gcloud_refuses_it(extra):
    job = read(TASKS + extra)
    with pytest.raises(InputError, match="job, line 2"):
        job.body()


def test_flags_override_the_workload_but_not_the_file():
    job = read(FULL).overridden("n1-standard-2", Provisioning.STANDARD)
    assert (job.workload.shape.machine_type, job.workload.model) == ("n1-standard-2", Provisioning.STANDARD)
    assert job.data == FULL.encode()
    assert job.body() == read(FULL).body()


@pytest.mark.parametrize(
    ("instance", "code", "severity", "words"),
    [
        (
            "policy: {installGpuDrivers: true}",
            "batch-misplaced-key",
            "error",
            "in allocationPolicy.instances[0].",
        ),
        ("machine_type: g2-standard-4", "batch-misplaced-key", "error", "instances[0].policy."),
        ("policy: {machinetyp: x}", "batch-unknown-key", "error", "Did you mean machineType?"),
        ("policy: {frobnicate: x}", "batch-unknown-key", "warning", "preview"),
        ("{policy: {}, instanceTemplate: t}", "batch-invalid", "error", "Keep one"),
        ("installGpuDrivers: 'true'", "batch-invalid", "error", "without quotes"),
        ("policy: {provisioningModel: CHEAP}", "batch-invalid", "error", "SPOT"),
        ("policy: {bootDisk: {sizeGb: 2.0}}", "batch-invalid", "error", "gcloud rejects"),
        ("policy: {machineType: a, machineType: b}", "batch-duplicate-key", "warning", "Merge"),
        ("policy: {machineType: a, machine_type: b}", "batch-duplicate-key", "warning", "Merge"),
    ],
)
def test_findings_give_the_line_and_the_remedy(instance, code, severity, words):
    (finding,) = with_instance(instance).findings
    assert (finding.code, finding.severity, finding.line) == (code, severity, 4)
    assert words in finding.remedy


@pytest.mark.parametrize(
    ("extra", "state"),
    [
        ("labels: {LABEL: 'true'}", SkipLabel.SET),
        ("labels: {LABEL: 'false'}", SkipLabel.ABSENT),
        ("labels: {LABEL: true}", SkipLabel.NOT_A_STRING),
        ("allocationPolicy: {labels: {LABEL: 'true'}}", SkipLabel.MISPLACED),
        ("logsPolicy: {labels: {LABEL: 'true'}}", SkipLabel.MISPLACED),
        ("LABEL: true", SkipLabel.MISPLACED),
    ],
)
def test_the_skip_label_is_left_to_the_rules(extra, state):
    job = read(TASKS + extra.replace("LABEL", SKIP_QUOTA_LABEL))
    assert (job.workload.service.skip_label, job.findings) == (state, ())


def test_placeholders_do_no_harm_where_they_decide_nothing():
    assert read(TASKS + "priority: ${P}\nlabels: {a: <A>}\nlogsPolicy: {destination: $D}").findings == ()


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
BAD = {
    "line 1: this is not a Batch job: it is empty": "# nothing\n",
    "line 1: this is not a Batch job": "[1, 2]",
    r"line 3: .*taskCount holds .* \$\{N\}": "taskGroups:\n- parallelism: 1\n  taskCount: ${N}",
    "line 2: allocationPolicy holds the unfilled placeholder <FILL IN>": TASKS + "allocationPolicy: <FILL IN>",
    r"line 2: .*placeholder \$\{N\}": '{"taskGroups":\n[{"taskCount": ${N}}]}',
    "line 3: did not find expected ','": '{\n"taskGroups": []\n"labels": {}\n}',
    "line 2: .*quoted scalar": 'a: 1\nb: "open\n\n',
    "line 2: a second document": TASKS + "---\n" + TASKS,
    "line 2: this is not UTF-8": b"a: 1\nb: \xe9",
    "line 2: control characters": "é: 1\nb: \x00",
    "line 1: .*python/object": "a: !!python/object:os.system x",
    "line 1: a Markdown fence": "```yaml\n" + TASKS + "```",
    "line 3: a comment cannot start with //": '{\n// one\n"taskGroups": []}',
    "line 2: .*tabs": "labels:\n\ta: b",
    "no finished anchor": "a: &a [*a]",
    "aliases expand": BOMB,
    "nest": "[" * 100_000,
    "levels deep": '{"taskGroups": ' + "[" * 200 + "]" * 200 + "}",
    "larger than 4 MB": " " * (MAX_BYTES + 1),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_refused_with_its_cause(message):
    with pytest.raises(InputError, match=message):
        read(BAD[message])


def option(**fields):
    return Option(project="p", zone="us-east1-c", verdict=Verdict.FITS, gpu_count=1, **fields)


def test_an_emitted_job_reads_back_as_its_option():
    t4 = option(machine_type="n1-standard-4", gpu="nvidia-tesla-t4", reservation="pool", specific=True)
    workload = read(emit_job(t4, skip_quota_check=True, boot_disk_type=None, setup=VmSetup())).workload
    assert (workload.shape, workload.reservation, workload.places.zones) == (t4.shape, t4.target, (t4.zone,))
    assert (workload.service.skip_label, workload.service.install_drivers) == (SkipLabel.SET, True)


def test_flex_start_is_emitted_without_reservations_or_built_in_gpus():
    flex = option(machine_type="a4-highgpu-8g", gpu="nvidia-b200", provisioning_model=Provisioning.FLEX_START)
    job = json.loads(emit_job(flex, skip_quota_check=False, boot_disk_type="hyperdisk-balanced", setup=VmSetup()))
    assert job["allocationPolicy"]["instances"][0]["policy"] == {
        "machineType": "a4-highgpu-8g",
        "provisioningModel": "FLEX_START",
        "reservation": "NO_RESERVATION",
        "bootDisk": {"type": "hyperdisk-balanced"},
    }


def test_the_schema_is_that_of_the_discovery_document():
    def kind(field):
        if field.get("readOnly"):
            return "output"
        if "items" in field:
            return f"[{kind(field['items'])}]"
        if "additionalProperties" in field:
            return f"{{{kind(field['additionalProperties'])}}}"
        if field.get("format", "").startswith("int"):
            return field["format"]
        return "enum" if "enum" in field else field.get("$ref") or field["type"]

    path = Path(googleapiclient.__file__).parent / "discovery_cache/documents/batch.v1.json"
    schemas = json.loads(path.read_bytes())["schemas"]
    for message, fields in MESSAGES.items():
        assert fields == {name: kind(field) for name, field in schemas[message]["properties"].items()}
        assert {name.strip("[]{}") for name in fields.values()} & schemas.keys() <= MESSAGES.keys()
