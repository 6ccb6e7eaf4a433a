import contextlib
import io
import json

import pytest
from hypothesis import given, settings, strategies as st
from ruamel.yaml import YAML

from gpuhound.dialects.batch.job_file import read_job
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit
from gpuhound.model.shape import Provisioning
from gpuhound.model.workload import SKIP_QUOTA_LABEL, Setting

SKIP = Edit(Setting.SKIP_QUOTA_CHECK, True)
DRIVERS = Edit(Setting.DRIVERS, True)
UNNAME = Edit(Setting.RESERVATION, None)
ZONE = Edit(Setting.ZONE, "us-east1-c")
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def read(text):
    return read_job(text.encode(), source="job")


# Each case is a diff: the file before, and the file after.
CASES = {
    "json gains lines and loses none": (
        [SKIP],
        """
 {
 \t"taskGroups": [{}],
+\t"labels": {
+\t\t"LABEL": "true"
+\t},
 \t# Where it runs.
 \t"allocationPolicy": {}
 }""",
    ),
    "json on one line": (
        [SKIP],
        """
-{"taskGroups": [{}], "labels": {"a": "😀"}}
+{"taskGroups": [{}], "labels": {"a": "😀", "LABEL": "true"}}""",
    ),
    "the last key takes its comma along": (
        [UNNAME],
        """
 {"allocationPolicy": {"instances": {"policy": {
-  "machineType": "n1-standard-4",  # small
+  "machineType": "n1-standard-4"  # small
-  "reservation": "pool"
 }}}}""",
    ),
    "a repeated key goes in all its spellings": (
        [UNNAME],
        """
 allocationPolicy:
   instances:
   - policy:
-      reservation: a
       # stays
       machineType: m
-      reservation: b  # goes""",
    ),
    "new keys follow their neighbours": (
        [DRIVERS, ZONE],
        """
 allocation_policy:
     instances:
         - policy: {}  # é
+          install_gpu_drivers: true
+    location:
+        allowed_locations:
+            - zones/us-east1-c
 task_groups: [{}]""",
    ),
    "quotes and lone values stay": (
        [ZONE, Edit(Setting.GPU_COUNT, 2)],
        """
 allocationPolicy:
   location:
-    allowedLocations: 'regions/us-east1'  # here
+    allowedLocations: 'zones/us-east1-c'  # here
-  instances: {policy: {accelerators: {type: t, count: "1"}}}
+  instances: {policy: {accelerators: {type: t, count: "2"}}}""",
    ),
    "a pair gains braces with its second key": (
        [DRIVERS],
        """
-allocationPolicy: {instances: [policy: {machineType: m}]}
+allocationPolicy: {instances: [{policy: {machineType: m}, installGpuDrivers: true}]}""",
    ),
    "other zones go": (
        [ZONE],
        """
 allocationPolicy:
   location:
     allowedLocations:
-    - zones/us-east1-b
     - zones/us-east1-c  # ours
-    - zones/us-east1-d""",
    ),
    "a misplaced label moves": (
        [SKIP],
        """
 allocationPolicy:
-  labels:
-    LABEL: "true"
   tags: [a]
 labels:  # none yet
+  LABEL: "true\"""",
    ),
    "a boolean label gets quotes": (
        [SKIP],
        """
 taskGroups: [{}]
 labels:
-  LABEL: true  # see the known issues
+  LABEL: "true"  # see the known issues""",
    ),
    "an alias does not get what its anchor gets": (
        [SKIP],
        """
 labels: &labels
   team: ml
+  LABEL: "true"
 allocationPolicy:
-  labels: *labels
+  labels:
+    team: ml""",
    ),
    "an anchor does not get what its alias gets": (
        [SKIP],
        """
 allocationPolicy:
   labels: &labels {team: ml}
 labels:
   <<: *labels
+  LABEL: "true\"""",
    ),
    "a removed local SSD is unmounted": (
        [Edit(Setting.LOCAL_SSD, "none")],
        """
 taskGroups:
 - taskSpec:
     volumes:
-    - deviceName: scratch
-      mountPath: /mnt/disks/scratch
     - gcs: {remotePath: b}
 allocationPolicy:
   instances:
   - policy:
-      disks:
-      - {deviceName: scratch, newDisk: {type: local-ssd}}
       machineType: m""",
    ),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("bom", "newline", "end"), [("", "\n", "\n"), ("", "\n", ""), ("\ufeff", "\r\n", "\r\n")])
def test_only_the_lines_that_must_change_do(name, bom, newline, end):
    edits, diff = CASES[name]
    lines = diff.replace("LABEL", SKIP_QUOTA_LABEL).split("\n")[1:]
    before, after = (bom + newline.join(line[1:] for line in lines if line[0] != sign) + end for sign in "+-")
    assert read(before).edited(edits).data.decode() == after


@pytest.mark.parametrize(
    "ending", ["|\n        run", "|\n        run\n", "|+\n        run\n\n", ">-\n        run\n# end"]
)
def test_a_script_at_the_end_of_the_file_is_untouched(ending):
    tasks = f"taskGroups:\n- taskSpec:\n    runnables:\n    - script:\n       text: {ending}"
    edited = read(tasks).edited([SKIP]).data.decode()
    assert edited.replace(f'labels:\n  {SKIP_QUOTA_LABEL}: "true"\n', "") == tasks


def test_overrides_survive_edits():
    job = read("taskGroups: [{}]").overridden("g2-standard-4", None).edited([DRIVERS])
    assert job.workload.shape.machine_type == "g2-standard-4"
    assert b"g2" not in job.data


@pytest.mark.parametrize(
    ("instance", "edit"),
    [
        ("{instanceTemplate: t}", Edit(Setting.RESERVATION, "pool")),
        ("{}", Edit(Setting.TERMINATION_ACTION, "STOP")),
        ("{}", Edit(Setting.GPU_COUNT, 2)),
        ("{policy: {reservation: &r pool, machineType: *r}}", UNNAME),
    ],
)
def test_an_edit_that_cannot_be_made_is_refused(instance, edit):
    with pytest.raises(InputError):
        read(f"allocationPolicy: {{instances: [{instance}]}}").edited([edit])


def some_of(**fields):
    return st.fixed_dictionaries({}, optional=fields)


def listed(items):
    return items | st.lists(items, min_size=1, max_size=3)


SSD = {"deviceName": "ssd", "newDisk": {"type": "local-ssd", "sizeGb": "375"}}
POLICIES = some_of(
    machine_type=st.just("n1-standard-4"),
    reservation=st.sampled_from(["pool", "NO_RESERVATION", None]),
    accelerators=st.sampled_from([{"type": "k80"}, [{"count": "4", "type": "k80"}], []]),
    disks=listed(st.sampled_from([SSD, {"existingDisk": "data"}])),
    minCpuPlatform=st.just("Intel Skylake"),
)
INSTANCES = some_of(policy=POLICIES, installGpuDrivers=st.booleans())
LABELS = st.sampled_from([None, {}, {"a": "b"}, {SKIP_QUOTA_LABEL: True}])
JOBS = st.fixed_dictionaries(
    {"taskGroups": st.just([{"taskSpec": {"runnables": [{"script": {"text": "echo 'é: #'\nexit\n"}}]}}])},
    optional={
        "labels": LABELS,
        "allocationPolicy": some_of(
            instances=INSTANCES | st.lists(INSTANCES, max_size=1),
            labels=LABELS,
            placement=st.just({"collocation": "COLLOCATED"}),
            location=some_of(allowed_locations=listed(st.sampled_from(["zones/us-east1-c", "regions/a"]))),
        ),
    },
)
VALUES = {
    Setting.MACHINE_TYPE: ["n1-highmem-2"],
    Setting.GPU: ["nvidia-tesla-t4", None],
    Setting.LOCAL_SSD: ["none", "2 x NVME", "1 x SCSI"],
    Setting.MIN_CPU_PLATFORM: ["AMD Milan", None],
    Setting.PLACEMENT: ["compact", None],
    Setting.ZONE: ["us-east1-c"],
    Setting.MODEL: [Provisioning.SPOT],
    Setting.RESERVATION: ["projects/p/reservations/r", "NO_RESERVATION", None],
    Setting.DRIVERS: [True],
    Setting.SKIP_QUOTA_CHECK: [True],
}
EDITS = st.lists(
    st.sampled_from([Edit(setting, value) for setting, values in VALUES.items() for value in values]),
    min_size=1,
    unique_by=lambda edit: edit.setting,
)


@st.composite
def texts(draw):
    job = draw(JOBS)
    if draw(st.booleans()):
        return json.dumps(job, indent=draw(st.sampled_from([None, 2, "\t"])))
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style = draw(st.sampled_from([False, None, True]))
    yaml.indent(*draw(st.sampled_from([(2, 2, 0), (4, 6, 4)])))
    yaml.dump(json.loads(json.dumps(job)), text)
    return text.getvalue()


@seeded
@given(texts(), EDITS)
def test_edits_take_and_are_idempotent(text, edits):
    before = read(text)
    after = before.edited(edits)
    assert after.edited(edits) is after
    assert read(after.data.decode()).workload == after.workload
    # Another parser, the one that gcloud uses, agrees on what the file now says.
    reread = json.loads(after.data) if text.startswith('{"') or "\n}" in text else YAML(typ="safe").load(after.data)
    reference = read(json.dumps(reread))
    assert reference.workload.shape == after.workload.shape
    assert reference.workload.service == after.workload.service
    assert reread["taskGroups"][0]["taskSpec"]["runnables"][0]["script"]["text"] == "echo 'é: #'\nexit\n"


SCRAPS = st.sampled_from(
    [*"{}[]:,-#&*!|>?'\"\n\t\\ \x85", "", "&a ", "*a", "<<: ", "${X}", "null", ".nan", "-1", "[[]]"]
)


@seeded
@given(texts(), st.lists(st.tuples(st.integers(0, 999), st.integers(0, 12), SCRAPS), max_size=3), EDITS)
def test_damaged_files_raise_only_input_errors(text, damage, edits):
    for place, length, scrap in damage:
        start = place % len(text)
        text = text[:start] + scrap + text[start + length :]
    with contextlib.suppress(InputError):
        read(text).edited(edits).body()
